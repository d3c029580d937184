"""The audit: every check on one collection, and which of them has the last word on an image."""

import warnings
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property

import numpy as np

from lookalike.analysis.classes import ClassCheck
from lookalike.analysis.classings import Classing, Marks, by_folders, by_labels, marks_of
from lookalike.analysis.image_set import ImageSet
from lookalike.analysis.layout import Layout
from lookalike.analysis.outliers import OUTLIER, outliers_of_clusters
from lookalike.analysis.quality import RULES, Fault, quality_faults
from lookalike.analysis.repeats import Repeats
from lookalike.arrays import Array
from lookalike.errors import LookalikeWarning, require_choice
from lookalike.progress import OnProgress
from lookalike.results import ISSUES, Entry, Finding
from lookalike.store.labels import LabelStore
from lookalike.vectors.corpus import Corpus

# These failures are the machine's or Lookalike's, and say nothing about the file.
NOT_BROKEN = "need an extra", "only the first", "in the cloud", "not enough memory", "does not load"
# A cluster sets its own standard of quality if it holds this share of the images. Faults resemble
# each other, so less would let them excuse one another.
LEAST_KIND = 0.07
# A fault with a higher score explains why an image fits nowhere. With a lower one, that the image
# is a stranger explains why it falls short of the standards here.
SEVERE = 0.65
# Unasked, crops are sought among at most this many images, where that takes about two minutes.
MOST_FOR_CROPS = 50_000
NO_CROPS = (
    "Crops were not sought, since that takes long among so many images. "
    "To include them, name the issue: --issue leak or --issue duplicate."
)


def audit(
    corpus: Corpus, store: LabelStore, issues: Collection[str], progress: OnProgress
) -> list[Finding]:
    """In the order of `ISSUES`, and within each the worst first. No ``issues`` means all."""
    for issue in issues:
        require_choice("issue", issue, ISSUES)
    images, wanted = ImageSet(corpus, progress), set(issues or ISSUES)
    seeks_crops = len(images) <= MOST_FOR_CROPS or bool({"duplicate", "leak"} & {*issues})
    if not seeks_crops and not issues:
        warnings.warn(NO_CROPS, LookalikeWarning, stacklevel=2)
    checks, found = Audit(images, store, seeks_crops=seeks_crops), list(_broken(corpus))
    for names, check in CHECKS if len(images) else ():
        found += check(checks) if wanted.intersection(names) else ()
    worst = {(f.issue, f.path): f for f in sorted(found, key=lambda finding: finding.score)}
    order = {issue: number for number, issue in enumerate(ISSUES)}
    listed = (finding for finding in worst.values() if finding.issue in wanted)
    return sorted(listed, key=lambda f: (order[f.issue], -f.score, f.path))


def _broken(corpus: Corpus) -> Iterator[Finding]:
    for failure in corpus.failures():
        if not any(words in failure.reason for words in NOT_BROKEN):
            reason = f"{failure.reason[:1].upper()}{failure.reason[1:]}."
            yield Finding(failure.path, "broken", 1.0, None, reason)


class Audit:
    """Each step runs when a check first needs it."""

    def __init__(self, images: ImageSet, store: LabelStore, *, seeks_crops: bool) -> None:
        self._images, self._store, self._seeks_crops = images, store, seeks_crops

    def duplicates(self) -> Iterator[Finding]:
        return self._repeats.duplicates()

    def leaks(self) -> Iterable[Finding]:
        return self._repeats.leaks(layout) if (layout := self._folders[1]).splits else ()

    def quality(self) -> Iterator[Finding]:
        files = self._files(fault.row for fault in self._faults)
        for row, issue, score in self._faults:
            if issue == "tiny" or self._is_spoilt[row] or self._outliers[row] <= OUTLIER:
                yield from (Finding.about(e, issue, score, ISSUES[issue]) for e in files[row])

    def outliers(self) -> Iterator[Finding]:
        rows = np.flatnonzero((self._outliers > OUTLIER) & ~self._is_spoilt)
        for row, files in self._files(rows).items():
            score = float(self._outliers[row])
            yield from (Finding.about(e, "outlier", score, ISSUES["outlier"]) for e in files)

    def mislabelled(self) -> Iterator[Finding]:
        """Nothing that the user has ruled out is suggested, and a label outranks a folder."""
        folders = self._folders[0]
        for check in self._checks:
            pictures = self._files(np.flatnonzero(check.doubts)) | self._repeats.files
            for row, files in pictures.items():
                marks = self._marks.get(row, {})
                for finding in () if self._is_spoilt[row] else check.findings(row, files):
                    is_confirmed = marks.get(finding.filed_as or "") and check.classing is folders
                    if marks.get(finding.suggestion or "", True) and not is_confirmed:
                        yield finding

    def _files(self, rows: Iterable[int]) -> dict[int, list[Entry]]:
        distinct = np.unique(np.fromiter(rows, int))
        return dict(zip(distinct.tolist(), self._images.entries(distinct), strict=True))

    @cached_property
    def _repeats(self) -> Repeats:
        return Repeats(self._images, self._store, seeks_crops=self._seeks_crops)

    @cached_property
    def _folders(self) -> tuple[Classing, Layout]:
        return by_folders(self._images)

    @cached_property
    def _marks(self) -> Marks:
        return marks_of(self._images, self._store)

    @cached_property
    def _checks(self) -> list[ClassCheck]:
        """Labels that were taken from the folders are checked once."""
        labels, folders = by_labels(self._images, self._marks), self._folders[0]
        classings = [labels] if labels.by_row == folders.by_row else [labels, folders]
        several = (classing for classing in classings if len(classing.names - {""}) > 1)
        return [ClassCheck(self._images, classing, self._repeats) for classing in several]

    @cached_property
    def _clusters(self) -> Array:
        from lookalike.analysis.partition import partition  # With classes, SciPy need not load.

        return partition(self._images)

    def _by_judge(self) -> Iterator[tuple[ClassCheck | None, Array]]:
        """Masks of rows: those that each classing judges, and the rest, which clusters do."""
        is_left = self._repeats.is_original.copy()
        for check in self._checks:
            yield check, is_left & (check.classes >= 0)
            is_left &= check.classes < 0
        if is_left.any():
            yield None, is_left

    @cached_property
    def _outliers(self) -> Array:
        scores = np.zeros(len(self._images))
        for check, is_own in self._by_judge():
            own = check.outliers if check else outliers_of_clusters(self._images, self._clusters)
            scores[is_own] = own[is_own]
        return scores[self._repeats.originals]

    @cached_property
    def _faults(self) -> list[Fault]:
        """An image is held to the standard of its class, or of its cluster if that is large."""
        kinds = np.full(len(self._images), -1)
        for check, is_own in self._by_judge():
            own = check.classes if check else self._clusters
            if not check:
                is_own &= np.bincount(own)[own] >= LEAST_KIND * len(own)
            kinds[is_own] = own[is_own] + kinds.max() + 1
        return list(quality_faults(self._images, kinds[self._repeats.originals]))

    @cached_property
    def _is_spoilt(self) -> Array:
        faults = (fault for fault in self._faults if fault.issue != "tiny")
        rows = [row for row, issue, score in faults if score > SEVERE or issue == "blank"]
        return np.isin(self._images.rows, rows)


CHECKS: list[tuple[Collection[str], Callable[[Audit], Iterable[Finding]]]] = [
    (["duplicate"], Audit.duplicates),
    (["leak"], Audit.leaks),
    (RULES, Audit.quality),
    (["outlier"], Audit.outliers),
    (["mislabelled"], Audit.mislabelled),
]
