"""Readers for camera RAW and for unusual BMP files, which Pillow cannot read."""

import io
import struct
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any, BinaryIO

import numpy as np
from PIL import Image

from lookalike.errors import UnreadableImageError, how_to_install
from lookalike.images.finishing import ORIENTATION, check_size, draft, finish, room_for
from lookalike.images.picture import Picture

# LibRaw's flip codes, as EXIF orientations.
RAW_ORIENTATIONS = {3: 3, 5: 8, 6: 6}


def import_extra(module: str, kind: str, extra: str) -> ModuleType:
    if not find_spec(module):
        raise UnreadableImageError(f"{kind} files need an extra: {how_to_install(extra)}")
    return import_module(module)


def read_raw(file: BinaryIO, area: int | None, _: int) -> Picture:
    """A camera RAW file. Its preview serves if it is large enough, or is all that LibRaw reads."""
    rawpy = import_extra("rawpy", "RAW", "raw")
    file.seek(0)
    with rawpy.imread(file) as raw:
        width, height, flip = raw.sizes.width, raw.sizes.height, raw.sizes.flip
        check_size(width, height)
        image = _raw_preview(rawpy, raw)
        if not (image and area and image.width * image.height >= area):
            with room_for(width, height):
                try:
                    half = bool(area and width * height >= 4 * area)
                    image = Image.fromarray(raw.postprocess(use_camera_wb=True, half_size=half))
                except rawpy.LibRawError:
                    if not image:
                        raise
    draft(image, area)
    size = (height, width) if flip in (5, 6) else (width, height)
    return Picture(finish(image, image.size, area).pixels, *size)


def _raw_preview(rawpy: ModuleType, raw: Any) -> Image.Image | None:
    try:
        thumb = raw.extract_thumb()
    except rawpy.LibRawError, NotImplementedError:  # The latter for a CR3 file's HEVC preview.
        return None
    if thumb.format != rawpy.ThumbFormat.JPEG:
        return None
    preview = Image.open(io.BytesIO(thumb.data), formats=["JPEG"])
    preview.getexif()[ORIENTATION] = RAW_ORIENTATIONS.get(raw.sizes.flip, 1)
    same_shape = abs(preview.width / preview.height * raw.sizes.height / raw.sizes.width - 1) < 0.03
    return preview if same_shape else None


def read_bitfield_bmp(file: BinaryIO, area: int | None) -> Picture:
    """A BMP with unusual channel masks, which Pillow refuses and OpenCV reads in wrong colours."""
    file.seek(0)
    start, width, height, depth, compression, *masks = struct.unpack(
        "<10xI4xii2xHI20x3I", file.read(66)
    )
    if compression != 3 or depth not in (16, 32):
        raise UnreadableImageError("this kind of BMP is not supported")
    check_size(width, abs(height))
    file.seek(start)
    stride = (width * depth + 31) // 32 * 4
    rows = np.frombuffer(file.read(stride * abs(height)), f"<u{depth // 8}")
    words = rows.reshape(abs(height), -1)[:: -1 if height > 0 else 1, :width]
    planes = [((words & mask) * (255 / mask)).round().astype(np.uint8) for mask in masks]
    return finish(Image.fromarray(np.dstack(planes)), (width, abs(height)), area)
