"""Comparing tiny images as wholes, in any of their eight orientations."""

import numpy as np

from lookalike.arrays import Array, unit
from lookalike.images.miniatures import TINY_SIDE, orientations

# The outermost pixels are left out, because a thin border lies there.
INNER = TINY_SIDE - 2
# A signature has this many frequencies each way. More are more selective, and less steady.
FREQUENCIES = 8
# An image may have a border if an edge of its tiny image varies by at most this many levels.
PLAIN_EDGE = 4


def signatures(planes: Array) -> Array:
    """Sizes of the low DCT terms, which no mirror changes, paired so that no quarter turn does."""
    steps = np.arange(FREQUENCIES)
    basis = np.cos(np.pi * np.outer(steps, np.arange(INNER) + 0.5) / INNER)
    # Photos are strongest at low frequencies; weighting evens that out.
    sizes = np.abs(basis @ planes[:, 1:-1, 1:-1] @ basis.T) * np.hypot(steps, steps[:, None])
    across, down = np.triu_indices(FREQUENCIES)
    first, second = sizes[:, across, down], sizes[:, down, across]
    values = np.hstack([np.maximum(first, second), np.minimum(first, second)[:, across != down]])
    return unit(values - values.mean(axis=1, keepdims=True))


def has_plain_edge(planes: Array) -> Array:
    edges = np.stack([planes[:, 0], planes[:, -1], planes[:, :, 0], planes[:, :, -1]])
    return (np.ptp(edges, axis=2) <= PLAIN_EDGE).any(axis=0)


def _high_passed(planes: Array) -> Array:
    """Without their shading, in which many pictures agree, and at length one."""
    blur = np.exp(-np.square(np.arange(INNER) - np.arange(INNER)[:, None]) / 8, dtype=np.float32)
    blur /= blur.sum(axis=1, keepdims=True)
    inner = planes[:, 1:-1, 1:-1]
    return unit((inner - blur @ inner @ blur.T).reshape(-1, INNER**2)).reshape(inner.shape)


def correlations(first: Array, second: Array) -> Array:
    """Shape ``(pairs, 8)``, with the first in each orientation."""
    first, second = _high_passed(first), _high_passed(second)
    turned = orientations(first.transpose(1, 2, 0))
    return np.stack([np.einsum("ijn,nij->n", each, second) for each in turned], axis=1)
