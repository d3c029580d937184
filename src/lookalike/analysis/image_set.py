"""The images that are analysed, with their vectors and their neighbour graph."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from blake3 import blake3

from lookalike.arrays import Array, chunks, lengths, places_by_value
from lookalike.images.miniatures import is_blank
from lookalike.progress import OnProgress
from lookalike.results import Entry
from lookalike.store import derived
from lookalike.vectors import knn
from lookalike.vectors.corpus import Corpus
from lookalike.vectors.knn import KnnGraph
from lookalike.vectors.scaling import FeatureScaler
from lookalike.vectors.spaces import IMAGE_SAMPLE, PRIOR_IMAGES
from lookalike.vectors.threads import on_all_cores

CHUNK = 512
# Of the graph's neighbours, so many are kept once they are ordered by centred vectors.
LINKS = 24
# A link weakens by 1/e over this many ranks. More suits large classes, and fewer suits small ones.
REACH = 6


class ImageSet:
    """A row for each content, so that identical files, a video and a long scan each count once.

    There are two spaces. *Fixed* vectors depend on pixels alone, so their graph holds while the
    collection changes. *Centred* vectors are scaled by these images, and tell them apart better.
    """

    def __init__(self, corpus: Corpus, progress: OnProgress, items: Array | None = None) -> None:
        self.corpus, self.progress = corpus, progress
        self._fixed = FeatureScaler.fit(corpus.selection("all"))
        self.items = self._typical_frames() if items is None else items
        self.rows = np.arange(len(self.items))

    def __len__(self) -> int:
        return len(self.items)

    def subset(self, rows: Array) -> ImageSet:
        return ImageSet(self.corpus, self.progress, self.items[np.unique(rows)])

    def rows_of(self, items: Array) -> Array:
        """The row of each item's content, or -1."""
        return self._by_content[self.corpus.contents_of(items).clip(max=len(self._by_content) - 1)]

    @cached_property
    def _by_content(self) -> Array:
        contents = self.corpus.contents_of(self.items)
        table = np.full(contents.max(initial=0) + 2, -1)
        table[contents] = self.rows
        return table

    def find(self, entries: list[Entry]) -> Array:
        """The row of each."""
        return self.rows_of(np.array([self.corpus.find(entry) for entry in entries], int))

    def entries(self, rows: Array) -> list[list[Entry]]:
        """The files of each of these different rows."""
        parts = chunks(self.items[rows], 16 * CHUNK)
        return [files for part in parts for files in self.corpus.entries_of(part).values()]

    def each(self, stage: str, work: Callable[[Array], Array], step: int = CHUNK) -> Array:
        """``work`` on ``step`` rows at a time, on all cores. It gives a value for each."""
        tasks = list(chunks(self.rows, step))
        return np.concatenate(on_all_cores(stage, work, tasks, self.progress, step))

    def fixed(self, rows: Array) -> Array:
        return self._fixed.embed(self.corpus.features(self.items[rows]))

    def centred(self, rows: Array) -> Array:
        return self._centred.embed(self.corpus.features(self.items[rows]))

    @cached_property
    def _centred(self) -> FeatureScaler:
        selection = self._fixed.selection
        values = selection.gather(self.corpus.features(self.items[:IMAGE_SAMPLE]))
        return FeatureScaler.fit(
            selection, values, prior=PRIOR_IMAGES, keeps_prior=lambda group: group.is_histogram
        )

    @cached_property
    def graph(self) -> KnnGraph:
        """Of the fixed vectors. The stored one is extended, and replaced unless it is a larger one
        of which this is a part."""
        path, axes = self.corpus.derived / "graph.npz", knn.projection(self._fixed.dimensions)
        recipe = [knn.NEIGHBORS, knn.CELL, knn.PROBES, *self._fixed.gain, *axes[0].round(4)]
        version = blake3(np.array(recipe, np.float32).tobytes()).hexdigest()
        saved = derived.load(path, version, "ids", "probes", "keys")
        stored = KnnGraph(*saved) if saved else KnnGraph.empty()
        if np.array_equal(stored.ids, self.items):
            return stored
        codes = self.each("Reading vectors", lambda rows: knn.encode(self.fixed(rows) @ axes))
        graph = stored.extended(self.items, codes, self.progress)
        if len(graph.ids) >= np.count_nonzero(self.corpus.whole.has(stored.ids)):
            derived.save(path, version, **vars(graph))
        return graph

    @cached_property
    def links(self) -> tuple[Array, Array]:
        """Shape ``(rows, LINKS)``: each row's nearest by centred vectors, and their weights."""
        graph, codes = self.graph, np.empty((len(self), self._centred.dimensions), np.int8)
        neighbors = np.empty((len(self), LINKS), np.int32)
        decay = np.exp(-np.arange(LINKS, dtype=np.float32) / min(REACH, 1 + len(self) ** 0.5 / 3))

        def quantize(rows: Array) -> Array:
            vectors = self.centred(rows)
            vectors *= 127 / np.abs(vectors).max(axis=1, keepdims=True, initial=1e-6)
            codes[rows] = vectors = np.rint(vectors)
            return lengths(vectors).clip(1)

        def rescore(rows: Array) -> Array:
            others, own = graph.neighbors(rows), codes[rows, :, None].astype(np.float32)
            cosines = (codes[others].astype(np.float32) @ own)[..., 0]
            cosines /= norms[others] * norms[rows, None]
            cosines[others == rows[:, None]] = -1
            order = np.argsort(-cosines, axis=1, kind="stable")[:, :LINKS]
            neighbors[rows] = np.take_along_axis(others, order, axis=1)
            return np.take_along_axis(cosines, order, axis=1).clip(0) ** 2 * decay

        norms = self.each("Reading vectors", quantize)
        return neighbors, self.each("Weighing links", rescore, 16)

    def sums(self, vectors: Callable[[Array], Array], groups: Array) -> Array:
        """Shape ``(groups, dimensions)``: the sum over each group's rows. -1 is no group."""
        order = np.argsort(groups, kind="stable")[np.count_nonzero(groups < 0) :]

        def add_up(rows: Array) -> tuple[Array, Array]:
            found, starts = np.unique(groups[rows], return_index=True)
            return found, np.array([part.sum(0) for part in np.split(vectors(rows), starts[1:])])

        sums = np.zeros((groups.max(initial=-1) + 1, self._fixed.dimensions), np.float32)
        tasks = list(chunks(order, CHUNK)) if len(order) else []
        for found, parts in on_all_cores("Averaging", add_up, tasks, self.progress, CHUNK):
            sums[found] += parts
        return sums

    def frames(self, rows: Array) -> dict[int, Array]:
        """For those of these rows that have several items, all of them."""
        owners = self.rows_of(self.corpus.items)
        is_wanted = np.isin(owners, rows) & (np.bincount(owners + 1)[owners + 1] > 1)
        return _grouped(self.corpus.items[is_wanted], owners[is_wanted])

    def _typical_frames(self) -> Array:
        """For each content, the frame nearest to the mean of those that show something."""
        corpus = self.corpus
        contents = corpus.contents_of(corpus.items)
        is_chosen = np.bincount(contents)[contents] == 1
        for places in _grouped(np.flatnonzero(~is_chosen), contents[~is_chosen]).values():
            is_shown = ~np.array([*map(is_blank, corpus.tiny_images(corpus.items[places]))])
            places = places[is_shown] if is_shown.any() else places
            vectors = self._fixed.embed(corpus.features(corpus.items[places]))
            is_chosen[places[(vectors @ vectors.mean(axis=0)).round(4).argmax()]] = True
        return corpus.items[is_chosen]


def _grouped(values: Array, keys: Array) -> dict[int, Array]:
    return {key: values[places] for key, places in places_by_value(keys).items()}
