"""What has been found out about pairs of contents, and the file that keeps it between runs.

Everything is keyed by the digests of the files' bytes, so nothing here can go stale.
"""

import json
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import astuple, dataclass, replace
from pathlib import Path
from typing import Any

from lookalike.system import PRIVATE_FILE

# A change to how pairs are judged needs a new number.
FILE_NAME = "duplicates-2.sqlite"
SCHEMA = """
CREATE TABLE IF NOT EXISTS facts (
    topic TEXT, subject BLOB, value, PRIMARY KEY (topic, subject)
)
"""
DIGEST_BYTES = 16
SURE = 2
"""The size of a sign in `Lineage` that leaves no doubt."""

type Pair = tuple[bytes, bytes]


@dataclass(frozen=True)
class Relation:
    """What two thumbnails show."""

    kind: str
    """``edit``, ``crop`` or ``similar``: the kind of the pair unless it is proved a copy."""
    may_be_copy: bool = False
    evidence: str = ""
    """Why one leads: the ``whole``, ``color``, far more ``pixels``, no ``border`` or ``mark``."""
    favored: int = 0
    """Which of the two the evidence speaks for."""
    is_outresolved: bool = False
    """Whether the one with the border holds the picture in far more pixels."""

    @property
    def is_likely_copy(self) -> bool:
        return self.may_be_copy and self.kind == "edit"

    @property
    def has_same_frame(self) -> bool:
        return self.evidence not in ("whole", "border", "pixels")

    def swapped(self) -> Relation:
        return replace(self, favored=1 - self.favored)


@dataclass(frozen=True)
class Lineage:
    """What two originals show. A positive number speaks for the first, a negative one against."""

    detail: int = 0
    """It has more real detail: surely at 2, probably at 1."""
    generation: int = 0
    """The other was saved from it: exactly so at 2, and by the traces of compression at 1."""
    content: int = 0
    """It has more frames, transparency or more bits."""
    shading: int = 0
    """The other has a vignette."""
    clipping: int = 0
    """The other has lost highlights or shadows."""
    is_exact: bool = False
    """Whether their pixels are equal."""
    has_tags: tuple[bool, bool] = False, False
    """For equal pixels, whether each has all of the other's metadata."""
    is_independent: bool = False
    """Whether each has noise that the other lacks, as two exposures do."""

    def swapped(self) -> Lineage:
        signs = -self.detail, -self.generation, -self.content, -self.shading, -self.clipping
        tags = self.has_tags[1], self.has_tags[0]
        return Lineage(*signs, self.is_exact, tags, self.is_independent)


class Verdicts:
    """A cache. Where its file cannot be read or written, the work is done again."""

    def __init__(self, folder: Path) -> None:
        self._path, self._lock = folder / FILE_NAME, threading.Lock()
        self._unsaved: list[tuple[str, bytes, Any]] = []
        self._topics: dict[str, dict[bytes, Any]] = {}

    def examined(self, scope: str) -> set[bytes]:
        """The keys that `record` last got under this name. All their pairs have been considered."""
        joined, length = self._topic(f"examined {scope}").get(b"", b""), DIGEST_BYTES + 1
        return {joined[start : start + length] for start in range(0, len(joined), length)}

    def relations(self) -> dict[Pair, Relation]:
        known = self._topic("relation")
        values = json.loads(f"[{','.join(known.values())}]")
        return {
            (key[:DIGEST_BYTES], key[DIGEST_BYTES:]): Relation(*fields)
            for key, fields in zip(known, values, strict=True)
        }

    def record(self, scope: str, keys: list[bytes], found: dict[Pair, Relation]) -> None:
        """Each key is a byte that tells the sides apart, and a digest."""
        for (first, second), relation in found.items():
            ordered = relation if first < second else relation.swapped()
            self._put(
                "relation", min(first, second) + max(first, second), json.dumps(astuple(ordered))
            )
        self._put(f"examined {scope}", b"", b"".join(keys))
        self.save()

    def recall(self, topic: str, subject: bytes, find: Callable[[], Any]) -> Any:
        """What ``find`` gave or gives, as JSON's types. None means unknown, and is not kept."""
        if (text := self._topic(topic).get(subject)) is not None:
            return json.loads(text)
        if (value := find()) is not None:
            self._put(topic, subject, json.dumps(value))
        return value

    def save(self) -> None:
        with self._lock:
            rows, self._unsaved = self._unsaved, []
        if rows:
            with suppress(sqlite3.Error, OSError), self._connection() as database:
                database.executemany("REPLACE INTO facts VALUES (?, ?, ?)", rows)

    def _put(self, topic: str, subject: bytes, value: Any) -> None:
        self._topic(topic)[subject] = value
        with self._lock:
            self._unsaved.append((topic, subject, value))

    def _topic(self, topic: str) -> dict[bytes, Any]:
        with self._lock:
            if topic not in self._topics:
                self._topics[topic] = {}
                with suppress(sqlite3.Error, OSError), self._connection() as database:
                    query = "SELECT subject, value FROM facts WHERE topic = ?"
                    self._topics[topic] = dict(database.execute(query, [topic]))
            return self._topics[topic]

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        if not self._path.exists():
            self._path.touch(PRIVATE_FILE)
        try:
            with closing(sqlite3.connect(self._path)) as database, database:
                database.execute(SCHEMA)
                yield database
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                self._path.unlink()
            raise
