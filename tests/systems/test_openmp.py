"""On macOS, FAISS must stay on one OpenMP thread, whichever of the server's threads calls it."""

from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

from lookalike.arrays import unit
from lookalike.vectors import ann
from lookalike.vectors.index import AnnConfig, VectorIndex

VECTORS = unit(np.random.default_rng(0).normal(size=(400, 16)).astype(np.float32))
USES = {
    "training": lambda index, _: index.ann(),
    "searching": lambda _, trained: trained.search(VECTORS[:1], 5, None, 1, False),
    "clustering": lambda *_: ann.k_means(VECTORS, 4),
}


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize(("platform", "threads"), [("darwin", 1), ("linux", 2)])
def test_each_use_limits_its_own_thread_on_macos(tmp_path, monkeypatch, use, platform, threads):
    def new_index():
        config = AnnConfig(tmp_path / "codes", 16)
        return VectorIndex(np.arange(len(VECTORS)), VECTORS.__getitem__, 1, 16, config)

    def threads_after_use():
        ann.faiss.omp_set_num_threads(2)
        USES[use](new_index(), trained)
        return ann.faiss.omp_get_max_threads()

    trained = new_index().ann()
    monkeypatch.setattr(ann, "sys", SimpleNamespace(platform=platform))
    with ThreadPoolExecutor() as pool:
        assert pool.submit(threads_after_use).result() == threads
