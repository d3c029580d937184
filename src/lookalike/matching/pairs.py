"""Finding the related pairs among many images.

Each step passes fewer pairs to a costlier one: neighbours, windows, tiny images, thumbnails.
Only pairs with an image that no earlier run has examined are looked at.
"""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from lookalike.arrays import Array, chunks, places_in_group, unit
from lookalike.images.miniatures import TINY_SIDE
from lookalike.images.picture import resize
from lookalike.matching import borders, starts
from lookalike.matching.comparison_set import ComparisonSet
from lookalike.matching.components import components
from lookalike.matching.neighbors import Representatives
from lookalike.matching.proposals import AlignmentImage
from lookalike.matching.signatures import correlations, has_plain_edge, signatures
from lookalike.matching.verdicts import Relation
from lookalike.matching.window_fit import fit_windows
from lookalike.vectors.windows import RECTANGLES

type Start = Callable[[AlignmentImage, AlignmentImage, Array], Relation | None]

CHUNK = 1024
# An image is paired with this many others by signature, if the signatures correlate this well.
SIGNATURE_NEIGHBORS, LEAST_SIGNATURE = 8, 0.8
# It is paired with this many by features too. More find smaller crops, more slowly.
FEATURE_NEIGHBORS, LEAST_COSINE = 24, 0.2
# So many of a new image's neighbours are also tried as parts of it.
REVERSED_NEIGHBORS = 4
# A quarter turn changes the features, but no color histogram. By that it is paired with this many.
COLOR_NEIGHBORS, LEAST_COLOR = 2, 0.85
# Pairs are compared as wholes if their tiny images correlate this well, or their features.
LEAST_CORRELATION, TWIN_COSINE = 0.75, 0.9
# The scenes with the best windows go on: this many if they reach the first similarity, and this
# many at the second, since among many look-alikes the source may come later.
TRIES, LEAST_WINDOW, MOST_TRIES, STRONG_WINDOW = 2, 0.75, 6, 0.92
# The best fits are aligned, which costs ten times as much, if they reach this. Pairs that
# only their colors suggest are more often wrong, and need the second value.
LEAST_FIT, LEAST_COLOR_FIT = 0.72, 0.87
# Wholes are compared in rounds, by these ranks. A round skips what the earlier ones connected.
# The first few skip only likely copies, so that a copy is still sought among a picture's edits.
ROUNDS, COPY_ROUNDS = (0, 1, 3, 5, 9, 15, 1000), 2
# An image that this many others have failed to match asks only for its likeliest. Otherwise a set
# of icons, each like dozens of others, would take ten times as long.
PATIENCE = 2
# The shots of a burst are sought among this many neighbours, from this cosine on.
BURST_NEIGHBORS, BURST_COSINE = 4, 0.7


