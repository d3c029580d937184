"""How well two aligned pictures agree, block by block. A watermark then spoils only its own."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from lookalike.arrays import Array
from lookalike.images.picture import resize
from lookalike.matching import alignment

# There are about this many blocks, of at least this many pixels a side.
BLOCKS, LEAST_BLOCK = 200, 8
# A block has texture if its weaker direction has this power, and this share of the whole. Two
# blocks agree from this correlation on.
FAINT_TEXTURE, WEAKER_SHARE, AGREEING = 0.1, 0.12, 0.8


@dataclass(frozen=True)
class Blocks:
    """Two aligned planes of detail, summed up block by block."""

    planes: list[Array]
    covered: Array

    def means(self, plane: Array) -> Array:
        side = max(LEAST_BLOCK, round((plane.size / BLOCKS) ** 0.5))
        rows, columns = (max(1, length // side) for length in plane.shape)
        whole = (plane * self.covered)[: rows * side, : columns * side]
        return resize(whole, columns, rows).ravel()

    @cached_property
    def products(self) -> list[Array]:
        first, second = self.planes
        return [self.means(plane) for plane in (first * first, second * second, first * second)]

    def median_agreement(self) -> float:
        """The correlation of the median block, among those with detail. 0 if none has any."""
        first, second, shared = self.products
        power = np.sqrt(first * second + 1e-6)
        correlations, weights = np.abs(shared) / power, power / (power + 4)
        if power.mean() < alignment.NOISE:
            return 0
        return float(np.quantile(correlations, 0.5, weights=weights, method="inverted_cdf"))

    def textured(self) -> tuple[Array, Array]:
        """Masks of the blocks that vary in every direction, and of those that also agree.

        They are compared along the weaker eigenvector of the structure tensor (Harris and
        Stephens, 1988), in which a straight edge or a line of text has no say.
        """
        ours, theirs = (
            [cv2.Sobel(plane, -1, *order, scale=1 / 8) for order in ((1, 0), (0, 1))]
            for plane in self.planes
        )
        tensors = np.array(
            [
                [self.means(ax * bx), self.means(ax * by + ay * bx), self.means(ay * by)]
                for (ax, ay), (bx, by) in ((ours, ours), (theirs, theirs), (ours, theirs))
            ]
        )
        xx, xy, yy = tensors[0] + tensors[1]
        angle = np.arctan2(xy, xx - yy) / 2
        sin, cos = np.sin(angle), np.cos(angle)
        first, second, shared = (tensors * [sin * sin, -sin * cos, cos * cos]).sum(axis=1)
        power = np.sqrt(np.abs(first * second))
        is_textured = (power > FAINT_TEXTURE) & (first + second > WEAKER_SHARE * (xx + yy))
        return is_textured, is_textured & (shared > AGREEING * power)

    def marked(self) -> int | None:
        """Which plane has strong detail of its own in a few places, if only one has."""
        first, second, shared = self.products
        gain = np.median((first + 1) / (second + 1))
        is_odd = shared < 0.7 * np.sqrt(first * second) + 1
        surplus = (first / gain**0.5 - second * gain**0.5)[is_odd]
        ours, theirs = surplus.clip(0).sum(), -surplus.clip(max=0).sum()
        return 0 if ours > 4 * theirs + 20 else 1 if theirs > 4 * ours + 20 else None
