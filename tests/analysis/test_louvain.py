import networkx
import numpy as np
from scipy.sparse import eye_array

from lookalike.analysis.louvain import louvain


def test_it_reaches_the_modularity_of_the_textbook_method():
    graph = networkx.planted_partition_graph(12, 25, 0.35, 0.02, seed=0)
    order = np.random.default_rng(0).permutation(len(graph))
    links = networkx.to_scipy_sparse_array(graph, order.tolist(), "f4") + 0.01 * eye_array(300)
    found = louvain(links.tocsr(), 1)
    ours = [set(order[found == number].tolist()) for number in range(found.max() + 1)]
    theirs = networkx.community.louvain_communities(graph, seed=0)
    modularity = networkx.community.modularity
    assert modularity(graph, ours) >= modularity(graph, theirs) - 0.005
