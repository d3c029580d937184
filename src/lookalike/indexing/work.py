"""The work done for one file. Local workers and a cluster's run this same code."""

import io
import os
from typing import BinaryIO

from lookalike.descriptors.features import Descriptor
from lookalike.errors import TransientError, UnreadableImageError, is_out_of_memory
from lookalike.images.decode import ImageFile
from lookalike.images.files import Stamp, digest_of, open_file
from lookalike.images.miniatures import tiny_image, to_jpeg
from lookalike.images.picture import WORKING_AREA, Still, as_clock, tiles
from lookalike.images.shots import MOST_FRAMES
from lookalike.indexing.thumbnails import describe_thumbnail
from lookalike.store.tasks import THUMBNAIL, Known, Outcome, Task, View

ATTEMPTS = 3
# A file up to this size is read once, for its decoder and its hash. A larger one is read twice.
IN_MEMORY_BYTES = 32 << 20


def perform(task: Task) -> Outcome:
    """A failure without a stamp is not the file's fault, and the next update tries again."""
    if task.thumbnail:
        return describe_thumbnail(task)
    try:
        for _ in range(ATTEMPTS):
            with open_file(task.path) as file:
                stamp = Stamp.of(os.fstat(file.fileno()), task.path)
                outcome = _read(file, task, stamp)
                if Stamp.of(os.fstat(file.fileno()), task.path) == stamp:
                    return outcome
    except FileNotFoundError:  # It has gone since it was listed, which is no failure.
        return Outcome(task.id)
    except (OSError, UnreadableImageError) as error:
        return Outcome(task.id, failure=getattr(error, "strerror", None) or str(error))
    except Exception as error:
        if not is_out_of_memory(error):
            raise
        return Outcome(task.id, failure="there is not enough memory to describe it")
    return Outcome(task.id, failure="the file kept changing while it was read")


def _read(file: BinaryIO, task: Task, stamp: Stamp) -> Outcome:
    known = task.known if task.known and task.known.stamp == stamp else Known()
    if not task.describer:
        return Outcome(task.id, stamp, digest_of(file))
    if stamp.size <= IN_MEMORY_BYTES and not known.digest:
        file = io.BytesIO(file.read(stamp.size))
    views: list[View] = []
    last, failure, is_correction = None, None, False
    try:
        image = ImageFile(file, task.path)
        metadata = image.inspect()
        if metadata.was_misread and known.old_tiny_image:
            is_correction = tiny_image(image.decode(WORKING_AREA).pixels) != known.old_tiny_image
            known = Known(stamp, known.digest) if is_correction else known
        # The frames that the catalog has stay the same, since labels are on them.
        stills = image.stills(metadata.frames, () if known.old_tiny_image else known.sizes)
        for count, still in enumerate(stills):
            if count == MOST_FRAMES:
                failure = f"only the first {count:,} of its {metadata.frames:,} pages are indexed"
                break
            views += _views(still, task.describer.descriptors, task.tile, known)
            last = still
    except TransientError:
        raise
    except UnreadableImageError as error:
        if not last:
            return Outcome(task.id, stamp, failure=str(error))
        end = f"frame {last.frame}" if last.time is None else as_clock(last.time)
        failure = f"it is indexed up to {end}, after which {error}"
    digest = known.digest or digest_of(file)
    return Outcome(task.id, stamp, digest, metadata, views, failure, is_correction=is_correction)


def _views(still: Still, descriptors: list[Descriptor], tile: int, known: Known) -> list[View]:
    """Only what the catalog lacks of this frame. If that is nothing, it is not decoded."""
    frame, time = still.frame, still.time
    for_whole, for_tiles = (
        [each for each in descriptors if (frame, side, each.id) not in known.parts]
        for side in (0, tile)
    )
    views, size = [], known.sizes.get(frame, (0, 0))
    if for_whole or (frame, 0, THUMBNAIL) not in known.parts:
        picture = still.decode(WORKING_AREA)
        pixels, size = picture.pixels, (picture.width, picture.height)
        described = [each.describe(pixels) for each in for_whole]
        miniatures = to_jpeg(pixels), tiny_image(pixels)
        views.append(View(frame, 0, picture.box, described, *miniatures, time))
    if tile and time is None and for_tiles and (boxes := tiles(*size, tile)):
        full = still.decode(None)
        for box in boxes:
            pixels = full.crop(box).reduced().pixels
            views.append(View(frame, tile, box, [each.describe(pixels) for each in for_tiles]))
    return views
