"""Trained categories, and their file: a NumPy archive of numbers with a JSON header."""

import json
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np

from lookalike.categories.classifier import Classifier, Kernel
from lookalike.categories.detector import Detector
from lookalike.categories.fitting import Category
from lookalike.categories.linear import LinearModel
from lookalike.descriptors.cards import WORDS_CARD, Card
from lookalike.descriptors.describer import Describer
from lookalike.descriptors.models.builtin import NO_MODEL
from lookalike.errors import LookalikeError, UsageError
from lookalike.results import Quality
from lookalike.store.labels import existing_name
from lookalike.system import PRIVATE_FILE, replacing
from lookalike.vectors.added import with_named
from lookalike.vectors.corpus import Corpus
from lookalike.vectors.scaling import FeatureScaler, Selection

FORMAT = 2
SCALER_ARRAYS = ("mean", "gain", "mixing")
ARRAYS = ("support", "weights", "biases", "thresholds")


@dataclass(frozen=True)
class Categories:
    models: list[Category]
    classifiers: list[Classifier]
    """The paper's SVM, from ``train --kernel``. In format 1 there may be a second, for boxes."""
    model: str | Card
    versions: list[str]
    tile: int
    source: str
    """The signature of what it was trained on."""
    added: tuple[Card, ...] = ()
    """The added descriptors that ``by`` named."""

    @classmethod
    def of(
        cls,
        corpus: Corpus,
        source: str,
        *,
        models: Sequence[Category] = (),
        classifiers: Sequence[Classifier] = (),
    ) -> Categories:
        describer = corpus.describer
        facts = describer.model or NO_MODEL, describer.ids, corpus.tile, source, describer.added
        return cls(list(models), list(classifiers), *facts)

    @property
    def qualities(self) -> list[Quality]:
        of_svms = [quality for classifier in self.classifiers for quality in classifier.qualities]
        return [each.quality for each in self.models] + of_svms

    def name(self, spelling: str) -> str:
        return existing_name(spelling, [quality.category for quality in self.qualities])

    def only(self, spelling: str) -> Categories:
        """Without what that category does not need."""
        name = self.name(spelling)
        models = [each for each in self.models if each.name == name]
        return replace(
            self, models=models, classifiers=[c for c in self.classifiers if name in c.names]
        )

    def fitted(self, corpus: Corpus) -> Corpus:
        """The corpus with the descriptors that they need. One that lacks any is refused."""
        for card in self.added:
            corpus = with_named(corpus, card.name)
        if not set(self.versions) <= set(corpus.describer.ids):
            raise LookalikeError(
                f"These categories were trained on {' and '.join(self.versions)}, and the index "
                f"holds {' and '.join(corpus.describer.ids)}. "
                f"Run: lookalike index FOLDER {self._options()}"
            )
        boxed = [each.regions for each in self.classifiers]
        boxed += [isinstance(each.model, Detector) for each in self.models]
        if any(boxed) and self.tile not in (0, corpus.tile):
            held = f"tiles of {corpus.tile}" if corpus.tile else "no tiles"
            raise LookalikeError(
                f"These categories were trained on tiles of {self.tile} pixels, and the index has "
                f"{held}. Run: lookalike index FOLDER --tile {self.tile}"
            )
        return corpus

    def _options(self) -> str:
        options = [f"--model {self.model}"]
        if isinstance(self.model, Card) and (size := self.model.size):
            options += [f"--input-size {size[0]}x{size[1]} --normalize {self.model.normalize}"]
        options += ["--words" if c == WORDS_CARD else f"--descriptor {c}" for c in self.added]
        return " ".join(options)

    def export(self, path: Path) -> None:
        """It replaces an earlier export, and never any other file."""
        if os.path.exists(path) and path.stat().st_size and not _is_ours(path):
            raise UsageError(f"{path} exists and is not a categories file. Choose another name.")
        self.save(path, 0o666)

    def save(self, path: Path, mode: int = PRIVATE_FILE) -> None:
        header = {**vars(self), "format": FORMAT, "classifiers": [], "models": []}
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
        for number, own in enumerate(self.models):
            has_boxes = isinstance(own.model, Detector)
            header["models"].append(
                {"by": own.by, "boxes": has_boxes, "quality": own.quality.as_json()}
            )
            values = vars(own.model) | {name: getattr(own.scaler, name) for name in SCALER_ARRAYS}
            arrays |= {f"model_{number}_{name}": v for name, v in values.items() if v is not None}
        with replacing(path, mode) as scratch, scratch.open("wb") as file:
            np.savez(file, lookalike=json.dumps(header, default=asdict), **arrays)

    @classmethod
    def load(cls, path: Path) -> Categories:
        """Format 1 has only classifiers."""
        try:
            with path.open("rb") as file, np.load(file, allow_pickle=False) as saved:
                header = json.loads(saved["lookalike"].item())
                if header.pop("format") > FORMAT:
                    raise LookalikeError(
                        f"{path} was written by a newer Lookalike. Upgrade to use it."
                    )
                header["model"] = Card.or_name(header["model"])
                header["added"] = tuple(map(Card.from_json, header.get("added", ())))
                describer = replace(Describer.of(header["model"]), added=header["added"])
                classifiers = [
                    _classifier(saved, describer, *each)
                    for each in enumerate(header["classifiers"])
                ]
                models = [_model(saved, describer, *e) for e in enumerate(header.get("models", []))]
                return cls(**{**header, "classifiers": classifiers, "models": models})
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
    except OSError, BadZipFile:
        return False


def _classifier(
    saved: Any, describer: Describer, number: int, header: dict[str, Any]
) -> Classifier:
    by, regions, (name, parameter) = header["by"], header["regions"], header["kernel"]
    selection = Selection.of(describer.descriptors, by, leaves=regions)
    scaler = FeatureScaler(selection, *(saved[f"{array}_{number}"] for array in SCALER_ARRAYS))
    qualities = [_quality(quality) for quality in header["qualities"]]
    arrays = (saved[f"{array}_{number}"] for array in ARRAYS)
    return Classifier(qualities, by, regions, Kernel(name, parameter, scaler), *arrays)


def _model(saved: Any, describer: Describer, number: int, header: dict[str, Any]) -> Category:
    kind = Detector if header["boxes"] else LinearModel
    model = kind(*(saved[f"model_{number}_{field.name}"] for field in fields(kind)))
    selection = Selection.of(describer.descriptors, header["by"], leaves=header["boxes"])
    mean, gain = saved[f"model_{number}_mean"], saved[f"model_{number}_gain"]
    scaler = FeatureScaler(selection, mean, gain, saved.get(f"model_{number}_mixing"))
    return Category(_quality(header["quality"]), header["by"], scaler, model)


def _quality(saved: dict[str, Any]) -> Quality:
    values: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in saved.items()}
    return Quality(**values)
