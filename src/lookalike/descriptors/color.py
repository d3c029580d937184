"""Colour descriptors. Numbers in brackets are the paper's equations."""

import cv2
import numpy as np

from lookalike.arrays import Array, Pixels


def color_average(pixels: Pixels) -> Array:
    """The mean of R, G and B [9], from 0 to 255.

    >>> color_average(np.full((2, 2, 3), (255, 128, 0), np.uint8))
    array([255., 128.,   0.])
    """
    return np.array(cv2.mean(pixels)[:3])


def color_histograms(pixels: Pixels, *, bins: int = 16) -> Array:
    """The share of pixels at each level of R, G and B. Shape ``(3, bins)``; rows sum to one.

    >>> color_histograms(np.full((2, 2, 3), (255, 128, 0), np.uint8), bins=2).tolist()
    [[0.0, 1.0], [0.0, 1.0], [1.0, 0.0]]
    """
    counts = [cv2.calcHist([pixels], [plane], None, [bins], [0, 256]) for plane in range(3)]
    return np.reshape(counts, (3, bins)) / (pixels.size // 3)


def hsv_histogram(pixels: Pixels, *, bins: tuple[int, int, int] = (12, 3, 3)) -> Array:
    """The share of pixels in each cell of hue, saturation and value. Shape ``bins``; sums to one.

    Not in the paper. Its three histograms cannot tell which levels occur together; this one can.
    """
    hsv = cv2.cvtColor(pixels, cv2.COLOR_RGB2HSV_FULL)
    counts = cv2.calcHist([hsv], [0, 1, 2], None, list(bins), [0, 256] * 3)
    return np.reshape(counts, bins) / (pixels.size // 3)
