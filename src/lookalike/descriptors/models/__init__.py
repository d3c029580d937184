"""Neural models: what one must offer, and how its output becomes a descriptor."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

import numpy as np

from lookalike.arrays import Array, Pixels
from lookalike.descriptors.features import Description, Descriptor, FeatureGroup

# The mean patch token beside the embedding. More helps scenes and surfaces, and hurts objects.
PATCH_WEIGHT = 0.2


class Model(Protocol):
    @property
    def id(self) -> str:
        """A name and version, which changes whenever the vectors do."""

    def embed(self, batch: Sequence[Pixels]) -> Array:
        """Shape ``(images, 17, width)``: the embedding, then the patch tokens pooled to 4x4."""


@runtime_checkable
class TextModel(Protocol):
    def embed_text(self, words: str) -> Array:
        """A vector that is comparable with the images' embeddings."""


def as_descriptor(model: Model, width: int) -> Descriptor:
    """Its vector is the embedding beside the mean of the leaves. Only directions are kept."""

    def describe(pixels: Pixels) -> Description:
        (output,) = model.embed([pixels])
        vector = np.concatenate([_to_int8(output[0]), _to_int8(output[1:].mean(axis=0))])
        return Description(model.id, vector, _to_int8(output[1:]))

    embedding, patches = (
        FeatureGroup(name, ("subject",), width, 0, width**-0.5, weight, weight, is_neural=True)
        for name, weight in (("embedding", 1), ("patches", PATCH_WEIGHT))
    )
    return Descriptor(model.id, "i1", (embedding, patches), (embedding,), describe)


def _to_int8(values: Array) -> Array:
    return np.round(values * (127 / np.abs(values).max())).astype(np.int8)
