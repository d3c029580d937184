"""Each descriptor against a slow textbook version, and for its invariances."""

import colorsys

import numpy as np
import pytest
import pywt
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import ndimage
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from lookalike.descriptors import color, handcrafted, shape, texture
from lookalike.descriptors.describer import Describer
from lookalike.descriptors.transformer import ImageDescriptors

sides = st.integers(1, 14)
images = arrays(np.uint8, st.tuples(sides, sides, st.just(3)))
planes = arrays(np.uint8, st.tuples(sides, sides))


def blob():
    plane = np.zeros((120, 120), np.float32)
    plane[20:70, 30:45] = 1
    plane[60:70, 45:80] = 2
    return plane


@given(images)
def test_colour_average_and_histograms(pixels):
    listed = pixels.reshape(-1, 3).astype(int)
    np.testing.assert_allclose(color.color_average(pixels), listed.sum(axis=0) / len(listed))
    counts = np.zeros((3, 8))
    for pixel in listed:
        counts[[0, 1, 2], pixel // 32] += 1
    np.testing.assert_allclose(color.color_histograms(pixels, bins=8), counts / len(listed), 1e-6)


@given(images)
def test_colour_descriptors_ignore_where_pixels_are(pixels):
    moved = np.ascontiguousarray(np.rot90(pixels))
    for describe in color.color_average, color.color_histograms, color.hsv_histogram:
        np.testing.assert_allclose(describe(moved), describe(pixels))


def test_hsv_histogram_puts_each_colour_in_its_cell():
    for cell in np.ndindex(12, 3, 3):
        rgb = colorsys.hsv_to_rgb(*(np.add(cell, 0.5) / (12, 3, 3)))
        assert color.hsv_histogram(np.uint8([[np.round(np.multiply(rgb, 255))]]))[cell] == 1


@given(planes)
def test_gradient_norm(grey):
    mask, padded = np.array([[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]]), np.pad(grey, 1, "edge")
    expected = np.zeros(grey.shape)
    for y, x in np.ndindex(grey.shape):
        window = padded[y : y + 3, x : x + 3]
        expected[y, x] = np.hypot((window * mask).sum(), (window * mask.T).sum())
    np.testing.assert_allclose(shape.gradient_norm(grey), expected, 1e-5)


@given(planes)
def test_sobel_projections(grey):
    gradient = shape.gradient_norm(grey)
    expected = [
        np.repeat(gradient.mean(axis), 4).reshape(4, -1).mean(axis=1) / (gradient.max() or 1)
        for axis in (1, 0)
    ]
    np.testing.assert_allclose(shape.sobel_projections(gradient, length=4), expected, atol=1e-5)
    np.testing.assert_allclose(shape.sobel_projections(3 * gradient, length=4), expected, atol=1e-5)


def textbook_hu(plane):
    y, x = np.mgrid[: plane.shape[0], : plane.shape[1]]
    mass = plane.sum(dtype=float)
    x, y = x - (x * plane).sum() / mass, y - (y * plane).sum() / mass

    def n(p, q):
        return (x**p * y**q * plane).sum() / mass ** (1 + (p + q) / 2)

    a, b, c, d = n(3, 0) + n(1, 2), n(2, 1) + n(0, 3), n(3, 0) - 3 * n(1, 2), 3 * n(2, 1) - n(0, 3)
    return [
        n(2, 0) + n(0, 2),
        (n(2, 0) - n(0, 2)) ** 2 + 4 * n(1, 1) ** 2,
        c**2 + d**2,
        a**2 + b**2,
        c * a * (a**2 - 3 * b**2) + d * b * (3 * a**2 - b**2),
        (n(2, 0) - n(0, 2)) * (a**2 - b**2) + 4 * n(1, 1) * a * b,
        d * a * (a**2 - 3 * b**2) - c * b * (3 * a**2 - b**2),
    ]


@pytest.mark.parametrize("plane", [blob(), np.float32([[1, 2], [5, 3], [0, 9]])])
def test_hu_moments(plane):
    np.testing.assert_allclose(shape.hu_moments(plane), textbook_hu(plane), 1e-6)


def test_hu_moments_ignore_place_size_and_turn():
    expected = shape.hu_moments(blob())
    np.testing.assert_allclose(shape.hu_moments(np.roll(blob(), (17, 23), (0, 1))), expected, 1e-6)
    np.testing.assert_allclose(shape.hu_moments(np.rot90(blob())), expected, 1e-6)
    np.testing.assert_allclose(shape.hu_moments(np.kron(blob(), np.ones((3, 3)))), expected, 1e-3)
    np.testing.assert_allclose(
        shape.hu_moments(blob()[::-1]), expected * [1, 1, 1, 1, 1, 1, -1], 1e-6
    )


@given(arrays(np.uint8, st.tuples(st.integers(8, 20), st.integers(8, 20))))
def test_wavelet_energies(grey):
    def split(plane):
        low, details = pywt.dwt2(plane, "db2", mode="symmetric")
        height, width = np.add(plane.shape, 1) // 2
        return [band[:height, :width] for band in (low, *details)]

    low, *fine = split(grey.astype(float))
    low, *coarse = split(low)
    expected = [np.mean(band**2) for band in (ndimage.laplace(low), *coarse, *fine)]
    np.testing.assert_allclose(texture.wavelet_energies(grey), expected, 1e-4, atol=1e-3)


def test_wavelet_energies_ignore_brightness_and_see_direction():
    stripes = np.tile([[0], [100]], (16, 32))
    energies = texture.wavelet_energies(stripes)
    np.testing.assert_allclose(texture.wavelet_energies(stripes + 90), energies, atol=0.01)
    assert texture.BAND_NAMES[energies.argmax()] == "e¹01"
    assert texture.BAND_NAMES[texture.wavelet_energies(stripes.T).argmax()] == "e¹10"


@pytest.mark.parametrize("size", [(1, 1), (1, 700), (300, 200)])
@pytest.mark.parametrize("level", [0, 255])
def test_flat_and_tiny_images_give_finite_values(size, level):
    features, leaves = Describer.of("dinov2-small").features(np.full((*size, 3), level, np.uint8))
    assert features.arrays[handcrafted.ID].shape == (1, 207)
    assert np.isfinite(features.arrays[handcrafted.ID]).all()
    assert np.isfinite(leaves.arrays[handcrafted.ID]).all()
    assert features.arrays["dinov2-small-1"].any()


def test_leaves_describe_their_own_cell():
    pixels = np.zeros((200, 320, 3), np.uint8)
    pixels[50:100, 160:240, 0] = 255
    assert np.flatnonzero(handcrafted.describe(pixels).leaves[:, 0] > 0.5).tolist() == [6]


def test_the_transformer_works_in_a_pipeline(samples):
    paths = sorted(samples.glob("*/*.jpg"))
    pipeline = make_pipeline(ImageDescriptors(), StandardScaler(), SVC())
    assert cross_val_score(pipeline, paths, [p.parent.name for p in paths], cv=2).mean() > 0.8
    neural = ImageDescriptors(by="color", model="dinov2-small")
    assert neural.transform(paths[:2]).shape == (2, len(neural.get_feature_names_out()))
