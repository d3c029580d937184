"""The SVM's kernels and the scalings before them. Numbers in brackets are the paper's equations."""

from dataclasses import dataclass

import numpy as np

from lookalike.arrays import Array
from lookalike.search.blocks import Block, per_column, spans

KERNELS = {
    "gaussian": (0.5, 0.25, 1.0, 2.0),  # 1 / 2σ²
    "polynomial": (2.0, 3.0, 4.0),  # d
    "sigmoid": (-1.0, -2.0, -0.5),  # θ
    "linear": (0.0,),
    "chi2": (0.5, 0.25, 1.0, 2.0),  # 1 / 2σ²
}
"""Each kernel, and the values of its parameter that cross-validation tries, the usual one first."""
SCALINGS = {"weighted": 1.0, "softened": 0.5, "equal": 0.0}
"""Each block's share of the variance is its weight in plain search, to this power."""


@dataclass(frozen=True)
class Kernel:
    """A kernel with the scaling that it was trained with."""

    name: str
    parameter: float
    mean: Array
    gain: Array
    is_histogram: Array

    @classmethod
    def fit(
        cls, name: str, parameter: float, scaling: str, blocks: list[Block], values: Array
    ) -> "Kernel":
        """Scale ``values`` to a total variance of one, shared among blocks as ``scaling`` says."""
        variance = values.var(axis=0)
        for block, columns in spans(blocks):
            pooled = variance[columns].mean()
            is_pooled = block.is_neural or block.is_histogram
            variance[columns] = pooled if is_pooled else variance[columns] + pooled / 20
        shares = [block.weight ** SCALINGS[scaling] for block in blocks]
        share = per_column(
            blocks, [s / sum(shares) / b.length for s, b in zip(shares, blocks, strict=True)]
        )
        floor = per_column(blocks, [(block.spread / 10) ** 2 + 1e-8 for block in blocks])
        is_histogram = per_column(blocks, [block.is_histogram for block in blocks]) > 0
        return cls(
            name, parameter, values.mean(axis=0), np.sqrt(share / (variance + floor)), is_histogram
        )

    def __call__(self, first: Array, second: Array) -> Array:
        """The kernel between two sets of unscaled rows."""
        gain = self.gain * ~self.is_histogram if self.name == "chi2" else self.gain
        x, y = (first - self.mean) * gain, (second - self.mean) * gain
        products = x @ y.T
        if self.name == "linear":
            return products
        if self.name == "polynomial":  # [6]
            return (products + 1) ** self.parameter
        if self.name == "sigmoid":  # [8]
            return np.tanh(products + self.parameter)
        distances = np.square(x).sum(axis=1)[:, None] + np.square(y).sum(axis=1) - 2 * products
        if self.name == "chi2" and self.is_histogram.any():
            distances += self._chi_square(first, second)
        return np.exp(-self.parameter * distances.clip(0))  # [7]

    def _chi_square(self, first: Array, second: Array) -> Array:
        """Σ (p - q)² / 2(p + q) over the histograms, which are stored as square roots."""
        from sklearn.metrics.pairwise import additive_chi2_kernel

        p, q = (np.square((rows * self.gain)[:, self.is_histogram]) for rows in (first, second))
        return -additive_chi2_kernel(p, q) / 2
