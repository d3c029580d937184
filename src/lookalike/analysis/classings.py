"""The two ways in which images have classes: by their folders, and by the user's labels."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from lookalike.analysis.image_set import ImageSet
from lookalike.analysis.layout import Folder, Layout
from lookalike.images.files import printable
from lookalike.results import Entry
from lookalike.store.labels import LabelStore

Marks = dict[int, dict[str, bool]]
"""By row, whether the user has put it in each category or out of it."""


@dataclass(frozen=True)
class Classing:
    """An empty name is no class."""

    names: set[str]
    by_row: list[str]
    """For identical files in several classes, one of those."""
    class_of: Callable[[Entry], str]


def by_folders(images: ImageSet) -> tuple[Classing, Layout]:
    numbers = dict[Folder, int]()
    files = (
        (item, numbers.setdefault(entry.path.parts[:-1], len(numbers)))
        for (item, entry), *_ in images.corpus.frames_by_file()
    )
    items, places = np.fromiter(files, np.dtype((int, 2))).T
    layout = Layout.of(Counter(dict(zip(numbers, np.bincount(places).tolist(), strict=True))))
    classes = {folder: printable(layout.classes.get(folder, "")) for folder in numbers}
    names, homes = [*classes.values(), ""], np.full(len(images), -1)
    homes[images.rows_of(items)] = places
    by_row = [names[home] for home in homes.tolist()]
    return Classing(set(names), by_row, lambda e: classes.get(e.path.parts[:-1], "")), layout


def marks_of(images: ImageSet, store: LabelStore) -> Marks:
    """Those on whole images. One right frame puts a file in a category."""
    labels = [label for label in store.all() if not label.box and images.corpus.has(label.view)]
    rows, marks = images.rows_of(np.array([label.view for label in labels], int)), Marks()
    for row, label in zip(rows.tolist(), labels, strict=True):
        own = marks.setdefault(row, {})
        own[label.category] = label.positive or own.get(label.category, False)
    return marks


def by_labels(images: ImageSet, marks: Marks) -> Classing:
    """An image in several categories has no one class."""
    by_row = [""] * len(images)
    for row, own in marks.items():
        if len(right := [name for name in own if own[name]]) == 1:
            by_row[row] = right[0]
    return Classing(set(by_row), by_row, lambda entry: by_row[images.find([entry])[0]])
