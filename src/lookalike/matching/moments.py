"""Finding the moment at which a video shows a picture, by decoding around its indexed frames."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from lookalike.arrays import Array, Pixels
from lookalike.errors import UnreadableImageError, UsageError
from lookalike.images.decode import explained
from lookalike.images.files import open_file
from lookalike.images.miniatures import as_planes, correlations, tiny_image
from lookalike.images.picture import Still, resize, to_grey
from lookalike.images.video import Video
from lookalike.store.catalog import IndexedFrame
from lookalike.system import default_workers

# Frames are compared at about this many pixels. More tells smaller movements apart, more slowly.
AREA = 128 * 72
# The search goes at most this many seconds beyond an indexed frame. Further on, nothing changed.
REACH_SECONDS = 8
# A frame that correlates this well leaves no doubt, so that no further stretch is decoded.
EXACT = 0.9995
UNREADABLE = OSError, UnreadableImageError, UsageError


@contextmanager
def opened(path: Path) -> Iterator[Video]:
    """Whatever goes wrong with the file is one of `UNREADABLE`."""
    with open_file(path) as file, explained(), Video(file, default_workers()) as video:
        yield video


@dataclass
class Template:
    """A picture at the scale of a frame that is ``width`` wide, and the best frame so far."""

    grey: Array
    width: int
    height: int
    score: float = -1
    best: Still | None = None

    @classmethod
    def of(cls, grey: Array, width: int, height: int) -> "Template":
        """Given the picture as it would lie on a frame of this size."""
        scale = min(1, math.sqrt(AREA / min(grey.size * 2, width * height)))
        sides = (max(1, round(side * scale)) for side in (*grey.shape[::-1], width, height))
        columns, rows, width, height = sides
        return cls(resize(grey, columns, rows).astype(np.float32), width, height)

    @classmethod
    def whole(cls, grey: Array) -> "Template":
        return cls.of(grey, *grey.shape[::-1])

    def compare(self, still: Still) -> None:
        pixels = still.decode(self.width * self.height).pixels
        frame = resize(to_grey(pixels), self.width, self.height).astype(np.float32)
        score = float(cv2.matchTemplate(frame, self.grey, cv2.TM_CCOEFF_NORMED).max())
        if score > self.score:
            self.score, self.best = score, still


def likeness(pixels: Pixels, tiny_images: Array) -> Array:
    """For each tiny image, its correlation with the picture's."""
    return correlations(as_planes(tiny_image(pixels)), tiny_images)[0]


def scan(
    video: Video, frames: list[IndexedFrame], likeliest: Sequence[int], templates: list[Template]
) -> None:
    """Compare every frame on either side of some indexed ``frames``, given by their places."""
    done: set[int] = set()
    for place in likeliest:
        wanted = sorted({max(0, place - 1), place} - done)
        done.update(wanted)
        for still in _stretch(video, frames, wanted):
            for template in templates:
                template.compare(still)
        if max(template.score for template in templates) > EXACT:
            return


def _stretch(video: Video, frames: list[IndexedFrame], places: list[int]) -> Iterator[Still]:
    """From each of these indexed frames up to the next. Neighbours are decoded in one go."""
    times = [each.time or 0 for each in frames] + [math.inf]
    while places:
        first = last = places.pop(0)
        while places and times[places[0]] - times[last] <= REACH_SECONDS:
            last = places.pop(0)
        end = min(times[last + 1], times[last] + REACH_SECONDS)
        for still in video.since(times[first], frames[first].frame):
            if (still.time or 0) >= end:
                break
            yield still
