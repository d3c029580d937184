"""The small copies that an index keeps of each item: a JPEG thumbnail and a grey tiny image."""

import cv2
import numpy as np
import simplejpeg

from lookalike.arrays import Array, Pixels, unit
from lookalike.images.picture import resize, to_grey

# Photos average 16 KB at this quality. Lower loses keypoints; higher makes the index larger.
QUALITY = 60
# Under this many pixels an image is enlarged for the networks, and JPEG's blocks with it.
SMALL_AREA, SMALL_QUALITY = 160 * 160, 97
TINY_SIDE = 16
# A retouched picture's edges correlate this well with the original's, and its largest local
# difference stays under this. Looser keeps labels through heavier edits, and lets them pass to a
# look-alike, such as the next page of a form.
LEAST_CORRELATION, MOST_DIFFERENCE = 0.8, 2
# A picture whose chroma varies by more levels than this must have the original's hues.
GREY = 3
# A video's cover is its first frame in so many seconds whose tiny image varies by this many levels.
COVER_SECONDS, BLANK = 15, 8


def to_jpeg(pixels: Pixels, quality: int | None = None) -> bytes:
    """Without a ``quality``, as a thumbnail."""
    pixels = np.ascontiguousarray(pixels)
    if not quality and pixels.shape[0] * pixels.shape[1] < SMALL_AREA:
        return simplejpeg.encode_jpeg(pixels, SMALL_QUALITY, "RGB", "444")
    return simplejpeg.encode_jpeg(pixels, quality or QUALITY, "RGB", "420", fastdct=True)


def from_jpeg(data: bytes) -> Pixels:
    return simplejpeg.decode_jpeg(data)


def tiny_image(pixels: Pixels) -> bytes:
    return resize(to_grey(pixels), TINY_SIDE, TINY_SIDE).tobytes()


def as_planes(tiny_images: bytes) -> Array:
    """Shape ``(images, 16, 16)``."""
    return np.frombuffer(tiny_images, np.uint8).reshape(-1, TINY_SIDE, TINY_SIDE)


def is_blank(planes: Array) -> bool:
    return bool(planes.std() < BLANK)


def correlations(first: Array, second: Array) -> Array:
    """Shape ``(first, second)``, for two stacks of planes."""
    ours, theirs = (
        unit((planes - planes.mean(axis=(1, 2), keepdims=True)).reshape(len(planes), -1))
        for planes in (first, second)
    )
    return ours @ theirs.T


def orientations(plane: Array) -> list[Array]:
    """The four quarter turns of an image, then those of its mirror image."""
    return [np.rot90(side, turns) for side in (plane, plane[:, ::-1]) for turns in range(4)]


def is_retouched(before: Pixels, after: Pixels) -> bool:
    """Whether ``after`` is ``before`` at another size or quality, or in other tones.

    The change of tone is fitted by least squares, and the largest local residual decides.
    """
    height, width = map(min, before.shape[:2], after.shape[:2], strict=True)
    old, new = (
        cv2.GaussianBlur(resize(np.ascontiguousarray(p), width, height).astype("f4"), (0, 0), 1.2)
        for p in (before, after)
    )
    grey = to_grey(new)
    edges = [
        unit(np.ravel([cv2.Sobel(g, -1, 1, 0), cv2.Sobel(g, -1, 0, 1)]))
        for g in (to_grey(old), grey)
    ]
    chroma = [(p - p.mean(axis=(0, 1))) @ (np.eye(3, dtype="f4") - 1 / 3) for p in (old, new)]
    is_recolored = chroma[1].std() > GREY and np.vdot(*(unit(c.ravel()) for c in chroma)) < 0.5
    if is_recolored or edges[0] @ edges[1] < LEAST_CORRELATION:
        return False
    terms = np.polynomial.chebyshev.chebvander(old.reshape(-1, 3) / 128 - 1, 4)
    terms = terms.reshape(grey.size, -1)
    residual = grey.ravel() - terms @ np.linalg.lstsq(terms, grey.ravel())[0]
    local_range = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8)).ravel()
    return bool((np.abs(residual) / (10 + local_range / 10)).max() < MOST_DIFFERENCE)
