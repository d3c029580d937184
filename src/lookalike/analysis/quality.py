"""Blank, dark, bright, blurry and tiny images, judged on thumbnails against the collection."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
import simplejpeg

from lookalike.analysis import cache
from lookalike.analysis.image_set import ImageSet
from lookalike.arrays import Array, chunks, places_by_value
from lookalike.images.miniatures import from_jpeg
from lookalike.vectors.threads import on_all_cores

VERSION = "1"
"""Change it whenever `measure` changes."""
# The side of the box filter that edges are compared with, and the share of the pixels that count
# as the strongest edges. Few, so that one sharp subject before a soft background is enough.
BOX, STRONGEST = 7, 0.002
# An image with a shorter side than this, or with less contrast, has no edges to judge.
LEAST_SIDE, LEAST_CONTRAST = 24, 12
# A file with several frames is judged by the best of this many.
FRAMES = 6
# A collection or a class has a standard of its own from this many images on.
LEAST_PEERS = 10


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


class Rule(NamedTuple):
    """An image is at fault if its measure is under ``limit``, and under ``share`` of the usual."""

    limit: float
    share: float
    usual: float
    """In photos. It serves where there are too few images to have a standard."""


# In the order of `Measures`. Higher limits and shares find milder faults, and more that are none.
RULES = {
    "blank": Rule(8.5, 0.3, 200),
    "dark": Rule(100, 0.45, 220),
    "bright": Rule(125, 0.5, 245),
    "blurry": Rule(1.3, 0.42, 2.8),
    "tiny": Rule(200, 0.36, 150),
}


def measure(jpeg: bytes, side: float) -> Measures:
    grey = simplejpeg.decode_jpeg(jpeg, "GRAY", fastdct=True)[..., 0]
    smooth = cv2.blur(grey, (BOX, BOX)) if min(grey.shape) >= LEAST_SIDE else grey
    low, high = cv2.minMaxLoc(smooth)[:2]
    counts = _histogram(grey[::2])
    highlights, shadows = _top_mean(counts, 0.01), _top_mean(counts[::-1], 0.01)
    if highlights < RULES["dark"].limit:  # A pure blue or red has little luma, and is not dark.
        highlights = _top_mean(_histogram(from_jpeg(jpeg)[::2, ::2].max(axis=2)), 0.01)
    has_edges = min(grey.shape) >= LEAST_SIDE and high - low >= LEAST_CONTRAST
    sharpness = _sharpness(grey, smooth) if has_edges else np.nan
    # Two levels are added for rounding, and a dark picture needs fewer levels to show something.
    contrast = (high - low) * max(1, 48 / (highlights + 1)) + 2
    return Measures(contrast, highlights, shadows, sharpness, side)


def _sharpness(grey: Array, smooth: Array) -> float:
    """Re-blurring (Crete et al., 2007): a blur changes a blurred picture little."""

    def steepest(plane: Array, down: int, across: int) -> float:
        height, width = plane.shape
        first = plane[1 + down : height - 1 + down : 3, 1 + across : width - 1 + across]
        return _top_mean(_histogram(cv2.absdiff(first, plane[1:-1:3, 1:-1])), STRONGEST)

    steps = (0, 1), (1, 0), (1, 1), (1, -1)
    ratio = min(steepest(grey, *step) / (steepest(smooth, *step) + 0.5) for step in steps)
    return max(0, ratio - 1)


def _histogram(plane: Array) -> Array:
    return cv2.calcHist([plane], [0], None, [256], [0, 256]).ravel()


def _top_mean(counts: Array, share: float) -> float:
    """The mean level of the highest ``share`` of a histogram."""
    above = counts[::-1].cumsum()
    return float(np.minimum(above[:-1], share * above[-1]).sum() / (share * above[-1]))


def measures_of(images: ImageSet, items: Array) -> Array:
    """Shape ``(items, 5)``. They are kept, so each thumbnail is read once."""
    corpus, path = images.corpus, images.corpus.derived / "quality.npz"
    (known,) = cache.load(path, VERSION, "by_item") or [np.zeros((0, len(RULES)), np.float32)]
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
        cache.save(path, VERSION, by_item=known)
    return known[items]


def quality_faults(images: ImageSet, kinds: Array) -> Iterator[tuple[int, str, float]]:
    """Rows with their issues and scores. ``kinds`` has each row's class or cluster, or -1.

    Besides ``tiny``, a row has only its first issue, since a dark picture also looks blurred.
    """
    values = measures_of(images, images.items)
    limits = _limits(values, kinds)
    if frames := images.frames(np.flatnonzero((values < limits).any(axis=1))):
        shown = [items[:FRAMES] for items in frames.values()]
        starts = np.cumsum([0, *map(len, shown[:-1])])
        best = np.fmax.reduceat(measures_of(images, np.concatenate(shown)), starts)
        values[list(frames)] = np.fmax(values[list(frames)], best)
    is_open = np.ones(len(images), bool)
    for issue, own, limit in zip(RULES, values.T, limits.T, strict=True):
        rows = np.flatnonzero((own < limit) & (is_open | (issue == "tiny")))
        is_open[rows] = False
        for row in rows.tolist():
            yield row, issue, float(1 - own[row] / limit[row] / 2)


def _limits(values: Array, kinds: Array) -> Array:
    """For each row. The usual is the median of its kind, or else the lower quartile of all."""
    limit, share, usual = np.array(list(RULES.values()), np.float32).T
    overall = _quantiles(values, 0.25, usual)
    standards = np.tile(overall, (len(values), 1))
    for kind, rows in places_by_value(kinds).items():
        if kind >= 0 and len(rows) >= LEAST_PEERS:  # A folder of icons is still tiny.
            standards[rows, :-1] = _quantiles(values[rows], 0.5, overall)[:-1]
    limits = np.minimum(limit, share * standards)
    # Plain black or white is blank in any company.
    is_void = np.minimum(values[:, 1], values[:, 2]) < 2
    limits[is_void, 0] = limit[0]
    return limits


def _quantiles(values: Array, share: float, otherwise: Array) -> Array:
    """Of each column that has enough numbers."""
    ordered, counts = np.sort(values, axis=0), np.count_nonzero(~np.isnan(values), axis=0)
    found = ordered[(share * counts).astype(int), np.arange(values.shape[1])]
    return np.where(counts >= LEAST_PEERS, found, otherwise)
