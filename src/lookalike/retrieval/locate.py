"""Which images contain a picture, and where: region vectors shortlist, and alignment verifies."""

import itertools
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from lookalike.arrays import Array
from lookalike.errors import UnreadableImageError, require_positive
from lookalike.images.box import Box
from lookalike.images.decode import decode
from lookalike.images.picture import WORKING_AREA, Picture
from lookalike.retrieval import borders
from lookalike.retrieval.alignment import CERTAIN, Match, align
from lookalike.retrieval.leads import Lead, shortlist
from lookalike.retrieval.placements import chain, footprint, framing, inverse
from lookalike.retrieval.proposals import Subject, by_keypoints, by_sliding
from lookalike.search import examples
from lookalike.search.corpus import Corpus
from lookalike.search.hits import Ranking
from lookalike.store.records import Entry

# How many leads are tried for the upright picture, and then with its quarter turns as well.
UPRIGHT_TRIES, TRIES = 5, 48
# Keypoints are the costly part, so only the first few leads of each stage get them.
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


@dataclass(frozen=True)
class Scene:
    """Pixels, and the part of the original image that they show."""

    subject: Subject
    frame: Box

    @property
    def to_original(self) -> Array:
        return inverse(framing(self.frame, self.subject.width, self.subject.height))


def locate(image: examples.Image, corpus: Corpus, top: int) -> Ranking:
    require_positive("top", top)
    source, box = examples.split(image)
    if box:
        picture = examples.load_region(source, corpus.catalog, box, WORKING_AREA).crop(box)
    else:
        picture = examples.load_picture(source, corpus.catalog)
    search = Search(picture, corpus, top)
    own = examples.find_entry(source, corpus.catalog)
    if own and corpus.images_of(np.array(own.id)):
        whole = Box(0, 0, own.width, own.height)
        search.found[own.id] = 1.0, box.inside(own.width, own.height) if box else whole
    search.run()
    ranked = sorted(search.found.items(), key=lambda item: -item[1][0])
    return Ranking(
        np.array([content for content, _ in ranked], int),
        np.array([score for _, (score, _) in ranked]),
        np.array([box for _, (_, box) in ranked], int).reshape(-1, 4),
    )


class Search:
    def __init__(self, picture: Picture, corpus: Corpus, top: int) -> None:
        self.found: dict[int, tuple[float, Box]] = {}
        self._corpus, self._top = corpus, top
        self._whole = Subject(picture.reduced().pixels)
        self._parts = {self._whole.box: self._whole}
        """The picture without what may be borders, and with them; the former first."""
        x, y, width, height = inner = borders.inner_box(self._whole)
        if inner.area < 0.95 * self._whole.box.area:
            self._parts = {
                inner: Subject(self._whole.pixels[y : y + height, x : x + width]),
                **self._parts,
            }
        self._originals_left = MOST_ORIGINALS

    def run(self) -> None:
        pixels = [part.pixels for part in self._parts.values()]
        upright = shortlist([(version, 0) for version in pixels], self._corpus)
        if not self._follow(upright, UPRIGHT_TRIES):
            turned = shortlist([(pixels[0], turns) for turns in (1, 2, 3)], self._corpus)
            self._follow(
                sorted(upright[UPRIGHT_TRIES:] + turned, key=lambda lead: -lead.likeness), TRIES
            )

    def _follow(self, leads: list[Lead], tries: int) -> bool:
        """Try leads in turn, and go on for as long as they succeed. Say whether one was certain."""
        is_certain, with_keypoints, misses, seen = False, 0, 0, set()
        for lead in leads:
            has_enough = is_certain and len(self.found) >= self._top + PATIENCE
            if has_enough or misses >= (PATIENCE if is_certain else tries):
                break
            entries = self._corpus.catalog.entries_of([lead.content], None)[lead.content]
            if lead.content in self.found or not entries:
                continue
            keypoints = lead.content not in seen and (is_certain or with_keypoints < KEYPOINT_TRIES)
            with_keypoints += keypoints
            seen.add(lead.content)
            misses += 1
            if result := self._verify(entries[0], lead, keypoints):
                self.found[lead.content] = result
                if result[0] > CERTAIN or is_certain:
                    is_certain, misses = True, 0
        return is_certain

    def _verify(self, entry: Entry, lead: Lead, keypoints: bool) -> tuple[float, Box] | None:
        frame = Box(0, 0, entry.width, entry.height)
        thumbnail = Scene(Subject(self._corpus.catalog.miniature(entry).pixels), frame)
        results = []
        for box, part in self._parts.items():
            scene = thumbnail
            match = align(part, scene.subject, _proposals(part, scene.subject, lead, keypoints))
            if match and self._needs_original(entry, scene, match):
                with suppress(UnreadableImageError):
                    scene, match = _close_up(entry, part, scene, match, lead)
            if match and match.agreement >= FOUND:
                covers_image = footprint(match.box, scene.to_original).area >= INSIDE * frame.area
                if match.part_inside >= INSIDE or covers_image:
                    results.append(
                        (match.agreement, self._box(box, match, scene).intersection(frame))
                    )
                    if match.agreement > CERTAIN:
                        break
        return max(results, default=None)

    def _needs_original(self, entry: Entry, scene: Scene, match: Match) -> bool:
        if entry.offline or not self._originals_left or scene.subject.width * 2 > entry.width:
            return False
        is_needed = PROMISING < match.agreement <= CERTAIN and match.box.area < COARSE_AREA
        self._originals_left -= is_needed
        return is_needed

    def _box(self, inner: Box, match: Match, scene: Scene) -> Box:
        """Where the picture lies in the original, given the match of its part ``inner``."""
        placement = chain(framing(inner, inner.width, inner.height), match.placement)
        shown = borders.picture_box(self._whole, inner, scene.subject, placement)
        return footprint(shown, chain(placement, scene.to_original))


def _proposals(part: Subject, scene: Subject, lead: Lead, keypoints: bool) -> Iterator[Array]:
    yield from by_sliding(part, scene, lead.turns)
    if keypoints:
        yield from by_keypoints(part, scene)
    if lead.is_crop:
        yield from map(inverse, by_sliding(scene, part, -lead.turns))


def _close_up(
    entry: Entry, part: Subject, coarse: Scene, match: Match, lead: Lead
) -> tuple[Scene, Match | None]:
    """Align again, with the original's pixels around the match."""
    frame = footprint(match.box, coarse.to_original).widened(0.3).inside(entry.width, entry.height)
    picture = decode(entry.path, round(WORKING_AREA * coarse.frame.area / frame.area))
    scene = Scene(Subject(picture.crop(frame).pixels), frame)
    rough = chain(match.placement, coarse.to_original, inverse(scene.to_original))
    return scene, align(
        part, scene.subject, itertools.chain([rough], _proposals(part, scene.subject, lead, True))
    )
