"""Which class each image is in, and how the classes are split for training."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from lookalike.arrays import Array
from lookalike.errors import LookalikeError
from lookalike.matching.duplicates import same_pictures
from lookalike.store.labels import StoredLabel
from lookalike.vectors.corpus import Corpus

LEAST_TO_SPLIT = 4


@dataclass(frozen=True)
class GroundTruth:
    labels: list[StoredLabel]
    """One for each image."""
    names: list[str]
    items: Array
    classes: Array
    original: dict[int, int] = field(default_factory=dict)
    """For each item that has copies, the one that stands for them all."""
    left_out: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, labels: Sequence[StoredLabel]) -> GroundTruth:
        """From the positive labels on whole images. An image in several classes is left out."""
        by_image: dict[object, dict[str, StoredLabel]] = defaultdict(dict)
        for label in labels:
            if label.positive and not label.box:
                by_image[label.item][label.category] = label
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
        truth = cls(kept, names, np.array([label.view for label in kept]), classes)
        truth._require(classes, 2, "so that a query has a match")
        return truth

    def splittable(self, corpus: Corpus) -> GroundTruth:
        """With its copies known, and without the classes that hold little but copies."""
        purpose = "so that the SVM can train on half (--method auto needs only two)"
        self._require(self.classes, LEAST_TO_SPLIT, purpose)
        copies = same_pictures(corpus.only(self.items))
        original = {item: same[0] for same in copies for item in same}
        is_original = [original.get(item, item) == item for item in self.items]
        counts = np.bincount(self.classes[is_original], minlength=len(self.names))
        left_out = [name for name, n in zip(self.names, counts, strict=True) if n < LEAST_TO_SPLIT]
        if len(self.names) - len(left_out) < 2:
            self._require(self.classes[is_original], LEAST_TO_SPLIT, f"besides copies, {purpose}")
        kept = GroundTruth.of([label for label in self.labels if label.category not in left_out])
        return replace(kept, original=original, left_out=left_out)

    def splits(self, count: int, seed: int) -> list[Array]:
        """Masks of half of each class, for training. Copies of one picture stay on one side."""
        pictures = np.array([self.original.get(c, c) for c in self.items.tolist()])
        firsts = np.sort(np.unique(pictures, return_index=True)[1])
        random, masks = np.random.default_rng(seed), []
        for _ in range(count):
            shuffled = random.permutation(firsts)
            members = [shuffled[self.classes[shuffled] == c] for c in range(len(self.names))]
            chosen = np.concatenate([rows[: len(rows) // 2] for rows in members])
            masks.append(np.isin(pictures, pictures[chosen]))
        return masks

    def _require(self, classes: Array, least: int, purpose: str) -> None:
        counts = zip(self.names, np.bincount(classes, minlength=len(self.names)), strict=True)
        if few := [f"{name!r} has {count}" for name, count in counts if count < least]:
            raise LookalikeError(
                f"Too few images: each class needs {least} {purpose}, and {', '.join(few[:5])}."
            )
