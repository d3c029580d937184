"""The vector file: every view's vectors in one array, derived from the catalog.

Adding images only appends records. A snapshot beside the file says which views are in the
collection at one state of the catalog, and where their records lie.
"""

import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, fields
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import BadZipFile

import numpy as np

from lookalike.arrays import Array, chunks
from lookalike.descriptors.describer import Describer
from lookalike.descriptors.features import Features
from lookalike.errors import writing_to
from lookalike.store.filter import EVERYTHING
from lookalike.store.index import Index
from lookalike.system import WINDOWS, lock, make_folder, replacing

BATCH = 4096
# The file is written again once it has this many records more than twice those in use.
SPARE_RECORDS = 256


@dataclass(frozen=True)
class Snapshot:
    counters: Array
    """The catalog's state, the number of records, and the number of the folder that holds them."""
    content: Array
    """By view id, like the next three."""
    item: Array
    """0 for a tile of another size than the settings ask for."""
    rank: Array
    """From the item's hash."""
    record: Array
    """0 for a view that has none."""
    views: Array
    """Those in the collection, by rank: an order that ignores names and history."""


class VectorFile:
    def __init__(self, index: Index, describer: Describer, tile: int) -> None:
        self._derived, self._catalog, self._tile = index.derived, index.catalog, tile
        self._descriptors, self._name = describer.descriptors, "+".join([*describer.ids, str(tile)])
        vectors = [(d.id, d.dtype, d.shape(leaves=False)) for d in self._descriptors]
        padding = "padding", "u1", (-np.dtype(vectors).itemsize % 8,)
        self._layout = np.dtype([("checksum", "<u8"), *vectors, padding])
        snapshot = self._load()
        if not snapshot or snapshot.counters[0] != self._catalog.state:
            if index.is_read_only:
                self._scratch = TemporaryDirectory(prefix="lookalike-")
                self._derived = Path(self._scratch.name)
            with (
                writing_to(self._derived),
                lock(self._derived / "vectors.lock"),
                self._catalog.database.transaction(write=False),
            ):
                snapshot = self._refresh()
        self.snapshot, self.folder, self.is_damaged = snapshot, self._folder(snapshot), False
        # Windows cannot delete a file that is mapped, so there each read maps it anew.
        self._bytes = None if WINDOWS else self._map()

    def read(self, views: Array) -> Features:
        """If a record fails its checksum, the catalog answers, and the file is made again later."""
        try:
            mapped = self._map() if self._bytes is None else self._bytes
        except OSError, ValueError:  # Another process has since written the file afresh.
            records, self.is_damaged = self._records(views)[0], True
        else:
            records = mapped[self.snapshot.record[views]].view(self._layout)[:, 0]
        if (records["checksum"] != _checksums(records, views)).any():
            records, self.is_damaged = self._records(views)[0], True
            with suppress(OSError):
                (self._derived / f"{self._name}.npz").unlink()
        return Features({each.id: records[each.id] for each in self._descriptors})

    def _map(self) -> Array:
        shape = self.snapshot.counters[1], self._layout.itemsize
        return np.asarray(np.memmap(self.folder / "vectors.bin", np.uint8, "r", shape=shape))

    def _folder(self, snapshot: Snapshot) -> Path:
        return self._derived / f"{self._name}+{snapshot.counters[2]}"

    def _load(self) -> Snapshot | None:
        try:
            with (self._derived / f"{self._name}.npz").open("rb") as file, np.load(file) as arrays:
                snapshot = Snapshot(*(arrays[field.name] for field in fields(Snapshot)))
            size = (self._folder(snapshot) / "vectors.bin").stat().st_size
        except OSError, ValueError, KeyError, EOFError, BadZipFile:
            return None
        return snapshot if size >= snapshot.counters[1] * self._layout.itemsize else None

    def _refresh(self) -> Snapshot:
        old = self._load()
        if old and old.counters[0] == self._catalog.state:
            return old
        snapshot = (
            self._extended(old)
            if old and self._catalog.descends_from(int(old.counters[0]))
            else None
        )
        if not snapshot or snapshot.counters[1] > 2 * len(snapshot.views) + SPARE_RECORDS:
            snapshot = self._extended(self._empty())
        with replacing(self._derived / f"{self._name}.npz") as scratch:
            np.savez(scratch, **vars(snapshot))
        self._remove({*self._derived.glob(f"{self._name}+*")} - {self._folder(snapshot)})
        return snapshot

    @staticmethod
    def _remove(paths: Iterable[Path]) -> None:
        """What another process has open on Windows is left for a later refresh."""
        for path in paths:
            with suppress(OSError):
                shutil.rmtree(path, ignore_errors=True) if path.is_dir() else path.unlink()

    def _empty(self) -> Snapshot:
        self._remove(self._derived.glob("*+*"))  # Those of other settings, too.
        none = np.zeros(1, np.int32)
        snapshot = Snapshot(
            np.array([0, 1, int.from_bytes(os.urandom(4))]), none, none, none, none, none
        )
        make_folder(self._folder(snapshot))
        with replacing(self._folder(snapshot) / "vectors.bin") as scratch:
            scratch.write_bytes(bytes(self._layout.itemsize))
        return snapshot

    def _extended(self, old: Snapshot) -> Snapshot:
        """Note the views that are new since ``old``, and append the records that are lacking."""
        db, last = self._catalog.database, len(old.item) - 1
        room = max(0, db.value("SELECT ifnull(max(id), 0) FROM views") - last)
        content, item, rank, record = (
            np.pad(a, (0, room)) for a in (old.content, old.item, old.rank, old.record)
        )
        beginnings: list[int] = []
        while rows := db.rows(
            "SELECT v.id, v.content, w.id, v.frame, substr(hash, 1, 4) FROM views v "
            "CROSS JOIN views w ON (w.content, w.tile, w.frame) = (v.content, 0, v.frame) "
            "JOIN contents ON contents.id = v.content WHERE v.id > ? AND +v.tile IN (0, ?) "
            f"ORDER BY v.id LIMIT {BATCH}",
            [last, self._tile],
        ):
            views, contents, items, frames, hashes = map(list, zip(*rows, strict=True))
            content[views], item[views], last = contents, items, views[-1]
            beginnings += [row[0] for row in rows if row[0] == row[2] and not row[3]]
            rank[views] = np.frombuffer(b"".join(hashes), "<i4") + np.array(frames) * 0x9E3779B1
        # A file that was described anew has lost the views that came before its new first one.
        first = np.zeros(content.max() + 1, np.int32)
        first[content[beginnings]] = beginnings
        content[np.arange(len(content)) < first[content]] = 0
        is_present = np.isin(content, self._catalog.contents(EVERYTHING), kind="table")
        count = int(old.counters[1])
        with (self._folder(old) / "vectors.bin").open("r+b") as file:
            file.seek(count * self._layout.itemsize)
            for some in chunks(np.flatnonzero(is_present & (record == 0)), BATCH):
                records, is_described = self._records(some)
                record[some[is_described]] = count + np.arange(is_described.sum())
                count += file.write(records[is_described].tobytes()) // self._layout.itemsize
        chosen = np.flatnonzero(is_present & (record > 0) & (record[item] > 0)).astype(np.int32)
        counters = np.array([self._catalog.state, count, old.counters[2]])
        return Snapshot(
            counters, content, item, rank, record, chosen[np.argsort(rank[chosen], kind="stable")]
        )

    def _records(self, views: Array) -> tuple[Array, Array]:
        """From the catalog, with a mask of the views that have every description."""
        records, is_described = np.zeros(len(views), self._layout), np.ones(len(views), bool)
        for descriptor in self._descriptors:
            records[descriptor.id], found = self._catalog.values(views, descriptor, leaves=False)
            is_described &= found
        records["checksum"] = _checksums(records, views)
        return records, is_described


def _checksums(records: Array, views: Array) -> Array:
    """The sum of a record's words and its id, so that a blank or misplaced record fails too."""
    words = records.view("<u8").reshape(len(records), records.itemsize // 8)
    return words[:, 1:].sum(axis=1) + views.astype(np.uint64)
