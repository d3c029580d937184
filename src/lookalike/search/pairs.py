"""Each vector's nearest others, in time that grows about as the number of vectors does."""

import numpy as np

from lookalike.arrays import Array, chunks
from lookalike.progress import OnProgress, reported
from lookalike.search.clustering import k_means, nearest_centres

# Vectors are compared within cells of about this size. Each lies in one cell and looks into
# several. More of either finds more of the true neighbours, more slowly.
CELL, LOOKS = 1500, 3
CHUNK = 512


def near_pairs(
    vectors: Array, count: int, least: float, progress: OnProgress
) -> tuple[Array, Array]:
    """Rows in order, each paired with up to ``count`` others at a dot product of ``least``."""
    cells = len(vectors) // CELL
    if cells <= LOOKS:
        looks = np.zeros((len(vectors), 1), np.int32)
    else:
        looks = nearest_centres(vectors, k_means(vectors, cells), LOOKS)
    others = np.zeros((len(vectors), count), np.int32)
    scores = np.full((len(vectors), count), -np.inf, np.float32)
    residents, visitors = _by_cell(looks[:, :1]), _by_cell(looks)
    for cell, members in reported(residents.items(), "Pairing", len(residents), progress):
        inside = vectors[members].T
        for rows in chunks(visitors[cell], CHUNK):
            fresh = vectors[rows] @ inside
            fresh[rows[:, None] == members] = -np.inf
            merged = np.hstack([scores[rows], fresh])
            kept = np.argpartition(merged, -count, axis=1)[:, -count:]
            earlier = np.take_along_axis(others[rows], kept.clip(max=count - 1), axis=1)
            others[rows] = np.where(kept < count, earlier, members[(kept - count).clip(0)])
            scores[rows] = np.take_along_axis(merged, kept, axis=1)
    is_near = scores >= least
    return np.repeat(np.arange(len(vectors), dtype=np.int32), is_near.sum(axis=1)), others[is_near]


def _by_cell(looks: Array) -> dict[int, Array]:
    order = np.argsort(looks.ravel(), kind="stable").astype(np.int32)
    cells, starts = np.unique(looks.ravel()[order], return_index=True)
    return dict(zip(cells.tolist(), np.split(order // looks.shape[1], starts[1:]), strict=False))
