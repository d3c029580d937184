"""Pairing images with their nearest neighbours, where one image stands for all its copies."""

import numpy as np

from lookalike.arrays import Array
from lookalike.matching.comparison_set import ComparisonSet
from lookalike.vectors.graph import nearest

# So many copies can fill one another's lists of neighbours.
CROWD = 5


class Representatives:
    """The rows of a comparison set that are still to be paired."""

    def __init__(self, images: ComparisonSet, is_new: Array) -> None:
        self.rows, self.is_new = np.flatnonzero(~images.is_video), is_new
        self._images, self._sides = images, images.sides.copy()

    @property
    def new(self) -> Array:
        return self.rows[self.is_new[self.rows]]

    def merge(self, sets: list[list[int]]) -> Array:
        """Let one row stand for each set, an old one if there is one.

        Returns the new ones that stand for so many that they may have hidden other neighbours.
        """
        crowded, is_left = [], np.isin(np.arange(len(self.is_new)), self.rows, kind="table")
        for rows in sets:
            first, *rest = sorted(rows, key=lambda row: (self.is_new[row], row))
            if self.is_new[first] and len(rows) >= CROWD and is_left[rest].any():
                crowded.append(first)
            self._sides[first] = np.bitwise_or.reduce(self._sides[rows])
            is_left[rest] = False
        self.rows = np.flatnonzero(is_left)
        return np.array(crowded, int)

    def pairs(
        self, vectors: Array, queries: Array, count: int, least: float, own: Array | None = None
    ) -> tuple[Array, Array]:
        """Pairs of a query and a row near it, and their cosines. Given two sides, one of each.

        ``vectors`` has one for each of `rows`. ``own`` stands in for those of the queries.
        """
        if own is None:
            are_all = np.array_equal(queries, self.rows)
            own = vectors if are_all else vectors[np.searchsorted(self.rows, queries)]
        pairs, cosines = [np.zeros((0, 2), int)], [np.zeros(0)]
        for ours, theirs in ((1, 2), (2, 1)) if len(self._images.corpora) == 2 else ((1, 1),):
            is_asking = self._sides[queries] & ours > 0
            is_base = self._sides[self.rows] & theirs > 0
            if is_asking.any() and is_base.any():
                asking, base = _masked(own, is_asking), _masked(vectors, is_base)
                scores, places = nearest(asking, base, count + 1, self._images.progress)
                firsts, seconds = queries[is_asking, None], self.rows[is_base][places]
                which, rank = np.nonzero((scores >= least) & (firsts != seconds))
                pairs.append(np.column_stack([firsts[which, 0], seconds[which, rank]]))
                cosines.append(scores[which, rank])
        return np.concatenate(pairs), np.concatenate(cosines)


def _masked(vectors: Array, mask: Array) -> Array:
    """Without a copy where all are wanted, since there may be a million."""
    return vectors if mask.all() else vectors[mask]
