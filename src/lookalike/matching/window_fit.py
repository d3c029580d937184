"""Whether one tiny image could be a part of another, for many pairs at once.

A window is a span of rows and a span of columns, so a few products try every window.
"""

import math

import numpy as np

from lookalike.arrays import Array
from lookalike.descriptors.shape import averaging_matrix
from lookalike.images.miniatures import TINY_SIDE as SIDE

# Windows are compared at this many cells a side. More would be finer than a small window's pixels.
CELLS = 6
# Spans shrink by this factor, down to this many pixels, and move by this many. Finer is slower.
SIZE_STEP, SHORTEST, STRIDE = 1.12, 3.8, 0.7
# Grey levels by which two tiny images of one picture may differ anyway.
NOISE = 2

LENGTHS = SIDE / SIZE_STEP ** np.arange(np.log(SIDE / SHORTEST) // np.log(SIZE_STEP) + 1)
SHAPES = np.log(LENGTHS / LENGTHS[:, None])
"""By length of the rows' span and of the columns'."""
SPANS = [
    (start, start + length, size)
    for size, length in enumerate(LENGTHS)
    for start in np.linspace(0, SIDE - length, math.ceil((SIDE - length) / STRIDE) + 1)
]
FIRSTS = np.unique([size for *_, size in SPANS], return_index=True)[1]
WEIGHTS = np.array([averaging_matrix(SIDE, CELLS, start, end) for start, end, _ in SPANS])
"""Shape ``(spans, CELLS, SIDE)``: what resamples each span."""
COLUMNS = WEIGHTS.transpose(1, 2, 0).reshape(CELLS, -1)
SQUARES = (WEIGHTS.swapaxes(1, 2) @ WEIGHTS).reshape(len(SPANS), -1)


def window_fit(parts: Array, scenes: Array, shapes: Array) -> Array:
    """Up to 1: the share of each part's variance that the best window of its scene explains.

    ``shapes`` is each window's width over its height, in its scene's tiny image. Mirrors count.
    """
    count, spans = len(parts), len(WEIGHTS)
    small = WEIGHTS[0] @ parts.astype(np.float32) @ WEIGHTS[0].T
    mean = small.mean(axis=(1, 2), keepdims=True)
    small -= mean
    bands = (WEIGHTS.reshape(-1, SIDE) @ (scenes - mean)).reshape(count, spans, CELLS, SIDE)
    errors = (bands.swapaxes(2, 3).copy() @ bands).reshape(count, spans, SIDE**2) @ SQUARES.T
    bands = bands.reshape(count, spans, CELLS * SIDE)
    as_it_is, mirrored = (
        bands @ (2 * side @ COLUMNS).reshape(count, CELLS * SIDE, spans)
        for side in (small, small[..., ::-1])
    )
    errors -= np.maximum(as_it_is, mirrored, out=mirrored)
    is_misshapen = np.abs(SHAPES - np.log(shapes)[:, None, None]) > 0.75 * np.log(SIZE_STEP)
    by_size = np.minimum.reduceat(np.minimum.reduceat(errors, FIRSTS, 1), FIRSTS, 2)
    error = by_size.min(axis=(1, 2), where=~is_misshapen, initial=np.inf)
    variance = np.square(small).sum(axis=(1, 2))
    fit = 1 - (error + variance) / (variance + (CELLS * NOISE) ** 2)
    return np.where(np.isfinite(fit), fit, 1)  # A strip thinner than any window cannot be judged.
