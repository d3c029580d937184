"""The ways to point at a picture, and finding its item or its pixels."""

import math
import os
from dataclasses import dataclass, replace
from numbers import Real
from pathlib import Path

from lookalike.errors import UnreadableImageError, UsageError, require_count
from lookalike.images.box import Box
from lookalike.images.picture import WORKING_AREA, Picture, Source
from lookalike.results import Entry, Hit
from lookalike.system import absolute
from lookalike.vectors.corpus import Corpus, spellings


@dataclass(frozen=True)
class Frame:
    """A page or frame of a file, by its ``number`` from 0 or its ``time`` in seconds."""

    image: Source | Entry
    number: int | None = None
    time: float | None = None

    def __post_init__(self) -> None:
        if (self.number is None) == (self.time is None):
            raise UsageError("A Frame takes either a number or a time.")
        if self.number is not None:
            require_count("number", self.number, 0)
        elif not isinstance(self.time, Real) or not 0 <= self.time < math.inf:
            raise UsageError(f"A time is a number of seconds, 0 or more; got {self.time!r}.")


@dataclass(frozen=True)
class Region:
    """A part of an image: ``(x, y, width, height)``, in pixels of the upright original."""

    image: Source | Frame | Entry
    box: tuple[int, int, int, int]


type Image = Source | Frame | Region | Entry


@dataclass(frozen=True)
class Reference:
    """Any kind of `Image`, taken apart. A video with no frame or time stands for its cover."""

    source: Source
    box: Box | None = None
    entry: Entry | None = None
    frame: int | None = None
    time: float | None = None

    @classmethod
    def to(cls, image: Image) -> Reference:
        if isinstance(image, Entry):
            box = image.box if isinstance(image, Hit) else None
            return cls(image.path, box, image, image.frame, image.time)
        if isinstance(image, Frame):
            return replace(cls.to(image.image), box=None, frame=image.number, time=image.time)
        if not isinstance(image, Region):
            return cls(image)
        try:
            box = Box(*(round(float(number)) for number in image.box))
        except TypeError, ValueError, OverflowError:
            raise UsageError(f"A box is (x, y, width, height); got {image.box!r}.") from None
        return replace(cls.to(image.image), box=box)

    @property
    def paths(self) -> list[Path]:
        return (
            spellings(absolute(self.source)) if isinstance(self.source, str | os.PathLike) else []
        )

    def item(self, corpus: Corpus) -> int:
        """0 if the index does not have it.

        Any moment of a video goes by the last indexed frame up to then, but a box needs its own.
        """
        item, is_exact = self._find(corpus)
        if item and not is_exact:
            self.picture(corpus)  # It refuses a frame that the file lacks.
            if self.box or corpus.frames_of(item)[0].time is None:
                nearest = next(each for each in corpus.frames_of(item) if each.item == item)
                raise UsageError(
                    f"That frame is not indexed. The one before it is #{nearest.frame}."
                )
        return item

    def exact_item(self, corpus: Corpus) -> int:
        item, is_exact = self._find(corpus)
        return item if is_exact else 0

    def _find(self, corpus: Corpus) -> tuple[int, bool]:
        source = (
            absolute(self.source) if isinstance(self.source, str | os.PathLike) else self.source
        )
        if not isinstance(source, Path | bytes) or not (item := corpus.find(self.entry or source)):
            return 0, False
        if self.frame is None and self.time is None:
            return corpus.cover(item), True
        frames = corpus.frames_of(item)
        if self.time is None or frames[0].time is None:
            passed = [each for each in frames if each.frame <= (self.frame or 0)]
            is_exact = passed[-1].frame == self.frame and self.time is None
        else:
            passed = [each for each in frames if (each.time or 0) <= self.time] or frames[:1]
            is_exact = (passed[-1].time or 0) >= self.time
        return passed[-1].item, is_exact

    def picture(self, corpus: Corpus, area: int | None = WORKING_AREA) -> Picture:
        """The whole image. An indexed file that is offline gives its thumbnail."""
        from lookalike.images.decode import decode

        try:
            return decode(self.source, area, self.frame, self.time)
        except UnreadableImageError:
            if item := self._find(corpus)[0]:
                return corpus.miniature(corpus.whole.entries_of([item])[item][0])
            raise

    def crop(self, corpus: Corpus, box: Box) -> Picture:
        """The part under a box, with as many pixels as a whole image is described at."""
        picture = self.picture(corpus)
        if picture.pixels.shape[:2] != (picture.height, picture.width):
            share = box.inside(picture.width, picture.height).area / picture.box.area
            picture = self.picture(corpus, round(WORKING_AREA / share))
        return picture.crop(box)
