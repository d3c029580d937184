"""Each model in int8, with and without VNNI, against float as on a GPU; and search by words."""

import subprocess
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.harness import (
    CAN_HIDE_VNNI,
    DATA,
    LABELLED,
    Figure,
    images,
    indexed,
    median_seconds,
    scratch,
    without_vnni,
)
from lookalike.arrays import unit
from lookalike.descriptors.models import TextModel
from lookalike.descriptors.models.builtin import MODELS, WORDS, Checkpoint
from lookalike.descriptors.models.runtime import open_model
from lookalike.images.decode import decode

CLASSES = sorted(path.name for path in (DATA / "wang").iterdir())
BY_VERSION = {model.version: model for model in [*MODELS.values(), WORDS]}
COUNT = 48


def embeddings(model: Checkpoint, *, exact: bool = False) -> np.ndarray:
    """Of images from all six sets, followed by those of words if the model reads them."""
    paths = [images(name)[37 * n % 400] for n in range(COUNT) for name in LABELLED][:COUNT]
    with scratch() as folder:
        opened = open_model(model)
        opened = type(opened)(replace(model, float_layers="."), folder) if exact else opened
        vectors = list(opened.embed([decode(path).pixels for path in paths])[:, 0])
        if isinstance(opened, TextModel):
            vectors += [opened.embed_text(name) for name in CLASSES]
    return unit(np.array(vectors))


def on_avx2(model: Checkpoint) -> np.ndarray:
    with scratch() as folder, without_vnni():
        script = [sys.executable, "-m", "benchmarks.models", model.version, folder / "out.npy"]
        subprocess.run(script, check=True, capture_output=True)
        return np.load(folder / "out.npy")


def run() -> Iterator[Figure]:
    pixels = decode(images("wang")[0]).pixels
    for version, model in BY_VERSION.items():
        exact = embeddings(model, exact=True)
        ways = {"with VNNI": embeddings, "without": on_avx2} if CAN_HIDE_VNNI else {"": embeddings}
        for way, embed in ways.items():
            cosines = (embed(model) * exact).sum(axis=1)
            name, note = f"{version}: cosine of int8 to float {way}", f"worst {cosines.min():.3f}"
            yield Figure(name, cosines.mean(), at_least=0.985, note=note)
        cost = median_seconds(open_model(model).embed, [[pixels]] * 20)
        yield Figure(f"{version}: an image on one core", cost * 1000, "ms")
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
    np.save(Path(sys.argv[2]), embeddings(BY_VERSION[sys.argv[1]]))
