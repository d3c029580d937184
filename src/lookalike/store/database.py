"""An SQLite file with numbered migrations, usable from any thread.

No connection outlives the operation that opened it. So a file that is restored or deleted between
two operations is noticed, and no write-ahead log is left beside a file at rest.
"""

import json
import os
import re
import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from lookalike.arrays import Array
from lookalike.errors import DamagedError, LookalikeError
from lookalike.system import is_writable, lock, make_folder, make_private, remove

type Parameters = Sequence[Any] | Mapping[str, Any]
BUSY_SECONDS = 60


class _Session(threading.local):
    depth = 0
    connection: sqlite3.Connection | None = None


class Database:
    """``migrations[n]`` takes the file from format version ``n`` to ``n + 1``.

    As a context manager, it keeps one connection for all the statements of the block.
    """

    def __init__(
        self,
        path: Path,
        migrations: Sequence[str],
        journal: str = "WAL",
        before_migrating: Callable[[], None] | None = None,
    ) -> None:
        self.path, self._migrations, self._journal = path, migrations, journal
        self._before_migrating, self._session = before_migrating, _Session()
        self._scratch: TemporaryDirectory[str] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Database, (self.path, self._migrations, self._journal)

    def __enter__(self) -> None:
        self._session.depth += 1

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        session = self._session
        session.depth -= 1
        if not session.depth and session.connection:
            session.connection.close()
            session.connection = None

    def rows(self, sql: str, parameters: Parameters = ()) -> list[Any]:
        with self._connected() as connection:
            return connection.execute(sql, parameters).fetchall()

    def value(self, sql: str, parameters: Parameters = ()) -> Any:
        """The first column of the first row, or None."""
        return next((row[0] for row in self.rows(sql, parameters)), None)

    def integers(self, sql: str, parameters: Parameters = ()) -> Array:
        """A query's column ``id`` as an array, with no Python object for each row."""
        text = self.value(f"SELECT group_concat(id) FROM ({sql})", parameters)
        return np.fromstring(text or "", np.int64, sep=",")

    def run_many(self, sql: str, rows: Iterable[Parameters]) -> None:
        with self._connected() as connection:
            connection.executemany(sql, rows)

    @contextmanager
    def transaction(self, *, write: bool = True) -> Iterator[None]:
        """Without ``write``: one consistent view of the file, and no lock against other writers."""
        with self._connected() as connection, ExitStack() as outermost:
            if not connection.in_transaction:
                outermost.enter_context(connection).execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield

    @contextmanager
    def attaching(self, other: Database) -> Iterator[None]:
        """Let statements read another file's tables, as ``other.NAME``."""
        other.rows("SELECT 1")  # Creates or migrates it.
        with self:
            self.rows("ATTACH ? AS other", [_uri(other.path)])
            try:
                yield
            finally:
                self.rows("DETACH other")

    def copy_to(self, path: Path) -> None:
        """As one complete file, without a log."""
        with self._connected() as connection, closing(sqlite3.connect(path)) as copy:
            connection.backup(copy)
            copy.execute("PRAGMA journal_mode = DELETE")

    def check(self) -> None:
        """Raises `DamagedError` unless every page is sound."""
        if (verdict := self.value("PRAGMA quick_check(1)")) != "ok":
            raise DamagedError(f"{self.path} is damaged: {verdict}.")

    def fill_from(self, other: Database) -> None:
        """Replace all contents in one transaction. Unlike copying the file, it heeds a journal."""
        with self._connected() as connection, other._connected() as source:
            source.backup(connection)

    def empty_log(self, seconds: int) -> None:
        """Move the write-ahead log into the file and erase it, waiting so long for readers."""
        with self:
            self.rows(f"PRAGMA busy_timeout = {1000 * seconds}")
            self.rows("PRAGMA wal_checkpoint(TRUNCATE)")
            self.rows(f"PRAGMA busy_timeout = {1000 * BUSY_SECONDS}")

    def delete(self) -> None:
        if connection := self._session.connection:
            connection.close()
            self._session.connection = None
        for ending in "", "-wal", "-shm", "-journal":
            remove(Path(f"{self.path}{ending}"))

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        try:
            with self:
                yield self._session.connection or self._connect()
        except sqlite3.DatabaseError as error:
            code, kind = getattr(error, "sqlite_errorname", ""), LookalikeError
            if code.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
                advice = "Restore it from a backup, or delete it to start that file afresh."
                kind = DamagedError
            elif code.startswith(("SQLITE_BUSY", "SQLITE_PROTOCOL")):
                advice = "Try again when the other program has finished."
            elif code.startswith(("SQLITE_FULL", "SQLITE_IO", "SQLITE_CANT", "SQLITE_READONLY")):
                advice = "Check that its disk has space and is writable; saved work is intact."
            else:
                raise
            raise kind(f"Cannot use {self.path}: {error}. {advice}") from error

    def _connect(self) -> sqlite3.Connection:
        path, options = Path(self._scratch.name, "copy") if self._scratch else self.path, ""
        if not os.path.isdir(path.parent):
            make_folder(path.parent)
        if not is_writable(path.parent):  # SQLite cannot create a log's index there.
            options = "?mode=ro" if os.path.exists(f"{path}-wal") else "?immutable=1"
        connection = self._session.connection = sqlite3.connect(
            _uri(path) + options, timeout=BUSY_SECONDS, isolation_level=None, uri=True
        )
        try:
            make_private(path)
            if self._version() < len(self._migrations):
                if options:
                    return self._connect_to_copy(connection)
                self._migrate(connection, path)
        except BaseException:
            connection.close()
            self._session.connection = None
            raise
        connection.executescript("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON")
        return connection

    def _connect_to_copy(self, original: sqlite3.Connection) -> sqlite3.Connection:
        """An old format on a read-only disk is migrated in a temporary folder."""
        self._scratch, self._before_migrating = TemporaryDirectory(prefix="lookalike-"), None
        with closing(original):
            self.copy_to(Path(self._scratch.name, "copy"))
        return self._connect()

    def _version(self) -> int:
        version, newest = self.value("PRAGMA user_version"), len(self._migrations)
        if version > newest:
            raise LookalikeError(
                f"{self.path} was written by a newer Lookalike (format {version}, and this one "
                f"reads up to {newest}). Upgrade Lookalike; the file has not been changed."
            )
        return version

    def _migrate(self, connection: sqlite3.Connection, path: Path) -> None:
        """All steps in one transaction, so that an interruption leaves the old format."""
        with lock(path.with_name("migration.lock")):
            if (version := self._version()) == len(self._migrations):
                return
            if version and self._before_migrating:
                self._before_migrating()
            connection.create_function("path_as_json", 1, lambda p: json.dumps(os.fsdecode(p)))
            steps = ";".join(self._migrations[version:])
            connection.executescript(
                f"PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = {self._journal};"
                f"BEGIN IMMEDIATE; {steps}; PRAGMA user_version = {len(self._migrations)}; COMMIT"
            )


def _uri(path: Path) -> str:
    """SQLite allows no host in a URI, so the server of a Windows share goes into the path."""
    return re.sub("^file://(?=[^/])", "file:////", path.as_uri())


def id_list(ids: Iterable[int]) -> str:
    """Any number of ids as one parameter, for ``json_each``."""
    return json.dumps(ids.tolist() if isinstance(ids, np.ndarray) else [int(each) for each in ids])
