"""Turning the publisher's files into cached graphs."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import onnx
from safetensors import safe_open

from lookalike.descriptors.models.architectures import TOWERS
from lookalike.descriptors.models.builtin import TOKENIZER, WEIGHTS, Checkpoint
from lookalike.descriptors.models.download import fetch
from lookalike.descriptors.models.graph import Graph
from lookalike.errors import writing_to
from lookalike.system import replacing


def build(model: Checkpoint, folder: Path) -> None:
    """Write everything that the model needs into ``folder``, the image graph last."""
    folder.mkdir(parents=True, exist_ok=True)
    if TOKENIZER in model.files:
        with replacing(folder / TOKENIZER) as scratch:
            shutil.copyfile(fetch(model, TOKENIZER), scratch)
    for tower in reversed(TOWERS[model.architecture]):
        _save(build_graph(model, tower), folder / f"{tower}.onnx")


def _save(graph: bytes, path: Path) -> None:
    """The numbers go in a file of their own, which ONNX Runtime maps instead of parsing."""
    numbers = path.with_suffix(".data")
    with writing_to(path.parent), TemporaryDirectory(dir=path.parent) as draft:
        onnx.save(
            onnx.load_from_string(graph),
            Path(draft, path.name),
            save_as_external_data=True,
            location=numbers.name,
        )
        path.unlink(missing_ok=True)  # An older graph must never meet the new numbers.
        for file in numbers, path:
            with replacing(file) as scratch:
                shutil.copyfile(Path(draft, file.name), scratch)


def build_graph(model: Checkpoint, tower: str) -> bytes:
    with safe_open(fetch(model, WEIGHTS), "numpy") as checkpoint:
        graph = Graph(checkpoint.get_tensor, model.float_layers)
        return TOWERS[model.architecture][tower](graph, model)
