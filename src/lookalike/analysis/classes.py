"""Checking one way of classing the images: by their folders, or by their stored labels."""

from collections.abc import Callable, Iterator

import numpy as np

from lookalike.analysis.image_set import ImageSet
from lookalike.analysis.label_noise import LabelModel
from lookalike.analysis.outliers import outliers_of_classes
from lookalike.arrays import Array
from lookalike.results import Entry, Finding

# A class with fewer images is neither checked nor suggested.
LEAST_MEMBERS = 3
# A label is called wrong if one other class has this chance. More misses more, and errs less.
LEAST_CHANCE = 0.5


class ClassCheck:
    """Its arrays go by the rows of ``images``, and hold -1 or 0 for those that it cannot judge."""

    def __init__(self, images: ImageSet, names: list[str], labels: Array) -> None:
        """``labels`` has places in ``names``, or -1. Of an image's copies, only one has a label."""
        self._names, self._numbers = names, {name: number for number, name in enumerate(names)}
        self.classes = np.full(len(images), -1)
        """Each row's class, if that is one of looks."""
        self.outliers = np.zeros(len(images))
        self._rivals, self._doubts = np.full(len(images), -1), np.zeros(len(images))
        self._is_arbitrary = np.zeros(len(names), bool)
        self._model: LabelModel | None = None
        is_large = np.bincount(labels + 1, minlength=len(names) + 1)[1:] >= LEAST_MEMBERS
        if np.count_nonzero(is_large) < 2:
            return
        labels = np.where(is_large[labels] & (labels >= 0), labels, -1)
        # Where few images have labels, the neighbours must be sought among those.
        self._rows = images.rows if (labels >= 0).mean() > 0.5 else np.flatnonzero(labels >= 0)
        part = images if len(self._rows) == len(images) else images.subset(self._rows)
        self._model = LabelModel.fit(part, labels[self._rows])
        is_learnable = np.zeros(len(names) + 1, bool)
        is_learnable[: labels.max() + 1] = self._model.are_learnable()
        self._is_arbitrary = is_large & ~is_learnable[:-1]
        if np.count_nonzero(is_learnable) > 1:
            self._judge(part, self._model, is_learnable)

    def _judge(self, images: ImageSet, model: LabelModel, is_learnable: Array) -> None:
        rows, is_class = images.rows, is_learnable[model.candidates]
        labels = np.where(is_class[:, 0], model.candidates[:, 0], -1)
        best = (model.likelihoods * is_class).argmax(axis=1)
        votes = np.column_stack([model.votes[:, 0], model.votes[rows, best]])
        outliers = outliers_of_classes(images, labels, model.candidates[rows, best], votes)
        is_doubted = (labels >= 0) & (best > 0) & (outliers <= 0.5)
        self.classes[self._rows], self.outliers[self._rows] = labels, outliers
        self._rivals[self._rows] = model.candidates[rows, best]
        self._doubts[self._rows] = model.posteriors[rows, best] * is_doubted

    @property
    def doubted(self) -> Array:
        """The rows whose label is likely wrong."""
        return np.flatnonzero(self._doubts > LEAST_CHANCE)

    def findings(
        self, row: int, copies: list[Entry], class_of: Callable[[Entry], str | None]
    ) -> Iterator[Finding]:
        """For all files of one picture, the first of which is at ``row``."""
        filed = [(entry, name) for entry in copies if (name := class_of(entry))]
        filed = [each for each in filed if not self._is_arbitrary[self._numbers[each[1]]]]
        names = [name for _, name in filed]
        if self._doubts[row] > LEAST_CHANCE:
            right, score = self._names[self._rivals[row]], float(self._doubts[row])
        elif len(set(names)) > 1:
            chances = self._chances(row)
            right = max(names, key=lambda name: (chances.get(name, 0), names.count(name)))
            score = max(LEAST_CHANCE, chances.get(right, 0))
        else:
            return
        twin = next((entry for entry, name in filed if name == right), None)
        for entry, name in filed:
            if name != right:
                why = f"the same picture is in {right}" if twin else f"looks like {right}"
                reason = f"It is in {name}, but {why}."
                yield Finding.about(entry, "mislabelled", score, reason, twin, right)

    def _chances(self, row: int) -> dict[str, float]:
        if not self._model or not len(places := np.flatnonzero(self._rows == row)):
            return {}
        found = zip(
            self._model.candidates[places[0]], self._model.likelihoods[places[0]], strict=True
        )
        return {self._names[number]: float(chance) for number, chance in found if number >= 0}
