"""Reading the formats that Pillow knows, and going around it where it is slow or loses bits."""

from contextlib import suppress
from typing import BinaryIO

import numpy as np
from PIL import Image

from lookalike.images import formats, srgb
from lookalike.images.colour_codes import ColourCodes
from lookalike.images.finishing import finish, upright, with_metadata
from lookalike.images.jpeg import read_jpeg
from lookalike.images.limits import MAX_PIXELS, check_size, room_for
from lookalike.images.picture import Picture, fitted_size, shrink

# Pillow is told which decoders it may use. Some of its others start a program, such as Ghostscript.
FORMATS = ("JPEG", "PNG", "GIF", "BMP", "PPM", "WEBP", "TIFF", "AVIF", "JPEG2000", "PSD")
# A decoder may hand over this share of the width that was asked for, if that is cheaper. It is low
# enough for the preview in a phone's HEIC file, which decodes fifty times faster than the image.
DRAFT_SLACK = 0.8
DNG_VERSION, BITS_PER_SAMPLE, PLANAR_CONFIGURATION = 50706, 258, 284

# Pillow's own limit would refuse the photos of 200 MP cameras.
Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS and max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)


def read(file: BinaryIO, head: bytes, area: int | None) -> Picture:
    allowed: tuple[str, ...] = FORMATS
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
    drafted = draft(image, area)
    with room_for(*image.size):
        image.load()
        deep = head[24] == 16 if image.format == "PNG" else 16 in tags.get(BITS_PER_SAMPLE, ())
        if deep and image.mode in ("RGB", "RGBA"):
            is_planar = tags.get(PLANAR_CONFIGURATION) == 2
            if is_planar and (image.info.get("compression") == "raw" or _lost_detail(image)):
                raise ValueError("Pillow and OpenCV would mix the planes up")
            if _lost_detail(image):
                file.seek(0)
                image = with_metadata(formats.read_deep_colour(file), image)
        return finish(image, size if drafted else image.size, area, codes)


def _read_jpeg(file: BinaryIO, header: Image.Image, area: int | None) -> Picture:
    progressive = "progressive" in header.info
    with room_for(*header.size if progressive or not area else (0, 0)):
        file.seek(0)
        pixels = read_jpeg(
            file.read(), header.size, _least_size(header, area), progressive=progressive
        )
    pixels = shrink(pixels, area)
    if profile := header.info.get("icc_profile"):
        image = Image.fromarray(pixels[..., 0] if header.mode == "L" else pixels)
        pixels = srgb.to_srgb(image, profile, None)
    return upright(pixels, header, header.size)


def _least_size(image: Image.Image, area: int | None) -> tuple[int, int]:
    return fitted_size(*image.size, round(area * DRAFT_SLACK**2)) if area else image.size


def draft(image: Image.Image, area: int | None) -> bool:
    """Ask the decoder to reduce the image as it reads."""
    return bool(area) and image.draft(None, _least_size(image, area)) is not None


def _lost_detail(image: Image.Image) -> bool:
    """Whether the high bytes of a 16-bit image span too little to stand for it."""
    colours = np.array(image.getextrema()[:3])
    return bool(colours.max() - colours.min() < 64)


def is_dng(file: BinaryIO) -> bool:
    tags = Image.Exif()
    tags.load_from_fp(file)
    found = DNG_VERSION in tags
    file.seek(0)
    return found
