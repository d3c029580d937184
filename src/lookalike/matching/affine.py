"""Affine transforms: 2x3 matrices that take one picture's pixels onto another's."""

import cv2
import numpy as np

from lookalike.arrays import Array
from lookalike.images.box import Box


def scale_of(affine: Array) -> float:
    return float(abs(np.linalg.det(affine[:, :2])) ** 0.5)


def footprint(box: Box, affine: Array) -> Box:
    """The upright box around where ``box`` lands."""
    corners = np.array([[x, y] for x in (0, box.width) for y in (0, box.height)]) + box[:2] - 0.5
    landed = corners @ affine[:, :2].T + affine[:, 2] + 0.5
    return Box.from_edges(*landed.min(axis=0).tolist(), *landed.max(axis=0).tolist())


def chain(*affines: Array) -> Array:
    """One affine that does each of these in turn."""
    total = np.eye(3)
    for affine in affines:
        total = np.vstack([affine, [0, 0, 1]]) @ total
    return total[:2]


def framing(box: Box, width: int, height: int) -> Array:
    """The affine that takes ``box`` onto a whole picture of this size."""
    across, down = width / box.width, height / box.height
    return np.array(
        [[across, 0, across * (0.5 - box.x) - 0.5], [0, down, down * (0.5 - box.y) - 0.5]]
    )


def inverse(affine: Array) -> Array:
    return cv2.invertAffineTransform(affine)
