"""The baseline for the paper's descriptors."""

import cv2
import numpy as np
import pywt


def descriptors(path: str) -> np.ndarray:
    """The paper's descriptors, as anyone would write them with OpenCV and PyWavelets."""
    image = cv2.imread(path)
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY).astype(np.float32)
    histograms = [cv2.calcHist([image], [plane], None, [16], [0, 256]) for plane in range(3)]
    gradient = cv2.magnitude(cv2.Sobel(grey, -1, 1, 0), cv2.Sobel(grey, -1, 0, 1))
    projections = [
        cv2.resize(gradient.sum(axis)[None], (16, 1)) / gradient.max() for axis in (0, 1)
    ]
    low, coarse, fine = pywt.wavedec2(grey, "db2", level=2)
    energies = [np.mean(band**2) for band in (cv2.Laplacian(low, -1), *coarse, *fine)]
    parts = [
        cv2.mean(image)[:3],
        *histograms,
        *projections,
        cv2.HuMoments(cv2.moments(gradient)),
        energies,
    ]
    return np.concatenate([np.ravel(part) for part in parts])
