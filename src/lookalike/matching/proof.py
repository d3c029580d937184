"""Proving that two files show the same picture, in every frame and page.

The larger is reduced to the smaller. The largest local difference must then be one that the two
files' compression can explain, so the better their quality, the stricter the test.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from lookalike.arrays import Array, Pixels
from lookalike.images.picture import resize, shrink, to_grey
from lookalike.matching.originals import Frame, Original
from lookalike.matching.resampling import Resampler, likely_orientations, oriented


@dataclass(frozen=True)
class Tolerance:
    """The levels by which two copies may differ: a constant, and a share of the quantisation step.

    Raising any of them proves more re-saves, and lets fainter changes pass.
    """

    blur: float
    """Of the differences, in pixels. Less shows thinner strokes, and more of JPEG's noise."""
    local: tuple[float, float]
    broad: tuple[float, float]
    """For the mean of a square of `BROAD_SIDE` pixels, in which noise averages out."""


LUMA, CHROMA = Tolerance(1, (1.7, 0.42), (1.2, 0.12)), Tolerance(2.5, (2.8, 0.22), (1.5, 0.07))
BROAD_SIDE = 32
# For each level of local range, luma's tolerance grows by the first share. Beside black or white,
# where JPEG's ringing is cut off and no longer averages out, by the second share of a step too.
RINGING, CLIPPED_RINGING = 0.002, 0.003
# The shares of the local range that are allowed for an unknown filter, and for chroma subsampling.
FILTER_SLACK, SUBSAMPLING_SLACK = 0.012, 0.035
# Pictures are compared in bands of this many rows, which bounds memory and ends at a fault.
BAND_ROWS, BAND_OVERLAP = 256, 16

# Below this scale a changed character can vanish, if it ends up under this many pixels high.
SAFE_SCALE, LEGIBLE_HEIGHT = 0.7, 12
# Print is this many marks, which differ by this many levels from a ground that varies by this many.
LEAST_GLYPHS, INK_CONTRAST, PAPER_GRAIN = 3, 40, 10
PRINT_AREA = 2_000_000


def covering(first: Original, second: Original) -> tuple[bool, bool]:
    """Whether the first shows all that the second does, and the reverse.

    Both are judged at the smaller one's resolution. Which has more detail is another question.
    """
    is_burst = (
        None not in (first.subsecond, second.subsecond) and first.subsecond != second.subsecond
    )
    if is_burst or first.is_dicom != second.is_dicom:
        return False, False
    if not first.is_plain and not second.is_plain:
        ours, theirs = first.samples(), second.samples()
        is_same = len(ours) == len(theirs) > 0 and all(
            map(np.array_equal, ours, theirs, strict=True)
        )
        return is_same, is_same
    forward, backward = _may_cover(first, second), _may_cover(second, first)
    luma, chroma = np.hypot(first.steps, second.steps).tolist()
    frames = zip(first.frames(), second.frames(), strict=False)
    is_same = (forward or backward) and all(same_frame(*both, (luma, chroma)) for both in frames)
    return forward and is_same, backward and is_same


def _may_cover(keeper: Original, spare: Original) -> bool:
    are_stills = keeper.has_one_picture and spare.frame_count == 1
    return spare.is_plain and (are_stills or keeper.frame_count == spare.frame_count)


def same_frame(first: Frame, second: Frame, steps: tuple[float, float]) -> bool:
    """``steps`` are the quantisation steps of luma and chroma, of both files together."""
    large, small = sorted((first, second), key=lambda frame: -frame.pixels.size)
    if (large.alpha is None) != (small.alpha is None):
        return False
    for orientation in likely_orientations(large.pixels, small.pixels):
        turned = oriented(large.pixels, orientation)
        resample, is_resized = (
            Resampler.closest(turned, small.pixels),
            turned.size > small.pixels.size,
        )
        layers = [(resample(turned), small.pixels)]
        if large.alpha is not None and small.alpha is not None:
            alphas = resample(oriented(large.alpha, orientation)), oriented(small.alpha, 0)
            layers.append((np.dstack([alphas[0]] * 3), np.dstack([alphas[1]] * 3)))
        if all(within_noise(*layer, steps, is_resized) for layer in layers):
            return not loses_print(large.pixels, (small.pixels.size / turned.size) ** 0.5)
    return False


