"""What FAISS does: the approximate back end of `VectorIndex`, and k-means."""

import sys
import threading
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import faiss as faiss
import numpy as np

from lookalike.arrays import Array, chunks
from lookalike.progress import OnProgress, Progress, ignore
from lookalike.store import derived
from lookalike.system import is_writable, lock, replacing
from lookalike.vectors.index import VectorIndex
from lookalike.vectors.threads import on_all_cores

TRAINING_VECTORS = 40_000
# Vectors are added in batches, whose parts are small enough for a core's cache.
BATCH_VECTORS, PART_VECTORS = 65_536, 1024
# The share of the lists that a search reads. More finds more of the true neighbours, more slowly.
PROBED = 1 / 12
MOST_LISTS = 1024
# Vectors newer than the index are scanned exactly until there are this many.
MOST_UNINDEXED = 8192
# It is trained again when the collection has grown or shrunk by this factor.
RETRAIN_FACTOR = 3
SAVED = "projection", "covered", "trained_on"


def limit_threads() -> None:
    """On macOS, FAISS and scikit-learn bring two OpenMP runtimes, which clash.

    OpenMP keeps this setting for each thread, so every use of FAISS begins here.
    """
    if sys.platform == "darwin":
        faiss.omp_set_num_threads(1)


@dataclass
class AnnIndex:
    """Vectors are projected to their main components and kept as 4-bit product codes."""

    path: Path
    index: Any
    projection: Array
    covered: Array
    """By view id: whether the index holds it."""
    trained_on: int
    _lock: threading.Lock = field(default_factory=threading.Lock, init=False)
    _is_saved: bool = field(default=True, init=False)
    _modified: int = field(default=0, init=False)
    """When its file was written, as last seen."""

    @classmethod
    def open(cls, source: VectorIndex, progress: OnProgress) -> AnnIndex:
        """Load it, training and extending it as far as ``source`` needs.

        One that is loaded already grows in memory alone, until `save`.
        """
        limit_threads()
        path, loaded = source.config.path, source.config.loaded
        with _locked(path):
            held = loaded.get(path.name)
            is_current = held and (held.path, held._modified) == (path, _modified(path))
            ann = held if is_current else cls._load(path)
            if not ann or not ann._suits(len(source.views)):
                ann = cls._train(source)
            ann._extend(source, progress)
            if ann is not held:
                ann._save()
        loaded[path.name] = ann
        return ann

    def _suits(self, count: int) -> bool:
        changes = count / self.trained_on, np.count_nonzero(self.covered) / count
        return max(changes) <= RETRAIN_FACTOR

    def _extend(self, source: VectorIndex, progress: OnProgress) -> None:
        views, each = np.sort(self.missing(source.views)), source.vectors_per_item
        if len(views) * each <= MOST_UNINDEXED and self.covered.any():
            return
        self.covered = np.pad(self.covered, (0, max(0, views[-1] + 2 - len(self.covered))))
        for number, batch in enumerate(chunks(views, step := BATCH_VECTORS // each)):
            progress(Progress("Preparing searches", number * step, len(views)))
            parts = [*chunks(batch, PART_VECTORS // each)]
            vectors = on_all_cores("", lambda v: source.embed(v) @ self.projection, parts, ignore)
            with self._lock:
                ids = batch.astype(np.int64).repeat(each)
                self.index.add_with_ids(np.concatenate(vectors), ids)
                self.covered[batch], self._is_saved = True, False

    @classmethod
    def _train(cls, source: VectorIndex) -> AnnIndex:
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
        return cls(source.config.path, index, projection, np.zeros(1, bool), len(views))

    def missing(self, views: Array) -> Array:
        return views[~self.covered.take(views, mode="clip")]  # Its last value is always False.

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

    def save(self) -> None:
        with _locked(self.path):
            self._save()

    def _save(self) -> None:
        if not self._is_saved and is_writable(self.path.parent):
            codes = self.path.with_suffix(".faiss")
            with replacing(codes) as scratch, scratch.open("wb") as file:
                faiss.write_index(self.index, faiss.PyCallbackIOWriter(file.write))  # type: ignore[attr-defined]
            parts = {name: getattr(self, name) for name in SAVED}
            derived.save(self.path.with_suffix(".npz"), derived.checksum(codes), **parts)
        self._is_saved, self._modified = True, _modified(self.path)

    @classmethod
    def _load(cls, path: Path) -> AnnIndex | None:
        """None if the files are missing, damaged or not a pair."""
        codes = path.with_suffix(".faiss")
        if not (saved := derived.load(path.with_suffix(".npz"), derived.checksum(codes), *SAVED)):
            return None
        with codes.open("rb") as stream:
            index = faiss.read_index(faiss.PyCallbackIOReader(stream.read))  # type: ignore[attr-defined]
        projection, covered, trained_on = saved
        return cls(path, index, projection, covered, int(trained_on))


def k_means(vectors: Array, count: int, nearest: int = 1) -> Array:
    """Shape ``(vectors, nearest)``: each vector's nearest of ``count`` centres. It is seeded."""
    limit_threads()
    options = {"niter": 10, "min_points_per_centroid": 1, "max_points_per_centroid": 64}
    model = faiss.Kmeans(vectors.shape[1], count, **options)
    model.train(vectors)
    return model.index.search(vectors, nearest)[1].astype(np.int32)


def _locked(path: Path) -> AbstractContextManager[object]:
    return lock(path.with_suffix(".lock")) if is_writable(path.parent) else nullcontext()


def _modified(path: Path) -> int:
    with suppress(OSError):
        return path.with_suffix(".faiss").stat().st_mtime_ns
    return 0
