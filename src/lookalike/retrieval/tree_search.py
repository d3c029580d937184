"""Planting a QUIP-tree on a corpus, and putting queries to it."""

import numpy as np

from lookalike.arrays import Array
from lookalike.descriptors.description import LEAVES, Features
from lookalike.errors import LookalikeError
from lookalike.images.box import Box
from lookalike.retrieval.quiptree import NODES, Answer, QuipTree, Trees
from lookalike.search.blocks import gather, per_column
from lookalike.search.corpus import Corpus
from lookalike.search.hits import Ranking
from lookalike.search.images import ImageFinder
from lookalike.search.query import Example, Query
from lookalike.search.regions import RegionFinder
from lookalike.search.windows import LEAF_WINDOWS, RECTANGLES, SQUARES, Windows, overlaps

# The trees are held in memory, at 40 KB an image with the default model.
MOST_IMAGES = 100_000


class TreeMaker:
    """Scales each block of the leaves by constants, which keeps parents the means of children."""

    def __init__(self, corpus: Corpus, by: str) -> None:
        self._whole_space = ImageFinder.of(corpus, by).space
        regions = RegionFinder.of(corpus, by)
        self._blocks = blocks = regions.space.blocks
        sample = SQUARES.features(regions.sample)
        total = sum(block.weight for block in blocks)
        variances = [gather(sample, [block]).var(axis=0).sum() + 1e-4 for block in blocks]
        gains = [(b.weight / total / v) ** 0.5 for b, v in zip(blocks, variances, strict=True)]
        self._gain = per_column(blocks, gains)

    def __call__(self, features: Features, leaves: Features) -> Trees:
        scaled = gather(LEAF_WINDOWS.features(leaves), self._blocks) * self._gain
        nodes = NODES.pooling @ scaled.reshape(len(leaves), LEAVES, -1)
        return Trees(self._whole_space.embed(features), nodes)


def answer(query: Query, corpus: Corpus) -> tuple[Answer, Array | None]:
    """The tree's answer to a global, region or pattern query, and the boxes of its rows."""
    if len(corpus) > MOST_IMAGES:
        raise LookalikeError(
            f"--method quiptree takes at most {MOST_IMAGES:,} images; use --method auto."
        )
    maker = corpus.cached((TreeMaker, query.by), lambda: TreeMaker(corpus, query.by))
    tree, frames = corpus.cached((QuipTree, query.by), lambda: _plant(corpus, maker))
    example = query.like[0]
    if query.pattern:
        # A box's window stands in for every leaf, so that it becomes the root.
        leaves = example.window[np.zeros((1, LEAVES), int)] if example.box else example.leaves
        found = tree.pattern_query(maker(example.features, leaves), query.top)
        boxes = NODES.boxes(frames[found.rows]).reshape(len(found.rows), len(NODES), 4)
        return found, boxes[np.arange(len(boxes)), found.nodes]
    wanted = maker(example.features, example.leaves)
    if not example.box:
        return tree.global_query(wanted, query.top), None
    window = _leaves_under(example, example.box)
    found = tree.region_query(wanted, np.flatnonzero(window.pooling[0]), query.top)
    return found, window.boxes(frames[found.rows])


def rank_by_quiptree(query: Query, corpus: Corpus) -> Ranking:
    found, boxes = answer(query, corpus)
    return Ranking(corpus.contents[found.rows], 1 / (1 + found.distances), boxes)


def _plant(corpus: Corpus, maker: TreeMaker) -> tuple[QuipTree, Array]:
    leaves, frames = corpus.leaves(corpus.images)
    return QuipTree(maker(corpus.file.read(corpus.images), leaves)), frames


def _leaves_under(example: Example, box: Box) -> Windows:
    """The rectangle of leaves that fits the box best."""
    fit = overlaps(RECTANGLES.boxes(np.array([[0, 0, *example.size]])), box)
    return Windows([RECTANGLES.cells[fit.argmax()]])
