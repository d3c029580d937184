"""The fast path for ordinary JPEG files, which are most of most collections."""

import re
from contextlib import suppress

import simplejpeg

from lookalike.arrays import Pixels
from lookalike.errors import UnreadableImageError

START_OF_SCAN, END_OF_IMAGE = 0xDA, 0xD9
END, ZEROS = b"\xff\xd9", bytes(1024)
# Inside a scan, 0xFF is followed by zero or a restart marker. Anything else begins a new segment.
MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")
# An eighth of the size shows each block's mean alone. The lowest frequencies are kept as well,
# because the decoder blurs an image that has none.
KEPT_FREQUENCIES = 5


def read_jpeg(
    data: bytes, size: tuple[int, int], least: tuple[int, int], *, progressive: bool
) -> Pixels:
    """Decode at the smallest of 1, 1/2, 1/4 and 1/8 that gives ``least`` pixels each way.

    Raises ValueError on any irregularity but a missing end, which Pillow may then pass over.
    """
    factor = next(
        f for f in (8, 4, 2, 1) if f == 1 or min(size[0] / least[0], size[1] / least[1]) >= f
    )
    width, height = (-(-side // factor) for side in size)
    smallest = {"min_width": width, "min_height": height} if factor > 1 else {}
    with suppress(ValueError):
        coarse = _without_fine_scans(data) if progressive and factor == 8 else data
        return simplejpeg.decode_jpeg(coarse, **smallest, strict=True)
    # Zeros are valid entropy codes, so a lenient decoder would make up the rest of the picture.
    if (body := data.removesuffix(END)).endswith(ZEROS) and not body.rstrip(b"\0").endswith(END):
        raise UnreadableImageError("the file is damaged: its end has been overwritten with zeros")
    return simplejpeg.decode_jpeg(data + END, **smallest, strict=True)  # It may lack nothing else.


def _without_fine_scans(data: bytes) -> bytes:
    """Drop the scans of a progressive file that hold only detail too fine to be seen."""
    kept, start = [data[:2]], 2
    while found := MARKER.search(data, start):
        start, kind = found.start(), found[0][1]
        if kind == END_OF_IMAGE:
            return b"".join([*kept, found[0]])
        end = start + 2 + int.from_bytes(data[start + 2 : start + 4])
        is_fine = False
        if kind == START_OF_SCAN and (following := MARKER.search(data, end)):
            lowest, _, passes = data[end - 3 : end]
            is_fine = lowest > KEPT_FREQUENCIES or (lowest > 0 and passes >= 16)
            end = following.start()
        if not is_fine:
            kept.append(data[start:end])
        start = end
    raise ValueError("the file has no end")
