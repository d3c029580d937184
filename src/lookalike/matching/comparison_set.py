"""The images among which duplicates are sought, and working through pairs of them."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from threadpoolctl import threadpool_limits

from lookalike.arrays import Array, chunks
from lookalike.descriptors import handcrafted
from lookalike.images.miniatures import from_jpeg
from lookalike.matching.proposals import AlignmentImage
from lookalike.progress import OnProgress, Progress, ignore
from lookalike.system import default_workers
from lookalike.vectors.corpus import Corpus

CHUNK = 1024


class ComparisonSet:
    """The different items of one or two corpora, by row."""

    def __init__(self, corpora: list[Corpus], progress: OnProgress = ignore) -> None:
        self.corpora, self.progress = corpora, progress
        self._origins = np.concatenate([np.full(len(c), n) for n, c in enumerate(corpora)])
        self._items = np.concatenate([corpus.items for corpus in corpora])
        self._row_of = np.arange(len(self._items))
        if len(corpora) > 1:
            digests = self.collect(
                self._row_of, lambda c, items: np.array([i.key for i in c.identities(items)], "S20")
            )
            _, firsts, places = np.unique(digests, return_index=True, return_inverse=True)
            self._row_of = firsts[places]
        self.rows = np.unique(self._row_of)
        self._sides = np.zeros(len(self._items), np.uint8)
        """By row, a bit for each corpus that has the picture."""
        np.bitwise_or.at(self._sides, self._row_of, (1 << self._origins).astype(np.uint8))
        models = {corpus.describer for corpus in corpora}
        self.descriptors = (
            models.pop().descriptors if len(models) == 1 else [handcrafted.DESCRIPTOR]
        )

    def rows_of(self, number: int) -> dict[int, int]:
        """From one corpus's items to rows."""
        own = self._origins == number
        return dict(zip(self._items[own].tolist(), self._row_of[own].tolist(), strict=True))

    def merge(self, copies: list[list[int]]) -> None:
        """From now on the first row of each of these sets stands for all of it."""
        for rows in copies:
            self._sides[rows[0]] = np.bitwise_or.reduce(self._sides[rows])
        self.rows = np.setdiff1d(self.rows, np.array([r for rows in copies for r in rows[1:]], int))

    def spanning(self, pairs: Array) -> Array:
        """The pairs that have a picture from every corpus."""
        sides = self._sides[pairs[:, 0]] | self._sides[pairs[:, 1]]
        return pairs[sides == (1 << len(self.corpora)) - 1]

    def collect(self, rows: Array, read: Callable[[Corpus, Array], Array]) -> Array:
        """``read(corpus, items)`` for these rows, a chunk at a time."""
        none = read(self.corpora[0], self._items[:0])
        result = np.empty((len(rows), *none.shape[1:]), none.dtype)
        for number, corpus in enumerate(self.corpora):
            for places in chunks(np.flatnonzero(self._origins[rows] == number), CHUNK):
                result[places] = read(corpus, self._items[rows[places]])
        return result

    def tiny_images(self, rows: Array) -> Array:
        return self.collect(rows, Corpus.tiny_images)

    def sizes(self, rows: Array) -> Array:
        return self.collect(rows, lambda corpus, items: corpus.boxes(items)[:, 2:])

    def image(self, row: int) -> AlignmentImage | None:
        jpeg = self.corpora[self._origins[row]].thumbnail(int(self._items[row]))
        return AlignmentImage(from_jpeg(jpeg)) if jpeg else None

    def measure(self, stage: str, pairs: Array, work: Callable[[Array], Array], step: int) -> Array:
        """``work`` on ``step`` pairs at a time, on all cores. It gives a value for each pair."""
        workers = default_workers()
        values: list[Array] = []

        def connected(some: Array) -> Array:
            with self.corpora[0].reading(), self.corpora[-1].reading():
                return work(some)

        with threadpool_limits(1, "blas"), ThreadPoolExecutor(workers) as threads:
            for number, share in enumerate(chunks(pairs, 4 * workers * step)):
                self.progress(Progress(stage, number * 4 * workers * step, len(pairs)))
                values += threads.map(connected, chunks(share, step))
        return np.concatenate(values)

    def confirmed(
        self, stage: str, pairs: Array, test: Callable[[AlignmentImage, AlignmentImage], bool]
    ) -> list[list[int]]:
        """The pairs whose thumbnails pass the test."""

        def holds(pair: Array) -> bool:
            first, second = map(self.image, pair)
            return bool(first and second and test(first, second))

        passed = self.measure(stage, pairs, lambda some: np.array([*map(holds, some)], bool), 8)
        return pairs[passed].tolist()
