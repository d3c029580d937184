"""Trained SVMs, one for each category, as plain arrays."""

from dataclasses import dataclass

import numpy as np

from lookalike.arrays import Array, sigmoid
from lookalike.descriptors.description import Features
from lookalike.learning.kernels import Kernel
from lookalike.search.blocks import choose_blocks, gather

# How steeply scores rise with the decision value, whose margin runs from -1 to 1.
STEEPNESS = 4


@dataclass(frozen=True)
class Quality:
    """How a category fared on labels that were held out of its training."""

    category: str
    positives: int
    negatives: int
    precision: float
    recall: float


@dataclass(frozen=True, eq=False)
class Classifier:
    """It holds its own scaling and thresholds, so it judges alike in any collection."""

    qualities: list[Quality]
    by: str
    regions: bool
    neural_width: int
    scaling: str
    bound: float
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
        values = gather(features, choose_blocks(self.by, self.neural_width, regions=self.regions))
        return self.kernel(values, self.support) @ self.weights + self.biases

    def scores(self, features: Features) -> Array:
        """From 0 to 1. A row fits each category in which it reaches 0.5."""
        return sigmoid(STEEPNESS * (self.decide(features) - self.thresholds))

    def memberships(self, features: Features) -> Array:
        """From 0 to 1: how far each category beats the others."""
        powers = STEEPNESS * self.decide(features)
        shares = np.exp(powers - powers.max(axis=1, keepdims=True))
        return shares / shares.sum(axis=1, keepdims=True)
