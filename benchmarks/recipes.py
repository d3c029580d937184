"""The usual ways to compare images by a network alone, as peers for accuracy.

They run on this project's graphs of the publishers' weights.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from blake3 import blake3

from benchmarks.harness import WORK, generated
from lookalike.arrays import unit
from lookalike.descriptors.models.builtin import MODELS
from lookalike.descriptors.models.runtime import OnnxModel, open_model
from lookalike.images.decode import decode
from lookalike.progress import ignore
from lookalike.vectors.threads import on_all_cores

CENTRE = 224 / 256


@cache
def _float_dinov2() -> OnnxModel:
    whole = replace(
        MODELS["dinov2-small"], side=224, merging=None, pools_early=False, float_layers="."
    )
    return OnnxModel(whole, WORK / "dinov2-float")


def dinov2(pixels: np.ndarray) -> np.ndarray:
    """DINOv2-small in float32: the class token of a centre crop of 224 px."""
    side = round(min(pixels.shape[:2]) * CENTRE)
    y, x = ((length - side) // 2 for length in pixels.shape[:2])
    return _float_dinov2().embed([pixels[y : y + side, x : x + side]])[0, 0]


def siglip2(pixels: np.ndarray) -> np.ndarray:
    """SigLIP 2 base at 224 px, mostly in int8."""
    return open_model(MODELS["siglip2-base"]).embed([pixels])[0, 0]


def default_model(pixels: np.ndarray) -> np.ndarray:
    """The embedding that an index has, for peers that differ in what they do with it."""
    return open_model(MODELS["dinov2-small"]).embed([pixels])[0, 0]


RECIPES = {"DINOv2": dinov2, "SigLIP 2": siglip2, "Default model": default_model}


def embeddings(name: str, paths: Sequence[Path]) -> np.ndarray:
    """Unit vectors. Each file's is kept between runs."""
    folder = generated(f"embeddings-{RECIPES[name].__name__}", lambda _: None)

    def embedding(path: Path) -> np.ndarray:
        kept = folder / f"{blake3(path.read_bytes()).hexdigest(16)}.npy"
        if not kept.exists():
            np.save(kept, RECIPES[name](decode(path, 512 * 512).pixels))
        return np.load(kept)

    return unit(np.array(on_all_cores(name, embedding, paths, ignore)))
