"""Each vector's nearest others, in time that grows about as the number of vectors does."""

import numpy as np

from lookalike.arrays import Array, places_in_group
from lookalike.search.clustering import k_means, nearest_centres

# Vectors are compared within cells of about this size. Each lies in one cell and looks into
# several. More of either finds more of the true neighbours, more slowly.
CELL, LOOKS = 1500, 3
CHUNK = 512


def near_pairs(vectors: Array, count: int, least: float) -> tuple[Array, Array, Array]:
    """Rows, up to ``count`` of their neighbours, and the dot products, which reach ``least``."""
    cells = len(vectors) // CELL
    if cells <= LOOKS:
        looks = np.zeros((len(vectors), 1), np.int32)
    else:
        looks = nearest_centres(vectors, k_means(vectors, cells), LOOKS)
    found = [(np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros(0, np.float32))]
    residents, visitors = _by_cell(looks[:, :1]), _by_cell(looks)
    for cell, members in residents.items():
        inside = vectors[members].astype(np.float32).T
        for start in range(0, len(visitors[cell]), CHUNK):
            rows = visitors[cell][start : start + CHUNK]
            scores = vectors[rows].astype(np.float32) @ inside
            kept = min(count + 1, len(members))
            floors = np.partition(scores, -kept, axis=1)[:, -kept].clip(least)
            down, across = np.divmod(np.flatnonzero(scores >= floors[:, None]), len(members))
            few = places_in_group(down) <= count  # Ties, as among blank images, must not add pairs.
            down, across = down[few], across[few]
            found.append((rows[down], members[across], scores[down, across]))
    rows, others, scores = map(np.concatenate, zip(*found, strict=True))
    order = np.argsort(-scores)
    order = order[rows[order] != others[order]]
    order = order[places_in_group(rows[order]) < count]
    return rows[order], others[order], scores[order]


def _by_cell(looks: Array) -> dict[int, Array]:
    order = np.argsort(looks.ravel(), kind="stable").astype(np.int32)
    cells, starts = np.unique(looks.ravel()[order], return_index=True)
    return dict(zip(cells.tolist(), np.split(order // looks.shape[1], starts[1:]), strict=False))
