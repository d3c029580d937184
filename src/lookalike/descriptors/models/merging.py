"""Token merging by bipartite matching (ToMe; Bolya et al., 2023), as ONNX nodes.

The tokens are the class token and a square grid of patches. The patches on the black squares of a
checkerboard are sources, and the others targets. Ranks and one-hot matrices stand in for sorting
and scattering, so that every shape is fixed and a GPU runs the same nodes on a whole batch.
"""

from typing import NamedTuple

import numpy as np
from onnx import TensorProto

from lookalike.arrays import Array
from lookalike.descriptors.models.graph import EPSILON, HEAD_WIDTH, Graph

# In attention, a token counts as this power of its number of patches. ToMe has 1, which here
# strays further from the unmerged model.
SIZE_POWER = 0.8
FLIP = [0, 2, 1]


class Merged(NamedTuple):
    tokens: str
    sizes: str
    """Shape ``(images, tokens, 1)``: for how many each counts in attention."""
    joins: str
    """Shape ``(images, old tokens, tokens)``, with a 1 for where each old token went."""


def merge(graph: Graph, x: str, grid: int, count: int, gain: Array, attention: str) -> Merged:
    """The ``count`` cheapest sources join their best targets. ``gain`` is the next norm's."""
    node, width = graph.node, len(gain)
    squares = np.indices((grid, grid)).sum(axis=0).ravel() % 2
    sources, targets = (1 + np.flatnonzero(squares == color) for color in (0, 1))
    costs = _costs(graph, node("Mul", x, gain), attention, sources, targets, width)
    joins = _joins(graph, costs, sources, targets, count)
    members = node("Transpose", joins, perm=FLIP)
    sizes = node("MatMul", members, np.ones((1 + grid**2, 1)))
    # A plain mean would be shorter than its tokens, so it gets their mean length (ToFu's MLERP).
    lengths = node("Div", node("MatMul", members, node("ReduceL2", x, axes=[2])), sizes)
    merged = node("Mul", _unit(graph, node("MatMul", members, x), width), lengths)
    return Merged(merged, node("Pow", sizes, np.array(SIZE_POWER)), joins)


def _costs(graph: Graph, x: str, attention: str, sources: Array, targets: Array, width: int) -> str:
    """Shape ``(images, sources, targets)``: their cosine distance, weighted as in Ward's method.

    The weight is the attention that each receives, so a token that others ignore is cheap to merge.
    """
    node, total = graph.node, 1 + len(sources) + len(targets)
    x = _unit(graph, x, width)
    first, second = (node("Gather", x, each, axis=1) for each in (sources, targets))
    cosines = node("MatMul", first, node("Transpose", second, perm=FLIP))
    rows = node("Reshape", attention, np.array([0, -1, total]))
    received = node("MatMul", np.ones((1, width // HEAD_WIDTH * total)), rows)
    ease = node("Reciprocal", node("Sqrt", node("Add", received, np.array(EPSILON))))
    own, other = (node("Gather", ease, each, axis=2) for each in (sources, targets))
    both = node("Add", node("Transpose", own, perm=FLIP), other)
    return node("Div", node("Sub", np.array(1.0), cosines), both)


def _joins(graph: Graph, costs: str, sources: Array, targets: Array, count: int) -> str:
    """The tokens that stay keep their order, and a token's slot is its place among them."""
    node, total = graph.node, 1 + len(sources) + len(targets)
    least = node("ReduceMin", costs, axes=[2])
    leaves = _flag(graph, "Less", _ranks(graph, least, len(sources)), np.array(count - 0.5))
    earlier = np.arange(total, dtype=float)[:, None]
    slots = node("Sub", earlier, node("MatMul", np.tri(total, k=-1)[:, sources], leaves))
    offers = node("Transpose", node("Gather", slots, targets, axis=1), perm=FLIP)
    barred = node("Mul", _flag(graph, "Less", least, costs), np.array(float(total)))
    chosen = node("ReduceMin", node("Add", offers, barred), axes=[2])
    moves = node("Mul", leaves, node("Sub", chosen, node("Gather", slots, sources, axis=1)))
    slots = node("Add", slots, node("MatMul", np.eye(total)[:, sources], moves))
    return _flag(graph, "Equal", slots, np.arange(total - count, dtype=float))


def _ranks(graph: Graph, values: str, count: int) -> str:
    """For each of ``(images, count, 1)``, how many are less. The first of equals is the least."""
    others = graph.node("Transpose", values, perm=FLIP)
    ties = graph.node("Mul", _flag(graph, "Equal", others, values), np.tri(count, k=-1))
    lower = graph.node("Add", _flag(graph, "Less", others, values), ties)
    return graph.node("MatMul", lower, np.ones((count, 1)))


def _flag(graph: Graph, comparison: str, first: str, second: str | Array) -> str:
    return graph.node("Cast", graph.node(comparison, first, second), to=TensorProto.FLOAT)


def _unit(graph: Graph, x: str, width: int) -> str:
    gain = np.full(width, width**-0.5)
    return graph.node("SimplifiedLayerNormalization", x, gain, epsilon=EPSILON**2)
