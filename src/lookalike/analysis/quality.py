"""Blank, dark, bright, blurry and tiny images, judged against the rest of the collection."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lookalike.analysis.image_set import ImageSet
from lookalike.analysis.measures import DIM, measures_of
from lookalike.arrays import Array, places_by_value

# A file with several frames is judged by the best of this many.
FRAMES = 6
# A collection or a kind has a standard of its own from this many images on.
LEAST_PEERS = 10
# Where the usual sharpness is under this, as in X-rays, only noise differs and nothing is blurry.
SOFT_KIND = 0.3


class Rule(NamedTuple):
    """An image is at fault if its measure is under ``limit``, and under ``share`` of the usual."""

    limit: float
    share: float
    usual: float
    """In photos. It serves where there are too few images to have a standard."""


class Fault(NamedTuple):
    row: int
    issue: str
    score: float


# In the order of `Measures`. Higher limits and shares find milder faults, and more that are none.
RULES = {
    "blank": Rule(8.5, 0.3, 200),
    "dark": Rule(DIM, 0.48, 220),
    "bright": Rule(125, 0.45, 245),
    "blurry": Rule(1.4, 0.4, 2.5),
    "tiny": Rule(200, 0.36, 150),
}


def quality_faults(images: ImageSet, kinds: Array) -> Iterator[Fault]:
    """``kinds`` has each row's class or cluster, or -1.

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
            yield Fault(row, issue, float(1 - own[row] / limit[row] / 2))


def _limits(values: Array, kinds: Array) -> Array:
    """For each row. The usual is the lower quartile of its kind, or else of all."""
    limit, share, usual = np.array(list(RULES.values()), np.float32).T
    overall = _quartiles(values, usual)
    standards = np.tile(overall, (len(values), 1))
    for kind, rows in places_by_value(kinds).items():
        if kind >= 0 and len(rows) >= LEAST_PEERS:  # A folder of icons is still tiny.
            standards[rows, :-1] = _quartiles(values[rows], overall)[:-1]
    limits = np.minimum(limit, share * standards)
    limits[standards[:, 3] < SOFT_KIND, 3] = 0
    is_black_or_white = np.minimum(values[:, 1], values[:, 2]) < 2
    limits[is_black_or_white, 0] = limit[0]  # That is blank in any company.
    return limits


def _quartiles(values: Array, otherwise: Array) -> Array:
    """The lower one of each column that has enough numbers."""
    ordered, counts = np.sort(values, axis=0), np.count_nonzero(~np.isnan(values), axis=0)
    found = ordered[counts // 4, np.arange(values.shape[1])]
    return np.where(counts >= LEAST_PEERS, found, otherwise)
