"""Telling a screenshot's picture from the window or page around it."""

import cv2
import numpy as np

from lookalike.arrays import Array
from lookalike.images.box import Box
from lookalike.matching.affine import footprint
from lookalike.matching.alignment import overlay
from lookalike.matching.borders import BORDER_TONE, FLAT, INSET, LEAST_SIDE, UNIFORM, local_range
from lookalike.matching.proposals import AlignmentImage

# A picture covers at least this share of the screenshot.
LEAST_SHARE = 0.05
# A page is exactly flat in this share of its pixels, and each of its panels in this share.
PAGE_SHARE, PANEL_SHARE = 0.15, 0.01
# Its text is under this many pixels high once reduced. So many of its pictures are looked for.
TEXT_HEIGHT, MOST_PICTURES = 9, 2
# A margin is part of the picture if the scene shows it within this many levels.
SAME_MARGIN = 10


def picture_boxes(image: AlignmentImage) -> list[Box]:
    """Where in a screenshot a picture may be, the likeliest first. None of them is all of it."""
    boxes = [image.box]
    for box in (_inner_box(image), *_solid_boxes(image)):
        if box.area < 0.95 * image.box.area and all(box.iou(other) < 0.8 for other in boxes[1:]):
            boxes.append(box)
    return boxes[1:]


def _solid_boxes(image: AlignmentImage) -> list[Box]:
    """The largest solid stretches in none of the flat colors of a page's bars and panels."""
    is_flat = local_range(image) == 0
    if is_flat.mean() < PAGE_SHARE:
        return []
    is_other = np.ones(image.grey.shape, np.uint8)
    counts = np.bincount(image.grey[is_flat])
    for tone in np.flatnonzero(counts > PANEL_SHARE * is_flat.size):
        color = np.median(image.pixels[is_flat & (image.grey == tone)], axis=0)
        is_other[cv2.inRange(image.pixels, color - FLAT, color + FLAT) > 0] = 0
    # Opening removes lines of text, which are thin.
    solid = cv2.morphologyEx(is_other, cv2.MORPH_OPEN, np.ones((TEXT_HEIGHT,) * 2, np.uint8))
    stats = cv2.connectedComponentsWithStats(solid, connectivity=4)[2][1:]
    stats = stats[
        (stats[:, 2:4].min(axis=1) >= LEAST_SIDE) & (stats[:, 4] > PANEL_SHARE * solid.size)
    ]
    largest = stats[np.argsort(-stats[:, 4])[:MOST_PICTURES]].tolist()
    return [Box(x + 1, y + 1, width - 2, height - 2) for x, y, width, height, _ in largest]


def _inner_box(image: AlignmentImage) -> Box:
    """The largest stretch that is not the commonest flat color, less any uniform edges.

    It may leave out a clear sky as well, so the caller tries the whole picture too.
    """
    square = np.ones((3, 3), np.uint8)
    flat = local_range(image) <= FLAT
    if flat.mean() < LEAST_SHARE:
        return image.box
    commonest = flat & (image.grey == np.bincount(image.grey[flat]).argmax())
    gaps = np.abs(image.pixels - np.median(image.pixels[commonest], axis=0)).max(axis=2)
    other = cv2.morphologyEx((gaps > BORDER_TONE).astype(np.uint8), cv2.MORPH_OPEN, square)
    boxes = cv2.connectedComponentsWithStats(other)[2][1:]
    if not len(boxes):
        return image.box
    x, y, width, height, _ = boxes[np.argmax(boxes[:, 2] * boxes[:, 3])].tolist()
    top, bottom = y + _varied(image.grey[y : y + height, x : x + width])
    left, right = x + _varied(image.grey[top:bottom, x : x + width].T)
    box = Box.from_edges(
        left + INSET * (left > 0),
        top + INSET * (top > 0),
        right - INSET * (right < image.width),
        bottom - INSET * (bottom < image.height),
    )
    is_enough = min(box[2:]) >= LEAST_SIDE and box.area >= LEAST_SHARE * image.box.area
    return Box(*map(int, box)) if is_enough else image.box


def _varied(lines: Array) -> Array:
    """The start and end of the lines that remain when uniform ones are peeled off both sides."""
    near = np.abs(lines - np.median(lines, axis=1, keepdims=True)) <= BORDER_TONE / 2
    varied = np.flatnonzero(near.mean(axis=1) < UNIFORM)
    return np.array([varied[0], varied[-1] + 1] if len(varied) else [0, len(lines)])


def picture_box(whole: AlignmentImage, inner: Box, scene: AlignmentImage, affine: Array) -> Box:
    """``inner``, widened by each margin that the scene shows too. ``affine`` is the whole's."""
    edges = [inner.x, inner.y, inner.x + inner.width, inner.y + inner.height]
    for side, limit in enumerate([0, 0, whole.width, whole.height]):
        margin = [inner.x, inner.y, inner.x + inner.width, inner.y + inner.height]
        margin[(side + 2) % 4], margin[side] = margin[side], limit
        box = footprint(Box.from_edges(*margin), affine).intersection(scene.box)
        if limit != edges[side] and box.area:
            laid, seen, _ = overlay(whole.pixels, scene.pixels, affine, box)
            if cv2.absdiff(laid, seen).mean() < SAME_MARGIN:
                edges[side] = limit
    return Box.from_edges(*edges)
