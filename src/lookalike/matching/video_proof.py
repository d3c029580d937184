"""Proving that one video shows and plays all that another does, and telling which is the source.

Every frame of both is decoded. No frame may differ by more than a codec's noise, and the mean
difference over a short time must be smaller still, since that noise averages out and a mark stays.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

import cv2
import numpy as np

from lookalike.arrays import Array
from lookalike.errors import UnreadableImageError
from lookalike.images.color_codes import HLG, PQ
from lookalike.images.files import digest_of, open_file
from lookalike.images.picture import Still, resize, to_grey
from lookalike.images.video import Video
from lookalike.matching.moments import opened
from lookalike.matching.proof import loses_print
from lookalike.matching.verdicts import SURE, Lineage

# Frames are compared at half the smaller one's width, but at no fewer pixels than this.
LEAST_AREA = 320 * 180
# A blurred difference may be this many levels, and this share of the local range: in any frame, and
# on average over so many frames. More proves coarser encodings, and lets fainter marks pass.
IN_ONE_FRAME, ON_AVERAGE, AVERAGED_FRAMES = (22, 0.35), (11, 0.12), 12
# The frames' times may differ by this many seconds, as containers round them.
TIME_SLACK = 0.06
# A reduced copy is checked for lost print in one frame of so many.
PRINT_FRAMES = 60
# Sound is compared by its spectrum in each second, up to half this rate, in this many bands.
SOUND_RATE, BANDS = 8000, 250
# Two spectra may differ by this share of the louder one, or of one with this amplitude.
SOUND_SLACK, SILENCE = 0.25, 0.003
# Detail is measured at these shares of the length. It differs from the first ratio, and surely so
# from the second.
DETAIL_PROBES, MORE_DETAIL, SURELY_MORE_DETAIL = (0.2, 0.5, 0.8), 1.02, 1.1


@dataclass(frozen=True)
class Recording:
    """A video file, checked against the digest under which it was indexed."""

    path: Path
    digest: bytes

    def __post_init__(self) -> None:
        with open_file(self.path) as file:
            if digest_of(file) != self.digest:
                raise UnreadableImageError(f"{self.path} has changed since it was indexed.")


def covering(first: Recording, second: Recording) -> tuple[bool, bool]:
    """Whether the first holds all that the second does, and the reverse."""
    with opened(first.path) as ours, opened(second.path) as theirs:
        forward, backward = _may_cover(ours, theirs), _may_cover(theirs, ours)
        tracks = min(len(each.container.streams.audio) for each in (ours, theirs))
        is_same = (forward or backward) and _same_frames(ours, theirs)
    is_same = is_same and all(_same_sound(first, second, track) for track in range(tracks))
    return forward and is_same, backward and is_same


def _may_cover(keeper: Video, spare: Video) -> bool:
    """Subtitles, telemetry and further picture streams are not compared, so a spare has none."""
    ours, theirs = (each.container.streams for each in (keeper, spare))
    has_sound = len(ours.audio) >= len(theirs.audio) and all(
        own.cctx.channels >= other.cctx.channels
        for own, other in zip(ours.audio, theirs.audio, strict=False)
    )
    is_plain = len(theirs) == 1 + len(theirs.audio)
    return is_plain and has_sound and _depth(keeper) >= _depth(spare)


def _depth(video: Video) -> tuple[bool, int]:
    """Whether it is HDR, and the bits of a sample."""
    codec = video.stream.cctx
    return codec.color_trc in (PQ, HLG), codec.format.components[0].bits


def _same_frames(first: Video, second: Video) -> bool:
    sizes = [each.at(0).decode(1).box for each in (first, second)]
    small, large = sorted(sizes, key=lambda size: size.area)
    if abs(small.width * large.height / small.height / large.width - 1) > 0.02:
        return False
    zoom = min(1, max(0.5, math.sqrt(LEAST_AREA / small.area)))
    width, height = small.scaled(zoom, zoom)[2:]
    total: Array = np.zeros(0)
    ranges, lag = total, None
    for number, stills in enumerate(zip_longest(first.since(0), second.since(0))):
        if None in stills:
            return False
        shift = (stills[0].time or 0) - (stills[1].time or 0)
        lag = shift if lag is None else lag
        ours, theirs = (_planes(still, width, height) for still in stills)
        gaps = cv2.GaussianBlur(cv2.subtract(ours, theirs, dtype=cv2.CV_32F), (5, 5), 1)
        # The smaller of the two ranges counts, so that a mark in one picture cannot excuse itself.
        own = np.minimum(_local_range(ours), _local_range(theirs))
        if abs(shift - lag) > TIME_SLACK or not _is_noise(gaps, own, IN_ONE_FRAME):
            return False
        phase = number % AVERAGED_FRAMES
        total, ranges = (total + gaps, np.maximum(ranges, own)) if phase else (gaps, own)
        if phase == AVERAGED_FRAMES - 1 and not _is_noise(total / (phase + 1), ranges, ON_AVERAGE):
            return False
        if not number % PRINT_FRAMES and large != small:
            pixels = stills[sizes.index(large)].decode(None).pixels
            if loses_print(pixels, small.width / large.width):
                return False
    return True


def _planes(still: Still, width: int, height: int) -> Array:
    pixels = resize(still.decode(width * height).pixels, width, height)
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2YCrCb)


def _local_range(planes: Array) -> Array:
    luma = cv2.extractChannel(planes, 0)
    return cv2.morphologyEx(luma, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8))


def _is_noise(gaps: Array, ranges: Array, tolerance: tuple[float, float]) -> bool:
    allowed = ranges * np.float32(tolerance[1]) + np.float32(tolerance[0])
    return all((np.abs(plane) <= allowed).all() for plane in cv2.split(gaps))


def _same_sound(first: Recording, second: Recording, track: int) -> bool:
    """Encoders pad the end with silence, so a missing second counts as silent."""
    with opened(first.path) as ours, opened(second.path) as theirs:
        both = (_spectra(each.sound(track, SOUND_RATE)) for each in (ours, theirs))
        return all(
            np.linalg.norm(a - b)
            <= SOUND_SLACK * np.linalg.norm([a, b], axis=1).max(initial=SILENCE)
            for a, b in zip_longest(*both, fillvalue=np.zeros(BANDS))
        )


def _spectra(seconds: Iterator[Array]) -> Iterator[Array]:
    """Each is scaled so that its length is the loudness. The window excuses a codec's delay."""
    window = np.sqrt(np.hanning(SOUND_RATE))
    for samples in seconds:
        power = np.abs(np.fft.rfft(np.pad(samples, (0, SOUND_RATE - len(samples))) * window)) ** 2
        yield np.sqrt(power[1:].reshape(BANDS, -1).sum(axis=1)) * 2 / SOUND_RATE


def trace(first: Recording, second: Recording) -> Lineage:
    """The source has more fine detail, and more bytes. One without the other proves nothing."""
    with opened(first.path) as ours, opened(second.path) as theirs:
        energies = np.zeros(2)
        for share in DETAIL_PROBES:
            pictures = [each.at(share * ours.duration).decode(None) for each in (ours, theirs)]
            size = max(pictures, key=lambda picture: picture.box.area).box[2:]
            energies += [_fine_detail(to_grey(picture.pixels), size) for picture in pictures]
    ratio = math.log((energies[0] + 1e-3) / (energies[1] + 1e-3))
    strength = sum(abs(ratio) > math.log(least) for least in (MORE_DETAIL, SURELY_MORE_DETAIL))
    larger = np.sign(first.path.stat().st_size - second.path.stat().st_size)
    return Lineage(detail=int(larger) * min(strength, SURE) if larger * ratio > 0 else 0)


def _fine_detail(grey: Array, size: tuple[int, ...]) -> float:
    plane = cv2.resize(grey, size, interpolation=cv2.INTER_LANCZOS4).astype(np.float32)
    return float(np.square(plane - cv2.GaussianBlur(plane, (0, 0), 1)).mean())
