"""The parts of a transformer, as ONNX nodes."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from lookalike.arrays import Array

HEAD_WIDTH = 64
CONTRIB = "com.microsoft"


class Linear(NamedTuple):
    """``x @ weight + bias``."""

    name: str
    weight: Array
    bias: Array

    def scaled(self, gain: Array) -> "Linear":
        return Linear(self.name, self.weight * gain, self.bias * gain)


class Graph:
    """Collects nodes. Each method takes the names of its inputs and returns its output's name."""

    def __init__(self, tensor: Callable[[str], Array], float_layers: str) -> None:
        self.tensor = tensor
        self._float_layers = re.compile(float_layers)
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

    def embed_patches(self, patches: str, name: str, mean: Array, deviation: Array) -> str:
        """Project raw ``uint8`` patches, with the pixels' normalisation folded into the weights."""
        kernel = self.tensor(f"{name}.weight").transpose(2, 3, 1, 0) / deviation[:, None]
        bias = self.tensor(f"{name}.bias") - (kernel * mean[:, None]).sum(axis=(0, 1, 2))
        weight = kernel.reshape(-1, len(bias)) / 255
        if self._float_layers.search(name):
            as_float = self.node("Cast", patches, to=TensorProto.FLOAT)
            return self.linear(as_float, Linear(name, weight, bias))
        # Seven bits: without VNNI, pairs of products add up in 16 bits, which white would overflow.
        levels, scale = quantize(weight, 63)
        one, grey = np.array(1, np.float32), np.array(128, np.uint8)
        inputs = patches, levels, one, scale, grey, "", bias + 128 * weight.sum(axis=0)
        return self.node("MatMulIntegerToFloat", *inputs, domain=CONTRIB)

    def norm(self, x: str, name: str) -> str:
        gain, bias = self.tensor(f"{name}.weight"), self.tensor(f"{name}.bias")
        return self.node("LayerNormalization", x, gain, bias, epsilon=1e-6)

    def attend(self, query: str | Array, key: str, value: str, width: int) -> str:
        heads = width // HEAD_WIDTH
        return self.node("MultiHeadAttention", query, key, value, num_heads=heads, domain=CONTRIB)

    def attention_block(self, x: str, norm: str, qkv: list[Linear], out: Linear) -> str:
        normed = self.norm(x, norm)
        query, key, value = (self.linear(normed, layer) for layer in qkv)
        return self.node("Add", x, self.linear(self.attend(query, key, value, len(out.bias)), out))

    def mlp_block(self, x: str, norm: str, up: Linear, activation: str, down: Linear) -> str:
        hidden = self.node(activation, self.linear(self.norm(x, norm), up), domain=CONTRIB)
        return self.node("Add", x, self.linear(hidden, down))

    def serialize(self, input_type: int, input_shape: list[int], output: str) -> bytes:
        """The finished model, whose one input is named ``input``."""
        graph = helper.make_graph(
            self._nodes,
            "lookalike",
            [helper.make_tensor_value_info("input", input_type, input_shape)],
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
