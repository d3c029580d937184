"""Listing the files under a folder without opening any, and the globs that exclude some.

A glob fits a name or a path under a root; one that starts with ``/`` fits only a path.
"""

import glob
import os
import stat
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatch
from itertools import accumulate
from pathlib import Path

from lookalike.images.files import (
    PREVIEWS,
    Stamp,
    is_in_cloud,
    is_skipped,
    listed_change_times,
    may_be_image,
    suffix,
)
from lookalike.system import WINDOWS, any_length, canonical, volume_of


@dataclass
class Walk:
    """One pass over ``root``. Paths are relative to it, with ``/``; a folder's ends in ``/``.

    Links to files are followed. A link to a folder is followed once, and only if it leads out of
    the root, so that no loop forms and no file is listed twice. A junction counts as a link.
    """

    root: Path
    exclude: Sequence[str] = ()
    avoid: Sequence[Path] = ()
    """Folders to stay out of: the index itself, and the collection's other roots."""
    unreachable: list[str] = field(default_factory=list, init=False)
    """Folders that could not be listed, links that lead nowhere, and files in the cloud."""
    refused: dict[str, str] = field(default_factory=dict, init=False)
    """The folders that are there and could not be listed, each with the reason."""
    skipped: Counter[str] = field(default_factory=Counter, init=False)
    """How many files of each suffix were taken for something else than images."""
    listed: list[str] = field(default_factory=list, init=False)
    """The real paths of the folders that could be listed."""

    def files(self, start: str = "") -> Iterator[tuple[str, Stamp, str]]:
        """Each file's path, stamp and volume."""
        visited = {str(folder) for folder in self.avoid}
        pending = [(start, os.path.realpath(self.root / start))]
        while pending:
            folder, real = pending.pop()
            if real in visited or (folder and PREVIEWS.search(Path(real).as_posix() + "/")):
                continue
            visited.add(real)
            try:
                volume = volume_of(real)
                with os.scandir(any_length(real)) as listing:
                    entries = sorted(listing, key=lambda entry: entry.name)
            except OSError as error:
                self.unreachable.append(folder)
                if not isinstance(error, FileNotFoundError | NotADirectoryError):
                    self.refused[folder] = f"the folder cannot be listed ({error.strerror})"
                continue
            self.listed.append(real)
            changed = listed_change_times(real)
            for entry in entries:
                path = folder + entry.name
                if entry.name.startswith(".") and entry.name.endswith(".icloud"):
                    self.unreachable.append(folder + entry.name[1:].removesuffix(".icloud"))
                if is_skipped(entry.name) or (self.exclude and matches(self.exclude, path)):
                    continue
                try:
                    if WINDOWS and _is_hidden(entry.stat(follow_symlinks=False)):
                        continue
                    if entry.is_file():
                        if not may_be_image(entry.name):
                            self.skipped[suffix(entry.name)] += 1
                        elif is_in_cloud(status := entry.stat()):
                            self.unreachable.append(path)
                        else:
                            known = None if entry.is_symlink() else changed.get(entry.name)
                            yield path, Stamp.of(status, entry.path, known), volume
                    elif is_link(entry):
                        pending += self._follow(entry.path, path)
                    elif entry.is_dir():
                        pending.append((path + "/", os.path.join(real, entry.name)))
                except FileNotFoundError:
                    continue
                except OSError:
                    self.unreachable += [path, path + "/"]

    def _follow(self, link: str, path: str) -> list[tuple[str, str]]:
        target = Path(os.path.realpath(link))
        inside = target.is_relative_to(self.root)
        if not target.exists() and not inside:
            self.unreachable += [path, path + "/"]
        elif target.is_dir() and not inside and not self.root.is_relative_to(target):
            return [(path + "/", str(target))]
        return []


def is_passed_over(folder: Path, names: Sequence[str]) -> bool:
    """Whether a walk of the folder would skip one of these names, each inside the one before."""
    for name in names if WINDOWS else ():
        with suppress(OSError):
            if _is_hidden(os.lstat(folder := folder / name)):
                return True
    return any(map(is_skipped, names))


def _is_hidden(status: os.stat_result) -> bool:
    """By its attributes on Windows, where any folder with its own icon may be marked system."""
    system = 0 if stat.S_ISDIR(status.st_mode) else stat.FILE_ATTRIBUTE_SYSTEM
    return bool(getattr(status, "st_file_attributes", 0) & (stat.FILE_ATTRIBUTE_HIDDEN | system))


def is_link(entry: os.DirEntry[str]) -> bool:
    """Junctions count too. OneDrive's folders are reparse points as well, but lead nowhere else."""
    if not WINDOWS or entry.is_symlink():
        return entry.is_symlink()
    attributes = getattr(entry.stat(follow_symlinks=False), "st_file_attributes", 0)
    is_reparse_point = bool(attributes & stat.FILE_ATTRIBUTE_REPARSE_POINT)
    return is_reparse_point and os.path.realpath(entry.path) != os.path.join(
        os.path.realpath(os.path.dirname(entry.path)), entry.name
    )


def as_glob(typed: str, roots: Sequence[Path]) -> str:
    """Restate a path that leads into a root, as a shell would complete it, from that root."""
    typed = typed.replace(os.sep, "/")
    path = os.path.expanduser(typed)
    exists = os.path.exists(path)
    if os.path.dirname(path.rstrip("/")) and (exists or os.path.isabs(path)):
        typed_path = Path(os.path.abspath(path))
        for spelling in [typed_path, canonical(path)] if exists else [typed_path]:
            if holders := set(roots).intersection(spelling.parents):
                inner = spelling.relative_to(max(holders)).as_posix()
                return "/" + (glob.escape(inner) if exists else inner)
    return typed[1:] if typed.startswith("./") else typed


def under(prefix: str, globs: Sequence[str]) -> tuple[str, ...]:
    """Globs of a subfolder, restated from a root above it so that they fit nothing else."""
    starts = {True: [""], False: ["/", "/*/"]}
    folder = glob.escape("/" + prefix.rstrip("/"))
    return tuple(folder + start + each for each in globs for start in starts[each.startswith("/")])


def matches(globs: Sequence[str], path: str) -> bool:
    spellings = path.rpartition("/")[2], path
    return any(
        fnmatch(spelling, each.rstrip("/"))
        for each in globs
        for spelling in (["/" + path] if each.startswith("/") else spellings)
    )


def covers(globs: Sequence[str], path: str) -> bool:
    """Whether the path, or any folder above it, matches."""
    return any(matches(globs, above) for above in accumulate(path.split("/"), "{}/{}".format))
