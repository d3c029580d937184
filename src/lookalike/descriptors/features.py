"""What a descriptor is, and the features that it yields."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from lookalike.arrays import Array, Pixels

GRID = 4
"""The quadtree has two levels below its root, so its leaves form a 4x4 grid, in reading order."""
LEAVES = GRID * GRID
NO_LEAVES = np.zeros((LEAVES, 0), np.int8)


@dataclass(frozen=True)
class FeatureGroup:
    """Columns of a descriptor's vector that are scaled and weighted together."""

    name: str
    aspects: tuple[str, ...]
    """The values of ``--by`` that use it, besides ``all`` and its name."""
    length: int
    typical: float
    spread: float
    """With ``typical``, a prior for each column's standard deviation and mean. 0 for none."""
    weight: float
    weight_beside_model: float
    """Relative to a model's embedding. More favours the same object over the same kind."""
    is_histogram: bool = False
    """A histogram is stored as its square root."""
    is_neural: bool = False
    """Only its direction counts."""
    keeps_scale: bool = False
    """It is centred but not rescaled, so it counts for little where it tells little apart."""
    is_optional: bool = False
    """``all`` leaves it out."""

    def serves(self, by: str) -> bool:
        return by in (self.name, *self.aspects) or (by == "all" and not self.is_optional)


@dataclass(frozen=True)
class Description:
    """One descriptor's values for one view: a vector for the whole, and one for each leaf."""

    descriptor: str
    vector: Array
    leaves: Array


@dataclass(frozen=True)
class Descriptor:
    name: str
    """The value of ``--by`` that uses all of it."""
    id: str
    """Its name and version. Values of different ids are never mixed."""
    dtype: str
    groups: tuple[FeatureGroup, ...]
    leaf_groups: tuple[FeatureGroup, ...]
    """Empty if it describes whole images only."""
    describe: Callable[[Pixels], Description]

    @property
    def is_model(self) -> bool:
        """Whether it is the index's own model."""
        return self.groups[0].name == "embedding"

    def shape(self, *, leaves: bool) -> tuple[int, ...]:
        length = sum(group.length for group in (self.leaf_groups if leaves else self.groups))
        return (LEAVES, length) if leaves else (length,)


@dataclass(frozen=True)
class Features:
    """By descriptor id, an array with a row for each view or window."""

    arrays: dict[str, Array]

    def __len__(self) -> int:
        return len(next(iter(self.arrays.values())))

    def __getitem__(self, rows: Array | slice | list[int]) -> Features:
        return Features({name: values[rows] for name, values in self.arrays.items()})

    def __or__(self, other: Features) -> Features:
        """The descriptors of both, for the same rows."""
        return Features(self.arrays | other.arrays)

    @classmethod
    def join(cls, parts: list[Features]) -> Features:
        return cls({n: np.concatenate([p.arrays[n] for p in parts]) for n in parts[0].arrays})
