"""Feature scaling: which groups each meaning of "similar" uses, and how they are joined."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from lookalike.arrays import Array, lengths, unit
from lookalike.descriptors.features import Descriptor, FeatureGroup, Features
from lookalike.errors import UsageError, require_choice

ASPECTS = ("all", "subject", "color", "shape", "texture", "paper")
# Standardised values stop at this many deviations, so that one outlier cannot drown the rest.
CLIP = 3
# Hand-crafted values matter by their size as well as their direction. A constant coordinate keeps
# the size once the vector has length one. Larger makes all scores crowd toward 1.
BIAS = 0.5


class Span(NamedTuple):
    """A chosen group, and its columns in its descriptor's array and in the joined one."""

    group: FeatureGroup
    weight: float
    descriptor: str
    source: slice
    columns: slice


@dataclass(frozen=True)
class Selection:
    """The feature groups in use, neural ones first."""

    spans: list[Span]

    @classmethod
    def of(cls, descriptors: list[Descriptor], by: str, *, leaves: bool) -> "Selection":
        require_choice("by", by, ASPECTS)
        models = [each for each in descriptors if each.groups[0].is_neural]
        if by == "subject" and not models:
            raise UsageError(
                "--by subject needs a model. Run: lookalike index FOLDER --model dinov2-small"
            )
        is_fused, spans, end = any(each.groups[0].serves(by) for each in models), [], 0
        for descriptor in sorted(descriptors, key=lambda each: each not in models):
            start = 0
            for group in descriptor.leaf_groups if leaves else descriptor.groups:
                source = slice(start, start := start + group.length)
                weight = group.weight_beside_model if is_fused else group.weight
                if weight and group.serves(by):
                    spans.append(
                        Span(
                            group,
                            weight,
                            descriptor.id,
                            source,
                            slice(end, end := end + group.length),
                        )
                    )
        return cls(spans)

    def __iter__(self) -> Iterator[Span]:
        return iter(self.spans)

    def gather(self, features: Features, *, normalize: bool = True) -> Array:
        """Shape ``(rows, columns)``, as float32. Each neural group is given length one."""
        values = np.empty((len(features), self.spans[-1].columns.stop), np.float32)
        for group, _, descriptor, source, columns in self:
            values[:, columns] = features.arrays[descriptor][:, source]
            if group.is_neural and normalize:
                values[:, columns] /= lengths(values[:, columns]).clip(1e-12)[:, None]
        return values

    def per_column(self, values: Iterable[float]) -> Array:
        """One value for each group, repeated over its columns."""
        return np.repeat(np.fromiter(values, np.float32), [span.group.length for span in self])


@dataclass(frozen=True)
class FeatureScaler:
    """Standardises each column, and shares a total variance of one among the groups by weight."""

    selection: Selection
    mean: Array
    gain: Array
    mixing: Array | None = None
    """Whitens the last columns, as many as it has rows."""

    @classmethod
    def fit(
        cls,
        selection: Selection,
        values: Array | None = None,
        *,
        prior: int = 0,
        pooling: float = 0,
        power: float = 1,
        keeps_prior: Callable[[FeatureGroup], bool] = lambda _: False,
    ) -> "FeatureScaler":
        """From gathered ``values``, or without them from the groups' priors alone.

        The priors count as ``prior`` rows, and ``keeps_prior`` picks groups whose variance is not
        measured. A column's variance moves toward its group's mean by the share ``pooling``; in
        histograms and embeddings it moves all the way. Weights are raised to ``power``.
        """
        mean = selection.per_column(span.group.typical for span in selection)
        variance = selection.per_column(span.group.spread**2 for span in selection)
        if values is not None:
            count = len(values) + prior
            mean = (values.sum(axis=0) + prior * mean) / count
            measured = (np.square(values - mean).sum(axis=0) + prior * variance) / count
            for group, *_, columns in (span for span in selection if not keeps_prior(span.group)):
                own, share = measured[columns], max(pooling, group.is_neural or group.is_histogram)
                least = 1e-8 if group.is_neural else (group.spread / 10) ** 2
                variance[columns] = np.maximum((1 - share) * own + share * own.mean(), least)
        total = sum(span.weight**power for span in selection)
        shares = selection.per_column(s.weight**power / total / s.group.length for s in selection)
        return cls(selection, mean, np.sqrt(shares / variance))

    def whitened(self, matrix: Array) -> "FeatureScaler":
        return replace(self, mixing=matrix.astype(np.float32))

    @property
    def has_bias(self) -> bool:
        return not self.selection.spans[0].group.is_neural

    @property
    def dimensions(self) -> int:
        """Of the results of `project` and `embed`."""
        return len(self.mean) + self.has_bias

    def transform(self, values: Array, *, in_place: bool = False) -> Array:
        values = np.subtract(values, self.mean, out=values if in_place else None)
        values *= self.gain
        if self.mixing is not None and (count := len(self.mixing)):
            values[:, -count:] = values[:, -count:] @ self.mixing
        return values

    def project(self, features: Features) -> Array:
        """An affine map, so that the mean of some leaves goes to the mean of their projections."""
        return self._biased(
            self.transform(self.selection.gather(features, normalize=False), in_place=True)
        )

    def embed(self, features: Features) -> Array:
        """Unit vectors of whole images, whose dot product is their similarity."""
        values = self.transform(self.selection.gather(features), in_place=True)
        total = sum(span.weight for span in self.selection)
        for group, weight, *_, columns in self.selection:
            part, length = values[:, columns], (weight / total) ** 0.5
            if group.is_neural:
                part *= length / lengths(part).clip(1e-12)[:, None]
            elif not group.is_histogram:
                limit = CLIP * length / group.length**0.5
                part.clip(-limit, limit, out=part)
        values = self._biased(values)
        values /= lengths(values).clip(1e-12)[:, None]
        return values

    def embed_text(self, embeddings: dict[str, Array]) -> Array:
        """Text embeddings by model, as a direction among those models' image embeddings."""
        direction = np.zeros(self.dimensions, np.float32)
        for span in self.selection:
            if span.descriptor in embeddings and not span.source.start:
                direction[span.columns] = embeddings[span.descriptor]
        return unit(direction)

    def _biased(self, values: Array) -> Array:
        return np.pad(values, ((0, 0), (0, 1)), constant_values=BIAS) if self.has_bias else values


def whitening(rows: Array, damping: float) -> Array:
    """The ZCA matrix of centred rows, with ``damping`` times the mean variance added to each.

    ZCA keeps the original axes, so the matrix changes little when the sample does.
    """
    variances, axes = np.linalg.eigh(rows.T @ rows)
    relative = variances.clip(0) / (variances.mean() + 1e-12)
    return axes * ((1 + damping) / (relative + damping)) ** 0.5 @ axes.T


def gaussian_kernel(first: Array, second: Array, gamma: float) -> Array:
    """exp(-gamma ‖x - y‖²), of shape ``(first, second)``."""
    squares = (
        np.square(lengths(first))[:, None] + np.square(lengths(second)) - 2 * (first @ second.T)
    )
    return np.exp(-gamma * squares.clip(0))
