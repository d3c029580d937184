"""Groups of files that show the same picture."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from lookalike.progress import OnProgress
from lookalike.retrieval.copies import find_copies
from lookalike.retrieval.crops import find_crops
from lookalike.retrieval.pool import Pool
from lookalike.search.corpus import Corpus
from lookalike.store.records import Entry, Scope


@dataclass(frozen=True)
class Group:
    """``kind`` is one of:

    - ``hardlink``: names of one file, so that deleting one frees no space;
    - ``identical``: files with the same bytes;
    - ``copy``: one picture re-encoded, resized, turned or mirrored;
    - ``crop``: a picture, followed by parts cut from it.
    """

    kind: str
    entries: list[Entry]
    """The best copy first."""

    @property
    def paths(self) -> list[Path]:
        return [entry.path for entry in self.entries]

    def as_json(self) -> dict[str, Any]:
        return {"kind": self.kind, "paths": [str(path) for path in self.paths]}


@dataclass(frozen=True)
class Side:
    corpus: Corpus
    scope: Scope | None


@dataclass(frozen=True)
class Relations:
    """What comparing a pool found, in its rows."""

    pool: Pool
    copies: list[list[int]]
    crops: list[list[int]]

    @classmethod
    def among(cls, corpora: list[Corpus], progress: OnProgress) -> "Relations":
        pool = Pool(corpora, progress)
        copies = _components(find_copies(pool))
        pool.merge(copies)
        return cls(pool, copies, find_crops(pool))


def find_duplicates(sides: list[Side], progress: OnProgress) -> list[Group]:
    """Given two sides, only the groups with a file from each. One in both is the second's."""
    compare = partial(Relations.among, [side.corpus for side in sides], progress)
    found = sides[0].corpus.cached(Relations, compare) if len(sides) == 1 else compare()
    files: dict[int, dict[Path, Entry]] = defaultdict(dict)
    side_of: dict[Path, int] = {}
    for number, side in enumerate(sides):
        row_of = found.pool.rows_of(number)
        for entry in side.corpus.catalog.entries(side.scope):
            if entry.id in row_of:
                files[row_of[entry.id]][entry.path] = entry
                side_of[entry.path] = number
    copies_of = {rows[0]: rows for rows in found.copies}

    def best_first(rows: Iterable[int]) -> list[Entry]:
        return sorted((entry for row in rows for entry in files[row].values()), key=_quality)

    def with_copies(rows: Iterable[int]) -> list[Entry]:
        return best_first(copy for row in rows for copy in copies_of.get(row, [row]))

    groups = [g for row in files if len(files[row]) > 1 for g in _identical(best_first([row]))]
    groups += [Group("copy", best_first(rows)) for rows in found.copies]
    groups += [
        Group("crop", with_copies([source]) + with_copies(crops))
        for source, crops in _outermost(found.crops).items()
    ]
    spanning = (g for g in groups if len({side_of[path] for path in g.paths}) == len(sides))
    return sorted(spanning, key=lambda group: (group.paths[0], group.kind))


def same_pictures(corpus: Corpus) -> list[list[int]]:
    """The contents that are copies of one another."""
    return [corpus.contents[rows].tolist() for rows in _components(find_copies(Pool([corpus])))]


def _quality(entry: Entry) -> tuple[Any, ...]:
    """Most pixels, most bytes, online, then the shortest name, as copies get longer ones."""
    return -entry.width * entry.height, -entry.size, entry.offline, len(entry.path.name), entry.path


def _identical(entries: list[Entry]) -> Iterator[Group]:
    links: dict[object, list[Entry]] = defaultdict(list)
    for entry in entries:
        identity: object = entry.path
        with suppress(OSError):
            status = os.stat(entry.path)
            identity = (status.st_dev, status.st_ino) if status.st_ino else identity
        links[identity].append(entry)
    if len(links) > 1:
        yield Group("identical", entries)
    yield from (Group("hardlink", names) for names in links.values() if len(names) > 1)


def _components(pairs: list[list[int]]) -> list[list[int]]:
    groups: dict[int, list[int]] = {}
    for pair in pairs:
        small, large = sorted((groups.setdefault(row, [row]) for row in pair), key=len)
        if small is not large:
            large += small
            groups.update(dict.fromkeys(small, large))
    return [sorted(rows) for row, rows in groups.items() if row == rows[0]]


def _outermost(pairs: list[list[int]]) -> dict[int, set[int]]:
    """The sources that are not crops themselves, each with its crops and theirs."""
    crops: dict[int, set[int]] = {}
    for crop, source in pairs:
        crops.setdefault(source, set()).add(crop)
    sources = crops.keys() - {crop for crop, _ in pairs}
    for source in sources:
        pending = list(crops[source])
        while pending:
            further = crops.get(pending.pop(), set()) - crops[source]
            crops[source] |= further
            pending += further
    return {source: crops[source] for source in sources}
