"""Finding pairs of images of which the first is cut from the second.

Each step passes fewer pairs to a costlier one: whole vectors, windows, sketches, thumbnails.
"""

from functools import partial

import numpy as np

from lookalike.arrays import Array, places_in_group, unit
from lookalike.descriptors.description import LEAVES
from lookalike.retrieval import alignment
from lookalike.retrieval.copies import same_colours
from lookalike.retrieval.pool import Pool
from lookalike.retrieval.proposals import Subject, by_sliding
from lookalike.retrieval.sketch_fit import sketch_fit
from lookalike.search.blocks import choose_blocks, fixed_scaling, gather
from lookalike.search.corpus import Corpus
from lookalike.search.pairs import near_pairs
from lookalike.search.windows import LEAF_WINDOWS, RECTANGLES

# A source is looked for among this many neighbours, by vectors cut to this length. More of either
# finds smaller crops, more slowly.
NEIGHBOURS, PROJECTED, LEAST_COSINE = 24, 192, 0.2
# Of those, the two with the likest window go on, if it reaches the first likeness. Among many
# look-alikes the source may come later, so all that reach the second go on too.
TRIES, LEAST_LIKENESS, STRONG_LIKENESS = 2, 0.75, 0.92
# The two whose sketches fit best are aligned, which costs ten times as much as fitting, if they
# reach this. Higher loses small crops.
LEAST_FIT = 0.7
# A crop's detail agrees this well with its source's, and this share of it lies on the source.
AGREEMENT, INSIDE = 0.85, 0.97
# It covers between these shares of its source. Halving the first doubles the time.
SMALLEST, LARGEST = 0.09, 0.97


def find_crops(pool: Pool) -> list[list[int]]:
    pairs = crop_candidates(pool)
    pairs = pairs[np.argsort(pairs[:, 1], kind="stable")]  # So that each source is read once.
    likeness = _window_likeness(pool, pairs)
    pairs = pairs[_leading(pairs, likeness, LEAST_LIKENESS) | (likeness > STRONG_LIKENESS)]
    fits = pool.measure("Comparing sketches", pairs, partial(_fit, pool), 32)
    return pool.confirmed("Checking crops", pairs[_leading(pairs, fits, LEAST_FIT)], _is_crop)


def _leading(pairs: Array, scores: Array, least: float) -> Array:
    """A mask of each crop's best few pairs."""
    order = np.argsort(-scores)
    is_leading = np.empty(len(pairs), bool)
    is_leading[order] = places_in_group(pairs[order, 0]) < TRIES
    return is_leading & (scores > least)


def crop_candidates(pool: Pool) -> Array:
    """Pairs of rows that look alike as wholes."""
    blocks = choose_blocks("all", pool.neural_width, regions=False)
    typical, gain = fixed_scaling(blocks)
    noise = np.random.default_rng(0).normal(size=(len(gain), min(len(gain), PROJECTED)))
    projection = np.linalg.qr(noise)[0].astype(np.float32)

    def read(corpus: Corpus, contents: Array) -> Array:
        values = (gather(corpus.file.read(corpus.images_of(contents)), blocks) - typical) * gain
        return unit(values @ projection)

    pairs = near_pairs(pool.collect(pool.rows, read), NEIGHBOURS, LEAST_COSINE, pool.progress)
    return pool.spanning(pool.rows[np.stack(pairs, axis=1)])


def _window_likeness(pool: Pool, pairs: Array) -> Array:
    """How like the first of each pair is to the likest window of the second."""
    blocks = choose_blocks("all", pool.neural_width, regions=True)
    typical, gain = fixed_scaling(blocks)

    def leaves_of(corpus: Corpus, contents: Array) -> Array:
        leaves = corpus.leaves(corpus.images_of(contents))[0]
        values = (gather(LEAF_WINDOWS.features(leaves), blocks) - typical) * gain
        return values.reshape(len(contents), LEAVES, len(gain))

    def whole_of(corpus: Corpus, contents: Array) -> Array:
        return unit(leaves_of(corpus, contents).mean(axis=1)).astype(np.float16)

    def compare(some: Array) -> Array:
        scenes, places = np.unique(some[:, 1], return_inverse=True)
        leaves, own = pool.collect(scenes, leaves_of), wholes[np.searchsorted(parts, some[:, 0])]
        # A window is a sum of leaves, so its products follow from theirs.
        products = np.einsum("nld,nd->nl", leaves[places], own.astype(np.float32))
        return (products @ RECTANGLES.pooling.T / RECTANGLES.lengths(leaves)[places]).max(axis=1)

    parts = np.unique(pairs[:, 0])
    wholes = pool.collect(parts, whole_of)
    return pool.measure("Comparing regions", pairs, compare, 256)


def _fit(pool: Pool, pairs: Array) -> Array:
    parts, scenes = pairs.T
    widths, heights = (pool.sizes(parts) / pool.sizes(scenes)).T
    return sketch_fit(pool.sketches(parts), pool.sketches(scenes), widths / heights)


def _is_crop(part: Subject, scene: Subject) -> bool:
    match = alignment.align(part, scene, by_sliding(part, scene, 0, SMALLEST))
    if not match or match.is_smooth or match.agreement < AGREEMENT:
        return False
    if match.part_inside < INSIDE or match.box.area >= LARGEST * scene.box.area:
        return False
    laid, seen, _ = alignment.overlay(part.pixels, scene.pixels, match.placement, match.box)
    return same_colours(laid, seen)
