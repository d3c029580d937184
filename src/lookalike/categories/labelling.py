"""Making, listing and removing labels."""

import unicodedata
from dataclasses import replace
from pathlib import Path

from blake3 import blake3

from lookalike.categories.label_csv import Row, read_labels
from lookalike.errors import LookalikeError, UsageError
from lookalike.images.box import Box
from lookalike.images.files import printable
from lookalike.results import Label
from lookalike.search.examples import Image, Reference
from lookalike.store.catalog import Item
from lookalike.store.labels import LabelStore, StoredLabel, category_name
from lookalike.system import absolute
from lookalike.vectors.corpus import Corpus


class Labeller:
    """The labels of an index, as seen from one folder. ``corpus`` is what that folder chooses."""

    def __init__(self, store: LabelStore, corpus: Corpus, folder: Path) -> None:
        self._store, self._corpus, self._folder = store, corpus, folder

    def add(
        self,
        category: str | None,
        like: list[Image],
        unlike: list[Image],
        from_folders: bool,
        csv: Path | None,
    ) -> list[Label]:
        sources = (category is not None) + from_folders + (csv is not None)
        if sources != 1 or (category is not None) != bool(like + unlike):
            raise UsageError("Give a category and some images, or --from-folders, or --from-csv.")
        self._corpus.require_index()
        if category is not None:
            labels = self._on_images(category, like, unlike)
        elif csv:
            labels = self._from_csv(csv)
        elif not (labels := self.on_folders()):
            raise LookalikeError(f"{self._folder} has no subfolders of images to take labels from.")
        saved = self._store.add(labels)
        files = self._corpus.whole.entries_of(label.view for label in saved)
        return [e.shown(next((f for f in files[e.view] if f.path == e.path), None)) for e in saved]

    def stored(self, category: str | None = None) -> list[StoredLabel]:
        """Those on the folder's pictures, and the orphans that were last seen in it."""
        name = None if category is None else self._store.existing(category)
        labels = [label for label in self._store.all() if name in (None, label.category)]
        if not self._corpus.filter.scope:
            return labels
        files = self._corpus.entries_of(label.view for label in labels)
        return [
            e for e in labels if files[e.view] or (not e.view and self._folder in e.path.parents)
        ]

    def shown(self, labels: list[StoredLabel]) -> list[Label]:
        """Each label once for every file that holds its picture."""
        files = self._corpus.entries_of(label.view for label in labels if label.view)
        rows = [label.shown(entry) for label in labels for entry in files.get(label.view, [])]
        rows += [label.shown() for label in labels if not label.view]
        return sorted(rows, key=lambda row: (row.category, str(row.path)))

    def remove(self, category: str, images: list[Image] | None) -> list[Label]:
        """An image stands for its whole-image label alone, and a region for that box."""
        labels = self.stored(category_name(category))
        if images is not None:
            labels = [label for image in images for label in self._on(Reference.to(image), labels)]
        self._store.remove(labels)
        return self.shown(labels)

    def _on(self, image: Reference, labels: list[StoredLabel]) -> list[StoredLabel]:
        item, paths = image.item(self._corpus), image.paths
        present = [label for label in labels if item and label.view == item]
        orphans = [label for label in labels if not label.view and label.path in paths]
        for own in present, orphans:
            if found := [
                e
                for e in own
                if e.box in (image.box, image.box and image.box.intersection(Box(0, 0, *e.size)))
            ]:
                return found
        name, boxes = (
            printable(next(iter(paths), "That image")),
            [e.box for e in present + orphans if e.box],
        )
        hint = f" To remove a box, name it, as in {name}@{boxes[0]}." if boxes else ""
        raise LookalikeError(f"{name} has no such label.{hint}")

    def _on_images(
        self, category: str, like: list[Image], unlike: list[Image]
    ) -> list[StoredLabel]:
        labels: dict[object, StoredLabel] = {}
        for number, image in enumerate(map(Reference.to, like + unlike)):
            if not (item := image.item(self._corpus)):
                name = printable(next(iter(image.paths), "That image"))
                raise LookalikeError(f"{name} is not in this collection, so it cannot be labelled.")
            label = self._store.make(
                category, item, self._path(item, image.paths), number < len(like), image.box
            )
            if labels.setdefault(label.key, label).positive != label.positive:
                raise UsageError(f"{printable(label.path)} is given as both right and wrong.")
        return list(labels.values())

    def _path(self, item: int, preferred: list[Path]) -> Path:
        paths = [entry.path for entry in self._corpus.whole.entries_of([item])[item]]
        return next((path for path in preferred if path in paths), paths[0])

    def on_folders(self) -> list[StoredLabel]:
        """Each subfolder is a category, of all the images below it."""
        self._corpus.require_complete()
        return [
            self._store.make(
                printable(entry.path.relative_to(self._folder).parts[0]),
                item,
                entry.path,
                True,
                None,
            )
            for item, entry in self._corpus.entries()
            if self._folder in entry.path.parents[1:]
        ]

    def _from_csv(self, file: Path) -> list[StoredLabel]:
        labels: dict[object, tuple[Row, StoredLabel]] = {}
        for row in read_labels(file):
            try:
                label = self._from_row(row, file)
                earlier, same = labels.setdefault(
                    (label.category.casefold(), *label.key[1:]), (row, label)
                )
                if same.positive != label.positive:
                    raise UsageError(f"it contradicts row {earlier.line}.")
            except LookalikeError as error:
                raise LookalikeError(f"{file}, row {row.line}: {error}") from None
        if not labels:
            raise LookalikeError(f"{file} has no rows under its header.")
        return [label for _, label in labels.values()]

    def _from_row(self, row: Row, file: Path) -> StoredLabel:
        """The content decides, where the row has it. A picture that is not here stays an orphan."""
        forms = (
            unicodedata.normalize(form, row.path.replace("\\", "/")) for form in ("NFC", "NFD")
        )
        bases = self._folder, file.parent, Path()
        paths = [
            absolute(base / text) for text in dict.fromkeys([row.path, *forms]) for base in bases
        ]
        item = self._corpus.find(Item(row.digest, row.frame)) if row.digest else 0
        at_path = (self._corpus.find(path, row.frame) for path in paths)
        if view := item or next(filter(None, at_path), 0):
            label = self._store.make(
                row.category, view, self._path(view, paths), row.positive, None
            )
            if item or (label.pixel_hash == row.pixel_hash if row.digest else not row.orphaned):
                return replace(label, box=row.box and row.box.inside(*label.size))
        if not row.digest and not row.orphaned:
            raise LookalikeError(f"{printable(row.path)} is not an image in this collection.")
        lost = Item(row.digest or blake3(bytes(paths[0])).digest(16), row.frame)
        return StoredLabel(
            category_name(row.category),
            lost,
            row.box,
            row.positive,
            paths[0],
            pixel_hash=row.pixel_hash,
        )
