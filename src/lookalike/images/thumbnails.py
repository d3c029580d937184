"""Small JPEG copies, for the page, contact sheets and checking crops without the original."""

import numpy as np
import simplejpeg

from lookalike.arrays import Pixels

# Photos average 16 KB at this quality. Lower loses keypoints; higher makes the index larger.
QUALITY = 60


def to_jpeg(pixels: Pixels, quality: int = QUALITY) -> bytes:
    return simplejpeg.encode_jpeg(np.ascontiguousarray(pixels), quality, "RGB", "420", fastdct=True)


def from_jpeg(data: bytes) -> Pixels:
    return simplejpeg.decode_jpeg(data)
