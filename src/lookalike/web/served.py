"""What one server serves: the collection, its background work, and files by id."""

import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated
from urllib.parse import unquote_to_bytes

from fastapi import Depends, Request

from lookalike.collection import Collection
from lookalike.errors import LookalikeError, UsageError
from lookalike.images.miniatures import from_jpeg
from lookalike.images.picture import PathWithDecoder, Picture
from lookalike.progress import OnProgress, Progress
from lookalike.results import Entry
from lookalike.search.references import Image, Region
from lookalike.web.indexer import Indexer
from lookalike.web.replies import file_key
from lookalike.web.schemas import Example, FileKey, ImageId
from lookalike.web.uploads import Upload, Uploads


class NotFoundError(LookalikeError):
    """An id that names nothing."""


class Served:
    def __init__(self, collection: Collection) -> None:
        self.collection = collection
        self.stopping = threading.Event()
        self.indexer = Indexer(collection, self.stopping)
        self.uploads = Uploads()
        self.renamed: dict[str, str] = {}
        """The present name of each category that was renamed here, for pages that have the old."""
        self.progress: Progress | None = None
        self._working = threading.Lock()

    def carry_on(self, _: Progress) -> None:
        """As the ``progress`` of a long request, it ends that request when the server stops."""
        if self.stopping.is_set():
            raise LookalikeError("The server is stopping.")

    @contextmanager
    def working(self) -> Iterator[OnProgress]:
        """Requests about all images take turns, so that a reload finds the first one's work."""

        def note(progress: Progress) -> None:
            self.carry_on(progress)
            self.progress = progress

        with self._working:
            try:
                yield note
            finally:
                self.progress = None

    def close(self) -> None:
        self.indexer.stop()
        self.uploads.close()

    def find(self, image: int | str, file: str | None = None) -> Entry | Upload:
        """Of identical files, the one whose key is ``file``, or else the first."""
        if isinstance(image, str):
            if upload := self.uploads.get(image):
                return upload
            raise NotFoundError("That picture is no longer kept. Upload it again.")
        if files := self.collection.files(image):
            return next((each for each in files if file_key(each.path) == file), files[0])
        raise NotFoundError("That image is not in the collection now. Choose another.")

    def example(self, example: Example) -> Image:
        image = source_of(self.find(example.id, example.file))
        return Region(image, example.box) if example.box else image

    def examples(self, examples: Iterable[Example]) -> list[Image]:
        return [self.example(example) for example in examples]

    def picture(self, found: Entry | Upload, area: int | None) -> Picture:
        """An id stands for one picture, so an overwritten file gives its old thumbnail."""
        is_stale = isinstance(found, Entry) and self.collection.has_changed(found)
        if isinstance(found, Entry) and is_stale and (jpeg := self.collection.thumbnail(found)):
            return Picture(from_jpeg(jpeg), found.width, found.height)
        return self.collection.picture(source_of(found), area)

    @property
    def is_subfolder(self) -> bool:
        """Whether the index holds more than may be seen."""
        roots = self.collection.status().roots
        return bool(roots) and self.collection.folder not in roots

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


def source_of(found: Entry | Upload) -> PathWithDecoder | Entry:
    return found.source if isinstance(found, Upload) else found


async def _served(request: Request) -> Served:
    return request.app.state.served


Here = Annotated[Served, Depends(_served)]


def _found(here: Here, image: ImageId, file: FileKey = None) -> Entry | Upload:
    return here.find(image, file)


Found = Annotated[Entry | Upload, Depends(_found)]
"""The image that a route's path names."""


def _indexed(found: Found) -> Entry:
    if isinstance(found, Upload):
        raise NotFoundError("An uploaded picture has no file in the collection.")
    return found


Indexed = Annotated[Entry, Depends(_indexed)]
