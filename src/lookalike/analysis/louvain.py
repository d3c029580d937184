"""Communities of a weighted graph, by the Louvain method (Blondel et al., 2008).

Nodes move a batch at a time, so that sparse products do the work. Nothing is random: the nodes
already come in an order that is unrelated to their links.
"""

from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array, eye_array

from lookalike.arrays import Array

BATCHES, MOST_SWEEPS = 12, 20
# Sweeps end once fewer than this share of the nodes move.
SETTLED = 0.001
# A link's weight is partly the lesser of its two directions. More keeps hubs from joining groups.
MUTUALITY = 0.5
# Each node has a loop of this weight, so that one with only faint links stays alone.
LOOP = 0.01


def adjacency(neighbors: Array, weights: Array) -> csr_array:
    """The symmetric matrix of a k-NN graph. Both arrays have shape ``(nodes, k)``."""
    count, width = neighbors.shape
    starts = np.arange(0, neighbors.size + 1, width, dtype=np.int32)
    out = csr_array((weights.ravel(), neighbors.ravel(), starts), (count, count), copy=True)
    out.sum_duplicates()
    back = out.T.tocsr()
    mutual = MUTUALITY * out.minimum(back) + LOOP * eye_array(count, dtype=np.float32)
    out += back
    out.data *= (1 - MUTUALITY) / 2
    return out + mutual


def louvain(links: csr_array, resolution: float) -> Array:
    """Each node's community, numbered from 0. A higher ``resolution`` makes them smaller."""
    communities = _local_moves(links, np.arange(links.shape[0]), resolution)
    if communities.max() + 1 == len(communities):
        return communities
    coarse = louvain(between(links, communities), resolution)
    return _local_moves(links, coarse[communities], resolution)  # Multilevel refinement.


def between(links: csr_array, communities: Array) -> csr_array:
    """The total weight between each two communities."""
    members = _one_hot(communities, communities.max() + 1)
    return members.T.tocsr() @ (links @ members)


def _local_moves(links: csr_array, communities: Array, resolution: float) -> Array:
    """Move each node to the neighbouring community that raises the modularity most."""
    count, degrees, loops = links.shape[0], links.sum(axis=1).astype(float), links.diagonal()
    cost = resolution * degrees / degrees.sum()
    bounds = np.unique(np.linspace(0, count, BATCHES + 1).astype(int))
    batches = [(np.arange(a, b), _rows(links, a, b)) for a, b in pairwise(bounds)]
    members, volumes = _one_hot(communities, count), np.bincount(communities, degrees, count)
    communities = members.indices  # So that the matrix follows each move.
    for _ in range(MOST_SWEEPS):
        moved = 0
        for nodes, own_links in batches:
            weights, old = own_links @ members, communities[nodes]
            sizes, starts = np.diff(weights.indptr), weights.indptr[:-1]
            gains = weights.data - cost[nodes].repeat(sizes) * volumes[weights.indices]
            # A node's loop puts its own community in its row. It does not count there itself.
            staying = cost[nodes] * degrees[nodes] - loops[nodes] + 1e-6 * degrees[nodes]
            gains[weights.indices == old.repeat(sizes)] += staying
            is_best = gains == np.maximum.reduceat(gains, starts).repeat(sizes)
            new = np.minimum.reduceat(np.where(is_best, weights.indices, count), starts)
            np.subtract.at(volumes, old, degrees[nodes])
            np.add.at(volumes, new, degrees[nodes])
            communities[nodes] = new
            moved += int(np.count_nonzero(new != old))
        if moved <= SETTLED * count:
            break
    return np.unique(communities, return_inverse=True)[1]


def _rows(matrix: csr_array, start: int, stop: int) -> csr_array:
    """A slice that shares the matrix's memory."""
    bounds, part = matrix.indptr[start : stop + 1], csr_array((stop - start, matrix.shape[1]))
    part.data, part.indices = (a[bounds[0] : bounds[-1]] for a in (matrix.data, matrix.indices))
    part.indptr = bounds - bounds[0]
    return part


def _one_hot(communities: Array, width: int) -> csr_array:
    count = len(communities)
    parts = np.ones(count, np.float32), communities.astype("i4"), np.arange(count + 1, dtype="i4")
    return csr_array(parts, (count, width))
