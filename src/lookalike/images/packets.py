"""What can be told from a video's packets without decoding them. Times are the stream's own."""

import heapq
import math
from collections import deque
from collections.abc import Iterator
from typing import Any

# A cut needs many bytes. A packet is taken for one if it is this many times the third largest of
# so many before it. Lower decodes more in vain, and higher misses shots between two keyframes.
CUT_RATIO, RECENT = 1.8, 24
# No more packets than this wait for the decoder, whatever their times claim.
MOST_WAITING = 512


def worth_decoding(packets: Iterator[Any], unseen: float, interval: float) -> Iterator[Any]:
    """Leave out the last ``unseen`` of time before each keyframe, unless a cut lies there.

    The decoder lags that far behind, and a keyframe discards what is still waiting. None marks
    each gap. Where every frame is a keyframe, one is decoded for each ``interval``.
    """
    waiting, sizes, latest = deque[Any](), deque[int](maxlen=RECENT), -math.inf
    for packet in packets:
        if packet.is_keyframe and waiting:
            first, *rest = waiting
            if first.is_keyframe and (rest or packet.pts - latest > interval):
                latest = first.pts
                yield first
            yield None
            waiting.clear()
        waiting.append(packet)
        if packet.is_keyframe:
            continue
        is_cut = len(sizes) >= 3 and packet.size > CUT_RATIO * sorted(sizes)[-3]
        sizes.append(packet.size)
        is_needed = is_cut or packet.is_discard or len(waiting) > MOST_WAITING
        while waiting and (is_needed or packet.pts - waiting[0].pts >= unseen):
            yield waiting.popleft()
    yield from waiting


class Numbering:
    """Counts the frames of a video, the undecoded ones too."""

    def __init__(self) -> None:
        self.end = 0
        """When the last frame so far leaves the screen."""
        self._ahead: list[int] = []
        self._number: int | None = None

    def counted(self, packets: Iterator[Any]) -> Iterator[Any]:
        for packet in packets:
            heapq.heappush(self._ahead, packet.pts)
            self.end = max(self.end, packet.pts + (packet.duration or 0))
            yield packet

    def number_of(self, time: int) -> int:
        """Ask in order of time. The first frame that is asked about has the number 0."""
        passed = 0
        while self._ahead and self._ahead[0] < time:
            heapq.heappop(self._ahead)
            passed += 1
        self._number = 0 if self._number is None else self._number + max(1, passed)
        return self._number
