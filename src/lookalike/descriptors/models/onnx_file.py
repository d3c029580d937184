"""An ordinary exported image encoder, as a model."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from lookalike.arrays import Array, Pixels
from lookalike.descriptors.features import GRID, LEAVES
from lookalike.descriptors.shape import averaging_matrix
from lookalike.errors import LookalikeError, UsageError, require_count
from lookalike.images.picture import resize, to_grey
from lookalike.system import PathLike

NORMALIZATIONS = {
    "imagenet": "0.485,0.456,0.406/0.229,0.224,0.225",
    "clip": "0.48145466,0.4578275,0.40821073/0.26862954,0.26130258,0.27577711",
    "half": "0.5/0.5",
    "unit": "0/1",
    "none": f"0/{1 / 255}",
}
"""Means and standard deviations, of levels from 0 to 1."""
LARGEST_SIDE = 2048
TYPES = {"float": "f4", "float16": "f2", "double": "f8", "uint8": "u1"}
# A transformer puts at most this many tokens, the class token first, before those of its patches.
MOST_SPECIAL_TOKENS = 9


@dataclass(frozen=True)
class OnnxFile:
    """An exported image encoder. What is left out here, the index remembers or the file says.

    ``size`` is a side, or ``(width, height)``. ``normalize`` is one of `NORMALIZATIONS`, or
    ``"MEAN/STD"`` with one number or three in each; at first it is ``imagenet``.
    """

    path: PathLike
    size: int | tuple[int, int] | None = None
    normalize: str | None = None

    def __post_init__(self) -> None:
        if self.normalize is not None:
            statistics(self.normalize)
        for side in self.shape or ():
            require_count("The input size", side)
            if side > LARGEST_SIDE:
                raise UsageError(f"The input size must be at most {LARGEST_SIDE}; got {side}.")

    @property
    def shape(self) -> tuple[int, int] | None:
        if isinstance(self.size, tuple | list) and len(self.size) == 2:
            return self.size[0], self.size[1]
        return None if self.size is None else (self.size, self.size)


def statistics(normalize: str) -> Array:
    """Shape ``(2, 3)``: each channel's mean and standard deviation."""
    try:
        mean, deviation = (
            np.broadcast_to(np.array(part.split(","), float), 3)
            for part in NORMALIZATIONS.get(normalize, normalize).split("/")
        )
        if (
            np.isfinite(np.stack([mean, deviation])).all()
            and (deviation > 0).all()
            and (abs(mean) <= 1).all()
        ):
            return np.array([mean, deviation], np.float32)
    except AttributeError, TypeError, ValueError:
        pass
    raise UsageError(
        f"normalize must be one of {', '.join(NORMALIZATIONS)}, or MEAN/STD for levels "
        f"from 0 to 1, such as {NORMALIZATIONS['imagenet']}; got {normalize!r}."
    )


