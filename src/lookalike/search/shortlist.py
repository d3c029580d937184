"""Finding the views whose vectors lie nearest to some directions, at any size of collection."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from lookalike.arrays import Array, best, chunks
from lookalike.progress import OnProgress, ignore

if TYPE_CHECKING:
    from lookalike.search.approximate import ApproximateIndex

# Up to this many floats are held in memory and scanned exactly: about 35,000 images.
EXACT_FLOATS = 32_000_000
# Vectors newer than the FAISS index are scanned exactly until there are this many.
MOST_UNINDEXED = 8192
# The FAISS index is trained again when the collection has grown or shrunk by this factor.
RETRAIN_FACTOR = 3
CHUNK_VECTORS = 8192


@dataclass(frozen=True)
class Coding:
    """Where a FAISS index is kept, and how many dimensions of each vector it holds."""

    path: Path
    dimensions: int


@dataclass
class Shortlister:
    """``embed`` turns views into vectors, ``each`` of them for a view."""

    views: Array
    embed: Callable[[Array], Array]
    each: int
    dimensions: int
    coding: Coding
    whole: "Shortlister | None" = None
    """For a part of the collection, the shortlister of all of it, whose FAISS index it uses."""
    _lock: threading.Lock = field(default_factory=threading.Lock, init=False)
    _approximate: "ApproximateIndex | None" = field(default=None, init=False)

    def among(self, views: Array) -> "Shortlister":
        return replace(self, views=views, whole=self)

    @property
    def is_exact(self) -> bool:
        return len(self.views) * self.each * self.dimensions <= EXACT_FLOATS

    @cached_property
    def scanned(self) -> tuple[Array, Array]:
        """The views that no FAISS index covers, and their vectors."""
        views = self.views if self.is_exact else self.approximate().missing(self.views)
        return views, self.vectors(views)

    def vectors(self, views: Array) -> Array:
        """Embedded a chunk at a time, so that memory holds little but the result."""
        vectors = np.empty((len(views) * self.each, self.dimensions), np.float32)
        step = CHUNK_VECTORS // self.each
        for some, place in zip(chunks(views, step), chunks(vectors, step * self.each), strict=True):
            place[:] = self.embed(some)
        return vectors

    def nearest(self, directions: Array, count: int) -> Array:
        """Up to ``count`` views, best first, by their best vector in the best direction."""
        if not self.is_exact and count >= len(self.views) // 4:
            return self.views
        views, vectors = self.scanned
        scores = (vectors @ directions.T).reshape(len(views), self.each * len(directions))
        scores = scores.max(axis=1)
        if self.is_exact:
            return views[best(scores, count)]
        # A view's vectors resemble each other, so ask for several for each view that is wanted.
        wanted = count * min(self.each, 4)
        found, rough = self.approximate().search(directions, wanted, *self._filter)
        ordered = np.concatenate([views, found])[np.argsort(-np.concatenate([scores, rough]))]
        first = np.sort(np.unique(ordered, return_index=True)[1])
        return ordered[first[:count]]

    @cached_property
    def _filter(self) -> tuple[Array | None, float]:
        covered = self.approximate().covered
        allowed = np.zeros(len(covered), bool)
        allowed[self.views] = True
        share = np.count_nonzero(allowed & covered) / np.count_nonzero(covered)
        return (None if share == 1 else np.packbits(allowed, bitorder="little")), max(share, 1e-6)

    def approximate(self, progress: OnProgress = ignore) -> "ApproximateIndex":
        """The FAISS index, brought up to date."""
        if self.whole:
            return self.whole.approximate()
        with self._lock:
            self._approximate = self._approximate or self._load_or_build(progress)
            return self._approximate

    def _load_or_build(self, progress: OnProgress) -> "ApproximateIndex":
        from filelock import FileLock

        from lookalike.search.approximate import ApproximateIndex

        path = self.coding.path
        with FileLock(path.with_suffix(".lock")):
            index = ApproximateIndex.load(path)
            if not index or self._has_outgrown(index):
                index = ApproximateIndex.train(
                    self.views, self.embed, self.each, self.coding.dimensions
                )
            unindexed = len(index.missing(self.views)) * self.each
            if unindexed > MOST_UNINDEXED or not index.covered.any():
                index.add(self.views, self.embed, self.each, progress)
                index.save(path)
        return index

    def _has_outgrown(self, index: "ApproximateIndex") -> bool:
        held, now = np.count_nonzero(index.covered), len(self.views)
        return bool(now > RETRAIN_FACTOR * index.trained_on or held > RETRAIN_FACTOR * now)
