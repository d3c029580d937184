"""From a file to upright 8-bit sRGB pixels at reduced size."""

import io
import os
from contextlib import suppress
from typing import BinaryIO, TypeAlias

import numpy as np
from PIL import Image, UnidentifiedImageError

from lookalike.arrays import Array, Pixels
from lookalike.errors import UnreadableImageError, UsageError
from lookalike.images import formats, srgb
from lookalike.images.colour_codes import ColourCodes
from lookalike.images.files import open_file
from lookalike.images.jpeg import read_jpeg
from lookalike.images.limits import MAX_PIXELS, TOO_LARGE, check_size, room_for
from lookalike.images.names import RAW_SUFFIXES, suffix
from lookalike.images.picture import WORKING_AREA, Picture, fitted_size, shrink

Source: TypeAlias = "str | os.PathLike[str] | bytes | Image.Image | Array"

# Pillow is told which decoders it may use. Some of its others start a program, such as Ghostscript.
PILLOW_FORMATS = ("JPEG", "PNG", "GIF", "BMP", "PPM", "WEBP", "TIFF", "AVIF", "JPEG2000", "PSD")
# A decoder may hand over this share of the width that was asked for, if that is cheaper. It is low
# enough for the preview in a phone's HEIC file, which decodes fifty times faster than the image.
DRAFT_SLACK = 0.8
DNG_VERSION, BITS_PER_SAMPLE, PLANAR_CONFIGURATION = 50706, 258, 284
# For each EXIF orientation: whether to mirror, and then how many quarter turns to the left.
UPRIGHT = {
    2: (True, 0),
    3: (False, 2),
    4: (True, 2),
    5: (True, 1),
    6: (False, 3),
    7: (True, 3),
    8: (False, 1),
}

# Pillow's own limit would refuse the photos of 200 MP cameras.
Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS and max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)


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
                raise UnreadableImageError(
                    "it is not an image in a known format, or is cut short"
                ) from None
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
    if image.format in ("JPEG", "MPO") and image.mode != "CMYK":
        with suppress(ValueError):  # Pillow is more forgiving, and has the last word.
            return _read_jpeg(file, image, area)
    drafted = _draft(image, area)
    with room_for(*image.size):
        image.load()
        deep = head[24] == 16 if image.format == "PNG" else 16 in tags.get(BITS_PER_SAMPLE, ())
        if deep and image.mode in ("RGB", "RGBA"):
            is_planar = tags.get(PLANAR_CONFIGURATION) == 2
            if is_planar and (image.info.get("compression") == "raw" or _lost_detail(image)):
                raise ValueError("Pillow and OpenCV would mix the planes up")
            if _lost_detail(image):
                file.seek(0)
                image = _with_metadata(formats.read_deep_colour(file), image)
        return _finish(image, size if drafted else image.size, area, codes)


def _read_jpeg(file: BinaryIO, header: Image.Image, area: int | None) -> Picture:
    progressive = "progressive" in header.info
    with room_for(*header.size if progressive or not area else (0, 0)):
        file.seek(0)
        pixels = read_jpeg(
            file.read(), header.size, _least_size(header, area), progressive=progressive
        )
    if profile := header.info.get("icc_profile"):
        image = Image.fromarray(pixels[..., 0] if header.mode == "L" else pixels)
        pixels = srgb.to_srgb(image, profile, None)
    return _upright(pixels, header, header.size, area)


def _least_size(image: Image.Image, area: int | None) -> tuple[int, int]:
    return fitted_size(*image.size, round(area * DRAFT_SLACK**2)) if area else image.size


def _draft(image: Image.Image, area: int | None) -> bool:
    """Ask the decoder to reduce the image as it reads."""
    return bool(area) and image.draft(None, _least_size(image, area)) is not None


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
    small = srgb.resizable(image)
    if area and (factor := int(image.width / fitted_size(*image.size, area)[0] / 2)) > 1:
        # Pillow weights each pixel by its alpha here, so hidden colours stay hidden.
        reduced = image.width // factor or 1, image.height // factor or 1
        small = small.resize(reduced, Image.Resampling.BOX)
    return _upright(srgb.to_srgb(small, image.info.get("icc_profile"), codes), image, size, area)


def _upright(
    pixels: Pixels, original: Image.Image, size: tuple[int, int], area: int | None
) -> Picture:
    mirror, turns = UPRIGHT.get(original.getexif().get(formats.ORIENTATION, 1), (False, 0))
    pixels = shrink(pixels, area) if area else pixels
    if mirror or turns:
        pixels = np.rot90(pixels[:, ::-1] if mirror else pixels, turns).copy()
    return Picture(pixels, *(size[::-1] if turns % 2 else size))
