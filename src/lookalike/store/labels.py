"""The user's labels, in a database of their own that no rebuild touches.

It has no write-ahead log, so the file alone is complete after every commit.
"""

import os
import shutil
import sqlite3
import unicodedata
from collections.abc import Iterable
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from blake3 import blake3

from lookalike.errors import DamagedError, LookalikeError, UsageError
from lookalike.images.box import Box
from lookalike.results import Entry, Label
from lookalike.store import migrations
from lookalike.store.catalog import Catalog, Item
from lookalike.store.database import Database
from lookalike.system import make_folder, replacing

MAX_NAME = 200
KEPT_BACKUPS = 8
KEY = "(category, hash, frame, box) = (?, ?, ?, ?)"


@dataclass(frozen=True)
class StoredLabel:
    category: str
    item: Item
    box: Box | None
    positive: bool
    path: Path
    """Where the picture was last seen. The next three know it again when its bytes change."""
    size: tuple[int, int] = (0, 0)
    tiny_image: bytes = b""
    pixel_hash: bytes = b""
    view: int = 0
    """The item's whole view in the catalog, or 0 if the label is orphaned."""

    @property
    def key(self) -> tuple[str, bytes, int, str]:
        return self.category, self.item.digest, self.item.frame, str(self.box or "")

    def on(self, view: int, path: Path, catalog: Catalog) -> StoredLabel:
        """The same label, on this item."""
        ((*key, width, height, tiny),) = catalog.columns(
            [view], "hash, frame, width, height, tiny_image"
        )
        jpeg = catalog.stored_thumbnail(item := Item(*key))
        pixel_hash = blake3(jpeg).digest(8) if jpeg else b""
        facts = (width, height), tiny, pixel_hash, view
        return StoredLabel(self.category, item, self.box, self.positive, path, *facts)

    def shown(self, entry: Entry | None = None) -> Label:
        """As users see it under one of its files, or where it was last seen."""
        path, offline = (entry.path, entry.offline) if entry else (self.path, False)
        frame = entry.frame if entry else self.item.frame or None
        content = f"{self.item.digest.hex()}-{self.pixel_hash.hex()}"
        state = not self.view, offline, frame, content, self.item.id if self.view else None
        return Label(self.category, path, self.positive, self.box, *state, *self.size)


def category_name(name: str) -> str:
    """A name as it is stored: with single spaces, and accents in one Unicode form."""
    clean = unicodedata.normalize("NFC", " ".join(name.split())) if isinstance(name, str) else ""
    if not 0 < len(clean) <= MAX_NAME or {"Cc", "Cs"} & set(map(unicodedata.category, clean)):
        raise UsageError(
            f"A category's name is 1 to {MAX_NAME} printable characters; got {name!r:.300}."
        )
    return clean


def existing_name(name: str, known: list[str]) -> str:
    """The known spelling of a category's name, in which letter case does not count."""
    if found := {each.casefold(): each for each in known}.get(category_name(name).casefold()):
        return found
    hint = f"The categories are: {', '.join(known[:20])}." if known else "There are no labels yet."
    raise LookalikeError(f"There is no category {name!r}. {hint}")


