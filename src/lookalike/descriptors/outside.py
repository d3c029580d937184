"""The user's own models and descriptors: ONNX files, Python objects, and packages' entry points.

Each is tried once on a probe, which fills in its `Card`. From then on it is loaded only to describe
an image, and only if it is still what the card says.
"""

import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from blake3 import blake3

from lookalike.arrays import Array, Pixels, unit
from lookalike.descriptors.cards import Card, Kind, safe_id
from lookalike.descriptors.features import LEAVES
from lookalike.descriptors.models import TextModel
from lookalike.descriptors.models.onnx_file import Encoder, OnnxFile, data_files, statistics
from lookalike.errors import LookalikeError, LookalikeWarning, UsageError, is_out_of_memory
from lookalike.system import absolute

GROUPS: dict[Kind, str] = {"package": "lookalike.models", "descriptor": "lookalike.descriptors"}
# A collection's vectors are held in memory and its leaves whitened, so wider ones are refused.
MOST_VALUES = 8192
USUAL_NORMALIZATION = "imagenet"

_objects: dict[str, Any] = {}
"""By the id of its card, each Python object that this process was given as a model."""


@dataclass(frozen=True)
class Outside:
    """The user's code as a `Model`. It loads late, and its faults become sentences."""

    card: Card

    @property
    def id(self) -> str:
        return self.card.id

    def embed(self, batch: Sequence[Pixels]) -> Array:
        card, loaded = self.card, _load(self.card)
        shape = (len(batch), *[1 + LEAVES] * card.has_patches, card.width)
        output = _run(loaded, card.kind, card.name, batch) if len(batch) else np.zeros(shape)
        # A blank image makes some models divide by zero, which must not stop an update.
        return np.nan_to_num(self._checked(output, shape), nan=0, posinf=0, neginf=0)

    def embed_text(self, words: str) -> Array:
        loaded = _load(self.card)
        with _blaming(self.card.name):
            output = np.asarray(loaded.embed_text(words), np.float32).ravel()
        return unit(self._checked(output, (self.card.width,)))

    def _checked(self, output: Array, shape: tuple[int, ...]) -> Array:
        if output.shape != shape:
            raise LookalikeError(
                f"{self.card} gave an array of shape {output.shape}, and {shape} was expected. "
                "If it has changed, give it a new id."
            )
        return output


def registered(kind: Kind) -> dict[str, Any]:
    """The installed entry points, by name."""
    from importlib.metadata import entry_points

    return {each.name: each for each in entry_points(group=GROUPS[kind])}


def object_card(model: Any) -> Card:
    card = _probed(model, "object", getattr(model, "id", type(model).__name__))
    _objects[card.id] = model
    return card


def package_card(kind: Kind, name: str) -> Card:
    return _probed(_from_package(kind, name), kind, name)


def file_card(file: OnnxFile, known: object) -> Card:
    """What is not stated is taken from the ``known`` card, if that is of this file or its like."""
    path, size, normalize = Path(os.path.normpath(absolute(file.path))), file.shape, file.normalize
    if not os.path.isfile(path):
        raise LookalikeError(f"The model {path} does not exist.")
    if isinstance(known, Card) and known.kind == "file":
        is_same = _file_id(moved := replace(known, name=str(path))) == known.id
        if is_same and size in (None, known.size) and normalize in (None, known.normalize):
            return moved
        if is_same or moved == known:
            normalize = normalize or known.normalize
            size = size or _remembered_size(path, known)
    encoder = Encoder(path, size, normalize or USUAL_NORMALIZATION)
    card = _probed(encoder, "file", str(path))
    if not normalize and encoder.takes_floats:
        warnings.warn(
            f"{path.name} is given pixels normalised as for ImageNet. "
            "If it was trained otherwise, state that once with --normalize.",
            LookalikeWarning,
            stacklevel=2,
        )
    normalize = normalize or USUAL_NORMALIZATION
    size = int(encoder.size[0]), int(encoder.size[1])
    card = replace(card, size=size, normalize=normalize, files=data_files(path))
    return replace(card, id=_file_id(card))


