"""Duplicates as issues: the spares of each picture, and the pictures that leak between splits."""

from collections.abc import Iterator

import numpy as np

from lookalike.analysis.image_set import ImageSet
from lookalike.analysis.layout import Layout, split_rank
from lookalike.matching.components import components
from lookalike.matching.duplicates import find_duplicates
from lookalike.matching.requests import Request
from lookalike.results import Entry, Finding, Group
from lookalike.store.labels import LabelStore

# The score of each kind of duplicate, and what a file is to the one that leads its group.
KINDS = {
    "identical": (1.0, "It has the same bytes as another file."),
    "hardlink": (1.0, "It is a hard link to another file."),
    "symlink": (1.0, "It is a link to another file."),
    "copy": (0.9, "It is a copy of another file."),
    "edit": (0.7, "It looks like a version of another file, and may differ in details."),
    "crop": (0.6, "It looks like a part of another file."),
}


class Repeats:
    """The groups that `duplicates` lists, and where their files lie in ``images``."""

    def __init__(self, images: ImageSet, store: LabelStore, *, seeks_crops: bool) -> None:
        request, corpus = Request(frozenset(KINDS), [], not seeks_crops), images.corpus
        self._groups = find_duplicates([corpus], [store], request, images.progress).groups
        # A crop may show another subject, so it is a picture of its own.
        families = _families([group for group in self._groups if group.kind != "crop"])
        entries = [entry for family in families for entry in family]
        self.row_of = dict(zip((e.id for e in entries), images.find(entries).tolist(), strict=True))
        """By `Entry.id`."""
        self.files = {self.row_of[family[0].id]: family for family in families}
        """All files of a picture, by the row of the likeliest original."""
        self.originals = images.rows.copy()
        """For each row, the one that stands for its picture."""
        for row, family in self.files.items():
            self.originals[[self.row_of[entry.id] for entry in family]] = row
        self.is_original = np.equal(self.originals, images.rows)

    def duplicates(self) -> Iterator[Finding]:
        """Each file but the one that leads its group."""
        for group in self._groups:
            first, *rest = group.entries
            yield from (Finding.about(e, "duplicate", *KINDS[group.kind], first) for e in rest)

    def leaks(self, layout: Layout) -> Iterator[Finding]:
        """Each file whose picture an earlier split has too, once for each score that holds."""
        for score in {score for score, _ in KINDS.values()}:
            what = "The same picture" if score >= KINDS["copy"][0] else "A version of it"
            for family in _families([g for g in self._groups if KINDS[g.kind][0] >= score]):
                placed = [(layout.splits.get(e.path.parts[:-1], ""), e) for e in family]
                placed = sorted((p for p in placed if p[0]), key=lambda p: split_rank(p[0]))
                for split, entry in placed[1:]:
                    if split != (earliest := placed[0][0]):
                        reason = f"{what} is in {earliest}."
                        yield Finding.about(entry, "leak", score, reason, placed[0][1])


def _families(groups: list[Group]) -> list[list[Entry]]:
    """The files that groups connect. One that leads and never follows comes first."""
    entries = {entry.path: entry for group in groups for entry in group.entries}
    spares = {path for group in groups for path in group.paths[1:]}
    pairs = ((group.paths[0], path) for group in groups for path in group.paths[1:])
    return [
        [entries[path] for path in sorted(paths, key=lambda path: (path in spares, path))]
        for paths in components(pairs)
    ]