class PairSearch:
    """Adds to ``relations``, which holds what is known already, by rows with the lower first."""

    def __init__(
        self, images: ComparisonSet, is_new: Array, relations: dict[tuple[int, int], Relation]
    ) -> None:
        self._images, self._relations = images, relations
        self._left = Representatives(images, is_new)
        self._compared: set[tuple[int, int]] = set()
        self._misses = np.zeros(len(images), int)

    def find_wholes(self) -> None:
        """Pairs with the same frame, whatever their size, orientation and tones."""
        queries = self._left.new
        while len(queries):
            pairs, _ = self._left.pairs(
                self._signatures(), queries, SIGNATURE_NEIGHBORS, LEAST_SIGNATURE
            )
            self._compare_wholes(pairs, np.zeros(len(pairs), bool), seeks_copies=True)
            queries = self._left.merge(self._connected(only_copies=True))

    def find_parts(self) -> None:
        """Pairs of which one lies within the other, and wholes that only their features suggest."""
        self._left.merge(self._connected(only_copies=True))
        if len(self._left.new):
            self._find_bordered()
            self._find_crops()

    def find_bursts(self) -> None:
        """Pairs between which the camera has moved."""
        self._left.merge(self._connected(only_copies=True))
        vectors = self._images.vectors(self._left.rows)
        pairs, _ = self._left.pairs(vectors, self._left.new, BURST_NEIGHBORS, BURST_COSINE)
        pairs = np.unique(np.sort(pairs), axis=0)
        pairs = pairs[np.array([_key(*pair) not in self._relations for pair in pairs], bool)]
        self._relate("Checking bursts", starts.as_burst, pairs, pairs)

    def _signatures(self) -> Array:
        planes = self._images.tiny_images
        return np.concatenate([signatures(planes[rows]) for rows in chunks(self._left.rows, CHUNK)])

    def _connected(self, *, only_copies: bool) -> list[list[int]]:
        """The sets of rows that edits, or likely copies alone, connect."""
        return components(
            pair
            for pair, relation in self._relations.items()
            if relation.kind == "edit" and (relation.may_be_copy or not only_copies)
        )

    def _compare_wholes(self, pairs: Array, are_twins: Array, *, seeks_copies: bool) -> None:
        planes = self._images.tiny_images
        scores = np.concatenate([correlations(*planes[some.T]) for some in chunks(pairs, CHUNK)])
        is_close = scores.max(axis=1) > LEAST_CORRELATION
        ranks = np.where(is_close | are_twins, _ranks(pairs, scores.max(axis=1)), -1)
        ranks[are_twins], scores[~is_close, 0] = 0, 1  # Those are tried upright.
        for number, (low, high) in enumerate(pairwise(ROUNDS)):
            sets = self._connected(only_copies=seeks_copies and number < COPY_ROUNDS)
            family, chosen = {row: rows[0] for rows in sets for row in rows}, []
            may_ask = (ranks == 0) | (self._misses[pairs[:, 0]] < PATIENCE)
            for place in np.flatnonzero((low <= ranks) & (ranks < high) & may_ask).tolist():
                first, second = key = _key(*pairs[place].tolist())
                is_connected = family.get(first, first) == family.get(second, second)
                if key not in self._compared and not is_connected:
                    self._compared.add(key)
                    chosen.append(place)
            if chosen:
                self._relate("Checking copies", starts.as_wholes, pairs[chosen], scores[chosen])
                np.add.at(self._misses, pairs[chosen, 0], self._are_unmatched(pairs[chosen]))

    def _find_bordered(self) -> None:
        """Look up what lies within each plain border as if it were an image of its own."""
        images, queries = self._images, self._left.new
        queries = queries[has_plain_edge(images.tiny_images[queries])]
        found = images.measure("Finding borders", queries, self._trimmed, 32)
        queries, found = queries[found.any(axis=1)], found[found.any(axis=1)]
        if not len(queries):
            return
        windows, planes = found[:, :4], found[:, 4:].reshape(-1, TINY_SIDE, TINY_SIDE)
        pairs, _ = self._left.pairs(
            self._signatures(), queries, TRIES, LEAST_SIGNATURE, signatures(planes)
        )
        places = np.searchsorted(queries, pairs[:, 0])
        scores = correlations(images.tiny_images[pairs[:, 1]], planes[places])
        chosen = (scores.max(axis=1) > LEAST_CORRELATION) & self._are_open(pairs)
        fits = np.column_stack([scores.argmax(axis=1), windows[places]])
        self._relate("Checking borders", starts.in_window, pairs[chosen, ::-1], fits[chosen])

    def _trimmed(self, rows: Array) -> Array:
        """For each row, the window within its border and that part's tiny image; or zeros."""
        found = np.zeros((len(rows), 4 + TINY_SIDE**2), np.float32)
        for values, row in zip(found, rows.tolist(), strict=True):
            if (image := self._images.image(row)) and (box := borders.trimmed_box(image)):
                values[:4] = np.divide(box, np.tile(image.box[2:], 2))
                values[4:] = resize(image.crop(box).grey, TINY_SIDE, TINY_SIDE).ravel()
        return found

    def _find_crops(self) -> None:
        by_features = self._by_features()
        histograms = self._images.color_histograms(self._left.rows)
        by_color, _ = self._left.pairs(histograms, self._left.new, COLOR_NEIGHBORS, LEAST_COLOR)
        pairs = np.concatenate([by_features, self._with_reversed(by_color, True)])
        places = np.unique(pairs, axis=0, return_index=True)[1]
        places = places[self._are_open(pairs[places])]
        pairs = pairs[places]
        least = np.where(places < len(by_features), LEAST_FIT, LEAST_COLOR_FIT)
        fits = self._images.measure("Comparing tiny images", pairs, self._fit, 512)
        chosen = (_ranks(pairs, fits[:, 0]) < TRIES) & (fits[:, 0] > least)
        self._relate("Checking crops", starts.in_window, pairs[chosen], fits[chosen, 1:])

    def _by_features(self) -> Array:
        """Pairs of which the first is like a window of the second."""
        vectors = self._images.vectors(self._left.rows)
        pairs, cosines = self._left.pairs(vectors, self._left.new, FEATURE_NEIGHBORS, LEAST_COSINE)
        ranks = _ranks(pairs, cosines)
        self._compare_wholes(pairs, (ranks == 0) & (cosines > TWIN_COSINE), seeks_copies=False)
        pairs = self._with_reversed(pairs, ranks < REVERSED_NEIGHBORS)
        pairs = pairs[np.argsort(pairs[:, 1], kind="stable")]  # So that each scene is read once.
        windows = self._window_similarities(pairs)
        tries = np.select([windows > STRONG_WINDOW, windows > LEAST_WINDOW], [MOST_TRIES, TRIES])
        return pairs[_ranks(pairs, windows) < tries]

    def _with_reversed(self, pairs: Array, may_reverse: Array | bool) -> Array:
        """An old image may be a part of a new one, and does not ask for neighbours again."""
        return np.concatenate([pairs, pairs[~self._left.is_new[pairs[:, 1]] & may_reverse, ::-1]])

    def _window_similarities(self, pairs: Array) -> Array:
        """How like the first of each pair is to the likest window of the second."""
        images = self._images

        def compare(some: Array) -> Array:
            scenes, places = np.unique(some[:, 1], return_inverse=True)
            leaves, own = images.leaves(scenes), wholes[np.searchsorted(parts, some[:, 0])]
            # A window is a sum of leaves, so its products follow from theirs.
            products = np.einsum("nld,nd->nl", leaves[places], own.astype(np.float32))
            cosines = products @ RECTANGLES.pooling.T / RECTANGLES.lengths(leaves)[places]
            return cosines.max(axis=1)

        parts = np.unique(pairs[:, 0])
        means = (unit(images.leaves(rows).mean(axis=1)) for rows in chunks(parts, CHUNK))
        wholes = np.concatenate([mean.astype(np.float16) for mean in means])
        return images.measure("Comparing regions", pairs, compare, 256)

    def _fit(self, pairs: Array) -> Array:
        """Shape ``(pairs, 6)``: the score, the orientation and the window."""
        images = self._images
        fits = fit_windows(*images.tiny_images[pairs.T], *map(images.sizes, pairs.T))
        return np.column_stack([fits.scores, fits.orientations, fits.windows])

    def _are_open(self, pairs: Array) -> Array:
        """A mask of the pairs about which aligning them again could tell more."""
        known = (self._relations.get(_key(*pair)) for pair in pairs.tolist())
        return np.array([not r or (r.kind == "similar" and not r.may_be_copy) for r in known], bool)

    def _are_unmatched(self, pairs: Array) -> Array:
        known = (self._relations.get(_key(*pair)) for pair in pairs.tolist())
        return np.array([not r or r.kind == "similar" for r in known], int)

    def _relate(self, stage: str, start: Start, pairs: Array, hints: Array) -> None:
        """Align the thumbnails of each pair. ``hints`` has what ``start`` needs for each."""

        def work(places: Array) -> Array:
            found = np.empty(len(places), object)
            for number, place in enumerate(places):
                first, second = map(self._images.image, pairs[place])
                found[number] = first and second and start(first, second, hints[place])
            return found

        found = self._images.measure(stage, np.arange(len(pairs)), work, 8)
        for pair, relation in zip(pairs, found, strict=True):
            if relation and self._are_open(pair[None])[0]:
                ordered = relation if pair[0] < pair[1] else relation.swapped()
                self._relations[_key(*pair.tolist())] = ordered


def _key(first: int, second: int) -> tuple[int, int]:
    return min(first, second), max(first, second)


def _ranks(pairs: Array, scores: Array) -> Array:
    """Each pair's place among those with the same first row, from 0 for the highest score."""
    order = np.argsort(-scores, kind="stable")
    ranks = np.empty(len(pairs), int)
    ranks[order] = places_in_group(pairs[order, 0])
    return ranks
