"""Writing to the catalog: one pass that compares it with the disk and records the differences.

The listing goes into temporary tables and is compared there, so memory stays flat.
"""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from lookalike.images.files import Stamp
from lookalike.images.names import installed_extras
from lookalike.images.walk import Walk
from lookalike.store.catalog import Catalog, versions_of
from lookalike.store.database import id_list
from lookalike.store.records import IN_SCOPE, Content, Scope, Settings

UNREACHED, UNPLUGGED = 1, 2
NEVER = Stamp(-1, 0, 0)
"""The stamp of a file that must be tried again."""
PAGE = 1000

TEMPORARY_TABLES = {
    "seen": "(root INTEGER, path BLOB, size INTEGER, modified INTEGER, changed INTEGER, "
    "PRIMARY KEY (root, path)) WITHOUT ROWID",
    # `before` and `after` are the file's content; `fresh` says that it was described in this pass.
    "todo": "(id INTEGER PRIMARY KEY, root INTEGER, path BLOB, size INTEGER, before INTEGER, "
    "after INTEGER, fresh INTEGER, done INTEGER DEFAULT 0)",
    "missing": "(root INTEGER, path BLOB, content INTEGER, was INTEGER, offline INTEGER DEFAULT 0, "
    "PRIMARY KEY (root, path)) WITHOUT ROWID",
}


@dataclass(frozen=True)
class Outcome:
    """What came of one task: a digest, with or without content, or a failure."""

    task: int
    stamp: Stamp = NEVER
    digest: bytes | None = None
    content: Content | None = None
    failure: str | None = None


@dataclass(frozen=True)
class Changes:
    added: int
    changed: int
    moved: int
    removed: int


def _has_descriptions(content: str) -> str:
    """SQL for: this content is described as the settings ask."""
    view = f"SELECT id FROM views WHERE views.content = {content} AND tile = {{}} LIMIT 1"
    complete = (
        f"(SELECT count(*) FROM descriptions WHERE view = ({view}) "
        "AND version IN (:first, :second)) = 1 + (:second IS NOT NULL)"
    )
    small = f"(SELECT max(width, height) <= :tile FROM contents c WHERE c.id = {content})"
    return f"({complete.format(0)} AND (NOT :tile OR {small} OR {complete.format(':tile')}))"


