"""Feature scaling: which groups each meaning of "similar" uses, and how they are joined."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from lookalike.arrays import Array, lengths, unit
from lookalike.descriptors.features import Descriptor, FeatureGroup, Features
from lookalike.descriptors.names import ASPECTS as ASPECTS
from lookalike.descriptors.names import refusal, selected, terms, unserved
from lookalike.errors import UsageError

# A group that `all` leaves out beside a model has this share of its weight when it is named.
NAMED_SHARE = 1 / 30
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
    def of(cls, descriptors: list[Descriptor], by: str, *, leaves: bool) -> Selection:
        if lacking := unserved(descriptors, by, leaves=leaves):
            raise UsageError(refusal(descriptors, lacking[0]))
        names, spans, end = terms(by), [], 0
        chosen = {
            d.id: [g for t in names for g in selected(d, t, leaves=leaves)] for d in descriptors
        }
        is_fused = any(group.is_neural for groups in chosen.values() for group in groups)
        for descriptor in sorted(descriptors, key=lambda each: not each.groups[0].is_neural):
            start = 0
            for group in descriptor.leaf_groups if leaves else descriptor.groups:
                source = slice(start, start := start + group.length)
                weight = group.weight_beside_model if is_fused else group.weight
                weight = weight or NAMED_SHARE * group.weight * (group.name in names)
                if weight and group in chosen[descriptor.id]:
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
    ) -> FeatureScaler:
        """From gathered ``values``, or without them from the groups' priors alone.

        The priors count as ``prior`` rows, and ``keeps_prior`` picks groups whose variance is not
        measured. A column's variance moves toward its group's mean by the share ``pooling``; in
        histograms and embeddings it moves all the way. Weights are raised to ``power``.
        """
        mean = selection.per_column(span.group.typical for span in selection)
        variance = selection.per_column(span.group.spread**2 for span in selection)
        if values is not None:
            priors = selection.per_column(prior * bool(span.group.spread) for span in selection)
            count = (len(values) + priors).clip(1)
            mean = (values.sum(axis=0) + priors * mean) / count
            measured = (np.square(values - mean).sum(axis=0) + priors * variance) / count
            for group, *_, columns in (span for span in selection if not keeps_prior(span.group)):
                own, share = measured[columns], max(pooling, group.is_neural or group.is_histogram)
                spread = group.spread or np.abs(mean[columns]) / 1000 + 1e-9
                least = 1e-8 if group.is_neural else (spread / 10) ** 2
                variance[columns] = np.maximum((1 - share) * own + share * own.mean(), least)
        total = sum(span.weight**power for span in selection)
        shares = selection.per_column(s.weight**power / total / s.group.length for s in selection)
        return cls(selection, mean, np.sqrt(shares / variance))

    def whitened(self, matrix: Array) -> FeatureScaler:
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
            if group.keeps_scale:
                continue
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

    def embed_vector(self, vector: Array) -> Array:
        """A vector of this space, or an image's embedding as one of its models gives it."""
        if not np.isfinite(vector).all() or not vector.any():
            raise UsageError("A vector must hold finite numbers, and not only zeros.")
        vector = unit(vector / np.abs(vector).max())
        if len(vector) == self.dimensions:
            return vector
        models = [span for span in self.selection if span.group.is_neural and not span.source.start]
        for span in models:
            if span.group.length == len(vector):
                return self.embed_text({span.descriptor: vector - self.mean[span.columns]})
        others = "".join(f", or an embedding of {span.group.length}" for span in models)
        raise UsageError(
            f"The vector has {len(vector)} values. "
            f"Give {self.dimensions}, as Collection.vectors does{others}."
        )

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
