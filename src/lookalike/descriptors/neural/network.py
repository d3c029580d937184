"""Running a model on an image or on words."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from lookalike.arrays import Array, Pixels, unit
from lookalike.descriptors.description import Description
from lookalike.descriptors.neural.models import TOKENIZER, Model
from lookalike.images.picture import resize
from lookalike.machine import cache_folder

T = TypeVar("T")


class Network:
    """An image tower. It takes one image a call, because int8 scales by the whole input."""

    def __init__(self, model: Model, graph: Path | bytes) -> None:
        self.model = model
        self._session = _open_session(graph)

    def run(self, pixels: Pixels) -> Array:
        """The embedding, followed by the 16 leaves."""
        side, patch = self.model.side, self.model.patch
        grid = side // patch
        patches = resize(pixels, side, side).reshape(grid, patch, grid, patch, 3).swapaxes(1, 2)
        return self._session.run(None, {"input": patches.reshape(1, grid * grid, -1)})[0][0]

    def describe(self, pixels: Pixels) -> Description:
        """The vector is the embedding beside the mean of the leaves. Only directions are kept."""
        output = self.run(pixels)
        embedding, leaves = output[0], output[1:]
        vector = np.concatenate([_to_int8(embedding), _to_int8(leaves.mean(axis=0))])
        return Description(self.model.version, vector, _to_int8(leaves))


class TextNetwork:
    def __init__(self, graph: Path | bytes, tokenizer: Path) -> None:
        from sentencepiece import SentencePieceProcessor

        self._session = _open_session(graph)
        self._tokenizer = SentencePieceProcessor(model_proto=tokenizer.read_bytes())

    def run(self, words: str) -> Array:
        """A unit vector, comparable with the image tower's embedding."""
        ids = np.zeros(self._session.get_inputs()[0].shape, np.int64)
        tokens = [*self._tokenizer.encode(words.lower())[: ids.size - 1], self._tokenizer.eos_id()]
        ids[0, : len(tokens)] = tokens
        return unit(self._session.run(None, {"input": ids})[0][0, 0])


@cache
def load_network(model: Model) -> Network:
    return _from_cache(model, lambda folder: Network(model, folder / "image.onnx"))


@cache
def load_text_network(model: Model) -> TextNetwork:
    return _from_cache(model, lambda folder: TextNetwork(folder / "text.onnx", folder / TOKENIZER))


def _from_cache(model: Model, load: Callable[[Path], T]) -> T:
    """Load from the cache. If that is missing or damaged, one process builds it for all."""
    folder = cache_folder() / "models" / model.version
    with suppress(Exception):
        return load(folder)
    from filelock import FileLock

    from lookalike.descriptors.neural.weights import build

    with FileLock(cache_folder() / f"{model.version}.lock"):
        with suppress(Exception):
            return load(folder)
        build(model, folder)
    return load(folder)


def _open_session(graph: Path | bytes) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # Images run side by side, which scales better than layers do.
    # The graph is fused already. The optimiser would add SkipLayerNormalization, which is slower.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def _to_int8(values: Array) -> Array:
    return np.round(values * (127 / np.abs(values).max())).astype(np.int8)
