"""The values that go into the catalog and come out of it."""

import os
from dataclasses import dataclass
from pathlib import Path

from lookalike.descriptors.describer import Describer
from lookalike.descriptors.description import Description
from lookalike.images.box import Box
from lookalike.images.files import Stamp


@dataclass(frozen=True)
class Settings:
    """The choices that an index remembers."""

    model: str
    tile: int = 0
    exclude: tuple[str, ...] = ()

    @property
    def describer(self) -> Describer:
        return Describer(self.model)


@dataclass(frozen=True)
class Scope:
    """A root, or the subfolder of it that ``prefix`` names (with a final ``/``)."""

    root: int
    root_path: Path
    prefix: str = ""

    @property
    def bounds(self) -> dict[str, int | bytes]:
        """The parameters of `IN_SCOPE`."""
        low = os.fsencode(self.prefix)
        return {"root": self.root, "low": low, "high": low[:-1] + b"0" if low else b"\xff" * 256}


IN_SCOPE = "root = :root AND path >= :low AND path < :high"  # "0" is the byte after "/".


@dataclass(frozen=True, slots=True)
class Entry:
    """An indexed file. Identical files share one ``id``."""

    id: int
    path: Path
    width: int
    height: int
    size: int
    offline: bool


@dataclass(frozen=True)
class Failure:
    path: Path
    reason: str


@dataclass(frozen=True)
class View:
    """The whole of an image (``tile`` is 0) or one tile of it, described."""

    tile: int
    box: Box
    descriptions: list[Description]


@dataclass(frozen=True)
class Content:
    """All that is stored about the bytes of one file."""

    width: int
    height: int
    thumbnail: bytes
    sketch: bytes
    views: list[View]


NEVER = Stamp(-1, 0, 0)
"""The stamp of a file that must be tried again."""


@dataclass(frozen=True)
class Outcome:
    """What came of one task: a digest, with or without content, or a failure."""

    task: int
    stamp: Stamp = NEVER
    digest: bytes | None = None
    content: Content | None = None
    failure: str | None = None


@dataclass(frozen=True)
class Report:
    """Counts of files, and every file that cannot be read."""

    added: int
    changed: int
    moved: int
    removed: int
    offline: int
    unchanged: int
    failed: list[Failure]

    @property
    def has_changes(self) -> bool:
        return bool(self.added + self.changed + self.moved + self.removed)

    def as_json(self) -> dict[str, object]:
        failed = [{"path": str(failure.path), "reason": failure.reason} for failure in self.failed]
        return {**vars(self), "failed": failed}
