"""Turning what the user points at into an example, from the index where it knows the image."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeAlias

import numpy as np

from lookalike.arrays import Array
from lookalike.descriptors.features import LEAVES, Features
from lookalike.errors import UnreadableImageError, UsageError
from lookalike.images.box import Box
from lookalike.images.picture import WORKING_AREA, Picture, Source
from lookalike.results import Entry, Hit
from lookalike.system import absolute
from lookalike.vectors.corpus import Corpus, spellings
from lookalike.vectors.windows import RECTANGLES, WHOLE, overlaps

# A stored window stands for a region if they overlap this much. Otherwise the region is described
# afresh, which fits the box better and takes a decode and a network pass.
GOOD_OVERLAP = 0.3
# A fresh region is described with this much of its surroundings, relative to its own size, because
# the stored windows that it will be compared with were described with theirs.
CONTEXT = 0.5


@dataclass(frozen=True)
class Region:
    """A part of an image: ``(x, y, width, height)``, in pixels of the upright original."""

    image: "Source | Entry"
    box: tuple[int, int, int, int]


Image: TypeAlias = "Source | Region | Entry"


@dataclass(frozen=True)
class Reference:
    """Any kind of `Image`, taken apart."""

    source: Source
    box: Box | None = None
    entry: Entry | None = None

    @classmethod
    def to(cls, image: Image) -> "Reference":
        if isinstance(image, Entry):
            return cls(image.path, image.box if isinstance(image, Hit) else None, image)
        if not isinstance(image, Region):
            return cls(image)
        try:
            box = Box(*(round(float(number)) for number in image.box))
        except (TypeError, ValueError, OverflowError):
            raise UsageError(f"A box is (x, y, width, height); got {image.box!r}.") from None
        return replace(cls.to(image.image), box=box)

    @property
    def frame(self) -> int:
        return (self.entry and self.entry.frame) or 0

    @property
    def paths(self) -> list[Path]:
        return (
            spellings(absolute(self.source)) if isinstance(self.source, str | os.PathLike) else []
        )

    def item(self, corpus: Corpus) -> int:
        """0 if the index does not have it."""
        source = (
            absolute(self.source) if isinstance(self.source, str | os.PathLike) else self.source
        )
        return (
            corpus.find(self.entry or source, self.frame) if isinstance(source, Path | bytes) else 0
        )

    def picture(self, corpus: Corpus, area: int | None = WORKING_AREA) -> Picture:
        """The whole image. An indexed file that is offline gives its thumbnail."""
        from lookalike.images.decode import decode

        try:
            return decode(self.source, area, self.frame)
        except UnreadableImageError:
            if item := self.item(corpus):
                return corpus.miniature(corpus.whole.entries_of([item])[item][0])
            raise

    def crop(self, corpus: Corpus, box: Box) -> Picture:
        """The part under a box, with as many pixels as a whole image is described at."""
        picture = self.picture(corpus)
        if picture.pixels.shape[:2] != (picture.height, picture.width):
            share = box.inside(picture.width, picture.height).area / picture.box.area
            picture = self.picture(corpus, round(WORKING_AREA / share))
        return picture.crop(box)


@dataclass(frozen=True)
class Example:
    """An image or a region of one, described."""

    features: Features
    """One row, of the whole image."""
    leaves: Callable[[], Features]
    size: tuple[int, int]
    item: int = 0
    """0 if the image is not in the index."""
    box: Box | None = None
    region: Features | None = None
    cells: int = LEAVES
    """How many leaves the region covers."""

    @property
    def window(self) -> Features:
        """One row, of the region, or of the whole image seen as a region."""
        return self.region or WHOLE.features(self.leaves())


def example_of(image: Image, corpus: Corpus) -> Example:
    reference = Reference.to(image)
    if corpus.whole.has(item := reference.item(corpus)):
        return stored_example(item, reference.box, corpus)
    picture = reference.picture(corpus)
    features, leaves = corpus.describer.features(picture.pixels)
    whole = Example(features, lambda: leaves, (picture.width, picture.height))
    if not reference.box:
        return whole
    return _narrowed(whole, reference, leaves, np.array([picture.box]), corpus)


def stored_example(item: int, box: Box | None, corpus: Corpus) -> Example:
    view = np.array([item])
    size = tuple(corpus.boxes(view)[0, 2:].tolist())
    whole = Example(corpus.features(view), partial(corpus.leaves, view), size, item)
    if not box:
        return whole
    views, (entry, *_) = (
        corpus.views_under(item, box.inside(*size)),
        corpus.whole.entries_of(view)[item],
    )
    return _narrowed(
        whole, Reference(entry.path, box, entry), corpus.leaves(views), corpus.boxes(views), corpus
    )


def _narrowed(
    whole: Example, reference: Reference, leaves: Features, views: Array, corpus: Corpus
) -> Example:
    """The example for a box: the window of these views that fits it, or else a fresh one."""
    assert reference.box
    box = reference.box.inside(*whole.size)
    fit = overlaps(RECTANGLES.boxes(views), box)
    cells = int(RECTANGLES.sizes[fit.argmax() % len(RECTANGLES)])
    if fit.max() < GOOD_OVERLAP:
        around = box.widened(CONTEXT).inside(*whole.size)
        leaves = corpus.describer.features(reference.crop(corpus, around).reduced().pixels)[1]
        fit = overlaps(RECTANGLES.boxes(np.array([around])), box)
    view, window = divmod(int(fit.argmax()), len(RECTANGLES))
    return replace(
        whole, region=RECTANGLES.features(leaves[[view]])[[window]], box=box, cells=cells
    )
