"""The hand-crafted descriptor: a table of colour, shape and texture features."""

from collections.abc import Callable

import cv2
import numpy as np

from lookalike.arrays import Array, Pixels
from lookalike.descriptors import color, shape, texture
from lookalike.descriptors.features import GRID, LEAVES, Description, Descriptor, FeatureGroup
from lookalike.images.picture import resize, to_grey

ID = "handmade-1"
"""Change it whenever the values below change, so that old and new ones are never mixed."""
# Every image is squeezed to this square, so that copies of any size get the same values.
# A larger side sees finer texture and costs time with its square.
SIDE = 128


class Planes:
    """The working image, and the maps that several descriptors share."""

    def __init__(self, pixels: Pixels) -> None:
        # Halving exactly is OpenCV's fast path, and the first step is too short to alias much.
        self.pixels = resize(cv2.resize(pixels, (2 * SIDE, 2 * SIDE)), SIDE, SIDE)
        grey = to_grey(self.pixels)
        self.gradient = shape.gradient_norm(grey)
        self.leaf_energies = np.array([_leaf_means(e) for e in texture.energy_maps(grey)])


def _gradient_summary(planes: Planes) -> Array:
    return np.log1p(np.ravel(cv2.meanStdDev(planes.gradient)))


HU_DEGREES = np.array([1, 2, 2, 2, 4, 3, 4])


def compact_moments(plane: Array) -> Array:
    """Hu's invariants on one logarithmic scale, without the signs, which are noise when small."""
    return np.log(np.abs(shape.hu_moments(plane)) ** (1 / HU_DEGREES) + 1e-8)


COLOR, SHAPE, TEXTURE = (("paper", aspect) for aspect in ("color", "shape", "texture"))
# Each function returns values on a scale where equal steps matter equally.
# fmt: off
FEATURES: dict[FeatureGroup, Callable[[Planes], Array]] = {
    # name, aspects, length, typical, spread, weight, weight beside a model
    FeatureGroup("average", COLOR, 3, 115, 45, 0.25, 0): lambda p: color.color_average(p.pixels),
    FeatureGroup("histograms", COLOR, 48, 0.2, 0.13, 1.5, 0, is_histogram=True): lambda p: color.color_histograms(p.pixels) ** 0.5,
    FeatureGroup("hsv", ("color",), 108, 0.03, 0.08, 3, 0.1, is_histogram=True): lambda p: color.hsv_histogram(p.pixels) ** 0.5,
    FeatureGroup("gradient", SHAPE, 2, 4.2, 0.5, 0.25, 0.01): _gradient_summary,
    FeatureGroup("projections", SHAPE, 32, 0.4, 0.1, 0.75, 0): lambda p: shape.sobel_projections(p.gradient) ** 0.5,
    FeatureGroup("moments", SHAPE, 7, -9, 1, 0.25, 0.005): lambda p: compact_moments(p.gradient),
    FeatureGroup("wavelets", TEXTURE, 7, 6, 1, 0.75, 0.015): lambda p: np.log1p(p.leaf_energies.mean(axis=1)),
}
# fmt: on
# A leaf holds only means, so that a parent is the mean of its children.
LEAF_FEATURES = (
    FeatureGroup("color", COLOR, 15, 0.5, 0.25, 1.5, 0.1),
    FeatureGroup("gradient", SHAPE, 1, 0.5, 0.1, 0.25, 0.02),
    FeatureGroup("wavelets", TEXTURE, 7, 0.5, 0.15, 0.75, 0.08),
)
_LEAF_SAMPLES = SIDE // GRID // 2
_LEAF_OF_SAMPLE = (
    np.arange(LEAVES).reshape(GRID, GRID).repeat(_LEAF_SAMPLES, 0).repeat(_LEAF_SAMPLES, 1)
)
_FIRST_BIN = _LEAF_OF_SAMPLE[..., None] * 12 + np.array([0, 4, 8])


def describe(pixels: Pixels) -> Description:
    planes = Planes(pixels)
    vector = np.concatenate([compute(planes).ravel() for compute in FEATURES.values()])
    return Description(ID, vector.astype(np.float16), _leaves(planes))


def _leaves(planes: Planes) -> Array:
    """For each leaf: mean colour, 4-bin histograms, gradient and wavelet energies, each near 0..1."""
    quarters = resize(planes.pixels, SIDE // 2, SIDE // 2) >> 6
    counts = np.bincount((_FIRST_BIN + quarters).ravel(), minlength=LEAVES * 12)
    columns = [
        _leaf_means(planes.pixels).reshape(LEAVES, 3) / 255,
        counts.reshape(LEAVES, 12) / _LEAF_SAMPLES**2,
        np.log1p(_leaf_means(planes.gradient))[:, None] / 6,
        np.log1p(planes.leaf_energies.T) / 8,
    ]
    return np.concatenate(columns, axis=1).astype(np.float16)


def _leaf_means(plane: Array) -> Array:
    return cv2.resize(plane, (GRID, GRID), interpolation=cv2.INTER_AREA).ravel()


DESCRIPTOR = Descriptor("handcrafted", ID, "<f2", tuple(FEATURES), LEAF_FEATURES, describe)
