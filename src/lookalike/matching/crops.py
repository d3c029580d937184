"""Finding pairs of images of which the first is cut from the second.

Each step passes fewer pairs to a costlier one: whole vectors, windows, tiny images, thumbnails.
"""

from functools import partial

import numpy as np

from lookalike.arrays import Array, places_in_group, unit
from lookalike.descriptors.features import LEAVES
from lookalike.matching import alignment
from lookalike.matching.comparison_set import ComparisonSet
from lookalike.matching.copies import same_colors
from lookalike.matching.proposals import AlignmentImage, by_sliding
from lookalike.matching.window_fit import window_fit
from lookalike.vectors.corpus import Corpus
from lookalike.vectors.graph import knn_graph
from lookalike.vectors.scaling import FeatureScaler, Selection
from lookalike.vectors.windows import LEAF_WINDOWS, RECTANGLES

# A source is looked for among this many neighbours, by vectors cut to this length. More of either
# finds smaller crops, more slowly.
NEIGHBOURS, PROJECTED, LEAST_COSINE = 24, 192, 0.2
# Of those, the two with the likest window go on, if it reaches the first likeness. Among many
# look-alikes the source may come later, so all that reach the second go on too.
TRIES, LEAST_LIKENESS, STRONG_LIKENESS = 2, 0.75, 0.92
# The two whose tiny images fit best are aligned, which costs ten times as much as fitting, if they
# reach this. Higher loses small crops.
LEAST_FIT = 0.7
# A crop's detail agrees this well with its source's, and this share of it lies on the source.
AGREEMENT, INSIDE = 0.85, 0.97
# It covers between these shares of its source. Halving the first doubles the time.
SMALLEST, LARGEST = 0.09, 0.97


def find_crops(compared: ComparisonSet) -> list[list[int]]:
    pairs = crop_candidates(compared)
    pairs = pairs[np.argsort(pairs[:, 1], kind="stable")]  # So that each source is read once.
    likeness = _window_likeness(compared, pairs)
    pairs = pairs[_leading(pairs, likeness, LEAST_LIKENESS) | (likeness > STRONG_LIKENESS)]
    fits = compared.measure("Comparing tiny images", pairs, partial(_fit, compared), 32)
    return compared.confirmed("Checking crops", pairs[_leading(pairs, fits, LEAST_FIT)], _is_crop)


def _leading(pairs: Array, scores: Array, least: float) -> Array:
    """A mask of each crop's best few pairs."""
    order = np.argsort(-scores)
    is_leading = np.empty(len(pairs), bool)
    is_leading[order] = places_in_group(pairs[order, 0]) < TRIES
    return is_leading & (scores > least)


def crop_candidates(compared: ComparisonSet) -> Array:
    """Pairs of rows that look alike as wholes."""
    scaler = FeatureScaler.fit(Selection.of(compared.descriptors, "all", leaves=False))
    noise = np.random.default_rng(0).normal(
        size=(len(scaler.gain), min(len(scaler.gain), PROJECTED))
    )
    projection = np.linalg.qr(noise)[0].astype(np.float32)

    def read(corpus: Corpus, items: Array) -> Array:
        return unit(scaler.transform(scaler.selection.gather(corpus.features(items))) @ projection)

    pairs = knn_graph(
        compared.collect(compared.rows, read), NEIGHBOURS, LEAST_COSINE, compared.progress
    )
    return compared.spanning(compared.rows[np.stack(pairs, axis=1)])


def _window_likeness(compared: ComparisonSet, pairs: Array) -> Array:
    """How like the first of each pair is to the likest window of the second."""
    scaler = FeatureScaler.fit(Selection.of(compared.descriptors, "all", leaves=True))

    def leaves_of(corpus: Corpus, items: Array) -> Array:
        values = scaler.selection.gather(LEAF_WINDOWS.features(corpus.leaves(items)))
        return scaler.transform(values).reshape(len(items), LEAVES, len(scaler.gain))

    def whole_of(corpus: Corpus, items: Array) -> Array:
        return unit(leaves_of(corpus, items).mean(axis=1)).astype(np.float16)

    def compare(some: Array) -> Array:
        scenes, places = np.unique(some[:, 1], return_inverse=True)
        leaves, own = (
            compared.collect(scenes, leaves_of),
            wholes[np.searchsorted(parts, some[:, 0])],
        )
        # A window is a sum of leaves, so its products follow from theirs.
        products = np.einsum("nld,nd->nl", leaves[places], own.astype(np.float32))
        return (products @ RECTANGLES.pooling.T / RECTANGLES.lengths(leaves)[places]).max(axis=1)

    parts = np.unique(pairs[:, 0])
    wholes = compared.collect(parts, whole_of)
    return compared.measure("Comparing regions", pairs, compare, 256)


def _fit(compared: ComparisonSet, pairs: Array) -> Array:
    parts, scenes = pairs.T
    widths, heights = (compared.sizes(parts) / compared.sizes(scenes)).T
    return window_fit(compared.tiny_images(parts), compared.tiny_images(scenes), widths / heights)


def _is_crop(part: AlignmentImage, scene: AlignmentImage) -> bool:
    match = alignment.align(part, scene, by_sliding(part, scene, 0, SMALLEST))
    if not match or match.is_smooth or match.agreement < AGREEMENT:
        return False
    if match.part_inside < INSIDE or match.box.area >= LARGEST * scene.box.area:
        return False
    laid, seen, _ = alignment.overlay(part.pixels, scene.pixels, match.affine, match.box)
    return same_colors(laid, seen)