class Encoder:
    """It takes channels first or last, colour or grey, and squeezes the whole frame to fit."""

    def __init__(self, path: Path, size: tuple[int, int] | None, normalize: str) -> None:
        self.id, self._session = str(path), _open_session(path)
        self._mean, self._deviation = statistics(normalize)
        inputs = self._session.get_inputs()
        shape = [n if isinstance(n, int) and n > 0 else 0 for each in inputs for n in each.shape]
        self._type = TYPES.get(inputs[0].type[len("tensor(") : -1], "") if inputs else ""
        has_channels = len(shape) == 4 and (shape[1] in (0, 1, 3) or shape[3] in (1, 3))
        if len(inputs) != 1 or not has_channels or not self._type:
            takes = ", ".join(f"{each.name} {each.shape}" for each in inputs) or "nothing"
            raise LookalikeError(
                f"{path} is not an image encoder: it takes {takes}. "
                "Export one whose only input is a batch of images."
            )
        self._is_channels_last = shape[3] in (1, 3) and shape[1] not in (1, 3)
        self._batch, self._channels, height, width = (
            [shape[n] for n in (0, 3, 1, 2)] if self._is_channels_last else shape
        )
        self.size = size or (width, height)
        if not all(self.size):
            raise UsageError(
                f"{path} does not say what size of image it takes. "
                "State it once: lookalike index FOLDER --model FILE.onnx --input-size PX"
            )
        if (width or self.size[0], height or self.size[1]) != self.size:
            raise UsageError(f"{path} takes {width}x{height} pixels. Leave out --input-size.")

    @property
    def takes_floats(self) -> bool:
        """A graph that takes bytes normalises them itself."""
        return self._type != "u1"

    def embed(self, batch: Sequence[Pixels]) -> Array:
        """One image at a time, because a quantised graph may scale by its whole input."""
        return np.array([self._embed(pixels) for pixels in batch])

    def _embed(self, pixels: Pixels) -> Array:
        values = resize(pixels, *self.size)
        values = to_grey(values)[..., None] if self._channels == 1 else values
        if self.takes_floats:
            channels = values.shape[2]
            values = (values / np.float32(255) - self._mean[:channels]) / self._deviation[:channels]
        values = values if self._is_channels_last else values.transpose(2, 0, 1)
        batch = np.repeat(values[None].astype(self._type), self._batch or 1, axis=0)
        outputs = self._session.run(None, {self._session.get_inputs()[0].name: batch})
        usable = [o for o in outputs if isinstance(o, np.ndarray) and o.ndim > 1 and o[0].size > 1]
        return self._joined([self._split(each[0].astype(np.float32)) for each in usable])

    def _split(self, output: Array) -> tuple[Array, Array | None]:
        """One output's embedding, and any grid that it has, of shape ``(rows, columns, width)``."""
        if output.size == max(output.shape):
            return output.ravel(), None
        width, height = self.size
        if output.ndim == 3:
            # Some networks take channels first and give them last.
            is_last = (
                self._is_channels_last or output.shape[0] == output.shape[1] != output.shape[2]
            )
            grid = output if is_last else output.transpose(1, 2, 0)
            return grid.mean(axis=(0, 1)), grid
        if output.ndim != 2:
            return output.ravel(), None
        rows = math.isqrt(len(output) * height // width)
        for count in range(rows, 1, -1):
            columns = round(count * width / height)
            if 0 <= (special := len(output) - count * columns) <= MOST_SPECIAL_TOKENS:
                grid = output[special:].reshape(count, columns, -1)
                return output[0] if special else output.mean(axis=0), grid
        return output.mean(axis=0), None

    @staticmethod
    def _joined(outputs: list[tuple[Array, Array | None]]) -> Array:
        """The first plain vector is the embedding. The first grid of its width gives the leaves."""
        if not outputs:
            raise ValueError("none of its outputs is a vector for each image")
        embedding = min(outputs, key=lambda output: output[1] is not None)[0]
        for _, grid in outputs:
            if grid is not None and grid.shape[2] == len(embedding):
                pooling = np.kron(*(averaging_matrix(side, GRID) for side in grid.shape[:2]))
                leaves = pooling.reshape(LEAVES, -1) @ grid.reshape(-1, len(embedding))
                return np.vstack([embedding, leaves])
        return embedding


def data_files(path: Path) -> tuple[str, ...]:
    """The files in which an exporter has put the graph's numbers, relative to its folder."""
    import onnx

    graph = onnx.load(path, "protobuf", load_external_data=False).graph
    tensors = [*graph.initializer, *(a.t for node in graph.node for a in node.attribute)]
    found = {e.value for tensor in tensors for e in tensor.external_data if e.key == "location"}
    return tuple(sorted(found))


def _open_session(path: Path) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    try:
        return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors have no base class of their own.
        raise LookalikeError(f"{path} cannot be loaded as an ONNX model: {error}") from error
