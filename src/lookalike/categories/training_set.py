"""From the user's labels to the rows that the paper's SVM learns from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lookalike.arrays import Array, places_in_group
from lookalike.descriptors.features import Features
from lookalike.store.labels import StoredLabel
from lookalike.vectors.corpus import Corpus

# Training takes time with the square of the rows, so beyond this each category gives a sample.
MOST_ROWS, LEAST_KEPT = 4000, 10
# The weights of negatives that nobody labelled: members of an overlapping category, and arbitrary
# images from the collection.
LIKELY, ARBITRARY, ARBITRARY_IMAGES = 0.2, 0.01, 200


@dataclass(frozen=True)
class TrainingSet:
    """Rows to learn from. The arrays have a column for each category."""

    names: list[str]
    features: Features
    belongs: Array
    weights: Array
    """1 for what the user marked, less for what is only likely, 0 for what is unknown."""


def training_set(labels: Sequence[StoredLabel], corpus: Corpus) -> TrainingSet:
    """An image that belongs to a category is a negative for the others."""
    labels = _sampled(labels)
    names = sorted({label.category for label in labels})
    items = corpus.in_order(np.unique([label.view for label in labels]))
    row_of = {item: row for row, item in enumerate(items.tolist())}
    targets = np.zeros((len(items), len(names)), np.int8)
    for label in sorted(labels, key=lambda label: label.positive):
        targets[row_of[label.view], names.index(label.category)] = 1 if label.positive else -1
    belongs = targets > 0
    # A member of one category is surely not in another, unless the two are known to overlap.
    shared = belongs.T.astype(np.float32) @ belongs > 0
    overlaps = belongs.astype(np.float32) @ shared > 0
    implied = np.where(overlaps, LIKELY, belongs.any(axis=1, keepdims=True))
    weights = np.where(targets != 0, 1, implied)

    # A category that no other one opposes is shown what the rest of the collection looks like.
    is_alone = (weights * ~belongs == 1).sum(axis=0) == (targets < 0).sum(axis=0)
    arbitrary = corpus.items[: ARBITRARY_IMAGES * bool(is_alone.any())]
    arbitrary = arbitrary[~np.isin(arbitrary, items)]
    shape = len(arbitrary), len(names)
    return TrainingSet(
        names,
        corpus.features(np.append(items, arbitrary)),
        np.concatenate([belongs, np.zeros(shape, bool)]),
        np.concatenate([weights, np.broadcast_to(ARBITRARY * is_alone, shape)]),
    )


def _sampled(labels: Sequence[StoredLabel]) -> list[StoredLabel]:
    """At most about `MOST_ROWS` labels, taken evenly from the categories by the images' hashes."""
    ordered = sorted(labels, key=lambda label: (label.item, label.key))
    places = places_in_group(np.array([f"{label.positive} {label.category}" for label in ordered]))
    depth = max(LEAST_KEPT, np.sort(places)[:MOST_ROWS][-1])
    return [label for label, place in zip(ordered, places, strict=True) if place <= depth]
