"""Small JPEG copies, for the page, contact sheets and checking crops without the original."""

import cv2
import numpy as np

from lookalike.arrays import Pixels

# Photos average 17 KB at this quality. Lower loses keypoints; higher makes the index larger.
QUALITY = 60


def to_jpeg(pixels: Pixels, quality: int = QUALITY) -> bytes:
    reordered = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", reordered, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def from_jpeg(data: bytes) -> Pixels:
    reordered = np.asarray(cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR))
    return cv2.cvtColor(reordered, cv2.COLOR_BGR2RGB)
