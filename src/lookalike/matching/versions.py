"""Groups of edits, crops and bursts. A set of copies appears in them as its keeper alone."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime

from lookalike.matching.components import components
from lookalike.matching.copies import Copies, Mapper, Relations, group_of
from lookalike.matching.keepers import EVIDENCE, Content, Judge, Preference, in_order, reasons
from lookalike.matching.verdicts import Pair, Relation, Verdicts
from lookalike.results import Group

type Families = dict[Content, dict[Content, Preference]]
"""For each likeliest original, its versions with why it leads them."""

# Capture times further apart than this many seconds are put down to a corrected clock.
BURST_SECONDS = 3599


class Versions:
    def __init__(
        self,
        copies: dict[Content, Copies],
        relations: Relations,
        dismissed: set[Pair],
        verdicts: Verdicts,
        each: Mapper,
        lists_all: bool,
    ) -> None:
        """With ``lists_all``, a group names all copies of its members."""
        self._copies, self._dismissed, self._lists_all = copies, dismissed, lists_all
        self._verdicts, self._each = verdicts, each
        keepers = {content: own.keeper for content, own in copies.items()}
        self._relations = {
            (first, second): _by_metadata(first, second, relation)
            for (first, second), relation in _lifted(relations, keepers).items()
            if not copies[first].is_apart_from(copies[second], dismissed)
        }

    def edits_and_crops(self) -> list[Group]:
        related = {pair: r for pair, r in self._relations.items() if r.kind != "similar"}
        aligned = {pair: r for pair, r in related.items() if r.has_same_frame}
        frames = self._families(aligned, Relation("edit"))
        outer = _lifted(related, _leaders(frames))
        parts = {pair[1 - r.favored] for pair, r in outer.items() if r.kind == "crop"}
        # A crop of a picture also lies in that picture's edits, without being one of them.
        nested = {
            pair: r
            for pair, r in outer.items()
            if r.kind == "edit" and not (r.evidence == "whole" and pair[1 - r.favored] in parts)
        }
        for first, rest in self._families(nested, None).items():
            frames.setdefault(first, {})
            for other, preference in rest.items():
                frames[first] |= dict.fromkeys([other, *frames.pop(other, {})], preference)
        crops = _lifted({p: r for p, r in outer.items() if r.kind == "crop"}, _leaders(frames))
        groups = [
            group
            for first, rest in frames.items()
            for group in self._found("edit", first, in_order(rest), reasons(rest.values()))
        ]
        for whole, cut in _outermost(crops).items():
            groups += self._found("crop", whole, in_order(cut), EVIDENCE["whole"])
        return groups

    def _families(self, relations: Relations, default: Relation | None) -> Families:
        """One for each connected set. ``default`` relates members that were not compared."""

        def choose(family: list[Content]) -> tuple[Content, dict[Content, Preference]]:
            judge, (first, *rest) = Judge(self._verdicts), in_order(family)
            beaten: dict[Content, Preference] = {}
            for other in rest:
                reverse = relations.get((other, first))
                relation = relations.get((first, other), reverse.swapped() if reverse else default)
                preference = judge.prefer(first, other, relation)
                if preference.winner is other:
                    first, other, beaten = other, first, dict.fromkeys(beaten, preference)
                beaten[other] = preference
            return first, beaten

        return dict(self._each("Choosing originals", choose, components(relations)))

    def bursts(self, *, with_unproved: bool) -> list[Group]:
        """Frames from a tripod without capture times cannot be told from retouched pictures.

        They are edits, and count here as well if ``with_unproved`` is set.
        """

        def is_burst(first: Content, second: Content, relation: Relation) -> bool:
            is_unproved = relation.may_be_copy and first.size == second.size and not first.is_video
            return relation.kind == "similar" or (with_unproved and is_unproved)

        def sharpest_first(burst: list[Content]) -> list[Content]:
            return sorted(in_order(burst), key=Judge(self._verdicts).sharpness, reverse=True)

        bursts = components(pair for pair, r in self._relations.items() if is_burst(*pair, r))
        return [
            group
            for first, *rest in self._each("Measuring sharpness", sharpest_first, bursts)
            for group in self._found("similar", first, rest, "it is the sharpest")
        ]

    def _found(
        self, kind: str, first: Content, rest: list[Content], reason: str
    ) -> Iterator[Group]:
        """One group, or several if it would otherwise hold a dismissed pair."""
        groups = [[self._copies[first]]]
        for copies in map(self._copies.__getitem__, rest):
            fitting = (
                g for g in groups if not any(copies.is_apart_from(c, self._dismissed) for c in g)
            )
            if group := next(fitting, None):
                group.append(copies)
            elif not copies.is_apart_from(groups[0][0], self._dismissed):
                groups.append([groups[0][0], copies])
        for group in groups:
            if len(group) > 1:
                every = [
                    f for copies in group for content in copies.contents for f in content.files
                ]
                yield group_of(
                    kind, every if self._lists_all else [c.keeper.first for c in group], reason
                )


def _leaders(families: Families) -> dict[Content, Content]:
    return {member: first for first, rest in families.items() for member in rest}


def _by_metadata(first: Content, second: Content, relation: Relation) -> Relation:
    if first.is_other_shot(second):
        times = [
            datetime.fromisoformat(m.taken) for m in (first.metadata, second.metadata) if m.taken
        ]
        is_corrected = len(times) == 2 and abs(times[0] - times[1]).total_seconds() > BURST_SECONDS
        if not is_corrected or first.metadata.instance != second.metadata.instance:
            return Relation("similar")
    if relation.kind == "crop" and (first.is_raw or second.is_raw):
        return Relation("edit", False, relation.evidence, relation.favored)
    return relation


def _lifted(relations: Relations, leaders: dict[Content, Content]) -> Relations:
    """The relations between leaders. A pair's own outranks its followers', and any ``similar``."""
    lifted: Relations = {}
    ranked = sorted(
        relations.items(),
        key=lambda item: (
            item[1].kind == "similar",
            sum(leaders.get(c, c) is not c for c in item[0]),
        ),
    )
    for (first, second), relation in ranked:
        pair = leaders.get(first, first), leaders.get(second, second)
        if pair[0] is not pair[1] and pair[::-1] not in lifted:
            lifted.setdefault(pair, relation)
    return lifted


def _outermost(crops: Relations) -> dict[Content, list[Content]]:
    """The pictures that are not crops themselves, each with its crops and theirs."""
    inside = defaultdict(list)
    for pair, relation in crops.items():
        inside[pair[relation.favored]].append(pair[1 - relation.favored])
    parts = {part for some in inside.values() for part in some}
    groups: dict[Content, list[Content]] = {}
    for whole in in_order(inside.keys() - parts):
        found = groups[whole] = [whole]
        for picture in found:
            fresh = [part for part in inside.get(picture, ()) if part in parts]
            parts.difference_update(fresh)
            found += fresh
    return {whole: found[1:] for whole, found in groups.items()}
