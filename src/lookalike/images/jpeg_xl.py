"""Reading JPEG XL. Its decoder's samples may be linear light, so their profile is essential."""

import io
import re
from typing import BinaryIO

import numpy as np

from lookalike.errors import UnreadableImageError
from lookalike.images import pillow
from lookalike.images.finishing import DAMAGED, check_size, finish, room_for
from lookalike.images.formats import import_extra
from lookalike.images.picture import Picture
from lookalike.images.srgb import from_samples

SAMPLES_BY_BYTES = {1: np.uint8, 2: np.uint16, 4: np.float32}


def read(file: BinaryIO, area: int | None, _: int) -> Picture:
    data = file.read()
    decoder = import_extra("pillow_jxl", "JPEG XL", "jxl").Decoder(num_threads=0)
    size = declared_size(data)
    check_size(*size)
    with room_for(*size):
        try:
            is_jpeg, info, decoded, profile, _ = decoder(data)
        except RuntimeError:  # Its message is advice on building libjxl.
            raise UnreadableImageError(DAMAGED) from None
        if not is_jpeg:
            shape = info.height, info.width, info.num_channels + info.has_alpha_channel
            kind = SAMPLES_BY_BYTES[len(decoded) // np.prod(shape)]
            image = from_samples(np.frombuffer(decoded, kind).reshape(shape))
            image.info["icc_profile"] = profile
            return finish(image, image.size, area)
    return pillow.read(io.BytesIO(decoded), area)  # The JPEG file that was packed into it.


def declared_size(data: bytes) -> tuple[int, int]:
    """The stream's SizeHeader (ISO/IEC 18181-1), which the decoder tells only after decoding."""
    start = re.search(rb"(?s)(^|jxlc|jxlp....)\xff\x0a", data)
    if not start:
        raise UnreadableImageError(DAMAGED)
    bits = int.from_bytes(data[start.end() : start.end() + 9], "little")

    def take(count: int) -> int:
        nonlocal bits
        bits, value = divmod(bits, 1 << count)
        return value

    small = take(1)

    def length() -> int:
        return 8 * (take(5) + 1) if small else take((9, 13, 18, 30)[take(2)]) + 1

    height = length()
    ratio = (0, 1, 12 / 10, 4 / 3, 3 / 2, 16 / 9, 5 / 4, 2)[take(3)]
    return int(height * ratio) or length(), height
