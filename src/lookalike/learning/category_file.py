"""Keeping categories in a file of plain data: a NumPy archive of numbers, with a JSON header."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np

from lookalike.atomic import replacing
from lookalike.errors import LookalikeError, UsageError
from lookalike.learning.categories import Categories
from lookalike.learning.classifier import Classifier, Quality
from lookalike.learning.kernels import Kernel

FORMAT = 1
KERNEL_ARRAYS = ("mean", "gain", "is_histogram", "mixing")
ARRAYS = ("support", "weights", "biases", "thresholds")
CHOICES = ("by", "regions", "neural_width", "scaling", "bound")


def save(categories: Categories, path: Path) -> None:
    if path.exists() and path.stat().st_size and not _is_ours(path):
        raise UsageError(f"{path} exists and is not a categories file. Choose another name.")
    header = {**vars(categories), "format": FORMAT, "classifiers": []}
    arrays: dict[str, Any] = {}
    for number, classifier in enumerate(categories.classifiers):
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


def load(path: Path) -> Categories:
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as saved:
            header = json.loads(saved["lookalike"].item())
            if header.pop("format") > FORMAT:
                raise LookalikeError(f"{path} was written by a newer Lookalike. Upgrade to use it.")
            classifiers = [_classifier(saved, *item) for item in enumerate(header["classifiers"])]
            return Categories(**{**header, "classifiers": classifiers})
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
