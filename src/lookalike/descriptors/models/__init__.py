"""Neural models: what one must offer, and how its output becomes a description."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol, runtime_checkable

import numpy as np

from lookalike.arrays import Array, Pixels
from lookalike.descriptors.features import NO_LEAVES, FeatureGroup

# The mean patch token beside the embedding. More helps scenes and surfaces, and hurts objects.
PATCH_WEIGHT = 0.2
# The embedding that words add, beside the index's own. More helps kinds of object, and hurts
# surfaces. It has this weight where its unit vectors have this variance, as everyday photos do.
WORDS_WEIGHT, WORDS_VARIANCE = 1.5, 0.45


@runtime_checkable
class Model(Protocol):
    @property
    def id(self) -> str:
        """A name and version, which changes whenever the vectors do."""

    def embed(self, batch: Sequence[Pixels]) -> Array:
        """Shape ``(images, width)``, or with patch tokens ``(images, 17, width)``.

        The 17 are the embedding, then the patch tokens pooled to 4x4, in reading order.
        """


@runtime_checkable
class TextModel(Protocol):
    def embed_text(self, words: str) -> Array:
        """A vector that is comparable with the images' embeddings."""


def neural_group(name: str, width: int, weight: float) -> FeatureGroup:
    return FeatureGroup(name, ("subject",), width, 0, width**-0.5, weight, weight, is_neural=True)


def words_group(name: str, width: int) -> FeatureGroup:
    spread = (WORDS_VARIANCE / width) ** 0.5
    return replace(neural_group(name, width, WORDS_WEIGHT), spread=spread, keeps_scale=True)


def vector_and_leaves(output: Array, *, has_patches: bool) -> tuple[Array, Array]:
    """The vector is the embedding beside the mean of the leaves. Only directions are kept."""
    embedding = _to_int8(np.atleast_2d(output)[0])
    if not has_patches:
        return embedding, NO_LEAVES
    return np.concatenate([embedding, _to_int8(output[1:].mean(axis=0))]), _to_int8(output[1:])


def _to_int8(values: Array) -> Array:
    return np.round(values * (127 / (np.abs(values).max() or 1))).astype(np.int8)
