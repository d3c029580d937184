"""Finding whole images in a corpus, under one meaning of "similar"."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from lookalike.arrays import Array
from lookalike.descriptors.description import Features
from lookalike.search.blocks import choose_blocks
from lookalike.search.corpus import Corpus
from lookalike.search.finder import Finder
from lookalike.search.query import Example
from lookalike.search.shortlist import Coding, Shortlister
from lookalike.search.space import Space
from lookalike.store.records import Entry

# The collection's statistics come from this many images.
SAMPLE = 1024
BACKGROUND = 100
# FAISS proposes this many images at least, and their exact vectors decide: time against recall.
RESCORED = 800
# What FAISS keeps of each vector, at two bits a dimension.
CODE_DIMENSIONS = 384


@dataclass(frozen=True)
class Candidates:
    contents: Array
    vectors: Array


class ImageFinder(Finder):
    def __init__(self, corpus: Corpus, by: str) -> None:
        blocks = choose_blocks(by, corpus.describer.neural_width, regions=False)
        self.corpus, self.sample = corpus, corpus.file.read(corpus.images[:SAMPLE])
        self.space = Space(blocks, self.sample)
        coding = Coding(corpus.file.folder / f"images-{by}", CODE_DIMENSIONS)
        self.shortlister = Shortlister(corpus.images, self.embed, 1, self.space.dimensions, coding)

    @staticmethod
    def views_of(corpus: Corpus) -> Array:
        return corpus.images

    def near(self, directions: Array, count: int) -> Candidates:
        """At least ``count`` images, among which are the nearest to these directions."""
        if self.shortlister.is_exact:
            return Candidates(self.corpus.contents, self.shortlister.scanned[1])
        views = self.shortlister.nearest(directions, max(RESCORED, 2 * count))
        return Candidates(self.corpus.contents_of(views), self.embed(views))

    def embed(self, views: Array) -> Array:
        return self.space.embed(self.corpus.file.read(views))

    def vectors_of(self, examples: list[Example]) -> Array:
        return self.space.embed(Features.join([self.sample[:0], *(e.features for e in examples)]))

    def vectors_of_files(self, entries: list[Entry]) -> tuple[list[Path], Array]:
        views = self.corpus.images_of(np.array([entry.id for entry in entries], int))
        paths = [entry.path for entry, view in zip(entries, views, strict=True) if view]
        return paths, self.shortlister.vectors(views[views > 0])

    @cached_property
    def background(self) -> Array:
        """Vectors of an arbitrary few, which show what the collection is like."""
        return self.space.embed(self.sample[:BACKGROUND])
