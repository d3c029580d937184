"""What one server serves: the collection, its background update, and files by id."""

import os
import threading
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import unquote_to_bytes

from fastapi import Depends, Request

from lookalike.collection import Collection
from lookalike.errors import BusyError, LookalikeError, UsageError
from lookalike.progress import DESCRIBING, LISTING, WAITING, Progress
from lookalike.results import Entry
from lookalike.search.examples import Region
from lookalike.web.schemas import Example, Indexing, Report
from lookalike.web.uploads import Upload, Uploads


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
                    report=Report(
                        **report.as_json()
                        | {"failed": len(report.failed), "skipped": sum(report.skipped.values())}
                    ),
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


class NotFoundError(LookalikeError):
    """An id that names nothing."""


class Served:
    def __init__(self, collection: Collection) -> None:
        self.collection = collection
        self.stopping = threading.Event()
        self.indexer = Indexer(collection, self.stopping)
        self.uploads = Uploads()
        self.comparing = threading.Lock()
        """Requests for duplicates take turns, so that a reload waits for the first one's answer."""

    def carry_on(self, _: Progress) -> None:
        """As the ``progress`` of a long request, it ends that request when the server stops."""
        if self.stopping.is_set():
            raise LookalikeError("The server is stopping.")

    def close(self) -> None:
        self.indexer.stop()
        self.uploads.close()

    def find(self, image: int | str) -> Entry | Upload:
        if isinstance(image, str):
            if upload := self.uploads.get(image):
                return upload
            raise NotFoundError("That picture is no longer kept. Upload it again.")
        if entry := self.collection.entry(image):
            return entry
        raise NotFoundError(f"Image {image} is not in the collection now. Choose another.")

    def example(self, example: Example) -> Path | Entry | Region:
        image = self.source(example.id)
        return Region(image, example.box) if example.box else image

    def source(self, image: int | str) -> Path | Entry:
        return found.path if isinstance(found := self.find(image), Upload) else found

    def examples(self, examples: Iterable[Example]) -> list[Path | Entry | Region]:
        return [self.example(example) for example in examples]

    def roots(self) -> list[Path]:
        """The folders that may be seen. Serving a subfolder of an index shows nothing beside it."""
        roots = self.collection.status().roots
        return roots if self.collection.folder in roots else [self.collection.folder]

    def part(self, folder: str | None) -> Collection:
        """The collection, or the part of it under a folder's key."""
        if not folder:
            return self.collection
        try:
            part = self.collection.within(os.fsdecode(unquote_to_bytes(folder)))
        except UnicodeError:
            part = None
        if part and (
            part.folder.is_relative_to(self.collection.folder)
            or any(map(part.folder.is_relative_to, self.roots()))
        ):
            return part
        raise UsageError(f"{folder} is not a folder of this collection.")


async def _served(request: Request) -> Served:
    return request.app.state.served


Here = Annotated[Served, Depends(_served)]
