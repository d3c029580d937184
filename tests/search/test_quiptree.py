import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from lookalike import Box, Collection, Region
from lookalike.search.quiptree import LEVELS, NODES, QuipTree, Trees


def forest(seed, count):
    """Clustered trees, and one more as the query."""
    random = np.random.default_rng(seed)
    kinds = 3 * random.normal(size=(5, 1, 6))[random.integers(5, size=count + 1)]
    leaves = kinds + random.normal(size=(count + 1, 16, 6))
    trees = Trees(kinds[:, 0] + random.normal(size=(count + 1, 6)), NODES.pooling @ leaves)
    return QuipTree.build(trees[1:]), trees[:1]


@given(st.integers(0, 999), st.integers(1, 200), st.integers(1, 30))
def test_a_global_query_returns_what_a_full_scan_returns(seed, size, count):
    tree, query = forest(seed, size)
    assert (
        tree.global_query(query, count).rows.tolist()
        == np.argsort(tree.trees.distances(query))[:count].tolist()
    )


@given(
    st.integers(0, 999),
    st.integers(1, 200),
    st.integers(1, 30),
    st.sets(st.integers(0, 15), min_size=1),
)
def test_a_region_query_returns_what_a_full_scan_returns(seed, size, count, leaves):
    tree, query = forest(seed, size)
    gaps = (tree.trees.nodes - query.nodes)[:, LEVELS[2]][:, sorted(leaves)]
    distances = np.linalg.norm(gaps.mean(axis=1), axis=1) + np.linalg.norm(gaps, axis=2).mean(
        axis=1
    )
    found = tree.region_query(query, np.array(sorted(leaves)), count)
    assert found.rows.tolist() == np.argsort(distances)[:count].tolist()


def test_filtering_saves_comparisons():
    tree, query = forest(0, 1000)
    assert tree.global_query(query, 10).saved > 0.5


def test_region_and_pattern_queries_on_pictures(photos):
    path = photos.folder / "astronaut/0.jpg"
    hits = photos.search(Region(path, (0, 0, 256, 256)), method="quiptree")
    assert hits[0].path == path
    assert all(
        hit.box[:2] == (0, 0) and abs(hit.box.width - hit.entry.width / 2) <= 1 for hit in hits
    )
    quarter = photos.picture(path, None).crop(Box(256, 0, 256, 256)).pixels
    hits = photos.search(quarter, method="quiptree", pattern=True, by="color")
    assert (hits[0].path, hits[0].box) == (path, Box(256, 0, 256, 256))


def test_a_tree_is_built_once_for_each_state_and_again_if_damaged(folder, monkeypatch):
    def search():
        return Collection(folder).search(folder / "cat.jpg", method="quiptree")

    built, build = [], QuipTree.build
    monkeypatch.setattr(QuipTree, "build", lambda trees: built.append(trees) or build(trees))
    (collection := Collection(folder, model="none")).update()
    assert (search() == search(), len(built)) == (True, 1)
    (stored,) = collection.status().index.glob("derived/*/quiptree.npy")
    expected, data = search(), stored.read_bytes()
    for damaged in data[:-100] + bytes(100), data[:-100], b"":
        stored.write_bytes(damaged)
        assert search() == expected
    (folder / "rocket.jpg").unlink()
    collection.update()
    assert (len(search()), len(built)) == (3, 5)
