"""Shape descriptors, all drawn from the gradient. Numbers in brackets are the paper's equations."""

from functools import lru_cache

import cv2
import numpy as np

from lookalike.arrays import Array


def gradient_norm(grey: Array) -> Array:
    """G = sqrt(Gx² + Gy²) from the 3x3 Sobel masks [10, 11], with edge pixels repeated outward.

    >>> gradient_norm(np.array([[0, 0, 1, 1]], np.uint8))
    array([[0., 4., 4., 0.]], dtype=float32)
    """
    if grey.dtype != np.uint8:
        grey = grey.astype(np.float32)
    across = cv2.Sobel(grey, cv2.CV_32F, 1, 0, borderType=cv2.BORDER_REPLICATE)
    down = cv2.Sobel(grey, cv2.CV_32F, 0, 1, borderType=cv2.BORDER_REPLICATE)
    return cv2.magnitude(across, down)


def sobel_projections(gradient: Array, *, length: int = 16) -> Array:
    """The sums of G along each row, then along each column, divided by max G [14].

    Each is divided by the number of pixels summed and resampled to ``length``, so that images of
    any size compare. Shape ``(2, length)``, from 0 to 1; zeros for a flat image.

    >>> sobel_projections(np.array([[0.0, 4.0], [0.0, 0.0]]), length=2).tolist()
    [[0.5, 0.0], [0.0, 0.5]]
    """
    height, width = gradient.shape
    rows = averaging_matrix(height, length) @ gradient.sum(axis=1) / width
    columns = averaging_matrix(width, length) @ gradient.sum(axis=0) / height
    return np.stack([rows, columns]) / (gradient.max() or 1)


def hu_moments(plane: Array) -> Array:
    """Hu's seven invariants of a plane, which the paper computes on G. Zeros for an empty plane.

    They do not change when the pattern is moved, scaled or turned; a mirror negates the last.
    """
    # OpenCV takes an array of one or two columns for a list of points, so pad it with nothing.
    padded = plane if plane.shape[1] > 2 else np.pad(plane, ((0, 0), (0, 2)))
    return cv2.HuMoments(cv2.moments(padded.astype(np.float32, copy=False))).ravel()


@lru_cache(maxsize=64)
def averaging_matrix(source: int, target: int, start: float = 0, end: float | None = None) -> Array:
    """Shape ``(target, source)``: row *i* takes the mean over the *i*-th equal part of a line."""
    edges = np.linspace(start, end or source, target + 1)[:, None]
    pixels = np.arange(source)
    overlap = (np.minimum(edges[1:], pixels + 1) - np.maximum(edges[:-1], pixels)).clip(0)
    return (overlap * target / (edges[-1] - start)).astype(np.float32)
