"""What every reader shares: the limits on size, then shrinking, sRGB and turning upright."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from PIL import Image

from lookalike.arrays import Pixels
from lookalike.errors import UnreadableImageError
from lookalike.images import srgb
from lookalike.images.color_codes import ColorCodes
from lookalike.images.picture import Picture, fitted_size, shrink
from lookalike.system import cache_folder, lock

MAX_PIXELS = 256_000_000
TOO_LARGE = f"over the limit of {MAX_PIXELS // 10**6} megapixels"
# Decodes above this size take turns across all workers. Lower saves memory and idles more cores.
SHARED_PIXELS = 32_000_000
DAMAGED = "the file is damaged or cut short"
# A decoder may hand over this share of the width that was asked for, if that is cheaper. It is low
# enough for the preview in a phone's HEIC file, which decodes fifty times faster than the image.
DRAFT_SLACK = 0.8
ORIENTATION = 0x0112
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


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise UnreadableImageError(f"at {width}x{height} it is {TOO_LARGE}")


@contextmanager
def room_for(width: int, height: int) -> Iterator[None]:
    """Wait until a decode of this size may run. A crash frees the turn too."""
    if width * height <= SHARED_PIXELS:
        yield
        return
    with lock(cache_folder() / "large-image.lock"):
        yield


def least_size(image: Image.Image, area: int | None) -> tuple[int, int]:
    return fitted_size(*image.size, round(area * DRAFT_SLACK**2)) if area else image.size


def draft(image: Image.Image, area: int | None) -> bool:
    """Ask the decoder to reduce the image as it reads."""
    return bool(area) and image.draft(None, least_size(image, area)) is not None


def finish(
    image: Image.Image, size: tuple[int, int], area: int | None, codes: ColorCodes | None = None
) -> Picture:
    """Shrink first, so that colour and orientation are corrected on few pixels."""
    if image.mode[0] in "IF":
        image = with_metadata(srgb.from_samples(np.asarray(image)), image)
    small = srgb.resizable(image)
    if area and (factor := int(image.width / fitted_size(*image.size, area)[0] / 2)) > 1:
        # Pillow weights each pixel by its alpha here, so hidden colours stay hidden.
        reduced = image.width // factor or 1, image.height // factor or 1
        small = small.resize(reduced, Image.Resampling.BOX)
    pixels = srgb.to_srgb(small, image.info.get("icc_profile"), codes)
    return upright(shrink(pixels, area), image, size)


def upright(pixels: Pixels, original: Image.Image, size: tuple[int, int]) -> Picture:
    mirror, turns = UPRIGHT.get(original.getexif().get(ORIENTATION, 1), (False, 0))
    if mirror or turns:
        pixels = np.rot90(pixels[:, ::-1] if mirror else pixels, turns).copy()
    return Picture(pixels, *(size[::-1] if turns % 2 else size))


def with_metadata(image: Image.Image, original: Image.Image) -> Image.Image:
    image.info["icc_profile"] = original.info.get("icc_profile")
    image.getexif()[ORIENTATION] = original.getexif().get(ORIENTATION, 1)
    return image
