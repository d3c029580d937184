"""Which images contain a picture, and where: region vectors shortlist, and alignment verifies."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from lookalike.arrays import Array, places_in_group
from lookalike.descriptors.description import Features
from lookalike.errors import UnreadableImageError, require_positive
from lookalike.images.box import Box
from lookalike.images.decode import decode
from lookalike.images.picture import WORKING_AREA, Picture
from lookalike.retrieval import alignment, borders
from lookalike.retrieval.alignment import Match, Subject
from lookalike.search import examples
from lookalike.search.corpus import Corpus
from lookalike.search.finders import finder
from lookalike.search.hits import Ranking
from lookalike.search.windows import SQUARES, WHOLE
from lookalike.store.records import Entry

# How many images are tried for the upright picture, and then with its quarter turns as well.
UPRIGHT_TRIES, TRIES = 6, 24
# Once something is found, the search ends after this many misses in a row.
PATIENCE = 3
# The correlation of detail from which two pictures are the same, and from which one is worth a
# closer look in the original.
FOUND, PROMISING = 0.75, 0.4
# One picture contains the other if this share of the smaller lies on it.
INSIDE = 0.8
# A thumbnail is too coarse to judge a match that covers fewer of its pixels than this.
COARSE_AREA = 100 * 100
MOST_ORIGINALS = 3


@dataclass(frozen=True)
class Lead:
    """An image worth trying, and the window of it that resembles the picture."""

    content: int
    likeness: float
    window: Box


@dataclass(frozen=True)
class Sought:
    whole: Subject
    inner: Box
    part: Subject
    """The whole without its borders."""

    @classmethod
    def of(cls, picture: Picture) -> "Sought":
        whole = Subject(picture.reduced().pixels)
        inner = borders.inner_box(whole)
        x, y, width, height = inner
        return cls(whole, inner, Subject(whole.pixels[y : y + height, x : x + width]))

    @property
    def versions(self) -> list[Array]:
        has_borders = self.inner.area < 0.85 * self.whole.box.area
        return [self.whole.pixels, *[self.part.pixels] * has_borders]


def locate(image: examples.Image, corpus: Corpus, top: int) -> Ranking:
    require_positive("top", top)
    source, box = examples.split(image)
    if box:
        picture = examples.load_region(source, corpus.catalog, box, WORKING_AREA).crop(box)
    else:
        picture = examples.load_picture(source, corpus.catalog)
    sought = Sought.of(picture)
    search = _Search(sought, corpus)
    own = examples.find_entry(source, corpus.catalog)
    if own and corpus.images_of(np.array(own.id)):
        whole = Box(0, 0, own.width, own.height)
        search.tried.add(own.id)
        search.found[own.id] = 1.0, box.inside(own.width, own.height) if box else whole
    known = len(search.found)

    leads = shortlist(sought.versions, corpus)
    search.follow(leads, UPRIGHT_TRIES, top)
    if len(search.found) == known:
        turned = [np.rot90(sought.versions[-1], turns).copy() for turns in (1, 2, 3)]
        leads = sorted(leads + shortlist(turned, corpus), key=lambda lead: -lead.likeness)
        search.follow(leads, TRIES, top)
    ranked = sorted(search.found.items(), key=lambda item: -item[1][0])
    return Ranking(
        np.array([content for content, _ in ranked], int),
        np.array([score for _, (score, _) in ranked]),
        np.array([box for _, (_, box) in ranked], int).reshape(-1, 4),
    )


def shortlist(versions: list[Array], corpus: Corpus) -> list[Lead]:
    """Images with a window like the picture, or that are like a window of it, the likest first."""
    regions, images = finder(corpus, "all", regions=True), finder(corpus, "all")
    described = [corpus.describer.features(pixels) for pixels in versions]
    leaves = Features.join([leaves for _, leaves in described])
    wholes = regions.space.embed(WHOLE.features(leaves))
    found = regions.near(wholes, 4 * TRIES)
    assert found.boxes is not None

    vectors = images.space.embed(Features.join([features for features, _ in described]))
    views = images.shortlister.nearest(vectors, 4 * TRIES)
    features, frames = corpus.windows(views, WHOLE)
    as_crops = regions.space.embed(features) @ regions.space.embed(SQUARES.features(leaves)).T

    likeness = np.concatenate([(found.vectors @ wholes.T).max(axis=1), as_crops.max(axis=1)])
    contents = np.concatenate([found.contents, corpus.contents_of(views)])
    boxes, order = np.concatenate([found.boxes, frames]), np.argsort(-likeness)
    return [
        Lead(int(contents[row]), float(likeness[row]), Box(*boxes[row].tolist()))
        for row in order[places_in_group(contents[order]) == 0]
    ]


class _Search:
    def __init__(self, sought: Sought, corpus: Corpus) -> None:
        self._sought, self._catalog = sought, corpus.catalog
        self._originals_left = MOST_ORIGINALS
        self.tried: set[int] = set()
        self.found: dict[int, tuple[float, Box]] = {}

    def follow(self, leads: list[Lead], tries: int, top: int) -> None:
        """Try leads in turn, up to ``tries`` in all, and further for as long as they succeed."""
        for lead in leads:
            if len(self.tried) >= tries or len(self.found) >= max(top, PATIENCE):
                return
            if lead.content not in self.tried:
                self.tried.add(lead.content)
                entries = self._catalog.entries_of([lead.content], None)[lead.content]
                if entries and (result := self._verify(entries[0], lead)):
                    self.found[lead.content] = result
                    tries = len(self.tried) + PATIENCE

    def _verify(self, entry: Entry, lead: Lead) -> tuple[float, Box] | None:
        frame = Box(0, 0, entry.width, entry.height)
        scene = Subject(self._catalog.miniature(entry).pixels)
        match = alignment.align(self._sought.part, scene)
        shrinkage = scene.width / entry.width
        is_promising = match and match.agreement > PROMISING
        suspect = (
            match.box.scaled(1 / shrinkage, 1 / shrinkage)
            if match and is_promising
            else lead.window
        )
        is_coarse = shrinkage < 0.5 and suspect.area * shrinkage**2 < COARSE_AREA
        if is_coarse and not entry.offline and (is_promising or self._originals_left):
            self._originals_left -= not is_promising
            with suppress(UnreadableImageError):
                scene, frame = _close_up(entry, suspect)
                match = alignment.align(self._sought.part, scene)
        if not match or match.agreement < FOUND:
            return None
        if (
            max(
                match.part_inside,
                match.box.area / scene.box.area * (frame.area == entry.width * entry.height),
            )
            < INSIDE
        ):
            return None
        return match.agreement, self._box(match, scene, frame)

    def _box(self, match: Match, scene: Subject, frame: Box) -> Box:
        """Where the picture lies in the original, of which ``scene`` shows ``frame``."""
        whole, inner, part = self._sought.whole, self._sought.inner, self._sought.part
        placement = alignment.chain(
            alignment.framing(inner, part.width, part.height), match.placement
        )
        shown = borders.picture_box(whole, inner, scene, placement)
        to_original = alignment.inverse(alignment.framing(frame, scene.width, scene.height))
        return alignment.footprint(shown, alignment.chain(placement, to_original)).intersection(
            frame
        )


def _close_up(entry: Entry, box: Box) -> tuple[Subject, Box]:
    """The original around ``box``, at about the working size, and the part of it that this shows."""
    frame = box.widened(0.5).inside(entry.width, entry.height)
    picture = decode(entry.path, round(WORKING_AREA * entry.width * entry.height / frame.area))
    return Subject(picture.crop(frame).pixels), frame
