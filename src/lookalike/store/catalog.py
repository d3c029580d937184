"""Reading the catalog: which files there are, and how they were described."""

import json
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from lookalike.arrays import Array
from lookalike.descriptors.describer import Describer
from lookalike.descriptors.description import Features
from lookalike.images.box import Box
from lookalike.images.files import Stamp
from lookalike.images.names import claims_to_be_image
from lookalike.images.picture import Picture
from lookalike.images.thumbnails import from_jpeg
from lookalike.store import migrations
from lookalike.store.database import Database, Parameters, id_list
from lookalike.store.records import IN_SCOPE, Entry, Failure, Scope, Settings

ENTRY = (
    "SELECT content, root, path, width, height, files.size, offline "
    "FROM files JOIN contents ON contents.id = content"
)
AMONG = "IN (SELECT value FROM json_each(:ids))"


class Catalog:
    def __init__(self, folder: Path) -> None:
        self.database = Database(folder / "catalog.sqlite", migrations.CATALOG)
        self.thumbnails = Database(folder / "thumbnails.sqlite", migrations.THUMBNAILS)

    @property
    def identity(self) -> str:
        """Differs between any two catalogs, so that neither uses the other's derived files."""
        return self._setting("identity")

    @property
    def generation(self) -> int:
        """Rises with every change that a search could notice."""
        return int(self._setting("generation"))

    def advance(self) -> None:
        self.database.rows("UPDATE settings SET value = value + 1 WHERE name = 'generation'")

    @property
    def settings(self) -> Settings | None:
        """None until the first update."""
        if not (text := self._setting("index")):
            return None
        values = json.loads(text)
        return Settings(values["model"], values["tile"], tuple(values["exclude"]))

    def remember(self, settings: Settings) -> None:
        if settings != self.settings:
            with self.database.transaction():
                text = json.dumps(asdict(settings))
                self.database.rows("REPLACE INTO settings VALUES ('index', ?)", [text])
                self.advance()

    @property
    def is_empty(self) -> bool:
        return not self.database.value("SELECT 1 FROM contents LIMIT 1")

    def _setting(self, name: str) -> str:
        return self.database.value("SELECT value FROM settings WHERE name = ?", [name])

    def roots(self) -> dict[int, Path]:
        rows = self.database.rows("SELECT id, path FROM roots ORDER BY id")
        return {root: Path(os.fsdecode(path)) for root, path in rows}

    def scope_of(self, folder: Path) -> Scope | None:
        """The folder as a part of the innermost root that holds it."""
        for root, path in sorted(self.roots().items(), key=lambda item: -len(item[1].parts)):
            if folder.is_relative_to(path):
                return Scope(root, path, "".join(f"{p}/" for p in folder.relative_to(path).parts))
        return None

    def entries(self, scope: Scope | None, offset: int = 0, limit: int = -1) -> list[Entry]:
        """Indexed files in order of path."""
        where, parameters = _within(scope)
        page = (
            f"SELECT root, path FROM files WHERE {where} AND +content IS NOT NULL "
            "ORDER BY root, path LIMIT :limit OFFSET :offset"
        )
        return self._entries(
            f"(root, path) IN ({page})", {**parameters, "limit": limit, "offset": offset}
        )

    def entries_of(self, contents: Iterable[int], scope: Scope | None) -> dict[int, list[Entry]]:
        """Each content's files, those that are online first."""
        where, parameters = _within(scope)
        found = self._entries(
            f"content {AMONG} AND {where.replace('root =', '+root =')}",
            {**parameters, "ids": id_list(contents)},
        )
        grouped = defaultdict(list)
        for entry in sorted(found, key=lambda entry: entry.offline):
            grouped[entry.id].append(entry)
        return grouped

    def entry_at(self, path: Path, stamp: Stamp | None = None) -> Entry | None:
        """The file at ``path``; given a stamp, only if it has not changed since it was indexed."""
        if not (scope := self.scope_of(path.parent)):
            return None
        where = "root = ? AND path = ?"
        if stamp:
            where += " AND (files.size, modified, changed) = (?, ?, ?)"
        key = scope.root, os.fsencode(scope.prefix + path.name), *(stamp or ())
        return next(iter(self._entries(where, key)), None)

    def _entries(self, where: str, parameters: Parameters) -> list[Entry]:
        rows = self.database.rows(f"{ENTRY} WHERE {where} ORDER BY +root, path", parameters)
        roots = self.roots()
        return [
            Entry(content, roots[root] / os.fsdecode(path), width, height, size, bool(offline))
            for content, root, path, width, height, size, offline in rows
        ]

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

    def counts(self, scope: Scope | None) -> tuple[int, int]:
        """How many files are indexed, and how many of those are offline."""
        where, parameters = _within(scope)
        sql = (
            f"SELECT count(content), count(nullif(offline AND content, 0)) FROM files WHERE {where}"
        )
        images, offline = self.database.rows(sql, parameters)[0]
        return images, offline

    def failures(self, scope: Scope | None) -> list[Failure]:
        """Files that could not be read, less those that never claimed to be images."""
        where, parameters = _within(scope)
        rows = self.database.rows(
            "SELECT root, path, failure FROM files INDEXED BY failed_files "
            f"WHERE failure IS NOT NULL AND {where} ORDER BY root, path",
            parameters,
        )
        roots = self.roots()
        found = [Failure(roots[root] / os.fsdecode(path), reason) for root, path, reason in rows]
        return [f for f in found if claims_to_be_image(f.path.name) or "DICOM" in f.reason]

    def present_contents(self, scope: Scope | None) -> Array:
        """The content of each file, with repeats."""
        where, parameters = _within(scope)
        return self.database.integers(f"SELECT content AS id FROM files WHERE {where}", parameters)

    def content_with(self, digest: bytes) -> int | None:
        return self.database.value("SELECT id FROM contents WHERE hash = ?", [digest])

    def fingerprint(self, content: int) -> tuple[bytes, bytes]:
        """A content's hash and its sketch."""
        return self.database.rows("SELECT hash, sketch FROM contents WHERE id = ?", [content])[0]

    def digests(self, contents: Array) -> Array:
        return np.array([digest for (digest,) in self._of("ifnull(hash, x'')", contents)], "S16")

    def sketches(self, contents: Array) -> bytes:
        return b"".join(plane for (plane,) in self._of("ifnull(sketch, zeroblob(256))", contents))

    def sizes(self, contents: Array) -> Array:
        rows = self._of("ifnull(width, 1), ifnull(height, 1)", contents)
        return np.array(rows, np.int64).reshape(-1, 2)

    def _of(self, columns: str, contents: Array) -> list[Any]:
        """A row for each content, in order. One that has just been deleted has nulls."""
        return self.database.rows(
            f"SELECT {columns} FROM json_each(?) AS wanted "
            "LEFT JOIN contents ON contents.id = value ORDER BY wanted.key",
            [id_list(contents)],
        )

    def thumbnail(self, content: int) -> bytes | None:
        digest = self.database.value("SELECT hash FROM contents WHERE id = ?", [int(content)])
        return self.thumbnails.value("SELECT jpeg FROM thumbnails WHERE hash = ?", [digest])

    def miniature(self, entry: Entry) -> Picture:
        """The thumbnail's pixels, or plain grey if it has been lost."""
        jpeg = self.thumbnail(entry.id)
        pixels = from_jpeg(jpeg) if jpeg else np.full((1, 1, 3), 128, np.uint8)
        return Picture(pixels, entry.width, entry.height)

    def views_under(self, content: int, tile: int, box: Box) -> list[int]:
        """The whole view, and the tiles of that size that touch ``box``."""
        rows = self.database.rows(
            "SELECT id FROM views WHERE content = ? AND tile IN (0, ?) AND x + width > ? "
            "AND y + height > ? AND x < ? AND y < ? ORDER BY tile, y, x",
            [content, tile, box.x, box.y, box.x + box.width, box.y + box.height],
        )
        return [view for (view,) in rows]

    def leaves(self, views: Sequence[int] | Array, describer: Describer) -> tuple[Features, Array]:
        """The views' leaves and boxes. A view that has just been deleted reads as blank."""
        rows = self.database.rows(
            "SELECT a.leaves, b.leaves, x, y, width, height FROM json_each(:ids) AS wanted "
            "LEFT JOIN views ON views.id = value "
            "LEFT JOIN descriptions a ON a.view = value AND a.version = :first "
            "LEFT JOIN descriptions b ON b.view = value AND b.version = :second",
            {"ids": id_list(views), **versions_of(describer)},
        )
        first, second = describer.blank_leaves
        features = describer.leaves_from(
            b"".join(row[0] or first for row in rows), b"".join(row[1] or second for row in rows)
        )
        boxes = [row[2:] if row[0] else (0, 0, 1, 1) for row in rows]
        return features, np.array(boxes, np.int64).reshape(-1, 4)


def versions_of(describer: Describer) -> dict[str, str | None]:
    first, *neural = describer.versions
    return {"first": first, "second": neural[0] if neural else None}


def _within(scope: Scope | None) -> tuple[str, dict[str, int | bytes]]:
    return (IN_SCOPE, scope.bounds) if scope else ("1", {})
