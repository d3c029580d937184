"""The descriptors of an index, together."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any, cast

import numpy as np

from lookalike.arrays import Array, Pixels
from lookalike.descriptors import handcrafted, models
from lookalike.descriptors.cards import WORDS_CARD, Card
from lookalike.descriptors.choosing import ModelChoice, choose_model
from lookalike.descriptors.features import (
    NO_LEAVES,
    Description,
    Descriptor,
    FeatureGroup,
    Features,
)
from lookalike.descriptors.models import Model, TextModel
from lookalike.descriptors.models.builtin import MODELS, NO_MODEL, WORDS, Checkpoint
from lookalike.descriptors.models.runtime import open_model
from lookalike.descriptors.outside import Outside
from lookalike.errors import LookalikeError, UsageError
from lookalike.progress import OnProgress

# A package's descriptor counts as much as an aspect of the hand-crafted one, and beside a model as
# much as the colour histogram.
PLUGIN_WEIGHT, PLUGIN_WEIGHT_BESIDE_MODEL = 1, 0.1


@dataclass(frozen=True)
class Describer:
    """The hand-crafted descriptor, the model's, and those that are added from thumbnails."""

    model: str | Card | None
    """A built-in model goes by its name. None stands for the added descriptors alone."""
    added: tuple[Card, ...] = ()
    defers: bool = False
    """The model's description is the pixels themselves, for another process to embed."""

    @classmethod
    def of(cls, model: ModelChoice) -> Describer:
        return cls(model if isinstance(model, Card) else choose_model(model))

    def adding(self, card: Card) -> Describer:
        return replace(self, added=(*self.added, card))

    @property
    def cards(self) -> list[Card]:
        if self.model is None or self.model == NO_MODEL:
            return [*self.added]
        own = Card.built_in(MODELS[self.model]) if isinstance(self.model, str) else self.model
        return [own, *self.added]

    @property
    def models(self) -> list[Model]:
        return [_model(card) for card in self.cards if not self.defers]

    @property
    def descriptors(self) -> list[Descriptor]:
        own = [_descriptor(card, self.defers) for card in self.cards]
        return [handcrafted.DESCRIPTOR, *own] if self.model else own

    @property
    def ids(self) -> list[str]:
        return [descriptor.id for descriptor in self.descriptors]

    def download(self, progress: OnProgress) -> None:
        """Get the files of the built-in models that have not been prepared yet."""
        for model in filter(None, map(_checkpoint, self.cards)):
            if not open_model(model).is_built:
                from lookalike.descriptors.models.download import obtain

                for name in reversed(model.files):  # The large one last.
                    obtain(model, name, progress)

    def prepare(self) -> None:
        """Load the models now, fetching them first if need be."""
        for model in self.models:
            model.embed([])

    def features(self, pixels: Pixels) -> tuple[Features, Features]:
        """One view's vectors and leaves, exactly as the index would return them."""
        found = [descriptor.describe(pixels) for descriptor in self.descriptors]
        return (
            Features({each.descriptor: each.vector[None] for each in found}),
            Features({each.descriptor: each.leaves[None] for each in found if each.leaves.size}),
        )

    @property
    def reads_text(self) -> bool:
        return any(card.reads_text for card in self.cards)

    def embed_text(self, words: str) -> dict[str, Array]:
        """By the id of each model that reads words."""
        check_text(words, self.reads_text)
        words = words.encode(errors="replace").decode()
        readers = [card for card in self.cards if card.reads_text]
        return {card.id: cast(TextModel, _model(card)).embed_text(words) for card in readers}


def check_text(words: Any, reads_text: bool) -> None:
    if not isinstance(words, str) or not words.strip():
        raise UsageError(f"--text needs some words; got {words!r:.80}.")
    if not reads_text:
        raise LookalikeError(
            "This index cannot be searched by words yet. To add them, with a download of "
            f"{WORDS.megabytes / 1000:.1f} GB, run: lookalike index FOLDER --words "
            "(--model siglip2-base also reads them, but replaces the index's model)"
        )


def description(card: Card, output: Array) -> Description:
    """From what the card's model gave for one image."""
    if card.kind == "descriptor":
        return Description(card.id, output.astype("<f4"), NO_LEAVES)
    return Description(card.id, *models.vector_and_leaves(output, has_patches=card.has_patches))


def _checkpoint(card: Card) -> Checkpoint | None:
    return WORDS if card.kind == "words" else MODELS[card.name] if card.kind == "built-in" else None


def _model(card: Card) -> Model:
    checkpoint = _checkpoint(card)
    return open_model(checkpoint) if checkpoint else Outside(card)


@cache
def _descriptor(card: Card, defers: bool) -> Descriptor:
    def describe(pixels: Pixels) -> Description:
        if defers:
            return Description(card.id, pixels, NO_LEAVES)
        return description(card, np.asarray(_model(card).embed([pixels])[0]))

    if card.kind == "descriptor":
        weights = PLUGIN_WEIGHT, PLUGIN_WEIGHT_BESIDE_MODEL
        group = FeatureGroup(card.name, (), card.width, 0, 0, *weights, is_optional=True)
        return Descriptor(card.name, card.id, "<f4", (group,), (), describe)
    if card.kind == "words":
        group = models.words_group(card.name, card.width)
        return Descriptor(card.name, card.id, "i1", (group,), (), describe)
    embedding = models.neural_group("embedding", card.width, 1)
    if card.reads_text:
        embedding = replace(embedding, aspects=(*embedding.aspects, WORDS_CARD.name))
    patches = models.neural_group("patches", card.width, models.PATCH_WEIGHT)
    name = card.name if card.kind in ("built-in", "package") else "model"
    if not card.has_patches:
        return Descriptor(name, card.id, "i1", (embedding,), (), describe)
    return Descriptor(name, card.id, "i1", (embedding, patches), (embedding,), describe)
