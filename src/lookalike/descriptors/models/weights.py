"""Turning the publisher's files into cached graphs."""

import shutil
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import onnx
from safetensors import safe_open

from lookalike.descriptors.models.architectures import TOWERS
from lookalike.descriptors.models.builtin import TOKENIZER, WEIGHTS, Checkpoint
from lookalike.descriptors.models.download import fetch
from lookalike.descriptors.models.graph import Graph
from lookalike.descriptors.models.runtime import FLOAT, IMAGE, TEXT
from lookalike.errors import writing_to
from lookalike.system import replacing


def build(model: Checkpoint, folder: Path, *, for_gpu: bool = False) -> None:
    """Write what the CPU needs into ``folder``, the image graph last, or else the GPU's graph."""
    folder.mkdir(parents=True, exist_ok=True)
    _tidy(folder)
    if for_gpu:
        return _save(build_graph(model, IMAGE, for_gpu=True), folder / f"{FLOAT}.onnx")
    if TOKENIZER in model.files:
        with replacing(folder / TOKENIZER) as scratch:
            shutil.copyfile(fetch(model, TOKENIZER), scratch)
    for tower in reversed(TOWERS[model.architecture]):
        _save(build_graph(model, tower), folder / f"{tower}.onnx")


def _tidy(folder: Path) -> None:
    """Delete the graphs of older releases, and what a killed build has left."""
    for path in folder.iterdir():
        if path.is_dir():
            shutil.rmtree(path, ignore_errors=True)
        elif path.suffix in (".onnx", ".data") and path.stem not in (IMAGE, TEXT, FLOAT):
            with suppress(OSError):
                path.unlink()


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


def build_graph(model: Checkpoint, tower: str, *, for_gpu: bool = False) -> bytes:
    with safe_open(fetch(model, WEIGHTS), "numpy") as checkpoint:
        graph = Graph(checkpoint.get_tensor, model.float_layers, for_gpu=for_gpu)
        return TOWERS[model.architecture][tower](graph, model)
