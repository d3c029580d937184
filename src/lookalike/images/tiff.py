"""Reading TIFF: which directories are pages, and what their samples mean."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any, BinaryIO
from weakref import WeakKeyDictionary

import cv2
import numpy as np
from PIL import Image, TiffImagePlugin
from PIL.ExifTags import Base

from lookalike.arrays import Array
from lookalike.errors import UnreadableImageError
from lookalike.images import pillow
from lookalike.images.finishing import DAMAGED, ORIENTATION, check_size, finish, room_for
from lookalike.images.formats import import_extra, read_raw
from lookalike.images.picture import Picture, Still
from lookalike.images.srgb import from_samples

Tags = TiffImagePlugin.ImageFileDirectory_v2
WHITE_IS_ZERO, BLACK_IS_ZERO, RGB, PALETTE, CMYK, YCBCR, CIE_LAB, ICC_LAB = 0, 1, 2, 3, 5, 6, 8, 9
GDAL_NO_DATA = 42113
# Bits of NewSubfileType: a reduced copy of a page, and a transparency mask.
NOT_A_PAGE = 0b101

_pages: WeakKeyDictionary[BinaryIO, list[tuple[int, Tags]]] = WeakKeyDictionary()


def stills(file: BinaryIO) -> Iterator[Still]:
    opened = None
    with suppress(OSError, ValueError):  # Pillow does not know every kind of sample.
        opened = pillow.open_image(file)
    for frame in range(len(pages(file))):
        yield Still(frame, partial(read, file, frame=frame, opened=opened))


def read(
    file: BinaryIO, area: int | None, frame: int, opened: Image.Image | None = None
) -> Picture:
    number, tags = pages(file)[frame]
    if Base.ImageWidth not in tags:
        raise UnreadableImageError(DAMAGED)
    if Base.DNGVersion in tags:
        return read_raw(file, area, frame)
    if not is_unusual(tags):
        try:
            return pillow.read(file, area, number, opened)
        except (OSError, ValueError) as error:
            if "truncated" in str(error):
                raise
    size = tags[Base.ImageWidth], tags[Base.ImageLength]
    check_size(*size)
    with room_for(*size):
        image = _interpret(_samples(file, number, tags), tags)
    image.info["icc_profile"] = tags.get(Base.InterColorProfile)
    image.getexif()[ORIENTATION] = tags.get(ORIENTATION, 1)
    return finish(image, image.size, area)


def pages(file: BinaryIO) -> list[tuple[int, Tags]]:
    """The number and tags of each directory that is no pyramid level, thumbnail or mask."""
    if file not in _pages:
        chain, offset = dict[int, Tags](), _header(file).next
        while offset and offset not in chain:
            tags = chain[offset] = _header(file)
            file.seek(offset)
            tags.load(file)
            offset = None if Base.DNGVersion in tags else tags.next
        every = list(enumerate(chain.values()))
        found = [page for page in every if not page[1].get(Base.NewSubfileType, 0) & NOT_A_PAGE]
        _pages[file] = found or every[:1]
    return _pages[file]


def is_unusual(tags: Tags) -> bool:
    """Whether Pillow would refuse these samples, or take them for something else."""
    photometric, sample_type = tags.get(Base.PhotometricInterpretation, 1), _sample_type(tags)
    if GDAL_NO_DATA in tags or sample_type in ("i1", "u4"):
        return True
    if photometric in (CMYK, CIE_LAB):
        is_planar = tags.get(Base.PlanarConfiguration) == 2
        return is_planar or sample_type != "u1" or bool(tags.get(Base.ExtraSamples))
    return photometric == ICC_LAB or (
        photometric in (WHITE_IS_ZERO, PALETTE) and sample_type != "u1"
    )


def _header(file: BinaryIO) -> Tags:
    file.seek(0)
    head = file.read(16)
    if head.startswith(b"MM\0+"):  # Pillow knows BigTIFF only by its little-endian mark.
        return Tags(b"II+\0" + head[4:], prefix=b"MM")
    return Tags(head if head[2:3] == b"+" else head[:8])


def _sample_type(tags: Tags) -> str:
    """As a NumPy type."""
    bits, kind = (np.ravel(tags.get(tag, 1))[0] for tag in (Base.BitsPerSample, Base.SampleFormat))
    return {2: "i", 3: "f"}.get(kind, "u") + str(-(-bits // 8))


def _samples(file: BinaryIO, number: int, tags: Tags) -> Array:
    """Shape ``(rows, columns, samples)``, as they are stored. One grey band needs no extra."""
    sample_type = _sample_type(tags)
    is_grey = tags.get(Base.PhotometricInterpretation) == BLACK_IS_ZERO
    if is_grey and tags.get(Base.SamplesPerPixel, 1) == 1 and tags.get(ORIENTATION, 1) == 1:
        try:
            (image := pillow.open_image(file)).seek(number)
            return np.atleast_3d(np.asarray(image).astype(sample_type))
        except OSError, ValueError:
            pass
    tifffile = import_extra("tifffile", "Scientific TIFF", "tiff")
    import_extra("imagecodecs", "Scientific TIFF", "tiff")
    with tifffile.TiffFile(file, name="image", offset=0) as tiff:
        # The shape is (planes, depth, rows, columns, interleaved samples).
        planes = tiff.pages[number].asarray(squeeze=False, maxworkers=1)[:, 0]
    return np.concatenate(list(planes), axis=2)


def _interpret(samples: Array, tags: Any) -> Image.Image:
    photometric = tags.get(Base.PhotometricInterpretation, BLACK_IS_ZERO)
    count = {CMYK: 4, RGB: 3, YCBCR: 3, CIE_LAB: 3, ICC_LAB: 3}.get(photometric, 1)
    has_alpha = any(kind in (1, 2) for kind in tags.get(Base.ExtraSamples, ())[:1])
    if photometric in (BLACK_IS_ZERO, RGB, YCBCR):
        no_data = samples == float(tags[GDAL_NO_DATA]) if GDAL_NO_DATA in tags else None
        return from_samples(samples, has_alpha=has_alpha, no_data=no_data)
    colors, top = (
        samples[..., :count],
        np.iinfo(samples.dtype).max if samples.dtype.kind in "ui" else 1,
    )
    if photometric == PALETTE:
        colors = (np.reshape(tags[Base.ColorMap], (3, -1)).T >> 8).astype(np.uint8)[colors[..., 0]]
    elif photometric == WHITE_IS_ZERO:
        colors = 255 - np.asarray(from_samples(colors))
    elif photometric == CMYK:
        inks = np.uint8(colors.astype(np.float32).clip(0, top) * (255 / top) + 0.5)
        image = Image.frombytes("CMYK", (colors.shape[1], colors.shape[0]), inks.tobytes())
        if not has_alpha:
            return image
        colors = np.asarray(image.convert("RGB"))
    else:
        colors = _from_lab(colors, top, is_signed=photometric == CIE_LAB)
    if has_alpha:
        colors = np.dstack([colors, np.uint8(samples[..., count] * (255 / top))])
    return from_samples(colors)


def _from_lab(samples: Array, top: int, *, is_signed: bool) -> Array:
    lab = samples.astype(np.float32) * (256 / (top + 1))
    lab[..., 0] *= 100 / 255
    lab[..., 1:] = (lab[..., 1:] + 128 * is_signed) % 256 - 128
    return np.uint8(cv2.cvtColor(lab, cv2.COLOR_Lab2RGB) * 255 + 0.5)
