"""The descriptors of an index, together."""

from dataclasses import dataclass
from functools import cache

from lookalike.arrays import Array, Pixels
from lookalike.descriptors import handcrafted
from lookalike.descriptors.features import Descriptor, Features
from lookalike.descriptors.models import Model, TextModel, as_descriptor
from lookalike.descriptors.models.builtin import MODELS, NO_MODEL
from lookalike.descriptors.models.runtime import open_model
from lookalike.errors import LookalikeError, UsageError, require_choice


@dataclass(frozen=True)
class Describer:
    """The hand-crafted descriptor, and one for each of these models."""

    model_names: tuple[str, ...]

    @classmethod
    def of(cls, model: str) -> "Describer":
        require_choice("model", model, [*MODELS, NO_MODEL])
        return cls(() if model == NO_MODEL else (model,))

    @property
    def model_name(self) -> str:
        return next(iter(self.model_names), NO_MODEL)

    @property
    def models(self) -> list[Model]:
        return [open_model(MODELS[name]) for name in self.model_names]

    @property
    def descriptors(self) -> list[Descriptor]:
        return [handcrafted.DESCRIPTOR, *map(_descriptor, self.model_names)]

    @property
    def ids(self) -> list[str]:
        return [descriptor.id for descriptor in self.descriptors]

    def prepare(self) -> None:
        """Load the models now, fetching them first if need be."""
        for model in self.models:
            model.embed([])

    def features(self, pixels: Pixels) -> tuple[Features, Features]:
        """One view's vectors and leaves, exactly as the index would return them."""
        found = [descriptor.describe(pixels) for descriptor in self.descriptors]
        return (
            Features({each.descriptor: each.vector[None] for each in found}),
            Features({each.descriptor: each.leaves[None] for each in found}),
        )

    @property
    def reads_text(self) -> bool:
        return any(isinstance(model, TextModel) for model in self.models)

    def check_text(self, words: str) -> None:
        if not isinstance(words, str) or not words.strip():
            raise UsageError(f"--text needs some words; got {words!r:.80}.")
        if not self.reads_text:
            raise LookalikeError(
                f"This index's model ({self.model_name}) cannot read words. To add one that can, "
                "run: lookalike index FOLDER --model siglip2-base"
            )

    def embed_text(self, words: str) -> dict[str, Array]:
        """By the id of each model that reads words."""
        self.check_text(words)
        words = words.encode(errors="replace").decode()
        return {m.id: m.embed_text(words) for m in self.models if isinstance(m, TextModel)}


@cache
def _descriptor(name: str) -> Descriptor:
    return as_descriptor(open_model(MODELS[name]), MODELS[name].width)
