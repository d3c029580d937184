"""Groups of files that show the same picture."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from lookalike.matching.comparison_set import ComparisonSet
from lookalike.matching.copies import find_copies
from lookalike.matching.crops import find_crops
from lookalike.progress import OnProgress
from lookalike.results import Entry, Group
from lookalike.vectors.corpus import Corpus, per_corpus


def find_duplicates(sides: list[Corpus], progress: OnProgress) -> list[Group]:
    """Given two sides, only the groups with a file from each. One in both is the second's."""
    known = _relations_within(sides[0]) if len(sides) == 1 else []
    if not known:
        compared = ComparisonSet([_first_frames(side) for side in sides], progress)
        compared.merge(copies := _components(find_copies(compared)))
        known.append((compared, copies, find_crops(compared)))
    compared, copies, crops_found = known[0]
    files: dict[int, dict[Path, Entry]] = defaultdict(dict)
    side_of: dict[Path, int] = {}
    for number, side in enumerate(sides):
        row_of = compared.rows_of(number)
        for item, entry in side.entries():
            files[row_of[item]][entry.path], side_of[entry.path] = entry, number
    copies_of = {rows[0]: rows for rows in copies}

    def best_first(rows: Iterable[int]) -> list[Entry]:
        return sorted((entry for row in rows for entry in files[row].values()), key=_quality)

    def with_copies(rows: Iterable[int]) -> list[Entry]:
        return best_first(copy for row in rows for copy in copies_of.get(row, [row]))

    groups = [g for row in files if len(files[row]) > 1 for g in _identical(best_first([row]))]
    groups += [Group("copy", best_first(rows)) for rows in copies]
    groups += [
        Group("crop", with_copies([source]) + with_copies(crops))
        for source, crops in _outermost(crops_found).items()
    ]
    spanning = (g for g in groups if len({side_of[path] for path in g.paths}) == len(sides))
    return sorted(spanning, key=lambda group: (group.paths[0], group.kind))


@per_corpus
def _relations_within(_: Corpus) -> list[tuple[ComparisonSet, list[list[int]], list[list[int]]]]:
    """Holds the set with its copies and crops, once they have been found."""
    return []


def _first_frames(corpus: Corpus) -> Corpus:
    return corpus.only(np.array([item for item, _ in corpus.entries()], int))


def same_pictures(corpus: Corpus) -> list[list[int]]:
    """The items that are copies of one another."""
    return [
        corpus.items[rows].tolist() for rows in _components(find_copies(ComparisonSet([corpus])))
    ]


def _quality(entry: Entry) -> tuple[Any, ...]:
    """Online, most pixels, most bytes, then the shortest name, as copies get longer ones."""
    return entry.offline, -entry.width * entry.height, -entry.size, len(entry.path.name), entry.path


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
