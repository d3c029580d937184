"""Where one tiny image could lie in another, for many pairs at once.

A window is a span of rows and a span of columns, so a few matrix products try every window.
"""

import math
from dataclasses import dataclass

import numpy as np

from lookalike.arrays import Array
from lookalike.descriptors.shape import averaging_matrix
from lookalike.images.miniatures import TINY_SIDE as SIDE
from lookalike.images.miniatures import orientations

# Windows are compared at this many cells a side. More would be finer than a small window's pixels.
CELLS = 6
# Spans shrink by this factor, down to this many pixels, and move by this many. Finer is slower.
SIZE_STEP, SHORTEST, STRIDE = 1.12, 3.8, 0.7
# Grey levels by which two tiny images of one picture may differ anyway.
NOISE = 2
# The windows of the first few sizes may also differ in brightness and contrast, at this cost in
# fit. Among the many smaller ones, some would fit any picture that way.
TONED_SIZES, TONE_COST = 4, 0.05

LENGTHS = SIDE / SIZE_STEP ** np.arange(np.log(SIDE / SHORTEST) // np.log(SIZE_STEP) + 1)
STARTS = [np.linspace(0, SIDE - n, math.ceil((SIDE - n) / STRIDE) + 1) for n in LENGTHS]
WEIGHTS = [
    np.array([averaging_matrix(SIDE, CELLS, start, start + length) for start in starts], np.float32)
    for length, starts in zip(LENGTHS, STARTS, strict=True)
]
"""For each length, shape ``(spans, CELLS, SIDE)``: what resamples each span to cells."""
SQUARES = [(spans.swapaxes(1, 2) @ spans).reshape(len(spans), -1).T.copy() for spans in WEIGHTS]


@dataclass(frozen=True)
class Fits:
    scores: Array
    """Up to 1: the share of each part's variance that the best window of its scene explains."""
    orientations: Array
    windows: Array
    """Shape ``(pairs, 4)``: x, y, width and height, as shares of the scene's sides."""


def fit_windows(parts: Array, scenes: Array, part_sizes: Array, scene_sizes: Array) -> Fits:
    """Try each part in all eight orientations. The sizes are those of the originals."""
    count = len(parts)
    fits = Fits(np.full(count, -np.inf), np.zeros(count, int), np.zeros((count, 4)))
    cells = WEIGHTS[0][0] @ parts.astype(np.float32) @ WEIGHTS[0][0].T
    means = cells.mean(axis=(1, 2), keepdims=True)
    turned = np.array(orientations((cells - means).transpose(1, 2, 0))).transpose(3, 0, 1, 2)
    shifted = scenes - means
    for is_sideways in 0, 1:
        widths, heights = (part_sizes[:, :: 1 - 2 * is_sideways] / scene_sizes).T
        shapes = np.round(np.log(widths / heights) / np.log(SIZE_STEP)).astype(int)
        shapes = shapes.clip(1 - len(LENGTHS), len(LENGTHS) - 1)
        for shape in np.unique(shapes).tolist():
            pairs = np.flatnonzero(shapes == shape)
            for across in range(max(0, -shape), len(LENGTHS) - max(0, shape)):
                down = across + shape
                scores = _scores(turned[pairs, is_sideways::2], shifted[pairs], down, across)
                flat = scores.reshape(len(pairs), -1)
                is_better = flat.max(axis=1) > fits.scores[pairs]
                better, flat = pairs[is_better], flat[is_better]
                row, flip, column = np.unravel_index(flat.argmax(axis=1), scores.shape[1:])
                fits.scores[better] = flat.max(axis=1)
                fits.orientations[better] = 2 * flip + is_sideways
                fits.windows[better, :2] = np.stack([STARTS[across][column], STARTS[down][row]], 1)
                fits.windows[better, 2:] = LENGTHS[across], LENGTHS[down]
    return Fits(fits.scores, fits.orientations, fits.windows / SIDE)


def _scores(parts: Array, scenes: Array, down: int, across: int) -> Array:
    """Shape ``(pairs, row spans, 4, column spans)``, for parts ``(pairs, 4, CELLS, CELLS)``."""
    count, rows, columns = len(scenes), WEIGHTS[down], WEIGHTS[across]
    bands = (rows.reshape(-1, SIDE) @ scenes).reshape(-1, CELLS, SIDE)
    grams = (bands.swapaxes(1, 2).copy() @ bands).reshape(-1, SIDE**2)
    squares = (grams @ SQUARES[across]).reshape(count, len(rows), 1, len(columns))
    spread: Array = parts.reshape(-1, CELLS) @ columns.transpose(1, 2, 0).reshape(CELLS, -1)
    spread = spread.reshape(count, 4, CELLS * SIDE, len(columns))
    products = (bands.reshape(count, 1, len(rows), -1) @ spread).swapaxes(1, 2)
    variance = np.square(parts[:, :1]).sum(axis=(2, 3), keepdims=True)
    floor = (CELLS * NOISE) ** 2
    scores = (2 * products - (squares - floor)) / (variance + floor)
    if max(down, across) < TONED_SIZES:
        sums = (bands.sum(axis=1) @ columns.sum(axis=1).T).reshape(squares.shape)
        spreads = (squares - sums**2 / CELLS**2 + floor) * (variance + floor)
        scores = np.maximum(scores, products.clip(0) ** 2 / spreads - TONE_COST)
    return scores
