"""A k-NN graph that is extended as rows come and go, and always equals one built afresh.

It is an inverted file whose centres are the first rows, which are a random sample. Each row lies in
the cell of its nearest centre, and seeks neighbours in the cells of its nearest few. The vectors
are whole numbers and ties go to the earlier row, so no order of arithmetic changes a result.
"""

import threading
from dataclasses import dataclass

import numpy as np

from lookalike.arrays import Array, chunks, places_by_value, unit
from lookalike.progress import OnProgress
from lookalike.vectors.threads import on_all_cores

NEIGHBORS = 32
# The mean size of a cell, and how many each row probes. More of either finds more of the true
# neighbours, more slowly. While that would be half of the rows, there is one cell.
CELL, PROBES = 500, 10
# Longer vectors are projected to this length. Time grows with it, and noise falls.
DIMENSIONS = 256
# A unit vector is stored at this length, so that its coordinates fit in a byte.
LENGTH = 400
# One thread compares this many pairs at a time, which its cache can hold.
PAIRS = 250_000
# A key is a dot product in its high half and an inverted row in its low half. This one is no row's.
NO_KEY = np.int64(np.iinfo(np.int64).min)
LOW_HALF = 0xFFFFFFFF


@dataclass(frozen=True)
class KnnGraph:
    ids: Array
    """What each row stands for."""
    probes: Array
    """Shape ``(rows, probes)``: the rows of its nearest centres, its own cell's first."""
    keys: Array
    """Shape ``(rows, NEIGHBORS)``, the nearest first."""

    @classmethod
    def empty(cls) -> KnnGraph:
        return cls(np.zeros(0, int), np.zeros((0, 1), int), np.zeros((0, NEIGHBORS), np.int64))

    def neighbors(self, rows: Array) -> Array:
        """Their rows. Where there are too few, a row stands in for its missing neighbours."""
        keys = self.keys[rows]
        return np.where(keys == NO_KEY, rows[:, None], _rows(keys))

    def cosines(self, rows: Array) -> Array:
        """With `neighbors`, and -1 for those that are missing."""
        return ((self.keys[rows] >> 32).astype(np.float32) / LENGTH**2).clip(-1, 1)

    def extended(self, ids: Array, codes: Array, progress: OnProgress) -> KnnGraph:
        """The graph of these rows. Only pairs that this graph has not compared are compared.

        Rows that both graphs have must have kept their codes and their order.
        """
        probes = _probes(codes, progress)
        keys, is_unread, has_moved = self._carried_over(ids, probes)
        homes, probed = places_by_value(probes[:, 0]), places_by_value(probes.ravel())
        tasks = []
        for centre, members in homes.items():
            rows, is_first_visit = probed[centre] // probes.shape[1], is_unread[probed[centre]]
            arrivals = members[has_moved[members]]
            for askers, base in (rows[is_first_visit], members), (rows[~is_first_visit], arrivals):
                if len(askers) and len(base):
                    tasks += [(some, base) for some in chunks(askers, 512)]
        merging = threading.Lock()

        def search(task: tuple[Array, Array]) -> None:
            found = _nearest(codes, *task, NEIGHBORS, skips_self=True)
            with merging:
                keys[task[0]] = _highest(np.hstack([keys[task[0]], found]), NEIGHBORS)

        on_all_cores("Linking neighbours", search, tasks, progress)
        keys.sort(axis=1)
        return KnnGraph(ids, probes, keys[:, ::-1])

    def _carried_over(self, ids: Array, probes: Array) -> tuple[Array, Array, Array]:
        """The keys that still hold, and masks of the probes to read and the rows in new cells.

        A row that has lost a neighbour reads all its cells again, since its next one is unknown.
        """
        keys = np.full((len(ids), NEIGHBORS), NO_KEY)
        is_unread, has_moved = np.ones(probes.shape, bool), np.ones(len(ids), bool)
        _, before, after = np.intersect1d(self.ids, ids, assume_unique=True, return_indices=True)
        now = np.full(len(self.ids), -1)
        now[before] = after
        has_moved[after] = now[self.probes[before, 0]] != probes[after, 0]
        for old in chunks(before, 8192):
            new, others, is_missing = now[old], now[self.neighbors(old)], self.keys[old] == NO_KEY
            is_in_reach = (probes[others, :1] == probes[new, None]).any(axis=2) & (others >= 0)
            is_whole = (is_in_reach | is_missing).all(axis=1, keepdims=True)
            was_read = (probes[new, :, None] == now[self.probes[old]][:, None]).any(axis=2)
            is_unread[new] = ~(was_read & is_whole)
            is_kept = is_whole & ~is_missing & ~has_moved[others]
            keys[new] = np.where(is_kept, _keys(self.keys[old] >> 32, others), NO_KEY)
        return keys, is_unread.ravel(), has_moved


def projection(dimensions: int) -> Array:
    """Shape ``(dimensions, DIMENSIONS or fewer)``: random orthonormal columns, always the same."""
    noise = np.random.default_rng(0).normal(size=(dimensions, min(dimensions, DIMENSIONS)))
    # As a QR decomposition gives them, but ten times as fast.
    return (noise @ np.linalg.inv(np.linalg.cholesky(noise.T @ noise)).T).astype(np.float32)


def encode(vectors: Array) -> Array:
    """Projected vectors as bytes. Their dot products are exact in float32."""
    return np.rint(LENGTH * unit(vectors)).clip(-127, 127).astype(np.int8)


def _probes(codes: Array, progress: OnProgress) -> Array:
    centres = np.arange(len(codes) // CELL)
    if len(centres) < 2 * PROBES:
        return np.zeros((len(codes), 1), np.int32)

    def probe(rows: Array) -> Array:
        return _rows(np.sort(_nearest(codes, rows, centres, PROBES))[:, ::-1]).astype(np.int32)

    tasks = list(chunks(np.arange(len(codes)), 2048))
    return np.concatenate(on_all_cores("Finding cells", probe, tasks, progress, 2048))


def _nearest(
    codes: Array, rows: Array, base: Array, count: int, *, skips_self: bool = False
) -> Array:
    """Shape ``(rows, count or fewer)``: the keys of the nearest in ``base``, which is sorted."""
    vectors, found = codes[base].astype(np.float32), []
    for some in chunks(rows, max(64, PAIRS // len(base))):
        keys = _keys((codes[some].astype(np.float32) @ vectors.T).astype(np.int64), base)
        if skips_self:
            places = np.searchsorted(base, some) % len(base)
            own = np.flatnonzero(base[places] == some)
            keys[own, places[own]] = NO_KEY
        found.append(_highest(keys, count).copy())
    return np.concatenate(found)


def _keys(products: Array, rows: Array) -> Array:
    products <<= 32
    products |= LOW_HALF - rows.astype(np.int64)
    return products


def _rows(keys: Array) -> Array:
    return LOW_HALF - (keys & LOW_HALF)


def _highest(keys: Array, count: int) -> Array:
    keys.partition(max(0, keys.shape[1] - count), axis=1)
    return keys[:, -count:]