class Scan:
    def __init__(self, catalog: Catalog, settings: Settings) -> None:
        self._catalog, self._db = catalog, catalog.database
        self._extras = installed_extras()
        self._recipe = {**versions_of(settings.describer), "tile": settings.tile}
        self._walks: list[tuple[Scope, Walk]] = []
        # A power cut may then lose the last commits, but never damages the file.
        self._db.rows("PRAGMA synchronous = NORMAL")
        for name, columns in TEMPORARY_TABLES.items():
            self._db.rows(f"DROP TABLE IF EXISTS temp.{name}")
            self._db.rows(f"CREATE TEMP TABLE {name} {columns}")

    def compare(self, scope: Scope, walk: Walk, files: Iterator[tuple[str, Stamp]]) -> None:
        """Note which of the files that ``walk`` lists have to be read."""
        self._walks.append((scope, walk))
        with self._db.transaction(write=False):
            rows = ((scope.root, os.fsencode(path), *stamp) for path, stamp in files)
            self._db.run_many("INSERT OR IGNORE INTO seen VALUES (?, ?, ?, ?, ?)", rows)
            self._db.rows(
                "INSERT INTO todo (root, path, size, before) SELECT root, path, s.size, f.content "
                "FROM seen s LEFT JOIN files f USING (root, path) WHERE root = :root AND ("
                "(s.size, s.modified, s.changed) IS NOT (f.size, f.modified, f.changed) "
                f"OR iif(f.content, NOT {_has_descriptions('f.content')}, f.extras != :extras))",
                {"root": scope.root, "extras": self._extras, **self._recipe},
            )

    def count_pending(self) -> int:
        return self._db.value("SELECT count(*) FROM todo WHERE NOT done")

    def pending(self, *, familiar_only: bool) -> Iterator[tuple[int, str]]:
        """Files still to read. A familiar one has the size of a known content, so may be it."""
        roots, last = self._catalog.roots(), 0
        familiar = "EXISTS (SELECT 1 FROM contents WHERE contents.size = todo.size)"
        sql = (
            "SELECT id, root, path FROM todo WHERE id > ? AND NOT done "
            f"AND {familiar if familiar_only else 1} ORDER BY id LIMIT {PAGE}"
        )
        while page := self._db.rows(sql, [last]):
            for last, root, path in page:
                yield last, os.path.join(roots[root], os.fsdecode(path))

    def record(self, outcomes: Sequence[Outcome]) -> int:
        """Commit a batch, and return how many files it settled."""
        thumbnails = [(o.digest, o.content.thumbnail) for o in outcomes if o.content]
        with self._catalog.thumbnails.transaction():  # First, so that no content lacks its own.
            self._catalog.thumbnails.run_many("REPLACE INTO thumbnails VALUES (?, ?)", thumbnails)
        with self._db.transaction():
            settled = sum(map(self._record, outcomes))
            self._catalog.advance()
        return settled

    def _record(self, outcome: Outcome) -> bool:
        root, path, before = self._db.rows(
            "SELECT root, path, before FROM todo WHERE id = ?", [outcome.task]
        )[0]
        offline = 0
        if outcome.content:
            content = self._store(outcome, outcome.content)
        elif outcome.digest:
            content = self._db.value(
                "SELECT id FROM contents WHERE hash = :hash "
                f"AND {_has_descriptions('contents.id')}",
                {"hash": outcome.digest, **self._recipe},
            )
            if content is None:
                return False
        elif outcome.stamp == NEVER and before:  # A passing fault must not cost the description.
            content, offline = before, UNREACHED
        else:
            content = None
        self._db.rows(
            "REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [
                root,
                path,
                *outcome.stamp,
                content,
                offline,
                outcome.failure,
                outcome.failure and self._extras,
            ],
        )
        self._db.rows(
            "UPDATE todo SET after = ?, fresh = ?, done = 1 WHERE id = ?",
            [content, outcome.content is not None, outcome.task],
        )
        return True

    def _store(self, outcome: Outcome, content: Content) -> int:
        row = outcome.digest, outcome.stamp.size, content.width, content.height, content.sketch
        content_id: int = self._db.value(
            "INSERT INTO contents VALUES (NULL, ?, ?, ?, ?, ?) "
            "ON CONFLICT DO UPDATE SET width = width RETURNING id",
            row,
        )
        for view in content.views:
            view_id = self._db.value(
                "INSERT INTO views VALUES (NULL, ?, 0, ?, ?, ?, ?, ?) "
                "ON CONFLICT DO UPDATE SET width = width RETURNING id",
                [content_id, view.tile, *view.box],
            )
            self._db.run_many(
                "INSERT OR IGNORE INTO descriptions VALUES (NULL, ?, ?, ?, ?)",
                [
                    (view_id, d.version, d.vector.tobytes(), d.leaves.tobytes())
                    for d in view.descriptions
                ],
            )
        return content_id

    def finish(self, *, forget_offline: bool) -> Changes:
        """Decide what became of each file that was not seen: moved, offline or deleted."""
        with self._db.transaction():
            for scope, walk in self._walks:
                self._find_missing(scope, walk)
            if forget_offline:
                self._db.rows("UPDATE missing SET offline = 0")
            changes = self._count_changes()
            before = self._db.value("SELECT total_changes()")
            self._db.rows(
                "DELETE FROM files WHERE (root, path) IN "
                "(SELECT root, path FROM missing WHERE NOT offline)"
            )
            self._db.rows(
                "UPDATE files SET offline = m.offline FROM missing m "
                "WHERE (m.root, m.path) = (files.root, files.path) AND m.offline != m.was"
            )
            self._db.rows(
                "UPDATE files SET offline = 0 WHERE offline AND failure IS NULL AND EXISTS "
                "(SELECT 1 FROM seen s WHERE (s.root, s.path) = (files.root, files.path))"
            )
            if self._db.value("SELECT total_changes()") > before:
                self._catalog.advance()
        self._drop_unused_contents()
        return changes

    def _find_missing(self, scope: Scope, walk: Walk) -> None:
        self._db.rows(
            "INSERT INTO missing (root, path, content, was) SELECT root, path, content, offline "
            f"FROM files f WHERE {IN_SCOPE} AND NOT EXISTS "
            "(SELECT 1 FROM seen s WHERE (s.root, s.path) = (f.root, f.path))",
            scope.bounds,
        )
        mounts = [(scope.root, os.fsencode(mount)) for mount in walk.mounts]
        self._db.run_many("INSERT OR IGNORE INTO mounts VALUES (?, ?)", mounts)

        mark = "UPDATE missing SET offline = max(was, :state) WHERE "
        for path in walk.unreachable:
            where = IN_SCOPE if path.endswith("/") or not path else "root = :root AND path = :low"
            bounds = Scope(scope.root, scope.root_path, path).bounds
            self._db.rows(mark + where, {**bounds, "state": UNREACHED})
        known = self._db.rows("SELECT path FROM mounts WHERE root = ?", [scope.root])
        for prefix in ["", *(os.fsdecode(path) for (path,) in known)]:
            disk = Scope(scope.root, scope.root_path, prefix)
            if not self._is_plugged_in(disk, scope):
                self._db.rows(mark + IN_SCOPE, {**disk.bounds, "state": UNPLUGGED})
        for (path,) in self._db.rows(
            "SELECT path FROM missing WHERE :any", {"any": bool(walk.exclude)}
        ):
            if walk.excludes(os.fsdecode(path)):
                self._db.rows(
                    "UPDATE missing SET offline = 0 WHERE (root, path) = (?, ?)", [scope.root, path]
                )

    def _is_plugged_in(self, disk: Scope, scanned: Scope) -> bool:
        """Whether any file known on this disk is still there, under its old name or a new one.

        Once a disk has gone, only the return of one of its own files brings it back, so that a
        stray file in the empty mount point cannot make the others count as deleted.
        """
        if not self._db.value(f"SELECT 1 FROM missing WHERE {IN_SCOPE} LIMIT 1", disk.bounds):
            return True
        gone = self._db.value(
            f"SELECT max(was) = {UNPLUGGED} FROM missing WHERE {IN_SCOPE}", disk.bounds
        )
        bounds = {**disk.bounds, "least": UNPLUGGED if gone else 0}
        renamed = (
            f"SELECT 1 FROM missing WHERE {IN_SCOPE} AND was >= :least "
            f"AND content IN (SELECT after FROM todo WHERE {IN_SCOPE} AND before IS NOT after)"
        )
        if self._db.value(f"{renamed} LIMIT 1", bounds):
            return True
        stayed = (
            f"SELECT path FROM files WHERE {IN_SCOPE} AND offline >= :least AND +content "
            "AND path NOT IN (SELECT path FROM missing WHERE root = :root) "
            "AND path NOT IN (SELECT path FROM todo WHERE root = :root AND before IS NULL) "
            f"LIMIT {PAGE}"
        )
        # Files outside the scanned subfolder were not listed, so look for them.
        return any(
            name.startswith(scanned.prefix) or os.path.exists(disk.root_path / name)
            for name in (os.fsdecode(path) for (path,) in self._db.rows(stayed, bounds))
        )

    def _count_changes(self) -> Changes:
        new = "FROM todo WHERE before IS NULL AND after"
        gone = "FROM missing WHERE content AND NOT offline"
        moved = self._db.value(
            f"SELECT total(min(a.n, b.n)) FROM (SELECT after, count(*) n {new} GROUP BY after) a "
            f"JOIN (SELECT content, count(*) n {gone} GROUP BY content) b ON after = content"
        )
        added, changed, removed = (
            self._db.value(f"SELECT count(*) {rows}")
            for rows in (
                new,
                "FROM todo WHERE before AND after AND (before != after OR fresh)",
                gone,
            )
        )
        return Changes(added - int(moved), changed, int(moved), removed - int(moved))

    def _drop_unused_contents(self) -> None:
        """Forget pictures that no file holds any more, thumbnail included."""
        unused = self._db.integers(
            "SELECT id FROM contents WHERE NOT EXISTS (SELECT 1 FROM files WHERE content = id)"
        )
        for start in range(0, len(unused), PAGE):
            with self._catalog.thumbnails.transaction(), self._db.transaction():
                digests = self._db.rows(
                    "DELETE FROM contents WHERE id IN (SELECT value FROM json_each(?)) "
                    "RETURNING hash",
                    [id_list(unused[start : start + PAGE])],
                )
                self._catalog.thumbnails.run_many("DELETE FROM thumbnails WHERE hash = ?", digests)
