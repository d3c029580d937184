import numpy as np
import pytest

from lookalike.arrays import unit
from lookalike.vectors import graph


def textbook_links(vectors, averaged, reach, mutuality):
    cosines = vectors @ vectors.T
    closest = np.argsort(-cosines)[:, : averaged + 1]
    vectors = unit(
        [cosines[row, own].clip(0) ** 2 @ vectors[own] for row, own in enumerate(closest)]
    )
    cosines = vectors @ vectors.T
    np.fill_diagonal(cosines, -1)
    ranks = np.argsort(np.argsort(-cosines))
    mutual = mutuality * np.maximum(ranks, ranks.T) + (1 - mutuality) * np.minimum(ranks, ranks.T)
    return cosines.clip(0) ** 2 * np.exp(-mutual / reach)


def blobs(count):
    random = np.random.default_rng(count)
    centres = random.normal(size=(6, 64))[random.integers(6, size=count)]
    return unit(centres + random.normal(size=centres.shape))


@pytest.mark.parametrize("count", [4, 47, 130])
def test_diffusion_is_the_textbooks(count):
    links = textbook_links(vectors := blobs(count), graph.AVERAGED, graph.RERANKING_REACH, 1)
    scale = np.diag((links.sum(axis=1) + 1e-6) ** -0.5)
    spread = unit(np.linalg.inv(np.eye(count) - graph.ALPHA * scale @ links @ scale))
    found = graph.diffusion_similarity(vectors[:1], vectors[1:])
    assert found == pytest.approx(spread[1:] @ spread[:1].T, abs=1e-3)


def test_the_neighbour_graph_is_the_textbooks():
    expected = textbook_links(vectors := blobs(100), graph.AVERAGED, 2.5, graph.MUTUALITY)
    assert graph.neighbor_graph(vectors) == pytest.approx(expected, abs=1e-4)
