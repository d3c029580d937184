import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lookalike.progress import ignore
from lookalike.vectors import knn
from lookalike.vectors.knn import KnnGraph


def blobs(count, seed=0):
    """Clustered vectors, a tenth of them repeated so that there are ties."""
    random = np.random.default_rng(seed)
    vectors = random.normal(size=(20, 32))[random.integers(20, size=count)]
    vectors += 0.7 * random.normal(size=vectors.shape)
    vectors[::10] = vectors[:1]
    return knn.encode(vectors)


def build(codes, ids, start=None):
    return (start or KnnGraph.empty()).extended(ids, codes[ids], ignore)


def textbook(codes):
    products = codes.astype(int) @ codes.astype(int).T
    np.fill_diagonal(products, -(10**9))
    return np.argsort(-products, axis=1, kind="stable")[:, : min(knn.NEIGHBORS, len(codes) - 1)]


@pytest.mark.parametrize("count", [1, 2, 5, 33, 300])
def test_a_small_graph_is_exact(count):
    codes, rows = blobs(count), np.arange(count)
    graph, expected = build(codes, rows), textbook(blobs(count))
    found, missing = np.hsplit(graph.neighbors(rows), [expected.shape[1]])
    assert np.array_equal(found, expected)
    assert (missing == rows[:, None]).all()


def test_cells_find_nearly_all_neighbours(monkeypatch):
    monkeypatch.setattr(knn, "CELL", 30)
    codes, rows = blobs(2000), np.arange(2000)
    graph = build(codes, rows)
    assert graph.probes.shape[1] == knn.PROBES
    pairs = zip(graph.neighbors(rows), textbook(codes), strict=True)
    assert np.mean([np.isin(true, found).mean() for found, true in pairs]) > 0.97


@given(st.integers(0, 1000), st.lists(st.sampled_from([0, 0.02, 0.3, 0.97, 0.99, 1]), max_size=4))
def test_an_extended_graph_equals_a_fresh_one(seed, shares):
    codes, random, graph = blobs(300, seed), np.random.default_rng(seed), None
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(knn, "CELL", 12)
        patch.setattr(knn, "PROBES", 4)
        for share in [0.98, *shares]:
            ids = np.flatnonzero(random.random(len(codes)) < share)
            graph = build(codes, ids, graph)
            assert np.array_equal(graph.keys, build(codes, ids).keys)


def test_a_few_new_rows_cost_few_comparisons(monkeypatch):
    codes, pairs, nearest = blobs(1000), [], knn._nearest
    graph = build(codes, np.flatnonzero(np.arange(1000) % 100 != 7))

    def counted(codes, rows, base, *rest, **options):
        pairs.append(len(rows) * len(base))
        return nearest(codes, rows, base, *rest, **options)

    monkeypatch.setattr(knn, "_nearest", counted)
    build(codes, np.arange(1000), graph)
    assert sum(pairs) <= 2 * 10 * 1000
