"""Reading all that a file holds, at full size. The index knows only a reduced first frame."""

import io
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image, ImageSequence
from PIL.ExifTags import IFD, Base
from PIL.JpegImagePlugin import JpegImageFile, get_sampling

from lookalike.arrays import Array, Pixels
from lookalike.errors import UnreadableImageError
from lookalike.images import formats, pillow
from lookalike.images.decode import ImageFile
from lookalike.images.files import digest_of, open_file
from lookalike.images.finishing import ORIENTATION, UPRIGHT, check_size, finish

# WebP, HEIC and AVIF do not state their quantisation steps. They are taken to be this coarse, for
# luma and for chroma: about those of JPEG at quality 40.
UNSTATED_STEPS = 18.0, 36.0
# Further images, RAW data, Photoshop's layers and a GeoTIFF's position.
TIFF_EXTRAS = Base.SubIFDs, Base.DNGVersion, 37724, 33922, 34264
# A phone's photo with one of these has a video inside.
MOTION_MARKS = b"MotionPhoto", b"MicroVideo"


@dataclass(frozen=True)
class Frame:
    pixels: Pixels
    alpha: Array | None = None
    """Upright like the pixels. None if all of the frame is opaque."""


class Original:
    """The bytes of a file, checked against the digest under which it was indexed."""

    def __init__(self, path: Path, digest: bytes) -> None:
        self.path = path
        with open_file(path) as file:
            self.data = file.read()
        if digest_of(io.BytesIO(self.data)) != digest:
            raise UnreadableImageError(f"{path} has changed since it was indexed.")
        self.pixels = ImageFile(io.BytesIO(self.data), path.name).decode(None).pixels
        self.is_dicom = self.data[128:132] == b"DICM"
        self._header: Image.Image | None = None
        if not self.is_dicom:
            with suppress(OSError, ValueError):  # The formats that Pillow does not know.
                self._header = self._open()

    def _open(self) -> Image.Image:
        return pillow.open_image(io.BytesIO(self.data))

    @property
    def area(self) -> int:
        return self.pixels.shape[0] * self.pixels.shape[1]

    @cached_property
    def frame_count(self) -> int:
        return getattr(self._header, "n_frames", 1)

    @property
    def has_one_picture(self) -> bool:
        """Also true of a camera's JPEG, whose further frames are previews and gain maps."""
        return self.frame_count == 1 or bool(self._header and self._header.format == "MPO")

    @cached_property
    def is_plain(self) -> bool:
        """Whether `frames` shows all of it: no deep samples, further bands, layers or video."""
        image = self._header
        if image is None or image.format == "PSD" or image.mode[0] in "IF" or self._has_extras:
            return False
        if image.format == "TIFF":
            pages = [dict(page.tag_v2) for page in ImageSequence.Iterator(self._open())]  # type: ignore[attr-defined]
            return all(
                max(tags.get(Base.BitsPerSample, (1,))) <= 8
                and tags.get(Base.SamplesPerPixel, 1) <= len(image.getbands())
                for tags in pages
            )
        if image.format in ("HEIF", "AVIF"):  # The box pixi gives the bits of each channel.
            depths = [part[5:6] for part in self.data[:65536].split(b"pixi")[1:]]
            has_layers = image.info.get("depth_images") or image.info.get("aux")
            return set(depths) == {b"\x08"} and not has_layers
        if image.format == "PPM":
            return len(self.data) < 2 * self.area * len(image.getbands())
        return image.format != "JPEG2000" and (image.format != "PNG" or self.data[24] <= 8)

    @property
    def _has_extras(self) -> bool:
        tags = getattr(self._header, "tag_v2", {})
        return any(tag in tags for tag in TIFF_EXTRAS) or any(m in self.data for m in MOTION_MARKS)

    def frames(self) -> Iterator[Frame]:
        if self._header is None or (self.frame_count == 1 and not self._has_alpha_channel):
            yield Frame(self.pixels)
            return
        for number, image in enumerate(ImageSequence.Iterator(self._open())):
            check_size(*image.size)
            image.load()
            alpha = None
            if image.has_transparency_data:
                plane = np.asarray(image.convert("RGBA").getchannel("A"))
                alpha = _turned_upright(plane, image) if plane.min() < 255 else None
            yield Frame(finish(image, image.size, None).pixels if number else self.pixels, alpha)

    @property
    def _has_alpha_channel(self) -> bool:
        return bool(self._header and self._header.has_transparency_data)

    @property
    def has_alpha(self) -> bool:
        return next(self.frames()).alpha is not None

    def samples(self) -> list[Array]:
        """The stored numbers of a file that is not plain. Empty if not all of them can be read."""
        if self.is_dicom:
            pydicom = formats.import_extra("pydicom", "DICOM", "dicom")
            dataset = pydicom.dcmread(io.BytesIO(self.data))
            has_uid = bool(dataset.get("SOPInstanceUID"))
            return [pydicom.pixels.apply_modality_lut(dataset.pixel_array, dataset)] * has_uid
        if self._header is None or self._header.format not in ("PNG", "TIFF") or self._has_extras:
            return []
        bands = len(self._header.getbands())
        if getattr(self._header, "tag_v2", {}).get(Base.SamplesPerPixel, 1) > bands:
            return []
        if bands == 1:
            return [np.array(page) for page in ImageSequence.Iterator(self._open())]
        samples = cv2.imdecode(np.frombuffer(self.data, np.uint8), cv2.IMREAD_UNCHANGED)
        return [samples] if samples is not None and self.frame_count == 1 else []

    @property
    def jpeg_settings(self) -> dict[str, Any]:
        """What makes Pillow encode as this file was encoded. Empty unless it is a JPEG file."""
        if not isinstance(image := self._header, JpegImageFile) or image.mode == "CMYK":
            return {}
        sampling = {"subsampling": get_sampling(image)} if image.mode == "RGB" else {}
        return {"qtables": image.quantization, **sampling}

    @cached_property
    def luma_table(self) -> Array | None:
        """A JPEG file's 8x8 quantisation steps."""
        tables = getattr(self._header, "quantization", None)
        return np.reshape(tables[min(tables)], (8, 8)).astype(np.float32) if tables else None

    @cached_property
    def steps(self) -> tuple[float, float]:
        """The quantisation steps of the low frequencies of luma and of chroma.

        They are 0 for a lossless file, and for one of an unknown kind, which is the stricter guess.
        """
        if tables := getattr(self._header, "quantization", None):
            luma, chroma = (np.reshape(tables[pick(tables)], (8, 8))[:3, :3] for pick in (min, max))
            return float(luma.mean()), float(chroma.mean())
        if (image := self._header) is None or image.format in ("PNG", "BMP", "GIF", "PPM", "PSD"):
            return 0, 0
        is_lossless = (image.format == "WEBP" and b"VP8 " not in self.data) or (
            image.format == "TIFF" and "jpeg" not in image.info["compression"]
        )
        return (0, 0) if is_lossless else UNSTATED_STEPS

    @cached_property
    def tags(self) -> set[tuple[object, str]]:
        """Its EXIF, XMP and text, as names and values."""
        info = self._header.info if self._header else {}
        texts = {name: value for name, value in info.items() if isinstance(value, str | bytes)}
        texts.pop("compression", None)
        is_tiff = bool(self._header and self._header.format == "TIFF")
        return {
            (name, repr(value))
            for name, value in (texts | dict(self.exif) if is_tiff else texts).items()
        }

    @cached_property
    def exif(self) -> Image.Exif:
        return self._header.getexif() if self._header else Image.Exif()

    @property
    def subsecond(self) -> str | None:
        """The fraction of the capture time, in which alone the frames of a burst may differ."""
        digits = self.exif.get_ifd(IFD.Exif).get(Base.SubsecTimeOriginal, "")
        return str(digits).strip("\0 ") or None

    def as_stored(self, plane: Array) -> Array:
        """Undo the EXIF orientation, so that JPEG's blocks start at the top left."""
        mirror, turns = UPRIGHT.get(self.exif.get(ORIENTATION, 1), (False, 0))
        plane = np.rot90(plane, -turns)
        return plane[:, ::-1] if mirror else plane


def _turned_upright(plane: Array, image: Image.Image) -> Array:
    mirror, turns = UPRIGHT.get(image.getexif().get(ORIENTATION, 1), (False, 0))
    return np.rot90(plane[:, ::-1] if mirror else plane, turns)
