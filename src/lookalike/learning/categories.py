"""Trained categories."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

from lookalike.errors import LookalikeError
from lookalike.learning.classifier import Classifier, Quality
from lookalike.search.corpus import Corpus
from lookalike.store.labels import Label


@dataclass(frozen=True)
class Categories:
    """A classifier for the categories of whole images, and one for those taught with boxes."""

    classifiers: list[Classifier]
    model: str
    versions: list[str]
    tile: int
    source: str
    """The `signature` of the labels that it was trained on."""

    @classmethod
    def train(
        cls, labels: Sequence[Label], corpus: Corpus, *, kernel: str, by: str
    ) -> "Categories":
        from lookalike.learning import lessons, training

        lessons.check_labels(labels)
        boxed = {label.category for label in labels if label.box}
        classifiers = []
        for regions, prepare in (False, lessons.image_lessons), (True, lessons.region_lessons):
            if own := [label for label in labels if (label.category in boxed) == regions]:
                rows = prepare(own, sorted({label.category for label in own}), corpus.whole)
                width = corpus.describer.neural_width
                classifiers.append(
                    training.train(rows, kernel=kernel, by=by, regions=regions, neural_width=width)
                )
        describer = corpus.describer
        source = signature(labels, corpus)
        return cls(
            classifiers, describer.model_name, list(describer.versions), corpus.file.tile, source
        )

    @property
    def qualities(self) -> list[Quality]:
        return [quality for classifier in self.classifiers for quality in classifier.qualities]

    def check_fits(self, corpus: Corpus) -> None:
        if self.versions != list(corpus.describer.versions):
            raise LookalikeError(
                f"These categories were trained on {' and '.join(self.versions)}, and the index "
                f"holds {' and '.join(corpus.describer.versions)}. "
                f"Run: lookalike index FOLDER --model {self.model}"
            )


def signature(labels: Sequence[Label], corpus: Corpus) -> str:
    """Changes whenever training again would be given something else."""
    facts = (
        sorted((label.key, label.positive) for label in labels),
        corpus.describer.versions,
        corpus.file.tile,
    )
    return hashlib.sha256(repr(facts).encode()).hexdigest()