class LabelStore:
    def __init__(self, folder: Path, catalog: Catalog) -> None:
        self.database = Database(
            folder / "labels.sqlite", migrations.LABELS, "DELETE", self.back_up
        )
        self._catalog, self._backups = catalog, folder / "backups"

    def all(self) -> list[StoredLabel]:
        """Every label, in a fixed order."""
        rows = self.database.rows("SELECT * FROM labels ORDER BY category, path, frame, box")
        with self._catalog.database:
            find = self._catalog.find if self._catalog.exists else lambda _: 0
            return [
                StoredLabel(
                    category,
                    item := Item(digest, frame),
                    Box(*map(int, box.split(","))) if box else None,
                    bool(positive),
                    Path(os.fsdecode(path)),
                    (width, height),
                    *rest,
                    view=find(item),  # type: ignore[misc]
                )
                for category, digest, frame, box, positive, path, width, height, *rest in rows
            ]

    def make(
        self, category: str, view: int, path: Path, positive: bool, box: Box | None
    ) -> StoredLabel:
        """A label on an item of the catalog. It is not saved yet."""
        label = StoredLabel(category_name(category), Item(b""), box, positive, path).on(
            view, path, self._catalog
        )
        return replace(label, box=box.inside(*label.size)) if box else label

    def categories(self) -> list[str]:
        return [
            row[0] for row in self.database.rows("SELECT DISTINCT category FROM labels ORDER BY 1")
        ]

    def state(self) -> int:
        """Changes when any label does, and is far quicker to get than the labels."""
        facts = "hex(hash) || frame || positive || box || quote(category)"
        return hash(self.database.value(f"SELECT group_concat({facts}) FROM labels"))

    def existing(self, name: str) -> str:
        return existing_name(name, self.categories())

    def add(self, labels: Iterable[StoredLabel], *, overrule: bool = True) -> list[StoredLabel]:
        """All or none. Names that differ only in case are one category, spelt as it was first."""
        spelling = {name.casefold(): name for name in self.categories()}
        spelt = [
            replace(each, category=spelling.setdefault(each.category.casefold(), each.category))
            for each in labels
        ]
        if overrule and len(spelt) > 1:
            sql = f"SELECT positive != ? FROM labels WHERE {KEY}"
            if sum(self.database.value(sql, [e.positive, *e.key]) or 0 for e in spelt) > 1:
                self.back_up()
        self.change(add=spelt, overrule=overrule)
        return spelt

    def remove(self, labels: list[StoredLabel]) -> None:
        if len(labels) > 1:
            self.back_up()
        self.change(remove=labels)

    def change(
        self,
        *,
        add: Iterable[StoredLabel] = (),
        remove: Iterable[StoredLabel] = (),
        overrule: bool = True,
    ) -> None:
        """In one transaction. With ``overrule``, a label replaces another that has its key."""
        rows = [
            (*e.key, e.positive, os.fsencode(e.path), *e.size, e.tiny_image, e.pixel_hash)
            for e in add
        ]
        verb = "REPLACE" if overrule else "INSERT OR IGNORE"
        with self.database.transaction():
            self.database.run_many(f"DELETE FROM labels WHERE {KEY}", [e.key for e in remove])
            self.database.run_many(f"{verb} INTO labels VALUES ({', '.join('?' * 10)})", rows)

    def rename(self, old: str, new: str) -> None:
        """Onto an existing category this merges the two, unless they disagree about an image."""
        old, new = self.existing(old), category_name(new)
        if other := {n.casefold(): n for n in self.categories() if n != old}.get(new.casefold()):
            new = other
            self.back_up()
        with self.database.transaction():
            if self.database.value(
                "SELECT 1 FROM labels a JOIN labels b USING (hash, frame, box) "
                "WHERE (a.category, b.category) = (?, ?) AND a.positive != b.positive",
                [old, new],
            ):
                raise UsageError(
                    f"{old!r} and {new!r} disagree about an image, so cannot be merged."
                )
            self.database.rows(
                "UPDATE OR REPLACE labels SET category = ? WHERE category = ?", [new, old]
            )

    def take_from(self, other: LabelStore, folder: Path | None = None) -> None:
        """Copy another index's work, or its labels under one folder. This one's own prevail."""
        self.add(
            (e for e in other.all() if not folder or e.path.is_relative_to(folder)), overrule=False
        )
        pairs = other.database.rows("SELECT * FROM dismissed_pairs")
        with self.database.transaction():
            self.database.run_many("INSERT OR IGNORE INTO dismissed_pairs VALUES (?, ?)", pairs)

    def save_as(self, backup: Path) -> None:
        is_own = backup.parent.resolve() == self.database.path.parent
        if is_own or (os.path.lexists(backup) and not _holds_labels(backup)):
            raise UsageError(f"A backup would overwrite {backup}. Choose another name.")
        with replacing(backup) as scratch:
            self.database.copy_to(scratch)

    def restore(self, backup: Path) -> None:
        """Take a backup's labels and dismissed pairs in place of these, which are backed up."""
        with TemporaryDirectory(prefix="lookalike-") as folder:
            # A copy, since opening an older format migrates it.
            saved = Database(shutil.copyfile(backup, Path(folder, "copy")), migrations.LABELS)
            if not _holds_labels(saved.path):
                raise UsageError(f"{backup} is not a sound copy of labels.sqlite. Nothing changed.")
            saved.rows("PRAGMA journal_mode = DELETE")
            try:
                self.database.check()
                self.back_up()
            except DamagedError:
                shutil.copyfile(self.database.path, self._backup_path("damaged"))
                self.database.delete()
            self.database.fill_from(saved)

    def back_up(self, source: LabelStore | None = None) -> None:
        """Keep a dated copy of this store, or of one that it is taking over."""
        with replacing(self._backup_path("joined" if source else "labels")) as scratch:
            (source or self).database.copy_to(scratch)
        for old in sorted(self._backups.glob("labels-*.sqlite"))[:-KEPT_BACKUPS]:
            old.unlink(missing_ok=True)

    def _backup_path(self, kind: str) -> Path:
        make_folder(self._backups)
        return self._backups / f"{kind}-{datetime.now():%Y-%m-%d-%H%M%S-%f}.sqlite"


def _holds_labels(path: Path) -> bool:
    with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(path)) as file:
        file.execute("SELECT category, hash, positive FROM labels LIMIT 1")
        return file.execute("PRAGMA quick_check(1)").fetchone() == ("ok",)
    return False
