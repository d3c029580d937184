"""The QUIP-tree: quadtrees of descriptors, clustered, and filtered level by level.

The distance between two trees is a weighted mean over levels of the mean distance between matching
nodes, plus the distance between the roots' other descriptors. Every parent is the mean of its
children, so each level's distance bounds the next from below, and the filtering loses nothing.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lookalike.arrays import Array, best, lengths, places_by_value
from lookalike.descriptors.features import GRID, LEAVES
from lookalike.images.box import Box
from lookalike.vectors.windows import Windows

# The root's whole-image descriptors, then levels 0, 1 and 2. Weight on deep levels favours the same
# layout over the same content, and makes the early bounds looser.
WHOLE_WEIGHT, LEVEL_WEIGHTS = 0.5, (0.25, 0.15, 0.1)
_CELLS = [
    Box(x, y, side, side)
    for side in (4, 2, 1)
    for y in range(0, GRID, side)
    for x in range(0, GRID, side)
]
NODES = Windows(_CELLS)
LEVELS = (slice(0, 1), slice(1, 5), slice(5, 5 + LEAVES))


@dataclass(frozen=True)
class Trees:
    """``wholes`` has shape ``(images, values)``, and ``nodes`` ``(images, 21, values)``."""

    wholes: Array
    nodes: Array

    def __getitem__(self, rows: Array | slice) -> Trees:
        return Trees(self.wholes[rows], self.nodes[rows])

    def distances(self, query: Trees) -> Array:
        """To one tree, in full."""
        levels = lengths(self.nodes - query.nodes)
        return WHOLE_WEIGHT * lengths(self.wholes - query.wholes) + sum(
            weight * levels[:, level].mean(axis=1)
            for weight, level in zip(LEVEL_WEIGHTS, LEVELS, strict=True)
        )


@dataclass(frozen=True)
class Answer:
    rows: Array
    distances: Array
    saved: float
    """The share of a full scan's comparisons between nodes that was not made."""
    nodes: Array | None = None


@dataclass(frozen=True)
class QuipTree:
    trees: Trees
    labels: Array
    """Each tree's cluster."""
    centres: Trees
    """The mean of each cluster's trees."""
    radii: Array

    @classmethod
    def build(cls, trees: Trees) -> QuipTree:
        from lookalike.vectors.ann import k_means

        flat = np.hstack([WHOLE_WEIGHT * trees.wholes, (1 - WHOLE_WEIGHT) * trees.nodes[:, 0]])
        labels = k_means(flat, max(1, round(len(flat) ** 0.5)))[:, 0]
        labels = np.unique(labels, return_inverse=True)[1]  # A cluster may be empty.
        members = [*places_by_value(labels).values()]
        centres = Trees(
            np.array([trees.wholes[rows].mean(axis=0) for rows in members]),
            np.array([trees.nodes[rows].mean(axis=0) for rows in members]),
        )
        radii = [trees[rows].distances(centres[n : n + 1]).max() for n, rows in enumerate(members)]
        return cls(trees, labels, centres, np.array(radii))

    @cached_property
    def members(self) -> dict[int, Array]:
        return places_by_value(self.labels)

    def global_query(self, query: Trees, count: int) -> Answer:
        """Whole images. The threshold is the distance of the ``count``-th best so far."""
        members, centres, radii = self.members, self.centres, self.radii
        to_centres = centres.distances(query)
        compared = len(members) * (len(NODES) + 1)
        rows, distances, threshold = np.zeros(0, np.int64), np.zeros(0), np.inf
        for cluster in np.argsort(to_centres):
            if to_centres[cluster] - radii[cluster] > threshold:
                continue
            alive = members[cluster]
            total = WHOLE_WEIGHT * lengths(self.trees.wholes[alive] - query.wholes)
            compared += len(alive)
            bound = total
            for depth, level in enumerate(LEVELS):
                alive, total = alive[bound <= threshold], total[bound <= threshold]
                gaps = lengths(self.trees.nodes[alive, level] - query.nodes[:, level])
                compared += gaps.size
                bound = total + sum(LEVEL_WEIGHTS[depth:]) * gaps.mean(axis=1)
                total = total + LEVEL_WEIGHTS[depth] * gaps.mean(axis=1)
            rows, distances = np.concatenate([rows, alive]), np.concatenate([distances, total])
            if len(rows) >= count:
                threshold = np.partition(distances, count - 1)[count - 1] + 1e-6
        chosen = best(-distances, count)
        saved = 1 - compared / (len(self.trees.wholes) * (len(NODES) + 1))
        return Answer(rows[chosen], distances[chosen], saved)

    def region_query(self, query: Trees, leaves: Array, count: int) -> Answer:
        """The chosen leaves against the same leaves of other images.

        The distance between their means is a bound, so it decides whose leaves are compared.
        """
        chosen, wanted = (t.nodes[:, LEVELS[2].start + leaves] for t in (self.trees, query))
        bounds = lengths(chosen.mean(axis=1) - wanted.mean(axis=1))

        def distances_of(rows: Array) -> Array:
            return (bounds[rows] + lengths(chosen[rows] - wanted).mean(axis=1)) / 2

        rows = np.flatnonzero(bounds <= distances_of(best(-bounds, count)).max() + 1e-6)
        distances = distances_of(rows)
        top = best(-distances, count)
        saved = 1 - (len(bounds) + len(rows) * len(leaves)) / (len(bounds) * (1 + len(leaves)))
        return Answer(rows[top], distances[top], saved)

    def pattern_query(self, query: Trees, count: int) -> Answer:
        """The whole query against every quadrant. Nothing is bounded, so all are compared."""
        gaps = lengths(self.trees.nodes - query.nodes[:, :1])
        rows = best(-gaps.min(axis=1), count)
        return Answer(rows, gaps[rows].min(axis=1), 0, gaps[rows].argmin(axis=1))