def _remembered_size(path: Path, known: Card) -> tuple[int, int] | None:
    """A file that fixes its own size overrules it."""
    try:
        return Encoder(path, None, known.normalize).size
    except UsageError:
        return known.size


def _file_id(card: Card) -> str:
    """From its bytes and the way that it is fed, and not from its name. Empty if it is missing."""
    path, digest = Path(card.name), blake3(max_threads=blake3.AUTO)
    try:
        for file in path, *(path.parent / name for name in card.files):
            digest.update_mmap(file)
    except OSError:
        return ""
    return safe_id("onnx", digest.hexdigest(), card.size, statistics(card.normalize).tolist())


def _load(card: Card) -> Any:
    if card.kind != "object":
        return _from_disk(card)
    if card.id not in _objects:
        raise LookalikeError(
            f"This index's model, {card}, is a Python object, which is needed to describe a new "
            "image or words. Pass it again: Collection(folder, model=the_object). Without it, "
            "--no-update searches by the images that are indexed."
        )
    return _objects[card.id]


@cache
def _from_disk(card: Card) -> Any:
    again = f"lookalike index FOLDER --{'descriptor' if card.kind == 'descriptor' else 'model'}"
    if card.kind == "file":
        if not (found := _file_id(card)):
            raise LookalikeError(
                f"This index's model, {card}, is missing. Put it back, or run: {again} FILE.onnx"
            )
        loaded: Any = found == card.id and Encoder(Path(card.name), card.size, card.normalize)
    else:
        loaded = _from_package(card.kind, card.name)
        found = safe_id(card.name, loaded.id)
    if found != card.id:
        raise LookalikeError(
            f"{card} has changed since it described this index. Run: {again} {card}"
        )
    return loaded


@cache
def _from_package(kind: Kind, name: str) -> Any:
    """An entry point names the object, or a class or function that makes it without arguments."""
    if not (point := registered(kind).get(name)):
        without = "--descriptor ''" if kind == "descriptor" else "another --model"
        raise LookalikeError(
            f"No installed package registers {name} under {GROUPS[kind]}. "
            f"Install the one that does, or run lookalike index with {without}."
        )
    with _blaming(name):
        loaded = point.load()
        return loaded() if isinstance(loaded, type) or not hasattr(loaded, "id") else loaded


def _probed(loaded: Any, kind: Kind, name: str) -> Card:
    method = "describe" if kind == "descriptor" else "embed"
    if not isinstance(getattr(loaded, "id", None), str) or not hasattr(loaded, method):
        raise UsageError(f"{name} needs an id, which is a string, and a method {method}.")
    noise = np.random.default_rng(0).integers(0, 256, (240, 320, 3), np.uint8)
    output = _run(loaded, kind, name, [noise, noise[:200, :150] // 2])
    rows = [(), (1 + LEAVES,)][: 1 + (kind != "descriptor")]
    if output.ndim < 2 or len(output) != 2 or output.shape[1:-1] not in rows or not output.size:
        wanted = "(2, width)" + " or (2, 17, width)" * (kind != "descriptor")
        raise UsageError(f"For 2 images, {name} gave the shape {output.shape}, and not {wanted}.")
    if (width := output.shape[-1]) > MOST_VALUES:
        raise UsageError(f"{name} gives {width:,} values an image; the limit is {MOST_VALUES:,}.")
    if not np.isfinite(output).all():
        raise UsageError(f"{name} gives values that are not finite numbers.")
    card_id = safe_id(name, loaded.id)
    return Card(kind, name, card_id, width, output.ndim == 3, isinstance(loaded, TextModel))


def _run(loaded: Any, kind: Kind, name: str, batch: Sequence[Pixels]) -> Array:
    """It gets copies, so that it cannot change what the other descriptors see."""
    copies = [pixels.copy() for pixels in batch]
    with _blaming(name):
        if kind == "descriptor":
            return np.array([np.ravel(loaded.describe(pixels)) for pixels in copies], np.float32)
        return np.asarray(loaded.embed(copies), np.float32)


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        advice = " If memory is short, use fewer --workers." * is_out_of_memory(error)
        raise LookalikeError(f"{name} failed: {type(error).__name__}: {error}{advice}") from error
