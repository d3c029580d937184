"""Updating the index in the background, while requests are answered."""

import threading
from contextlib import suppress
from typing import Any

from lookalike.collection import Collection
from lookalike.errors import BusyError, LookalikeError
from lookalike.progress import DESCRIBING, LISTING, WAITING, Progress
from lookalike.web.schemas import Indexing, Report


class _Stopped(Exception):
    pass


class Indexer:
    def __init__(self, collection: Collection, stopping: threading.Event) -> None:
        self.state = Indexing(running=False)
        self._collection = collection
        self._lock, self._stopping = threading.Lock(), stopping
        self._thread: threading.Thread | None = None

    def start(self, **options: Any) -> None:
        with self._lock:
            if self.state.running:
                raise BusyError("The index is being updated; try again when that has finished.")
            self.state = Indexing(running=True)
            self._thread = threading.Thread(target=self._update, kwargs=options, daemon=True)
            self._thread.start()

    def stop(self) -> None:
        """What has been indexed so far is kept."""
        self._stopping.set()
        if self._thread:
            self._thread.join()

    def _update(self, **options: Any) -> None:
        outcome = Indexing(running=False, error="Indexing stopped; the terminal says why.")
        try:
            with suppress(_Stopped):
                report = self._collection.update(wait=True, progress=self._note, **options)
                outcome = Indexing(
                    running=False,
                    report=Report(**report.as_json() | {"failed": len(report.failed)}),
                )
        except LookalikeError as error:
            outcome = Indexing(running=False, error=str(error))
        finally:
            self.state = outcome

    def _note(self, progress: Progress) -> None:
        if self._stopping.is_set():
            raise _Stopped
        if progress.stage in (WAITING, LISTING, DESCRIBING):
            self.state = Indexing(running=True, done=progress.done, total=progress.total)
        else:
            self.state = Indexing(running=True, total=0)
