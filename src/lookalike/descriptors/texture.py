"""Texture descriptors, from a Daubechies wavelet. Numbers in brackets are the paper's equations."""

import cv2
import numpy as np

from lookalike.arrays import Array

BAND_NAMES = ("e²00", "e²01", "e²10", "e²11", "e¹01", "e¹10", "e¹11")
# Daubechies' 4-tap filters ("db2").
LOW_PASS = np.array([1 + 3**0.5, 3 + 3**0.5, 3 - 3**0.5, 1 - 3**0.5], np.float32) / 32**0.5
HIGH_PASS = LOW_PASS[::-1] * np.array([1, -1, 1, -1], np.float32)
SAME = np.ones(1, np.float32)


def wavelet_bands(grey: Array) -> list[Array]:
    """The seven bands of a two-level decomposition, in the order of `BAND_NAMES`.

    The first is the level-2 low band. Within a level come the horizontal, vertical and diagonal
    details. The image is mirrored at its edges, and each level halves it, rounding up.
    """
    low, *fine = _split(grey.astype(np.float32))
    return _split(low) + fine


def _split(plane: Array) -> list[Array]:
    """One level. OpenCV's filters do this several times faster than PyWavelets does."""
    halves = [_filter(plane, SAME, down)[::2] for down in (LOW_PASS, HIGH_PASS)]
    return [
        _filter(half, across, SAME)[:, ::2] for across in (LOW_PASS, HIGH_PASS) for half in halves
    ]


def _filter(plane: Array, across: Array, down: Array) -> Array:
    return cv2.sepFilter2D(plane, -1, across, down, borderType=cv2.BORDER_REFLECT)


def energy_maps(grey: Array) -> list[Array]:
    """The square of each band, after a 4-neighbour Laplacian has been applied to the low one."""
    low, *details = wavelet_bands(grey)
    edges = cv2.Laplacian(low, -1, borderType=cv2.BORDER_REFLECT)
    return [band * band for band in (edges, *details)]


def wavelet_energies(grey: Array) -> Array:
    """The mean square of each of the seven bands [15].

    >>> wavelet_energies(np.full((8, 8), 200)).round(3)
    array([0., 0., 0., 0., 0., 0., 0.])
    """
    return np.array([cv2.mean(energy)[0] for energy in energy_maps(grey)])
