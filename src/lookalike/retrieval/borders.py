"""Telling a screenshot's picture from the window around it."""

import cv2
import numpy as np

from lookalike.arrays import Array
from lookalike.images.box import Box
from lookalike.retrieval.alignment import overlay
from lookalike.retrieval.placements import footprint
from lookalike.retrieval.proposals import Subject

# A pixel is flat if its neighbours differ by no more than this. JPEG leaves that much noise.
FLAT = 4
# Menus and captions make up at most this share of a border.
BUSIEST_BORDER = 0.3
# A margin is part of the picture if the scene shows it within this many levels.
SAME_MARGIN = 10


def inner_box(subject: Subject) -> Box:
    """The bounds of the largest stretch that is not flat. It may leave out a clear sky, too."""
    busy = cv2.morphologyEx(subject.grey, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > FLAT
    count, _, statistics, _ = cv2.connectedComponentsWithStats(busy.astype(np.uint8))
    if count < 2:
        return subject.box
    box = Box(*statistics[1 + statistics[1:, cv2.CC_STAT_AREA].argmax(), :4].tolist())
    busy_outside = busy.sum() - busy[box.y : box.y + box.height, box.x : box.x + box.width].sum()
    is_framed = busy_outside <= BUSIEST_BORDER * (subject.box.area - box.area)
    if not is_framed or min(box.width, box.height) < 24 or box.area < 0.1 * subject.box.area:
        return subject.box
    # The border's own edge is busy as well, so step inside it.
    left, top = (start + 3 * (start > 0) for start in box[:2])
    right = box.x + box.width - 3 * (box.x + box.width < subject.width)
    bottom = box.y + box.height - 3 * (box.y + box.height < subject.height)
    return Box.from_edges(left, top, right, bottom)


def picture_box(whole: Subject, inner: Box, scene: Subject, placement: Array) -> Box:
    """``inner``, widened by each margin that the scene shows too. ``placement`` is the whole's."""
    edges = [inner.x, inner.y, inner.x + inner.width, inner.y + inner.height]
    for side, limit in enumerate([0, 0, whole.width, whole.height]):
        margin = [inner.x, inner.y, inner.x + inner.width, inner.y + inner.height]
        margin[(side + 2) % 4], margin[side] = margin[side], limit
        box = footprint(Box.from_edges(*margin), placement).intersection(scene.box)
        if limit != edges[side] and box.area:
            laid, seen, _ = overlay(whole.pixels, scene.pixels, placement, box)
            if cv2.absdiff(laid, seen).mean() < SAME_MARGIN:
                edges[side] = limit
    return Box.from_edges(*edges)
