"""Nearest-neighbour search over views: an exact scan, or FAISS where they are too many."""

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
    from lookalike.vectors.ann import AnnIndex

# Up to this many floats are held in memory and scanned exactly: about 35,000 images.
EXACT_FLOATS = 32_000_000
CHUNK_VECTORS = 8192


@dataclass(frozen=True)
class AnnConfig:
    """Where a FAISS index is kept, and how many dimensions of each vector it holds."""

    path: Path
    dimensions: int
    loaded: dict[str, AnnIndex] = field(default_factory=dict)
    """By name, those that earlier states of the collection have loaded."""


@dataclass
class VectorIndex:
    views: Array
    embed: Callable[[Array], Array]
    """From views to unit vectors, of shape ``(views * vectors_per_item, dimensions)``."""
    vectors_per_item: int
    dimensions: int
    config: AnnConfig
    whole: VectorIndex | None = None
    """For a part of the collection, the index of all of it, whose FAISS index it shares."""
    _lock: threading.Lock = field(default_factory=threading.Lock, init=False)
    _ann: AnnIndex | None = field(default=None, init=False)

    def among(self, views: Array) -> VectorIndex:
        return replace(self, views=views, whole=self)

    @property
    def is_exact(self) -> bool:
        return len(self.views) * self.vectors_per_item * self.dimensions <= EXACT_FLOATS

    def nearest(self, directions: Array, count: int, *, every_list: bool = False) -> Array:
        """``count`` views or all, best first, by their best vector in the best direction.

        Words lie far from every image, so FAISS finds their matches only in ``every_list``.
        """
        if not self.is_exact and count >= len(self.views) // 4:  # Then FAISS would save nothing.
            parts = chunks(self.views, CHUNK_VECTORS // self.vectors_per_item)
            scores = np.concatenate([self._scores(self.embed(part), directions) for part in parts])
            return self.views[best(scores, count)]
        views, vectors = self.scanned
        scores = self._scores(vectors, directions)
        if self.is_exact:
            return views[best(scores, count)]
        wanted = count * min(self.vectors_per_item, 4)  # A view's vectors resemble each other.
        while True:
            found, rough = self.ann().search(directions, wanted, *self._allowed, every_list)
            is_own = self._has.take(found, mode="clip")  # A later state may have added to FAISS.
            found, rough = found[is_own], rough[is_own]
            ordered = np.concatenate([views, found])[np.argsort(-np.concatenate([scores, rough]))]
            first = np.sort(np.unique(ordered, return_index=True)[1])
            if (
                len(set(found.tolist())) >= count
                or wanted >= len(self.views) * self.vectors_per_item
            ):
                return ordered[first[:count]]
            wanted *= 2

    def vectors(self, views: Array) -> Array:
        """Embedded a chunk at a time, so that memory holds little but the result."""
        if len(views) <= (step := CHUNK_VECTORS // self.vectors_per_item):
            return self.embed(views)
        vectors = np.empty((len(views) * self.vectors_per_item, self.dimensions), np.float32)
        places = chunks(vectors, step * self.vectors_per_item)
        for some, place in zip(chunks(views, step), places, strict=True):
            place[:] = self.embed(some)
        return vectors

    @cached_property
    def scanned(self) -> tuple[Array, Array]:
        """The views that no FAISS index covers, and their vectors."""
        views = self.views if self.is_exact else self.ann().missing(self.views)
        return views, self.vectors(views)

    def ann(self, progress: OnProgress = ignore) -> AnnIndex:
        """The FAISS index, brought up to date."""
        if self.whole:
            return self.whole.ann()
        from lookalike.vectors.ann import AnnIndex

        with self._lock:
            self._ann = self._ann or AnnIndex.open(self, progress)
            return self._ann

    def _scores(self, vectors: Array, directions: Array) -> Array:
        return (vectors @ directions.T).reshape(-1, self.vectors_per_item * len(directions)).max(1)

    @cached_property
    def _has(self) -> Array:
        """By view id. Its last value is always False."""
        table = np.zeros(self.views.max() + 2, bool)
        table[self.views] = True
        return table

    @cached_property
    def _allowed(self) -> tuple[Array | None, float]:
        """A bitmap of its views, or None for all that FAISS holds, and their share of those."""
        ann = self.ann()
        share = (len(self.views) - len(ann.missing(self.views))) / np.count_nonzero(ann.covered)
        return (None if share == 1 else np.packbits(self._has, bitorder="little")), max(share, 1e-6)
