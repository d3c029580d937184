"""Writing to the catalog: one pass that compares it with the disk and records the differences.

The listing goes into temporary tables and is compared there, so memory stays flat.
"""

import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import astuple
from datetime import date
from pathlib import Path

from lookalike.errors import DamagedError
from lookalike.images.files import Stamp, installed_extras
from lookalike.images.picture import READERS_VERSION, Metadata
from lookalike.store.catalog import Catalog, Item
from lookalike.store.filter import Filter
from lookalike.store.settings import Scope, Settings
from lookalike.store.tasks import NEVER, THUMBNAIL, Known, Outcome

PAGE = 1000

FILE = "root INTEGER, path BLOB, size INTEGER, modified INTEGER, changed INTEGER, volume TEXT"
TEMPORARY_TABLES = {
    "seen": f"({FILE}, PRIMARY KEY (root, path)) WITHOUT ROWID",
    # `before` and `after` are the file's content; `fresh` says that it was described in this pass.
    "todo": f"(id INTEGER PRIMARY KEY, {FILE}, old_volume TEXT, before INTEGER, after INTEGER, "
    "fresh INTEGER DEFAULT 0, done INTEGER)",
    "incomplete": "(content INTEGER PRIMARY KEY)",
}
INCOMPLETE = (
    f"SELECT id FROM contents WHERE readers < {READERS_VERSION} AND {{0}}",
    "SELECT content FROM views WHERE tile IN (0, :tile) AND {1} AND ({lacks_a_description})",
    "SELECT content FROM views WHERE :tile AND tile = 0 AND {1} AND max(width, height) > :tile "
    "AND time IS NULL AND NOT EXISTS (SELECT 1 FROM views v WHERE (v.content, v.tile, v.frame) = "
    "(views.content, :tile, views.frame))",
    "SELECT id FROM contents WHERE hash > x'' AND {0} "
    "AND hash NOT IN (SELECT hash FROM other.thumbnails)",
    "SELECT content FROM views JOIN contents ON contents.id = content WHERE frame > 0 AND tile = 0 "
    "AND CAST(hash || frame AS BLOB) NOT IN (SELECT hash FROM other.thumbnails)",
)
"""Queries for the contents that lack metadata, a description, tiles or a thumbnail."""


