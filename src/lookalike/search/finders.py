"""Finding candidates in a corpus, as whole images or as regions."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from lookalike.arrays import Array, places_in_group
from lookalike.descriptors.description import Features
from lookalike.search.blocks import choose_blocks
from lookalike.search.corpus import Corpus
from lookalike.search.query import Example
from lookalike.search.shortlist import Shortlister
from lookalike.search.space import Space
from lookalike.search.windows import RECTANGLES, SQUARES
from lookalike.store.records import Entry

# The collection's statistics come from this many images, or from the windows of this many views.
SAMPLE_IMAGES, SAMPLE_VIEWS = 1024, 256
BACKGROUND = 100
# FAISS proposes this many images at least, and their exact vectors decide. It trades time for recall.
RESCORED_IMAGES = 1000
# All rectangles of at least this many views are scored in a region search.
RESCORED_VIEWS = 150
# What FAISS keeps of each vector, at two bits a dimension.
IMAGE_CODE_DIMENSIONS, WINDOW_CODE_DIMENSIONS = 384, 96


@dataclass(frozen=True)
class Candidates:
    """Whole images, or windows with their boxes."""

    contents: Array
    vectors: Array
    boxes: Array | None = None


class Finder(ABC):
    """Whole images or regions, under one meaning of "similar"."""

    regions: bool
    each: int
    code_dimensions: int

    def __init__(self, corpus: Corpus, by: str, views: Array) -> None:
        self.corpus = corpus
        whole = None if corpus.whole is corpus else finder(corpus.whole, by, regions=self.regions)
        blocks = choose_blocks(by, corpus.describer.neural_width, regions=self.regions)
        self.sample: Features = whole.sample if whole else self._sample()
        self.space: Space = whole.space if whole else Space(blocks, self.sample)
        self.shortlister: Shortlister = Shortlister(
            views,
            self.embed,
            self.each,
            self.space.dimensions,
            self.code_dimensions,
            corpus.file.folder / f"{'regions' if self.regions else 'images'}-{by}",
            whole.shortlister if whole else None,
        )

    def embed(self, views: Array) -> Array:
        return self.space.embed(self._features(views))

    def vectors_of(self, examples: list[Example]) -> Array:
        rows = [self.features_of(example) for example in examples]
        return self.space.embed(Features.join([self.sample[:0], *rows]))

    def vectors_of_files(self, entries: list[Entry]) -> tuple[list[Path], Array]:
        views = self.corpus.images_of(np.array([entry.id for entry in entries], int))
        paths = [entry.path for entry, view in zip(entries, views, strict=True) if view]
        return paths, self.shortlister.vectors(views[views > 0])

    @cached_property
    def background(self) -> Array:
        """Vectors of an arbitrary few, which show what the collection is like."""
        rows = np.random.default_rng(0).permutation(len(self.sample))[:BACKGROUND]
        return self.space.embed(self.sample[rows])

    @abstractmethod
    def near(self, directions: Array, count: int) -> Candidates:
        """Candidates from at least ``count`` images, among which are the best."""

    @abstractmethod
    def features_of(self, example: Example) -> Features: ...

    @abstractmethod
    def _features(self, views: Array) -> Features: ...

    @abstractmethod
    def _sample(self) -> Features: ...


class ImageFinder(Finder):
    regions, each, code_dimensions = False, 1, IMAGE_CODE_DIMENSIONS

    def near(self, directions: Array, count: int) -> Candidates:
        if self.shortlister.is_exact:
            return Candidates(self.corpus.contents, self.shortlister.scanned[1])
        views = self.shortlister.nearest(directions, max(RESCORED_IMAGES, 2 * count))
        return Candidates(self.corpus.contents_of(views), self.embed(views))

    def features_of(self, example: Example) -> Features:
        return example.features

    def _features(self, views: Array) -> Features:
        return self.corpus.file.read(views)

    def _sample(self) -> Features:
        return self._features(self.corpus.images[:SAMPLE_IMAGES])


class RegionFinder(Finder):
    regions, each, code_dimensions = True, len(SQUARES), WINDOW_CODE_DIMENSIONS

    def near(self, directions: Array, count: int) -> Candidates:
        views = self.best_views(directions, count)
        features, boxes = self.corpus.windows(views)
        contents = self.corpus.contents_of(views).repeat(len(RECTANGLES))
        return Candidates(contents, self.space.embed(features), boxes)

    def best_views(self, directions: Array, count: int) -> Array:
        """The best few views of each of at least ``count`` images."""
        wanted = max(RESCORED_VIEWS, count)
        while True:  # Many of the best views may be tiles of one image.
            views = self.shortlister.nearest(directions, wanted)
            contents = self.corpus.contents_of(views)
            images = len(set(contents.tolist()))
            if images >= min(count, len(self.corpus)) or wanted >= len(self.corpus.views):
                return views[places_in_group(contents) < max(3, RESCORED_VIEWS // max(1, images))]
            wanted *= 4

    def features_of(self, example: Example) -> Features:
        return example.window

    def _features(self, views: Array) -> Features:
        return self.corpus.windows(views, SQUARES)[0]

    def _sample(self) -> Features:
        return self._features(self.corpus.views[:SAMPLE_VIEWS])


def finder(corpus: Corpus, by: str, *, regions: bool = False) -> Finder:
    if regions:
        return corpus.cached((RegionFinder, by), lambda: RegionFinder(corpus, by, corpus.views))
    return corpus.cached((ImageFinder, by), lambda: ImageFinder(corpus, by, corpus.images))
