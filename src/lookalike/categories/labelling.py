"""Making, listing and removing labels."""

import re
from pathlib import Path

from lookalike.errors import LookalikeError, UsageError
from lookalike.images.box import Box
from lookalike.images.files import printable
from lookalike.results import Label, Labels
from lookalike.search.references import Image, Reference
from lookalike.store.labels import LabelStore, StoredLabel, category_name
from lookalike.vectors.corpus import Corpus

SPLIT = re.compile(r"(?i)(.*[^a-z])?(train|test|val|valid|validation|dev|eval)(ing)?([^a-z].*)?")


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
        files: dict[str, Path],
        skip_missing: bool,
    ) -> Labels:
        """``files`` names a label file by its format."""
        sources = (category is not None) + from_folders + len(files)
        if sources != 1 or (category is not None) != bool(like + unlike):
            raise UsageError(
                "Give a category and some images, or one of --from-folders, --from-csv, "
                "--from-coco, --from-yolo and --from-voc."
            )
        if skip_missing and not files:
            raise UsageError("--skip-missing goes with a file of labels, such as --from-csv.")
        skipped = 0
        self._corpus.require_index()
        if category is not None:
            labels = self._on_images(category, like, unlike)
        elif files:
            from lookalike.categories.exchange import Importer

            importer = Importer(self._store, self._corpus, self._folder)
            labels, skipped = importer.read(*files.popitem(), skip_missing=skip_missing)
        elif not (labels := self.on_folders()):
            raise LookalikeError(f"{self._folder} has no subfolders of images to take labels from.")
        saved = self._store.add(labels)
        held = self._corpus.whole.entries_of(label.view for label in saved)
        shown = (e.shown(next((f for f in held[e.view] if f.path == e.path), None)) for e in saved)
        return Labels(shown, skipped)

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
        """Each subfolder is a category, of all the images below it, unless it is a split."""
        self._corpus.require_complete()
        files = [
            (item, entry.path, entry.path.relative_to(self._folder).parts[:-1])
            for item, entry in self._corpus.entries()
            if self._folder in entry.path.parents[1:]
        ]
        classes = classes_of({folders[:2] for *_, folders in files})
        return [
            self._store.make(printable(name), item, path, True, None)
            for item, path, folders in files
            if (name := classes.get(folders[:2]))
        ]


def classes_of(folders: set[tuple[str, ...]]) -> dict[tuple[str, ...], str]:
    """The class of each first folder or first two, which may be ``train/CLASS`` and ``test/CLASS``.

    A lone ``train`` among other folders is a class of vehicles. Beside splits, images that are in
    no class's folder have no class.
    """
    tops = {parts[0] for parts in folders}
    splits = set(filter(SPLIT.fullmatch, tops))
    names = {parts[1] for parts in folders if parts[0] in splits and len(parts) > 1}
    shares_names = any(
        parts[1:] and parts[1] in names for parts in folders if parts[0] not in splits
    )
    if len(names) < 2 or not (len(splits) > 1 or splits == tops or shares_names):
        return {parts: parts[0] for parts in folders}
    return {parts: parts[1] for parts in folders if parts[1:] and parts[1] in names}
