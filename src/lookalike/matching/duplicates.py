"""Groups of files that show one picture: from corpora to pairs, and from pairs to groups."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from lookalike.arrays import Array
from lookalike.errors import UsageError
from lookalike.images.files import printable
from lookalike.images.picture import Metadata
from lookalike.images.sheet import MOST_CELLS, Cell, save_sheet
from lookalike.matching.comparison_set import ComparisonSet
from lookalike.matching.components import components
from lookalike.matching.copies import Copies, Spare, prove_copies, same_files
from lookalike.matching.keepers import Content, File
from lookalike.matching.pairs import PairSearch
from lookalike.matching.requests import KINDS, Request
from lookalike.matching.verdicts import Relation, Verdicts
from lookalike.matching.versions import Versions
from lookalike.matching.video_pairs import related_videos
from lookalike.progress import OnProgress
from lookalike.results import Group
from lookalike.search.references import Image, Reference
from lookalike.store.dismissed import dismiss, dismissed_pairs
from lookalike.store.labels import LabelStore
from lookalike.vectors.corpus import Corpus

# The searches for pairs, in order, each with the kinds that need it.
SEARCHES = {
    "wholes": (PairSearch.find_wholes, {"copy", "crop", "edit", "similar"}),
    "parts": (PairSearch.find_parts, {"crop", "edit", "similar"}),
    "bursts": (PairSearch.find_bursts, {"similar"}),
}


@dataclass(frozen=True)
class Duplicates:
    groups: list[Group]
    spares: list[Spare]


def find_duplicates(
    sides: list[Corpus], stores: list[LabelStore], request: Request, progress: OnProgress
) -> Duplicates:
    """Given two sides, only the groups with a file from each. One in both is the second's."""
    images, verdicts = ComparisonSet(sides, progress), Verdicts(sides[0].derived.parent)
    try:
        found = _related_rows(images, verdicts, {"copy"} if request.whole_frames else request.kinds)
        found = {p: r for p, r in found.items() if r.has_same_frame or not request.whole_frames}
        if request.kinds & {"copy", "crop", "edit"}:
            found |= related_videos(images, verdicts)
        contents, side_of = _contents(images, {row for pair in found for row in pair}, request.keep)
        relations = {
            (contents[a], contents[b]): relation
            for (a, b), relation in sorted(found.items())
            if a in contents and b in contents
        }
        is_against, dismissed = len(sides) > 1, set().union(*map(dismissed_pairs, stores))
        copies = {content: Copies(content) for content in contents.values()}
        if request.kinds & SEARCHES["wholes"][1]:
            copies |= prove_copies(relations, dismissed, verdicts, images.each)
        listed = copies.values() if "copy" in request.kinds else map(Copies, copies)
        groups, spares = same_files(dict.fromkeys(listed), dismissed, lists_all=is_against)
        versions = Versions(copies, relations, dismissed, verdicts, images.each, is_against)
        if request.kinds & {"edit", "crop"}:
            groups += versions.edits_and_crops()
        if "similar" in request.kinds:
            groups += versions.bursts(with_unproved="edit" not in request.kinds)
    finally:
        verdicts.save()
    chosen = [
        group
        for group in groups
        if group.kind in request.kinds and len({side_of[p] for p in group.paths}) == len(sides)
    ]
    chosen.sort(key=lambda group: (group.entries[0].path, KINDS.index(group.kind)))
    return Duplicates(chosen, sorted(spares, key=lambda spare: spare.file.entry.path))


def _related_rows(
    images: ComparisonSet, verdicts: Verdicts, kinds: Collection[str]
) -> dict[tuple[int, int], Relation]:
    """What earlier runs found, and what the images that they have not examined add to it."""
    relations: dict[tuple[int, int], Relation] = {}
    bereft: dict[bytes, list[int]] = {}
    for pair, relation in verdicts.relations().items():
        first, second = map(images.row_of.get, pair)
        if first is not None and second is not None:
            key = min(first, second), max(first, second)
            relations[key] = relation if first < second else relation.swapped()
        elif (row := second if first is None else first) is not None:
            bereft.setdefault(pair[first is not None], []).append(row)
    known = dict(relations)
    keys = [
        bytes([side]) + key for side, key in zip(images.sides.tolist(), images.keys, strict=True)
    ]
    scope = repr([(corpus.filter, corpus.describer.ids) for corpus in images.corpora])
    for name, (search, needed_by) in SEARCHES.items():
        if not needed_by.intersection(kinds):
            continue
        examined = verdicts.examined(name + scope)
        is_new = np.array([key not in examined for key in keys], bool)
        # An image that has gone may have been the only link between others.
        for gone in examined.difference(keys):
            is_new[bereft.get(gone[1:], [])] = True
        if is_new.any():
            search(PairSearch(images, is_new, relations))
            fresh = {
                (images.keys[a], images.keys[b]): relation
                for (a, b), relation in relations.items()
                if known.get((a, b)) is not relation
            }
            verdicts.record(name + scope, keys, fresh)
            known = dict(relations)
    return relations


