"""The images among which duplicates are sought, and working through them on all cores."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from lookalike.arrays import Array, chunks, unit
from lookalike.descriptors import handcrafted
from lookalike.descriptors.features import LEAVES
from lookalike.images.miniatures import from_jpeg
from lookalike.matching.proposals import AlignmentImage
from lookalike.progress import OnProgress, ignore
from lookalike.vectors.corpus import Corpus
from lookalike.vectors.scaling import FeatureScaler, Selection
from lookalike.vectors.threads import on_all_cores
from lookalike.vectors.windows import LEAF_WINDOWS

CHUNK = 1024
# Feature vectors are projected to this length. Longer finds smaller crops, more slowly.
PROJECTED = 192


class ComparisonSet:
    """The different items of one or two corpora, by row.

    Features are scaled by their priors and not by any collection, so that whether two images are
    related does not depend on the others.
    """

    def __init__(
        self, corpora: list[Corpus], progress: OnProgress = ignore, *, every_frame: bool = False
    ) -> None:
        self.corpora, self.progress = corpora, progress
        self.row_of: dict[bytes, int] = {}
        """By `Item.key`, which for a first frame is the digest of the file's bytes."""
        items: list[list[int]] = []
        for side, corpus in enumerate(corpora):
            identities = corpus.identities(corpus.items)
            for item, identity in zip(corpus.items.tolist(), identities, strict=True):
                if identity.digest and (every_frame or not identity.frame):
                    if (row := self.row_of.setdefault(identity.key, len(items))) == len(items):
                        items.append([0] * len(corpora))
                    items[row][side] = item
        self.keys = list(self.row_of)
        self.items = np.array(items, int).reshape(-1, len(corpora))
        """Shape ``(rows, corpora)``: each row's item in each corpus, or 0."""
        self.sides = (self.items > 0) @ (1 << np.arange(len(corpora)))
        """By row, a bit for each corpus that has it."""
        self.is_video = np.zeros(len(self), bool)
        """By row, whether it stands for a whole video. Those are not compared as pictures."""
        for side, corpus in enumerate([] if every_frame else corpora):
            self.is_video |= np.isin(self.items[:, side], corpus.video_items)
        models = {corpus.describer for corpus in corpora}
        self._descriptors = (
            models.pop().descriptors if len(models) == 1 else [handcrafted.DESCRIPTOR]
        )

    def __len__(self) -> int:
        return len(self.keys)

    def collect(self, rows: Array, read: Callable[[Corpus, Array], Array]) -> Array:
        """``read(corpus, items)`` for these rows, a chunk at a time."""
        none = read(self.corpora[0], self.items[:0, 0])
        result = np.empty((len(rows), *none.shape[1:]), none.dtype)
        sides = (self.items[rows] > 0).argmax(axis=1)
        for side, corpus in enumerate(self.corpora):
            for places in chunks(np.flatnonzero(sides == side), CHUNK):
                result[places] = read(corpus, self.items[rows[places], side])
        return result

    @cached_property
    def tiny_images(self) -> Array:
        """Shape ``(rows, 16, 16)``."""
        return self.collect(np.arange(len(self)), Corpus.tiny_images)

    def sizes(self, rows: Array) -> Array:
        return self.collect(rows, lambda corpus, items: corpus.boxes(items)[:, 2:])

    def image(self, row: int) -> AlignmentImage | None:
        side = int(self.items[row, 0] == 0)
        corpus, item = self.corpora[side], self.items[row, side : side + 1]
        if not (jpeg := corpus.thumbnail(int(item[0]))):
            return None
        width, height = corpus.boxes(item)[0, 2:].tolist()
        return AlignmentImage(from_jpeg(jpeg), (width, height))

    def vectors(self, rows: Array) -> Array:
        """Unit vectors of the whole images."""
        scaler = FeatureScaler.fit(Selection.of(self._descriptors, "all", leaves=False))
        shape = len(scaler.gain), min(len(scaler.gain), PROJECTED)
        noise = np.random.default_rng(0).normal(size=shape)
        # Orthonormal columns, as a QR decomposition gives them but ten times as fast.
        projection = (noise @ np.linalg.inv(np.linalg.cholesky(noise.T @ noise)).T).astype("f4")

        def read(corpus: Corpus, items: Array) -> Array:
            values = scaler.selection.gather(corpus.features(items))
            return unit(scaler.transform(values) @ projection)

        return self.collect(rows, read)

    def color_histograms(self, rows: Array) -> Array:
        """Their square roots, so that a dot product is the Bhattacharyya coefficient."""
        spans = Selection.of([handcrafted.DESCRIPTOR], "color", leaves=False)
        (hsv,) = (span for span in spans if span.group.name == "hsv")
        return self.collect(
            rows, lambda c, items: unit(c.features(items).arrays[hsv.descriptor][:, hsv.source])
        )

    def leaves(self, rows: Array) -> Array:
        """Shape ``(rows, 16, values)``."""
        scaler = FeatureScaler.fit(Selection.of(self._descriptors, "all", leaves=True))

        def read(corpus: Corpus, items: Array) -> Array:
            values = scaler.selection.gather(LEAF_WINDOWS.features(corpus.leaves(items)))
            return scaler.transform(values).reshape(len(items), LEAVES, len(scaler.gain))

        return self.collect(rows, read)

    def measure(self, stage: str, rows: Array, work: Callable[[Array], Array], step: int) -> Array:
        """``work`` on ``step`` rows or pairs at a time. It gives a value for each."""
        return np.concatenate(self.each(stage, work, list(chunks(rows, step)), step))

    def each[T, U](
        self, stage: str, work: Callable[[T], U], tasks: Sequence[T], weight: int = 1
    ) -> list[U]:
        """``work`` on each task, on all cores. Progress counts ``weight`` for each."""

        def connected(task: T) -> U:
            with self.corpora[0].reading(), self.corpora[-1].reading():
                return work(task)

        return on_all_cores(stage, connected, tasks, self.progress, weight)
