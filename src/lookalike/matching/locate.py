"""Which images contain a picture, and where: region vectors shortlist, and alignment verifies."""

import itertools
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from lookalike.arrays import Array
from lookalike.errors import UnreadableImageError, require_count
from lookalike.images.box import Box
from lookalike.images.decode import decode
from lookalike.images.picture import WORKING_AREA, Picture
from lookalike.matching import borders, moments, screenshots
from lookalike.matching.affine import chain, footprint, framing, inverse
from lookalike.matching.alignment import CERTAIN, Match, align
from lookalike.matching.candidates import Candidate, shortlist
from lookalike.matching.proposals import AlignmentImage, by_keypoints, by_sliding
from lookalike.matching.video_search import VideoSearch
from lookalike.results import Entry, Hits
from lookalike.search.query import Ranking
from lookalike.search.references import Image, Reference
from lookalike.vectors.corpus import Corpus

# How many candidates are tried for the upright picture, and then with its quarter turns as well.
UPRIGHT_TRIES, TRIES = 5, 48
# Keypoints are the costly part, so only the first few candidates of each stage get them.
KEYPOINT_TRIES = 5
# Once a match is certain, the search ends after this many misses in a row.
PATIENCE = 3
# The agreement from which two pictures are the same, and from which the original is worth opening.
FOUND, PROMISING = 0.8, 0.55
# One picture contains the other if this share of the smaller lies on it.
INSIDE = 0.8
# A thumbnail is too coarse to settle a doubt about a match that covers fewer of its pixels.
COARSE_AREA = 120 * 120
MOST_ORIGINALS = 4
# So many videos may be decoded in vain. One is decoded if a thumbnail matches, or if a frame is
# this similar: by the first value while nothing has been found, and then by the second.
MOST_VIDEOS, LEAST_SIMILARITY, LEAST_SIMILARITY_BESIDE = 3, 0.5, 0.7
# The scores of two versions of one image differ by up to this much, through their thumbnails.
SCORE_NOISE = 0.06
# The picture is read at the first size, so that a photo that fills a tenth of it has the second.
QUERY_AREA, PART_AREA = 5 * WORKING_AREA, WORKING_AREA // 2


@dataclass(frozen=True)
class Scene:
    """Pixels, and the part of the original image that they show."""

    image: AlignmentImage
    frame: Box

    @property
    def to_original(self) -> Array:
        return inverse(framing(self.frame, self.image.width, self.image.height))


@dataclass(frozen=True)
class Moment:
    """A frame of a video, which may lie after the indexed one that stands for it."""

    frame: int
    time: float
    is_whole_frame: bool
    """Whether the picture is all of it. A moving camera shows much of it at other times too."""


@dataclass(frozen=True)
class Place:
    """Where an image holds the picture."""

    score: float
    box: Box
    has_border: bool = False
    moment: Moment | None = None

    def rank(self, best: float) -> tuple[bool, int, float]:
        """Of those about as good as the best, the likeliest original is first.

        That is a still or a whole frame, then one without a border, then the one with most pixels.
        """
        if self.score > best - SCORE_NOISE:
            is_in_passing = bool(self.moment and not self.moment.is_whole_frame)
            return False, self.has_border + 2 * is_in_passing, -self.box.area * self.score
        return True, False, -self.score


def locate(asked: Image, corpus: Corpus, top: int) -> Hits:
    require_count("top", top)
    image = Reference.to(asked)
    picture = image.crop(corpus, image.box) if image.box else image.picture(corpus, QUERY_AREA)
    search = Search(picture, corpus, top)
    if corpus.has(own := image.exact_item(corpus)):
        whole = Box(*corpus.boxes(np.array([own]))[0].tolist())
        search.found[own] = Place(1.0, (image.box or whole).inside(whole.width, whole.height))
    search.run()
    found = search.found
    highest = max(
        (p.score for item, p in found.items() if item != own and not p.has_border), default=0
    )
    ranked = sorted(found, key=lambda item: (item != own, found[item].rank(highest)))
    ranking = Ranking(
        np.array(ranked, int),
        np.minimum.accumulate([found[item].score for item in ranked]),
        np.array([found[item].box for item in ranked], int).reshape(-1, 4),
    )
    hits = ranking.hits(corpus, top, [asked])
    by_id = dict(zip((each.id for each in corpus.identities(ranking.items)), ranked, strict=True))
    for number, hit in enumerate(hits):
        if moment := found[by_id[hit.id]].moment:
            hits[number] = replace(hit, frame=moment.frame, time=moment.time)
    return hits


