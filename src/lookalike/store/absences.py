"""Deciding what became of each file that a scan did not see: moved, offline or deleted.

A missing file was deleted if its place lies on the volume that held it, and its root still has
images. This works on the scan's temporary tables.
"""

import os
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from lookalike.images.walk import Walk, covers
from lookalike.store.catalog import Catalog
from lookalike.store.database import Database
from lookalike.store.settings import IN_SCOPE, Scope
from lookalike.system import volume_of

# At most this many files outside a scanned subfolder are looked for, to tell if a root is empty.
WITNESSES = 1000
MISSING = "NOT EXISTS (SELECT 1 FROM seen s WHERE (s.root, s.path) = (files.root, files.path))"


def settle(
    catalog: Catalog, walks: list[tuple[Scope, Walk]], *, forget_offline: bool
) -> tuple[int, int, int]:
    """Drop the deleted files and mark the offline ones. Count the added, moved and removed."""
    db = catalog.database
    db.rows("DROP TABLE IF EXISTS temp.missing")
    db.rows("CREATE TEMP TABLE missing (root INTEGER, path BLOB, content INTEGER, offline INTEGER)")
    with db.transaction():
        for scope, walk in walks:
            db.run_many("INSERT INTO missing VALUES (?, ?, ?, ?)", _missing(db, scope, walk))
        if forget_offline:
            db.rows("UPDATE missing SET offline = 0")
        before, among = (
            db.value("SELECT total_changes()"),
            "(root, path) IN (SELECT root, path FROM",
        )
        db.rows(f"DELETE FROM files WHERE {among} missing WHERE NOT offline)")
        db.rows(f"UPDATE files SET offline = 1 WHERE NOT offline AND {among} missing)")
        db.rows(
            "UPDATE files SET volume = t.volume, offline = t.size < 0 FROM todo t "
            "WHERE (t.root, t.path) = (files.root, files.path) "
            "AND (t.volume, t.size < 0) != (files.volume, files.offline)"
        )
        if db.value("SELECT total_changes()") > before:
            catalog.advance()
    new = "FROM todo WHERE before IS NULL AND after"
    gone = "FROM missing WHERE content AND NOT offline"
    moved = db.value(
        "SELECT ifnull(sum(min(a.n, b.n)), 0) "
        f"FROM (SELECT after, count(*) n {new} GROUP BY after) a "
        f"JOIN (SELECT content, count(*) n {gone} GROUP BY content) b ON after = content"
    )
    added, removed = (db.value(f"SELECT count(*) {rows}") for rows in (new, gone))
    return added - moved, moved, removed - moved


def _missing(db: Database, scope: Scope, walk: Walk) -> Iterator[tuple[int, bytes, int, bool]]:
    """The scope's files that were not seen, each with whether it is offline."""
    rows = db.rows(
        "SELECT path, content, volume, content IN (SELECT after FROM todo "
        f"WHERE before IS NOT after) FROM files WHERE {IN_SCOPE} AND {MISSING}",
        scope.bounds,
    )
    if not rows:
        return
    # A volume has a new name, or the folder was copied to another, if its files are seen there.
    renamed = "SELECT DISTINCT old_volume, volume FROM todo WHERE root = :root AND before = after"
    same_volume, is_empty = set(db.rows(renamed, scope.bounds)), _is_empty(db, scope)
    unreachable = set(walk.unreachable)

    @lru_cache(maxsize=1024)
    def volume_at(folder: str) -> str | None:
        """That of the nearest folder that exists; None where the walk could not look."""
        above = (
            volume_at(folder[:-1].rpartition("/")[0] + "/" * (folder.count("/") > 1))
            if folder
            else ""
        )
        if above is None or folder in unreachable:
            return None
        return (
            volume_of(scope.root.path / folder)
            if os.path.isdir(scope.root.path / folder)
            else above
        )

    for path, content, volume, has_moved in rows:
        name = os.fsdecode(path)
        now = None if name in unreachable else volume_at(name[: name.rfind("/") + 1])
        is_here = volume == now or (volume, now) in same_volume
        is_gone = (is_here and not is_empty) or (now and has_moved and (is_here or volume == "?0"))
        is_excluded = bool(walk.exclude) and covers(walk.exclude, name)
        yield scope.root.id, path, content, not (is_gone or is_excluded)


def _is_empty(db: Database, scope: Scope) -> bool:
    """Whether the scope's root has no image. Those outside the scope were not listed."""
    images = "SELECT path FROM files WHERE root = :root AND +content"
    if db.value(f"{images} AND {IN_SCOPE} AND NOT {MISSING} LIMIT 1", scope.bounds):
        return False
    others = db.rows(
        f"{images} AND NOT ({IN_SCOPE}) AND NOT offline LIMIT {WITNESSES}", scope.bounds
    )
    return not any(os.path.exists(Path(scope.root.path, os.fsdecode(path))) for (path,) in others)
