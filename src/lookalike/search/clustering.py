"""k-means in NumPy. scikit-learn's is slow to import, and its OpenMP clashes on macOS."""

import numpy as np

from lookalike.arrays import Array

ROUNDS = 10
SAMPLE_PER_CENTRE = 64
CHUNK = 8192


def k_means(vectors: Array, count: int) -> Array:
    """``count`` centres, from a seeded sample of the vectors."""
    order = np.random.default_rng(0).permutation(len(vectors))
    sample = vectors[order[: SAMPLE_PER_CENTRE * count]]
    centres = sample[:count].astype(np.float32)
    for _ in range(ROUNDS):
        labels = nearest_centres(sample, centres, 1)[:, 0]
        for label in set(labels.tolist()):
            centres[label] = sample[labels == label].mean(axis=0)
    return centres


def nearest_centres(vectors: Array, centres: Array, count: int) -> Array:
    """Shape ``(vectors, count)``: each vector's nearest centres, the nearest first."""
    offsets = np.square(centres).sum(axis=1) / 2
    found = np.empty((len(vectors), count), np.int32)
    for start in range(0, len(vectors), CHUNK):
        closeness = vectors[start : start + CHUNK] @ centres.T - offsets
        for place in range(count):
            found[start : start + CHUNK, place] = nearest = closeness.argmax(axis=1)
            closeness[np.arange(len(nearest)), nearest] = -np.inf
    return found
