"""An SQLite file with numbered migrations, usable from any thread."""

import json
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from lookalike.arrays import Array
from lookalike.errors import LookalikeError

Parameters: TypeAlias = Sequence[Any] | Mapping[str, Any]
BUSY_SECONDS = 60


class _Connection(sqlite3.Connection):
    def __del__(self) -> None:
        self.close()


class Database:
    """``migrations[n]`` takes the file from format version ``n`` to ``n + 1``."""

    def __init__(self, path: Path, migrations: Sequence[str]) -> None:
        self.path = path
        self._local = threading.local()
        if self._version(len(migrations)) < len(migrations):
            self._migrate(migrations)

    def rows(self, sql: str, parameters: Parameters = ()) -> list[Any]:
        with self._explained() as connection:
            return connection.execute(sql, parameters).fetchall()

    def value(self, sql: str, parameters: Parameters = ()) -> Any:
        """The first column of the first row, or None."""
        return next((row[0] for row in self.rows(sql, parameters)), None)

    def integers(self, sql: str, parameters: Parameters = ()) -> Array:
        """A query's column ``id`` as an array, with no Python object for each row."""
        text = self.value(f"SELECT group_concat(id) FROM ({sql})", parameters)
        return np.fromstring(text or "", np.int64, sep=",")

    def run_many(self, sql: str, rows: Iterable[Parameters]) -> None:
        with self._explained() as connection:
            connection.executemany(sql, rows)

    @contextmanager
    def transaction(self, *, write: bool = True) -> Iterator[None]:
        """Without ``write``: one consistent view of the file, and no lock against other writers."""
        with self._explained() as connection, connection:
            connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield

    def empty_log(self) -> None:
        """Move the write-ahead log into the file and free its space, unless a reader needs it."""
        self.rows("PRAGMA busy_timeout = 0")
        try:
            self.rows("PRAGMA wal_checkpoint(TRUNCATE)")
        finally:
            self.rows(f"PRAGMA busy_timeout = {1000 * BUSY_SECONDS}")

    def _version(self, newest: int) -> int:
        version: int = self.value("PRAGMA user_version")
        if version > newest:
            raise LookalikeError(
                f"{self.path} was written by a newer Lookalike (format {version}, and this one "
                f"reads up to {newest}). Upgrade Lookalike; the file has not been changed."
            )
        return version

    def _migrate(self, migrations: Sequence[str]) -> None:
        from filelock import FileLock

        with FileLock(self.path.with_name("migration.lock")), self._explained() as connection:
            connection.execute("PRAGMA auto_vacuum = FULL")
            connection.execute("PRAGMA journal_mode = WAL")
            for number in range(self._version(len(migrations)), len(migrations)):
                with connection:
                    connection.executescript(
                        f"BEGIN IMMEDIATE; {migrations[number]}; PRAGMA user_version = {number + 1}"
                    )

    @contextmanager
    def _explained(self) -> Iterator[sqlite3.Connection]:
        try:
            if not hasattr(self._local, "connection"):
                self._local.connection = sqlite3.connect(
                    self.path,
                    BUSY_SECONDS,
                    isolation_level=None,
                    check_same_thread=False,
                    factory=_Connection,
                )
                self._local.connection.execute("PRAGMA foreign_keys = ON")
            yield self._local.connection
        except sqlite3.DatabaseError as error:
            kind = getattr(error, "sqlite_errorname", "")
            if kind.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
                advice = "Restore it from a backup, or delete it to start that file afresh."
            elif kind.startswith("SQLITE_BUSY"):
                advice = "Try again when the other program has finished."
            elif kind.startswith(("SQLITE_FULL", "SQLITE_IO", "SQLITE_CANT", "SQLITE_READONLY")):
                advice = "Check that its disk has space and is writable; saved work is intact."
            else:
                raise
            raise LookalikeError(f"Cannot use {self.path}: {error}. {advice}") from error


def id_list(ids: Iterable[int]) -> str:
    """Any number of ids as one parameter, for ``json_each``."""
    return json.dumps([int(each) for each in ids])
