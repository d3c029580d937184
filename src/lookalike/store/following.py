"""Keeping each label with its picture when the file's name or bytes change.

A label is keyed by its item, so a rename needs no more than its path noted. New bytes are a new
item, to which the label passes only if the pixels show that it is the same picture.
"""

from collections.abc import Iterator
from dataclasses import replace

from lookalike.images.miniatures import as_planes, from_jpeg, is_retouched, orientations
from lookalike.store.catalog import Catalog
from lookalike.store.labels import LabelStore, StoredLabel
from lookalike.store.scan import Scan


def follow_labels(store: LabelStore, catalog: Catalog, scan: Scan) -> None:
    """Runs before the scan's `finish`, while the thumbnails of replaced pictures still exist."""
    with store.database.transaction():
        if not (labels := store.all()):
            return
        files, settled = catalog.entries_of(label.view for label in labels), catalog.settled or 0
        overwritten, arrivals = scan.overwritten(), scan.arrivals()
        absent = [e for e in labels if all(entry.offline for entry in files[e.view])]
        twins, verdicts = _twins(absent, catalog), {label.key: label.positive for label in labels}

        def candidates(label: StoredLabel) -> Iterator[tuple[StoredLabel, bool]]:
            """The label on each item that may be its picture, and whether that may be an edit."""
            paths = {entry.path for entry in files[label.view]}
            for path in {label.path, *overwritten.get(label.item.digest, [])} - paths:
                if view := catalog.find_at(path, label.item.frame):
                    # If either picture came from another path, a file has only taken a name.
                    may_be_edit = view > settled and label.item.digest not in arrivals
                    yield label.on(view, path, catalog), may_be_edit
            for view in twins.get(label.key, []):
                if not label.view or view > settled:
                    for entry in catalog.entries_of([view])[view][:1]:
                        yield label.on(view, entry.path, catalog), not label.view and view > settled

        add, remove = [], []
        for label in labels:
            paths = [entry.path for entry in files[label.view]]
            if paths and (label.path not in paths or not label.pixel_hash or not label.tiny_image):
                add.append(
                    label.on(label.view, label.path if label.path in paths else paths[0], catalog)
                )
            for other, may_be_edit in candidates(label):
                if other.view != label.view and _is_same_picture(
                    label, other, may_be_edit, catalog
                ):
                    if label.box and label.size[0]:
                        scales = (
                            new / old for new, old in zip(other.size, label.size, strict=True)
                        )
                        other = replace(other, box=label.box.scaled(*scales))
                    add += [] if other.key in verdicts else [other]
                    if (
                        verdicts.setdefault(other.key, label.positive) == label.positive
                        and not paths
                    ):
                        remove.append(label)
        store.change(add=add, remove=remove)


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
