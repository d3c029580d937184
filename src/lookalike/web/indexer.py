"""The update that runs in the background while the server answers."""

import threading
from contextlib import suppress
from typing import Any

from lookalike.collection import Collection
from lookalike.errors import BusyError, LookalikeError
from lookalike.progress import Progress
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
            self.require_idle()
            self.state = Indexing(running=True, number=self.state.number + 1)
            self._thread = threading.Thread(target=self._update, kwargs=options, daemon=True)
            self._thread.start()

    def require_idle(self) -> None:
        if self.state.running:
            raise BusyError("The index is being updated; try again when that has finished.")

    def stop(self) -> None:
        """What has been indexed so far is kept."""
        self._stopping.set()
        if self._thread:
            self._thread.join()

    def _update(self, **options: Any) -> None:
        outcome: dict[str, Any] = {"error": "Indexing stopped; the terminal says why."}
        try:
            with suppress(_Stopped):
                report = self._collection.update(wait=True, progress=self._note, **options)
                counts = {"failed": len(report.failed), "skipped": sum(report.skipped.values())}
                outcome = {"report": Report(**report.as_json() | counts)}
        except LookalikeError as error:
            outcome = {"error": str(error)}
        finally:
            self.state = Indexing(running=False, number=self.state.number, **outcome)

    def _note(self, progress: Progress) -> None:
        if self._stopping.is_set():
            raise _Stopped
        self.state = Indexing(running=True, number=self.state.number, **vars(progress))
