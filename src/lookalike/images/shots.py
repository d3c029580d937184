"""Choosing the frames to describe: one for each shot, and more where the picture changes."""

from collections import deque
from collections.abc import Iterator

import cv2
import numpy as np

from lookalike.arrays import Array
from lookalike.images.picture import Still, resize

MOST_FRAMES = 2000
# This share can be chosen at once. The rest is allowed evenly, so that a long file's end has some.
HEAD_START = 0.1
# Frames are compared at this many cells a side, in which grain and dithering average out.
SIDE = 64
# A cell has changed if it differs by this share of the picture's contrast, and this many levels.
CONTRAST_SHARE, LEAST_LEVELS = 0.25, 6
# A cut changes this share of the cells at once, and this many times as many as the step before.
CUT_SHARE, CUT_RATIO = 0.1, 3
# A moving camera changes many cells too. A cut then shows by this distance of colour histograms.
CUT_COLORS = 0.45
# Within a shot, a frame is chosen after the first time in seconds if this share of it is new, and
# after the second if anything is. Shorter times give more frames, and slower indexing.
QUICK_SECONDS, QUICK_SHARE, USUAL_SECONDS = 0.99, 0.7, 1.99
# A frame without a time must differ from this many chosen before it, since animations repeat.
REMEMBERED = 16


def distinct(stills: Iterator[Still], count: int) -> Iterator[Still]:
    """The first of about ``count`` frames, and those that show something new.

    Frames without a time, such as the slices of a scan, count whenever anything in them is new.
    """
    if not (first := next(stills, None)):
        return
    previous = _cells(first)
    yield first
    kept, kept_time, chosen, step = deque([previous], REMEMBERED), first.time or 0, 1, 1.0
    for still in stills:
        cells = _cells(still)
        if still.time is None:
            is_new = all(_changed_share(each, cells) for each in reversed(kept))
        else:
            last_step, step = step, _changed_share(previous, cells)
            change = _changed_share(kept[-1], cells)
            is_cut = min(step, change) > max(CUT_SHARE, CUT_RATIO * last_step)
            is_cut |= change > CUT_SHARE and _color_distance(previous, cells) > CUT_COLORS
            wait = QUICK_SECONDS if change > QUICK_SHARE else USUAL_SECONDS
            is_new = is_cut or (change > 0 and still.time - kept_time > wait)
        previous = cells
        allowed = MOST_FRAMES * min(1, HEAD_START + (1 - HEAD_START) * still.frame / count)
        if is_new and chosen + 1 <= allowed:
            kept.append(cells)
            chosen, kept_time = chosen + 1, still.time or 0
            yield still


def _cells(still: Still) -> Array:
    return resize(still.decode(4 * SIDE**2).pixels, SIDE, SIDE)


def _changed_share(before: Array, after: Array) -> float:
    contrast = max(float(cv2.meanStdDev(each)[1].mean()) for each in (before, after))
    gaps = np.maximum.reduce(cv2.split(cv2.absdiff(before, after)))
    return float((gaps > max(LEAST_LEVELS, CONTRAST_SHARE * contrast)).mean())


def _color_distance(before: Array, after: Array) -> float:
    """The Hellinger distance, from 0 to 1."""
    ours, theirs = (
        cv2.calcHist([c], [0, 1, 2], None, [6] * 3, [0, 256] * 3) for c in (before, after)
    )
    return cv2.compareHist(ours, theirs, cv2.HISTCMP_HELLINGER)
