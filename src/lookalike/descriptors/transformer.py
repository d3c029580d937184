"""The descriptors as a scikit-learn transformer."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from lookalike.arrays import Array, unit
from lookalike.descriptors import handmade
from lookalike.descriptors.describer import Describer
from lookalike.descriptors.neural.network import load_network
from lookalike.errors import require_choice
from lookalike.images.decode import Source, decode
from lookalike.machine import default_workers

CHOICES = ("paper", "all", "color", "shape", "texture")


class ImageDescriptors(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Turns paths, bytes, PIL images or arrays into rows of descriptors. It learns nothing.

    ``by`` chooses among the hand-made descriptors, and a ``model`` adds its embedding. The columns
    have different scales, so follow it with a scaler.

    >>> images = [np.zeros((8, 8, 3), np.uint8)]
    >>> ImageDescriptors(by="texture").fit_transform(images).shape
    (1, 7)
    """

    def __init__(self, *, by: str = "paper", model: str = "none") -> None:
        self.by = by
        self.model = model

    def fit(self, images: Iterable[Source], y: object = None) -> Self:
        return self

    def transform(self, images: Iterable[Source]) -> Array:
        describer = Describer(self.model)
        describer.prepare()
        descriptors, model = self._descriptors(), describer.model

        def row(image: Source) -> Array:
            pixels = decode(image).pixels
            planes = handmade.Planes(pixels)
            parts = [descriptor.compute(planes).ravel() for descriptor in descriptors]
            if model:
                parts.append(unit(load_network(model).run(pixels)[0]))
            return np.concatenate(parts)

        with ThreadPoolExecutor(default_workers()) as threads:
            rows = list(threads.map(row, images))
        return np.array(rows, np.float32).reshape(-1, len(self.get_feature_names_out()))

    def get_feature_names_out(self, input_features: object = None) -> Array:
        parts = [(descriptor.name, descriptor.length) for descriptor in self._descriptors()]
        parts.append(("embedding", Describer(self.model).neural_width))
        return np.array([f"{name}_{n}" for name, length in parts for n in range(length)], object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags

    def _descriptors(self) -> list[handmade.Descriptor]:
        require_choice("by", self.by, CHOICES)
        return [descriptor for descriptor in handmade.DESCRIPTORS if descriptor.serves(self.by)]