def _contents(
    images: ComparisonSet, related: set[int], keep: list[Path]
) -> tuple[dict[int, Content], dict[Path, int]]:
    """By row, those that are related or have several files; and the side of each file."""
    is_wanted = images.sides == 3
    is_wanted[list(related)] = True
    for side, corpus in enumerate(images.corpora):
        is_wanted |= np.isin(images.items[:, side], corpus.repeated())
    files: dict[int, dict[Path, File]] = {}
    metadata: dict[int, Metadata] = {}
    side_of, resolve = {}, cache(Path.resolve)
    for side, corpus in enumerate(images.corpora):
        rows = np.flatnonzero(is_wanted & (images.items[:, side] > 0))
        items = images.items[rows, side]
        entries = corpus.entries_of(items.tolist())
        metadata |= zip(rows.tolist(), corpus.metadata(items), strict=True)
        for row, item in zip(rows.tolist(), items.tolist(), strict=True):
            for entry in entries[item]:
                files.setdefault(row, {})[entry.path] = File.of(entry, keep, resolve)
                side_of[entry.path] = side
    contents = {
        row: Content(images.keys[row], sorted(own.values(), key=lambda f: f.order), metadata[row])
        for row, own in sorted(files.items())
    }
    return contents, side_of


def mark_distinct(
    images: Sequence[Image], sides: list[Corpus], store: LabelStore, *, undo: bool
) -> None:
    if len(images) != 2:
        raise UsageError(f"--distinct takes two images; got {len(images)}.")

    def digest_of(image: Reference) -> bytes:
        for corpus in sides:
            if item := replace(image, frame=None, time=None).item(corpus):
                return corpus.identities(np.array([item]))[0].digest
        name = printable(image.paths[0]) if image.paths else "one of these"
        raise UsageError(f"--distinct takes images of the collection, and {name} is none.")

    first, second = (digest_of(Reference.to(image)) for image in images)
    dismiss(store, (first, second), undo=undo)


def save_groups_sheet(groups: list[Group], sides: list[Corpus], path: Path) -> None:
    """As many groups as a sheet holds, each file captioned with its group's number and kind."""
    cells: list[Cell] = []
    for number, group in enumerate(groups, 1):
        if cells and len(cells) + len(group.entries) > MOST_CELLS:
            break
        for rank, entry in enumerate(group.entries[:MOST_CELLS]):
            corpus = sides[0] if sides[0].find(entry) else sides[-1]
            role = group.kind if rank else "first"
            caption = f"{number} {role}: {printable(entry.path.name)}"
            cells.append((corpus.miniature(entry), caption, None))
    save_sheet(cells, path)


def same_pictures(corpus: Corpus) -> list[list[int]]:
    """The sets of items whose thumbnails look like copies of one another."""
    images, relations = ComparisonSet([corpus], every_frame=True), dict[tuple[int, int], Relation]()
    PairSearch(images, np.ones(len(images), bool), relations).find_wholes()
    links = (pair for pair, relation in relations.items() if relation.is_likely_copy)
    return [images.items[sorted(rows), 0].tolist() for rows in components(links)]


def related_items(corpus: Corpus, new: Array, progress: OnProgress) -> Array:
    """Shape ``(pairs, 2)``: the first items of files that show one picture.

    Pairs of stills without a ``new`` one are left out.
    """
    images = ComparisonSet([corpus], progress)
    relations = related_videos(images, Verdicts(corpus.derived.parent))
    for search in PairSearch.find_wholes, PairSearch.find_parts:
        search(PairSearch(images, np.isin(images.items[:, 0], new), relations))
    pairs = [pair for pair, r in relations.items() if r.kind != "similar" or r.may_be_copy]
    return images.items[np.array(pairs, int).reshape(-1, 2), 0]
