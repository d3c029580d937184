"""Checking the classes of one classing: which images belong in another, and which in none."""

from collections.abc import Iterator

import numpy as np

from lookalike.analysis.classings import Classing
from lookalike.analysis.image_set import ImageSet
from lookalike.analysis.label_noise import LabelModel
from lookalike.analysis.outliers import OUTLIER, outliers_of_classes
from lookalike.analysis.repeats import Repeats
from lookalike.arrays import Array
from lookalike.results import Entry, Finding

# A class with fewer images is neither checked nor suggested.
LEAST_MEMBERS = 3
# A label is reported from this chance that it is wrong. More misses more, and errs less.
LEAST_DOUBT = 0.4


class ClassCheck:
    """Its arrays go by the rows of ``images``, and hold -1 or 0 for those that it cannot judge."""

    def __init__(self, images: ImageSet, classing: Classing, repeats: Repeats) -> None:
        self.classing, self._names = classing, sorted(classing.names - {""})
        self.classes = np.full(len(images), -1)
        """The class that each row belongs in, if its label is a class of looks."""
        self.doubts, self.outliers = np.zeros((2, len(images)))
        self._arbitrary: set[str] = set()
        self._chances: dict[int, dict[str, float]] = {}
        labels = self._labels(repeats)
        is_large = np.bincount(labels + 1, minlength=len(self._names) + 1)[1:] >= LEAST_MEMBERS
        if np.count_nonzero(is_large) < 2:
            return
        labels[~is_large[labels]] = -1
        # Where few images have labels, their neighbours must be sought among those.
        rows = images.rows if (labels >= 0).mean() > 0.5 else np.flatnonzero(labels >= 0)
        images = images if len(rows) == len(images) else images.subset(rows)
        model = LabelModel.fit(images, labels[rows])
        is_learnable = np.append(model.are_learnable(len(self._names)), False)
        self._arbitrary = {self._names[n] for n in np.flatnonzero(is_large & ~is_learnable[:-1])}
        for place in np.flatnonzero(np.isin(rows, list(repeats.files))):
            found = zip(model.candidates[place], model.likelihoods[place].tolist(), strict=True)
            self._chances[int(rows[place])] = {self._names[n]: p for n, p in found if n >= 0}
        if np.count_nonzero(is_learnable) > 1:
            self._judge(images, rows, model, is_learnable[model.candidates])

    def _labels(self, repeats: Repeats) -> Array:
        """Copies must not vouch for each other, so only one row of a picture has a label."""
        numbers = {name: number for number, name in enumerate(self._names)}
        labels = np.array([numbers.get(name, -1) for name in self.classing.by_row])
        labels[~repeats.is_original] = -1
        for row, files in repeats.files.items():
            labels[row] = numbers.get(
                next(filter(None, map(self.classing.class_of, files)), ""), -1
            )
        return labels

    def _judge(self, images: ImageSet, rows: Array, model: LabelModel, is_class: Array) -> None:
        labels = np.where(is_class[:, 0], model.candidates[:, 0], -1)
        best = images.rows, (model.likelihoods * is_class).argmax(axis=1)
        outliers = outliers_of_classes(
            images, labels, model.candidates[best], model.votes[:, 0], model.regressions[best]
        )
        is_misplaced = (labels >= 0) & (best[1] > 0) & (outliers <= OUTLIER)
        # A rival that is likelier still, and is no class of looks, casts no doubt.
        is_misplaced &= best[1] == model.likelihoods.argmax(axis=1)
        doubts = (1 - model.posteriors[:, 0]) * is_misplaced
        self.classes[rows] = np.where(doubts > LEAST_DOUBT, model.candidates[best], labels)
        self.outliers[rows], self.doubts[rows] = outliers, doubts * (doubts > LEAST_DOUBT)

    def findings(self, row: int, files: list[Entry]) -> Iterator[Finding]:
        """For all files of one picture, whose original is at ``row``."""
        filed = [(entry, self.classing.class_of(entry)) for entry in files]
        filed = [(entry, name) for entry, name in filed if name and name not in self._arbitrary]
        names, chances = [name for _, name in filed], self._chances.get(row, {})
        if self.doubts[row]:
            right, score = self._names[self.classes[row]], float(self.doubts[row])
        elif len(set(names)) > 1:
            right = max(names, key=lambda name: (chances.get(name, 0), names.count(name)))
            score = max(0.5, chances.get(right, 0))
        else:
            return
        twin = next((entry for entry, name in filed if name == right), None)
        why = f"the same picture is in {right}" if twin else f"looks like {right}"
        for entry, name in filed:
            if name != right:
                reason = f"It is in {name}, but {why}."
                yield Finding.about(entry, "mislabelled", score, reason, twin, right, name)
