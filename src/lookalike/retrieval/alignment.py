"""Laying one picture over another, and judging whether they are then the same.

A placement is a 2x3 matrix from the part's pixels to the scene's. Keypoints propose placements, and
the pixels decide, so that a chance match of a few points is never an answer.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from lookalike.arrays import Array, Pixels, unit
from lookalike.images.box import Box
from lookalike.images.picture import resize, to_grey

MOST_KEYPOINTS = 1200
# A quarter of the usual threshold, so that skies and soft backgrounds yield some points too.
CONTRAST = 0.01
# A match counts if the next best is this much further away. RANSAC copes with the many that are wrong.
RATIO = 0.85
LEAST_INLIERS = 3
# Pictures are compared between these two blurs: above JPEG's noise, below changes of lighting.
FINE_BLUR, COARSE_BLUR = 0.9, 3.5
# Detail fainter than this many grey levels counts for little, so that flat areas never agree.
NOISE = 0.25
LEAST_SIDE = 12
WORTH_POLISHING = 0.25


class Subject:
    """A picture prepared for alignment. Its keypoints are found when first needed."""

    def __init__(self, pixels: Pixels) -> None:
        self.pixels = np.ascontiguousarray(pixels)
        self.height, self.width = pixels.shape[:2]

    @cached_property
    def grey(self) -> Array:
        return to_grey(self.pixels)

    @cached_property
    def keypoints(self) -> tuple[Array, Array]:
        """Positions, and RootSIFT descriptors."""
        sift = cv2.SIFT.create(MOST_KEYPOINTS, 3, CONTRAST, 10, 1.6, enable_precise_upscale=True)
        points, descriptors = sift.detectAndCompute(self.grey, None)
        if len(points) < LEAST_INLIERS:
            return np.zeros((0, 2), np.float32), np.zeros((0, 128), np.float32)
        return np.array([point.pt for point in points], np.float32), unit(np.sqrt(descriptors))

    @property
    def box(self) -> Box:
        return Box(0, 0, self.width, self.height)


# SIFT's descriptor is 4x4 cells of 8 directions. A mirror reverses the rows and the directions.
_MIRRORED = np.arange(128).reshape(4, 4, 8)[::-1, :, -np.arange(8) % 8].ravel()


@dataclass(frozen=True)
class Match:
    placement: Array
    agreement: float
    """The correlation of the two pictures' detail where they overlap."""
    box: Box
    """The overlap, in the scene's pixels."""
    part_inside: float
    """The share of the part that lies on the scene."""


def by_keypoints(part: Subject, scene: Subject) -> Iterator[Array]:
    """Placements that SIFT and RANSAC suggest, for the part as it is and for its mirror image."""
    (sources, descriptors), (targets, others) = part.keypoints, scene.keypoints
    if not len(sources) or not len(targets):
        return
    for side, columns in (1, slice(None)), (-1, _MIRRORED):
        likeness = descriptors[:, columns] @ others.T
        rows, nearest = np.arange(len(sources)), likeness.argmax(axis=1)
        first = likeness[rows, nearest]
        is_mutual = first >= likeness.max(axis=0)[nearest]
        likeness[rows, nearest] = -1
        good = is_mutual & (1 - first < RATIO**2 * (1 - likeness.max(axis=1)))
        if good.sum() >= LEAST_INLIERS:
            flip = np.array([side, 1], np.float32)
            placement, inliers = cv2.estimateAffinePartial2D(
                sources[good] * flip,
                targets[nearest[good]],
                ransacReprojThreshold=2.5,
                maxIters=1000,
            )
            if placement is not None and inliers.sum() >= LEAST_INLIERS:
                yield placement * [side, 1, 1]


def scale_of(placement: Array) -> float:
    return float(abs(np.linalg.det(placement[:, :2])) ** 0.5)


def footprint(box: Box, placement: Array) -> Box:
    """The upright box around where ``box`` lands."""
    corners = np.array([[x, y] for x in (0, box.width) for y in (0, box.height)]) + box[:2] - 0.5
    landed = corners @ placement[:, :2].T + placement[:, 2] + 0.5
    return Box.from_edges(*landed.min(axis=0).tolist(), *landed.max(axis=0).tolist())


