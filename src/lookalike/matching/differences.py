"""A picture of where two versions of a picture differ, for a person to judge."""

import itertools
from collections.abc import Iterator

import cv2
import numpy as np

from lookalike.arrays import Array, Pixels
from lookalike.errors import LookalikeError
from lookalike.images.box import Box
from lookalike.images.picture import shrink, to_grey
from lookalike.matching import alignment
from lookalike.matching.affine import chain, framing, inverse
from lookalike.matching.proposals import AlignmentImage, by_keypoints, by_sliding
from lookalike.matching.resampling import Resampler, likely_orientations, oriented

# A difference shows from the first number of levels, and fully at the second. Lower shows JPEG's
# noise, and higher hides faint changes.
FAINTEST, PLAINEST = 6, 24
# Marks are at least this share of the picture wide, so that one pixel shows at any zoom.
LEAST_MARK = 1 / 500
ALIGNING_AREA, REFINING_AREA, LEAST_AGREEMENT = 100_000, 1_000_000, 0.3
# Pictures that had to be moved may differ by this share of the local range, since no edge is laid
# exactly on its twin. More hides changes along edges.
MISALIGNMENT = 0.15
DIFFERS, MISSING = (255, 0, 170), (40, 110, 255)


def differences(first: Pixels, second: Pixels) -> Pixels:
    """The first picture in grey, in pink where the second differs and in blue where it has nothing.

    They are compared at the coarser one's resolution.
    """
    ours, theirs, covered, slack = _aligned(first, second)
    gaps = cv2.GaussianBlur(cv2.subtract(ours, theirs, dtype=cv2.CV_16S), (0, 0), 1)
    levels = cv2.convertScaleAbs(gaps).max(axis=2) * covered
    if slack:
        ranges = cv2.morphologyEx(to_grey(ours), cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8))
        levels = cv2.addWeighted(levels, 1, ranges, -slack, 0)
    side = max(1, round(LEAST_MARK * max(levels.shape)))
    levels = cv2.dilate(levels, np.ones((side, side), np.uint8))
    strength = ((levels.astype(np.float32) - FAINTEST) / (PLAINEST - FAINTEST)).clip(0, 1)
    shown = cv2.cvtColor(to_grey(ours) // 2 + 32, cv2.COLOR_GRAY2RGB)
    marks = np.full_like(shown, DIFFERS)
    marks[covered == 0], strength[covered == 0] = MISSING, 0.45
    return cv2.blendLinear(marks, shown, strength, 1 - strength)


def _aligned(first: Pixels, second: Pixels) -> tuple[Pixels, Pixels, Array, float]:
    """Both on one grid of the first's frame, a mask of where the second reaches, and the slack."""
    scene, part = (AlignmentImage(shrink(p, ALIGNING_AREA)) for p in (first, second))
    for orientation in likely_orientations(second, first):
        turned = oriented(second, orientation)
        small = AlignmentImage(shrink(turned, ALIGNING_AREA))
        match = alignment.judge(small, scene, inverse(framing(scene.box, *small.box[2:])))
        if match and match.agreement > alignment.CERTAIN:
            return _on_the_coarser_grid(first, turned)
    match = alignment.align(part, scene, _proposals(part, scene))
    if not match or match.agreement < LEAST_AGREEMENT:
        for orientation in likely_orientations(second, first):  # Flat pictures align with nothing.
            return _on_the_coarser_grid(first, oriented(second, orientation))
        raise LookalikeError("These two cannot be laid over each other. Compare them side by side.")
    whole, other = (Box(0, 0, *pixels.shape[1::-1]) for pixels in (first, second))
    affine = chain(
        framing(other, *part.box[2:]), match.affine, inverse(framing(whole, *scene.box[2:]))
    )
    found = alignment.refine(AlignmentImage(second), AlignmentImage(first), affine, REFINING_AREA)
    laid, seen, covered = alignment.overlay(second, first, found[0] if found else affine, whole)
    return seen, laid, cv2.erode(covered, np.ones((5, 5), np.uint8)), MISALIGNMENT


def _on_the_coarser_grid(first: Pixels, second: Pixels) -> tuple[Pixels, Pixels, Array, float]:
    if first.size > second.size:
        first = Resampler.closest(first, second)(first)
    else:
        second = Resampler.closest(second, first)(second)
    return first, second, np.ones(first.shape[:2], np.uint8), 0


def _proposals(part: AlignmentImage, scene: AlignmentImage) -> Iterator[Array]:
    yield from by_keypoints(part, scene)
    for turns, is_inside in itertools.product(range(4), (True, False)):
        if is_inside:
            yield from by_sliding(part, scene, turns)
        else:
            yield from map(inverse, by_sliding(scene, part, -turns))
