"""Which descriptors each meaning of "similar" uses, and how much say each one has."""

from dataclasses import dataclass

import numpy as np

from lookalike.arrays import Array, unit
from lookalike.descriptors import handmade
from lookalike.descriptors.description import Features
from lookalike.errors import UsageError, require_choice

ASPECTS = ("all", "subject", "color", "shape", "texture", "paper")
# The mean patch token beside the embedding. More helps scenes and surfaces, and hurts objects.
PATCH_WEIGHT = 0.2
# The leaves' hand-made values: their weight alone, their weight beside a model, and their spread.
LEAF_BLOCKS = {"color": (1.5, 0.1, 0.25), "shape": (0.25, 0.02, 0.1), "texture": (0.75, 0.08, 0.15)}


@dataclass(frozen=True)
class Block:
    """One descriptor's columns in `Features`."""

    columns: slice
    weight: float
    is_neural: bool = False
    is_histogram: bool = False
    typical: float = 0
    spread: float = 0

    @property
    def length(self) -> int:
        return self.columns.stop - self.columns.start


def choose_blocks(by: str, neural_width: int, *, regions: bool) -> list[Block]:
    """The blocks for whole images or for regions, neural ones first."""
    require_choice("by", by, ASPECTS)
    if by == "subject" and not neural_width:
        raise UsageError(
            "--by subject needs a model. Run: lookalike index FOLDER --model dinov2-small"
        )
    blocks = []
    if fused := bool(neural_width) and by in ("all", "subject"):
        blocks.append(Block(slice(0, neural_width), 1, is_neural=True))
        if not regions:
            blocks.append(
                Block(slice(neural_width, 2 * neural_width), PATCH_WEIGHT, is_neural=True)
            )
    if regions:
        for aspect, (alone, beside, spread) in LEAF_BLOCKS.items():
            if by in ("all", "paper", aspect):
                columns, weight = handmade.LEAF_COLUMNS[aspect], beside if fused else alone
                blocks.append(Block(columns, weight, typical=0.5, spread=spread))
    else:
        for d, columns in handmade.COLUMNS.items():
            if d.serves(by) and (weight := d.weight_beside_model if fused else d.weight):
                blocks.append(Block(columns, weight, False, d.is_histogram, d.typical, d.spread))
    return blocks


def spans(blocks: list[Block]) -> list[tuple[Block, slice]]:
    """Each block with its columns in the result of `gather`."""
    ends = np.cumsum([block.length for block in blocks]).tolist()
    return [
        (block, slice(end - block.length, end)) for block, end in zip(blocks, ends, strict=True)
    ]


def gather(features: Features, blocks: list[Block]) -> Array:
    """The blocks side by side as float32, each neural one at length one."""
    parts = [
        unit(features.neural[:, b.columns]) if b.is_neural else features.handmade[:, b.columns]
        for b in blocks
    ]
    return np.concatenate(parts, axis=1, dtype=np.float32)


def per_column(blocks: list[Block], values: list[float]) -> Array:
    """One value for each block, repeated over its columns."""
    return np.repeat(np.array(values, np.float32), [block.length for block in blocks])


def fixed_scaling(blocks: list[Block]) -> tuple[Array, Array]:
    """Each column's typical value and gain, by the blocks' priors and not by any collection."""
    gains = [block.weight**0.5 / (block.spread * block.length**0.5 or 1) for block in blocks]
    return per_column(blocks, [block.typical for block in blocks]), per_column(blocks, gains)
