"""Telling a screenshot's picture from the window around it."""

import cv2
import numpy as np

from lookalike.arrays import Array
from lookalike.images.box import Box
from lookalike.matching.affine import footprint
from lookalike.matching.alignment import overlay
from lookalike.matching.proposals import AlignmentImage

# A pixel is flat if its neighbours differ by no more than the first. It has a border's colour if
# it is within the second, which allows for JPEG's ripples beside an edge.
FLAT, BORDER_TONE = 2, 14
# A line of pixels is border if this share of it has one tone.
UNIFORM = 0.85
# An inner picture is at least this many pixels each way, and this share of the whole.
LEAST_SIDE, LEAST_SHARE = 24, 0.05
INSET = 2
# A margin is part of the picture if the scene shows it within this many levels.
SAME_MARGIN = 10


def inner_box(image: AlignmentImage) -> Box:
    """The largest stretch that is not the commonest flat colour, less any uniform edges.

    It may leave out a clear sky as well, so the caller tries the whole picture too.
    """
    square = np.ones((3, 3), np.uint8)
    flat = cv2.morphologyEx(image.grey, cv2.MORPH_GRADIENT, square) <= FLAT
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
