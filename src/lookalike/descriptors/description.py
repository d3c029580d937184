"""What describing an image yields, and what is stored."""

from dataclasses import dataclass

import numpy as np

from lookalike.arrays import Array

GRID = 4
"""The quadtree has two levels below its root, so its leaves form a 4x4 grid, in reading order."""
LEAVES = GRID * GRID


@dataclass(frozen=True)
class Description:
    """One descriptor's account of one view: a vector for the whole, and one for each leaf."""

    version: str
    vector: Array
    leaves: Array


@dataclass(frozen=True)
class Features:
    """Hand-made and neural values side by side, for any number of views or leaves.

    The last axis of ``neural`` is empty when the index has no model.
    """

    handmade: Array
    neural: Array

    def __len__(self) -> int:
        return len(self.handmade)

    def __getitem__(self, rows: Array | slice | list[int]) -> "Features":
        return Features(self.handmade[rows], self.neural[rows])

    @classmethod
    def join(cls, parts: "list[Features]") -> "Features":
        return cls(
            np.concatenate([part.handmade for part in parts]),
            np.concatenate([part.neural for part in parts]),
        )
