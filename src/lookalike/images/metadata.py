"""What a file's header says: when and with what it was taken, and how many frames it has."""

import re
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import BinaryIO

from PIL import Image
from PIL.ExifTags import IFD, Base

from lookalike.images import dicom, pillow, tiff, video
from lookalike.images.picture import Metadata


def from_header(file: BinaryIO) -> Metadata:
    return from_image(pillow.open_image(file))


def from_image(image: Image.Image) -> Metadata:
    exif = Image.Exif()
    exif.load(image.info.get("exif", b""))
    frames = pillow.frame_count(image)
    return replace(_from_exif(exif), frames=frames, was_misread=bool(pillow.gamma_of(image)))


def from_raw(file: BinaryIO) -> Metadata:
    """Most RAW formats are TIFF files."""
    file.seek(0)
    exif = Image.Exif()
    exif.load_from_fp(file)
    return _from_exif(exif)


def from_tiff(file: BinaryIO) -> Metadata:
    pages, found = tiff.pages(file), Metadata()
    with suppress(Exception):  # Its pages count even if its EXIF is damaged.
        found = from_raw(file)
    if Base.DNGVersion in (tags := pages[0][1]):
        return found
    is_float = 3 in tags.get(Base.SampleFormat, ())
    return replace(
        found, frames=len(pages), was_misread=bool(pages[0][0]) or is_float or tiff.is_unusual(tags)
    )


def from_dicom(file: BinaryIO) -> Metadata:
    header = dicom.read_header(file)
    moments = (
        _iso(f"{header.get(f'{event}Date')} {header.get(f'{event}Time') or ''}")
        for event in ("Acquisition", "Content", "Study")
    )
    device = _joined(header.get("Manufacturer"), header.get("ManufacturerModelName"))
    taken, instance = next(filter(None, moments), None), _joined(header.get("SOPInstanceUID"))
    frames = dicom.frame_count(header)
    return Metadata(frames, taken, device, instance, was_misread="PixelPaddingValue" in header)


def from_video(file: BinaryIO) -> Metadata:
    with video.Video(file) as opened:
        tags, frames = opened.tags, round(opened.duration * opened.rate)
        camera = _joined(tags.get("make") or tags.get("manufacturer"), tags.get("model"))
        return Metadata(max(2, frames), opened.taken, camera)


def _from_exif(exif: Image.Exif) -> Metadata:
    taken = _iso(str(exif.get_ifd(IFD.Exif).get(Base.DateTimeOriginal)))
    return Metadata(1, taken, _joined(exif.get(Base.Make), exif.get(Base.Model)))


def _iso(moment: str) -> str | None:
    """From EXIF's ``2019:06:15 10:30:00`` or DICOM's ``20190615 103000``."""
    if len(digits := re.sub(r"\D", "", moment)) >= 8:
        with suppress(ValueError):
            return datetime.strptime(digits[:14].ljust(14, "0"), "%Y%m%d%H%M%S").isoformat()
    return None


def _joined(*parts: object) -> str | None:
    return " ".join(" ".join(str(p) for p in parts if p).replace("\0", " ").split()) or None
