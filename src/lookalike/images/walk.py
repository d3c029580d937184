"""Listing the files under a folder without opening any of them."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from lookalike.images.exclusions import matches
from lookalike.images.files import Stamp
from lookalike.images.names import is_skipped, may_be_image


@dataclass
class Walk:
    """One pass over ``root``. Paths are relative to it, with ``/``; a folder's ends in ``/``.

    Links to files are followed. A link to a folder is followed once, and only if it leads out of
    the root, so that no loop forms and no file is listed twice.
    """

    root: Path
    exclude: Sequence[str] = ()
    avoid: Sequence[Path] = ()
    """Folders to stay out of: the index itself, and the collection's other roots."""
    unreachable: list[str] = field(default_factory=list, init=False)
    """Folders that could not be listed, and links that lead nowhere."""
    mounts: list[str] = field(default_factory=list, init=False)
    """Folders that lie on another disk than their parent, or behind a link."""

    def files(self, start: str = "") -> Iterator[tuple[str, Stamp]]:
        visited = {str(folder) for folder in self.avoid}
        pending: list[tuple[str, str, int | None]]
        pending = [(start, os.path.realpath(self.root / start), None)]
        while pending:
            folder, real, parent_disk = pending.pop()
            if real in visited:
                continue
            visited.add(real)
            try:
                disk = os.stat(real).st_dev
                with os.scandir(real) as listing:
                    entries = sorted(listing, key=lambda entry: entry.name)
            except OSError:
                self.unreachable.append(folder)
                continue
            if parent_disk not in (None, disk):
                self.mounts.append(folder)
            for entry in entries:
                path = folder + entry.name
                if is_skipped(entry.name) or (self.exclude and matches(self.exclude, path)):
                    continue
                try:
                    if entry.is_file():
                        if may_be_image(entry.name):
                            yield path, Stamp.of(entry.stat())
                    elif entry.is_symlink():
                        pending += self._follow(entry.path, path)
                    elif entry.is_dir():
                        pending.append((path + "/", entry.path, disk))
                except FileNotFoundError:
                    continue
                except OSError:
                    self.unreachable += [path, path + "/"]

    def _follow(self, link: str, path: str) -> list[tuple[str, str, int | None]]:
        target = Path(os.path.realpath(link))
        inside = target.is_relative_to(self.root)
        if not target.exists() and not inside:
            self.unreachable += [path, path + "/"]
        elif target.is_dir() and not inside and not self.root.is_relative_to(target):
            return [(path + "/", str(target), -1)]
        return []
