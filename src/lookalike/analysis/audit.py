"""The audit: every check on one collection, and which of them has the last word on an image."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator
from functools import cached_property
from typing import TypeAlias

import numpy as np

from lookalike.analysis import repeats
from lookalike.analysis.classes import ClassCheck
from lookalike.analysis.image_set import ImageSet
from lookalike.analysis.layout import Folder, Layout
from lookalike.analysis.outliers import outliers_of_clusters
from lookalike.analysis.quality import RULES, quality_faults
from lookalike.arrays import Array
from lookalike.errors import require_choice
from lookalike.images.files import printable
from lookalike.matching.duplicates import find_duplicates
from lookalike.matching.requests import Request
from lookalike.progress import OnProgress
from lookalike.results import ISSUES, Entry, Finding, Group
from lookalike.store.labels import LabelStore
from lookalike.vectors.corpus import Corpus

ClassOf: TypeAlias = Callable[[Entry], str | None]

# These failures are the machine's or Lookalike's, and say nothing about the file.
NOT_BROKEN = "need an extra", "only the first", "in the cloud", "not enough memory", "does not load"
# A cluster sets its own standard of quality if it holds this share of the images. Faults resemble
# each other, so less would let them excuse one another.
LEAST_KIND = 0.07


def audit(
    corpus: Corpus, store: LabelStore, issues: Collection[str], progress: OnProgress
) -> list[Finding]:
    """In the order of `ISSUES`, and within each the worst first. No ``issues`` means all."""
    for issue in issues:
        require_choice("issue", issue, ISSUES)
    checks, wanted = Audit(corpus, store, progress), set(issues or ISSUES)
    found = [
        finding
        for names, check in CHECKS
        if wanted.intersection(names) and (len(checks.images) or check is Audit.broken)
        for finding in check(checks)
        if finding.issue in wanted
    ]
    worst = {(f.issue, f.path): f for f in sorted(found, key=lambda finding: finding.score)}
    order = {issue: number for number, issue in enumerate(ISSUES)}
    return sorted(worst.values(), key=lambda f: (order[f.issue], -f.score, f.path))


class Audit:
    def __init__(self, corpus: Corpus, store: LabelStore, progress: OnProgress) -> None:
        self.images, self._corpus, self._store = ImageSet(corpus, progress), corpus, store

    def broken(self) -> Iterator[Finding]:
        for failure in self._corpus.failures():
            if not any(words in failure.reason for words in NOT_BROKEN):
                yield Finding(failure.path, "broken", 1.0, None, f"{failure.reason}.".capitalize())

    def duplicates(self) -> Iterator[Finding]:
        return repeats.duplicate_findings(self._groups)

    def leaks(self) -> Iterator[Finding]:
        layout = self._folders[0]
        return repeats.leak_findings(self._groups if layout.splits else [], layout)

    def quality(self) -> Iterator[Finding]:
        files = self._files([row for row, *_ in self._faults])
        for row, issue, score in self._faults:
            for entry in files[row]:
                yield Finding.about(entry, issue, score, ISSUES[issue])

    def outliers(self) -> Iterator[Finding]:
        """Classes judge the images that they have, and clusters the rest."""
        scores, is_left = np.zeros(len(self.images)), self._is_original.copy()
        for check, _ in self._checks:
            is_judged = is_left & (check.classes >= 0)
            scores[is_judged], is_left[is_judged] = check.outliers[is_judged], False
        if is_left.any():
            scores[is_left] = outliers_of_clusters(self.images, self._clusters)[is_left]
        for row, files in self._files(np.flatnonzero((scores > 0.5) & self._is_sound)).items():
            for entry in files:
                yield Finding.about(entry, "outlier", float(scores[row]), ISSUES["outlier"])

    def mislabelled(self) -> Iterator[Finding]:
        """Nothing that the user has ruled out is suggested, and a label outranks a folder."""
        for check, class_of in self._checks:
            pictures = self._files(check.doubted[self._is_sound[check.doubted]]) | self._copies
            for row, files in pictures.items():
                for finding in check.findings(row, files, class_of):
                    marks = self._marks.get(row, {})
                    is_confirmed = class_of != self._label_of and marks.get(
                        class_of(files[0]) or ""
                    )
                    if marks.get(finding.suggestion or "", True) and not is_confirmed:
                        yield finding

    def _files(self, rows: Array | list[int]) -> dict[int, list[Entry]]:
        rows = np.unique(np.array(rows, int))
        return dict(zip(rows.tolist(), self.images.entries(rows), strict=True))

    # Duplicates

    @cached_property
    def _groups(self) -> list[Group]:
        request, progress = Request.of((), ()), self.images.progress
        return find_duplicates([self._corpus], [self._store], request, progress).groups

    @cached_property
    def _families(self) -> list[list[Entry]]:
        """The files of each picture. A crop may show another subject, so it is its own."""
        return repeats.families([group for group in self._groups if group.kind != "crop"])

    @cached_property
    def _row_of(self) -> dict[int, int]:
        """By `Entry.id`, for the files that have duplicates."""
        entries = {entry.id: entry for family in self._families for entry in family}
        items = np.array([self._corpus.find(entry) for entry in entries.values()], int)
        return dict(zip(entries, self.images.rows_of(items).tolist(), strict=True))

    @cached_property
    def _copies(self) -> dict[int, list[Entry]]:
        return {self._row_of[family[0].id]: family for family in self._families}

    @cached_property
    def _is_original(self) -> Array:
        """Copies must not vouch for each other, so one row stands for them all."""
        is_original = np.ones(len(self.images), bool)
        is_original[list(self._row_of.values())] = False
        is_original[list(self._copies)] = True
        return is_original

    # Classes

    @cached_property
    def _folders(self) -> tuple[Layout, list[Folder], Array]:
        """With all folders, and the number of one for each row."""
        numbers, files = dict[Folder, int](), list[tuple[int, int]]()
        for item, entry in self._corpus.entries():
            files.append((item, numbers.setdefault(entry.path.parts[:-1], len(numbers))))
        items, places = np.array(files, int).reshape(-1, 2).T
        layout = Layout.of(Counter(dict(zip(numbers, np.bincount(places).tolist(), strict=True))))
        homes = np.full(len(self.images), -1)
        homes[self.images.rows_of(items)] = places
        return layout, list(numbers), homes

    @cached_property
    def _marks(self) -> dict[int, dict[str, bool]]:
        """By row, whether the user has put it in a category or out of it."""
        labels = [e for e in self._store.all() if not e.box and self._corpus.has(e.view)]
        rows = self.images.rows_of(np.array([label.view for label in labels], int))
        marks: dict[int, dict[str, bool]] = defaultdict(dict)
        for row, label in zip(rows.tolist(), labels, strict=True):
            marks[row][label.category] = label.positive or marks[row].get(label.category, False)
        return dict(marks)

    @cached_property
    def _labels(self) -> dict[int, str]:
        """By row. An image in several categories has no one class."""
        right = {row: [n for n in own if own[n]] for row, own in self._marks.items()}
        return {row: names[0] for row, names in right.items() if len(names) == 1}

    def _label_of(self, entry: Entry) -> str | None:
        if (row := self._row_of.get(entry.id)) is None:
            row = int(self.images.rows_of(np.array([self._corpus.find(entry)]))[0])
        return self._labels.get(row)

    def _folder_of(self, entry: Entry) -> str | None:
        name = self._folders[0].classes.get(entry.path.parts[:-1])
        return name and printable(name)

    @cached_property
    def _checks(self) -> list[tuple[ClassCheck, ClassOf]]:
        layout, folders, homes = self._folders
        classes = [printable(layout.classes.get(folder, "")) for folder in folders] + [""]
        by_label = [self._labels.get(row, "") for row in range(len(self.images))]
        by_folder = [classes[home] for home in homes.tolist()]
        checks: list[tuple[ClassCheck, ClassOf]] = []
        if self._labels:
            checks.append(self._check(by_label, set(by_label), self._label_of))
        if layout.classes and by_folder != by_label:
            checks.append(self._check(by_folder, set(classes), self._folder_of))
        return checks

    def _check(
        self, by_row: list[str], names: set[str], class_of: ClassOf
    ) -> tuple[ClassCheck, ClassOf]:
        numbers = {name: number for number, name in enumerate(sorted(names - {""}))}
        labels = np.array([numbers.get(name, -1) for name in by_row])
        labels[~self._is_original] = -1
        for row, family in self._copies.items():
            labels[row] = numbers.get(next(filter(None, map(class_of, family)), ""), -1)
        return ClassCheck(self.images, list(numbers), labels), class_of

    # Quality

    @cached_property
    def _clusters(self) -> Array:
        from lookalike.analysis.partition import partition  # With classes, SciPy need not load.

        return partition(self.images)

    @cached_property
    def _faults(self) -> list[tuple[int, str, float]]:
        """An image is judged against its class, or else against its cluster if that is large."""
        kinds = np.full(len(self.images), -1)
        for check, _ in self._checks:
            is_new = (kinds < 0) & (check.classes >= 0)
            kinds[is_new] = check.classes[is_new] + kinds.max() + 1
        if (is_left := (kinds < 0) & self._is_original).any():
            is_left &= np.bincount(self._clusters)[self._clusters] >= LEAST_KIND * len(kinds)
            kinds[is_left] = self._clusters[is_left] + kinds.max() + 1
        for row, family in self._copies.items():
            kinds[[self._row_of[entry.id] for entry in family]] = kinds[row]
        return list(quality_faults(self.images, kinds))

    @cached_property
    def _is_sound(self) -> Array:
        """A dark or blurred image looks like nothing else, which is no second issue."""
        is_sound = np.ones(len(self.images), bool)
        is_sound[[row for row, issue, _ in self._faults if issue != "tiny"]] = False
        return is_sound


CHECKS: list[tuple[Collection[str], Callable[[Audit], Iterator[Finding]]]] = [
    (["broken"], Audit.broken),
    (["duplicate"], Audit.duplicates),
    (["leak"], Audit.leaks),
    (RULES, Audit.quality),
    (["outlier"], Audit.outliers),
    (["mislabelled"], Audit.mislabelled),
]
