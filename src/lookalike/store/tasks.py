"""What passes between a scan and the workers that read its files."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from lookalike.descriptors.describer import Describer
from lookalike.descriptors.features import Description
from lookalike.images.box import Box
from lookalike.images.files import Stamp
from lookalike.images.picture import Metadata

NEVER = Stamp(-1, 0, 0)
"""The stamp of a file that must be tried again."""
THUMBNAIL = "thumbnail"


@dataclass(frozen=True)
class Known:
    """What the catalog holds of a file's content, for as long as the file has this stamp."""

    stamp: Stamp = NEVER
    digest: bytes = b""
    parts: frozenset[tuple[int, int, str]] = frozenset()
    """Frame, tile size, and a descriptor's id or `THUMBNAIL`."""
    sizes: dict[int, tuple[int, int]] = field(default_factory=dict)
    """By frame."""
    old_tiny_image: bytes | None = None
    """Of the first frame, if older readers than today's made it."""


@dataclass(frozen=True)
class Task:
    """Add to what is ``known`` of a file, or without a describer only hash it."""

    id: int
    path: str
    describer: Describer | None = None
    tile: int = 0
    known: Known | None = None
    thumbnail: bytes = b""
    """A stored one, to describe in place of a file."""


@dataclass(frozen=True)
class View:
    """A whole frame (``tile`` is 0) or one tile of it, with whatever the catalog lacked."""

    frame: int
    tile: int
    box: Box
    descriptions: list[Description]
    thumbnail: bytes | None = None
    tiny_image: bytes | None = None
    time: float | None = None


@dataclass(frozen=True)
class Outcome:
    """What came of one task: a digest, with or without the content read, or a failure."""

    task: int
    stamp: Stamp = NEVER
    digest: bytes = b""
    metadata: Metadata | None = None
    views: Sequence[View] = ()
    failure: str | None = None
    timed_out: bool = False
    is_correction: bool = False
    """The views replace those that the catalog has."""
