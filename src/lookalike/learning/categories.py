"""Trained categories: applying them to a corpus, and keeping them in a file of plain data."""

import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np

from lookalike.arrays import Array
from lookalike.atomic import replacing
from lookalike.descriptors.description import Features
from lookalike.errors import LookalikeError, UsageError
from lookalike.images.box import Box
from lookalike.learning.classifier import Classifier, Quality
from lookalike.learning.kernels import Kernel
from lookalike.search.corpus import Corpus
from lookalike.search.windows import RECTANGLES
from lookalike.store.labels import Label
from lookalike.store.records import Entry

FORMAT = 1
CHUNK_ROWS = 4096
KERNEL_ARRAYS = ("mean", "gain", "is_histogram", "mixing")
ARRAYS = ("support", "weights", "biases", "thresholds")
CHOICES = ("by", "regions", "neural_width", "scaling", "bound")


@dataclass(frozen=True, slots=True)
class Membership:
    """An image and a category that fits it, or None with the best score if none does."""

    path: Path
    category: str | None
    score: float
    box: Box | None
    entry: Entry = field(repr=False)

    def as_json(self) -> dict[str, Any]:
        return {
            "path": str(self.path),
            "category": self.category,
            "score": self.score,
            "box": self.box,
        }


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

    def apply(self, corpus: Corpus) -> Iterator[tuple[Classifier, Array, Array | None]]:
        """For each classifier, the images' scores, and the boxes that earned them."""
        if self.versions != list(corpus.describer.versions):
            raise LookalikeError(
                f"These categories were trained on {' and '.join(self.versions)}, and the index "
                f"holds {' and '.join(corpus.describer.versions)}. "
                f"Run: lookalike index FOLDER --model {self.model}"
            )
        for classifier in self.classifiers:
            if classifier.regions:
                yield classifier, *_best_windows(classifier, corpus)
            else:
                yield classifier, over_images(classifier.scores, corpus, corpus.images), None

    def save(self, path: Path) -> None:
        """A NumPy archive of numbers, and a JSON header."""
        if path.exists() and path.stat().st_size and not _is_ours(path):
            raise UsageError(f"{path} exists and is not a categories file. Choose another name.")
        header = {**vars(self), "format": FORMAT, "classifiers": []}
        arrays: dict[str, Any] = {}
        for number, classifier in enumerate(self.classifiers):
            kernel = classifier.kernel
            header["classifiers"].append(
                {
                    **{name: getattr(classifier, name) for name in CHOICES},
                    "qualities": [asdict(quality) for quality in classifier.qualities],
                    "kernel": [kernel.name, kernel.parameter],
                }
            )
            arrays |= {f"{name}_{number}": getattr(classifier, name) for name in ARRAYS}
            arrays |= {f"{name}_{number}": getattr(kernel, name) for name in KERNEL_ARRAYS}
        with replacing(path) as scratch, scratch.open("wb") as file:
            np.savez(file, lookalike=json.dumps(header), **arrays)

    @classmethod
    def load(cls, path: Path) -> "Categories":
        try:
            with path.open("rb") as file, np.load(file, allow_pickle=False) as saved:
                header = json.loads(saved["lookalike"].item())
                if header.pop("format") > FORMAT:
                    raise LookalikeError(
                        f"{path} was written by a newer Lookalike. Upgrade to use it."
                    )
                classifiers = [
                    _classifier(saved, *item) for item in enumerate(header["classifiers"])
                ]
                return cls(**{**header, "classifiers": classifiers})
        except OSError as error:
            raise LookalikeError(f"Cannot read {path}: {error.strerror}.") from error
        except (ValueError, KeyError, TypeError, EOFError, BadZipFile) as error:
            raise LookalikeError(
                f"{path} is damaged or is not a categories file. Make one with train --export."
            ) from error


def _is_ours(path: Path) -> bool:
    try:
        with ZipFile(path) as archive:
            return "lookalike.npy" in archive.namelist()
    except (OSError, BadZipFile):
        return False


def _classifier(saved: Any, number: int, header: dict[str, Any]) -> Classifier:
    return Classifier(
        qualities=[Quality(**quality) for quality in header["qualities"]],
        kernel=Kernel(*header["kernel"], *(saved[f"{name}_{number}"] for name in KERNEL_ARRAYS)),
        **{name: header[name] for name in CHOICES},
        **{name: saved[f"{name}_{number}"] for name in ARRAYS},
    )


def signature(labels: Sequence[Label], corpus: Corpus) -> str:
    """Changes whenever training again would be given something else."""
    facts = (
        sorted((label.key, label.positive) for label in labels),
        corpus.describer.versions,
        corpus.file.tile,
    )
    return hashlib.sha256(repr(facts).encode()).hexdigest()


def over_images(judge: Callable[[Features], Array], corpus: Corpus, views: Array) -> Array:
    """``judge`` applied to the views' features, a chunk at a time."""
    starts = range(0, max(1, len(views)), CHUNK_ROWS)
    return np.concatenate([judge(corpus.file.read(views[s : s + CHUNK_ROWS])) for s in starts])


def _best_windows(classifier: Classifier, corpus: Corpus) -> tuple[Array, Array]:
    count, step = len(classifier.names), CHUNK_ROWS // len(RECTANGLES)
    scores = np.zeros((len(corpus), count), np.float32)
    boxes = np.zeros((len(corpus), count, 4), np.int64)
    row_of = {content: row for row, content in enumerate(corpus.contents.tolist())}
    for start in range(0, len(corpus.views), step):
        views = corpus.views[start : start + step]
        features, window_boxes = corpus.windows(views)
        found = classifier.scores(features).reshape(len(views), len(RECTANGLES), count)
        for number, content in enumerate(corpus.contents_of(views).tolist()):
            row, windows = row_of[content], found[number].argmax(axis=0)
            better = found[number].max(axis=0) > scores[row]
            scores[row, better] = found[number].max(axis=0)[better]
            boxes[row, better] = window_boxes[number * len(RECTANGLES) + windows[better]]
    return scores, boxes
