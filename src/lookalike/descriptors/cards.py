"""What an index remembers of a model or an added descriptor, so that it opens without them."""

import re
import warnings
from dataclasses import dataclass
from typing import Any, Literal

from blake3 import blake3

from lookalike.descriptors.models.builtin import TOKENIZER, WORDS, Checkpoint
from lookalike.errors import LookalikeWarning

type Kind = Literal["built-in", "words", "file", "package", "object", "descriptor"]
WITHOUT_PATCHES = ("regions", "categories of boxes", "locate", "crops among duplicates")
"""What a model without patch tokens leaves to the hand-crafted descriptors."""


@dataclass(frozen=True)
class Card:
    kind: Kind
    name: str
    """What the user calls it: a name, a file's path, or an object's id."""
    id: str
    """Of its descriptor."""
    width: int
    has_patches: bool = False
    reads_text: bool = False
    size: tuple[int, int] | None = None
    """A file's input, as width and height."""
    normalize: str = ""
    files: tuple[str, ...] = ()
    """Those beside an ONNX file that hold its numbers."""

    @classmethod
    def built_in(cls, model: Checkpoint) -> Card:
        reads_text = TOKENIZER in model.files
        return cls("built-in", model.name, model.version, model.width, True, reads_text)

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Card:
        fields: dict[str, Any] = {k: tuple(v) if type(v) is list else v for k, v in values.items()}
        if not re.fullmatch("[a-z0-9-]+", fields["id"]):  # It goes into the names of files.
            raise ValueError(f"{fields['id']!r} is no id.")
        return cls(**fields)

    @classmethod
    def or_name(cls, saved: str | dict[str, Any]) -> str | Card:
        """A built-in model is saved as its name."""
        return saved if isinstance(saved, str) else cls.from_json(saved)

    def __str__(self) -> str:
        return self.name

    def warn_of_lacks(self) -> None:
        if not self.has_patches:
            warnings.warn(
                f"{self} gives no patch tokens, so these use only color, shape and texture: "
                f"{', '.join(WITHOUT_PATCHES)}.",
                LookalikeWarning,
                stacklevel=2,
            )


WORDS_CARD = Card("words", "words", WORDS.version, WORDS.width, reads_text=True)


def safe_id(name: str, *version: object) -> str:
    """One that fits in a file's name, and that no built-in descriptor has."""
    digest = blake3(ascii([name, *version]).encode()).hexdigest(6)
    return f"{re.sub('[^a-z0-9]+', '-', name.lower())[:30].strip('-')}-{digest}"
