"""Which class each image is in, and how the classes are split for training."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lookalike.arrays import Array
from lookalike.errors import LookalikeError
from lookalike.retrieval.duplicates import same_pictures
from lookalike.search.corpus import Corpus
from lookalike.store.labels import Label

LEAST_TO_SPLIT = 4


@dataclass(frozen=True)
class GroundTruth:
    labels: list[Label]
    """One for each image."""
    names: list[str]
    contents: Array
    classes: Array

    @classmethod
    def of(cls, labels: Sequence[Label]) -> "GroundTruth":
        """From the positive labels on whole images. An image in several classes is left out."""
        by_image: dict[bytes, dict[str, Label]] = defaultdict(dict)
        for label in labels:
            if label.positive and not label.box:
                by_image[label.digest][label.category] = label
        kept = [
            label for _, own in sorted(by_image.items()) if len(own) == 1 for label in own.values()
        ]
        names = sorted({label.category for label in kept})
        if not names:
            raise LookalikeError(
                "There are no labels to evaluate with. Put each class in a subfolder of its own, "
                "or label images and pass --labels."
            )
        if len(names) == 1:
            raise LookalikeError(
                f"There is a single class, {names[0]!r}; evaluation needs two or more."
            )
        number = {name: place for place, name in enumerate(names)}
        classes = np.array([number[label.category] for label in kept])
        truth = cls(kept, names, np.array([label.id for label in kept]), classes)
        truth._require(Counter(classes.tolist()), 2, "so that a query has a match")
        return truth

    def splits(self, corpus: Corpus, count: int, seed: int) -> list[Array]:
        """Masks of half of each class, for training. Copies of one picture stay on one side."""
        groups = np.arange(len(self.contents))
        row_of = {content: row for row, content in enumerate(self.contents.tolist())}
        for copies in same_pictures(corpus.only(self.contents)):
            rows = [row_of[content] for content in copies]
            groups[rows] = min(rows)
        firsts = np.unique(groups)
        purpose = "so that the SVM can train on half (--method auto needs only two)"
        self._require(Counter(self.classes[firsts].tolist()), LEAST_TO_SPLIT, purpose)
        random, masks = np.random.default_rng(seed), []
        for _ in range(count):
            shuffled = random.permutation(firsts)
            members = [shuffled[self.classes[shuffled] == c] for c in range(len(self.names))]
            masks.append(np.isin(groups, np.concatenate([m[: len(m) // 2] for m in members])))
        return masks

    def _require(self, counts: Counter[int], least: int, purpose: str) -> None:
        if few := [
            f"{name!r} has {counts[c]}" for c, name in enumerate(self.names) if counts[c] < least
        ]:
            raise LookalikeError(
                f"Too few images: each class needs {least} different ones {purpose}, "
                f"and {', '.join(few[:5])}."
            )
