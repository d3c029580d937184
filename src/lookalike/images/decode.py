"""From a file to upright 8-bit sRGB pixels at reduced size."""

import io
import os
from typing import BinaryIO, TypeAlias

import numpy as np
from PIL import Image, UnidentifiedImageError

from lookalike.arrays import Array
from lookalike.errors import UnreadableImageError, UsageError
from lookalike.images import formats, jpeg_xl, pillow, srgb
from lookalike.images.files import open_file
from lookalike.images.finishing import finish
from lookalike.images.limits import TOO_LARGE
from lookalike.images.names import RAW_SUFFIXES, suffix
from lookalike.images.picture import WORKING_AREA, Picture

Source: TypeAlias = "str | os.PathLike[str] | bytes | Image.Image | Array"


def decode(source: Source, area: int | None = WORKING_AREA) -> Picture:
    """Read a path, a file's bytes, a PIL image or an array of grey or RGB(A) samples.

    The result has at most about ``area`` pixels, or all of them if ``area`` is None.
    """
    if isinstance(source, np.ndarray):
        if not source.size or source.ndim not in (2, 3) or np.atleast_3d(source).shape[2] > 4:
            raise UsageError(f"An image array is (height, width[, 1 to 4]); got {source.shape}.")
        source = srgb.from_samples(source)
    if isinstance(source, Image.Image):
        return finish(source, source.size, area)
    name = "the image" if isinstance(source, bytes) else os.fspath(source)
    try:
        with io.BytesIO(source) if isinstance(source, bytes) else open_file(source) as file:
            return decode_file(file, name, area)
    except (OSError, UnreadableImageError) as error:
        reason = getattr(error, "strerror", None) or error
        raise UnreadableImageError(f"Cannot read {name}: {reason}.") from error


def decode_file(file: BinaryIO, name: str, area: int | None) -> Picture:
    """Choose a reader by the file's first bytes. The name matters only for RAW files."""
    head = file.read(8192)
    file.seek(0)
    if not head:
        raise UnreadableImageError("the file is empty")
    try:
        return _read(file, head, name, area)
    except UnreadableImageError:
        raise
    except Image.DecompressionBombError:
        raise UnreadableImageError(f"it is {TOO_LARGE}") from None
    except MemoryError:
        raise UnreadableImageError("there is not enough memory to decode it") from None
    except Exception as error:  # Decoders raise every kind of error on a damaged file.
        if isinstance(error, OSError) and error.errno:
            raise  # The disk's fault, not the file's.
        raise UnreadableImageError(f"{formats.DAMAGED} ({error})") from error


def _read(file: BinaryIO, head: bytes, name: str, area: int | None) -> Picture:
    is_tiff = head[:4] in (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
    if head[128:132] == b"DICM":
        image = formats.read_dicom(file)
    elif head.startswith((b"\xff\x0a", b"\0\0\0\x0cJXL ")):
        return jpeg_xl.read(file.read(), area)
    elif head.startswith(b"8BPS") and (depth := int.from_bytes(head[22:24])) > 8:
        raise UnreadableImageError(f"it is a {depth}-bit PSD file, and only 8-bit ones are read")
    elif suffix(name) in RAW_SUFFIXES and not head.startswith((b"\xff\xd8", b"\x89PNG")):
        return _read_raw(file, area)
    else:
        try:
            return pillow.read(file, head, area)
        except (OSError, ValueError) as error:
            file.seek(0)
            if is_tiff and pillow.is_dng(file):
                return _read_raw(file, area)
            if is_tiff and "truncated" not in str(error):
                image = formats.read_scientific_tiff(file)
            elif "bitfields" in str(error):
                image = formats.read_bitfield_bmp(file)
            elif isinstance(error, UnidentifiedImageError):
                raise UnreadableImageError(
                    "it is not an image in a known format, or is cut short"
                ) from None
            else:
                raise
    return finish(image, image.size, area)


def _read_raw(file: BinaryIO, area: int | None) -> Picture:
    image, size = formats.read_raw(file, area)
    pillow.draft(image, area)
    return Picture(finish(image, image.size, area).pixels, *size)
