"""Each architecture's graphs, laid out from its checkpoint.

An image graph maps patches to 17 vectors: the embedding, then the quadtree's leaves.
"""

from collections.abc import Callable

import cv2
import numpy as np
from onnx import TensorProto

from lookalike.arrays import Array
from lookalike.descriptors.features import GRID, LEAVES
from lookalike.descriptors.models.builtin import Checkpoint
from lookalike.descriptors.models.graph import CONTRIB, Graph, Linear, quantize
from lookalike.descriptors.models.merging import merge
from lookalike.descriptors.models.runtime import IMAGE, TEXT
from lookalike.descriptors.shape import averaging_matrix

DEPTH = 12


def dinov2_image(graph: Graph, model: Checkpoint) -> bytes:
    mean, deviation = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
    x = graph.embed_patches("input", "embeddings.patch_embeddings.projection", mean, deviation)
    positions = graph.tensor("embeddings.position_embeddings")[0]
    first = positions[:1] + graph.tensor("embeddings.cls_token")[0]
    x = graph.node("Pad", x, np.array([0, 1, 0, 0, 0, 0]))  # Room for the class token.
    x = graph.center(graph.node("Add", x, np.vstack([first, _fit_positions(positions[1:], model)])))
    leaves = np.pad(_leaf_pooling(model), ((1, 0), (1, 0)))
    leaves[0, 0] = 1  # The class token passes through.
    pooling: str | Array = leaves
    sizes = None
    for depth in range(DEPTH):
        at = f"encoder.layer.{depth}"
        qkv = [graph.layer(f"{at}.attention.attention.{n}") for n in ("query", "key", "value")]
        out = graph.layer(f"{at}.attention.output.dense")
        out = out.scaled(graph.tensor(f"{at}.layer_scale1.lambda1"))
        x, weights = graph.attention_block(x, f"{at}.norm1", qkv, out, sizes)
        if model.merging and model.merging[0] == depth:
            grid, gain = model.side // model.patch, graph.tensor(f"{at}.norm2.weight")
            x, sizes, joins = merge(graph, x, grid, model.merging[1], gain, weights)
            pooling = graph.node("MatMul", pooling, joins)
        if depth == DEPTH - 1 and model.pools_early:
            x = graph.node("MatMul", pooling, x)
        up, down = graph.layer(f"{at}.mlp.fc1"), graph.layer(f"{at}.mlp.fc2")
        down = down.scaled(graph.tensor(f"{at}.layer_scale2.lambda1"))
        x = graph.mlp_block(x, f"{at}.norm2", up, "Gelu", down, by_token=False)
    x = graph.norm(x, "layernorm")
    x = x if model.pools_early else graph.node("MatMul", pooling, x)
    return _image_graph(graph, model, x)


def siglip_image(graph: Graph, model: Checkpoint) -> bytes:
    half = np.full(3, 0.5)
    x = graph.embed_patches("input", "vision_model.embeddings.patch_embedding", half, half)
    positions = graph.tensor("vision_model.embeddings.position_embedding.weight")
    x = graph.node("Add", x, _fit_positions(positions, model))
    x = graph.norm(_siglip_encoder(graph, x, "vision_model"), "vision_model.post_layernorm")

    at = "vision_model.head"
    weights, biases = (
        np.split(graph.tensor(f"{at}.attention.in_proj_{part}"), 3) for part in ("weight", "bias")
    )
    probe = graph.tensor(f"{at}.probe") @ weights[0].T + biases[0]
    key, value = (graph.linear(x, Linear(at, weights[n].T, biases[n])) for n in (1, 2))
    pooled, _ = graph.attend(probe, key, value, model.width)
    pooled = graph.linear(pooled, graph.layer(f"{at}.attention.out_proj"))
    hidden = graph.linear(graph.norm(pooled, f"{at}.layernorm"), graph.layer(f"{at}.mlp.fc1"))
    hidden = graph.node("FastGelu", hidden, domain=CONTRIB)
    embedding = graph.node("Add", pooled, graph.linear(hidden, graph.layer(f"{at}.mlp.fc2")))
    leaves = graph.node("MatMul", _leaf_pooling(model), x)
    return _image_graph(graph, model, graph.node("Concat", embedding, leaves, axis=1))


def siglip_text(graph: Graph, model: Checkpoint) -> bytes:
    table, scale = quantize(graph.tensor("text_model.embeddings.token_embedding.weight").T, 127)
    x = graph.node("Cast", graph.node("Gather", table.T, "input"), to=TensorProto.FLOAT)
    x = graph.node("Mul", x, graph.node("Gather", scale[:, None], "input"))
    positions = graph.tensor("text_model.embeddings.position_embedding.weight")
    x = _siglip_encoder(graph, graph.node("Add", x, positions), "text_model")
    last = graph.node("Gather", x, np.array([-1]), axis=1)
    x = graph.linear(
        graph.norm(last, "text_model.final_layer_norm"), graph.layer("text_model.head")
    )
    return graph.serialize(TensorProto.INT64, [len(positions)], x)


def _siglip_encoder(graph: Graph, x: str, tower: str) -> str:
    x = graph.center(x)
    for depth in range(DEPTH):
        at = f"{tower}.encoder.layers.{depth}"
        qkv = [graph.layer(f"{at}.self_attn.{n}_proj") for n in "qkv"]
        out = graph.layer(f"{at}.self_attn.out_proj")
        x, _ = graph.attention_block(x, f"{at}.layer_norm1", qkv, out)
        up, down = graph.layer(f"{at}.mlp.fc1"), graph.layer(f"{at}.mlp.fc2")
        x = graph.mlp_block(x, f"{at}.layer_norm2", up, "FastGelu", down, by_token=True)
    return x


def _fit_positions(positions: Array, model: Checkpoint) -> Array:
    """Resample a square grid of position vectors to the model's grid, bicubically."""
    trained, wanted = round(len(positions) ** 0.5), model.side // model.patch
    line = cv2.resize(np.eye(trained), (trained, wanted), interpolation=cv2.INTER_CUBIC)
    return np.kron(line, line) @ positions


def _leaf_pooling(model: Checkpoint) -> Array:
    line = averaging_matrix(model.side // model.patch, GRID)
    return np.kron(line, line).reshape(LEAVES, -1)


def _image_graph(graph: Graph, model: Checkpoint, output: str) -> bytes:
    shape = [(model.side // model.patch) ** 2, 3 * model.patch**2]
    return graph.serialize(TensorProto.UINT8, shape, output)


TOWERS: dict[str, dict[str, Callable[[Graph, Checkpoint], bytes]]] = {
    "dinov2": {IMAGE: dinov2_image},
    "siglip": {IMAGE: siglip_image, TEXT: siglip_text},
}
