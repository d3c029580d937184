"""Dividing images by subject: small communities of the neighbour graph, merged bottom-up."""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array

from lookalike.analysis.image_set import LINKS, REACH, ImageSet
from lookalike.analysis.louvain import adjacency, between, louvain
from lookalike.arrays import Array, places_in_group, unit
from lookalike.vectors import knn

# Louvain's resolution grows by one for each so many images, within these bounds. Higher finds
# smaller subjects, and leaves more to merge.
IMAGES_PER_RESOLUTION, RESOLUTIONS = 200, (2, 10)
# More communities than this, as the events of a photo library give, are themselves grouped.
MOST_COMMUNITIES = 400
# Two clusters merge while their affinity reaches this. Higher leaves more, and purer ones.
LEAST_AFFINITY = 0.22
# Unlinked clusters count as linked by this share, so they merge if their means nearly agree.
LEAST_LINKED = 0.002
# Given a count, merging starts from this many times as many, so that it has a choice.
SURPLUS = 1.5


def partition(images: ImageSet, count: int | None = None, least: int = 1) -> Array:
    """Each row's cluster, from 0: ``count`` of them, or else ``least`` or more, if rows suffice."""
    if len(images) <= (count or least):
        return images.rows
    links, wanted = adjacency(*images.links), int(SURPLUS * (count or least))
    groups = _communities(links, min(wanted, len(images)))
    sums = images.sums(images.centred, groups)
    while len(sums) > max(MOST_COMMUNITIES, 2 * wanted):
        coarse = _communities(_links_of_means(sums, images), max(wanted, MOST_COMMUNITIES // 4))
        if coarse.max() + 1 > 0.9 * len(sums):
            break
        groups, sums = coarse[groups], _added(sums, coarse)
    merging = Merging(sums, np.bincount(groups), between(links, groups).toarray())
    if count:
        return merging.run(merging.ward, -np.inf, count)[groups]
    return merging.run(merging.affinity, LEAST_AFFINITY, least)[groups]


def _communities(links: csr_array, least: int) -> Array:
    count = links.shape[0]
    resolution = float(np.clip(count / IMAGES_PER_RESOLUTION, *RESOLUTIONS))
    groups = louvain(links, resolution)
    while (found := groups.max() + 1) < least and resolution < 8 * count:
        resolution *= max(2, least / found)
        groups = louvain(links, resolution)
    # Images that look exactly alike stay together at any resolution.
    apart = np.flatnonzero(places_in_group(groups))[: max(0, least - found)]
    groups[apart] = found + np.arange(len(apart))
    return groups


def _links_of_means(sums: Array, images: ImageSet) -> csr_array:
    rows, codes = np.arange(len(sums)), knn.encode(sums @ knn.projection(sums.shape[1]))
    graph = knn.KnnGraph.empty().extended(rows, codes, images.progress)
    weights = graph.cosines(rows).clip(0) ** 2 * np.exp(-np.arange(knn.NEIGHBORS) / REACH)
    return adjacency(graph.neighbors(rows)[:, :LINKS], weights[:, :LINKS])


def _added(sums: Array, groups: Array) -> Array:
    totals = np.zeros((groups.max() + 1, sums.shape[1]), sums.dtype)
    np.add.at(totals, groups, sums)
    return totals


class Merging:
    """Agglomerative clustering, from each group's sum of vectors, size and links to the others."""

    def __init__(self, sums: Array, sizes: Array, links: Array) -> None:
        self._sums, self._sizes, self._links = sums, sizes, links
        self._means, self._volumes = unit(sums), links.sum(axis=1)

    def affinity(self, group: int) -> Array:
        """The cosine of two means, lowered where little of their links' weight joins them."""
        linked = self._links[group] / np.sqrt(self._volumes[group] * self._volumes)
        return self._means @ self._means[group] * (linked + LEAST_LINKED) ** 0.25

    def ward(self, group: int) -> Array:
        """Ward's criterion, negated. It merges small groups first, and so wastes no cluster."""
        weights = self._sizes[group] * self._sizes / (self._sizes[group] + self._sizes)
        return (self._means @ self._means[group] - 1) * weights

    def run(self, score: Callable[[int], Array], threshold: float, least: int) -> Array:
        """Merge the best pair while it reaches ``threshold``. Returns each group's cluster."""
        clusters = np.arange(count := len(self._sums))
        scores = np.array([score(group) for group in range(count)], np.float32)
        np.fill_diagonal(scores, -np.inf)
        for _ in range(count - least):
            kept, gone = divmod(int(scores.argmax()), count)
            if scores[kept, gone] < threshold:
                break
            for totals in self._sums, self._sizes, self._volumes, self._links, self._links.T:
                totals[kept] += totals[gone]
            clusters[clusters == gone], self._means[kept] = kept, unit(self._sums[kept])
            is_left = clusters == np.arange(count)
            scores[kept] = scores[:, kept] = np.where(is_left, score(kept), -np.inf)
            scores[gone] = scores[:, gone] = scores[kept, kept] = -np.inf
        return np.unique(clusters, return_inverse=True)[1]
