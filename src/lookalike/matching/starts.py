"""Three ways to relate two thumbnails, which differ in where their alignment starts."""

import cv2
import numpy as np

from lookalike.arrays import Array
from lookalike.images.box import Box
from lookalike.images.miniatures import orientations
from lookalike.images.picture import resize
from lookalike.matching.affine import chain, framing, inverse, orienting
from lookalike.matching.proposals import AlignmentImage
from lookalike.matching.relations import relate
from lookalike.matching.verdicts import Relation

# Among orientations whose tiny images correlate within this of the best, finer pictures choose.
NEARLY_BEST = 0.02
# That choice and the camera's movement are measured at this many pixels a side.
SIDE = 64


def as_wholes(first: AlignmentImage, second: AlignmentImage, scores: Array) -> Relation | None:
    """``scores`` says how well each of the first's eight orientations fits."""
    shapes = np.array([first.width / first.height, first.height / first.width] * 4)
    fits = scores - np.abs(np.log(shapes * second.height / second.width)) / 2
    likely = np.flatnonzero(fits > fits.max() - NEARLY_BEST).tolist()
    if len(likely) > 1:
        turned, wanted = orientations(_plane(first)), _plane(second)
        likely.sort(key=lambda number: -np.vdot(turned[number], wanted - wanted.mean()))
    start = _onto_window(first, second, np.array([likely[0], 0, 0, 1, 1]))
    return relate(first, second, start, is_whole=True)


def in_window(part: AlignmentImage, scene: AlignmentImage, fit: Array) -> Relation | None:
    """``fit`` is the part's orientation, then x, y, width and height as shares of the scene."""
    return relate(part, scene, _onto_window(part, scene, fit), is_whole=False)


def as_burst(first: AlignmentImage, second: AlignmentImage, _: Array) -> Relation | None:
    """Phase correlation finds how far the camera has moved."""
    window = cv2.createHanningWindow((SIDE, SIDE), cv2.CV_32F)
    x, y = cv2.phaseCorrelate(_plane(first), _plane(second), window)[0]
    fit = np.array([0, x / SIDE, y / SIDE, 1, 1])
    return in_window(first, second, fit) and Relation("similar")


def _plane(image: AlignmentImage) -> Array:
    return resize(image.grey, SIDE, SIDE).astype(np.float32)


def _onto_window(part: AlignmentImage, scene: AlignmentImage, fit: Array) -> Array:
    orientation, window = int(fit[0]), Box(*fit[1:] * np.tile(scene.box[2:], 2))
    size = part.box[2:][:: -1 if orientation % 2 else 1]
    return chain(orienting(orientation, part.width, part.height), inverse(framing(window, *size)))
