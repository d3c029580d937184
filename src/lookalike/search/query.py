"""What a search is asked."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

from lookalike.arrays import Array
from lookalike.descriptors.description import LEAVES, Features
from lookalike.errors import require_choice
from lookalike.images.box import Box
from lookalike.search.blocks import ASPECTS

if TYPE_CHECKING:
    from lookalike.images.decode import Source

METHODS = ("auto", "nearest", "svm", "quiptree")


def check_choices(by: str, method: str) -> None:
    require_choice("by", by, ASPECTS)
    require_choice("method", method, METHODS)


@dataclass(frozen=True)
class Region:
    """A part of an image: ``(x, y, width, height)``, in pixels of the upright original."""

    image: "Source"
    box: tuple[int, int, int, int]


@dataclass(frozen=True)
class Example:
    """An image or a region of one, described."""

    features: Features
    """One row, of the whole image."""
    leaves: Features
    window: Features
    """One row, of the region, or of the whole image seen as a region."""
    size: tuple[int, int]
    box: Box | None = None
    cells: int = LEAVES
    """How many leaves the region covers."""
    content: int | None = None
    """Set if the image is in the index."""


@dataclass(frozen=True)
class Query:
    like: list[Example]
    unlike: list[Example] = field(default_factory=list)
    text: Array | None = None
    by: str = "all"
    method: str = "auto"
    top: int = 20
    pattern: bool = False
    """Compare the whole of each example with the parts of other images."""

    @property
    def wants_regions(self) -> bool:
        return self.pattern or any(example.box for example in self.like + self.unlike)


class Scorer(Protocol):
    """What examples become: directions in which to look, and a verdict on what is found there."""

    @property
    def directions(self) -> Array: ...

    def score(self, vectors: Array) -> Array: ...
