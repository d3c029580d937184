"""Neighbour graphs: diffusion over a shortlist, and nearest neighbours in a whole collection."""

import numpy as np

from lookalike.arrays import Array, chunks, unit
from lookalike.progress import OnProgress, reported

# The size of the graph for diffusion. Time grows with its cube, and accuracy hardly beyond this.
SHORTLIST = 300
# A link weakens by 1/e over this many ranks. More suits large classes, and fewer suits small ones.
REACH = 6
# A link's rank is mostly the worse of its two directions. The rest keeps outliers connected.
MUTUALITY = 0.9
# Each image is first averaged with this many neighbours, which removes some noise.
AVERAGED = 2
# Re-ranking for one example is more cautious: its reach is shorter, and its ranks wholly mutual.
RERANKING_REACH = 4
# The share that diffuses further at each step. Nearer to 1 reaches further.
ALPHA = 0.95
# Many neighbours are sought within k-means cells of about this size. Each vector lies in one cell
# and probes several. More of either finds more of the true neighbours, more slowly.
CELL, PROBES = 1500, 3
# An exact search holds this many dot products at a time.
PRODUCTS = 2_000_000


def neighbor_graph(vectors: Array, reach: float = REACH) -> Array:
    """Link weights of shape ``(rows, rows)``, from the ranks that unit vectors give each other."""
    count = len(vectors)  # A small graph has small classes, so it averages and reaches less.
    return _links(vectors, min(AVERAGED, count // 40), min(reach, count**0.5 / 4), MUTUALITY)


def _links(vectors: Array, averaged: int, reach: float, mutuality: float) -> Array:
    count = len(vectors)
    similarity = vectors @ vectors.T
    if kept := min(averaged, count - 1):
        closest = _highest_first(similarity, kept + 1)
        weights = np.take_along_axis(similarity, closest, axis=1).clip(0) ** 2
        for _ in range(2):  # The averages' products follow from those that are known.
            similarity = (weights[:, None] @ similarity[closest])[:, 0].T.copy()
        scale = similarity.diagonal().clip(1e-12) ** -0.5
        similarity *= scale * scale[:, None]
    np.fill_diagonal(similarity, -1)
    # Distant ranks are cut off: their weights would be denormal numbers, which are very slow.
    order = _highest_first(similarity, int(15 * reach))
    ranks = np.full_like(similarity, 15 * reach)
    np.put_along_axis(ranks, order, np.arange(order.shape[1], dtype=np.float32), axis=1)
    mutual = np.maximum(ranks, ranks.T)
    if mutuality < 1:
        mutual += (1 - mutuality) * (np.minimum(ranks, ranks.T) - mutual)
    return similarity.clip(0) ** 2 * np.exp(mutual / np.float32(-reach))


def _highest_first(cosines: Array, count: int) -> Array:
    """The columns of each row's highest. Sorting them within their values beats an argsort."""
    bits = cosines.shape[1].bit_length()
    keys = (cosines * -(2 ** (30 - bits))).astype(np.int32)
    keys <<= bits
    keys |= np.arange(cosines.shape[1], dtype=np.int32)
    keys.sort(axis=1)
    return keys[:, :count] & (2**bits - 1)


def diffusion_similarity(examples: Array, others: Array) -> Array:
    """Diffusion on a mutual k-NN graph (Iscen et al., 2017). Shape ``(others, examples)``.

    From 0 to 1: the cosine between what diffuses from the one and from the other.
    """
    links = _links(np.concatenate([examples, others]), AVERAGED, RERANKING_REACH, 1)
    scale = (links.sum(axis=1) + 1e-6) ** -0.5
    links *= -ALPHA * scale
    links *= scale[:, None]
    np.fill_diagonal(links, 1)
    spread = unit(_inverse(links).clip(0))
    return spread[len(examples) :] @ spread[: len(examples)].T


def _inverse(matrix: Array) -> Array:
    """Of a positive definite matrix, by Schur complements. NumPy's takes three times as long."""
    if (half := len(matrix) // 2) < 24:
        return np.linalg.inv(matrix)
    first, inverse = _inverse(matrix[:half, :half]), np.empty_like(matrix)
    solved = first @ matrix[:half, half:]
    inverse[half:, half:] = last = _inverse(matrix[half:, half:] - matrix[half:, :half] @ solved)
    inverse[:half, half:] = corner = -solved @ last
    inverse[half:, :half], inverse[:half, :half] = corner.T, first - corner @ solved.T
    return inverse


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
