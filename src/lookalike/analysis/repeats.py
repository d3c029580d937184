"""Duplicates as issues: the spares of each picture, and the pictures that leak between splits."""

from collections.abc import Iterator
from pathlib import Path

from lookalike.analysis.layout import Layout, split_rank
from lookalike.matching.components import components
from lookalike.results import Entry, Finding, Group

# The score of each kind of duplicate, and what the file is to the one that leads its group.
KINDS = {
    "identical": (1.0, "It has the same bytes as"),
    "hardlink": (1.0, "It is a hard link to"),
    "symlink": (1.0, "It is a link to"),
    "copy": (0.9, "It is a copy of"),
    "edit": (0.7, "It looks like a version of"),
    "crop": (0.6, "It looks like a part of"),
}


def duplicate_findings(groups: list[Group]) -> Iterator[Finding]:
    """Each file but the one that leads its group."""
    for group in groups:
        (score, relation), (first, *rest) = KINDS[group.kind], group.entries
        for entry in rest:
            yield Finding.about(entry, "duplicate", score, f"{relation} another file.", first)


def families(groups: list[Group]) -> list[list[Entry]]:
    """The files that groups connect. One that leads and never follows comes first."""
    entries = {entry.path: entry for group in groups for entry in group.entries}
    spares = {path for group in groups for path in group.paths[1:]}
    pairs = ((group.paths[0], path) for group in groups for path in group.paths[1:])
    return [
        [entries[path] for path in sorted(paths, key=lambda path: (path in spares, path))]
        for paths in components(pairs)
    ]


def leak_findings(groups: list[Group], layout: Layout) -> Iterator[Finding]:
    """Each file whose picture an earlier split has too, scored by the closest kind that tells."""

    def split_of(path: Path) -> str:
        return layout.splits.get(path.parts[:-1], "")

    for score in {score for score, _ in KINDS.values()} if layout.splits else ():
        for family in families([group for group in groups if KINDS[group.kind][0] >= score]):
            if placed := [entry for entry in family if split_of(entry.path)]:
                first = min(placed, key=lambda entry: split_rank(split_of(entry.path)))
                what = "The same picture" if score >= KINDS["copy"][0] else "A version of it"
                for entry in placed:
                    if split_of(entry.path) != (split := split_of(first.path)):
                        yield Finding.about(entry, "leak", score, f"{what} is in {split}.", first)
