"""Finding regions in a corpus, under one meaning of "similar".

A region is one among millions of windows, most of them background. So the space is whitened: what
many windows share counts for little, and what is rare counts for much. The map is linear, so it is
applied to the 16 leaves, and every window follows from those.
"""

from dataclasses import dataclass

import numpy as np

from lookalike.arrays import Array, chunks, places_in_group, unit
from lookalike.descriptors.description import LEAVES, Features
from lookalike.search.blocks import Block, choose_blocks, fixed_scaling
from lookalike.search.corpus import Corpus
from lookalike.search.finder import Finder
from lookalike.search.query import Example
from lookalike.search.shortlist import Coding, Shortlister
from lookalike.search.space import LIFT
from lookalike.search.windows import LEAF_WINDOWS, RECTANGLES, SQUARES

# The collection's statistics come from this many views.
SAMPLE = 256
# Whitening is damped by this share of the mean variance, and further while there are fewer views
# than the prior's. Less damping finds rare details better, and kinds of object worse.
DAMPING, PRIOR_VIEWS = 0.6, 100
# All rectangles of at least this many views are scored: time against recall.
RESCORED = 400
# What FAISS keeps of each window, at two bits a dimension.
CODE_DIMENSIONS = 160
CHUNK = 1024


class RegionSpace:
    def __init__(self, blocks: list[Block], sample: Features) -> None:
        """``sample`` holds the leaves of some views."""
        self.blocks = blocks
        leaves = self._columns(LEAF_WINDOWS.features(sample))
        typical, gain = fixed_scaling(blocks)
        self._mean = (leaves.sum(axis=0) + LEAVES * typical) / (len(leaves) + LEAVES)
        windows = unit((self._columns(SQUARES.features(sample)) - self._mean) * gain)
        variances, axes = np.linalg.eigh(windows.T @ windows / max(1, len(windows)))
        damping = DAMPING + (PRIOR_VIEWS / (len(sample) + 1)) ** 2
        scale = (len(gain) * variances.clip(0) + damping) ** -0.5 * (1 + damping) ** 0.5
        # Turning back to the original axes keeps the map steady as the sample changes, which a
        # stored FAISS index relies on.
        self._matrix = (gain[:, None] * (axes * scale) @ axes.T).astype(np.float32)
        self._lift = not blocks[0].is_neural
        self.dimensions = len(gain) + self._lift

    def project(self, features: Features) -> Array:
        values = (self._columns(features) - self._mean) @ self._matrix
        return np.pad(values, ((0, 0), (0, 1)), constant_values=LIFT) if self._lift else values

    def project_leaves(self, leaves: Features) -> Array:
        """Shape ``(views, 16, dimensions)``."""
        projected = self.project(LEAF_WINDOWS.features(leaves))
        return projected.reshape(len(leaves), LEAVES, self.dimensions)

    def embed(self, windows: Features) -> Array:
        return unit(self.project(windows))

    def _columns(self, features: Features) -> Array:
        parts = [
            (features.neural if b.is_neural else features.handmade)[:, b.columns]
            for b in self.blocks
        ]
        return np.concatenate(parts, axis=1, dtype=np.float32)


@dataclass(frozen=True)
class ScoredViews:
    contents: Array
    frames: Array
    """Each view's box in its image."""
    heat: Array
    """Shape ``(views, 16, directions)``: each leaf's dot product with each direction."""
    cosines: Array
    """Shape ``(views, 100, directions)``, for the `RECTANGLES`."""


class RegionFinder(Finder):
    def __init__(self, corpus: Corpus, by: str) -> None:
        blocks = choose_blocks(by, corpus.describer.neural_width, regions=True)
        self.corpus, self.sample = corpus, corpus.leaves(corpus.views[:SAMPLE])[0]
        self.space = RegionSpace(blocks, self.sample)
        coding = Coding(corpus.file.folder / f"regions-{by}", CODE_DIMENSIONS)
        self.shortlister = Shortlister(
            corpus.views, self._squares, len(SQUARES), self.space.dimensions, coding
        )

    @staticmethod
    def views_of(corpus: Corpus) -> Array:
        return corpus.views

    def near(self, directions: Array, count: int, least_views: int = RESCORED) -> ScoredViews:
        """The best views of at least ``count`` images."""
        wanted = max(least_views, 2 * count)
        while True:  # Many of the best views may be tiles of one image.
            views = self.shortlister.nearest(directions, wanted)
            contents = self.corpus.contents_of(views)
            images = len(set(contents.tolist()))
            if images >= min(count, len(self.corpus)) or wanted >= len(self.corpus.views):
                break
            wanted *= 4
        if len(views) > max(least_views, 2 * count):
            views = views[places_in_group(contents) <= least_views // images]
        parts = [self._score(some, directions) for some in chunks(views, CHUNK)]
        return ScoredViews(
            self.corpus.contents_of(views), *map(np.concatenate, zip(*parts, strict=True))
        )

    def vectors_of(self, examples: list[Example]) -> Array:
        none = LEAF_WINDOWS.features(self.sample[:0])
        return self.space.embed(Features.join([none, *(example.window for example in examples)]))

    def _score(self, views: Array, directions: Array) -> tuple[Array, Array, Array]:
        leaves, frames = self.corpus.leaves(views)
        projected = self.space.project_leaves(leaves)
        heat = projected @ directions.T
        return frames, heat, RECTANGLES.pooling @ heat / RECTANGLES.lengths(projected)[..., None]

    def _squares(self, views: Array) -> Array:
        windows = SQUARES.pooling @ self.space.project_leaves(self.corpus.leaves(views)[0])
        return unit(windows).reshape(-1, self.space.dimensions)
