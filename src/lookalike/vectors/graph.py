"""Neighbour graphs: diffusion over a shortlist, and the k-NN graph of a whole collection."""

import numpy as np

from lookalike.arrays import Array, unit
from lookalike.progress import OnProgress, reported

# The size of the graph for diffusion. Time grows with its cube, and accuracy hardly beyond this.
SHORTLIST = 300
# Each vector is first averaged with this many neighbours, which removes some noise.
AVERAGED = 2
# An edge's weight falls by 1/e over this many ranks. More suits larger classes.
RANK_DECAY = 4
# The share that diffuses further at each step. Nearer to 1 reaches further.
ALPHA = 0.95
# The k-NN graph is sought within k-means cells of about this size. Each vector lies in one cell
# and probes several. More of either finds more of the true neighbours, more slowly.
CELL, PROBES = 1500, 3


def diffusion_similarity(examples: Array, others: Array) -> Array:
    """Diffusion on a mutual k-NN graph (Iscen et al., 2017). Shape ``(others, examples)``.

    From 0 to 1: the cosine between what diffuses from the one and from the other. An edge's weight
    decays with the larger of its two ranks, so no k has to suit both large and small classes.
    """
    vectors = np.concatenate([examples, others])
    similarity = _denoised(vectors @ vectors.T)
    np.fill_diagonal(similarity, -1)
    ranks = np.empty_like(similarity)
    places = np.arange(len(vectors), dtype=np.float32)
    np.put_along_axis(ranks, np.argsort(-similarity, axis=1), places, axis=1)
    # Distant ranks are cut off: their weights would be denormal numbers, which are very slow.
    mutual = np.maximum(ranks, ranks.T).clip(max=10 * RANK_DECAY)
    edges = similarity.clip(0) ** 2 * np.exp(-mutual / RANK_DECAY)
    scale = (edges.sum(axis=1) + 1e-6) ** -0.5
    step = ALPHA * edges * scale * scale[:, None]
    reach = unit(np.linalg.inv(np.eye(len(vectors), dtype=np.float32) - step).clip(0))
    return reach[len(examples) :] @ reach[: len(examples)].T


def _denoised(similarity: Array) -> Array:
    kept = min(AVERAGED + 1, len(similarity))
    floor = np.partition(similarity, -kept, axis=1)[:, [-kept]]
    weights = np.where(similarity >= floor, similarity.clip(0) ** 2, 0)
    averaged = weights @ similarity @ weights.T
    lengths = np.sqrt(averaged.diagonal().clip(1e-12))
    return averaged / lengths / lengths[:, None]


def knn_graph(
    vectors: Array, count: int, least: float, progress: OnProgress
) -> tuple[Array, Array]:
    """Edges from each row, in order, to up to ``count`` others with a dot product of ``least``."""
    from lookalike.vectors.ann import faiss, k_means

    cells = len(vectors) // CELL
    probes = k_means(vectors, cells, PROBES) if cells > PROBES else np.zeros((len(vectors), 1), int)
    nearest = faiss.ResultHeap(len(vectors), count + 1, keep_max=True)
    for cell in reported(range(probes.max(initial=-1) + 1), "Pairing", cells, progress):
        members, probing = (
            np.flatnonzero(probes[:, 0] == cell),
            np.flatnonzero(probes == cell) // probes.shape[1],
        )
        if len(members):
            nearest.add_result_subset(probing, vectors[probing] @ vectors[members].T, members)
    is_edge = (least <= nearest.D) & (np.arange(len(vectors))[:, None] != nearest.I)
    return np.repeat(np.arange(len(vectors), dtype=np.int32), is_edge.sum(axis=1)), nearest.I[
        is_edge
    ].astype(np.int32)
