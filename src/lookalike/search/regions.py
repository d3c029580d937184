"""Ranking images by their best region, and choosing its box."""

from dataclasses import dataclass

import numpy as np

from lookalike.arrays import Array, chunks, places_in_group, unit
from lookalike.descriptors.features import Features
from lookalike.search.query import Query, Ranking
from lookalike.search.scorers import Similarity
from lookalike.vectors.corpus import Corpus
from lookalike.vectors.spaces import project_leaves, window_index, window_scaler
from lookalike.vectors.windows import RECTANGLES, overlaps

# All rectangles of at least this many views are scored: time against recall.
RESCORED = 400
CHUNK = 1024
# What a window's score loses for being e times larger or smaller than the examples' windows.
SIZE_PENALTY = 0.025
# A box takes in the leaves that reach this share of the best window's score. Less makes it larger.
BOX_LEVEL = 0.8
# A window that overlaps a region marked wrong by this much is that region.
SAME_REGION = 0.3


@dataclass(frozen=True)
class ScoredViews:
    items: Array
    boxes: Array
    """Each view's box in its item."""
    cell_scores: Array
    """Shape ``(views, 16, directions)``: each leaf's dot product with each direction."""
    cosines: Array
    """Shape ``(views, 100, directions)``, for the `RECTANGLES`."""


def score_views(
    corpus: Corpus, by: str, directions: Array, count: int, least_views: int = RESCORED
) -> ScoredViews:
    """The best views of at least ``count`` items."""
    wanted = first = max(least_views, 2 * count)
    while True:  # Many of the best views may be tiles of one image.
        views = window_index(corpus, by).nearest(directions, wanted)
        found = len(np.unique(corpus.items_of(views)))
        if found >= min(count, len(corpus)) or wanted >= len(corpus.views):
            break
        wanted *= 4
    if len(views) > first:
        views = views[places_in_group(corpus.items_of(views)) <= least_views // found]

    def score(some: Array) -> tuple[Array, Array]:
        leaves = project_leaves(window_scaler(corpus, by), corpus.leaves(some))
        cells = leaves @ directions.T
        return cells, RECTANGLES.pooling @ cells / RECTANGLES.lengths(leaves)[..., None]

    scores = map(np.concatenate, zip(*map(score, chunks(views, CHUNK)), strict=True))
    return ScoredViews(corpus.items_of(views), corpus.boxes(views), *scores)


def rank_regions(query: Query, corpus: Corpus) -> Ranking:
    """In the whitened space, right minus wrong examples is a linear discriminant."""
    windows = Features.join([example.window for example in query.like + query.unlike])
    like, unlike = np.split(
        unit(window_scaler(corpus, query.by).project(windows)), [len(query.like)]
    )
    directions = Similarity(like, unlike, None).directions
    found = score_views(corpus, query.by, directions, query.top + len(query.unlike))
    scores = found.cosines[..., 0]
    if sizes := [example.cells for example in query.like if example.box]:
        scores = scores - SIZE_PENALTY * np.abs(np.log(RECTANGLES.sizes) - np.log(sizes).mean())
    boxes = RECTANGLES.boxes(found.boxes).reshape(*scores.shape, 4)
    allowed = np.ones(scores.shape, bool)
    for example in query.unlike:
        if example.box:
            for row in np.flatnonzero(found.items == example.item):
                allowed[row] &= overlaps(boxes[row], example.box) <= SAME_REGION
    scores = np.where(allowed, scores, -1)

    rows = np.argsort(-scores.max(axis=1), kind="stable")
    rows = rows[places_in_group(found.items[rows]) == 0]
    chosen = _tightest(found.cell_scores[rows, :, 0], scores[rows].argmax(axis=1), allowed[rows])
    return Ranking(found.items[rows], scores[rows].max(axis=1), boxes[rows, chosen])


def _tightest(cell_scores: Array, best: Array, allowed: Array) -> Array:
    """For each view, the rectangle around its best window that holds the most score above a level.

    The best cosine often belongs to a window with some background in it, which averages noise out.
    """
    inside = (RECTANGLES.pooling > 0).astype(np.float32)
    level = (RECTANGLES.pooling[best] * cell_scores).sum(axis=1, keepdims=True)
    gains = (cell_scores - level + (1 - BOX_LEVEL) * np.abs(level)) @ inside.T
    return np.where(allowed & (inside[best] @ inside.T > 0), gains, -np.inf).argmax(axis=1)
