"""What a file's header says: when and with what it was taken, and how many frames it has."""

import re
from contextlib import suppress
from datetime import datetime
from typing import BinaryIO

from PIL import Image, TiffImagePlugin
from PIL.ExifTags import IFD, Base

from lookalike.images import formats, pillow
from lookalike.images.picture import Metadata

# Bits of a TIFF directory's NewSubfileType: a reduced copy of a page, and a transparency mask.
NOT_A_PAGE = 0b101


def from_header(file: BinaryIO) -> Metadata:
    exif = Image.Exif()
    exif.load(pillow.open_image(file).info.get("exif", b""))
    return _from_exif(exif)


def from_raw(file: BinaryIO) -> Metadata:
    """Most RAW formats are TIFF files."""
    return _from_exif(_first_directory(file))


def from_tiff(file: BinaryIO) -> Metadata:
    return _from_exif(_first_directory(file), 1 if is_dng(file) else len(tiff_pages(file)))


def from_dicom(file: BinaryIO) -> Metadata:
    header = formats.import_extra("pydicom", "DICOM", "dicom").dcmread(
        file, stop_before_pixels=True
    )
    moments = (
        _iso(f"{header.get(f'{event}Date')} {header.get(f'{event}Time') or ''}")
        for event in ("Acquisition", "Content", "Study")
    )
    device = _joined(header.get("Manufacturer"), header.get("ManufacturerModelName"))
    return Metadata(
        1, next(filter(None, moments), None), device, _joined(header.get("SOPInstanceUID"))
    )


def is_dng(file: BinaryIO) -> bool:
    return Base.DNGVersion in _first_directory(file)


def tiff_pages(file: BinaryIO) -> list[int]:
    """The directories that are pages, and not pyramid levels, thumbnails or masks."""
    file.seek(0)
    head = file.read(16)
    tags = TiffImagePlugin.ImageFileDirectory_v2(head if head[2] == 43 else head[:8])
    kinds: dict[int, int] = {}
    while tags.next and tags.next not in kinds:
        file.seek(offset := tags.next)
        tags.load(file)
        kinds[offset] = tags.get(Base.NewSubfileType, 0)
    return [n for n, kind in enumerate(kinds.values()) if not n or not kind & NOT_A_PAGE]


def _first_directory(file: BinaryIO) -> Image.Exif:
    file.seek(0)
    exif = Image.Exif()
    exif.load_from_fp(file)
    return exif


def _from_exif(exif: Image.Exif, frames: int = 1) -> Metadata:
    taken = _iso(str(exif.get_ifd(IFD.Exif).get(Base.DateTimeOriginal)))
    return Metadata(frames, taken, _joined(exif.get(Base.Make), exif.get(Base.Model)))


def _iso(moment: str) -> str | None:
    """From EXIF's ``2019:06:15 10:30:00`` or DICOM's ``20190615 103000``."""
    if len(digits := re.sub(r"\D", "", moment)) >= 8:
        with suppress(ValueError):
            return datetime.strptime(digits[:14].ljust(14, "0"), "%Y%m%d%H%M%S").isoformat()
    return None


def _joined(*parts: object) -> str | None:
    return " ".join(" ".join(str(p) for p in parts if p).replace("\0", " ").split()) or None
