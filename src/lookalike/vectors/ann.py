"""What FAISS does: the approximate back end of `VectorIndex`, and k-means."""

import sys
import threading
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import faiss as faiss
import numpy as np
from blake3 import blake3

from lookalike.arrays import Array, chunks
from lookalike.progress import OnProgress, Progress
from lookalike.system import is_writable, lock, replacing
from lookalike.vectors.index import VectorIndex

TRAINING_VECTORS = 40_000
BATCH_VECTORS = 16_384
# The share of the lists that a search reads. More finds more of the true neighbours, more slowly.
PROBED = 1 / 12
MOST_LISTS = 1024
# Vectors newer than the index are scanned exactly until there are this many.
MOST_UNINDEXED = 8192
# It is trained again when the collection has grown or shrunk by this factor.
RETRAIN_FACTOR = 3


def limit_threads() -> None:
    """On macOS, FAISS and scikit-learn bring two OpenMP runtimes, which clash.

    OpenMP keeps this setting for each thread, so every use of FAISS begins here.
    """
    if sys.platform == "darwin":
        faiss.omp_set_num_threads(1)


@dataclass
class AnnIndex:
    """Vectors are projected to their main components and kept as 4-bit product codes."""

    index: Any
    projection: Array
    covered: Array
    """By view id: whether the index holds it."""
    trained_on: int
    _lock: threading.Lock = field(default_factory=threading.Lock, init=False)

    @classmethod
    def open(cls, source: VectorIndex, progress: OnProgress) -> "AnnIndex":
        """Load it, training and extending it as far as ``source`` needs."""
        limit_threads()
        path, count = source.config.path, len(source.views)
        may_save = is_writable(path.parent)
        with lock(path.with_suffix(".lock")) if may_save else nullcontext():
            ann = cls._load(path)
            if (
                not ann
                or max(count / ann.trained_on, np.count_nonzero(ann.covered) / count)
                > RETRAIN_FACTOR
            ):
                ann = cls._train(source)
            views, step = (
                np.sort(ann.missing(source.views)),
                BATCH_VECTORS // source.vectors_per_item,
            )
            if len(views) * source.vectors_per_item > MOST_UNINDEXED or not ann.covered.any():
                for number, batch in enumerate(chunks(views, step)):
                    progress(Progress("Preparing searches", number * step, len(views)))
                    ids = batch.astype(np.int64).repeat(source.vectors_per_item)
                    ann.index.add_with_ids(source.embed(batch) @ ann.projection, ids)
                ann.covered[views] = True
                if may_save:
                    ann._save(path)
        return ann

    @classmethod
    def _train(cls, source: VectorIndex) -> "AnnIndex":
        views, each, dimensions = source.views, source.vectors_per_item, source.config.dimensions
        sample = source.embed(views[: TRAINING_VECTORS // each])
        components = np.linalg.eigh(sample.T @ sample)[1][:, -dimensions:]
        dimensions = components.shape[1] + components.shape[1] % 2
        # A random rotation spreads the variance evenly over the codes.
        rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(dimensions, dimensions)))[0]
        projection = (components @ rotation[: components.shape[1]]).astype(np.float32)
        lists = max(1, min(MOST_LISTS, len(sample) // 39, round((len(views) * each) ** 0.5)))
        recipe = f"IVF{lists},PQ{dimensions // 2}x4fsr"
        index = faiss.index_factory(dimensions, recipe, faiss.METRIC_INNER_PRODUCT)
        index.train(sample @ projection)
        return cls(index, projection, np.zeros(0, bool), len(views))

    def missing(self, views: Array) -> Array:
        self.covered = np.pad(self.covered, (0, max(0, int(views.max()) + 1 - len(self.covered))))
        return views[~self.covered[views]]

    def search(
        self, directions: Array, count: int, allowed: Array | None, share: float, every_list: bool
    ) -> tuple[Array, Array]:
        """Views and their rough scores. ``allowed`` is a bitmap that admits ``share`` of them."""
        limit_threads()
        share_read = 1 if every_list else max(PROBED, 8 * count / self.index.ntotal) / share
        options = faiss.SearchParametersIVF()
        options.nprobe = min(self.index.nlist, max(8, round(self.index.nlist * share_read)))
        if allowed is not None:
            options.sel = selector = faiss.IDSelectorBitmap(len(allowed), faiss.swig_ptr(allowed))  # noqa: F841
        with self._lock:
            self.index.nprobe = options.nprobe  # FAISS 1.10 scores wrongly if the two differ.
            scores, views = self.index.search(directions @ self.projection, count, params=options)
        return views[views >= 0], scores[views >= 0]

    def _save(self, path: Path) -> None:
        with replacing(path.with_suffix(".faiss")) as scratch, scratch.open("wb") as file:
            faiss.write_index(self.index, faiss.PyCallbackIOWriter(file.write))  # type: ignore[attr-defined]
        with replacing(path.with_suffix(".npz")) as scratch:
            digest = _digest(path.with_suffix(".faiss"))
            np.savez(
                scratch,
                digest=digest,
                projection=self.projection,
                covered=self.covered,
                trained_on=self.trained_on,
            )

    @classmethod
    def _load(cls, path: Path) -> "AnnIndex | None":
        """None if the files are missing, damaged or not a pair."""
        codes = path.with_suffix(".faiss")
        with (
            suppress(OSError, ValueError, KeyError, EOFError, BadZipFile),
            path.with_suffix(".npz").open("rb") as file,
            np.load(file) as saved,
        ):
            if saved["digest"] == _digest(codes):
                with codes.open("rb") as stream:
                    index = faiss.read_index(faiss.PyCallbackIOReader(stream.read))  # type: ignore[attr-defined]
                return cls(index, saved["projection"], saved["covered"], int(saved["trained_on"]))
        return None


def k_means(vectors: Array, count: int, nearest: int = 1) -> Array:
    """Shape ``(vectors, nearest)``: each vector's nearest of ``count`` centres. It is seeded."""
    limit_threads()
    options = {"niter": 10, "min_points_per_centroid": 1, "max_points_per_centroid": 64}
    model = faiss.Kmeans(vectors.shape[1], count, **options)
    model.train(vectors)
    return model.index.search(vectors, nearest)[1].astype(np.int32)


def _digest(path: Path) -> str:
    return blake3(max_threads=blake3.AUTO).update_mmap(path).hexdigest()
