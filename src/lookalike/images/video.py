"""Reading video through PyAV: upright frames with their times, and what the header says."""

import math
import re
from collections import defaultdict, deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime
from functools import cached_property, partial
from itertools import chain, takewhile
from typing import Any, BinaryIO, Self

import numpy as np

from lookalike.arrays import Array
from lookalike.errors import UnreadableImageError, UsageError
from lookalike.images.color_codes import ColorCodes
from lookalike.images.files import VIDEO_SUFFIXES, suffix
from lookalike.images.finishing import DAMAGED, check_size
from lookalike.images.formats import import_extra
from lookalike.images.miniatures import COVER_SECONDS, as_planes, is_blank, tiny_image
from lookalike.images.packets import Numbering, worth_decoding
from lookalike.images.picture import Picture, Still, as_clock, fitted_size

# FFmpeg may use these demuxers alone. Others, such as playlists, open further files or URLs.
OPTIONS = {"format_whitelist": "mov,matroska,avi,mpegts,mpeg,asf", "protocol_whitelist": "none"}
SIGNATURES = re.compile(
    rb"(?s)....(moov|mdat|wide|free|skip|pnot)|\x1aE\xdf\xa3|RIFF....AVI |\0\0\x01\xba|0&\xb2u"
)
PICTURE_BRANDS = re.compile(rb"hei[cxms]|hev[cx]|mif1|msf1|avi[fs]|crx ")
# Indexing looks at the picture this often, in seconds. A shorter shot may be missed.
SAMPLE_SECONDS = 0.25
# Frames of more pixels than this are costly enough to skip those that can be skipped.
LARGE_AREA = 500_000
# Their decoding ends this many seconds before each keyframe. More is faster, and loses the end
# of a fast pan. Just over a second reads a phone's video by its keyframes alone.
UNSEEN_SECONDS = 1.05
# Frames that no other depends on are skipped only above this many frames a second.
SKIPPING_RATE = 20
# A decoder has this many threads, and works this many samples ahead. Both take memory. They help
# when a long video is the last file of an update.
THREADS, AHEAD = 3, 4
# A video whose frames end this many seconds before its header says has been cut short.
MISSING_SECONDS = 2
# Times are rounded to milliseconds.
TICK = 0.001


def accepts(head: bytes, name: str) -> bool:
    if head[4:8] == b"ftyp":
        brands = head[8 : 12 if suffix(name) in VIDEO_SUFFIXES else int.from_bytes(head[:4])]
        return not PICTURE_BRANDS.search(brands)
    is_transport_stream = suffix(name) in ("mts", "m2ts") and b"G" in (head[:1], head[4:5])
    return is_transport_stream or bool(SIGNATURES.match(head))


def read(file: BinaryIO, area: int | None, frame: int | None, time: float | None = None) -> Picture:
    with Video(file) as video:
        if time is None and frame is None:
            return video.cover().decode(area)
        return video.at(video.time_of(frame or 0) if time is None else time).decode(area)


def stills(file: BinaryIO) -> Iterator[Still]:
    """A thread decodes a few ahead, while the caller describes."""
    with Video(file) as video, ThreadPoolExecutor(1) as thread:
        following = partial(next, video.samples(), None)
        ahead = deque(thread.submit(following) for _ in range(AHEAD))
        while still := ahead.popleft().result():
            ahead.append(thread.submit(following))
            yield still


