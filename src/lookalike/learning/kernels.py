"""The SVM's kernels and the scalings before them. Numbers in brackets are the paper's equations."""

from dataclasses import dataclass

import numpy as np

from lookalike.arrays import Array
from lookalike.search.blocks import Block, per_column, spans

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
"""Each block's share of the variance is its weight in plain search, to some power. Within a
hand-made block, values that rise and fall together may be decorrelated."""
# Decorrelation is damped in proportion to a block's length, since a long one has more noise.
DAMPING = 1 / 32


@dataclass(frozen=True)
class Kernel:
    """A kernel with the scaling that it was trained with."""

    name: str
    parameter: float
    mean: Array
    gain: Array
    is_histogram: Array
    mixing: Array
    """Decorrelates the hand-made columns, which come last."""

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
        power, decorrelates = SCALINGS[scaling]
        shares = [block.weight**power for block in blocks]
        share = per_column(
            blocks, [s / sum(shares) / b.length for s, b in zip(shares, blocks, strict=True)]
        )
        floor = per_column(blocks, [(block.spread / 10) ** 2 + 1e-8 for block in blocks])
        is_histogram = per_column(blocks, [block.is_histogram for block in blocks]) > 0
        mean, gain = values.mean(axis=0), np.sqrt(share / (variance + floor))
        handmade = [columns for block, columns in spans(blocks) if not block.is_neural]
        mixing = np.eye(len(mean), dtype=np.float32)
        first = handmade[0].start if handmade else len(mean)
        for columns in handmade if decorrelates else ():
            mixing[columns, columns] = _decorrelation(((values - mean) * gain)[:, columns])
        return cls(name, parameter, mean, gain, is_histogram, mixing[first:, first:])

    def __call__(self, first: Array, second: Array) -> Array:
        """The kernel between two sets of unscaled rows."""
        gain = self.gain * ~self.is_histogram if self.name == "chi2" else self.gain
        x, y = (first - self.mean) * gain, (second - self.mean) * gain
        for rows in x, y:
            handmade = rows[:, rows.shape[1] - len(self.mixing) :]
            handmade[:] = handmade @ self.mixing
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


def _decorrelation(centred: Array) -> Array:
    """Evens out the variance along the principal axes, and keeps its total."""
    variances, axes = np.linalg.eigh(centred.T @ centred / len(centred))
    variances = variances.clip(0) + 1e-12
    gains = 1 / (variances + DAMPING * variances.sum())
    return axes * np.sqrt(gains * variances.sum() / (gains * variances).sum())
