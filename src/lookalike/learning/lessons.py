"""From the user's labels to the rows that a classifier learns from."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from lookalike.arrays import Array, places_in_group
from lookalike.descriptors.description import Features
from lookalike.errors import LookalikeError
from lookalike.images.box import Box
from lookalike.learning.training import Lessons
from lookalike.search.corpus import Corpus
from lookalike.search.images import ImageFinder
from lookalike.search.regions import RegionFinder
from lookalike.search.windows import SQUARES, overlaps
from lookalike.store.labels import Label

LEAST_LABELS = 2
# Training takes time with the square of the rows, so beyond this each category gives a sample.
MOST_ROWS = 4000
# The weights of negatives that nobody labelled: parts of an image outside its boxes, members of an
# overlapping category, and arbitrary images from the collection.
LIKELY, ARBITRARY = 0.2, 0.01
UNBOXED_WINDOWS, ARBITRARY_IMAGES, ARBITRARY_WINDOWS = 12, 200, 800


def check_labels(labels: Sequence[Label]) -> None:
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
            f"{', '.join(few[:5])}. Label more, or remove the category."
        )
    if len(names) == 1 and all(label.positive and not label.box for label in labels):
        raise LookalikeError(
            f"There is a single category, {names[0]!r}, and nothing to tell it from. "
            "Label a second category, or mark some images as wrong with --not."
        )


def image_lessons(labels: Sequence[Label], names: list[str], corpus: Corpus) -> Lessons:
    """Whole images. One that belongs to a category is a negative for the others."""
    labels = _sampled(labels)
    contents = np.array(sorted({label.id for label in labels if label.id}))
    views = corpus.images_of(contents)
    order = np.argsort(corpus.file.snapshot.rank[views], kind="stable")
    row_of = {content: row for row, content in enumerate(contents[order].tolist())}
    said = np.zeros((len(contents), len(names)), np.int8)
    for label in labels:
        if label.category in names:
            said[row_of[label.id], names.index(label.category)] = 1 if label.positive else -1
    lessons = _lessons(names, corpus.file.read(views[order]), np.arange(len(said)), said)
    is_alone = (lessons.weights * ~lessons.belongs == 1).sum(axis=0) == (said < 0).sum(axis=0)
    return _with_arbitrary(lessons, corpus, is_alone, regions=False)


def region_lessons(labels: Sequence[Label], names: list[str], corpus: Corpus) -> Lessons:
    """Windows: the one that fits each box best, and a few from outside all boxes."""
    by_image = defaultdict(list)
    for label in _sampled(labels, MOST_ROWS // UNBOXED_WINDOWS):
        by_image[label.digest].append(label)
    random = np.random.default_rng(0)
    parts, groups, said = [], [], []
    for group, digest in enumerate(sorted(by_image)):
        own = by_image[digest]
        whole = Box(0, 0, *own[0].image_size)
        content, tile = own[0].id or 0, corpus.file.tile
        touched = (label.box or Box(0, 0, 1, 1) for label in own)
        views = {view for box in touched for view in corpus.catalog.views_under(content, tile, box)}
        features, boxes = corpus.windows(np.array(sorted(views)))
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
        said.append(marks)
    lessons = _lessons(names, Features.join(parts), np.array(groups), np.concatenate(said))
    lessons.weights[~np.concatenate(said).any(axis=1)] = LIKELY
    return _with_arbitrary(lessons, corpus, np.ones(len(names), bool), regions=True)


def _lessons(names: list[str], features: Features, groups: Array, said: Array) -> Lessons:
    belongs = said > 0
    shared = belongs.T.astype(np.float32) @ belongs > 0
    # A member of one category is surely not in another, unless the two are known to overlap.
    elsewhere = belongs.astype(np.float32)
    implied = np.where(elsewhere @ shared > 0, LIKELY, belongs.any(axis=1, keepdims=True))
    return Lessons(names, features, groups, belongs, np.where(said != 0, 1, implied))


def _with_arbitrary(lessons: Lessons, corpus: Corpus, wanted: Array, *, regions: bool) -> Lessons:
    """Show the ``wanted`` categories what the rest of the collection looks like."""
    if not wanted.any():
        return lessons
    if regions:
        windows = SQUARES.features(RegionFinder.of(corpus.whole).sample)
        sample = windows[np.random.default_rng(0).permutation(len(windows))[:ARBITRARY_WINDOWS]]
    else:
        sample = ImageFinder.of(corpus.whole).sample[:ARBITRARY_IMAGES]
    labelled = {row.tobytes() for row in lessons.features.handmade}
    sample = sample[np.array([row.tobytes() not in labelled for row in sample.handmade])]
    shape = len(sample), len(lessons.names)
    return Lessons(
        lessons.names,
        Features.join([lessons.features, sample]),
        np.concatenate([lessons.groups, lessons.groups.max() + 1 + np.arange(len(sample))]),
        np.concatenate([lessons.belongs, np.zeros(shape, bool)]),
        np.concatenate([lessons.weights, np.broadcast_to(ARBITRARY * wanted, shape)]),
    )


def _sampled(labels: Sequence[Label], most: int = MOST_ROWS) -> list[Label]:
    """At most about ``most`` labels, taken evenly from the categories by the images' hashes."""
    ordered = sorted(labels, key=lambda label: (label.digest, label.key))
    places = places_in_group(np.array([f"{label.positive} {label.category}" for label in ordered]))
    depth = max(5 * LEAST_LABELS, np.sort(places)[:most][-1])
    return [label for label, place in zip(ordered, places, strict=True) if place <= depth]
