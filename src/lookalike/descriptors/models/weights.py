"""Getting the publisher's files, and turning them into cached graphs."""

import hashlib
import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import onnx
from safetensors import safe_open

from lookalike.descriptors.models.architectures import TOWERS
from lookalike.descriptors.models.builtin import TOKENIZER, WEIGHTS, Checkpoint
from lookalike.descriptors.models.graph import Graph
from lookalike.errors import LookalikeError, writing_to
from lookalike.system import absolute, replacing

PROBE_SECONDS = 8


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


def fetch(model: Checkpoint, name: str) -> Path:
    supplied = os.environ.get("LOOKALIKE_WEIGHTS")
    path = absolute(supplied) / model.name / name if supplied else _download(model, name)
    if not path.is_file():
        raise LookalikeError(f"{path} does not exist. {_advice(model)}")
    with path.open("rb") as file:
        if hashlib.file_digest(file, "sha256").hexdigest() != model.files[name]:
            raise LookalikeError(
                f"{path} is damaged or is not the file of {model.name}. Delete it. {_advice(model)}"
            )
    return path


def _download(model: Checkpoint, name: str) -> Path:
    import huggingface_hub as hub

    cached = hub.try_to_load_from_cache(model.repository, name, revision=model.revision)
    if isinstance(cached, str):
        return Path(cached)
    try:
        # The download retries for half a minute. One plain request fails at once.
        hub.get_hf_file_metadata(
            hub.hf_hub_url(model.repository, name, revision=model.revision), timeout=PROBE_SECONDS
        )
        return Path(hub.hf_hub_download(model.repository, name, revision=model.revision))
    except Exception as error:  # The hub client's errors depend on its version and HTTP library.
        cause = getattr(error, "strerror", None) or "is this machine offline?"
        raise LookalikeError(
            f"The model {model.name} could not be downloaded ({cause}). {_advice(model)}"
        ) from error


def _advice(model: Checkpoint) -> str:
    return (
        "To work without a model, use --model none. "
        f"To supply it, copy {' and '.join(model.files)} "
        f"from https://huggingface.co/{model.repository} into FOLDER/{model.name}/ "
        "and set LOOKALIKE_WEIGHTS=FOLDER."
    )
