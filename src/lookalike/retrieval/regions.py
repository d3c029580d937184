"""Ranking images by their best region, and choosing its box."""

import numpy as np

from lookalike.arrays import Array, places_in_group
from lookalike.learning.scorers import Similarity
from lookalike.search.corpus import Corpus
from lookalike.search.hits import Ranking
from lookalike.search.query import Query
from lookalike.search.regions import RegionFinder
from lookalike.search.windows import RECTANGLES, overlaps

# What a window's score loses for being e times larger or smaller than the examples' windows.
SIZE_PENALTY = 0.025
# A box takes in the leaves that reach this share of the best window's heat. Less makes it larger.
HOT = 0.8
# A window that overlaps a region marked wrong by this much is that region.
SAME_REGION = 0.3


def rank_regions(query: Query, corpus: Corpus) -> Ranking:
    """In the whitened space, right minus wrong examples is a linear discriminant."""
    finder = RegionFinder.of(corpus, query.by)
    scorer = Similarity(finder.vectors_of(query.like), finder.vectors_of(query.unlike), None)
    found = finder.near(scorer.directions, query.top + len(query.unlike))
    scores = found.cosines[..., 0]
    if sizes := [example.cells for example in query.like if example.box]:
        scores = scores - SIZE_PENALTY * np.abs(np.log(RECTANGLES.sizes) - np.log(sizes).mean())
    boxes = RECTANGLES.boxes(found.frames).reshape(*scores.shape, 4)
    allowed = np.ones(scores.shape, bool)
    for example in query.unlike:
        if example.box:
            for row in np.flatnonzero(found.contents == example.content):
                allowed[row] &= overlaps(boxes[row], example.box) <= SAME_REGION
    scores = np.where(allowed, scores, -1)

    rows = np.argsort(-scores.max(axis=1), kind="stable")
    rows = rows[places_in_group(found.contents[rows]) == 0]
    windows = _hottest(found.heat[rows, :, 0], scores[rows].argmax(axis=1), allowed[rows])
    return Ranking(found.contents[rows], scores[rows].max(axis=1), boxes[rows, windows])


def _hottest(heat: Array, best: Array, allowed: Array) -> Array:
    """For each view, the rectangle around its best window that holds the most heat above a floor.

    The best cosine often belongs to a window with some background in it, which averages noise out.
    """
    inside = (RECTANGLES.pooling > 0).astype(np.float32)
    level = (RECTANGLES.pooling[best] * heat).sum(axis=1, keepdims=True)
    gains = (heat - level + (1 - HOT) * np.abs(level)) @ inside.T
    return np.where(allowed & (inside[best] @ inside.T > 0), gains, -np.inf).argmax(axis=1)
