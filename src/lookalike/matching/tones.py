"""Telling from their tones which of two versions of a picture was edited."""

import cv2
import numpy as np

from lookalike.arrays import Array, Pixels
from lookalike.images.picture import fitted_size, resize, to_grey
from lookalike.matching.resampling import likely_orientations, oriented

AREA = 60_000
# A vignette darkens the corners by this share more than the centre.
VIGNETTE = 0.12
# Levels within this of black or white are clipped. They count from this share of the samples on.
CLIPPED, LEAST_CLIPPED = 3, 0.002
# Where one version is clipped, the other has detail if it varies by this many levels, and was
# flattened to another tone if it lies this many levels away.
DETAIL, PLATEAU = 2, 8


def compare(first: Pixels, second: Pixels) -> tuple[int, int]:
    """What a vignette says, and what clipping says: 1 if the first is unedited, -1 or 0."""
    if (orientation := next(likely_orientations(first, second), None)) is None:
        return 0, 0
    size = fitted_size(second.shape[1], second.shape[0], AREA)
    ours, theirs = resize(oriented(first, orientation), *size), resize(second, *size)
    return _vignette(ours, theirs), int(np.sign(_clipping(ours, theirs) - _clipping(theirs, ours)))


def _vignette(first: Pixels, second: Pixels) -> int:
    """The ratio of the two is fitted by a tone curve and by the distance from the centre."""
    ours, theirs = (np.log(resize(to_grey(p), 24, 24).ravel() + 8.0) for p in (first, second))
    radii = np.square(np.mgrid[-1:1:24j, -1:1:24j]).mean(axis=0).ravel()
    terms = np.column_stack([radii, np.vander((ours + theirs) / 2 - 4.5, 4)])
    falloff = np.linalg.lstsq(terms, ours - theirs)[0][0]
    return int(np.sign(falloff)) * bool(abs(falloff) > VIGNETTE)


def _clipping(clipped: Pixels, other: Pixels) -> float:
    """Positive if what ``clipped`` has lost is lost in ``other`` too, and negative if it is not."""
    votes = 0.0
    for plane, counterpart in zip(cv2.split(clipped), cv2.split(other), strict=True):
        for limit in 0, 255:
            is_clipped = cv2.inRange(plane, np.array(limit - CLIPPED), np.array(limit + CLIPPED))
            there: Array = counterpart[cv2.erode(is_clipped, np.ones((2, 2), np.uint8)) > 0]
            if len(there) > LEAST_CLIPPED * plane.size:
                low, middle, high = np.quantile(there, [0.16, 0.5, 0.84])
                if (high - low) / 2 > DETAIL:
                    votes -= len(there)
                elif abs(middle - limit) > PLATEAU:
                    votes += len(there)
    return votes
