"""Trained SVMs as plain arrays, with their kernels. Brackets give the paper's equations."""

from dataclasses import dataclass, replace

import numpy as np

from lookalike.arrays import Array, sigmoid
from lookalike.descriptors.features import Features
from lookalike.results import Quality
from lookalike.vectors.scaling import FeatureScaler, Selection, gaussian_kernel, whitening

KERNELS = {
    "gaussian": (1.0, 0.5, 0.25, 2.0),  # 1 / 2σ²
    "polynomial": (2.0, 3.0, 4.0),  # d
    "sigmoid": (-1.0, -2.0, -0.5),  # θ
    "linear": (0.0,),
    "chi2": (1.0, 0.5, 0.25, 2.0),  # 1 / 2σ²
}
"""Each kernel, and the values of its parameter that cross-validation tries, the usual one first."""
SCALINGS = {
    "decorrelated": (1.0, True),
    "weighted": (1.0, False),
    "softened": (0.5, True),
    "equal": (0.0, True),
}
"""The power of each group's weight, and whether the hand-crafted groups are whitened."""
# Whitening is damped in proportion to a group's length, since a long one has more noise.
DAMPING = 1 / 32
# A column's variance moves this far toward its group's, so that no flat column is blown up.
POOLING = 0.05
# How steeply scores rise with the decision value, whose margin runs from -1 to 1.
STEEPNESS = 4


@dataclass(frozen=True)
class Kernel:
    """A kernel with the scaling that it was trained with."""

    name: str
    parameter: float
    scaler: FeatureScaler

    @classmethod
    def fit(
        cls, name: str, parameter: float, scaling: str, selection: Selection, values: Array
    ) -> Kernel:
        power, whitens = SCALINGS[scaling]
        scaler = FeatureScaler.fit(selection, values, pooling=POOLING, power=power)
        spans = [span.columns for span in selection if whitens and not span.group.is_neural]
        scaled, mixing = scaler.transform(values), np.eye(values.shape[1], dtype=np.float32)
        for columns in spans:  # Each keeps its total variance.
            rows = scaled[:, columns]
            matrix = whitening(rows, DAMPING * rows.shape[1])
            mixing[columns, columns] = (
                matrix * np.linalg.norm(rows) / (np.linalg.norm(rows @ matrix) + 1e-12)
            )
        first = spans[0].start if spans else len(mixing)
        return cls(name, parameter, scaler.whitened(mixing[first:, first:]))

    def __call__(self, first: Array, second: Array) -> Array:
        """Shape ``(first, second)``, for gathered and unscaled rows."""
        scaler, selection = self.scaler, self.scaler.selection
        in_chi2 = (
            selection.per_column(s.group.is_histogram and self.name == "chi2" for s in selection)
            > 0
        )
        x, y = map(replace(scaler, gain=scaler.gain * ~in_chi2).transform, (first, second))
        if self.name == "linear":
            return x @ y.T
        if self.name == "polynomial":  # [6]
            return (x @ y.T + 1) ** self.parameter
        if self.name == "sigmoid":  # [8]
            return np.tanh(x @ y.T + self.parameter)
        kernel = gaussian_kernel(x, y, self.parameter)  # [7]
        if in_chi2.any():  # Σ (p - q)² / 2(p + q), of histograms that are stored as square roots.
            from sklearn.metrics.pairwise import chi2_kernel

            p, q = (np.square((rows * scaler.gain)[:, in_chi2]) for rows in (first, second))
            kernel *= chi2_kernel(p, q, gamma=self.parameter / 2)
        return kernel


@dataclass(frozen=True, eq=False)
class Classifier:
    """It holds its own scaling and thresholds, so it judges alike in any collection."""

    qualities: list[Quality]
    by: str
    regions: bool
    kernel: Kernel
    support: Array
    weights: Array
    """Shape ``(support vectors, categories)``."""
    biases: Array
    thresholds: Array

    @property
    def names(self) -> list[str]:
        return [quality.category for quality in self.qualities]

    def decide(self, features: Features) -> Array:
        """The decision values without their signs taken [4, 5]. Shape ``(rows, categories)``."""
        values = self.kernel.scaler.selection.gather(features)
        return self.kernel(values, self.support) @ self.weights + self.biases

    def scores(self, features: Features) -> Array:
        """From 0 to 1. A row fits each category in which it reaches 0.5."""
        return sigmoid(STEEPNESS * (self.decide(features) - self.thresholds))

    def memberships(self, features: Features) -> Array:
        """From 0 to 1: how far each category beats the others."""
        powers = STEEPNESS * self.decide(features)
        shares = np.exp(powers - powers.max(axis=1, keepdims=True))
        return shares / shares.sum(axis=1, keepdims=True)
