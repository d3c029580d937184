"""Keeping each label with its picture when the file's name or bytes change.

A label is keyed by its item, so a rename needs no more than its path noted. New bytes are a new
item, to which the label passes only if the pixels show that it is the same picture.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from lookalike.images.miniatures import as_planes, from_jpeg, is_retouched, orientations
from lookalike.store.catalog import Catalog
from lookalike.store.labels import LabelStore, StoredLabel
from lookalike.store.scan import Scan


def follow_labels(store: LabelStore, catalog: Catalog, scan: Scan) -> None:
    """Runs before the scan's `finish`, while the thumbnails of replaced pictures still exist."""
    with store.database.transaction():
        if not (labels := store.all()):
            return
        files = catalog.entries_of(label.view for label in labels)
        absent = [label for label in labels if all(entry.offline for entry in files[label.view])]
        changes = _Changes(catalog, scan, absent)
        verdicts, add, remove = {label.key: label.positive for label in labels}, [], []
        for label in labels:
            paths = [entry.path for entry in files[label.view]]
            path = label.path if label.path in paths or not paths else paths[0]
            is_known = label.pixel_hash and label.tiny_image and label.view <= changes.settled
            if paths and not (is_known and path == label.path):
                add.append(label.on(label.view, path, catalog))
            for edited in changes.edited_labels(label, paths):
                if edited.key not in verdicts:  # A label of its own prevails.
                    verdicts[edited.key] = label.positive
                    add.append(edited)
                if not paths and verdicts[edited.key] == label.positive:
                    remove.append(label)
        store.change(add=add, remove=remove)


class _Changes:
    """What an update found that may be a labelled picture in other bytes."""

    def __init__(self, catalog: Catalog, scan: Scan, absent: list[StoredLabel]) -> None:
        self._catalog, self.settled = catalog, catalog.settled or 0
        self._overwritten, self._arrivals = scan.overwritten(), scan.arrivals()
        self._twins = _twins(absent, catalog)

    def edited_labels(self, label: StoredLabel, paths: list[Path]) -> Iterator[StoredLabel]:
        """The label on each other item that is its picture. ``paths`` still hold its own item."""
        for view, path, may_be_edit in self._candidates(label, paths):
            other = label.on(view, path, self._catalog)
            if view != label.view and _is_same_picture(label, other, may_be_edit, self._catalog):
                if label.box and label.size[0]:
                    across, down = np.divide(other.size, label.size).tolist()
                    other = replace(other, box=label.box.scaled(across, down))
                yield other

    def _candidates(
        self, label: StoredLabel, paths: list[Path]
    ) -> Iterator[tuple[int, Path, bool]]:
        for path in {label.path, *self._overwritten.get(label.item.digest, [])} - {*paths}:
            if view := self._catalog.find_at(path, label.item.frame):
                # If either picture came from another path, a file has only taken a name.
                yield view, path, view > self.settled and label.item.digest not in self._arrivals
        for view in self._twins.get(label.key, []):
            if not paths or view > self.settled:
                for entry in self._catalog.entries_of([view])[view][:1]:
                    yield view, entry.path, not paths and view > self.settled


def _twins(labels: list[StoredLabel], catalog: Catalog) -> dict[object, list[int]]:
    """By label, the items that have its tiny image, in any orientation."""
    wanted = [
        (number, turned.tobytes())
        for number, label in enumerate(labels)
        for plane in as_planes(label.tiny_image)
        for turned in orientations(plane)
    ]
    found: dict[object, list[int]] = {}
    if wanted:
        db = catalog.database
        db.rows("CREATE TEMP TABLE wanted (label, tiny_image, UNIQUE (tiny_image, label))")
        with db.transaction(write=False):
            db.run_many("INSERT OR IGNORE INTO wanted VALUES (?, ?)", wanted)
        for number, view in db.rows(
            "SELECT label, id FROM views CROSS JOIN wanted USING (tiny_image)"
        ):
            found.setdefault(labels[number].key, []).append(view)
        db.rows("DROP TABLE wanted")
    return found


def _is_same_picture(
    old: StoredLabel, new: StoredLabel, may_be_edit: bool, catalog: Catalog
) -> bool:
    if old.pixel_hash and old.pixel_hash == new.pixel_hash:
        return True
    before, after = (catalog.stored_thumbnail(label.item) for label in (old, new))
    if not before or not after or before == after:
        return bool(before and after)
    turns = orientations(from_jpeg(before))[: 1 if old.box else 8]
    return may_be_edit and any(is_retouched(turned, from_jpeg(after)) for turned in turns)
