"""Making labels: from single images, from the folders they lie in, or from a CSV file."""

import os
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from lookalike.errors import LookalikeError, UsageError
from lookalike.images.names import printable
from lookalike.learning.label_csv import Row, read_labels
from lookalike.search.examples import Image, find_entry, paths_of, split
from lookalike.store.catalog import Catalog
from lookalike.store.labels import Label
from lookalike.store.records import Entry


def on_images(
    category: str, like: list[Image], unlike: list[Image], catalog: Catalog
) -> list[Label]:
    labels: dict[object, Label] = {}
    for number, (source, box) in enumerate(map(split, like + unlike)):
        if not (entry := find_entry(source, catalog)):
            name = printable(source) if isinstance(source, str | os.PathLike) else "That image"
            raise LookalikeError(f"{name} is not in this collection, so it cannot be labelled.")
        label = Label.on(entry, catalog, category, number < len(like), box)
        if labels.setdefault(label.key, label).positive != label.positive:
            raise UsageError(f"{printable(entry.path)} is given as both right and wrong.")
    return list(labels.values())


def labels_on(images: list[Image], labels: list[Label], catalog: Catalog) -> list[Label]:
    """The labels on these regions, and all labels on these whole images, orphaned ones included."""
    found = []
    for image in images:
        (source, box), paths = split(image), paths_of([image])
        entry = find_entry(source, catalog)
        own = [
            label
            for label in labels
            if (label.path in paths or (entry and label.id == entry.id))
            and box in (None, label.box)
        ]
        if not own:
            raise LookalikeError(f"{printable(next(iter(paths), 'That image'))} has no such label.")
        found += own
    return found


def on_folders(folder: Path, catalog: Catalog) -> list[Label]:
    """Each subfolder of ``folder`` is a category, of all the images below it."""
    return [
        Label.on(entry, catalog, printable(parts[0]), True, None)
        for entry in catalog.entries(catalog.scope_of(folder))
        if len(parts := entry.path.relative_to(folder).parts) > 1
    ]


def from_csv(file: Path, folder: Path, catalog: Catalog) -> list[Label]:
    """A relative path is looked for under the collection's folder, then beside the file."""
    labels: dict[object, tuple[Row, Label]] = {}
    for row in read_labels(file):
        try:
            entry = _find(row.path, [folder, file.parent, Path()], catalog)
            label = Label.on(entry, catalog, row.category, row.positive, row.box)
            earlier, same = labels.setdefault(label.key, (row, label))
            if same.positive != label.positive:
                raise UsageError(f"it contradicts row {earlier.line}.")
        except LookalikeError as error:
            raise LookalikeError(f"{file}, row {row.line}: {error}") from None
    if not labels:
        raise LookalikeError(f"{file} has no rows under its header.")
    return [label for _, label in labels.values()]


def _find(text: str, bases: list[Path], catalog: Catalog) -> Entry:
    forms = (unicodedata.normalize(form, text.replace("\\", "/")) for form in ("NFC", "NFD"))
    for spelling in dict.fromkeys([text, *forms]):
        for base in bases:
            if entry := find_entry(base / spelling, catalog):
                return entry
    raise LookalikeError(f"{printable(text)} is not an image in this collection.")


def in_known_spelling(labels: Sequence[Label], known: Iterable[str]) -> list[Label]:
    """Names that differ only in letter case are one category, spelt as it was first."""
    spelling = {name.casefold(): name for name in known}
    return [
        replace(label, category=spelling.setdefault(label.category.casefold(), label.category))
        for label in labels
    ]
