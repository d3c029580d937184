"""Plain borders and caption bars around a picture."""

import cv2
import numpy as np

from lookalike.arrays import Array
from lookalike.images.box import Box
from lookalike.images.picture import to_grey
from lookalike.matching.proposals import AlignmentImage

# A pixel is flat if its neighbours differ by no more than the first. It has a border's color if
# it is within the second, which allows for JPEG's ripples beside an edge.
FLAT, BORDER_TONE = 2, 14
# A line of pixels is border if this share of it has one tone.
UNIFORM = 0.85
# An inner picture is at least this many pixels each way. Its edge is blurred over this many.
LEAST_SIDE, INSET = 24, 2
# A border is plain in this share of its pixels, and meets the picture in a step along this share.
PLAIN_SHARE, STEP_SHARE = 0.7, 0.3
# It holds a caption if this share of it differs from its tone by this many levels.
CAPTION_SHARE, INK = 0.003, 60


def has_border(image: AlignmentImage) -> bool:
    return bool((box := trimmed_box(image)) and is_border(image, box))


def is_border(image: AlignmentImage, box: Box, *, needs_step: bool = True) -> bool:
    """Whether what lies around ``box`` is plain, and ends at it. A sky would run on into it.

    So would a white border around a white picture. That counts if it holds a caption, or if
    ``needs_step`` is off.
    """
    left, top, right, bottom = box.x, box.y, box.x + box.width, box.y + box.height
    is_margin = np.ones(image.grey.shape, bool)
    is_margin[max(0, top - 1) : bottom + 1, max(0, left - 1) : right + 1] = False
    if not is_margin.any():
        return False
    one_tone = _share_of_one_tone(image.grey[is_margin])
    if max(one_tone, (local_range(image)[is_margin] <= FLAT).mean()) < PLAIN_SHARE:
        return False
    # For each side that has a margin, the line just outside the box and the one just inside.
    rims = [
        (
            lines[edge + outward * INSET - (outward < 0), span],
            lines[edge - outward * INSET - (outward > 0), span],
        )
        for lines, edges, span in (
            (image.pixels, (top, bottom), slice(left, right)),
            (image.pixels.swapaxes(0, 1), (left, right), slice(top, bottom)),
        )
        for edge, outward in zip(edges, (-1, 1), strict=True)
        if INSET < edge < len(lines) - INSET
    ]
    plainness = min((_share_of_one_tone(to_grey(outer[None])) for outer, _ in rims), default=0)
    if plainness < UNIFORM:
        return False
    tones = image.grey[is_margin]
    has_caption = (np.abs(tones - np.median(tones)) > INK).mean() > CAPTION_SHARE
    steps = np.concatenate([cv2.absdiff(*rim).max(axis=1) for rim in rims])
    has_step = bool((steps > BORDER_TONE).mean() >= STEP_SHARE)
    return has_step or (plainness > 0.98 and bool(has_caption or not needs_step))


def _share_of_one_tone(tones: Array) -> float:
    return float((np.abs(tones - np.median(tones)) <= BORDER_TONE).mean())


def trimmed_box(image: AlignmentImage) -> Box | None:
    """What is left without the plain lines along each edge. None if that is all, or little."""
    if min(image.box[2:]) < LEAST_SIDE:
        return None
    depths = []
    for turns in range(4):  # The top, the right, the bottom and the left.
        lines = np.rot90(image.grey, turns)[:, ::4]
        lines = lines[: len(lines) // 2].astype(np.int16)
        is_plain = (np.abs(lines - lines[0, len(lines[0]) // 2]) <= BORDER_TONE / 2).mean(axis=1)
        depths.append(
            int(np.argmax(np.append(is_plain, 0) < PLAIN_SHARE)) if is_plain[0] > UNIFORM else 0
        )
    top, right, bottom, left = depths
    box = Box(left, top, image.width - left - right, image.height - top - bottom)
    is_enough = min(box[2:]) >= LEAST_SIDE and 0.2 < box.area / image.box.area < 0.97
    return box if is_enough else None


def local_range(image: AlignmentImage) -> Array:
    return cv2.morphologyEx(image.grey, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
