"""Measures of one ranking. ``relevant`` says of each hit whether it is of the query's class."""

import numpy as np

from lookalike.arrays import Array

RECALL_LEVELS = np.linspace(0, 1, 21)


def precision_at(relevant: Array, count: int) -> float:
    """Relevant retrieved over retrieved [16]. Fewer are retrieved if the ranking is shorter."""
    return float(relevant[:count].mean())


def recall_at(relevant: Array, count: int) -> float:
    """Relevant retrieved over all relevant [16]."""
    return float(relevant[:count].sum() / relevant.sum())


def average_precision(relevant: Array) -> float:
    """The mean of the precision at each relevant hit."""
    return float(_precisions(relevant).mean())


def precision_curve(relevant: Array) -> Array:
    """At each of `RECALL_LEVELS`, the best precision at that recall or beyond."""
    envelope = np.maximum.accumulate(_precisions(relevant)[::-1])[::-1]
    hits_needed = np.ceil(RECALL_LEVELS * len(envelope) - 1e-9).astype(int).clip(1)
    return envelope[hits_needed - 1]


def _precisions(relevant: Array) -> Array:
    ranks = np.flatnonzero(relevant) + 1
    return np.arange(1, len(ranks) + 1) / ranks
