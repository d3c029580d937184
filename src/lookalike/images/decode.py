"""From a file to upright 8-bit sRGB pixels at reduced size, by way of a table of readers."""

import io
import os
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import BinaryIO

import numpy as np
from PIL import Image, UnidentifiedImageError

from lookalike.errors import TransientError, UnreadableImageError, UsageError, is_out_of_memory
from lookalike.images import dicom, formats, jpeg_xl, metadata, pillow, shots, srgb, tiff, video
from lookalike.images.files import RAW_SUFFIXES, open_file, printable, suffix
from lookalike.images.finishing import DAMAGED, TOO_LARGE, finish
from lookalike.images.picture import WORKING_AREA, Metadata, PathWithDecoder, Picture, Source, Still
from lookalike.system import absolute

TIFF = b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"


@dataclass(frozen=True)
class Reader:
    accepts: Callable[[bytes, str], bool]
    """Given the file's first bytes and its name."""
    decode: Callable[[BinaryIO, int | None, int], Picture]
    """Given the file, the area wanted and the frame."""
    inspect: Callable[[BinaryIO], Metadata] = metadata.from_header
    stills: Callable[[BinaryIO], Iterator[Still]] = pillow.stills
    """For a file with several frames."""
    has_pages: bool = False
    """Whether each frame counts, however like the last it is."""


def decode(
    source: Source,
    area: int | None = WORKING_AREA,
    frame: int | None = None,
    time: float | None = None,
) -> Picture:
    """Read a path, a file's bytes, a PIL image or an array of grey or RGB(A) samples.

    The result has at most about ``area`` pixels, or all of them if ``area`` is None. In a video,
    ``time`` goes before ``frame``, and without either the cover is read.
    """
    if isinstance(source, PathWithDecoder):
        return source.decode(area, frame, time)
    if isinstance(source, np.ndarray):
        if not source.size or source.ndim not in (2, 3) or np.atleast_3d(source).shape[2] > 4:
            raise UsageError(f"An image array is (height, width[, 1 to 4]); got {source.shape}.")
        source = srgb.from_samples(source)
    if isinstance(source, Image.Image):
        return finish(source, source.size, area)
    if not isinstance(source, str | os.PathLike | bytes):
        raise UsageError(f"An image is a path, bytes, a PIL image or an array; got {source!r:.80}.")
    name = "the image" if isinstance(source, bytes) else os.fspath(source)
    try:
        with io.BytesIO(source) if isinstance(source, bytes) else open_file(absolute(name)) as file:
            return ImageFile(file, name).decode(area, frame, time)
    except UsageError as error:
        raise UsageError(f"{printable(name)} has no such frame: {error}.") from None
    except (OSError, UnreadableImageError) as error:
        reason = getattr(error, "strerror", None) or error
        raise UnreadableImageError(f"Cannot read {printable(name)}: {reason}.") from error


class ImageFile:
    """An open file, and the reader that its first bytes choose. Only RAW goes by the name."""

    def __init__(self, file: BinaryIO, name: str) -> None:
        file.seek(0)
        if not (head := file.read(256)):
            raise UnreadableImageError("the file is empty")
        self._file, self._reader = file, next(r for r in READERS if r.accepts(head, name))
        self._header: Image.Image | None = None
        """As `inspect` has parsed it, for the next `decode`."""

    def decode(
        self, area: int | None, frame: int | None = None, time: float | None = None
    ) -> Picture:
        if self._reader is VIDEO:
            with self._rewound():
                return video.read(self._file, area, frame, time)
        if time is not None:
            raise UsageError("only a video has times")
        if frame and frame >= (count := self.inspect().frames):
            raise UsageError(f"they count from 0, and its last is {count - 1}")
        with self._rewound():
            header, self._header = self._header, None
            if header:
                return pillow.read(self._file, area, frame or 0, header)
            return self._reader.decode(self._file, area, frame or 0)

    def stills(self, count: int, wanted: Collection[int] = ()) -> Iterator[Still]:
        """Of its ``count`` frames, every page; or the ``wanted``, or else the distinct ones."""
        if count == 1 and self._reader is not VIDEO:
            return iter([Still(0, self.decode)])
        if self._reader.has_pages:
            return self._every_still()
        if wanted:
            return (still for still in self._every_still() if still.frame in wanted)
        return shots.distinct(self._every_still(), count)

    def _every_still(self) -> Iterator[Still]:
        def decode(still: Still, area: int | None) -> Picture:
            with explained():
                return still.decode(area)

        with self._rewound():
            for still in self._reader.stills(self._file):
                yield replace(still, decode=partial(decode, still))

    def inspect(self) -> Metadata:
        """Damaged metadata is no reason to refuse the picture."""
        try:
            with self._rewound():
                if self._reader is not PILLOW:
                    return self._reader.inspect(self._file)
                self._header = pillow.open_image(self._file)
                return metadata.from_image(self._header)
        except TransientError:
            raise
        except UnreadableImageError:
            self._header = None
            return Metadata()

    def _rewound(self) -> AbstractContextManager[None]:
        self._file.seek(0)
        return explained()


@contextmanager
def explained() -> Iterator[None]:
    """Turn whatever a decoder raises into a reason."""
    try:
        yield
    except UnreadableImageError, UsageError:
        raise
    except Image.DecompressionBombError:
        raise UnreadableImageError(f"it is {TOO_LARGE}") from None
    except UnidentifiedImageError:
        raise UnreadableImageError(
            "it is not an image in a known format, or is cut short"
        ) from None
    except ImportError as error:
        raise TransientError(f"its decoder does not load ({error})") from error
    except Exception as error:  # Decoders raise every kind of error on a damaged file.
        if is_out_of_memory(error):
            raise TransientError("there is not enough memory to decode it") from None
        if isinstance(error, OSError) and error.errno:
            raise  # The disk's fault, not the file's.
        raise UnreadableImageError(f"{DAMAGED} ({error})") from error


def _is_raw(head: bytes, name: str) -> bool:
    return suffix(name) in RAW_SUFFIXES and not head.startswith((b"\xff\xd8", b"\x89PNG"))


def _read_bmp(file: BinaryIO, area: int | None, _: int) -> Picture:
    try:
        return pillow.read(file, area)
    except OSError as error:
        if "bitfields" not in str(error):
            raise
    return formats.read_bitfield_bmp(file, area)


PILLOW = Reader(lambda *_: True, pillow.read)
VIDEO = Reader(video.accepts, video.read, metadata.from_video, video.stills)
READERS = (
    Reader(dicom.accepts, dicom.read, metadata.from_dicom, dicom.stills),
    Reader(lambda head, _: head.startswith((b"\xff\x0a", b"\0\0\0\x0cJXL ")), jpeg_xl.read),
    Reader(_is_raw, formats.read_raw, metadata.from_raw),
    Reader(
        lambda head, _: head.startswith(TIFF),
        tiff.read,
        metadata.from_tiff,
        tiff.stills,
        has_pages=True,
    ),
    VIDEO,
    Reader(lambda head, _: head.startswith(b"BM"), _read_bmp),
    PILLOW,
)