class Search:
    def __init__(self, picture: Picture, corpus: Corpus, top: int) -> None:
        self.found: dict[int, Place] = {}
        self._corpus, self._top = corpus, top
        self._whole = AlignmentImage(picture.reduced().pixels)
        zoom = picture.width / self._whole.width, picture.height / self._whole.height
        self._parts = {
            box: AlignmentImage(picture.crop(box.scaled(*zoom)).reduced(PART_AREA).pixels)
            for box in screenshots.picture_boxes(self._whole)
        } | {self._whole.box: self._whole}
        """What may be the picture proper, by its box in the whole. The whole itself is last."""
        self._originals_left, self._videos_left = MOST_ORIGINALS, MOST_VIDEOS
        self._files: set[int] = set()
        """The first items of the files that need no further look."""

    def run(self) -> None:
        pixels = [part.pixels for part in self._parts.values()]
        upright = shortlist([(version, 0) for version in pixels], self._corpus)
        if not self._follow(upright, UPRIGHT_TRIES):
            turned = shortlist([(pixels[0], turns) for turns in (1, 2, 3)], self._corpus)
            self._follow(
                sorted(
                    upright[UPRIGHT_TRIES:] + turned, key=lambda candidate: -candidate.similarity
                ),
                TRIES,
            )

    def _follow(self, candidates: list[Candidate], tries: int) -> bool:
        """Try candidates in turn, for as long as they succeed. Say whether one was certain."""
        is_certain, with_keypoints, misses, seen = False, 0, 0, set()
        for candidate in candidates:
            has_enough = is_certain and len(self.found) >= self._top + PATIENCE
            if has_enough or misses >= (PATIENCE if is_certain else tries):
                break
            entries = self._corpus.entries_of([candidate.item])[candidate.item]
            frames = self._corpus.frames_of(candidate.item)
            if candidate.item in self.found or not entries or frames[0].item in self._files:
                continue
            keypoints = candidate.item not in seen and (
                is_certain or with_keypoints < KEYPOINT_TRIES
            )
            with_keypoints += keypoints
            seen.add(candidate.item)
            misses += 1
            item, result = candidate.item, self._verify(entries[0], candidate, keypoints)
            if self._needs_video(entries[0], candidate, result, is_certain):
                self._files.add(frames[0].item)
                with suppress(*moments.UNREADABLE):
                    item, result = self._in_video(entries[0], candidate, candidates) or (
                        item,
                        result,
                    )
                self._videos_left -= not result
            if result:
                self.found[item] = result
                if result.score > CERTAIN or is_certain:
                    is_certain, misses = True, 0
        return is_certain

    def _needs_video(
        self, entry: Entry, candidate: Candidate, place: Place | None, is_certain: bool
    ) -> bool:
        if entry.time is None or entry.offline:
            return False
        is_likely = candidate.similarity > (
            LEAST_SIMILARITY_BESIDE if is_certain else LEAST_SIMILARITY
        )
        return bool(place or (is_likely and self._videos_left))

    def _in_video(
        self, entry: Entry, candidate: Candidate, candidates: list[Candidate]
    ) -> tuple[int, Place] | None:
        """The picture's place in any frame, and the indexed frame that stands for that one."""
        search, found = VideoSearch(self._corpus, candidates, candidate.item), None
        is_known = any(place.score > CERTAIN for place in self.found.values())
        for number, done in enumerate(search.rounds(entry.path, [*self._parts.values()], _aligned)):
            for still in done.stills:
                picture = still.decode(WORKING_AREA)
                scene = Scene(AlignmentImage(picture.pixels), picture.box)
                shown = replace(entry, frame=still.frame, time=still.time)
                place = self._verify(shown, candidate, True, scene)
                if place and (done.is_whole_frame or not found or place.score > found[1].score):
                    moment = Moment(still.frame, still.time or 0, done.is_whole_frame)
                    found = search.item_before(still.frame), replace(place, moment=moment)
            is_settled = is_known or (found and found[1].score > CERTAIN)
            if (found and done.is_exact) or (number and is_settled):
                break
        return found

    def _thumbnail(self, entry: Entry) -> Scene:
        miniature = self._corpus.miniature(entry)
        return Scene(AlignmentImage(miniature.pixels), miniature.box)

    def _verify(
        self, entry: Entry, candidate: Candidate, keypoints: bool, thumbnail: Scene | None = None
    ) -> Place | None:
        thumbnail = thumbnail or self._thumbnail(entry)
        frame = thumbnail.frame
        results = []
        for box, part in self._parts.items():
            scene = thumbnail
            match = align(part, scene.image, _proposals(part, scene.image, candidate, keypoints))
            if match and self._needs_original(entry, scene, match):
                with suppress(UnreadableImageError):
                    scene, match = _close_up(entry, part, scene, match, candidate)
            if match and match.agreement >= FOUND:
                covers_image = footprint(match.box, scene.to_original).area >= INSIDE * frame.area
                if match.part_inside >= INSIDE or covers_image:
                    found = self._box(box, part, match, scene).intersection(frame)
                    results.append(
                        Place(match.agreement, found, borders.has_border(thumbnail.image))
                    )
                    if match.agreement > CERTAIN:
                        break
        return max(results, key=lambda place: place.score, default=None)

    def _needs_original(self, entry: Entry, scene: Scene, match: Match) -> bool:
        if entry.offline or not self._originals_left or scene.image.width * 2 > entry.width:
            return False
        is_needed = PROMISING < match.agreement <= CERTAIN and match.box.area < COARSE_AREA
        self._originals_left -= is_needed
        return is_needed

    def _box(self, inner: Box, part: AlignmentImage, match: Match, scene: Scene) -> Box:
        """Where the picture lies in the original, given the match of its part ``inner``."""
        affine = chain(framing(inner, part.width, part.height), match.affine)
        shown = screenshots.picture_box(self._whole, inner, scene.image, affine)
        return footprint(shown, chain(affine, scene.to_original))


