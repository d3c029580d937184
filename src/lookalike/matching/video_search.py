"""The part of `locate` that looks into one video: where to decode, and when to stop."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from lookalike.arrays import Pixels
from lookalike.images.miniatures import from_jpeg
from lookalike.images.picture import Still
from lookalike.matching import moments
from lookalike.matching.alignment import Match
from lookalike.matching.candidates import Candidate
from lookalike.matching.proposals import AlignmentImage
from lookalike.vectors.corpus import Corpus

# The picture's scale comes from so many of a video's thumbnails. Up to the second number, all of
# them are then compared with it, and in a longer video only those on the shortlist.
ALIGNED_FRAMES, MOST_THUMBNAILS = 3, 300
# Each round decodes around this many of the likeliest indexed frames.
ROUNDS = 1, 4, 10
# From the first correlation on, a frame is taken to show the picture. Under a fixed camera many do,
# so only the second rules out a better one elsewhere.
GOOD_FIT, EXACT_FIT = 0.99, 0.998


@dataclass(frozen=True)
class Round:
    """The best frames so far."""

    stills: list[Still]
    is_exact: bool
    is_whole_frame: bool


class VideoSearch:
    def __init__(self, corpus: Corpus, candidates: Sequence[Candidate], item: int) -> None:
        """For the video of ``item``, which is among the ``candidates``."""
        self._corpus, self._frames = corpus, corpus.frames_of(item)
        self._items = [each.item for each in self._frames]
        self._own = [candidate for candidate in candidates if candidate.item in self._items]

    def item_before(self, frame: int) -> int:
        return [each.item for each in self._frames if each.frame <= frame][-1]

    def rounds(
        self,
        path: Path,
        parts: Sequence[AlignmentImage],
        align: Callable[[AlignmentImage, AlignmentImage, Candidate], Match | None],
    ) -> Iterator[Round]:
        """Decode more and more of it. The last of the ``parts`` is the whole picture."""
        scenes = [(AlignmentImage(self._pixels(c.item)), c) for c in self._own[:ALIGNED_FRAMES]]
        sought: list[moments.Template] = []
        for part in parts:
            matches = (align(part, *each) for each in scenes)
            sought += moments.templates(part, scenes[0][0], filter(None, matches))
        if not sought:
            return
        places = self._likeliest(sought)
        with moments.opened(path) as video:
            scanner, whole = moments.Scanner(video, self._frames, sought), sought[-1]
            for count in ROUNDS:
                scanner.scan(places[:count])
                # A part of the picture may be a thing that stays in place all the time.
                trusted = [whole] if whole.score > GOOD_FIT else sought
                stills = {each.best.frame: each.best for each in trusted if each.best}
                is_whole_frame = whole.score > GOOD_FIT and whole.share == 1
                yield Round([*stills.values()], whole.score > EXACT_FIT, is_whole_frame)

    def _likeliest(self, sought: list[moments.Template]) -> list[int]:
        """Places among the indexed frames, by their thumbnails' fit and by their features."""

        def fit(item: int) -> float:
            pixels = self._pixels(item)
            return sum(template.fit(pixels) * template.share for template in sought)

        shortlisted = [candidate.item for candidate in self._own]
        tried = self._items if len(self._items) <= MOST_THUMBNAILS else shortlisted
        first, *rest = sorted(tried, key=fit, reverse=True)
        return [self._items.index(item) for item in [first, shortlisted[0], *rest[: ROUNDS[-1]]]]

    def _pixels(self, item: int) -> Pixels:
        return from_jpeg(self._corpus.thumbnail(item) or b"")
