"""What a search is asked, and the ranking that answers it."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Protocol

from lookalike.arrays import Array
from lookalike.descriptors.features import Features
from lookalike.images.box import Box
from lookalike.results import Hit, Hits
from lookalike.search.examples import Example
from lookalike.search.live_photos import photo_of
from lookalike.search.references import Image, Reference
from lookalike.vectors.corpus import Corpus


class Classes(Protocol):
    """What the method ``svm`` needs of the trained categories."""

    def memberships(self, features: Features) -> Array:
        """Shape ``(rows, categories)``, from 0 to 1."""


@dataclass(frozen=True)
class Query:
    like: list[Example]
    unlike: list[Example] = field(default_factory=list)
    text: str | None = None
    by: str = "all"
    method: str = "auto"
    top: int = 20
    pattern: bool = False
    """Compare the whole of each example with the parts of other images."""
    classes: Callable[[], Classes] | None = None
    may_use_words: bool = True
    """Whether pictures are also compared by the model that words add."""

    @property
    def wants_regions(self) -> bool:
        return self.pattern or any(example.box for example in self.like + self.unlike)


@dataclass(frozen=True)
class Ranking:
    """Items, best first, each once."""

    items: Array
    scores: Array
    boxes: Array | None = None

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, rows: Array | slice) -> Ranking:
        boxes = None if self.boxes is None else self.boxes[rows]
        return Ranking(self.items[rows], self.scores[rows], boxes)

    def above(self, least: float | None) -> Ranking:
        return self if least is None else self[self.scores.round(4) >= least]

    def hits(
        self, corpus: Corpus, top: int, asked: Sequence[Image] = (), *, by_photos: bool = False
    ) -> Hits:
        """One for each file, by its best frame. Of identical files, one ``asked`` about leads.

        A Live Photo is one hit: its better half, or with ``by_photos`` always the photo.
        """
        hits: dict[Path, Hit] = {}
        paths = {path for image in asked for path in Reference.to(image).paths}
        seen: set[Path] = set()
        for start in range(0, len(self), top):
            files = corpus.entries_of(self.items[start : start + top].tolist())
            for row, (item, entries) in enumerate(files.items(), start):
                box = None if self.boxes is None else Box(*self.boxes[row].tolist())
                for entry in sorted(entries, key=lambda entry: entry.path not in paths):
                    if entry.path in seen:
                        continue
                    seen.add(entry.path)
                    photo = photo_of(item, entry, corpus)
                    if not (photo and by_photos) or entry.path in paths:
                        hit = Hit.of(entry, round(float(self.scores[row]), 4), box)
                        hits.setdefault((photo or entry).path, hit)
            if len(hits) >= top:
                break
        return Hits(list(hits.values())[:top], corpus.miniature)

    def questions(self, corpus: Corpus) -> Hits:
        """The hits to ask the user about. Identical files share a label, so one stands for all."""
        firsts: dict[int, Hit] = {}
        for hit in self.hits(corpus, sys.maxsize):
            firsts.setdefault(hit.id, hit)
        return Hits(firsts.values(), corpus.miniature)


def best_files(
    rank: Callable[[Query], Ranking],
    query: Query,
    corpus: Corpus,
    asked: Sequence[Image],
    min_score: float | None,
) -> Hits:
    """``query.top`` hits. A shortlist grows while the frames of a few files fill it."""
    top = query.top
    while True:
        ranking = rank(query)
        good = ranking.above(min_score)
        hits = good.hits(corpus, top, asked, by_photos=ranking.boxes is None)
        has_more = len(good) == len(ranking) >= query.top and query.top < len(corpus)
        if len(hits) >= top or not has_more or len(ranking) + len(query.unlike) >= len(corpus):
            return hits
        query = replace(query, top=min(len(corpus), 4 * len(ranking)))
