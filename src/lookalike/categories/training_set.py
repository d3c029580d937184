"""From the user's labels to the rows that a classifier learns from."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lookalike.arrays import Array, places_in_group
from lookalike.descriptors import handcrafted
from lookalike.descriptors.features import Features
from lookalike.errors import LookalikeError
from lookalike.images.box import Box
from lookalike.store.labels import StoredLabel
from lookalike.vectors.corpus import Corpus
from lookalike.vectors.spaces import image_sample, leaf_sample
from lookalike.vectors.windows import RECTANGLES, SQUARES, overlaps

LEAST_LABELS = 2
# Training takes time with the square of the rows, so beyond this each category gives a sample.
MOST_ROWS = 4000
# The weights of negatives that nobody labelled: parts of an image outside its boxes, members of an
# overlapping category, and arbitrary images from the collection.
LIKELY, ARBITRARY = 0.2, 0.01
UNBOXED_WINDOWS, ARBITRARY_IMAGES, ARBITRARY_WINDOWS = 12, 200, 800


@dataclass(frozen=True)
class TrainingSet:
    """Rows to learn from. The arrays have a column for each category."""

    names: list[str]
    features: Features
    groups: Array
    """Rows of one group, such as the windows of one image, are held out together."""
    belongs: Array
    weights: Array
    """1 for what the user marked, less for what is only likely, 0 for what is unknown."""


def check_labels(labels: Sequence[StoredLabel]) -> None:
    """Say why these labels cannot be trained on, if they cannot."""
    if not labels:
        raise LookalikeError(
            "There are no labels on images in this collection. Add some with: "
            "lookalike label FOLDER CATEGORY IMAGE..., or lookalike label FOLDER --from-folders"
        )
    counts = Counter(label.category for label in labels if label.positive)
    names = sorted({label.category for label in labels})
    if few := [f"{name!r} has {counts[name]}" for name in names if counts[name] < LEAST_LABELS]:
        raise LookalikeError(
            f"Too few labels: a category needs at least {LEAST_LABELS} right examples, and "
            f"{', '.join(few[:5])}. StoredLabel more, or remove the category."
        )
    if len(names) == 1 and all(label.positive and not label.box for label in labels):
        raise LookalikeError(
            f"There is a single category, {names[0]!r}, and nothing to tell it from. "
            "StoredLabel a second category, or mark some images as wrong with --not."
        )


def of_images(labels: Sequence[StoredLabel], names: list[str], corpus: Corpus) -> TrainingSet:
    """Whole images. One that belongs to a category is a negative for the others."""
    labels = _sampled(labels)
    items = corpus.in_order(np.unique([label.view for label in labels]))
    row_of = {item: row for row, item in enumerate(items.tolist())}
    targets = np.zeros((len(items), len(names)), np.int8)
    for label in labels:
        if label.category in names:
            targets[row_of[label.view], names.index(label.category)] = 1 if label.positive else -1
    data = _from_targets(names, corpus.features(items), np.arange(len(targets)), targets)
    is_alone = (data.weights * ~data.belongs == 1).sum(axis=0) == (targets < 0).sum(axis=0)
    return _with_arbitrary(data, corpus, is_alone, regions=False)


def of_regions(labels: Sequence[StoredLabel], names: list[str], corpus: Corpus) -> TrainingSet:
    """Windows: the one that fits each box best, and a few from outside all boxes."""
    by_image = defaultdict(list)
    for label in _sampled(labels, MOST_ROWS // UNBOXED_WINDOWS):
        by_image[label.item].append(label)
    random = np.random.default_rng(0)
    parts, groups, targets = [], [], []
    for group, item in enumerate(sorted(by_image)):
        own = by_image[item]
        whole = Box(0, 0, *own[0].size)
        touched = (label.box or Box(0, 0, 1, 1) for label in own)
        views = np.unique(np.concatenate([corpus.views_under(own[0].view, box) for box in touched]))
        features, boxes = (
            RECTANGLES.features(corpus.leaves(views)),
            RECTANGLES.boxes(corpus.boxes(views)),
        )
        fits = np.array([overlaps(boxes, label.box or whole) for label in own])
        right = [label.positive for label in own]
        outside = random.permutation(np.flatnonzero(fits[right].max(axis=0, initial=0) < 0.02))
        rows = [*fits.argmax(axis=1), *outside[:UNBOXED_WINDOWS]]
        marks = np.zeros((len(rows), len(names)), np.int8)
        for row, label in enumerate(own):
            column = names.index(label.category)
            marks[row, column] = 1 if label.positive else -1
            if not label.positive and not label.box:
                marks[len(own) :, column] = -1
        parts.append(features[np.array(rows)])
        groups += [group] * len(rows)
        targets.append(marks)
    data = _from_targets(names, Features.join(parts), np.array(groups), np.concatenate(targets))
    data.weights[~np.concatenate(targets).any(axis=1)] = LIKELY
    return _with_arbitrary(data, corpus, np.ones(len(names), bool), regions=True)


def _from_targets(
    names: list[str], features: Features, groups: Array, targets: Array
) -> TrainingSet:
    belongs = targets > 0
    shared = belongs.T.astype(np.float32) @ belongs > 0
    # A member of one category is surely not in another, unless the two are known to overlap.
    elsewhere = belongs.astype(np.float32)
    implied = np.where(elsewhere @ shared > 0, LIKELY, belongs.any(axis=1, keepdims=True))
    return TrainingSet(names, features, groups, belongs, np.where(targets != 0, 1, implied))


def _with_arbitrary(
    data: TrainingSet, corpus: Corpus, wanted: Array, *, regions: bool
) -> TrainingSet:
    """Show the ``wanted`` categories what the rest of the collection looks like."""
    if not wanted.any():
        return data
    if regions:
        windows = SQUARES.features(leaf_sample(corpus))
        sample = windows[np.random.default_rng(0).permutation(len(windows))[:ARBITRARY_WINDOWS]]
    else:
        sample = image_sample(corpus)[:ARBITRARY_IMAGES]
    labelled = {row.tobytes() for row in data.features.arrays[handcrafted.ID]}
    sample = sample[
        np.array([row.tobytes() not in labelled for row in sample.arrays[handcrafted.ID]])
    ]
    shape = len(sample), len(data.names)
    return TrainingSet(
        data.names,
        Features.join([data.features, sample]),
        np.concatenate([data.groups, data.groups.max() + 1 + np.arange(len(sample))]),
        np.concatenate([data.belongs, np.zeros(shape, bool)]),
        np.concatenate([data.weights, np.broadcast_to(ARBITRARY * wanted, shape)]),
    )


def _sampled(labels: Sequence[StoredLabel], most: int = MOST_ROWS) -> list[StoredLabel]:
    """At most about ``most`` labels, taken evenly from the categories by the images' hashes."""
    ordered = sorted(labels, key=lambda label: (label.item, label.key))
    places = places_in_group(np.array([f"{label.positive} {label.category}" for label in ordered]))
    depth = max(5 * LEAST_LABELS, np.sort(places)[:most][-1])
    return [label for label, place in zip(ordered, places, strict=True) if place <= depth]
