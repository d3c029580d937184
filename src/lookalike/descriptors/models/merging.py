"""Token merging by bipartite matching (ToMe; Bolya et al., 2023), as ONNX nodes.

Ranks and one-hot matrices stand in for sorting and scattering, so that every shape is fixed and a
GPU runs the same nodes on a whole batch.
"""

import numpy as np
from onnx import TensorProto

from lookalike.arrays import Array
from lookalike.descriptors.models.graph import HEAD_WIDTH, Graph


class Tokens:
    """What the tokens stand for, starting with the class token and a square grid of patches."""

    def __init__(self, graph: Graph, grid: int, pooling: Array) -> None:
        self._graph = graph
        self.pooling: str | Array = pooling
        """Maps the present tokens to the outputs that ``pooling`` gives for the first ones."""
        self.sizes: str | None = None
        """Shape ``(images, tokens, 1)``: how many patches each token holds. None before a merge."""
        self._parity = np.indices((grid, grid)).sum(axis=0).ravel() % 2

    def merge(self, x: str, count: int, gain: Array, attention: str) -> str:
        """Every other patch token is a source. The ``count`` cheapest join their best targets."""
        node, total = self._graph.node, 1 + len(self._parity)
        sources, targets = (1 + np.flatnonzero(self._parity == side) for side in (0, 1))
        costs = self._costs(x, gain, attention, sources, targets)
        least = node("ReduceMin", costs, axes=[2])
        is_merged = self._flag("Less", self._ranks(least, len(sources)), np.array(count - 0.5))

        # The tokens that stay keep their order. A token's slot is its place among them.
        one, before = np.array(1.0), np.tri(total, k=-1)
        scatter = np.eye(total)[:, sources]
        slots = node(
            "Sub", before.sum(1, keepdims=True), node("MatMul", before @ scatter, is_merged)
        )
        offers = node("Transpose", node("Gather", slots, targets, axis=1), perm=[0, 2, 1])
        barred = node("Mul", node("Sub", one, self._flag("Equal", costs, least)), one * total)
        chosen = node("ReduceMin", node("Add", offers, barred), axes=[2])
        moves = node("Mul", is_merged, node("Sub", chosen, node("Gather", slots, sources, axis=1)))
        slots = node("Add", slots, node("MatMul", scatter, moves))

        joins = self._flag("Equal", slots, np.arange(total - count, dtype=float))
        shares = node(
            "Transpose", node("Mul", joins, self.sizes) if self.sizes else joins, perm=[0, 2, 1]
        )
        self.sizes = node("MatMul", shares, np.ones((total, 1)))
        self.pooling = node("MatMul", self.pooling, joins)
        self._parity = np.arange(total - count - 1) % 2
        return node("MatMul", node("Div", shares, self.sizes), x)

    def _costs(self, x: str, gain: Array, attention: str, sources: Array, targets: Array) -> str:
        """Shape ``(images, sources, targets)``: cosine distance, as the next layer sees the tokens.

        As in Ward's method, it is weighted: a token that others hardly attend to is cheap to merge.
        """
        node, width = self._graph.node, len(gain)
        x = node(
            "SimplifiedLayerNormalization",
            node("Mul", x, gain),
            np.full(width, width**-0.5),
            epsilon=1e-12,
        )
        first, second = (node("Gather", x, each, axis=1) for each in (sources, targets))
        cosines = node("MatMul", first, node("Transpose", second, perm=[0, 2, 1]))
        total, heads = 1 + len(self._parity), width // HEAD_WIDTH
        rows = node("Reshape", attention, np.array([0, -1, total]))
        received = node("Add", node("MatMul", np.ones((1, heads * total)), rows), np.array(1e-9))
        ease = node("Reciprocal", node("Sqrt", received))
        own, other = (node("Gather", ease, each, axis=2) for each in (sources, targets))
        both = node("Add", node("Transpose", own, perm=[0, 2, 1]), other)
        return node("Div", node("Sub", np.array(1.0), cosines), both)

    def _ranks(self, values: str, count: int) -> str:
        """For each of ``(images, count, 1)``, how many are less. The first of equals is least."""
        node = self._graph.node
        others = node("Transpose", values, perm=[0, 2, 1])
        ties = node("Mul", self._flag("Equal", others, values), np.tri(count, k=-1))
        lower = node("Add", self._flag("Less", others, values), ties)
        return node("MatMul", lower, np.ones((count, 1)))

    def _flag(self, comparison: str, first: str, second: str | Array) -> str:
        node = self._graph.node
        return node("Cast", node(comparison, first, second), to=TensorProto.FLOAT)
