"""Sets of proved copies, and the groups of files that are the same picture or the same file."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Protocol

from lookalike.matching.components import components
from lookalike.matching.keepers import (
    UNDECIDED,
    Content,
    File,
    Judge,
    Preference,
    in_order,
    reasons,
)
from lookalike.matching.verdicts import Pair, Relation, Verdicts
from lookalike.results import Group

type Relations = dict[tuple[Content, Content], Relation]

# A file is proved against at most this many keepers. It bounds the time for a thousand forms that
# look alike as thumbnails.
MOST_KEEPERS = 4


class Mapper(Protocol):
    def __call__[T, U](self, stage: str, work: Callable[[T], U], tasks: Sequence[T]) -> list[U]: ...


@dataclass(eq=False)
class Copies:
    """A keeper, and the contents that are proved to be copies of it, with why it leads each."""

    keeper: Content
    others: dict[Content, Preference] = field(default_factory=dict)

    @property
    def contents(self) -> list[Content]:
        return [self.keeper, *self.others]

    def is_apart_from(self, other: Copies, dismissed: set[Pair]) -> bool:
        pairs = product(self.contents, other.contents) if dismissed else ()
        return any(
            (min(a.digest, b.digest), max(a.digest, b.digest)) in dismissed for a, b in pairs
        )


@dataclass(frozen=True)
class Spare:
    file: File
    content: Content
    keeper: Content
    doubt: str | None = None
    """Why it cannot be told from the original, if it cannot."""

    @property
    def digest(self) -> bytes:
        return self.content.digest

    @property
    def links(self) -> list[Path]:
        return [file.entry.path for file in self.content.files if file.is_link]


def prove_copies(
    relations: Relations, dismissed: set[Pair], verdicts: Verdicts, each: Mapper
) -> dict[Content, Copies]:
    """The set of each content that looks like a copy of another. It may be alone in it."""
    near: dict[Content, list[Content]] = defaultdict(list)
    links = [pair for pair, relation in relations.items() if relation.may_be_copy]
    for first, second in links:
        near[first].append(second)
        near[second].append(first)

    def prove(family: list[Content]) -> list[Copies]:
        judge, sets = Judge(verdicts), [Copies(content) for content in in_order(family)]
        while len(merged := _merged(sets, near, dismissed, judge)) < len(sets):
            sets = merged
        return sets + [Copies(other) for copies in sets for other in _expelled(copies, judge)]

    families = each("Proving copies", prove, components(links))
    return {content: copies for sets in families for copies in sets for content in copies.contents}


def _merged(
    sets: list[Copies], near: dict[Content, list[Content]], dismissed: set[Pair], judge: Judge
) -> list[Copies]:
    """One pass, in which each set joins an earlier one if either keeper is a copy of the other."""
    merged: list[Copies] = []
    home: dict[Content, Copies] = {}
    for copies in sets:
        nearest = [home[other] for own in copies.contents for other in near[own] if other in home]
        for other in list(dict.fromkeys(nearest + merged[:1]))[:MOST_KEEPERS]:
            both = other.keeper, copies.keeper
            if other.is_apart_from(copies, dismissed) or not any(judge.covering(*both)):
                continue
            preference = judge.prefer_copy(*both)
            keeper, spare = both if preference.winner is other.keeper else both[::-1]
            if judge.is_copy(keeper, spare):
                other.keeper = keeper
                other.others |= {spare: preference} | copies.others
                home |= dict.fromkeys(copies.contents, other)
                break
        else:
            merged.append(copies)
            home |= dict.fromkeys(copies.contents, copies)
    return merged


def _expelled(copies: Copies, judge: Judge) -> Iterator[Content]:
    """Check each member against the final keeper itself, so that no chain of copies forms."""
    for other in list(copies.others):
        if not judge.is_copy(copies.keeper, other):
            del copies.others[other]
            yield other
        elif (preference := judge.prefer_copy(copies.keeper, other)).winner is copies.keeper:
            copies.others[other] = preference
        else:
            copies.others[other] = Preference(copies.keeper, UNDECIDED)


def same_files(
    sets: Iterable[Copies], dismissed: set[Pair], *, lists_all: bool
) -> tuple[list[Group], list[Spare]]:
    """The groups of links, identical files and copies, and the spares in them.

    A spare is in one group alone, unless ``lists_all`` asks for every file in every group.
    """
    groups: list[Group] = []
    spares: list[Spare] = []
    for copies in sets:
        listed: list[File] = []
        for content in [copies.keeper, *in_order(copies.others)]:
            groups += _links(content)
            first, *twins = _distinct(content, dismissed, lists_all)
            preference = copies.others.get(content)
            if preference and preference.is_settled:
                listed += [first, *twins]
                spares += [Spare(file, content, copies.keeper) for file in (first, *twins)]
                continue
            listed += content.files if lists_all else [first]
            if preference:
                doubt = "the evidence does not settle whether it or its copy is the original"
                spares.append(Spare(first, content, copies.keeper, doubt))
            if twins:
                groups.append(group_of("identical", [first, *twins], first.reason_over(twins[0])))
                spares += [Spare(file, content, content) for file in twins]
        if copies.others:
            groups.append(group_of("copy", listed, reasons(copies.others.values())))
    return groups, spares


def _distinct(content: Content, dismissed: set[Pair], lists_all: bool) -> list[File]:
    """One name of each file."""
    firsts = {file.identity: file for file in reversed(content.files)}
    if len(firsts) == 1 or (content.digest, content.digest) in dismissed:
        return [content.first]
    return [file for file in content.files if lists_all or firsts[file.identity] is file]


def _links(content: Content) -> Iterator[Group]:
    names = defaultdict(list)
    for file in content.files:
        names[file.identity].append(file)
    for first, *others in names.values():
        seen, kinds = {first.real_path}, defaultdict(list)
        for file in others:
            kinds["symlink" if file.is_link or file.real_path in seen else "hardlink"].append(file)
            seen.add(file.real_path)
        for kind, files in kinds.items():
            yield group_of(kind, [first, *files], first.reason_over(files[0]))


def group_of(kind: str, files: list[File], reason: str) -> Group:
    return Group(kind, [file.entry for file in files], reason)
