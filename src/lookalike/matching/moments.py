"""Finding the moment at which a video shows a picture, by decoding around its indexed frames."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from lookalike.arrays import Array, Pixels
from lookalike.errors import UnreadableImageError, UsageError
from lookalike.images.decode import explained
from lookalike.images.files import open_file
from lookalike.images.picture import Still, resize, to_grey
from lookalike.images.shots import MOST_FRAMES
from lookalike.images.video import Video
from lookalike.matching.alignment import Match, overlay
from lookalike.matching.proposals import AlignmentImage
from lookalike.store.catalog import IndexedFrame
from lookalike.system import default_workers

# Frames are compared at about this many pixels. More tells smaller movements apart, more slowly.
AREA = 128 * 72
# The search goes at most this many seconds beyond an indexed frame. Further on, nothing changed.
REACH_SECONDS = 8
# A match with a nearby frame gives the picture's scale from this agreement on. At a scale this near
# to that of a whole frame, the picture is taken for one.
SURE_SCALE, SCALE_SLACK = 0.6, 0.03
UNREADABLE = OSError, UnreadableImageError, UsageError


@contextmanager
def opened(path: Path) -> Iterator[Video]:
    """Whatever goes wrong with the file is one of `UNREADABLE`."""
    with open_file(path) as file, explained(), Video(file, default_workers()) as video:
        yield video


@dataclass
class Template:
    """A picture as it would lie on a frame of this size, and the frame that fits it best so far."""

    grey: Array
    width: int
    height: int
    score: float = -1
    best: Still | None = None

    @classmethod
    def of(cls, grey: Array, width: int, height: int) -> Template:
        scale = min(1, math.sqrt(AREA / min(grey.size * 2, width * height)))
        sides = (max(1, round(side * scale)) for side in (*grey.shape[::-1], width, height))
        columns, rows, width, height = sides
        return cls(resize(grey, columns, rows).astype(np.float32), width, height)

    @classmethod
    def whole(cls, grey: Array) -> Template:
        return cls.of(grey, *grey.shape[::-1])

    @property
    def share(self) -> float:
        """How much of a frame it covers."""
        return self.grey.size / (self.width * self.height)

    def fit(self, pixels: Pixels) -> float:
        """The correlation at its best position on a frame."""
        frame = resize(to_grey(pixels), self.width, self.height).astype(np.float32)
        return float(cv2.matchTemplate(frame, self.grey, cv2.TM_CCOEFF_NORMED).max())

    def compare(self, still: Still) -> None:
        if (score := self.fit(still.decode(self.width * self.height).pixels)) > self.score:
            self.score, self.best = score, still


def templates(
    part: AlignmentImage, scene: AlignmentImage, matches: Iterator[Match]
) -> list[Template]:
    """The picture at the scale of its best match with some nearby frames, and as a whole frame."""
    match = next(matches, None)
    while match and match.agreement < SURE_SCALE and (other := next(matches, None)):
        match = max(match, other, key=lambda each: each.agreement)
    sides = np.divide(scene.box[2:], part.box[2:])
    wholes = [Template.whole(part.grey)] if abs(sides[0] / sides[1] - 1) < SCALE_SLACK else []
    if not match:
        return wholes
    if wholes and np.abs(match.affine[:, :2] / sides[0] - np.eye(2)).max() < SCALE_SLACK:
        return wholes
    laid = overlay(part.grey, scene.grey, match.affine, match.box)[0]
    zoom = laid.shape[1] / match.box.width
    # While the camera zooms, a whole frame matches its neighbours at another scale.
    return [Template.of(laid, *scene.box.scaled(zoom, zoom)[2:]), *wholes]


class Scanner:
    """Compares templates with the frames of a video, each frame once."""

    def __init__(self, video: Video, frames: list[IndexedFrame], sought: list[Template]) -> None:
        self._video, self._frames, self._templates = video, frames, sought
        self._done: set[int] = set()

    def scan(self, places: list[int]) -> None:
        """On either side of the indexed frames at these places."""
        wanted = {max(0, place - step) for place in places for step in (0, 1)} - self._done
        self._done |= wanted
        for still in self._stretches(sorted(wanted)):
            for template in self._templates:
                template.compare(still)

    def _stretches(self, places: list[int]) -> Iterator[Still]:
        """From each of these indexed frames up to the next. Neighbours are decoded in one go."""
        times = [each.time or 0 for each in self._frames] + [math.inf]
        # A very long video has wider gaps, since its frames are limited.
        reach = max(REACH_SECONDS, 2 * self._video.duration / MOST_FRAMES)
        while places:
            first = last = places.pop(0)
            while places and times[places[0]] - times[last] <= REACH_SECONDS / 2:
                last = places.pop(0)
            end = min(times[last + 1], times[last] + reach)
            for still in self._video.since(times[first], self._frames[first].frame):
                if (still.time or 0) >= end:
                    break
                yield still