class Video:
    """The main picture stream of an open file. Times are in seconds, as a player shows them."""

    def __init__(self, file: BinaryIO, threads: int = THREADS) -> None:
        self._av = av = import_extra("av", "Video", "video")
        file.seek(0)
        try:
            self.container = av.open(file, "r", options=OPTIONS)
        except av.FFmpegError as error:
            raise UnreadableImageError(DAMAGED) from error
        cover = av.stream.Disposition.attached_pic
        streams = [each for each in self.container.streams.video if not each.disposition & cover]
        if not streams:
            raise UnreadableImageError("it holds no video")
        if not (known := [each for each in streams if each.cctx]):
            raise UnreadableImageError("its video codec is not supported")
        self.stream = max(known, key=lambda each: each.cctx.width)
        self._decoder = self.stream.cctx
        check_size(self._decoder.width, self._decoder.height)
        self._decoder.thread_type, self._decoder.thread_count = "AUTO", threads
        self._origin = (self.container.start_time or 0) / av.time_base
        self._tick = float(self.stream.time_base)
        # One for each area, since setting one up costs more than using it.
        self._scalers = defaultdict[int | None, Any](av.video.reformatter.VideoReformatter)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.container.close()

    @property
    def rate(self) -> float:
        return float(self.stream.average_rate or self.stream.guessed_rate or 25)

    @cached_property
    def duration(self) -> float:
        """Live recordings do not state it, and are read to the end for it."""
        if self.stream.duration:
            return self.stream.duration * self._tick
        if self.container.duration:
            return self.container.duration / self._av.time_base
        self._seek(0)
        return max((self._time(packet.pts) for packet in self._packets()), default=0)

    @property
    def tags(self) -> dict[str, str]:
        """By the last word of each name, so that Apple's and Android's agree."""
        found = self.container.metadata.items()
        # FFmpeg joins the values of a repeated tag with semicolons.
        return {name.lower().rpartition(".")[2]: value.partition(";")[0] for name, value in found}

    @property
    def taken(self) -> str | None:
        """Apple gives the local time. Others give UTC, which is shown in this machine's zone."""
        for name in "creationdate", "creation_time", "date":
            with suppress(KeyError, ValueError, OverflowError, OSError):
                if (moment := datetime.fromisoformat(self.tags[name])).year > 1970:
                    local = moment.astimezone() if name == "creation_time" else moment
                    return local.replace(tzinfo=None, microsecond=0).isoformat()
        return None

    def samples(self) -> Iterator[Still]:
        """The first frame, and then a few a second, with gaps before the keyframes."""
        is_large = self._decoder.width * self._decoder.height > LARGE_AREA
        if is_large and self.rate > SKIPPING_RATE:
            self._decoder.skip_frame = "NONREF"
        numbering, unseen = Numbering(), UNSEEN_SECONDS * is_large / self._tick
        packets = numbering.counted(self._packets())
        held: Still | None = None
        for frame in self._decoded(worth_decoding(packets, unseen, SAMPLE_SECONDS / self._tick)):
            still = self._still(frame, numbering.number_of(frame.pts))
            # The last frame of an interval is what stays on the screen, however long that is.
            if held and (not held.frame or _interval(held) != _interval(still)):
                yield held
            held = still
        if not held:
            raise UnreadableImageError(DAMAGED)
        yield held
        self._check_end(self._time(numbering.end))

    def _check_end(self, end: float) -> None:
        """Without the stream's own length the file's serves, unless sound may go on for longer."""
        alone = len(self.container.streams) == 1 and self.container.duration
        stated = self.duration if self.stream.duration or alone else _stated_duration(self.stream)
        if stated - end > MISSING_SECONDS:
            raise UnreadableImageError(f"the file is cut short of its {as_clock(stated)}")

    def since(self, time: float, frame: int = 0) -> Iterator[Still]:
        """Every frame from the one on the screen at ``time``, which gets the number ``frame``."""
        frames = self._from_before(time)
        if not (shown := next(frames, None)):
            raise UnreadableImageError(DAMAGED)
        later = []
        for following in frames:
            if self._time(following.pts) > time + TICK / 2:
                later.append(following)
                break
            shown = following
        for number, each in enumerate(chain([shown], later, frames), frame):
            yield self._still(each, number)

    def at(self, time: float) -> Still:
        if time and time > self.duration + 1:
            raise UsageError(f"it ends at {as_clock(self.duration)}")
        return next(self.since(time))

    def cover(self) -> Still:
        """The first frame that is not blank."""
        first = next(stills := self.samples())
        for still in takewhile(lambda s: (s.time or 0) < COVER_SECONDS, chain([first], stills)):
            if not is_blank(as_planes(tiny_image(still.decode(64 * 64).pixels))):
                return still
        return first

    def time_of(self, frame: int) -> float:
        if not frame:
            return 0
        self._seek(0)
        stamps = np.sort([packet.pts for packet in self._packets() if not packet.is_discard])
        if frame >= len(stamps):
            raise UsageError(f"they count from 0, and its last is {len(stamps) - 1}")
        return self._time(int(stamps[frame]))

    def sound(self, track: int, rate: int) -> Iterator[Array]:
        """The samples of each second, with the channels mixed."""
        resampler = self._av.AudioResampler("flt", "mono", rate, frame_size=rate)
        for frame in chain(self.container.decode(audio=track), [None]):
            yield from (second.to_ndarray()[0] for second in resampler.resample(frame))

    def _from_before(self, time: float) -> Iterator[Any]:
        """A transport stream has no index of its keyframes, so a seek there may land too late."""
        for start in time, time - 3, time - 20, 0:
            self._seek(start)
            frames = self._decoded(self._packets())
            if (first := next(frames, None)) and (start <= 0 or self._time(first.pts) <= time):
                return chain([first], frames)
        return iter([])

    def _seek(self, time: float) -> None:
        stamp = math.floor((max(time + TICK / 2, 0) + self._origin - (time <= 0)) / self._tick)
        with suppress(self._av.FFmpegError):
            return self.container.seek(stamp, stream=self.stream)
        self.container.seek(0)

    def _packets(self) -> Iterator[Any]:
        """Those with a time. Damage ends them."""
        with suppress(self._av.FFmpegError):
            for packet in self.container.demux(self.stream):
                packet.pts = packet.dts if packet.pts is None else packet.pts
                if packet.size and packet.pts is not None:
                    yield packet

    def _decoded(self, packets: Iterator[Any]) -> Iterator[Any]:
        """Frames in order of time. After a None, decoding starts afresh at a keyframe."""
        latest = -math.inf
        for packet in chain(packets, [None]):
            frames = []
            with suppress(self._av.FFmpegError):  # A damaged frame is left out, as players do.
                frames = self._decoder.decode(packet)
            if packet is None:
                self._decoder.flush_buffers()
            for frame in frames:
                if frame.pts is not None and frame.pts > latest:
                    latest = frame.pts
                    yield frame

    def _time(self, stamp: int) -> float:
        return max(0, round(stamp * self._tick - self._origin, 3))

    def _still(self, frame: Any, number: int) -> Still:
        return Still(number, partial(self._picture, frame), self._time(frame.pts))

    def _picture(self, frame: Any, area: int | None) -> Picture:
        pixel_shape = float(self.stream.sample_aspect_ratio or 1)
        size = max(1, round(frame.width * pixel_shape)), frame.height
        check_size(*size)
        reduced = fitted_size(*size, area) if area else size
        scaled = self._scalers[area].reformat(
            frame, *reduced, "rgb24", interpolation="AREA", threads=1
        )
        pixels = scaled.to_ndarray()
        if codes := ColorCodes.unless_srgb(frame.color_primaries, frame.color_trc):
            pixels = codes.to_srgb(pixels)
        if matrix := frame.side_data.get("DISPLAYMATRIX"):
            pixels, is_turned = _displayed(pixels, np.frombuffer(matrix, np.int32))
            size = size[::-1] if is_turned else size
        return Picture(np.ascontiguousarray(pixels), *size)


def _interval(still: Still) -> float:
    return (still.time or 0) // SAMPLE_SECONDS


def _stated_duration(stream: Any) -> float:
    """From Matroska's tag, such as ``00:01:30.5``."""
    parts = re.fullmatch(r"(\d+):(\d+):(\d+\.?\d*)", stream.metadata.get("DURATION", ""))
    return float(np.dot([3600, 60, 1], [*map(float, parts.groups())])) if parts else 0


def _displayed(pixels: Array, matrix: Array) -> tuple[Array, bool]:
    """The display matrix takes ``(x, y)`` to ``(ax + cy, bx + dy)``."""
    a, b, _, c, d = matrix[:5].tolist()
    if is_turned := abs(b) > abs(a):
        pixels, a, d = pixels.swapaxes(0, 1), c, b
    return pixels[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1], is_turned
