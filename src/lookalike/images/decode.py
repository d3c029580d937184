"""From a file to upright 8-bit sRGB pixels at reduced size."""

import io
import os
from typing import BinaryIO, TypeAlias

import numpy as np
from PIL import Image, UnidentifiedImageError

from lookalike.arrays import Array
from lookalike.errors import UnreadableImageError, UsageError
from lookalike.images import formats, srgb
from lookalike.images.colour_codes import ColourCodes
from lookalike.images.files import open_file
from lookalike.images.limits import check_size, room_for
from lookalike.images.names import RAW_SUFFIXES, suffix
from lookalike.images.picture import WORKING_AREA, Picture, fitted_size, shrink

Source: TypeAlias = "str | os.PathLike[str] | bytes | Image.Image | Array"

# Pillow is told which decoders it may use. Some of its others start a program, such as Ghostscript.
PILLOW_FORMATS = ("JPEG", "PNG", "GIF", "BMP", "PPM", "WEBP", "TIFF", "AVIF", "JPEG2000", "PSD")
# A decoder may hand over this share of the width that was asked for, if that is cheaper. It is low
# enough for the preview in a phone's HEIC file, which decodes fifty times faster than the image.
DRAFT_SLACK = 0.8
DNG_VERSION, BITS_PER_SAMPLE = 50706, 258
UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

Image.MAX_IMAGE_PIXELS = None  # `check_size` stands in for it, with room for 200 MP cameras.


def decode(source: Source, area: int | None = WORKING_AREA) -> Picture:
    """Read a path, a file's bytes, a PIL image or an array of grey or RGB(A) samples.

    The result has at most about ``area`` pixels, or all of them if ``area`` is None.
    """
    if isinstance(source, np.ndarray):
        if not source.size or source.ndim not in (2, 3) or np.atleast_3d(source).shape[2] > 4:
            raise UsageError(f"An image array is (height, width[, 1 to 4]); got {source.shape}.")
        source = srgb.from_samples(source)
    if isinstance(source, Image.Image):
        return _finish(source, source.size, area)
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
        image = formats.read_jpeg_xl(file)
    elif suffix(name) in RAW_SUFFIXES and not head.startswith((b"\xff\xd8", b"\x89PNG")):
        return _read_raw(file, area)
    else:
        try:
            return _read_with_pillow(file, head, area)
        except (OSError, ValueError) as error:
            file.seek(0)
            if is_tiff and _is_dng(file):
                return _read_raw(file, area)
            if is_tiff and "truncated" not in str(error):
                image = formats.read_scientific_tiff(file)
            elif "bitfields" in str(error):
                image = formats.read_bitfield_bmp(file)
            elif isinstance(error, UnidentifiedImageError):
                raise UnreadableImageError("it is not an image in a known format") from None
            else:
                raise
    return _finish(image, image.size, area)


def _is_dng(file: BinaryIO) -> bool:
    tags = Image.Exif()
    tags.load_from_fp(file)
    found = DNG_VERSION in tags
    file.seek(0)
    return found


def _read_raw(file: BinaryIO, area: int | None) -> Picture:
    image, size = formats.read_raw(file, area)
    _draft(image, area)
    return Picture(_finish(image, image.size, area).pixels, *size)


def _read_with_pillow(file: BinaryIO, head: bytes, area: int | None) -> Picture:
    allowed: tuple[str, ...] = PILLOW_FORMATS
    codes = None
    if head[4:8] == b"ftyp":
        from pillow_heif import register_heif_opener

        register_heif_opener(decode_threads=1)
        allowed, codes = ("AVIF", "HEIF"), ColourCodes.find(head)
    image: Image.Image = Image.open(file, formats=allowed)
    tags = getattr(image, "tag_v2", {})
    if DNG_VERSION in tags:
        raise ValueError("Pillow would read only the thumbnail of a DNG file")
    size = image.size
    check_size(*size)
    drafted = _draft(image, area)
    with room_for(*image.size):
        image.load()
        deep = head[24] == 16 if image.format == "PNG" else 16 in tags.get(BITS_PER_SAMPLE, ())
        if deep and image.mode in ("RGB", "RGBA") and _lost_detail(image):
            file.seek(0)
            image = _with_metadata(formats.read_deep_colour(file), image)
        return _finish(image, size if drafted else image.size, area, codes)


def _draft(image: Image.Image, area: int | None) -> bool:
    """Ask the decoder to reduce the image as it reads."""
    if not area:
        return False
    width, height = fitted_size(*image.size, round(area * DRAFT_SLACK**2))
    return image.draft(None, (width, height)) is not None


def _lost_detail(image: Image.Image) -> bool:
    """Whether the high bytes of a 16-bit image span too little to stand for it."""
    colours = np.array(image.getextrema()[:3])
    return bool(colours.max() - colours.min() < 64)


def _with_metadata(image: Image.Image, original: Image.Image) -> Image.Image:
    image.info["icc_profile"] = original.info.get("icc_profile")
    image.getexif()[formats.ORIENTATION] = original.getexif().get(formats.ORIENTATION, 1)
    return image


def _finish(
    image: Image.Image, size: tuple[int, int], area: int | None, codes: ColourCodes | None = None
) -> Picture:
    """Shrink first, so that colour and orientation are corrected on few pixels."""
    if image.mode[0] in "IF":
        image = _with_metadata(srgb.from_samples(np.asarray(image)), image)
    profile = image.info.get("icc_profile")
    orientation = image.getexif().get(formats.ORIENTATION, 1)
    image = srgb.resizable(image)
    if area and (factor := int(image.width / fitted_size(*image.size, area)[0] / 2)) > 1:
        # Pillow weights each pixel by its alpha here, so hidden colours stay hidden.
        image = image.resize(
            (image.width // factor, image.height // factor or 1), Image.Resampling.BOX
        )
    if orientation in UPRIGHT:
        image = image.transpose(UPRIGHT[orientation])
        size = size[::-1] if orientation >= 5 else size
    pixels = srgb.to_srgb(image, profile, codes)
    return Picture(shrink(pixels, area) if area else pixels, *size)
