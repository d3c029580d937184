"""A GPU against all cores, and all cores against one. It needs no download and no data.

python -m benchmarks.gpu [IMAGES [LAYERS]]

The weights are random and the images are noise, which changes no time. Fewer layers serve only to
try the benchmark out on a software GPU.
"""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np

from benchmarks.harness import LOOKALIKE, Figure, scratch, seconds
from lookalike.descriptors.models import architectures
from lookalike.descriptors.models.builtin import DEFAULT_MODEL, MODELS, WORDS, Checkpoint
from lookalike.descriptors.models.graph import Graph
from lookalike.descriptors.models.runtime import FLOAT, IMAGE
from lookalike.system import default_workers

CORES = default_workers()
# Enough that a GPU's start, which takes seconds, does not decide the ratio.
IMAGES = 2000 * CORES
# One worker gets this share of the images, and rates are compared.
PARTS = 8


def random_tensor(model: Checkpoint, name: str) -> np.ndarray:
    width, grid = model.width, (model.side // model.patch) ** 2
    shapes = {
        r"(projection|patch_embedding)\.weight": (width, 3, model.patch, model.patch),
        "position_embeddings": (1, 1 + grid, width),
        "position_embedding": (grid, width),
        "cls_token|probe": (1, 1, width),
        "in_proj_weight": (3 * width, width),
        "in_proj_bias": (3 * width,),
        r"fc1\.weight": (4 * width, width),
        r"fc1\.bias": (4 * width,),
        r"fc2\.weight": (width, 4 * width),
        "bias$": (width,),
    }
    if re.search(r"norm\d?\.weight|lambda1", name):
        return np.ones(width, np.float32)
    shape = next((each for key, each in shapes.items() if re.search(key, name)), (width, width))
    return np.random.default_rng([*name.encode()]).standard_normal(shape, np.float32) / 50


def write_models(cache: Path, layers: int) -> None:
    for model in MODELS[DEFAULT_MODEL], WORDS:
        (folder := cache / "models" / model.version).mkdir(parents=True)
        for name in IMAGE, FLOAT:
            graph = Graph(partial(random_tensor, model), model.float_layers, for_gpu=name == FLOAT)
            with patch.object(architectures, "DEPTH", layers):
                built = architectures.TOWERS[model.architecture][IMAGE](graph, model)
            (folder / f"{name}.onnx").write_bytes(built)


def write_images(folder: Path, count: int) -> None:
    """Cut from one picture. They are as large as wang's photos, in pixels and about in bytes."""
    dice = np.random.default_rng(0)
    layers = [cv2.resize(dice.normal(size=(2**n, 2**n, 3)), (2048, 2048)) for n in range(3, 11)]
    picture = (128 + 20 * sum(layers)).clip(0, 255).astype(np.uint8)
    for number, (y, x) in enumerate(dice.integers(0, 1600, (count, 2))):
        (part := folder / str(number % PARTS)).mkdir(parents=True, exist_ok=True)
        data = cv2.imencode(
            ".jpg", picture[y : y + 256, x : x + 384], [cv2.IMWRITE_JPEG_QUALITY, 85]
        )
        (part / f"{number}.jpg").write_bytes(data[1].tobytes() + str(number).encode())


def run(count: int = IMAGES, layers: int = architectures.DEPTH) -> Iterator[Figure]:
    with scratch() as work:
        environment = {**os.environ, "LOOKALIKE_CACHE": str(work / "cache"), "HF_HUB_OFFLINE": "1"}
        write_models(work / "cache", layers)
        write_images(photos := work / "photos", count)

        def rate(name: str, folder: Path, *options: object) -> float:
            """Images a second, for the whole process. A warning would mean that the GPU gave up."""
            line = [*LOOKALIKE, "index", folder, "--index", work / name, *map(str, options)]
            call = partial(subprocess.run, line, env=environment, capture_output=True, text=True)
            runs = []
            taken = seconds(lambda: runs.append(call()))
            if runs[0].returncode or "Warning" in runs[0].stderr:
                sys.exit(runs[0].stderr)
            return len([*folder.rglob("*.jpg")]) / taken

        def ratio(name: str, fast: float, slow: float, target: float | None) -> Figure:
            note = f"{fast:,.1f} images a second, against {slow:,.1f}"
            return Figure(name, fast / slow, "×", at_least=target, note=note)

        one = rate("one", photos / "0", "--device", "cpu", "--workers", 1)
        cores = rate("cpu", photos, "--device", "cpu")
        yield ratio(f"`index`: {CORES} workers against one", cores, one, 0.75 * CORES)
        on_gpu = rate("default", photos, "--device", "gpu")
        yield ratio(f"`index`: the GPU against {CORES} cores", on_gpu, cores, None)
        shutil.copytree(work / "cpu", work / "gpu")
        fast, slow = (rate(each, photos, "--words", "--device", each) for each in ("gpu", "cpu"))
        yield ratio(f"`index --words`: the GPU against {CORES} cores", fast, slow, 5)


if __name__ == "__main__":
    print("| gpu | Measured | Target | Beside |\n|---|---|---|---|")
    for figure in run(*map(int, sys.argv[1:])):
        print(figure, flush=True)
