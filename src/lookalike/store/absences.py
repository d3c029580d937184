"""Deciding what became of each file that a scan did not see: moved, offline or deleted.

It works on the scan's temporary tables.
"""

import os
from dataclasses import dataclass

from lookalike.images.exclusions import covers
from lookalike.images.walk import Walk
from lookalike.store.catalog import Catalog
from lookalike.store.records import IN_SCOPE, Scope

UNREACHED, UNPLUGGED = 1, 2
# At most this many files are looked for, to tell whether a disk is there.
WITNESSES = 1000


@dataclass(frozen=True)
class Changes:
    added: int
    changed: int
    moved: int
    removed: int


class Absences:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog, self._db = catalog, catalog.database

    def settle(self, walks: list[tuple[Scope, Walk]], *, forget_offline: bool) -> Changes:
        with self._db.transaction():
            for scope, walk in walks:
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
        if walk.exclude:
            missing = self._db.rows("SELECT root, path FROM missing WHERE root = ?", [scope.root])
            excluded = (key for key in missing if covers(walk.exclude, os.fsdecode(key[1])))
            self._db.run_many(
                "UPDATE missing SET offline = 0 WHERE (root, path) = (?, ?)", excluded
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
            f"LIMIT {WITNESSES}"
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
        edited = "FROM todo WHERE before AND after AND (before != after OR fresh)"
        added, changed, removed = (
            self._db.value(f"SELECT count(*) {rows}") for rows in (new, edited, gone)
        )
        return Changes(added - int(moved), changed, int(moved), removed - int(moved))