class Scan:
    """It lives within ``with catalog.database``, since its tables belong to that connection."""

    def __init__(self, catalog: Catalog, settings: Settings, scope: Scope | None = None) -> None:
        self._catalog, self._db, self._settings = catalog, catalog.database, settings
        ids = settings.describer.ids
        # A failed file is tried again when any of these changes, and a slow one also the next day.
        self._conditions = json.dumps([installed_extras(), READERS_VERSION, ids, settings.tile])
        self._today = f"{self._conditions} {date.today()}"
        # A power cut may then lose the last commits, but never damages the file.
        self._db.rows("PRAGMA synchronous = NORMAL")
        for name, columns in TEMPORARY_TABLES.items():
            self._db.rows(f"DROP TABLE IF EXISTS temp.{name}")
            self._db.rows(f"CREATE TEMP TABLE {name} {columns}")
        try:
            catalog.thumbnails.rows("SELECT count(*) FROM thumbnails")
        except DamagedError:
            catalog.thumbnails.delete()
        chosen, values = Filter(scope).sql()
        among = f"{{}} IN (SELECT content FROM files WHERE {chosen})" if scope else "1"
        lacks = " OR ".join(
            f"NOT EXISTS (SELECT 1 FROM descriptions WHERE view = views.id AND descriptor = :d{n})"
            for n in range(len(ids))
        )
        values |= {"tile": settings.tile} | {f"d{n}": each for n, each in enumerate(ids)}
        with self._db.attaching(catalog.thumbnails):
            for query in INCOMPLETE:
                sql = query.format(
                    among.format("id"), among.format("content"), lacks_a_description=lacks
                )
                self._db.rows(f"INSERT OR IGNORE INTO incomplete {sql}", values)

    def list_files(self, scope: Scope, files: Iterator[tuple[str, Stamp, str]]) -> None:
        with self._db.transaction(write=False):
            rows = ((scope.root.id, os.fsencode(path), *stamp, on) for path, stamp, on in files)
            self._db.run_many("INSERT OR IGNORE INTO seen VALUES (?, ?, ?, ?, ?, ?)", rows)

    def list_known_files(self) -> None:
        """In place of a listing, take those that were online at the last one."""
        self._db.rows(
            "INSERT INTO seen SELECT root, path, size, modified, changed, volume FROM files "
            "WHERE NOT offline AND content IN incomplete"
        )

    def compare(self) -> int:
        """Note which of the listed files have to be read, and count them."""
        same = "(s.size, s.modified, s.changed) IS (f.size, f.modified, f.changed)"
        done = (
            f"{same} AND iif(f.failure IS NULL, f.content NOT IN incomplete, "
            "ifnull(f.conditions, '') IN (?1, ?2))"
        )
        self._db.rows(
            "INSERT INTO todo SELECT NULL, s.*, f.volume, f.content, "
            f"iif({same}, f.content, NULL), 0, {done} "
            "FROM seen s LEFT JOIN files f USING (root, path) "
            f"WHERE NOT ({done}) OR f.offline OR s.volume != f.volume",
            [self._conditions, self._today],
        )
        return self._db.value("SELECT count(*) FROM todo WHERE NOT done")

    def pending(self, *, familiar_only: bool) -> Iterator[tuple[int, str, Known | None]]:
        """Files still to read. A familiar one has the size of a known content, so may be it."""
        roots, last = {root.id: root.path for root in self._settings.roots}, 0
        familiar = "after IS NULL AND todo.size IN (SELECT size FROM contents)"
        sql = (
            "SELECT id, root, path, after, size, modified, changed FROM todo WHERE id > ? "
            f"AND NOT done AND {familiar if familiar_only else 1} ORDER BY id LIMIT {PAGE}"
        )
        while page := self._db.rows(sql, [last]):
            for last, root, path, content, *stamp in page:
                known = self._known(content, Stamp(*stamp)) if content else None
                yield last, os.path.join(roots[root], os.fsdecode(path)), known

    def _known(self, content: int, stamp: Stamp) -> Known:
        rows = self._db.rows(
            "SELECT frame, tile, descriptor, width, height, iif(readers < ?, tiny_image, NULL), "
            "hash FROM contents JOIN views "
            "ON content = contents.id JOIN descriptions ON view = views.id WHERE content = ?",
            [READERS_VERSION, content],
        )
        digest, sizes = rows[0][-1], {row[0]: row[3:5] for row in rows if not row[1]}
        has, sql = self._catalog.thumbnails.value, "SELECT 1 FROM thumbnails WHERE hash = ?"
        shown = [(frame, 0, THUMBNAIL) for frame in sizes if has(sql, [Item(digest, frame).key])]
        old = next((row[5] for row in rows if row[:2] == (0, 0)), None)
        return Known(stamp, digest, frozenset([*shown, *(row[:3] for row in rows)]), sizes, old)

    def record(self, outcomes: Sequence[Outcome]) -> int:
        """Commit a batch, and return how many files it settled."""
        thumbnails = [
            (Item(outcome.digest, view.frame).key, view.thumbnail)
            for outcome in outcomes
            for view in outcome.views
            if view.thumbnail
        ]
        with self._catalog.thumbnails.transaction():  # First, so that no item lacks its own.
            self._catalog.thumbnails.run_many("REPLACE INTO thumbnails VALUES (?, ?)", thumbnails)
        with self._db.transaction():
            settled = sum(map(self._record, outcomes))
            self._catalog.advance()
        return settled

    def _record(self, outcome: Outcome) -> bool:
        root, path, volume, before, content, *stamp = self._db.rows(
            "SELECT root, path, volume, before, after, size, modified, changed FROM todo "
            "WHERE id = ?",
            [outcome.task],
        )[0]
        offline, done = False, True
        if outcome.metadata:
            content = self._store(outcome, outcome.metadata)
        elif outcome.digest:
            content = self._db.value("SELECT id FROM contents WHERE hash = ?", [outcome.digest])
            done = bool(self._db.value("SELECT ?1 AND ?1 NOT IN incomplete", [content]))
        elif outcome.stamp == NEVER:  # A passing fault must not cost the description.
            content, offline = content or before, True
        elif outcome.stamp != tuple(stamp):
            content = None
        if done:
            conditions = outcome.failure and (
                self._today if outcome.timed_out else self._conditions
            )
            self._db.rows(
                "REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                [root, path, *outcome.stamp, volume, content, offline, outcome.failure, conditions],
            )
        fresh = any(view.descriptions for view in outcome.views)
        self._db.rows(
            "UPDATE todo SET (size, modified, changed, after, fresh, done) = (?, ?, ?, ?, ?, ?) "
            "WHERE id = ?",
            [*outcome.stamp, content, fresh, done, outcome.task],
        )
        return done

    def _store(self, outcome: Outcome, metadata: Metadata) -> int:
        self._db.rows(
            "INSERT INTO contents VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6, ?7) ON CONFLICT (hash) "
            "DO UPDATE SET (readers, frames, taken, camera, instance) = (?3, ?4, ?5, ?6, ?7)",
            [outcome.digest, outcome.stamp.size, READERS_VERSION, *astuple(metadata)[:4]],
        )
        content: int = self._db.value("SELECT id FROM contents WHERE hash = ?", [outcome.digest])
        if outcome.is_correction:
            self._db.rows("DELETE FROM views WHERE content = ?", [content])
        views = [((content, v.frame, v.tile, *v.box), v) for v in outcome.views]
        self._db.run_many(
            "INSERT OR IGNORE INTO views VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [(*place, view.time, view.tiny_image) for place, view in views],
        )
        self._db.run_many(
            "INSERT OR IGNORE INTO descriptions SELECT NULL, id, ?, ?, ? FROM views "
            "WHERE (content, frame, tile, x, y) = (?, ?, ?, ?, ?)",
            [
                (each.descriptor, each.vector.tobytes(), each.leaves.tobytes(), *place[:5])
                for place, view in views
                for each in view.descriptions
            ],
        )
        return content

    def redescribed(self) -> int:
        """How many files kept their place and got new descriptions."""
        return self._db.value(
            "SELECT count(*) FROM todo WHERE before AND after AND (before != after OR fresh)"
        )

    def overwritten(self) -> dict[bytes, list[Path]]:
        """By digest, the paths at which this pass found another content in its place."""
        roots = {root.id: root.path for root in self._settings.roots}
        found: dict[bytes, list[Path]] = {}
        for digest, root, path in self._db.rows(
            "SELECT hash, root, path FROM todo JOIN contents c ON c.id = before "
            "WHERE before != after"
        ):
            found.setdefault(digest, []).append(roots[root] / os.fsdecode(path))
        return found

    def arrivals(self) -> set[bytes]:
        """The digests of known contents that this pass found under a new name."""
        arrived = "SELECT after FROM todo WHERE before IS NOT after AND NOT fresh"
        sql = f"SELECT hash FROM contents WHERE id IN ({arrived})"
        return {digest for (digest,) in self._db.rows(sql)}

    def finish(self) -> None:
        """Erase the pictures that no file holds any more, and mark the catalog complete."""
        with self._db.transaction():
            self._db.rows(
                "DELETE FROM contents WHERE NOT EXISTS (SELECT 1 FROM files WHERE content = id)"
            )
            self._db.rows("REPLACE INTO settings SELECT 'settled', ifnull(max(id), 0) FROM views")
        thumbnails = self._catalog.thumbnails
        with thumbnails.attaching(self._db):
            thumbnails.rows(
                "DELETE FROM thumbnails WHERE rowid IN (SELECT rowid FROM thumbnails "
                "WHERE substr(hash, 1, 16) NOT IN (SELECT hash FROM other.contents))"
            )
        thumbnails.empty_log(seconds=10)  # It holds the bytes of those just deleted.
        self._db.empty_log(seconds=0)
