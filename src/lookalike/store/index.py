"""An index folder, and how it is found from a folder of images."""

import hashlib
import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from lookalike.errors import (
    BusyError,
    IncompleteError,
    LookalikeError,
    ReadOnlyError,
    UsageError,
    writing_to,
)
from lookalike.progress import WAITING, OnProgress, Progress
from lookalike.results import Status
from lookalike.store.added import count_awaiting_words
from lookalike.store.catalog import Catalog
from lookalike.store.filter import Filter
from lookalike.store.labels import LabelStore
from lookalike.store.settings import Root, Scope, Settings
from lookalike.system import (
    PathLike,
    canonical,
    indexes_folder,
    is_writable,
    lock,
    make_private,
    replacing,
    retry_if_in_use,
)

ROOTS = "roots.json"
"""The settings. It leads to the index, and outlives a catalog that is lost or restored."""


class Index:
    def __init__(self, folder: Path) -> None:
        self.folder, self.derived = folder, folder / "derived"
        self.catalog = Catalog(folder)
        self.labels = LabelStore(folder, self.catalog)

    @classmethod
    def all(cls) -> list[Index]:
        """Those in the user's data folder, the most recently changed first."""
        files = sorted(indexes_folder().glob(f"*/{ROOTS}"), key=lambda file: -_modified(file))
        return [cls(file.parent) for file in files]

    @property
    def is_read_only(self) -> bool:
        return os.path.isdir(self.folder) and not is_writable(self.folder)

    def saved(self) -> Settings:
        """What `ROOTS` says. In format 1 it lists paths alone, whose roots get the id 0."""
        with suppress(OSError, ValueError, KeyError, TypeError):
            if (text := retry_if_in_use((self.folder / ROOTS).read_bytes)).startswith(b"["):
                return Settings(roots=tuple(Root(0, Path(path)) for path in json.loads(text)))
            return Settings.from_json(text)
        return Settings()

    @contextmanager
    def opened(self) -> Iterator[Settings]:
        """Keep the databases open, after bringing the catalog's settings into line with `ROOTS`."""
        with self.catalog.database, self.catalog.thumbnails, self.labels.database:
            settings = self.catalog.settings
            if settings.roots and settings != self.saved() and not self.is_read_only:
                self.labels.categories()  # They are migrated after the catalog, or not at all.
                with self.catalog.database.transaction():
                    saved = self.saved()
                    self.remember(
                        saved if saved.roots and saved.roots[0].id else self.catalog.settings
                    )
                settings = self.catalog.settings
            yield settings

    def remember(self, settings: Settings) -> None:
        """Writing `ROOTS` commits all settings at once. After a crash, `opened` does the rest."""
        db = self.catalog.database
        with db.transaction():
            if settings != self.saved():
                with replacing(self.folder / ROOTS) as scratch:
                    scratch.write_text(settings.to_json())
            if settings == (before := self.catalog.settings):
                return
            for root in before.roots:
                if all(root.id != kept.id for kept in settings.roots):
                    self.copy_files("main", root, settings)
                    db.rows("DELETE FROM files WHERE root = ?", [root.id])
            db.rows("REPLACE INTO settings VALUES ('index', ?)", [settings.to_json()])
            self.catalog.advance()

    def copy_files(self, schema: str, root: Root, settings: Settings) -> None:
        """File a root's files under the root that now holds it."""
        if scope := settings.scope_of(root.path):
            self.catalog.database.rows(
                "INSERT OR IGNORE INTO files SELECT ?, CAST(? || path AS BLOB), f.size, modified, "
                "changed, volume, (SELECT id FROM contents WHERE hash = c.hash), offline, failure, "
                f"conditions FROM {schema}.files f LEFT JOIN {schema}.contents c ON c.id = content "
                "WHERE root = ?",
                [scope.root.id, os.fsencode(scope.prefix), root.id],
            )

    @contextmanager
    def updating(self) -> Iterator[Settings]:
        """The right to write to the catalog, which one process has at a time."""
        if self.is_read_only:
            raise ReadOnlyError(
                f"{self.folder} is read-only. Copy it to a writable disk, and pass --index."
            )
        with writing_to(self.folder):
            try:
                held = lock(self.folder / "update.lock", 0.5).acquire()
            except TimeoutError:
                raise BusyError(
                    "Another process is updating this index; try again when it has finished."
                ) from None
        with held, self.opened() as settings:
            self.labels.categories()  # Refuse a newer format before anything is written.
            for path in self.derived, self.folder / "categories.npz":  # Format 1 left them open.
                make_private(path)
            yield settings if settings.roots else (saved := self.saved()).with_roots(saved.roots)

    def check_complete(self) -> None:
        """Raises `BusyError` only while the update that may complete it is running."""
        with nullcontext() if self.catalog.is_complete or self.is_read_only else self.updating():
            if not self.catalog.is_complete:
                raise IncompleteError(
                    "The last update was interrupted, so images are missing. Run lookalike index."
                )

    def status(self, chosen: Filter) -> Status:
        if not (settings := self.catalog.settings).roots:
            return Status(0, 0, 0, None, 0, (), [], self.folder, [], False, False, 0, (), ())
        return Status(
            *self.catalog.counts(chosen),
            len(self.catalog.failures(Filter(chosen.scope))),
            str(settings.model),
            settings.tile,
            sum((root.exclude for root in settings.roots), settings.exclude),
            settings.paths,
            self.folder,
            self.labels.categories(),
            self.catalog.is_complete,
            settings.reads_text,
            count_awaiting_words(self.catalog, chosen),
            tuple(map(str, settings.descriptors)),
            settings.lacks,
        )


