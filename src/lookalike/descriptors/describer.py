"""All descriptions of a picture, for one choice of model."""

from dataclasses import dataclass

import numpy as np

from lookalike.arrays import Array, Pixels
from lookalike.descriptors import handmade
from lookalike.descriptors.description import LEAVES, Description, Features
from lookalike.descriptors.neural.models import MODELS, NO_MODEL, Model
from lookalike.descriptors.neural.network import load_network, load_text_network
from lookalike.errors import LookalikeError, UsageError, require_choice


@dataclass(frozen=True)
class Describer:
    model_name: str

    def __post_init__(self) -> None:
        require_choice("model", self.model_name, [*MODELS, NO_MODEL])

    @property
    def model(self) -> Model | None:
        return MODELS.get(self.model_name)

    @property
    def versions(self) -> tuple[str, ...]:
        """The descriptions that each view needs. They are stored in this order."""
        return (handmade.VERSION, self.model.version) if self.model else (handmade.VERSION,)

    @property
    def neural_width(self) -> int:
        return self.model.width if self.model else 0

    @property
    def blank_leaves(self) -> tuple[bytes, bytes]:
        return bytes(2 * LEAVES * handmade.LEAF_LENGTH), bytes(LEAVES * self.neural_width)

    def prepare(self) -> None:
        """Load the model now, fetching it first if need be."""
        if self.model:
            load_network(self.model)

    def describe(self, pixels: Pixels) -> list[Description]:
        neural = [load_network(self.model).describe(pixels)] if self.model else []
        return [handmade.describe(pixels), *neural]

    def reader(self) -> Model:
        """The model, if it reads words."""
        if not (self.model and self.model.reads_text):
            raise LookalikeError(
                f"This index's model ({self.model_name}) cannot read words. To add one that can, "
                "run: lookalike index FOLDER --model siglip2-base"
            )
        return self.model

    def describe_text(self, words: str) -> Array:
        if not words.strip():
            raise UsageError("--text is empty.")
        return load_text_network(self.reader()).run(words.encode(errors="replace").decode())

    def vectors_from(self, first: bytes, second: bytes) -> Features:
        """Whole-view features, from the bytes of the hand-made and of the neural vectors."""
        return _features(first, second, (handmade.LENGTH,), (2 * self.neural_width,))

    def leaves_from(self, first: bytes, second: bytes) -> Features:
        return _features(first, second, (LEAVES, handmade.LEAF_LENGTH), (LEAVES, self.neural_width))

    def features(self, pixels: Pixels) -> tuple[Features, Features]:
        """One view's vectors and leaves, exactly as the index would return them."""
        first, *neural = self.describe(pixels)
        return (
            self.vectors_from(first.vector.tobytes(), b"".join(d.vector.tobytes() for d in neural)),
            self.leaves_from(first.leaves.tobytes(), b"".join(d.leaves.tobytes() for d in neural)),
        )


def _features(
    first: bytes, second: bytes, first_shape: tuple[int, ...], second_shape: tuple[int, ...]
) -> Features:
    values = np.frombuffer(first, "<f2").reshape(-1, *first_shape)
    return Features(values, np.frombuffer(second, np.int8).reshape(len(values), *second_shape))
