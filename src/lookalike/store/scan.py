"""Writing to the catalog: one pass that compares it with the disk and records the differences.

The listing goes into temporary tables and is compared there, so memory stays flat.
"""

import os
from collections.abc import Iterator, Sequence

from lookalike.images.files import Stamp
from lookalike.images.names import installed_extras
from lookalike.images.walk import Walk
from lookalike.store.absences import UNREACHED, Absences, Changes
from lookalike.store.catalog import Catalog, versions_of
from lookalike.store.database import id_list
from lookalike.store.records import NEVER, Content, Outcome, Scope, Settings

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
        failure = outcome.failure, outcome.failure and self._extras
        self._db.rows(
            "REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [root, path, *outcome.stamp, content, offline, *failure],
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
        """Settle the files that were not seen, and count what this pass changed."""
        changes = Absences(self._catalog).settle(self._walks, forget_offline=forget_offline)
        self._drop_unused_contents()
        return changes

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
