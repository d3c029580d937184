"""Trained categories, and their file: a NumPy archive of numbers with a JSON header."""

import hashlib
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np

from lookalike.categories import training_set
from lookalike.categories.classifier import Classifier, Kernel
from lookalike.descriptors.describer import Describer
from lookalike.errors import LookalikeError, UsageError
from lookalike.results import Quality
from lookalike.store.labels import StoredLabel
from lookalike.system import PRIVATE_FILE, replacing
from lookalike.vectors.corpus import Corpus
from lookalike.vectors.scaling import FeatureScaler, Selection

FORMAT = 2
SCALER_ARRAYS = ("mean", "gain", "mixing")
ARRAYS = ("support", "weights", "biases", "thresholds")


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
        cls, labels: Sequence[StoredLabel], corpus: Corpus, *, kernel: str, by: str
    ) -> "Categories":
        from lookalike.categories.training import train  # It imports scikit-learn.

        training_set.check_labels(labels)
        boxed, classifiers = {label.category for label in labels if label.box}, []
        for regions, prepare in (False, training_set.of_images), (True, training_set.of_regions):
            if own := [label for label in labels if (label.category in boxed) == regions]:
                data = prepare(own, sorted({label.category for label in own}), corpus.whole)
                selection = corpus.selection(by, leaves=regions)
                classifiers.append(train(data, selection, kernel=kernel, by=by, regions=regions))
        describer = corpus.describer
        return cls(
            classifiers, describer.model_name, describer.ids, corpus.tile, signature(labels, corpus)
        )

    @property
    def qualities(self) -> list[Quality]:
        return [quality for classifier in self.classifiers for quality in classifier.qualities]

    def check_fits(self, corpus: Corpus) -> None:
        if not set(self.versions) <= set(corpus.describer.ids):
            raise LookalikeError(
                f"These categories were trained on {' and '.join(self.versions)}, and the index "
                f"holds {' and '.join(corpus.describer.ids)}. "
                f"Run: lookalike index FOLDER --model {self.model}"
            )

    def export(self, path: Path) -> None:
        """It replaces an earlier export, and never any other file."""
        if os.path.exists(path) and path.stat().st_size and not _is_ours(path):
            raise UsageError(f"{path} exists and is not a categories file. Choose another name.")
        self.save(path, 0o666)

    def save(self, path: Path, mode: int = PRIVATE_FILE) -> None:
        header = {**vars(self), "format": FORMAT, "classifiers": []}
        arrays: dict[str, Any] = {}
        for number, each in enumerate(self.classifiers):
            qualities, kernel = (
                [q.as_json() for q in each.qualities],
                [each.kernel.name, each.kernel.parameter],
            )
            header["classifiers"].append(
                {"by": each.by, "regions": each.regions, "qualities": qualities, "kernel": kernel}
            )
            arrays |= {f"{name}_{number}": getattr(each, name) for name in ARRAYS}
            arrays |= {
                f"{name}_{number}": getattr(each.kernel.scaler, name) for name in SCALER_ARRAYS
            }
        with replacing(path, mode) as scratch, scratch.open("wb") as file:
            np.savez(file, lookalike=json.dumps(header), **arrays)

    @classmethod
    def load(cls, path: Path) -> "Categories":
        """Format 1 differs only in holding more."""
        try:
            with path.open("rb") as file, np.load(file, allow_pickle=False) as saved:
                header = json.loads(saved["lookalike"].item())
                if header.pop("format") > FORMAT:
                    raise LookalikeError(
                        f"{path} was written by a newer Lookalike. Upgrade to use it."
                    )
                describer = Describer.of(header["model"])
                classifiers = [
                    _classifier(saved, describer, *each)
                    for each in enumerate(header["classifiers"])
                ]
                return cls(**{**header, "classifiers": classifiers})
        except OSError as error:
            raise LookalikeError(f"Cannot read {path}: {error.strerror}.") from error
        except (ValueError, KeyError, TypeError, EOFError, BadZipFile) as error:
            raise LookalikeError(
                f"{path} is damaged or is not a categories file. Make one with train --export."
            ) from error


def signature(labels: Sequence[StoredLabel], corpus: Corpus) -> str:
    """Changes whenever training again would be given something else."""
    facts = (
        sorted((label.key, label.positive) for label in labels),
        corpus.describer.ids,
        corpus.tile,
    )
    return hashlib.sha256(repr(facts).encode()).hexdigest()


def _is_ours(path: Path) -> bool:
    try:
        with ZipFile(path) as archive:
            return "lookalike.npy" in archive.namelist()
    except (OSError, BadZipFile):
        return False


def _classifier(
    saved: Any, describer: Describer, number: int, header: dict[str, Any]
) -> Classifier:
    by, regions, (name, parameter) = header["by"], header["regions"], header["kernel"]
    selection = Selection.of(describer.descriptors, by, leaves=regions)
    scaler = FeatureScaler(selection, *(saved[f"{array}_{number}"] for array in SCALER_ARRAYS))
    qualities = [Quality(**quality) for quality in header["qualities"]]
    arrays = (saved[f"{array}_{number}"] for array in ARRAYS)
    return Classifier(qualities, by, regions, Kernel(name, parameter, scaler), *arrays)
