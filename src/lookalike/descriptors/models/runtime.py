"""The built-in models, run by ONNX Runtime from graphs in the cache."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from lookalike.arrays import Array, Pixels, unit
from lookalike.descriptors.models.builtin import TOKENIZER, Checkpoint
from lookalike.errors import DamagedError, LookalikeError, is_out_of_memory
from lookalike.images.picture import resize
from lookalike.system import cache_folder, lock

IMAGE, TEXT, FLOAT = "image-2", "text-2", "float-2"
"""The graphs' names in the cache. New names bring a faster graph to those who have an older one."""


class OnnxModel:
    def __init__(self, checkpoint: Checkpoint, folder: Path | None = None) -> None:
        """``folder`` holds the graphs, and is filled from the checkpoint on first use."""
        self.checkpoint, self.id = checkpoint, checkpoint.version
        self._folder = folder or cache_folder() / "models" / self.id
        self.remote: Callable[[Array], Array] | None = None
        """Embeds one image's patches in another process, for as long as that answers."""

    @property
    def is_built(self) -> bool:
        return (self._folder / f"{IMAGE}.onnx").exists()

    def embed(self, batch: Sequence[Pixels]) -> Array:
        if self.remote:
            try:
                return np.array([self.remote(self.patches(pixels)) for pixels in batch])
            except OSError, EOFError:
                self.remote = None
        run = self._image_tower.run
        return np.array([run(None, {"input": self.patches(each)[None]})[0][0] for each in batch])

    def patches(self, pixels: Pixels) -> Array:
        """A graph's input for one image: ``(patches, 3 * patch ** 2)``."""
        side, patch = self.checkpoint.side, self.checkpoint.patch
        grid = side // patch
        rows = resize(pixels, side, side).reshape(grid, patch, grid, -1)
        return rows.swapaxes(1, 2).reshape(grid * grid, -1)

    def float_graph(self) -> tuple[Path, Any]:
        """The graph for a GPU, which is built when first asked for, and its session on the CPU."""
        return self._load(f"{FLOAT}.onnx", lambda path: (path, _open_session(path)))

    @cached_property
    def _image_tower(self) -> Any:
        return self._load(f"{IMAGE}.onnx", _open_session)

    def _load[T](self, name: str, load: Callable[[Path], T]) -> T:
        """If the file is missing or damaged, one process builds the folder for all."""
        path = self._folder / name
        try:
            with suppress(DamagedError):
                return load(path)
            from lookalike.descriptors.models.weights import build  # It imports onnx.

            with lock(cache_folder() / f"{self.id}.lock"):
                with suppress(DamagedError):
                    return load(path)
                build(self.checkpoint, self._folder, for_gpu=path.stem == FLOAT)
            return load(path)
        except (ImportError, MemoryError) as error:
            raise LookalikeError(f"The model {self.id} cannot be loaded: {error!r}.") from error


class OnnxTextModel(OnnxModel):
    def embed_text(self, words: str) -> Array:
        session, tokenizer = self._text_tower
        ids = np.zeros(session.get_inputs()[0].shape, np.int64)
        tokens = [*tokenizer.encode(words.lower())[: ids.size - 1], tokenizer.eos_id()]
        ids[0, : len(tokens)] = tokens
        return unit(session.run(None, {"input": ids})[0][0, 0])

    @cached_property
    def _text_tower(self) -> tuple[Any, Any]:
        return self._load(f"{TEXT}.onnx", _open_session), self._load(TOKENIZER, _open_tokenizer)


@cache
def open_model(checkpoint: Checkpoint) -> OnnxModel:
    return (OnnxTextModel if TOKENIZER in checkpoint.files else OnnxModel)(checkpoint)


def session_options() -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # Images run side by side, which scales better than layers do.
    # The graph is fused already. The optimiser would add SkipLayerNormalization, which is slower.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    return options


def _open_session(graph: Path) -> Any:
    import onnxruntime
    from onnxruntime.capi import onnxruntime_pybind11_state as faults

    options = session_options()
    if graph.stem != IMAGE:  # The others run once or twice, which would not repay the packing.
        options.add_session_config_entry("session.disable_prepacking", "1")
    kinds = "NoSuchFile InvalidProtobuf InvalidArgument InvalidGraph Fail RuntimeException"
    try:
        return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    except tuple(getattr(faults, kind) for kind in kinds.split()) as error:
        if is_out_of_memory(error):
            raise MemoryError(str(error)) from error
        raise DamagedError(f"Cannot load {graph}: {error}") from error


def _open_tokenizer(path: Path) -> Any:
    from sentencepiece import SentencePieceProcessor

    try:
        return SentencePieceProcessor(model_proto=path.read_bytes())
    except (FileNotFoundError, RuntimeError) as error:
        raise DamagedError(f"Cannot load {path}: {error}") from error
