"""Why a spare must stay where it is, although its picture is safe in another file."""

import filecmp
import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

from lookalike.images.files import IMAGE_SUFFIXES, VIDEO_SUFFIXES, suffix
from lookalike.images.walk import is_link
from lookalike.matching.keepers import File


class Guards:
    """It looks at each folder once, so it serves for one run."""

    def __init__(self, roots: Sequence[Path], indexed: Iterable[Path]) -> None:
        """``indexed`` are links known from the index, which may lie behind a link to a folder."""
        self._roots, self._indexed = roots, indexed
        self._names_in = cache(_names_by_first_word)
        self._keepers: dict[Path, Path] = {}
        """Of the spares to which there was no objection."""

    def objection(self, spare: File, keeper: File) -> str | None:
        """Ask in order of path, so that a Live Photo comes before its video."""
        path = spare.entry.path
        if spare.entry.offline or keeper.entry.offline:
            return "it or its keeper is offline"
        if spare.is_kept:
            return "it is in a folder to keep"
        if spare.is_link or keeper.is_link:
            return "it or its keeper is a symbolic link"
        if spare.is_in_library:
            return "it is inside a photo library"
        if spare.names > 1:
            return "it has another name (a hard link), so moving it frees no space"
        if spare.identity in self._linked:
            return "a link in the collection points to it"
        try:
            for photo in self._photos(spare):
                if self._keepers.get(photo) not in self._photos(keeper):
                    return f"it belongs to {photo.name}, which stays"
            theirs = self._companions(keeper.entry.path)
            for companion in self._companions(path):
                if not any(filecmp.cmp(companion, other, shallow=False) for other in theirs):
                    return f"its keeper has nothing like {companion.name}"
        except OSError as error:
            return f"the files beside it cannot be checked ({error.strerror})"
        self._keepers[path] = keeper.entry.path
        return None

    @cached_property
    def _linked(self) -> set[object]:
        """The identities of the files to which a symbolic link leads, whatever its name."""
        links, pending = list(self._indexed), list(self._roots)
        while pending:
            with suppress(OSError), os.scandir(pending.pop()) as listing:
                for entry in listing:
                    if is_link(entry):
                        links.append(Path(entry.path))
                    elif entry.is_dir():
                        pending.append(Path(entry.path))
        targets: set[object] = set()
        for link in links:
            with suppress(OSError):
                status = link.stat()
                targets |= {(status.st_dev, status.st_ino), link.resolve()}
        return targets

    def _companions(self, path: Path) -> list[Path]:
        """Its sidecars and the video of a Live Photo: ``a.xmp``, ``a.jpg.json``, ``a.MOV``."""
        is_video = suffix(path.name) in VIDEO_SUFFIXES
        versions = IMAGE_SUFFIXES | VIDEO_SUFFIXES if is_video else IMAGE_SUFFIXES
        return [other for other in self._namesakes(path) if suffix(other.name) not in versions]

    def _photos(self, file: File) -> list[Path]:
        """Those of which a video may be the other half."""
        others = [] if file.entry.time is None else self._namesakes(file.entry.path)
        return [other for other in others if suffix(other.name) in IMAGE_SUFFIXES]

    def _namesakes(self, path: Path) -> list[Path]:
        start = path.stem.casefold() + "."
        names = self._names_in(path.parent).get(start.partition(".")[0], [])
        return [path.parent / n for n in names if n.casefold().startswith(start) and n != path.name]


def _names_by_first_word(folder: Path) -> dict[str, list[str]]:
    """Its files, by what comes before the first dot."""
    found = defaultdict(list)
    with os.scandir(folder) as listing:
        for entry in listing:
            if entry.is_file():
                found[entry.name.casefold().partition(".")[0]].append(entry.name)
    return found
