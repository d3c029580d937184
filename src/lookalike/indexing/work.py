"""The work done for one file. Local workers and a cluster's run this same code."""

import io
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import BinaryIO, Protocol

from lookalike.errors import UnreadableImageError
from lookalike.images.files import Stamp, digest_of, open_file
from lookalike.images.picture import WORKING_AREA
from lookalike.images.sketch import sketch
from lookalike.images.thumbnails import to_jpeg
from lookalike.store.records import Content, Outcome, Settings, View

ATTEMPTS = 3
# A file up to this size is read once, for its decoder and its hash. A larger one is read twice.
IN_MEMORY_BYTES = 32 << 20


@dataclass(frozen=True)
class Task:
    """Describe a file as ``settings`` ask, or without them only hash it."""

    id: int
    path: str
    settings: Settings | None


class Executor(Protocol):
    def run(self, tasks: Iterable[Task]) -> Iterator[Outcome | None]:
        """Yield outcomes in any order, and None every second or so while there is none."""

    def close(self) -> None: ...


def perform(task: Task) -> Outcome:
    try:
        for _ in range(ATTEMPTS):
            with open_file(task.path) as file:
                stamp = Stamp.of(os.fstat(file.fileno()))
                is_small = stamp.size <= IN_MEMORY_BYTES
                outcome = _read(
                    io.BytesIO(file.read(stamp.size)) if is_small else file, task, stamp
                )
                if Stamp.of(os.fstat(file.fileno())) == stamp:
                    return outcome
    except (OSError, UnreadableImageError) as error:
        return Outcome(task.id, failure=getattr(error, "strerror", None) or str(error))
    return Outcome(task.id, failure="the file kept changing while it was read")


def _read(file: BinaryIO, task: Task, stamp: Stamp) -> Outcome:
    try:
        content = _describe(file, task.path, task.settings) if task.settings else None
    except UnreadableImageError as error:
        return Outcome(task.id, stamp, failure=str(error))
    return Outcome(task.id, stamp, digest_of(file), content)


def _describe(file: BinaryIO, name: str, settings: Settings) -> Content:
    from lookalike.images.decode import decode_file  # The supervisor has no need of decoders.

    describe = settings.describer.describe
    picture = decode_file(file, name, WORKING_AREA)
    views = [View(0, picture.box, describe(picture.pixels))]
    if settings.tile and (boxes := list(picture.tiles(settings.tile))):
        file.seek(0)
        full = decode_file(file, name, None)
        views += [View(settings.tile, b, describe(full.crop(b).reduced().pixels)) for b in boxes]
    pixels = picture.pixels
    return Content(picture.width, picture.height, to_jpeg(pixels), sketch(pixels), views)
