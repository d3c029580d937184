"""The descriptors as a scikit-learn transformer."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from lookalike.arrays import Array, unit
from lookalike.descriptors import handcrafted
from lookalike.descriptors.describer import Describer
from lookalike.descriptors.features import FeatureGroup
from lookalike.errors import require_choice
from lookalike.images.decode import decode
from lookalike.images.picture import Source
from lookalike.system import default_workers

CHOICES = ("paper", "all", "color", "shape", "texture")


class ImageDescriptors(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Turns paths, bytes, PIL images or arrays into rows of descriptors. It learns nothing.

    ``by`` chooses among the hand-crafted descriptors, and a ``model`` adds its embedding. The
    columns have different scales, so follow it with a scaler.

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
        describer = Describer.of(self.model)
        describer.prepare()
        computes, models = [handcrafted.FEATURES[g] for g in self._groups()], describer.models

        def row(image: Source) -> Array:
            pixels = decode(image).pixels
            planes = handcrafted.Planes(pixels)
            parts = [compute(planes).ravel() for compute in computes]
            outputs = (np.atleast_2d(model.embed([pixels])[0]) for model in models)
            return np.concatenate(parts + [unit(output[0]) for output in outputs])

        with ThreadPoolExecutor(default_workers()) as threads:
            rows = list(threads.map(row, images))
        return np.array(rows, np.float32).reshape(-1, len(self.get_feature_names_out()))

    def get_feature_names_out(self, input_features: object = None) -> Array:
        groups = self._groups() + [d.groups[0] for d in Describer.of(self.model).descriptors[1:]]
        return np.array([f"{g.name}_{n}" for g in groups for n in range(g.length)], object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags

    def _groups(self) -> list[FeatureGroup]:
        require_choice("by", self.by, CHOICES)
        return [group for group in handcrafted.FEATURES if group.serves(self.by)]
