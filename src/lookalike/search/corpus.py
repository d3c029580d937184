"""The images that a query ranks: a collection, or a part of it, at one moment."""

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from lookalike.arrays import Array
from lookalike.descriptors.description import Features
from lookalike.search.windows import RECTANGLES, Windows
from lookalike.store.catalog import Catalog
from lookalike.store.labels import Label
from lookalike.store.vectors import VectorFile

T = TypeVar("T")


class Corpus:
    def __init__(self, catalog: Catalog, file: VectorFile) -> None:
        self.catalog, self.file, self.describer = catalog, file, file.describer
        self.images, self.tiles = file.snapshot.images, file.snapshot.tiles
        self.whole = self
        self._cache: dict[Hashable, Any] = {}

    def __len__(self) -> int:
        return len(self.images)

    def only(self, contents: Array) -> "Corpus":
        """A part of the collection. Its scores are the same as in the whole."""
        part = Corpus(self.catalog, self.file)
        part.whole = self.whole
        part.images, part.tiles = (
            views[np.isin(self.contents_of(views), contents, kind="table")]
            for views in (self.images, self.tiles)
        )
        return part

    def contents_of(self, views: Array) -> Array:
        return self.file.snapshot.content[views]

    @cached_property
    def contents(self) -> Array:
        return self.contents_of(self.images)

    @cached_property
    def _image_of(self) -> Array:
        table = np.zeros(int(self.contents.max(initial=0)) + 2, np.int32)
        table[self.contents] = self.images
        return table

    def images_of(self, contents: Array) -> Array:
        """Each content's whole view, or 0 if it is not here."""
        return self._image_of[np.minimum(contents, len(self._image_of) - 1)]

    def described(self, labels: list[Label]) -> list[Label]:
        """Those whose image is here."""
        views = self.images_of(np.array([label.id or 0 for label in labels], int))
        return [label for label, view in zip(labels, views, strict=True) if view]

    def leaves(self, views: Array) -> tuple[Features, Array]:
        return self.catalog.leaves(views, self.describer)

    def windows(self, views: Array, windows: Windows = RECTANGLES) -> tuple[Features, Array]:
        """The features and boxes of the views' windows."""
        leaves, boxes = self.leaves(views)
        return windows.features(leaves), windows.boxes(boxes)

    @cached_property
    def views(self) -> Array:
        """Whole views and tiles, in an order unrelated to their looks."""
        if not len(self.tiles):
            return self.images
        return np.random.default_rng(0).permutation(np.concatenate([self.images, self.tiles]))

    def cached(self, key: Hashable, make: Callable[[], T]) -> T:
        """Keep something that was worked out from these images for as long as they hold."""
        if key not in self._cache:
            self._cache[key] = make()
        return self._cache[key]
