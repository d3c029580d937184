"""Finding the videos that are one recording: encoded again, or trimmed.

Indexed frames propose the pairs. A few moments of both are then decoded, and must show the same
pictures and the same movement, since a camera on a tripod gives the same pictures every day.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import astuple, dataclass
from itertools import takewhile
from pathlib import Path

import numpy as np

from lookalike.arrays import Array
from lookalike.images.miniatures import BLANK, correlations, from_jpeg
from lookalike.images.picture import Still, resize, to_grey
from lookalike.images.video import Video
from lookalike.matching import moments
from lookalike.matching.comparison_set import ComparisonSet
from lookalike.matching.neighbors import Representatives
from lookalike.matching.verdicts import DIGEST_BYTES, Relation, Verdicts
from lookalike.store.catalog import IndexedFrame

# Each frame votes for the videos of this many neighbours, from this cosine on.
NEIGHBORS, LEAST_COSINE = 16, 0.8
# A video is compared with this many others. Each comparison decodes some seconds of both.
PARTNERS = 2
# Two videos are compared at these shares of the shorter one, and at this many pixels a side.
PROBES, SIDE = (0.5, 0.03, 0.97, 0.27, 0.73), 64
# Lengths and moments that differ by less than this many seconds are the same.
SLACK = 0.25
# How well each moment's pictures must correlate, and the changes between the moments.
SAME_PICTURE, SAME_MOVEMENT = 0.93, 0.8


@dataclass(frozen=True)
class Anchor:
    """An indexed frame of a file that is online and unchanged."""

    path: Path
    frames: list[IndexedFrame]
    place: int
    thumbnail: bytes


def related_videos(images: ComparisonSet, verdicts: Verdicts) -> dict[tuple[int, int], Relation]:
    """By rows of ``images``, the lower first."""
    if images.is_video.sum() < 2:
        return {}
    corpora = [corpus.only(corpus.video_items) for corpus in images.corpora]
    frames = ComparisonSet(corpora, images.progress, every_frame=True)

    def relate(rows: tuple[int, int]) -> Relation | None:
        def find() -> tuple[object, ...] | None:
            first, second = (_anchor(frames, row) for row in rows)
            with suppress(*moments.UNREADABLE):
                if first and second:
                    return astuple(found) if (found := _relation(first, second)) else ()
            return None

        subject = b"".join(frames.keys[row][:DIGEST_BYTES] for row in rows)
        return Relation(*known) if (known := verdicts.recall("videos", subject, find)) else None

    pairs, relations = _proposed(frames), {}
    for rows, relation in zip(pairs, images.each("Checking videos", relate, pairs), strict=True):
        first, second = (images.row_of[frames.keys[row][:DIGEST_BYTES]] for row in rows)
        if relation:
            key = min(first, second), max(first, second)
            relations[key] = relation if first < second else relation.swapped()
    return relations


def _proposed(frames: ComparisonSet) -> list[tuple[int, int]]:
    """For each pair of videos, their two most alike frames, that of the lower digest first."""
    shown = Representatives(frames, np.ones(len(frames), bool))
    shown.rows = shown.rows[frames.tiny_images.std(axis=(1, 2)) >= BLANK / 2]
    pairs, cosines = shown.pairs(frames.vectors(shown.rows), shown.rows, NEIGHBORS, LEAST_COSINE)
    digests = [key[:DIGEST_BYTES] for key in frames.keys]
    votes = defaultdict[bytes, dict[bytes, float]](lambda: defaultdict(float))
    voted, likest = set(), dict[tuple[bytes, bytes], tuple[int, int]]()
    for place in np.argsort(-cosines, kind="stable").tolist():
        first, second = pairs[place].tolist()
        ours, theirs = digests[first], digests[second]
        if ours != theirs and (first, theirs) not in voted:
            voted.add((first, theirs))
            votes[ours][theirs] += (cosines[place] - LEAST_COSINE) ** 4  # The closest count most.
            rows = (first, second) if ours < theirs else (second, first)
            likest.setdefault((min(ours, theirs), max(ours, theirs)), rows)
    chosen = {
        (min(ours, theirs), max(ours, theirs))
        for ours, own in votes.items()
        for theirs in sorted(own, key=own.__getitem__, reverse=True)[:PARTNERS]
    }
    return [likest[pair] for pair in sorted(chosen)]


def _anchor(frames: ComparisonSet, row: int) -> Anchor | None:
    for corpus, item in zip(frames.corpora, frames.items[row].tolist(), strict=True):
        own = corpus.frames_of(item)
        for entry in corpus.entries_of([item])[item]:
            if not entry.offline and corpus.find(entry.path) == own[0].item:
                place = [each.item for each in own].index(item)
                return Anchor(entry.path, own, place, corpus.thumbnail(item) or b"")
    return None


def _relation(first: Anchor, second: Anchor) -> Relation | None:
    with moments.opened(first.path) as ours, moments.opened(second.path) as theirs:
        excess = ours.duration - theirs.duration
        if abs(excess) < SLACK:
            return Relation("edit", may_be_copy=True) if _is_within(ours, theirs, 0) else None
        (part, short), (whole, long) = [(first, ours), (second, theirs)][:: -1 if excess > 0 else 1]
        template = moments.Template.whole(to_grey(from_jpeg(part.thumbnail)))
        moments.Scanner(long, whole.frames, [template]).scan([whole.place])
        if not template.best or template.score < SAME_PICTURE:
            return None
        start = (template.best.time or 0) - (part.frames[part.place].time or 0)
        if -SLACK < start < abs(excess) + SLACK and _is_within(short, long, start):
            return Relation("crop", evidence="whole", favored=int(excess < 0))
        return None


def _is_within(short: Video, long: Video, start: float) -> bool:
    """Whether the long video shows the short one from this time on."""
    pairs = []
    for share in PROBES:
        own = short.at(share * short.duration)
        near = _around(long, start + (own.time or 0))
        ours, options = _plane(own), np.array([_plane(still) for still in near])
        if not len(options):
            return False
        theirs = options[np.square(options - ours).sum(axis=(1, 2)).argmin()]
        if min(ours.std(), theirs.std()) > BLANK and _correlation(ours, theirs) < SAME_PICTURE:
            return False
        pairs.append((ours, theirs))
    planes = np.array(pairs)
    planes -= planes.mean(axis=(2, 3), keepdims=True)  # Flicker is no movement.
    changes = planes - planes.mean(axis=0)
    return _correlation(changes[:, 0], changes[:, 1]) > SAME_MOVEMENT


def _around(video: Video, time: float) -> Iterator[Still]:
    return takewhile(lambda s: (s.time or 0) <= time + SLACK, video.since(max(0, time - SLACK)))


def _plane(still: Still) -> Array:
    return resize(to_grey(still.decode(4 * SIDE**2).pixels), SIDE, SIDE).astype(np.float32)


def _correlation(first: Array, second: Array) -> float:
    return float(correlations(first.reshape(1, -1, SIDE), second.reshape(1, -1, SIDE))[0, 0])
