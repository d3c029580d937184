"""Array types, and the operations on them that every layer needs."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]
type Pixels = NDArray[Any]
"""Upright sRGB: ``uint8`` of shape ``(height, width, 3)``."""


def lengths(vectors: Array) -> Array:
    return np.sqrt(np.einsum("...i,...i->...", vectors, vectors))


def unit(vectors: Array) -> Array:
    """Scale each vector along the last axis to length one, as float32. Zero stays zero."""
    vectors = np.asarray(vectors, np.float32)
    return vectors / np.maximum(lengths(vectors), 1e-12)[..., None]


def best(scores: Array, count: int) -> Array:
    """Positions of the ``count`` highest scores, highest first."""
    if count >= len(scores):
        return np.argsort(-scores, kind="stable")
    chosen = np.sort(np.argpartition(-scores, count)[:count])
    return chosen[np.argsort(-scores[chosen], kind="stable")]


def places_in_group(groups: Array) -> Array:
    """For each item, how many of its group come before it."""
    order = np.argsort(groups, kind="stable")
    places = np.empty(len(groups), np.int64)
    places[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return places


def places_by_value(values: Array) -> dict[int, Array]:
    """Where each value occurs, in order."""
    order = np.argsort(values, kind="stable")
    distinct, starts = np.unique(values[order], return_index=True)
    return dict(zip(distinct.tolist(), np.split(order, starts)[1:], strict=True))


def chunks(rows: Array, size: int) -> Iterator[Array]:
    """``size`` rows at a time. No rows make one empty chunk, so the results can be joined."""
    return (rows[start : start + size] for start in range(0, len(rows) or 1, size))


def sigmoid(values: Array) -> Array:
    return (1 + np.tanh(values / 2)) / 2
