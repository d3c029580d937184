"""From what the user names as a model or descriptor to what the index remembers."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress

from lookalike.descriptors import outside
from lookalike.descriptors.cards import Card
from lookalike.descriptors.models import Model
from lookalike.descriptors.models.builtin import MODELS, NO_MODEL
from lookalike.descriptors.models.onnx_file import OnnxFile
from lookalike.descriptors.names import NAMES
from lookalike.errors import UsageError
from lookalike.system import PathLike, absolute

type ModelChoice = PathLike | OnnxFile | Model | Card
"""A name, an ONNX file, or an object."""


def checked_model(model: ModelChoice) -> str | OnnxFile | Card:
    """As far as it can be settled without an index. A file is not read yet."""
    if isinstance(model, Card) or (isinstance(model, str) and model in (*MODELS, NO_MODEL)):
        return model
    if isinstance(model, OnnxFile):
        if not os.path.isfile(path := absolute(model.path)):
            raise UsageError(f"The model {path} does not exist, or is not a file.")
        return OnnxFile(path, model.size, model.normalize)
    if isinstance(model, os.PathLike) or str(model).lower().endswith(".onnx"):
        return checked_model(OnnxFile(model))  # type: ignore[arg-type]
    if not isinstance(model, str):
        return outside.object_card(model)
    if model not in (packages := outside.registered("package")):
        names = ", ".join(map(repr, [*MODELS, NO_MODEL, *packages]))
        raise UsageError(f"model takes FILE.onnx or a name, and {model!r} is not one of {names}.")
    return outside.package_card("package", model)


def choose_model(model: ModelChoice | None, known: str | Card = NO_MODEL) -> str | Card:
    """None keeps the ``known`` one, in its new version if it is a file that has changed."""
    if model is None:
        if isinstance(known, Card) and known.kind == "file":
            with suppress(FileNotFoundError):  # It is missed only when an image needs it.
                os.stat(known.name)
                return outside.file_card(OnnxFile(known.name), known)
        return known
    chosen = checked_model(model)
    return outside.file_card(chosen, known) if isinstance(chosen, OnnxFile) else chosen


def choose_descriptors(names: Iterable[str]) -> tuple[Card, ...]:
    wanted, packages = sorted({name for name in names if name}), outside.registered("descriptor")
    for name in wanted:
        if name not in packages:
            raise UsageError(
                f"No installed package registers the descriptor {name!r}. "
                f"There are: {', '.join(packages) or 'none'}."
            )
        if name in NAMES or not re.fullmatch(r"[\w-]+", name):
            raise UsageError(
                f"A descriptor cannot be called {name!r}. Its name must be one word, and not "
                "one that --by knows already."
            )
    return tuple(outside.package_card("descriptor", name) for name in wanted)
