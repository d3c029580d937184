"""Finding pairs of images that show one picture, re-encoded, resized, turned or mirrored.

Tiny images propose the pairs, with no statistics of the collection. The thumbnails decide.
"""

import cv2
import numpy as np

from lookalike.arrays import Array, chunks, unit
from lookalike.images import miniatures
from lookalike.images.picture import fitted_size, resize, to_grey
from lookalike.matching import alignment
from lookalike.matching.comparison_set import CHUNK, ComparisonSet
from lookalike.matching.proposals import AlignmentImage
from lookalike.vectors.graph import knn_graph

# A signature has this many frequencies each way. More are more selective, and less steady.
FREQUENCIES = 8
# An image is paired with this many others, if signatures and then tiny images correlate this well.
NEIGHBOURS, LEAST_SIGNATURE, LEAST_CORRELATION = 8, 0.85, 0.9
# Copies are compared at up to this many pixels: enough to tell two pages of text apart.
AREA = 288 * 216
# Their detail must agree this well overall and in each of 4x4 parts, and their colours differ by
# at most this many levels. Two frames of a burst must fail, and a JPEG of quality 30 must pass.
AGREEMENT, PART_AGREEMENT, COLOR_GAP = 0.9, 0.7, 8


def find_copies(compared: ComparisonSet) -> list[list[int]]:
    return compared.confirmed("Checking copies", copy_candidates(compared), _same_picture)


def copy_candidates(compared: ComparisonSet) -> Array:
    """Pairs of rows whose tiny images match in some orientation."""
    planes = compared.tiny_images(compared.rows)
    signatures = np.concatenate([_signatures(some) for some in chunks(planes, CHUNK)])
    found = knn_graph(signatures, NEIGHBOURS, LEAST_SIGNATURE, compared.progress)
    codes = np.unique(np.minimum(*found).astype(np.int64) * len(planes) + np.maximum(*found))
    pairs = np.stack(np.divmod(codes, max(1, len(planes))), axis=1)
    likeness = [_likeness(*planes[some.T]).max(axis=0) for some in chunks(pairs, CHUNK)]
    return compared.spanning(compared.rows[pairs[np.concatenate(likeness) > LEAST_CORRELATION]])


def _signatures(planes: Array) -> Array:
    """Sizes of the low DCT terms, which no mirror changes, paired so that no quarter turn does."""
    steps = np.arange(FREQUENCIES)
    basis = np.cos(
        np.pi * np.outer(steps, np.arange(miniatures.TINY_SIDE) + 0.5) / miniatures.TINY_SIDE
    )
    # Photos are strongest at low frequencies; weighting evens that out.
    sizes = np.abs(basis @ planes @ basis.T) * np.hypot(steps, steps[:, None])
    across, down = np.triu_indices(FREQUENCIES)
    first, second = sizes[:, across, down], sizes[:, down, across]
    values = np.hstack([np.maximum(first, second), np.minimum(first, second)[:, across != down]])
    return unit(values - values.mean(axis=1, keepdims=True))


def _likeness(first: Array, second: Array) -> Array:
    """Shape ``(8, pairs)``: the tiny images' correlation, with the first in each orientation."""
    a, b = (
        unit((p - p.mean(axis=(1, 2), keepdims=True)).reshape(-1, miniatures.TINY_SIDE**2))
        for p in (first, second)
    )
    turned = miniatures.orientations(
        a.T.reshape(miniatures.TINY_SIDE, miniatures.TINY_SIDE, len(a))
    )
    return np.array([np.einsum("in,ni->n", t.reshape(b.T.shape), b) for t in turned])


def _same_picture(first: AlignmentImage, second: AlignmentImage) -> bool:
    planes = (
        miniatures.as_planes(miniatures.tiny_image(image.pixels)) for image in (first, second)
    )
    likeness = _likeness(*planes)[:, 0]
    for orientation in np.flatnonzero(likeness > likeness.max() - 0.02):
        turned = np.ascontiguousarray(miniatures.orientations(first.pixels)[orientation])
        height, width = map(min, turned.shape[:2], second.pixels.shape[:2])
        size = fitted_size(width, height, AREA)
        a, b = resize(turned, *size), resize(second.pixels, *size)
        if same_colors(a, b) and _same_detail(*(alignment.detail(to_grey(p)) for p in (a, b))):
            return True
    return False


def same_colors(first: Array, second: Array) -> bool:
    gaps = cv2.absdiff(resize(first, 8, 8), resize(second, 8, 8))
    return bool(gaps.mean() <= COLOR_GAP and gaps.max() <= 4 * COLOR_GAP)


def _same_detail(first: Array, second: Array) -> bool:
    if alignment.agreement_of(first, second) < AGREEMENT:
        return False
    gap, power = (resize(plane, 4, 4) for plane in ((first - second) ** 2, first**2 + second**2))
    return bool((1 - gap / (power + power.mean() / 4 + 1)).min() >= PART_AGREEMENT)
