"""Reading the catalog: which files there are, and how they were described.

A *content* is a file's bytes. A *view* is a frame of a content, or one tile of a frame. An item is
a whole view, so within the library an item is known by the id of that view.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lookalike.arrays import Array
from lookalike.descriptors.features import Descriptor
from lookalike.errors import LARGEST, UnreadableImageError, require_count
from lookalike.images.box import Box
from lookalike.images.files import Stamp, claims_to_be_image
from lookalike.images.miniatures import COVER_SECONDS, as_planes, from_jpeg, is_blank, to_jpeg
from lookalike.images.picture import Picture
from lookalike.results import Entry, Failure
from lookalike.store import migrations
from lookalike.store.database import Database, id_list
from lookalike.store.filter import EVERYTHING, Filter
from lookalike.store.settings import IN_SCOPE, Scope, Settings

FILES = "files LEFT JOIN contents ON contents.id = files.content"
SAME_CONTENT = "content = (SELECT content FROM views WHERE id = ?) AND tile = 0"
LAST_FRAME = 2**28


class Item(NamedTuple):
    """What is ranked, shown and labelled: one frame of a content. It is the same in any index."""

    digest: bytes
    frame: int = 0

    @property
    def id(self) -> int:
        """For users: 52 bits of the digest, plus the frame. JavaScript can hold it exactly."""
        return (int.from_bytes(self.digest[:7]) >> 4) + self.frame + 1

    @property
    def key(self) -> bytes:
        return self.digest + (b"%d" % self.frame if self.frame else b"")


class IndexedFrame(NamedTuple):
    item: int
    frame: int
    time: float | None


class Catalog:
    def __init__(self, folder: Path) -> None:
        self.database = Database(folder / "catalog.sqlite", migrations.CATALOG)
        self.thumbnails = Database(folder / "thumbnails.sqlite", migrations.THUMBNAILS)

    @property
    def exists(self) -> bool:
        return os.path.exists(self.database.path)

    @property
    def state(self) -> int:
        """Changes whenever a search could notice, and differs between any two histories."""
        return self.database.value("SELECT token FROM history ORDER BY id DESC LIMIT 1")

    def descends_from(self, state: int) -> bool:
        return bool(self.database.value("SELECT 1 FROM history WHERE token = ?", [state]))

    def advance(self) -> None:
        self.database.rows("INSERT INTO history VALUES (NULL, random())")

    @property
    def settings(self) -> Settings:
        """Without roots until the first update."""
        text = self.exists and self._setting("index")
        return Settings.from_json(text) if text else Settings()

    @property
    def settled(self) -> int | None:
        """The last view that a finished update knew. Those after it are new."""
        return self._setting("settled")

    @property
    def is_complete(self) -> bool:
        last = self.database.value("SELECT ifnull(max(id), 0) FROM views")
        return self.settled is not None and last <= self.settled

    def _setting(self, name: str) -> Any:
        return self.database.value("SELECT value FROM settings WHERE name = ?", [name])

    # Files

    def entries(
        self,
        chosen: Filter,
        offset: int = 0,
        limit: int | None = None,
        *,
        every_frame: bool = False,
    ) -> Iterator[tuple[int, Entry]]:
        """The files in order of path, each with its first item or with every one."""
        where, values = chosen.sql()
        require_count("offset", offset, 0)
        require_count("limit", limit or 0, 0)
        if offset or limit is not None:
            values |= {
                "offset": int(min(offset, LARGEST)),
                "limit": int(min(LARGEST, LARGEST if limit is None else limit)),
            }
            where = (
                f"(root, path) IN (SELECT root, path FROM {FILES} WHERE {where} AND +content "
                "ORDER BY root, path LIMIT :limit OFFSET :offset)"
            )
        where += "" if every_frame else " AND frame = 0"
        return self._entries(where, values)

    def entries_of(
        self, items: Iterable[int], chosen: Filter = EVERYTHING
    ) -> dict[int, list[Entry]]:
        """Each item's files, those that are online first."""
        where, values = chosen.sql()
        where = f"views.id IN (SELECT value FROM json_each(:ids)) AND {where}"
        found: dict[int, list[Entry]] = {int(item): [] for item in items}
        rows = self._entries(where.replace("root =", "+root ="), values | {"ids": id_list(found)})
        for item, entry in sorted(rows, key=lambda row: row[1].offline):
            found[item].append(entry)
        return found

    def _entries(self, where: str, values: dict[str, Any]) -> Iterator[tuple[int, Entry]]:
        with self.database.transaction(write=False):
            roots = {root.id: root.path for root in self.settings.roots}
            rows = self.database.rows(
                "SELECT views.id, hash, frame, root, path, offline, width, height, files.size, "
                f"frames > 1, time, taken FROM {FILES} JOIN views ON views.content = files.content "
                f"WHERE tile = 0 AND {where} ORDER BY +root, path, frame",
                values,
            )
        rows.reverse()
        while rows:  # Each row is freed as its entry is made.
            item, digest, frame, root, path, offline, width, height, size, many, *when = rows.pop()
            place, shown = roots[root] / os.fsdecode(path), frame if many else None
            entry = Entry(
                Item(digest, frame).id, place, width, height, size, offline > 0, shown, *when
            )
            yield item, entry

    def covers(self, firsts: Iterable[tuple[int, Entry]]) -> Iterator[tuple[int, Entry]]:
        """Each file's first item and entry, or for a video those of its `cover`."""
        for item, entry in firsts:
            if entry.time is not None and (cover := self.cover(item)) != item:
                own = (each for each in self.entries_of([cover])[cover] if each.path == entry.path)
                item, entry = cover, next(own, entry)
            yield item, entry

    def namesakes(self, path: Path, chosen: Filter) -> list[tuple[int, Entry]]:
        """The other files that differ from this one only in their suffix."""
        if not (scope := self.settings.scope_of(path.parent)):
            return []
        where, values = chosen.sql()
        start = {"own_root": scope.root.id, "stem": os.fsencode(scope.prefix + path.stem)}
        named = (
            "(root, path) IN (SELECT root, path FROM files WHERE root = :own_root AND path "
            "BETWEEN CAST(:stem || '.' AS BLOB) AND CAST(:stem || '/' AS BLOB))"
        )
        where = where.replace("root =", "+root =")
        found = self._entries(f"{named} AND frame = 0 AND {where}", values | start)
        return [(item, e) for item, e in found if e.path != path == e.path.with_suffix(path.suffix)]

    def subfolders(self, scope: Scope) -> Iterator[str]:
        """The names of the folders directly in ``scope`` that hold files, one index seek each."""
        bounds, start = scope.bounds, len(os.fsencode(scope.prefix))
        nested = (
            f"SELECT path FROM files WHERE {IN_SCOPE} AND +content IS NOT NULL "
            f"AND instr(substr(path, {start + 1}), x'2f') ORDER BY path LIMIT 1"
        )
        while path := self.database.value(nested, bounds):
            name = path[start:].partition(b"/")[0]
            yield os.fsdecode(name)
            bounds["low"] = path[:start] + name + b"0"

    def counts(self, chosen: Filter) -> tuple[int, int]:
        """How many files are indexed, and how many of those are offline."""
        where, values = chosen.sql()
        counts = "count(content), count(nullif(offline AND content, 0))"
        return self.database.rows(f"SELECT {counts} FROM {FILES} WHERE {where}", values)[0]

    def failures(self, chosen: Filter) -> list[Failure]:
        """Files that could not be read, less those that never claimed to be images."""
        where, values = chosen.sql()
        rows = self.database.rows(
            "SELECT root, path, failure FROM files INDEXED BY failed_files "
            "LEFT JOIN contents ON contents.id = files.content "
            f"WHERE failure IS NOT NULL AND {where} ORDER BY root, path",
            values,
        )
        roots = {root.id: root.path for root in self.settings.roots}
        found = [Failure(roots[root] / os.fsdecode(path), reason) for root, path, reason in rows]
        return [f for f in found if claims_to_be_image(f.path.name) or "DICOM" in f.reason]

    def contents(self, chosen: Filter) -> Array:
        """The content of each chosen file, with repeats."""
        where, values = chosen.sql()
        return self.database.integers(f"SELECT content AS id FROM {FILES} WHERE {where}", values)

    def repeated(self, chosen: Filter) -> Array:
        """The first items of the contents that several of the chosen files have."""
        where, values = chosen.sql()
        contents = f"SELECT content FROM {FILES} WHERE {where} GROUP BY 1 HAVING count(*) > 1"
        sql = f"SELECT id FROM views WHERE content IN ({contents}) AND frame = 0 AND tile = 0"
        return self.database.integers(sql, values)

    # Finding an item. Each gives 0 if no file holds it.

    def find(self, item: Item) -> int:
        return self._find("hash = ? AND frame = ?", item)

    def find_id(self, public_id: int) -> int:
        low, high = (min(max(0, public_id - n) << 4, 2**56 - 1) for n in (LAST_FRAME, 0))
        near = self.database.rows(
            "SELECT hash FROM contents WHERE hash BETWEEN ? AND ?",
            [low.to_bytes(7), high.to_bytes(7)],
        )
        return max((self.find(Item(d, public_id - Item(d).id)) for (d,) in near), default=0)

    def find_at(self, path: Path, frame: int = 0, stamp: Stamp | None = None) -> int:
        """Given a stamp, only if the file has not changed since it was indexed."""
        if not (scope := self.settings.scope_of(path.parent)):
            return 0
        where = "root = ? AND path = ? AND frame = ?"
        where += " AND (files.size, modified, changed) = (?, ?, ?)" if stamp else ""
        return self._find(
            where, [scope.root.id, os.fsencode(scope.prefix + path.name), frame, *(stamp or ())]
        )

    def _find(self, where: str, values: Any) -> int:
        joined = f"{FILES} JOIN views ON views.content = files.content AND tile = 0"
        return (
            self.database.value(f"SELECT views.id FROM {joined} WHERE {where} LIMIT 1", values) or 0
        )

    def frames_of(self, item: int) -> list[IndexedFrame]:
        """Those of the item's content, in order."""
        sql = f"SELECT id, frame, time FROM views WHERE {SAME_CONTENT} ORDER BY frame"
        return [IndexedFrame(*row) for row in self.database.rows(sql, [item])]

    def video_items(self) -> Array:
        return self.database.integers("SELECT id FROM views WHERE time IS NOT NULL", [])

    def cover(self, item: int) -> int:
        """What stands for a file, given its first item. A video may begin with blank frames."""
        sql = f"SELECT id, tiny_image FROM views WHERE {SAME_CONTENT} AND time < ? ORDER BY frame"
        early = self.database.rows(sql, [item, COVER_SECONDS])
        return next((each for each, tiny in early if not is_blank(as_planes(tiny))), item)

    # Views. One that has just been deleted reads as blank.

    def columns(self, views: Iterable[int], columns: str) -> list[Any]:
        """For each view, these columns of it and of its content."""
        return self.database.rows(
            f"SELECT {columns} FROM json_each(?) AS wanted LEFT JOIN views ON views.id = value "
            "LEFT JOIN contents ON contents.id = content ORDER BY wanted.key",
            [id_list(views)],
        )

    def items(self, views: Iterable[int]) -> list[Item]:
        return [Item(*row) for row in self.columns(views, "ifnull(hash, x''), ifnull(frame, 0)")]

    def boxes(self, views: Array) -> Array:
        rows = self.columns(
            views, "ifnull(x, 0), ifnull(y, 0), ifnull(width, 1), ifnull(height, 1)"
        )
        return np.array(rows, np.int64).reshape(-1, 4)

    def values(self, views: Array, descriptor: Descriptor, *, leaves: bool) -> tuple[Array, Array]:
        """One descriptor's vectors or leaves, and a mask of the views that have them."""
        shape = descriptor.shape(leaves=leaves)
        rows = self.database.rows(
            f"SELECT {'leaves' if leaves else 'vector'} FROM json_each(?) "
            "LEFT JOIN descriptions ON view = value AND descriptor = ?",
            [id_list(views), descriptor.id],
        )
        blank = np.zeros(shape, descriptor.dtype).tobytes()
        values = np.frombuffer(b"".join(row[0] or blank for row in rows), descriptor.dtype)
        return values.reshape(-1, *shape), np.array([bool(row[0]) for row in rows], bool)

    def views_under(self, item: int, tile: int, box: Box) -> Array:
        """The item's whole view, and its tiles of that size that touch ``box``."""
        return self.database.integers(
            "SELECT v.id FROM views JOIN views v USING (content, frame) WHERE views.id = ? "
            "AND v.tile IN (0, ?) AND v.x + v.width > ? AND v.y + v.height > ? AND v.x < ? "
            "AND v.y < ? ORDER BY v.tile, v.y, v.x",
            [item, tile, box.x, box.y, box.x + box.width, box.y + box.height],
        )

    def stored_thumbnail(self, item: Item) -> bytes | None:
        return self.thumbnails.value("SELECT jpeg FROM thumbnails WHERE hash = ?", [item.key])

    def thumbnail(self, item: int) -> bytes | None:
        """As JPEG. Until an update replaces a lost one, it is made from the file."""
        if jpeg := self.stored_thumbnail(*self.items([item])):
            return jpeg
        from lookalike.images.decode import decode

        for entry in self.entries_of([item])[item]:
            with suppress(UnreadableImageError):
                return to_jpeg(decode(entry.path, frame=entry.frame or 0, time=entry.time).pixels)
        return None

    def miniature(self, entry: Entry) -> Picture:
        """The thumbnail's pixels, or plain grey if there are none."""
        with self.database:
            jpeg = self.exists and self.thumbnail(self.find_id(entry.id))
        pixels = from_jpeg(jpeg) if jpeg else np.full((1, 1, 3), 128, np.uint8)
        return Picture(pixels, entry.width, entry.height)
