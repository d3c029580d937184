"""From whatever a file holds to opaque 8-bit sRGB: bit depth, colour profile and transparency."""

import io
import math
from functools import lru_cache

import numpy as np
from PIL import Image, ImageCms

from lookalike.arrays import Array, Pixels
from lookalike.images.color_codes import ColorCodes

# Deep samples that span less than the first share of their range are stretched to fill it, and
# those that span more than the second are left alone. Between the two the stretch fades out, so
# that similar scans never fall on opposite sides of a threshold.
FULL_STRETCH_SPAN, NO_STRETCH_SPAN = 1 / 32, 1 / 8
# Rasters mark missing data with the largest floats, often without saying so.
NO_DATA_FLOAT = np.float32(1e30)
# Transparent pixels become white, unless the visible ones are so light that they would vanish.
LIGHT_ARTWORK = 230
DARK_BACKDROP = 64


def from_samples(
    samples: Array, *, has_alpha: bool | None = None, no_data: Array | None = None
) -> Image.Image:
    """An 8-bit image from grey or RGB samples of any numeric type, with or without alpha.

    Deep samples under the mask ``no_data`` become black, and the rest fill the range.
    """
    samples = np.atleast_3d(samples)
    if has_alpha is None:
        has_alpha = samples.shape[2] in (2, 4)
    colors = 3 if samples.shape[2] >= 3 else 1
    if no_data is not None and samples.dtype != np.uint8:
        samples = np.where(np.atleast_3d(no_data), np.float32("nan"), samples)
    planes = [_to_8_bits(samples[..., :colors], is_measured=no_data is not None)]
    if has_alpha:
        alpha = samples[..., colors : colors + 1]
        opaque = np.iinfo(alpha.dtype).max if alpha.dtype.kind in "ui" else 1
        planes.append(_rescale(alpha, 0, opaque))
    joined = np.concatenate(planes, axis=2)
    return Image.fromarray(joined[..., 0] if joined.shape[2] == 1 else joined)


def _to_8_bits(samples: Array, *, is_measured: bool) -> Array:
    if samples.dtype == np.uint8:
        return samples
    finite = samples[np.abs(samples) < NO_DATA_FLOAT] if samples.dtype.kind == "f" else samples
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0, 1)
    if low < 0 or is_measured:
        return _rescale(samples, low, high)
    # The range in use: 0 to 1, or the even number of bits that holds the highest sample.
    bits = 2 * math.ceil(math.log2(high + 1) / 2)
    top = 1 if high <= 1 else 2**bits - 1
    span = (high - low) / top
    stretch = np.interp(span, [FULL_STRETCH_SPAN, NO_STRETCH_SPAN], [1, 0]) if span else 0
    return _rescale(samples, stretch * low, top + stretch * (high - top))


def _rescale(samples: Array, black: float, white: float) -> Array:
    levels = np.empty(samples.shape, np.uint8)
    gain = 255 / ((white - black) or 1)
    for start in range(0, len(samples), 256):  # In bands, so that no float copy of a scan exists.
        band = (samples[start : start + 256].astype(np.float64) - black) * gain
        levels[start : start + 256] = np.nan_to_num(band).clip(0, 255).round()
    return levels


def resizable(image: Image.Image) -> Image.Image:
    """The image in a mode whose samples may be averaged, with any transparency as alpha."""
    grey = image.mode in ("1", "L", "LA", "La")
    if image.has_transparency_data:
        mode = "LA" if grey else "RGBA"
    elif image.mode == "LAB":
        return image.convert("RGB")
    else:
        mode = "L" if grey else "CMYK" if image.mode == "CMYK" else "RGB"
    return image if image.mode == mode else image.convert(mode)


def to_srgb(image: Image.Image, profile: bytes | None, codes: ColorCodes | None) -> Pixels:
    """Convert a `resizable` image by its profile or its colour codes, and lay it on a backdrop."""
    alpha = image.getchannel("A") if image.mode in ("LA", "RGBA") else None
    if alpha:
        image = image.convert(image.mode[:-1])
    if profile and (transform := _transform(profile, image.mode)):
        image = transform.apply(image)
    if image.mode != "RGB":
        image = image.convert("RGB")
    if codes and not profile:
        image = Image.fromarray(codes.to_srgb(np.asarray(image)))
    if alpha:
        visible = np.asarray(image)[np.asarray(alpha) > 127]
        light = visible.size and np.percentile(visible, 5) > LIGHT_ARTWORK
        backdrop = Image.new("RGB", image.size, (DARK_BACKDROP if light else 255,) * 3)
        image = Image.composite(image, backdrop, alpha)
    return np.asarray(image)


@lru_cache(maxsize=16)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """Cached, because building a transform costs far more than applying it."""
    try:
        return ImageCms.buildTransform(
            ImageCms.ImageCmsProfile(io.BytesIO(profile)),
            ImageCms.createProfile("sRGB"),
            mode,
            "RGB",
            flags=ImageCms.Flags.NOCACHE,  # Makes it safe to share between threads.
        )
    except OSError, ImageCms.PyCMSError:
        return None  # Viewers, too, ignore a profile that is damaged or does not fit the pixels.
