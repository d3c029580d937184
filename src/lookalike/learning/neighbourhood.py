"""How far two images belong together, judged by the company that they keep.

Similarity spreads over a graph of a shortlist, in which two images are joined strongly only if each
is among the other's nearest. In a class of hundreds it travels far. An object with three other
views forms an island, and it stays there.
"""

import numpy as np

from lookalike.arrays import Array, unit

# The graph's size. Time grows with its cube, and accuracy hardly grows beyond this.
SHORTLIST = 300
# Each image is first averaged with this many neighbours, which removes some noise.
AVERAGED = 2
# A link weakens by 1/e over this many ranks. More suits large classes, and fewer suits small ones.
REACH = 4
# The share that travels on at each step. Nearer to 1 reaches further.
SPREAD = 0.95


def kinship(examples: Array, others: Array) -> Array:
    """Shape ``(others, examples)``, from 0 to 1: how much their neighbourhoods overlap."""
    vectors = np.concatenate([examples, others])
    similarity = _denoised(vectors @ vectors.T)
    np.fill_diagonal(similarity, -1)
    ranks = np.empty_like(similarity)
    places = np.arange(len(vectors), dtype=np.float32)
    np.put_along_axis(ranks, np.argsort(-similarity, axis=1), places, axis=1)
    # Distant ranks are cut off: their weights would be denormal numbers, which are very slow.
    mutual = np.maximum(ranks, ranks.T)
    links = similarity.clip(0) ** 2 * np.exp(-mutual.clip(max=10 * REACH) / REACH)
    scale = (links.sum(axis=1) + 1e-6) ** -0.5
    step = SPREAD * links * scale * scale[:, None]
    reach = unit(np.linalg.inv(np.eye(len(vectors), dtype=np.float32) - step).clip(0))
    return reach[len(examples) :] @ reach[: len(examples)].T


def _denoised(similarity: Array) -> Array:
    kept = min(AVERAGED + 1, len(similarity))
    floor = np.partition(similarity, -kept, axis=1)[:, [-kept]]
    weights = np.where(similarity >= floor, similarity.clip(0) ** 2, 0)
    averaged = weights @ similarity @ weights.T
    lengths = np.sqrt(averaged.diagonal().clip(1e-12))
    return averaged / lengths / lengths[:, None]
