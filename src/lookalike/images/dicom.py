"""Reading DICOM, with or without the preamble that files are meant to have."""

from collections.abc import Iterator
from functools import partial
from typing import Any, BinaryIO

import numpy as np

from lookalike.errors import UnreadableImageError
from lookalike.images.finishing import check_size, finish, room_for
from lookalike.images.formats import import_extra
from lookalike.images.picture import Picture, Still
from lookalike.images.srgb import from_samples


def accepts(head: bytes, _: str) -> bool:
    """Without a preamble, a file begins with one of the first elements of group 2 or 8."""
    return head[128:132] == b"DICM" or (
        head[:2] in (b"\2\0", b"\x08\0") and head[2:4] < b"\x20" and head[3:4] == b"\0"
    )


def read_header(file: BinaryIO) -> Any:
    file.seek(0)
    return import_extra("pydicom", "DICOM", "dicom").dcmread(
        file, stop_before_pixels=True, force=True
    )


def frame_count(header: Any) -> int:
    return max(1, int(header.get("NumberOfFrames") or 1))


def stills(file: BinaryIO) -> Iterator[Still]:
    header = read_header(file)
    source = _source(file, header)
    for frame in range(frame_count(header)):
        yield Still(frame, partial(_read_frame, source, header, frame))


def read(file: BinaryIO, area: int | None, frame: int) -> Picture:
    header = read_header(file)
    return _read_frame(_source(file, header), header, frame, area)


def _read_frame(source: Any, header: Any, frame: int, area: int | None) -> Picture:
    pixels = import_extra("pydicom", "DICOM", "dicom").pixels
    with room_for(header.Columns, header.Rows):
        try:
            samples = pixels.pixel_array(source, index=frame)
        except RuntimeError:
            import_extra("pylibjpeg", "Compressed DICOM", "dicom")
            raise
        padding = None
        if header.PhotometricInterpretation == "PALETTE COLOR":
            samples = pixels.apply_color_lut(samples, header)
        elif samples.ndim == 2:
            padding, samples = _padding(samples, header), pixels.apply_modality_lut(samples, header)
        image = from_samples(samples, no_data=padding)
    if header.PhotometricInterpretation == "MONOCHROME1":
        image = image.point(lambda level: 255 - level)
    return finish(image, image.size, area)


def _source(file: BinaryIO, header: Any) -> Any:
    """pydicom can read one frame of many from a regular file. Any other is read whole."""
    if "Rows" not in header:
        raise UnreadableImageError("this DICOM file holds no image")
    check_size(header.Columns, header.Rows)
    pydicom, syntax = (
        import_extra("pydicom", "DICOM", "dicom"),
        header.file_meta.get("TransferSyntaxUID"),
    )
    file.seek(0)
    if header.preamble and syntax and not syntax.is_deflated and frame_count(header) > 1:
        return file
    whole, uid = pydicom.dcmread(file, force=True), pydicom.uid
    plain = uid.ImplicitVRLittleEndian if whole.original_encoding[0] else uid.ExplicitVRLittleEndian
    whole.file_meta.TransferSyntaxUID = syntax or plain
    return whole


def _padding(samples: Any, header: Any) -> Any:
    """A mask of the samples outside the scanner's field of view, or None."""
    if not isinstance(value := header.get("PixelPaddingValue"), int):
        return None
    limits = np.array([value, header.get("PixelPaddingRangeLimit", value)]).astype(samples.dtype)
    return (samples >= limits.min()) & (samples <= limits.max())