@dataclass(frozen=True)
class Location:
    """A folder of images, spelt as its index knows it, and that index."""

    folder: Path
    index: Index
    is_chosen: bool
    """Whether the user named the index's folder."""
    modified: int = 0
    is_part: bool = False
    """If not, any root names the whole collection."""

    @classmethod
    def find(cls, typed: Path, chosen: Path | None = None) -> Location:
        """The index whose root most closely holds the folder; otherwise a new one."""
        indexes, real = [Index(chosen)] if chosen else Index.all(), canonical(typed)
        claims = [(root, index) for index in indexes for root in index.saved().roots]
        for spelling, follows_links in _spellings(typed, real):
            holders = [
                (root.path / prefix, len(root.path.parts), index)
                for root, index in claims
                for place in [replace(root, path=canonical(root.path)) if follows_links else root]
                if (prefix := place.prefix_of(spelling)) is not None
            ]
            if holders:
                folder, _, index = max(holders, key=lambda holder: holder[1])
                return cls(folder, index, bool(chosen), _modified(index.folder / ROOTS))
        return cls(real, indexes[0] if chosen else _new_index(real), bool(chosen))

    def current(self) -> Location:
        """Found again, if the index has since been made, changed or taken over."""
        if self.modified and self.modified == _modified(self.index.folder / ROOTS):
            return self
        found = Location.find(self.folder, self.index.folder if self.is_chosen else None)
        index = self.index if found.index.folder == self.index.folder else found.index
        return replace(found, index=index, is_part=self.is_part)

    def part(self, folder: PathLike) -> Location:
        part = replace(self, folder=Path(os.path.normpath(self.folder / folder)), is_part=True)
        if not self.index.catalog.settings.scope_of(part.folder):
            raise UsageError(f"{folder} is not a folder of this collection.")
        return part

    def scope(self, settings: Settings) -> Scope | None:
        """None for the whole collection."""
        scope = settings.scope_of(self.folder)
        return scope if scope and (scope.prefix or self.is_part) else None

    def check(self) -> None:
        """Refuse a folder that the index is not for, or that neither exists nor is offline."""
        folder, place = self.folder, self.index.folder
        if not (saved := self.index.saved()).roots:
            saved = self.index.catalog.settings
        is_inside = place.is_relative_to(folder) and not saved.roots and os.path.isdir(place)
        if is_inside and any(place.glob("[!.]*")) and not any(place.glob("*.sqlite")):
            raise UsageError(
                f"{place} holds other files, which an index there would hide from searches. "
                "Give --index a new or empty folder."
            )
        if os.path.isdir(folder):
            if saved.roots and not saved.scope_of(folder):
                raise LookalikeError(
                    f"The index in {place} is for {saved.paths[0]}, not {folder}. "
                    "Use another --index, or join the two with index --add, or use relocate."
                )
        elif folder not in saved.paths:
            scope = self.index.catalog.settings.scope_of(folder)
            if not scope or not self.index.catalog.counts(Filter(scope))[0]:
                raise LookalikeError(f"{folder} is not a folder.")


def when_free[T](work: Callable[[], T], progress: OnProgress | None) -> T:
    """Try ``work`` again for as long as the index is busy, if there is someone to tell."""
    while progress:
        with suppress(BusyError):
            return work()
        progress(Progress(WAITING, 0, None))
    return work()


def _spellings(typed: Path, real: Path) -> Iterator[tuple[Path, bool]]:
    """The names by which an index may know a folder, and whether its root has become a link."""
    yield real, False
    if typed != real and ".." not in typed.parts:
        for above in typed.parents:  # By way of a link that leads out of a root.
            if not (start := canonical(above)).is_relative_to(real):
                yield start / typed.relative_to(above), False
    yield real, True


def _new_index(images: Path) -> Index:
    name = re.sub(r"[^A-Za-z0-9]+", "-", images.name)[:40].strip("-") or "root"
    digest = hashlib.sha256(os.fsencode(images)).hexdigest()
    while (index := Index(indexes_folder() / f"{name}-{digest[:10]}")).saved().roots:
        digest = hashlib.sha256(digest.encode()).hexdigest()  # A relocated collection has it.
    return index


def _modified(file: Path) -> int:
    try:
        return file.stat().st_mtime_ns
    except OSError:
        return 0
