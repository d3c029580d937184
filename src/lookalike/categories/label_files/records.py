"""What the readers of label files yield, and what the writers take."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from lookalike.errors import LookalikeError, UsageError
from lookalike.images.box import Box

# A file may state another size than its image has, if the proportions agree to within this share.
SAME_PROPORTIONS = 0.02


@dataclass(frozen=True)
class Record:
    """One label as a file states it."""

    file: Path
    place: str
    """Where in the file, such as ``row 4``."""
    path: str
    category: str
    edges: Sequence[float] | None = None
    """Left, top, right and bottom."""
    size: Sequence[float] | None = None
    """The image's size in the units of ``edges``, if the file says."""
    positive: bool = True
    has_suffix: bool = True
    orphaned: bool = False
    frame: int = 0
    digest: bytes = b""
    pixel_hash: bytes = b""

    def box_in(self, width: int, height: int) -> Box | None:
        """In the pixels of its image."""
        if self.edges is None:
            return None
        left, top, right, bottom = self.edges
        if not all(map(math.isfinite, self.edges)) or right <= left or bottom <= top:
            raise UsageError("the box is empty: its width and height must be above zero.")
        across, down = (width / self.size[0], height / self.size[1]) if self.size else (1, 1)
        if self.size and max(self.size) > 1 and abs(across / down - 1) > SAME_PROPORTIONS:
            raise UsageError(
                f"it is for an image of {self.size[0]:g}x{self.size[1]:g}, and {self.path} is "
                f"{width}x{height} when upright. Label the same version of the image."
            )
        if not self.size and max(right - left, bottom - top) < 1:
            raise UsageError("the box is smaller than a pixel. Give all boxes in pixels.")
        box = Box.from_edges(left * across, top * down, right * across, bottom * down)
        return box.inside(width, height) if width else box


@dataclass(frozen=True)
class AnnotatedImage:
    path: PurePosixPath
    width: int
    height: int
    boxes: list[tuple[str, Box]]


def read_file(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError as error:
        raise LookalikeError(f"Cannot read {file}: {error.strerror}.") from error


def files_in(source: Path, suffix: str) -> list[Path]:
    """That file, or those with the suffix below that folder, without the hidden ones."""
    if not source.is_dir():
        return [source]
    found = (path for path in sorted(source.rglob("*")) if path.suffix.lower() == suffix)
    return [path for path in found if not path.name.startswith(".")]


def one_each(images: Iterable[AnnotatedImage], suffix: str) -> dict[str, AnnotatedImage]:
    """By the path of each image's own label file."""
    named: dict[str, AnnotatedImage] = {}
    for image in images:
        if (other := named.setdefault(str(image.path.with_suffix(suffix)), image)) is not image:
            raise LookalikeError(
                f"{other.path} and {image.path} would share one label file. "
                "Rename one, or export as COCO."
            )
    return named
