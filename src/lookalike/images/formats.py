"""Readers for what Pillow cannot read, or reads with lost bits."""

import io
import struct
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any, BinaryIO

import cv2
import numpy as np
from PIL import Image

from lookalike.errors import UnreadableImageError, how_to_install
from lookalike.images.finishing import ORIENTATION, check_size, finish, room_for
from lookalike.images.picture import Picture
from lookalike.images.srgb import from_samples

DAMAGED = "the file is damaged or cut short"
# LibRaw's flip codes, as EXIF orientations.
RAW_ORIENTATIONS = {3: 3, 5: 8, 6: 6}


def import_extra(module: str, kind: str, extra: str) -> ModuleType:
    if not find_spec(module):
        raise UnreadableImageError(f"{kind} files need an extra: {how_to_install(extra)}")
    return import_module(module)


def read_raw(file: BinaryIO, area: int | None) -> tuple[Image.Image, tuple[int, int]]:
    """A camera RAW file and its upright size. The embedded preview serves if it is large enough."""
    rawpy = import_extra("rawpy", "RAW", "raw")
    file.seek(0)
    with rawpy.imread(file) as raw:
        width, height, flip = raw.sizes.width, raw.sizes.height, raw.sizes.flip
        check_size(width, height)
        size = (height, width) if flip in (5, 6) else (width, height)
        if area and (preview := _raw_preview(rawpy, raw, area)):
            preview.getexif()[ORIENTATION] = RAW_ORIENTATIONS.get(flip, 1)
            return preview, size
        with room_for(width, height):
            half = bool(area and width * height >= 4 * area)
            return Image.fromarray(raw.postprocess(use_camera_wb=True, half_size=half)), size


def _raw_preview(rawpy: ModuleType, raw: Any, area: int) -> Image.Image | None:
    try:
        thumb = raw.extract_thumb()
    except rawpy.LibRawError:
        return None
    if thumb.format != rawpy.ThumbFormat.JPEG:
        return None
    preview = Image.open(io.BytesIO(thumb.data), formats=["JPEG"])
    same_shape = abs(preview.width / preview.height * raw.sizes.height / raw.sizes.width - 1) < 0.03
    return preview if same_shape and preview.width * preview.height >= area else None


def read_dicom(file: BinaryIO, area: int | None, frame: int) -> Picture:
    pydicom = import_extra("pydicom", "DICOM", "dicom")
    header = pydicom.dcmread(file, stop_before_pixels=True)
    if "Rows" not in header:
        raise UnreadableImageError("this DICOM file holds no image")
    check_size(header.Columns, header.Rows)
    file.seek(0)
    with room_for(header.Columns, header.Rows):
        try:
            samples = pydicom.pixels.pixel_array(file, index=frame)
        except RuntimeError:
            import_extra("pylibjpeg", "Compressed DICOM", "dicom")
            raise
        if header.PhotometricInterpretation == "PALETTE COLOR":
            samples = pydicom.pixels.apply_color_lut(samples, header)
        elif samples.ndim == 2:
            samples = pydicom.pixels.apply_modality_lut(samples, header)
        image = from_samples(samples)
    if header.PhotometricInterpretation == "MONOCHROME1":
        image = image.point(lambda level: 255 - level)
    return finish(image, image.size, area)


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


def read_scientific_tiff(file: BinaryIO, area: int | None, number: int) -> Picture:
    """A page of a TIFF file with any sample type, band count or compression."""
    tifffile = import_extra("tifffile", "Scientific TIFF", "tiff")
    import_extra("imagecodecs", "Scientific TIFF", "tiff")
    with tifffile.TiffFile(file, name="image", offset=0) as tiff:
        page = tiff.pages[number]
        check_size(page.imagewidth, page.imagelength)
        with room_for(page.imagewidth, page.imagelength):
            # The shape is (planes, depth, rows, columns, interleaved samples).
            planes = page.asarray(squeeze=False, maxworkers=1)[:, 0]
            samples = np.concatenate(list(planes), axis=2)
            has_alpha = any(kind in (1, 2) for kind in page.extrasamples[:1])
            image = from_samples(samples, has_alpha=has_alpha)
        image.info["icc_profile"] = page.tags.valueof("InterColorProfile")
        image.getexif()[ORIENTATION] = int(page.tags.valueof("Orientation", 1))
    return finish(image, image.size, area)


def read_deep_color(file: BinaryIO) -> Image.Image:
    """16-bit colour PNG or TIFF, of which Pillow keeps only the high byte."""
    samples = cv2.imdecode(np.frombuffer(file.read(), np.uint8), cv2.IMREAD_UNCHANGED)
    if samples is None:
        raise UnreadableImageError(DAMAGED)
    return from_samples(samples[..., [2, 1, 0, 3][: samples.shape[2]]])
