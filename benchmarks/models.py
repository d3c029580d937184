"""Each model in int8 against float, on this CPU and on one without VNNI, and search by words."""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.harness import DATA, LABELLED, Figure, images, indexed, median_seconds, scratch
from lookalike.arrays import unit
from lookalike.descriptors.models import TextModel
from lookalike.descriptors.models.builtin import MODELS, Checkpoint
from lookalike.descriptors.models.runtime import open_model
from lookalike.images.decode import decode

CLASSES = sorted(path.name for path in (DATA / "wang").iterdir())
EMULATED = 6


def embeddings(model: Checkpoint, count: int, *, exact: bool = False) -> np.ndarray:
    """Of images from all six sets, followed by those of words if the model reads them."""
    paths = [images(name)[37 * n % 400] for n in range(count) for name in LABELLED][:count]
    with scratch() as folder:
        opened = open_model(model)
        opened = type(opened)(replace(model, float_layers="."), folder) if exact else opened
        vectors = list(opened.embed([decode(path).pixels for path in paths])[:, 0])
        if isinstance(opened, TextModel):
            vectors += [opened.embed_text(name) for name in CLASSES[: count // 3]]
    return unit(np.array(vectors))


def on_haswell(model: Checkpoint) -> np.ndarray:
    with scratch() as folder:
        script = [sys.executable, "-m", "benchmarks.models", model.name, folder / "out.npy"]
        subprocess.run(["qemu-x86_64", "-cpu", "Haswell", *script], check=True, capture_output=True)
        return np.load(folder / "out.npy")


def run() -> Iterator[Figure]:
    pixels = decode(images("wang")[0]).pixels
    for model in MODELS.values():
        cosines = (embeddings(model, 60) * embeddings(model, 60, exact=True)).sum(axis=1)
        cost = median_seconds(open_model(model).embed, [[pixels]] * 20)
        yield Figure(
            f"{model.name}: cosine of int8 to float",
            cosines.mean(),
            at_least=0.985,
            note=f"worst {cosines.min():.3f}; {cost * 1000:.0f} ms an image",
        )
        if shutil.which("qemu-x86_64"):
            cosines = (on_haswell(model) * embeddings(model, EMULATED, exact=True)).sum(axis=1)
            yield Figure(
                f"{model.name}: on an emulated Haswell",
                cosines.mean(),
                at_least=0.985,
                note=f"worst {cosines.min():.3f}",
            )
    wang = indexed("wang", model="siglip2-base")
    precision = [
        np.mean([hit.path.parent.name == name for hit in wang.search(text=name)])
        for name in CLASSES
    ]
    yield Figure(
        "Precision at 20 of wang's class names",
        np.mean(precision),
        at_least=0.9,
        note=f"worst {min(precision):.2f}",
    )


if __name__ == "__main__":
    np.save(Path(sys.argv[2]), embeddings(MODELS[sys.argv[1]], EMULATED))
