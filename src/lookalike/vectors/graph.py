"""Neighbour graphs: diffusion over a shortlist, and nearest neighbours in a whole collection."""

import numpy as np

from lookalike.arrays import Array, chunks, unit
from lookalike.progress import OnProgress, reported

# The size of the graph for diffusion. Time grows with its cube, and accuracy hardly beyond this.
SHORTLIST = 300
# Each vector is first averaged with this many neighbours, which removes some noise.
AVERAGED = 2
# An edge's weight falls by 1/e over this many ranks. More suits larger classes.
RANK_DECAY = 4
# The share that diffuses further at each step. Nearer to 1 reaches further.
ALPHA = 0.95
# Many neighbours are sought within k-means cells of about this size. Each vector lies in one cell
# and probes several. More of either finds more of the true neighbours, more slowly.
CELL, PROBES = 1500, 3
# An exact search holds this many dot products at a time.
PRODUCTS = 2_000_000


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


def nearest(queries: Array, base: Array, count: int, progress: OnProgress) -> tuple[Array, Array]:
    """Shape ``(queries, count)``: each query's highest dot products, and their rows in ``base``.

    They are in no order. Where fewer are found, the rest are very negative. Many queries are
    answered from a few k-means cells each.
    """
    cells, count = len(base) // CELL, min(count, len(base))
    if min(len(queries), len(base)) <= (PROBES + 1) * CELL:
        scores, rows = [], []
        for some in chunks(queries, 1 + PRODUCTS // len(base)):
            products = some @ base.T
            rows.append(np.argpartition(products, -count, axis=1)[:, -count:].copy())
            scores.append(np.take_along_axis(products, rows[-1], axis=1))
        return np.concatenate(scores), np.concatenate(rows)
    from lookalike.vectors.ann import faiss, k_means

    are_same = np.array_equal(queries, base)
    probes = k_means(base if are_same else np.concatenate([base, queries]), cells, PROBES)
    homes, probes = probes[: len(base), 0], probes[-len(queries) :]
    found = faiss.ResultHeap(len(queries), count, keep_max=True)
    for cell in reported(range(cells), "Pairing", cells, progress):
        members, probing = np.flatnonzero(homes == cell), np.flatnonzero(probes == cell) // PROBES
        if len(members) and len(probing):
            found.add_result_subset(probing, queries[probing] @ base[members].T, members)
    return found.D, found.I
