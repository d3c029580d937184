"""Keeping the corpus of an index current while the index changes."""

import threading

from lookalike.errors import LookalikeError
from lookalike.progress import OnProgress, ignore
from lookalike.search.corpus import Corpus
from lookalike.search.images import ImageFinder
from lookalike.search.regions import RegionFinder
from lookalike.store.index import Index
from lookalike.store.records import Scope
from lookalike.store.vectors import VectorFile

KEPT_SUBFOLDERS = 4


class Corpora:
    def __init__(self, index: Index) -> None:
        self.index = index
        self._lock = threading.Lock()
        self._whole: Corpus | None = None
        self._parts: dict[Scope, Corpus] = {}

    def current(self, scope: Scope | None) -> Corpus:
        if not self.index.exists or not (settings := self.index.catalog.settings):
            raise LookalikeError(
                "This folder has no index yet. Run lookalike index FOLDER, or Collection.update()."
            )
        catalog = self.index.catalog
        with self._lock:
            if self._whole is None or self._whole.file.generation != catalog.generation:
                self._whole = Corpus(catalog, VectorFile(self.index.derived, catalog, settings))
                self._parts.clear()
            if scope and scope not in self._parts:
                if len(self._parts) >= KEPT_SUBFOLDERS:
                    del self._parts[next(iter(self._parts))]
                self._parts[scope] = self._whole.only(catalog.present_contents(scope))
            return self._parts[scope] if scope else self._whole

    def prepare(self, progress: OnProgress = ignore) -> None:
        """Derive the files that a search needs, so that the next one does not wait for them."""
        corpus = self.current(None)
        if not (images := ImageFinder.of(corpus).shortlister).is_exact:
            images.approximate(progress)
            RegionFinder.of(corpus).shortlister.approximate(progress)

    def discard(self) -> None:
        """Drop the derived files. They are made again from the catalog."""
        with self._lock:
            if self._whole:
                self._whole.file.discard()
            self._whole = None
