"""Label propagation: spreading marks over the mutual k-NN graph of some images."""

import numpy as np

from lookalike.arrays import Array, unit

# A link weakens by 1/e over this many ranks. More suits large classes, and fewer suits small ones.
REACH = 6
# A link's rank is mostly the worse of its two directions. The rest keeps outliers connected.
MUTUALITY = 0.9
# Each image is first averaged with this many neighbours, which removes some noise.
AVERAGED = 2
# The share that travels on at each step of the diffusion. Nearer to 1 reaches further.
SPREAD = 0.99


def neighbour_graph(vectors: Array, reach: float = REACH) -> Array:
    """Link weights of shape ``(rows, rows)``, from the ranks that unit vectors give each other."""
    count = len(vectors)
    similarity = vectors @ vectors.T
    if kept := min(AVERAGED, count // 40):
        nearest = np.argpartition(similarity, -kept - 1, axis=1)[:, -kept - 1 :]
        weights = np.take_along_axis(similarity, nearest, axis=1).clip(0) ** 2
        vectors = unit(np.einsum("nk,nkd->nd", weights, vectors[nearest]))
        similarity = vectors @ vectors.T
    np.fill_diagonal(similarity, -1)
    reach = min(reach, count**0.5 / 4)
    # Distant ranks are cut off: their weights would be denormal numbers, which are very slow.
    ranks = np.empty_like(similarity)
    np.put_along_axis(ranks, np.argsort(-similarity), np.arange(count, dtype=np.float32), axis=1)
    mutual = MUTUALITY * np.maximum(ranks, ranks.T) + (1 - MUTUALITY) * np.minimum(ranks, ranks.T)
    return similarity.clip(0) ** 2 * np.exp(-mutual.clip(max=15 * reach) / np.float32(reach))


def diffusion_kernel(links: Array, count: int) -> Array:
    """The regularised Laplacian kernel (Smola and Kondor, 2003) with the first ``count`` nodes.

    Shape ``(nodes, count)``, scaled so that a node typically has 1 with itself.
    """
    laplacian = -SPREAD * links
    np.fill_diagonal(laplacian, links.sum(axis=1) + 1e-6)
    kernel = np.linalg.solve(laplacian, np.eye(len(links), count, dtype=np.float32))
    return kernel / np.median(kernel.diagonal())


def propagate(kernel: Array, targets: Array, noise: Array | float) -> tuple[Array, Array]:
    """Gaussian process regression of the marks, which are the first rows of ``kernel``.

    Returns a score for every row, and for each mark the score that it gets from the others alone
    (Rasmussen and Williams, 2006, equation 5.12). ``noise`` is relative to a mark's own variance.
    """
    inverse = np.linalg.inv(kernel[: len(targets)] + np.diag(noise * kernel.diagonal()))
    weights = inverse @ targets
    return kernel @ weights, targets - weights / inverse.diagonal()
