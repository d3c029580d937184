"""The parts of a transformer, as ONNX nodes."""

import re
from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from lookalike.arrays import Array

HEAD_WIDTH = 64
CONTRIB = "com.microsoft"
EPSILON = 1e-6
SWAP = [0, 2, 1, 3]
"""Swaps the axes of tokens and heads."""
# This power of a normalisation's gain stays in the activations, and the rest moves to the weights,
# as in SmoothQuant (Xiao et al., 2023). Both 0 and 1 leave more outliers for int8 to span.
SMOOTHING = 0.5
# An orthogonal matrix that spreads one channel over its whole head, as in QuaRot (Ashkboos et al.).
HADAMARD = reduce(np.kron, [np.array([[1, 1], [1, -1]], np.float32)] * 6) / 8


class Linear(NamedTuple):
    """``x @ weight + bias``."""

    name: str
    weight: Array
    bias: Array

    def scaled(self, gain: Array) -> Linear:
        return Linear(self.name, self.weight * gain, self.bias * gain)

    def centered(self) -> Linear:
        """Each token that it gives has a mean of zero."""
        weight = self.weight - self.weight.mean(axis=1, keepdims=True)
        return Linear(self.name, weight, self.bias - self.bias.mean())


class Graph:
    """Collects nodes. Each method takes the names of its inputs and returns its output's name.

    Tokens have the shape ``(images, tokens, width)``. A graph ``for_gpu`` takes any number of
    images, and any other takes one, because int8 scales by the whole input.
    """

    def __init__(
        self, tensor: Callable[[str], Array], float_layers: str, *, for_gpu: bool = False
    ) -> None:
        self.tensor, self.for_gpu = tensor, for_gpu
        self._float_layers = re.compile("" if for_gpu else float_layers)
        self._quantized: dict[str, list[str]] = {}
        self._nodes: list[Any] = []
        self._constants: list[TensorProto] = []

    def layer(self, name: str) -> Linear:
        """The checkpoint's linear layer of this name."""
        return Linear(name, self.tensor(f"{name}.weight").T, self.tensor(f"{name}.bias"))

    def node(self, kind: str, *inputs: str | Array, **attributes: Any) -> str:
        return self._add(kind, inputs, 1, attributes)[0]

    def linear(self, x: str, layer: Linear) -> str:
        if self._float_layers.search(layer.name):
            return self.node("Add", self.node("MatMul", x, layer.weight), layer.bias)
        if x not in self._quantized:  # Query, key and value share one input.
            self._quantized[x] = self._add("DynamicQuantizeLinear", (x,), 3, {})
        levels, step, zero = self._quantized[x]
        weight, scale = quantize(layer.weight, 127)
        inputs = levels, weight, step, scale, zero, "", layer.bias
        return self.node("MatMulIntegerToFloat", *inputs, domain=CONTRIB)

    def linear_by_token(self, x: str, layer: Linear) -> str:
        """After GELU, where a few huge tokens would leave the others no levels in int8."""
        if self._float_layers.search(layer.name):
            return self.linear(x, layer)
        top = self.node("Max", self.node("ReduceMax", x, axes=[-1]), np.array(1.0))
        product = self.linear(self.node("Div", x, top), layer._replace(bias=0 * layer.bias))
        return self.node("Add", self.node("Mul", product, top), layer.bias)

    def embed_patches(self, patches: str, name: str, mean: Array, deviation: Array) -> str:
        """Project raw ``uint8`` patches, with the pixels' normalisation folded into the weights."""
        kernel = self.tensor(f"{name}.weight").transpose(2, 3, 1, 0) / deviation[:, None]
        bias = self.tensor(f"{name}.bias") - (kernel * mean[:, None]).sum(axis=(0, 1, 2))
        weight = kernel.reshape(-1, len(bias)) / 255
        if self._float_layers.search(name):
            as_float = self.node("Cast", patches, to=TensorProto.FLOAT)
            return self.linear(as_float, Linear(name, weight, bias))
        levels, scale = _quantize_kernel(kernel / 255)
        one, grey = np.array(1, np.float32), np.array(128, np.uint8)
        inputs = patches, levels, one, scale, grey, "", bias + 128 * weight.sum(axis=0)
        return self.node("MatMulIntegerToFloat", *inputs, domain=CONTRIB)

    def center(self, x: str) -> str:
        """The blocks below take tokens with a mean of zero, and keep them so."""
        return self.node("Sub", x, self.node("ReduceMean", x, axes=[-1]))

    def norm(self, x: str, name: str) -> str:
        gain, bias = self.tensor(f"{name}.weight"), self.tensor(f"{name}.bias")
        return self.node("LayerNormalization", x, gain, bias, epsilon=EPSILON)

    def norm_then(self, x: str, name: str, *layers: Linear) -> list[str]:
        """`norm`, then each layer. For centred tokens an RMS norm will do, at half the cost."""
        gain, bias = self.tensor(f"{name}.weight"), self.tensor(f"{name}.bias")
        kept = (np.abs(gain) + EPSILON) ** SMOOTHING
        x, moved = self.node("SimplifiedLayerNormalization", x, kept, epsilon=EPSILON), gain / kept
        return [self.linear(x, Linear(n, moved[:, None] * w, b + bias @ w)) for n, w, b in layers]

    def attend(
        self, query: str | Array, key: str, value: str, width: int, sizes: str | None = None
    ) -> tuple[str, str]:
        """Also returns the weights, ``(images, heads, queries, keys)``.

        ``sizes``, of shape ``(images, keys, 1)``, says for how many tokens each key counts.

        ONNX Runtime's own MultiHeadAttention is slower on a CPU. Under WebGPU it is wrong on an
        adapter whose subgroups have fewer than eight lanes.
        """
        shape = [*([0, 0] if self.for_gpu else [-1, 1]), width // HEAD_WIDTH, HEAD_WIDTH]
        q, k, v = (self.node("Reshape", each, np.array(shape)) for each in (query, key, value))
        if self.for_gpu:
            q = self.node("Mul", self.node("Transpose", q, perm=SWAP), np.array(HEAD_WIDTH**-0.5))
            scores = self.node("MatMul", q, self.node("Transpose", k, perm=[0, 2, 3, 1]))
        else:  # FusedMatMul, which WebGPU lacks, reads each head where it lies.
            flags = {"transBatchA": 1, "transBatchB": 1, "transB": 1, "alpha": HEAD_WIDTH**-0.5}
            scores = self.node("FusedMatMul", q, k, domain=CONTRIB, **flags)
        if sizes:
            logs = self.node("Reshape", self.node("Log", sizes), np.array([0, 1, 1, -1]))
            scores = self.node("Add", scores, logs)
        weights = self.node("Softmax", scores, axis=-1)
        if self.for_gpu:
            mixed = self.node("MatMul", weights, self.node("Transpose", v, perm=SWAP))
        else:
            mixed = self.node("FusedMatMul", weights, v, domain=CONTRIB, transBatchB=1)
        mixed = self.node("Transpose", mixed, perm=SWAP)
        return self.node("Reshape", mixed, np.array([0, 0, width])), weights

    def attention_block(
        self, x: str, norm: str, qkv: list[Linear], out: Linear, sizes: str | None = None
    ) -> tuple[str, str]:
        """Also returns the weights. The values are rotated, and ``out`` rotates them back."""
        value = Linear(qkv[2].name, _rotated(qkv[2].weight), _rotated(qkv[2].bias))
        out = out._replace(weight=_rotated(out.weight.T).T).centered()
        q, k, v = self.norm_then(x, norm, qkv[0], qkv[1], value)
        mixed, weights = self.attend(q, k, v, len(out.bias), sizes)
        return self.node("Add", x, self.linear(mixed, out)), weights

    def mlp_block(
        self, x: str, norm: str, up: Linear, activation: str, down: Linear, *, by_token: bool
    ) -> str:
        hidden = self.node(activation, *self.norm_then(x, norm, up), domain=CONTRIB)
        linear = self.linear_by_token if by_token else self.linear
        return self.node("Add", x, linear(hidden, down.centered()))

    def serialize(self, input_type: int, input_shape: list[int], output: str) -> bytes:
        """The finished model, whose one input is named ``input``. The shape is that of one row."""
        shape = ["images" if self.for_gpu else 1, *input_shape]
        graph = helper.make_graph(
            self._nodes,
            "lookalike",
            [helper.make_tensor_value_info("input", input_type, shape)],
            [helper.make_tensor_value_info(output, TensorProto.FLOAT, None)],
            self._constants,
        )
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(CONTRIB, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString()

    def _add(
        self, kind: str, inputs: tuple[str | Array, ...], count: int, attributes: dict[str, Any]
    ) -> list[str]:
        names = [item if isinstance(item, str) else self._constant(item) for item in inputs]
        outputs = [f"{kind}_{len(self._nodes)}_{number}" for number in range(count)]
        self._nodes.append(helper.make_node(kind, names, outputs, **attributes))
        return outputs

    def _constant(self, values: Array) -> str:
        if values.dtype.kind == "f":
            values = values.astype(np.float32, copy=False)
        name = f"constant_{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(values, name))
        return name


def quantize(weight: Array, top: int) -> tuple[Array, Array]:
    """Integers from ``-top`` to ``top``, and the scale of each column."""
    scale = np.maximum(np.abs(weight).max(axis=0), 1e-12) / top
    return np.round(weight / scale).astype(np.int8), scale


def _quantize_kernel(kernel: Array) -> tuple[Array, Array]:
    """`quantize` for ``(rows, columns, 3, width)``, passing each rounding error to the next pixel.

    Neighbouring pixels are alike, so the errors cancel. It keeps to seven bits: without VNNI,
    pairs of products add up in 16 bits, which white would overflow.
    """
    _, scale = quantize(kernel.reshape(-1, kernel.shape[-1]), 62)
    path = np.arange(len(kernel) ** 2).reshape(len(kernel), -1)
    path[1::2] = path[1::2, ::-1]  # Back and forth along the rows. It is its own inverse.
    sums = np.round(np.cumsum(kernel.reshape(path.size, 3, -1)[path.ravel()] / scale, axis=0))
    levels = np.diff(sums, axis=0, prepend=0)[path.ravel()]
    return levels.reshape(-1, len(scale)).astype(np.int8), scale


def _rotated(values: Array) -> Array:
    return (values.reshape(-1, HEAD_WIDTH) @ HADAMARD).reshape(values.shape)
