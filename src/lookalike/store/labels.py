"""The user's labels, in a database of their own that no rebuild touches."""

import os
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from lookalike.errors import LookalikeError, UsageError
from lookalike.images.box import Box
from lookalike.images.sketch import is_retouched
from lookalike.store import migrations
from lookalike.store.catalog import Catalog
from lookalike.store.database import Database
from lookalike.store.records import Entry

MAX_NAME = 200


@dataclass(frozen=True)
class Label:
    """This image, or this box of it, belongs (``positive``) or does not belong to a category."""

    category: str
    path: Path
    positive: bool
    box: Box | None
    digest: bytes = field(repr=False)
    image_size: tuple[int, int] = field(repr=False)
    sketch: bytes = field(repr=False)
    id: int | None = None
    """The image's id in the index; None when the image is no longer there."""

    @classmethod
    def on(
        cls, entry: Entry, catalog: Catalog, category: str, positive: bool, box: Box | None
    ) -> "Label":
        digest, sketch = catalog.fingerprint(entry.id)
        size = entry.width, entry.height
        box = box and box.inside(*size)
        return cls(
            category_name(category), entry.path, positive, box, digest, size, sketch, entry.id
        )

    @property
    def orphaned(self) -> bool:
        return self.id is None

    def as_json(self) -> dict[str, object]:
        fields = "category", "positive", "box", "orphaned"
        return {"path": str(self.path), **{name: getattr(self, name) for name in fields}}

    @property
    def key(self) -> tuple[str, bytes, str]:
        return self.category, self.digest, str(self.box or "")


def category_name(name: str) -> str:
    """A name as it is stored: with single spaces, and accents in one Unicode form."""
    clean = unicodedata.normalize("NFC", " ".join(name.split()))
    if not 0 < len(clean) <= MAX_NAME or {"Cc", "Cs"} & set(map(unicodedata.category, clean)):
        raise UsageError(
            f"A category's name is 1 to {MAX_NAME} printable characters; got {name!r}."
        )
    return clean


def existing_name(name: str, known: list[str]) -> str:
    """The known spelling of a category's name, in which letter case does not count."""
    if found := _spelt_like(category_name(name), known):
        return found
    hint = f"The categories are: {', '.join(known[:20])}." if known else "There are no labels yet."
    raise LookalikeError(f"There is no category {name!r}. {hint}")


def _spelt_like(name: str, known: list[str]) -> str | None:
    return next((other for other in known if other.casefold() == name.casefold()), None)


class LabelStore:
    def __init__(self, path: Path) -> None:
        self._db = Database(path, migrations.LABELS)

    def all(self, catalog: Catalog | None = None) -> list[Label]:
        """Every label, in a fixed order. Given a catalog, each knows its image's id."""
        rows = self._db.rows("SELECT * FROM labels ORDER BY category, path, box")
        return [
            Label(
                category,
                Path(os.fsdecode(path)),
                bool(positive),
                Box(*map(int, box.split(","))) if box else None,
                digest,
                (width, height),
                sketch,
                catalog.content_with(digest) if catalog else None,
            )
            for category, digest, box, positive, path, width, height, sketch in rows
        ]

    def categories(self) -> list[str]:
        return [
            name for (name,) in self._db.rows("SELECT DISTINCT category FROM labels ORDER BY 1")
        ]

    def state(self) -> int:
        """Changes when any label does, and is far quicker to get than the labels."""
        return hash(
            self._db.value(
                "SELECT group_concat(hex(hash) || positive || box || quote(category)) FROM labels"
            )
        )

    def existing(self, name: str) -> str:
        return existing_name(name, self.categories())

    def change(self, *, add: Iterable[Label] = (), remove: Iterable[Label] = ()) -> None:
        """All of it or none. A label replaces any other on the same image, box and category."""
        rows = [
            (*new.key, new.positive, os.fsencode(new.path), *new.image_size, new.sketch)
            for new in add
        ]
        with self._db.transaction():
            self._db.run_many(
                "DELETE FROM labels WHERE (category, hash, box) = (?, ?, ?)",
                [label.key for label in remove],
            )
            self._db.run_many("REPLACE INTO labels VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)

    def rename(self, old: str, new: str) -> None:
        """Onto an existing category this merges the two, unless they disagree about an image."""
        old, new = self.existing(old), category_name(new)
        new = _spelt_like(new, [name for name in self.categories() if name != old]) or new
        with self._db.transaction():
            if self._db.value(
                "SELECT 1 FROM labels a JOIN labels b USING (hash, box) "
                "WHERE (a.category, b.category) = (?, ?) AND a.positive != b.positive",
                [old, new],
            ):
                raise UsageError(
                    f"{old!r} and {new!r} disagree about an image, so cannot be merged."
                )
            self._db.rows(
                "UPDATE OR REPLACE labels SET category = ? WHERE category = ?", [new, old]
            )

    def relocate(self, old: Path, new: Path) -> None:
        inside = [label for label in self.all() if label.path.is_relative_to(old)]
        self._repoint([(label, new / label.path.relative_to(old)) for label in inside])

    def follow(self, catalog: Catalog) -> None:
        """Keep each label with its picture after files were renamed or retouched."""
        labels = self.all(catalog)
        files = catalog.entries_of({label.id for label in labels if label.id}, None)
        taken = {label.key for label in labels}
        renamed = []
        for label in labels:
            paths = [entry.path for entry in files.get(label.id or 0, [])]
            if label.path in paths:
                continue
            heir = self._heir(label, catalog)
            if heir:  # The label also stays with any untouched copy.
                self.change(
                    add=[] if heir.key in taken else [heir], remove=[] if paths else [label]
                )
            if paths:
                renamed.append((label, paths[0]))
        self._repoint(renamed)

    def _heir(self, label: Label, catalog: Catalog) -> Label | None:
        """The label on the file now at its path, if that file still shows the same picture."""
        if not (entry := catalog.entry_at(label.path)):
            return None
        heir = Label.on(entry, catalog, label.category, label.positive, None)
        if not is_retouched(label.sketch, heir.sketch, may_turn=not label.box):
            return None
        width, height = label.image_size
        return replace(
            heir, box=label.box and label.box.scaled(entry.width / width, entry.height / height)
        )

    def _repoint(self, moves: list[tuple[Label, Path]]) -> None:
        with self._db.transaction():
            self._db.run_many(
                "UPDATE labels SET path = ? WHERE (category, hash, box) = (?, ?, ?)",
                [(os.fsencode(path), *label.key) for label, path in moves],
            )
