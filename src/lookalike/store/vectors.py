"""The vector file: every view's vectors in one array, derived from the catalog.

A view's record lies at the position of its id, so that adding images only adds records. A snapshot
beside it says which views are in the collection at one generation of the catalog.
"""

import os
import shutil
from dataclasses import dataclass, fields
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from lookalike.arrays import Array
from lookalike.atomic import replacing
from lookalike.descriptors import handmade
from lookalike.descriptors.describer import Describer
from lookalike.descriptors.description import Features
from lookalike.errors import writing_to
from lookalike.store.catalog import Catalog, versions_of
from lookalike.store.records import Settings

BATCH = 4096
FORMAT = 1


class DamagedError(Exception):
    """A derived file fails its checksum. Discard the derived files and try again."""


@dataclass(frozen=True)
class Snapshot:
    counters: Array
    """The catalog's generation, the last description copied, and the vector file's number."""
    content: Array
    """By view id: its content, or 0 if the file has no record of it. Likewise the next two."""
    tile: Array
    rank: Array
    """The first bytes of the content's hash."""
    images: Array
    """The files' whole views, by rank: an order that ignores names and history."""
    tiles: Array


class VectorFile:
    def __init__(self, derived: Path, catalog: Catalog, settings: Settings) -> None:
        self.describer: Describer = settings.describer
        self.folder = derived / "+".join([catalog.identity, *self.describer.versions, str(FORMAT)])
        self._catalog, self.tile = catalog, settings.tile
        layout = [
            ("checksum", "<u8", ()),
            ("handmade", "<f2", (handmade.LENGTH,)),
            ("neural", "i1", (2 * self.describer.neural_width,)),
            ("padding", "u1", (-2 * handmade.LENGTH % 8,)),
        ]
        self._record = np.dtype(layout)
        snapshot = self._load()
        if snapshot is None or snapshot.counters[0] != catalog.generation:
            snapshot = self._refresh()
        self.snapshot = snapshot
        self.generation = int(snapshot.counters[0])
        shape = len(snapshot.content), self._record.itemsize
        self._bytes = np.asarray(np.memmap(self._path(snapshot), np.uint8, "r", shape=shape))

    def read(self, views: Array) -> Features:
        records = self._bytes[views].view(self._record)[:, 0]
        if (records["checksum"] != _checksums(records, views)).any():
            raise DamagedError
        return Features(records["handmade"], records["neural"])

    def discard(self) -> None:
        (self.folder / "snapshot.npz").unlink(missing_ok=True)

    def _path(self, snapshot: Snapshot) -> Path:
        return self.folder / f"vectors-{snapshot.counters[2]}.bin"

    def _load(self) -> Snapshot | None:
        try:
            with (self.folder / "snapshot.npz").open("rb") as file, np.load(file) as arrays:
                snapshot = Snapshot(*(arrays[field.name] for field in fields(Snapshot)))
            size = self._path(snapshot).stat().st_size
        except (OSError, ValueError, KeyError, EOFError, BadZipFile):
            return None
        return snapshot if size >= len(snapshot.content) * self._record.itemsize else None

    def _refresh(self) -> Snapshot:
        from filelock import FileLock

        with writing_to(self.folder):
            self.folder.mkdir(parents=True, exist_ok=True)
            with (
                FileLock(self.folder.parent / "vectors.lock"),
                self._catalog.database.transaction(write=False),
            ):
                old = self._load()
                if old and old.counters[0] == self._catalog.generation:
                    return old
                if old is None or self._is_stale(old):
                    old = self._start_afresh()
                snapshot = self._select(self._copy_new(old))
                with replacing(self.folder / "snapshot.npz") as scratch:
                    np.savez(scratch, **vars(snapshot))
                return snapshot

    def _is_stale(self, old: Snapshot) -> bool:
        """Whether the catalog was restored from a backup, or most records are of deleted files."""
        in_use = len(old.images) + np.count_nonzero(old.tile)
        wasteful = np.count_nonzero(old.content) > 2 * in_use + BATCH
        return bool(wasteful or old.counters[0] > self._catalog.generation)

    def _start_afresh(self) -> Snapshot:
        for folder in self.folder.parent.glob("*+*"):  # Other models' files, too.
            shutil.rmtree(folder, ignore_errors=True)
        self.folder.mkdir(exist_ok=True)
        none = np.zeros(1, np.int32)
        number = int.from_bytes(os.urandom(4))
        snapshot = Snapshot(np.array([0, 0, number]), none, none, none, none[:0], none[:0])
        self._path(snapshot).write_bytes(bytes(self._record.itemsize))
        return snapshot

    def _copy_new(self, old: Snapshot) -> Snapshot:
        """Write the records of views that were described since ``old``."""
        database = self._catalog.database
        room = max(0, (database.value("SELECT max(id) FROM views") or 0) + 1 - len(old.content))
        content, tile, rank = (np.pad(a, (0, room)) for a in (old.content, old.tile, old.rank))
        parameters = {**versions_of(self.describer), "last": int(old.counters[1])}
        sql = (
            "SELECT new.id, new.view, content, tile, substr(hash, 1, 4), a.vector, b.vector "
            "FROM descriptions new CROSS JOIN views ON views.id = new.view "
            "JOIN contents ON contents.id = content "
            "JOIN descriptions a ON a.view = new.view AND a.version = :first "
            "LEFT JOIN descriptions b ON b.view = new.view AND b.version = :second "
            "WHERE new.id > :last AND new.id = max(a.id, coalesce(b.id, 0)) "
            f"AND (:second IS NULL OR b.id) ORDER BY new.id LIMIT {BATCH}"
        )
        with self._path(old).open("r+b") as file:
            while rows := database.rows(sql, parameters):
                ids, view_ids, contents, tiles, ranks, first, second = zip(*rows, strict=True)
                views, parameters["last"] = np.array(view_ids), ids[-1]
                content[views], tile[views] = contents, tiles
                rank[views] = np.frombuffer(b"".join(ranks), "<i4")
                features = self.describer.vectors_from(
                    b"".join(first), b"".join(filter(None, second))
                )
                records = np.zeros(len(views), self._record)
                records["handmade"], records["neural"] = features.handmade, features.neural
                records["checksum"] = _checksums(records, views)
                for run in np.split(np.arange(len(views)), np.flatnonzero(np.diff(views) != 1) + 1):
                    file.seek(int(views[run[0]]) * self._record.itemsize)
                    file.write(records[run[0] : run[-1] + 1].tobytes())
            if file.seek(0, os.SEEK_END) < len(content) * self._record.itemsize:
                file.truncate(len(content) * self._record.itemsize)
        counters = np.array([self._catalog.generation, parameters["last"], old.counters[2]])
        return Snapshot(counters, content, tile, rank, old.images, old.tiles)

    def _select(self, old: Snapshot) -> Snapshot:
        present = np.isin(old.content, self._catalog.present_contents(None), kind="table")
        views = np.flatnonzero(present).astype(np.int32)
        views = views[np.argsort(old.rank[views], kind="stable")]
        whole = old.tile[views] == 0
        tiles = views[~whole & (old.tile[views] == self.tile)]
        return Snapshot(old.counters, old.content, old.tile, old.rank, views[whole], tiles)


def _checksums(records: Array, views: Array) -> Array:
    """The sum of a record's words and its id, so that a blank or misplaced record fails too."""
    words = records.view("<u8").reshape(len(records), records.itemsize // 8)
    return words[:, 1:].sum(axis=1) + views.astype(np.uint64)
