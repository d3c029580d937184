"""What a thumbnail tells of an image's quality. The values depend on its pixels alone."""

from typing import NamedTuple

import cv2
import numpy as np
import simplejpeg

from lookalike.analysis.image_set import ImageSet
from lookalike.arrays import Array, chunks
from lookalike.images.miniatures import from_jpeg
from lookalike.store import derived
from lookalike.vectors.threads import on_all_cores

VERSION = "2"
"""Change it whenever `measure` changes."""
# The brightest parts, the darkest and the steepest edges are this share of the pixels. It is small,
# so that lights at night, or one sharp subject before a soft background, are enough.
EXTREME = 0.002
# Under this level the highlights are measured again, in colour.
DIM = 100
# From these levels on a pixel is paper, or clipped. Small print in a thumbnail is under the last.
PAPER, WHITE, INK = 220, 245, 170
# A photo may be overexposed if this share of it is clipped. Unlike an object on white or a
# screenshot, it has a border of which less than the second share is, and the third has texture.
CLIPPED, CLIPPED_BORDER, TEXTURED_BORDER = 0.4, 0.8, 0.2
# The side of the box filter that edges are compared with, and the margin that is left out.
BOX, MARGIN = 7, 6
# Steps of this many levels are JPEG's own. An image is without edges, like a clear sky, if it is
# nowhere steeper than the second after the box filter. Under the third, so is one direction.
JPEG_STEP, LEAST_SLOPE, STRIPED = 2, 1.1, 0.2
# Sharpness is measured on one row in five, and again on all if it is under this.
SOFT = 1.6


class Measures(NamedTuple):
    """Each is lower where the image is worse, and NaN where it cannot be told."""

    contrast: float
    """The range of its grey levels, without noise."""
    highlights: float
    """How far its brightest parts are from black."""
    shadows: float
    """How far its darkest parts are from white."""
    sharpness: float
    """How much a blur would flatten its steepest edges, in the direction where it does least."""
    side: float
    """Of a square with as many pixels as the original."""


def measure(jpeg: bytes, side: float) -> Measures:
    grey = simplejpeg.decode_jpeg(jpeg, "GRAY", fastdct=True)[..., 0]
    is_large = min(grey.shape) >= 4 * MARGIN
    smooth, counts = cv2.blur(grey, (BOX, BOX)) if is_large else grey, _histogram(grey[::2])
    if (highlights := _top_mean(counts)) < DIM:  # A pure blue or red has little luma.
        highlights = _top_mean(_histogram(np.maximum.reduce(cv2.split(from_jpeg(jpeg)))))
    low, high = cv2.minMaxLoc(smooth)[:2]
    # Two levels are added for rounding, and a dark picture needs fewer levels to show something.
    contrast = (high - low) * max(1, 48 / (highlights + 1)) + 2
    sharpness = _sharpness(grey, smooth, 5) if is_large else np.nan
    if is_large and not sharpness >= SOFT:
        sharpness = _sharpness(grey, smooth, 1)
    return Measures(contrast, highlights, _shadows(jpeg, grey, counts), sharpness, side)


def _shadows(jpeg: bytes, grey: Array, counts: Array) -> float:
    if counts[PAPER:].sum() < CLIPPED * counts.sum():
        return _top_mean(counts[::-1])
    border = np.concatenate([grey[0], grey[-1], grey[:, 0], grey[:, -1]]).astype(int)
    is_textured = np.mean(np.abs(np.diff(border)) > JPEG_STEP + 1) > TEXTURED_BORDER
    if is_textured and np.mean(border >= WHITE) < CLIPPED_BORDER:
        is_clipped = counts[WHITE:].sum() > CLIPPED * counts.sum()
        return _top_mean(counts[::-1], 0.4 if is_clipped else EXTREME)
    if (darkest := int(grey.min())) >= INK:  # A pure yellow has much luma.
        darkest = int(from_jpeg(jpeg).min())
    return 255 if darkest < INK else 255 - darkest


def _sharpness(grey: Array, smooth: Array, stride: int) -> float:
    """Re-blurring (Crete et al., 2007): a blur changes a blurred picture little."""

    def steepest(plane: Array, down: int, across: int) -> float:
        inner = plane[MARGIN:-MARGIN:stride, MARGIN:-MARGIN]
        moved = plane[MARGIN + down : down - MARGIN : stride, MARGIN + across : across - MARGIN]
        return _top_mean(_histogram(cv2.absdiff(inner, moved)))

    steps = (0, 1), (1, 0), (1, 1), (1, -1)
    slopes = [(steepest(grey, *step), steepest(smooth, *step)) for step in steps]
    if max(after for _, after in slopes) < LEAST_SLOPE:
        return np.nan
    # Along stripes nothing changes at all, while a shaken photo still varies in every direction.
    ratios = ((before - JPEG_STEP) / (after + 0.5) for before, after in slopes if after > STRIPED)
    return max(0, min(ratios) - 1)


def _histogram(plane: Array) -> Array:
    return cv2.calcHist([plane], [0], None, [256], [0, 256]).ravel()


def _top_mean(counts: Array, share: float = EXTREME) -> float:
    """The mean level of the highest ``share`` of a histogram."""
    above = counts[::-1].cumsum()
    return float(np.minimum(above[:-1], share * above[-1]).sum() / (share * above[-1]))


def measures_of(images: ImageSet, items: Array) -> Array:
    """Shape ``(items, 5)``. They are kept, so each thumbnail is read once."""
    corpus, path = images.corpus, images.corpus.derived / "quality.npz"
    (known,) = derived.load(path, VERSION, "by_item") or [
        np.zeros((0, len(Measures._fields)), np.float32)
    ]
    room = max(0, items.max(initial=0) + 1 - len(known))
    known = np.pad(known, ((0, room), (0, 0)), constant_values=np.nan)

    def fill(some: Array) -> None:
        with corpus.reading():
            sides = np.sqrt(corpus.boxes(some)[:, 2:].prod(axis=1))
            for item, side in zip(some.tolist(), sides.tolist(), strict=True):
                if jpeg := corpus.thumbnail(item):
                    known[item] = measure(jpeg, side)

    if len(lacking := np.unique(items[np.isnan(known[items, 0])])):
        on_all_cores("Measuring", fill, list(chunks(lacking, 64)), images.progress, 64)
        derived.save(path, VERSION, by_item=known)
    return known[items]
