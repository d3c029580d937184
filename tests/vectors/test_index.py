"""One contract for both back ends, with one vector or many for each view, whole or filtered."""

import numpy as np
import pytest

from lookalike.arrays import unit
from lookalike.vectors import ann
from lookalike.vectors import index as vector_index
from lookalike.vectors.index import AnnConfig, VectorIndex
from lookalike.vectors.windows import SQUARES

VIEWS, DIMENSIONS = 2400, 48


@pytest.mark.parametrize("is_filtered", [False, True], ids=["whole", "filtered"])
@pytest.mark.parametrize("each", [1, 6], ids=["images", "tiles"])
@pytest.mark.parametrize("is_exact", [True, False], ids=["exact", "faiss"])
def test_nearest_gives_the_best_views_first(tmp_path, monkeypatch, is_exact, each, is_filtered):
    monkeypatch.setattr(vector_index, "EXACT_FLOATS", 10**9 if is_exact else 1000)
    random = np.random.default_rng(0)
    centres = random.normal(size=(60, 1, DIMENSIONS))[random.integers(60, size=VIEWS + 1)]
    vectors = unit(centres + 0.7 * random.normal(size=(VIEWS + 1, each, DIMENSIONS)))
    views = random.permutation(VIEWS) + 1

    def opened(some):
        config = AnnConfig(tmp_path / "codes", DIMENSIONS)
        return VectorIndex(
            some, lambda v: vectors[v].reshape(-1, DIMENSIONS), each, DIMENSIONS, config
        )

    opened(views[:-100]).nearest(vectors[1], 1)  # The last hundred come after FAISS's index.
    index = opened(views).among(views[::3]) if is_filtered else opened(views)
    assert index.is_exact == is_exact
    for target in index.views[[0, 7, -1]]:
        directions = vectors[target, :2]
        scores = (vectors @ directions.T).max(axis=(1, 2))
        truth = index.views[np.argsort(-scores[index.views])]
        for count in 1, 10, 150, len(truth) // 2, 10 * VIEWS:
            found = index.nearest(directions, count)
            assert len(found) == len(set(found) & set(truth)) == min(count, len(truth))
            assert found[0] == target
            if is_exact or count > 150:
                np.testing.assert_allclose(scores[found], scores[truth[:count]], atol=1e-5)
            else:
                assert scores[found[:10]].mean() > 0.9 * scores[truth[: min(count, 10)]].mean()


def test_later_states_share_the_loaded_faiss_index(tmp_path, monkeypatch):
    monkeypatch.setattr(vector_index, "EXACT_FLOATS", 1000)
    monkeypatch.setattr(ann, "MOST_UNINDEXED", 10)
    vectors = unit(np.random.default_rng(0).normal(size=(VIEWS, DIMENSIONS)))
    config = AnnConfig(tmp_path / "codes", DIMENSIONS)

    def state(count, config=config):
        return VectorIndex(np.arange(count), vectors.__getitem__, 1, DIMENSIONS, config)

    def saved():
        return np.load(tmp_path / "codes.npz")["covered"].sum()

    (earlier := state(1500)).nearest(vectors[:1], 5)
    later = state(2000)
    assert later.nearest(vectors[[1999]], 5)[0] == 1999
    assert (later.ann() is earlier.ann(), saved()) == (True, 1500)
    assert earlier.nearest(vectors[[1999]], 50).max() < 1500
    later.ann().save()
    assert saved() == 2000
    state(VIEWS, AnnConfig(config.path, DIMENSIONS)).ann()  # As another process would.
    monkeypatch.setattr(ann, "MOST_UNINDEXED", VIEWS)
    assert state(VIEWS).ann().covered.sum() == VIEWS


def test_the_most_varied_windows_keep_a_leaf_that_stands_out():
    leaves = np.tile(np.float32([1, 0, 0]), (16, 16, 1))
    leaves[range(16), range(16)] = 0, 1, 0
    whole, odd = SQUARES.most_varied(leaves, 2).swapaxes(0, 1)
    np.testing.assert_allclose(whole, leaves.mean(axis=1))
    np.testing.assert_allclose(odd, [[0, 1, 0]] * 16)
