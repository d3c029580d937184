"""Bringing one picture onto the pixel grid of another that shows the same frame.

Programs reduce pictures with different filters. Using the one that made the smaller file leaves
only the noise of its compression, under which far less can hide.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image

from lookalike.arrays import Array, Pixels, unit
from lookalike.images.miniatures import orientations
from lookalike.images.picture import resize, to_grey

PILLOW_FILTERS = [Image.Resampling[name] for name in ("BICUBIC", "LANCZOS", "BILINEAR", "BOX")]
OPENCV_FILTERS = [cv2.INTER_AREA, cv2.INTER_LINEAR, cv2.INTER_CUBIC]
# The filters are tried on a band of this many rows.
TRIAL_ROWS = 24
# Two shapes are the same if they differ by at most this many of the smaller picture's pixels.
ROUNDING = 1.5


def has_same_shape(first: Array, second: Array) -> bool:
    (rows, columns), (height, width) = sorted([first.shape[:2], second.shape[:2]])
    return abs(rows * width - columns * height) <= ROUNDING * max(height, width)


def likely_orientations(source: Pixels, target: Pixels) -> Iterator[int]:
    """Which of the source's `orientations` fit the target. A symmetric picture has several."""
    small, wanted = (_outline(pixels) for pixels in (source, target))
    scores = np.array([np.vdot(turned, wanted) for turned in orientations(small)])
    scores[[not has_same_shape(turned, target) for turned in orientations(source)]] = -np.inf
    for number in np.argsort(-1.0 * scores, kind="stable").tolist():
        if scores[number] > scores.max() - 0.01:
            yield number


def _outline(pixels: Pixels) -> Array:
    stride = max(1, min(pixels.shape[:2]) // 256)
    plane = resize(to_grey(np.ascontiguousarray(pixels[::stride, ::stride])), 32, 32)
    return unit(plane.ravel() - plane.mean()).reshape(plane.shape)


def oriented(pixels: Array, orientation: int) -> Array:
    return np.ascontiguousarray(orientations(pixels)[orientation])


@dataclass(frozen=True)
class Resampler:
    """One way of bringing a grey or RGB picture to a size."""

    size: tuple[int, int]
    method: int
    extent: tuple[int, int] | None = None
    """The size to which the source is padded for a filter of Pillow's. None for one of OpenCV's."""

    @classmethod
    def closest(cls, source: Pixels, target: Pixels) -> Resampler:
        """The one that takes the source nearest to the target."""
        height, width = target.shape[:2]
        options = [cls((width, height), method) for method in OPENCV_FILTERS]
        if source.shape == target.shape:
            return options[0]
        for extent in _extents(source, width, height):
            options += [cls((width, height), method, extent) for method in PILLOW_FILTERS]
        grey, wanted, rows = to_grey(source), to_grey(target), min(height, TRIAL_ROWS)
        changes = np.diff(wanted[:, :: 1 + width // 256].astype(np.int16), axis=0, prepend=0)[1:]
        busy = np.convolve(np.append(np.abs(changes).sum(axis=1), 0), np.ones(rows), "valid")
        top = int(busy.argmax())
        band = wanted[top : top + rows].astype(np.float32)
        return min(options, key=lambda option: (option.bands(grey, [top], rows) - band).var())

    def __call__(self, source: Array) -> Array:
        return self.bands(source, [0], self.size[1])

    def bands(self, source: Array, tops: Sequence[int], rows: int) -> Array:
        """So many rows of the result from each of ``tops``, one band under another."""
        if self.extent is None:
            is_done = source.shape[1::-1] == self.size
            whole = source if is_done else cv2.resize(source, self.size, interpolation=self.method)
            parts = [whole[top : top + rows] for top in tops]
        else:
            (width, height), down = self.extent, self.extent[1] / self.size[1]
            below, beside = height - source.shape[0], width - source.shape[1]
            if below or beside:
                source = cv2.copyMakeBorder(source, 0, below, 0, beside, cv2.BORDER_REPLICATE)
            image = Image.fromarray(source)
            boxes = [(0, top * down, width, min(height, (top + rows) * down)) for top in tops]
            parts = [np.asarray(image.resize((self.size[0], rows), self.method, b)) for b in boxes]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _extents(source: Array, width: int, height: int) -> list[tuple[int, int]]:
    """Its own size, and the next multiple, since reducing by a whole factor pads the last pixel."""
    rows, columns = source.shape[:2]
    factor = max(1, round(columns / width))
    is_padded = 0 <= factor * width - columns < factor and 0 <= factor * height - rows < factor
    return list(dict.fromkeys([(columns, rows), *[(factor * width, factor * height)] * is_padded]))