def chain(*placements: Array) -> Array:
    """One placement that does each of these in turn."""
    total = np.eye(3)
    for placement in placements:
        total = np.vstack([placement, [0, 0, 1]]) @ total
    return total[:2]


def framing(box: Box, width: int, height: int) -> Array:
    """The placement that takes ``box`` onto a whole picture of this size."""
    across, down = width / box.width, height / box.height
    return np.array(
        [[across, 0, across * (0.5 - box.x) - 0.5], [0, down, down * (0.5 - box.y) - 0.5]]
    )


def inverse(placement: Array) -> Array:
    return cv2.invertAffineTransform(placement)


def overlay(part: Array, scene: Array, placement: Array, box: Box) -> tuple[Array, Array, Array]:
    """The scene's ``box`` as each picture shows it, at the coarser one's scale, and where both do."""
    scale = scale_of(placement)
    width, height = box.scaled(min(1, 1 / scale), min(1, 1 / scale))[2:]
    seen = resize(scene[box.y : box.y + box.height, box.x : box.x + box.width], width, height)
    frame = Box(0, 0, *part.shape[1::-1])
    size = frame.scaled(min(1, scale), min(1, scale))[2:]
    small = resize(part, *size)
    warp = chain(inverse(framing(frame, *size)), placement, framing(box, width, height))
    laid = cv2.warpAffine(small, warp, (width, height), borderMode=cv2.BORDER_REPLICATE)
    covered = cv2.warpAffine(
        np.ones(small.shape[:2], np.uint8), warp, (width, height), flags=cv2.INTER_NEAREST
    )
    return laid, seen, covered


def detail(grey: Array) -> Array:
    plane = grey.astype(np.float32)
    return cv2.GaussianBlur(plane, (0, 0), FINE_BLUR) - cv2.GaussianBlur(plane, (0, 0), COARSE_BLUR)


def correlation(first: Array, second: Array) -> float:
    """Of two planes of detail, from -1 to 1."""
    powers = (np.mean(first * first) + NOISE**2) * (np.mean(second * second) + NOISE**2)
    return float(np.mean(first * second) / np.sqrt(powers))


def judge(part: Subject, scene: Subject, placement: Array) -> Match | None:
    """None if the placement leaves too little overlap to tell anything."""
    scale = scale_of(placement)
    if not 1 / 40 < scale < 40:
        return None
    landed = footprint(part.box, placement)
    box = landed.intersection(scene.box)
    if min(box.width, box.height) / max(1, scale) < LEAST_SIDE:
        return None
    laid, seen, covered = overlay(part.grey, scene.grey, placement, box)
    if not covered.any():
        return None
    agreement = correlation(detail(laid)[covered > 0], detail(seen)[covered > 0])
    return Match(placement, agreement, box, box.area / landed.area)


def polish(part: Subject, scene: Subject, match: Match) -> Match:
    """The match, after nudging its placement to where the pixels agree best."""
    laid, seen, covered = overlay(part.grey, scene.grey, match.placement, match.box)
    to_overlay = framing(match.box, *laid.shape[::-1])
    stop = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 1e-4
    try:
        _, nudge = cv2.findTransformECC(
            seen, laid, np.eye(2, 3, dtype=np.float32), cv2.MOTION_AFFINE, stop, covered, 3
        )
    except cv2.error:
        return match
    placement = chain(match.placement, to_overlay, inverse(nudge), inverse(to_overlay))
    stretches = np.linalg.svd(placement[:, :2], compute_uv=False)
    better = judge(part, scene, placement) if stretches[0] < 1.06 * stretches[1] else None
    return better if better and better.agreement > match.agreement else match


def align(part: Subject, scene: Subject) -> Match | None:
    """The best placement of the part on the scene, however poor."""
    matches = filter(
        None, (judge(part, scene, placement) for placement in by_keypoints(part, scene))
    )
    match = max(matches, key=lambda match: match.agreement, default=None)
    return polish(part, scene, match) if match and match.agreement > WORTH_POLISHING else match