def within_noise(
    first: Pixels, second: Pixels, steps: tuple[float, float], is_resized: bool
) -> bool:
    """Whether two pictures of one size differ by no more than compression explains."""
    if not steps[0] and not is_resized:
        return np.array_equal(first, second)
    for top in range(0, len(first), BAND_ROWS):
        rows = slice(max(0, top - BAND_OVERLAP), top + BAND_ROWS + BAND_OVERLAP)
        ours, theirs = (
            cv2.split(cv2.cvtColor(p[rows], cv2.COLOR_RGB2YCrCb)) for p in (first, second)
        )
        channels = zip(ours, theirs, (LUMA, CHROMA, CHROMA), (*steps, steps[1]), strict=True)
        if not all(_plane_agrees(*channel, is_resized) for channel in channels):
            return False
    return True


def _plane_agrees(
    first: Array, second: Array, tolerance: Tolerance, step: float, is_resized: bool
) -> bool:
    gaps = cv2.subtract(first, second, dtype=cv2.CV_32F)
    rows, columns = (max(1, side // BROAD_SIDE) for side in gaps.shape)
    if np.abs(resize(gaps, columns, rows)).max() > tolerance.broad[0] + tolerance.broad[1] * step:
        return False
    taps = 2 * round(2.6 * tolerance.blur) + 1
    local = np.abs(cv2.GaussianBlur(gaps, (taps, taps), tolerance.blur))
    if local.max() <= (base := tolerance.local[0] + tolerance.local[1] * step):
        return True
    # The smaller of the two ranges counts, so that a mark in one picture cannot excuse itself.
    (low, high), (other_low, other_high) = _extremes(first), _extremes(second)
    ranges = np.minimum(high - low, other_high - other_low).astype(np.float32)
    if tolerance is CHROMA:
        return bool((local <= base + SUBSAMPLING_SLACK * ranges).all())
    is_clipped = (np.minimum(high, other_high) > 250) | (np.maximum(low, other_low) < 5)
    slope = base * RINGING + FILTER_SLACK * is_resized
    return bool(
        (local <= base + (slope + is_clipped * np.float32(CLIPPED_RINGING * step)) * ranges).all()
    )


def _extremes(plane: Array) -> tuple[Array, Array]:
    """The lowest and highest level as far as an edge's ringing reaches: across a JPEG block."""
    square = np.ones((15, 15), np.uint8)
    return cv2.erode(plane, square), cv2.dilate(plane, square)


def loses_print(pixels: Pixels, scale: float) -> bool:
    """Whether the picture has rows of characters that are illegible at this scale."""
    if scale >= SAFE_SCALE:
        return False
    area = pixels.shape[0] * pixels.shape[1]
    grey = shrink(to_grey(pixels), max(PRINT_AREA, round(4 * area * scale**2)))
    tallest = LEGIBLE_HEIGHT / scale * (grey.size / area) ** 0.5
    coarse = resize(grey, *(max(1, side // 4) for side in grey.shape[::-1]))
    paper = cv2.resize(cv2.medianBlur(coarse, 2 * round(tallest / 5) + 1), grey.shape[::-1])
    contrast = cv2.absdiff(grey, paper)
    ink = (contrast > INK_CONTRAST).astype(np.uint8)
    boxes = cv2.connectedComponentsWithStats(ink)[2][1:, :4]
    sides = np.sort(boxes[:, 2:], axis=1)
    boxes = boxes[(sides[:, 0] >= 2) & (sides[:, 0] <= tallest) & (sides[:, 1] >= 6)]
    is_paper = contrast <= PAPER_GRAIN
    is_clutter = ~is_paper & (cv2.dilate(ink, np.ones((5, 5), np.uint8)) == 0)
    marks = boxes[(_share_near(boxes, is_paper) > 0.55) & (_share_near(boxes, is_clutter) < 0.03)]
    return max(_count_in_rows(marks), _count_in_rows(marks[:, [1, 0, 3, 2]])) >= LEAST_GLYPHS


def _share_near(boxes: Array, mask: Array, margin: int = 6) -> Array:
    starts = (boxes[:, :2] - margin).clip(0)
    ends = np.minimum(boxes[:, :2] + boxes[:, 2:] + margin, mask.shape[::-1])
    totals = cv2.integral(mask.astype(np.uint8))
    (left, top), (right, bottom) = starts.T, ends.T
    sums = totals[bottom, right] - totals[top, right] - totals[bottom, left] + totals[top, left]
    return sums / (ends - starts).prod(axis=1)


def _count_in_rows(boxes: Array) -> int:
    """How many boxes closely follow another that has the same top and bottom."""
    x, y, width, height = boxes[np.lexsort((boxes[:, 0], boxes[:, 3], boxes[:, 1]))].T
    is_level = (np.diff(y) == 0) & (np.diff(height) == 0) & (height[1:] >= 5)
    return int((is_level & (np.diff(x) - width[:-1] < 4 * height[1:])).sum())
