"""Reading the options that name models and descriptors."""

import os
import re

from lookalike.descriptors.models.onnx_file import OnnxFile
from lookalike.descriptors.names import check_by
from lookalike.errors import UsageError
from lookalike.system import absolute


def by_names(text: str) -> str:
    check_by(text)
    return text


def model_name(text: str) -> str:
    """As `Status` spells it."""
    return os.path.normpath(absolute(text)) if _is_file(text) else text


def input_size(text: str) -> tuple[int, int]:
    if not (sides := re.fullmatch(r"(\d{1,9})(?:[xX×](\d{1,9}))?", text)):
        raise UsageError(f"--input-size takes pixels, such as 224 or 320x240; got {text!r:.80}.")
    return int(sides[1]), int(sides[2] or sides[1])


def stated_model(
    model: str | None, size: tuple[int, int] | None, normalize: str | None
) -> str | OnnxFile | None:
    if size is None and normalize is None:
        return model
    if not model or not _is_file(model):
        raise UsageError("--input-size and --normalize go with --model FILE.onnx.")
    return OnnxFile(model, size, normalize)


def _is_file(model: str) -> bool:
    return model.lower().endswith(".onnx")
