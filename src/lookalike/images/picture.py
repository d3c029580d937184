"""What reading a file yields, and the ways in which its pixels are cut and resized."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from lookalike.arrays import Array, Pixels
from lookalike.images.box import Box
from lookalike.system import PathLike

if TYPE_CHECKING:
    from PIL import Image

type Source = PathLike | bytes | Image.Image | Array
READERS_VERSION = 1
"""Raise it when the readers find more frames or metadata. Indexes then look at each file again."""
# Images are described at about 384x288. A limit on area rather than on the longer side keeps
# panoramas and strips legible. More pixels would cost decoding time and thumbnail bytes.
WORKING_AREA = 384 * 288
LONGEST_SIDE = 8192
# Above this scale plain interpolation uses every pixel, and is much faster than averaging.
GENTLE_SCALE = 0.55
# Neighbouring tiles share this much, so that a detail cut by one tile's edge is whole in the next.
TILE_OVERLAP = 0.25


@dataclass(frozen=True)
class Metadata:
    frames: int = 1
    """For a video, an estimate."""
    taken: str | None = None
    """Local time, in ISO 8601."""
    camera: str | None = None
    instance: str | None = None
    """A DICOM file's SOPInstanceUID."""
    was_misread: bool = False
    """Whether readers older than `READERS_VERSION` may have given other pixels."""


@dataclass(frozen=True)
class Picture:
    """Pixels, possibly reduced, with the upright size of the original."""

    pixels: Pixels
    width: int
    height: int

    @property
    def box(self) -> Box:
        return Box(0, 0, self.width, self.height)

    def crop(self, box: Box) -> Picture:
        """The part under ``box``, which is in pixels of the original."""
        box = box.inside(self.width, self.height)
        rows, columns = self.pixels.shape[:2]
        x, y, width, height = box.scaled(columns / self.width, rows / self.height)
        x, y = min(x, columns - 1), min(y, rows - 1)
        return Picture(self.pixels[y : y + height, x : x + width], box.width, box.height)

    def reduced(self, area: int = WORKING_AREA) -> Picture:
        return Picture(shrink(self.pixels, area), self.width, self.height)


@dataclass(frozen=True)
class PathWithDecoder:
    """A path whose pixels come from a function of its own, given the area, frame and time."""

    path: Path
    decode: Callable[[int | None, int | None, float | None], Picture]

    def __fspath__(self) -> str:
        return str(self.path)


@dataclass(frozen=True)
class Still:
    """One frame of a file that is being read. Decode it before asking for the next."""

    frame: int
    decode: Callable[[int | None], Picture]
    """Given the area wanted."""
    time: float | None = None
    """Seconds into a video."""


def as_clock(time: float) -> str:
    """Such as ``0:07.25`` or ``1:02:03``."""
    minutes, milliseconds = divmod(round(time * 1000), 60_000)
    start = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else minutes
    return f"{start}:{milliseconds / 1000:06.3f}".rstrip("0").rstrip(".")


def tiles(width: int, height: int, side: int) -> list[Box]:
    """Overlapping squares that cover a picture; none if it fits in one."""
    corners = product(_tile_starts(height, side), _tile_starts(width, side))
    boxes = [Box(x, y, min(side, width), min(side, height)) for y, x in corners]
    return boxes if len(boxes) > 1 else []


def _tile_starts(length: int, side: int) -> list[int]:
    slack = max(0, length - side)
    count = math.ceil(slack / (side * (1 - TILE_OVERLAP))) + 1
    return [round(start) for start in np.linspace(0, slack, count)]


def fitted_size(width: int, height: int, area: int) -> tuple[int, int]:
    """The size with this shape and at most about ``area`` pixels. It never enlarges."""
    scale = min(1, math.sqrt(area / (width * height)), LONGEST_SIDE / max(width, height))
    return max(1, round(width * scale)), max(1, round(height * scale))


def shrink(pixels: Array, area: int | None) -> Array:
    height, width = pixels.shape[:2]
    size = fitted_size(width, height, area) if area else (width, height)
    if GENTLE_SCALE < size[0] / width < 1:
        return cv2.resize(pixels, size)
    return resize(pixels, *size)


def resize(pixels: Array, width: int, height: int) -> Array:
    """Resample without aliasing, to any shape."""
    rows, columns = pixels.shape[:2]
    if (columns, rows) == (width, height):
        return pixels
    if columns <= width and rows <= height:
        return cv2.resize(pixels, (width, height), interpolation=cv2.INTER_CUBIC)
    between = min(columns, width), min(rows, height)
    return resize(cv2.resize(pixels, between, interpolation=cv2.INTER_AREA), width, height)


def to_grey(pixels: Pixels) -> Array:
    """Rec. 601 luma, as ``uint8``."""
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
