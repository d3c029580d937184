"""Reading the formats that Pillow knows, and going around it where it is slow or loses bits."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from importlib import import_module
from typing import BinaryIO

import cv2
import numpy as np
from PIL import Image, PngImagePlugin

from lookalike.errors import UnreadableImageError
from lookalike.images import srgb
from lookalike.images.color_codes import ColorCodes
from lookalike.images.finishing import (
    DAMAGED,
    MAX_PIXELS,
    check_size,
    draft,
    finish,
    least_size,
    room_for,
    upright,
    with_metadata,
)
from lookalike.images.jpeg import read_jpeg
from lookalike.images.picture import Picture, Still, shrink

# Pillow is told which decoders it may use. Some of its others start a program, such as Ghostscript.
FORMATS = ("JPEG", "PNG", "GIF", "BMP", "PPM", "WEBP", "TIFF", "AVIF", "JPEG2000", "PSD")
# The further frames of other formats are previews or layers.
ANIMATED = ("PNG", "GIF", "WEBP", "AVIF")
CODECS = {b"WEBP": "PIL._webp", b"avif": "PIL._avif"}
BITS_PER_SAMPLE, COMPRESSION, PLANAR_CONFIGURATION = 258, 259, 284

# Pillow's own limit would refuse the photos of 200 MP cameras.
Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS and max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)
# Editors keep their history in a PNG file's XMP, which outgrows Pillow's limit of 1 MB.
PngImagePlugin.MAX_TEXT_CHUNK = max(PngImagePlugin.MAX_TEXT_CHUNK, PngImagePlugin.MAX_TEXT_MEMORY)


def open_image(file: BinaryIO) -> Image.Image:
    """Read the header alone."""
    file.seek(0)
    head = file.read(32)
    if head.startswith(b"8BPS") and (depth := int.from_bytes(head[22:24])) > 8:
        raise UnreadableImageError(f"it is a {depth}-bit PSD file, and only 8-bit ones are read")
    if codec := CODECS.get(head[8:12]):  # Pillow would take a broken codec for an unknown format.
        import_module(codec)
    if head[4:8] != b"ftyp":
        return Image.open(file, formats=FORMATS)
    from pillow_heif import register_heif_opener

    register_heif_opener(decode_threads=1)
    return Image.open(file, formats=("AVIF", "HEIF"))


def frame_count(image: Image.Image) -> int:
    return getattr(image, "n_frames", 1) if image.format in ANIMATED else 1


def stills(file: BinaryIO) -> Iterator[Still]:
    image = open_image(file)
    for number in range(frame_count(image)):
        image.seek(number)
        yield Still(number, partial(read, file, page=number, image=image))


def read(
    file: BinaryIO, area: int | None, page: int = 0, image: Image.Image | None = None
) -> Picture:
    """An ``image`` that is open already need not pass all the earlier pages again."""
    image = image or open_image(file)
    position = file.tell()
    file.seek(0)
    head = file.read(8192)
    file.seek(position)
    codes = ColorCodes.find(head) if head[4:8] == b"ftyp" else None
    if page != image.tell() and image.format in (*ANIMATED, "TIFF"):
        image.seek(page)
    tags = getattr(image, "tag_v2", {})
    size = image.size
    check_size(*size)
    if image.format in ("JPEG", "MPO") and image.mode != "CMYK":
        with suppress(ValueError):  # Pillow is more forgiving, and has the last word.
            return _read_jpeg(file, image, area)
    codes = codes or gamma_of(image)
    drafted = draft(image, area)
    with room_for(*image.size):
        image.load()
        deep = head[24] == 16 if image.format == "PNG" else 16 in tags.get(BITS_PER_SAMPLE, ())
        if deep and image.mode in ("RGB", "RGBA"):
            is_planar = tags.get(PLANAR_CONFIGURATION) == 2
            is_lost = _lost_detail(image)
            if (is_lost and (is_planar or page)) or (is_planar and tags.get(COMPRESSION, 1) == 1):
                raise ValueError("Pillow and OpenCV would mix the planes or pages up")
            if is_lost:
                file.seek(0)
                image = with_metadata(_read_deep_color(file), image)
        return finish(image, size if drafted else image.size, area, codes)


def _read_jpeg(file: BinaryIO, header: Image.Image, area: int | None) -> Picture:
    progressive = "progressive" in header.info
    with room_for(*header.size if progressive or not area else (0, 0)):
        file.seek(0)
        pixels = read_jpeg(
            file.read(), header.size, least_size(header, area), progressive=progressive
        )
    pixels = shrink(pixels, area)
    if profile := header.info.get("icc_profile"):
        image = Image.fromarray(pixels[..., 0] if header.mode == "L" else pixels)
        pixels = srgb.to_srgb(image, profile, None)
    return upright(pixels, header, header.size)


def gamma_of(image: Image.Image) -> ColorCodes | None:
    """A PNG file's gAMA chunk, unless it is overruled or amounts to sRGB."""
    gamma = 0 if {"srgb", "icc_profile"} & image.info.keys() else image.info.get("gamma", 0)
    return ColorCodes(gamma=gamma) if 0.1 < gamma < 10 and abs(gamma * 2.2 - 1) > 0.05 else None


def _read_deep_color(file: BinaryIO) -> Image.Image:
    """16-bit colour PNG or TIFF, of which Pillow keeps only the high byte."""
    samples = cv2.imdecode(np.frombuffer(file.read(), np.uint8), cv2.IMREAD_UNCHANGED)
    if samples is None:
        raise UnreadableImageError(DAMAGED)
    return srgb.from_samples(samples[..., [2, 1, 0, 3][: samples.shape[2]]])


def _lost_detail(image: Image.Image) -> bool:
    """Whether the high bytes of a 16-bit image span too little to stand for it."""
    colors = np.array(image.getextrema()[:3])
    return bool(colors.max() - colors.min() < 64)