def _aligned(part: AlignmentImage, scene: AlignmentImage, candidate: Candidate) -> Match | None:
    return align(part, scene, _proposals(part, scene, candidate, True))


def _proposals(
    part: AlignmentImage, scene: AlignmentImage, candidate: Candidate, keypoints: bool
) -> Iterator[Array]:
    yield from by_sliding(part, scene, candidate.turns)
    if keypoints:
        yield from by_keypoints(part, scene)
    if candidate.is_crop:
        yield from map(inverse, by_sliding(scene, part, -candidate.turns))


def _close_up(
    entry: Entry, part: AlignmentImage, coarse: Scene, match: Match, candidate: Candidate
) -> tuple[Scene, Match | None]:
    """Align again, with the original's pixels around the match."""
    frame = footprint(match.box, coarse.to_original).widened(0.3).inside(entry.width, entry.height)
    area = round(WORKING_AREA * coarse.frame.area / frame.area)
    picture = decode(entry.path, area, entry.frame, entry.time)
    scene = Scene(AlignmentImage(picture.crop(frame).pixels), frame)
    rough = chain(match.affine, coarse.to_original, inverse(scene.to_original))
    return scene, align(
        part, scene.image, itertools.chain([rough], _proposals(part, scene.image, candidate, True))
    )
