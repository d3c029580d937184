"""An index folder: how it is found from a folder of images, and what it holds."""

import hashlib
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from lookalike.atomic import replacing
from lookalike.errors import BusyError, LookalikeError, UsageError, writing_to
from lookalike.images.names import is_skipped
from lookalike.machine import indexes_folder
from lookalike.store.catalog import Catalog
from lookalike.store.labels import LabelStore
from lookalike.store.records import Scope

ROOTS = "roots.json"
"""A copy of the catalog's roots. It leads to the index, even if the catalog is lost."""


@dataclass(frozen=True)
class Status:
    images: int
    offline: int
    failed: int
    model: str | None
    """None until the first update."""
    tile: int
    exclude: tuple[str, ...]
    roots: list[Path]
    index: Path
    categories: list[str]

    def as_json(self) -> dict[str, object]:
        return {**vars(self), "roots": [str(root) for root in self.roots], "index": str(self.index)}


class Index:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.derived = folder / "derived"

    @classmethod
    def find(cls, images: Path) -> "Index":
        """The index whose root is, or most closely holds, ``images``; otherwise a new one."""
        home = indexes_folder()
        claims = [
            (len(root.parts), listing.stat().st_mtime_ns, listing.parent)
            for listing in home.glob(f"*/{ROOTS}")
            for root in cls(listing.parent).listed_roots()
            if images.is_relative_to(root)
            and not any(map(is_skipped, images.relative_to(root).parts))
        ]
        if claims:
            return cls(max(claims)[2])
        name = re.sub(r"[^A-Za-z0-9]+", "-", images.name)[:40].strip("-") or "root"
        digest = hashlib.sha256(os.fsencode(images)).hexdigest()
        while True:
            index = cls(home / f"{name}-{digest[:10]}")
            if not (roots := index.listed_roots()) or images in roots:
                return index
            digest = hashlib.sha256(digest.encode()).hexdigest()  # A relocated collection has it.

    @property
    def exists(self) -> bool:
        return (self.folder / "catalog.sqlite").exists()

    @cached_property
    def catalog(self) -> Catalog:
        self._create()
        return Catalog(self.folder)

    @cached_property
    def labels(self) -> LabelStore:
        self._create()
        return LabelStore(self.folder / "labels.sqlite")

    def _create(self) -> None:
        with writing_to(self.folder):  # Private, since it holds a thumbnail of every image.
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    @contextmanager
    def updating(self) -> Iterator[None]:
        """The right to write to the catalog, which one process has at a time."""
        from filelock import FileLock, Timeout

        _ = self.catalog, self.labels  # Refuse a newer format before anything is written.
        with writing_to(self.folder):
            try:
                held = FileLock(self.folder / "update.lock", timeout=0.5).acquire()
            except Timeout:
                raise BusyError(
                    "Another process is updating this index; try again when it has finished."
                ) from None
        with held:
            yield

    def listed_roots(self) -> list[Path]:
        try:
            return [Path(root) for root in json.loads((self.folder / ROOTS).read_bytes())]
        except (OSError, ValueError):
            return []

    def check_serves(self, images: Path) -> None:
        """Refuse a folder that this index is not for, or that neither exists nor is offline."""
        roots = self.listed_roots()
        if not roots and self.folder.is_relative_to(images) and self._holds_other_files():
            raise UsageError(
                f"{self.folder} holds other files, which an index there would hide from searches. "
                "Give --index a new or empty folder."
            )
        if images in roots or (images.is_dir() and not roots):
            return
        if any(images.is_relative_to(root) for root in roots):
            if images.is_dir() or (
                self.exists and self.catalog.counts(self.catalog.scope_of(images))[0]
            ):
                return
        elif images.is_dir():
            raise LookalikeError(
                f"The index in {self.folder} is for {roots[0]}, not {images}. "
                "Use another --index, or join the two with index --add, or use relocate."
            )
        raise LookalikeError(f"{images} is not a folder.")

    def _holds_other_files(self) -> bool:
        return any(self.folder.glob("[!.]*")) and not any(self.folder.glob("*.sqlite"))

    def status(self, scope: Scope | None) -> Status:
        if not self.exists or not (settings := self.catalog.settings):
            return Status(0, 0, 0, None, 0, (), [], self.folder, [])
        return Status(
            *self.catalog.counts(scope),
            len(self.catalog.failures(scope)),
            settings.model,
            settings.tile,
            settings.exclude,
            list(self.catalog.roots().values()),
            self.folder,
            self.labels.categories(),
        )

    def add_roots(self, own: Path, others: list[Path]) -> None:
        """Make these folders part of the collection, with any labels that the others have."""
        known = [] if self.catalog.roots() else self.listed_roots()
        for other in others:
            if not self.catalog.scope_of(other):
                if not other.is_dir():
                    raise LookalikeError(f"{other} is not a folder.")
                self._bring_labels(other)
        for path in [*known, own, *others]:
            if not self.catalog.scope_of(path):
                self.catalog.database.rows(
                    "INSERT INTO roots (path) VALUES (?)", [os.fsencode(path)]
                )
        self._list_roots()

    def relocate(self, old: Path, new: Path) -> None:
        """Follow the roots at or under ``old`` to ``new``."""
        if not self.exists:
            raise LookalikeError(f"{old} has no index to relocate.")
        if not new.is_dir():
            raise LookalikeError(f"{new} is not a folder.")
        roots = self.catalog.roots()
        moves = {r: new / p.relative_to(old) for r, p in roots.items() if p.is_relative_to(old)}
        if not moves:
            names = ", ".join(map(str, roots.values()))
            raise UsageError(f"{old} is not a root of this collection. Its roots are: {names}.")
        if any(
            self.catalog.scope_of(path) and not path.is_relative_to(old) for path in moves.values()
        ):
            raise UsageError(f"{new} is already part of this collection.")
        self._bring_labels(new)  # It may have been used at its new place already.
        with self.updating(), self.catalog.database.transaction():
            rows = [(os.fsencode(path), root) for root, path in moves.items()]
            self.catalog.database.run_many("UPDATE roots SET path = ? WHERE id = ?", rows)
            self.catalog.advance()
        self._list_roots()
        self.labels.relocate(old, new)

    def _bring_labels(self, images: Path) -> None:
        """Copy the labels that another index has on this folder's images."""
        if (theirs := Index.find(images)).exists and theirs.folder != self.folder:
            taken = {label.key for label in self.labels.all()}
            brought = [label for label in theirs.labels.all() if label.path.is_relative_to(images)]
            self.labels.change(add=[label for label in brought if label.key not in taken])

    def _list_roots(self) -> None:
        roots = list(self.catalog.roots().values())
        if roots != self.listed_roots():
            with replacing(self.folder / ROOTS) as scratch:
                scratch.write_text(json.dumps([str(root) for root in roots]))
