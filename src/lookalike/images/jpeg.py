"""The fast path for ordinary JPEG files, which are most of most collections."""

import re

import simplejpeg

from lookalike.arrays import Pixels

START_OF_SCAN, END_OF_IMAGE = 0xDA, 0xD9
# Inside a scan, 0xFF is followed by zero or a restart marker. Anything else begins a new segment.
MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")
# An eighth of the size shows each block's mean alone. The lowest frequencies are kept as well,
# because the decoder blurs an image that has none.
KEPT_FREQUENCIES = 5


def read_jpeg(
    data: bytes, size: tuple[int, int], least: tuple[int, int], *, progressive: bool
) -> Pixels:
    """Decode at the smallest of 1, 1/2, 1/4 and 1/8 that gives ``least`` pixels each way.

    Raises ValueError on any irregularity, even one that a lenient decoder would pass over.
    """
    factor = next(
        f for f in (8, 4, 2, 1) if f == 1 or min(size[0] / least[0], size[1] / least[1]) >= f
    )
    if progressive and factor == 8:
        data = _without_fine_scans(data)
    width, height = (-(-side // factor) for side in size)
    if factor == 1:
        return simplejpeg.decode_jpeg(data, strict=True)
    return simplejpeg.decode_jpeg(data, min_width=width, min_height=height, strict=True)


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
