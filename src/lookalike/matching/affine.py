"""Affine transforms: 2x3 matrices that take one picture's pixel centres onto another's."""

import math

import cv2
import numpy as np

from lookalike.arrays import Array
from lookalike.images.box import Box


def scale_of(affine: Array) -> float:
    (a, b, _), (c, d, _) = affine.tolist()
    return math.sqrt(abs(a * d - b * c))


def tilt_of(affine: Array) -> float:
    """Degrees from the nearest quarter turn."""
    return abs((math.degrees(math.atan2(affine[1, 0], affine[0, 0])) + 45) % 90 - 45)


def footprint(box: Box, affine: Array) -> Box:
    """The upright box around where ``box`` lands."""
    corners = np.array([[x, y] for x in (0, box.width) for y in (0, box.height)]) + box[:2] - 0.5
    landed = corners @ affine[:, :2].T + affine[:, 2] + 0.5
    return Box.from_edges(*landed.min(axis=0).tolist(), *landed.max(axis=0).tolist())


def chain(*affines: Array) -> Array:
    """One transform that does each of these in turn."""
    total = affines[0].astype(np.float64)
    for affine in affines[1:]:
        total = affine[:, :2] @ total
        total[:, 2] += affine[:, 2]
    return total


def framing(box: Box, width: int, height: int) -> Array:
    """The transform that takes ``box`` onto a whole picture of this size."""
    across, down = width / box.width, height / box.height
    return np.array(
        [[across, 0, across * (0.5 - box.x) - 0.5], [0, down, down * (0.5 - box.y) - 0.5]]
    )


def orienting(orientation: int, width: int, height: int) -> Array:
    """The transform that takes a picture of this size onto one of its eight `orientations`."""
    is_mirrored, turns = divmod(orientation, 4)
    affine = np.array([[-1.0, 0, width - 1], [0, 1, 0]]) if is_mirrored else np.eye(2, 3)
    for _ in range(turns):
        affine = chain(affine, np.array([[0, 1, 0], [-1, 0, width - 1]]))
        width, height = height, width
    return affine


def inverse(affine: Array) -> Array:
    return cv2.invertAffineTransform(affine)
