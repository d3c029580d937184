"""Label propagation: spreading marks over the mutual k-NN graph of some images."""

import numpy as np

from lookalike.arrays import Array

# The share that travels on at each step of the diffusion. Nearer to 1 reaches further.
SPREAD = 0.99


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
