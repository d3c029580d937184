"""What an index remembers: its roots, model, added descriptors, tile size and exclusions."""

import json
import os
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from lookalike.descriptors.cards import WITHOUT_PATCHES, WORDS_CARD, Card
from lookalike.descriptors.choosing import ModelChoice, choose_descriptors, choose_model
from lookalike.descriptors.describer import Describer
from lookalike.descriptors.models.builtin import DEFAULT_MODEL
from lookalike.images.walk import covers, is_passed_over, under

IN_SCOPE = "root = :root AND path >= :low AND path < :high"  # "0" is the byte after "/".


@dataclass(frozen=True)
class Root:
    id: int
    path: Path
    exclude: tuple[str, ...] = ()
    """Globs for this root alone, which came with an index that was taken over."""
    former: str = ""
    """Where it was before it was last relocated."""

    def prefix_of(self, folder: Path) -> str | None:
        """The folder's relative path, with a final ``/``; None if a walk would not lead there."""
        if not folder.is_relative_to(self.path):
            return None
        names = folder.relative_to(self.path).parts
        return None if is_passed_over(self.path, names) else "".join(f"{name}/" for name in names)


@dataclass(frozen=True)
class Scope:
    """A root, or the subfolder of it that ``prefix`` names."""

    root: Root
    prefix: str = ""

    @property
    def bounds(self) -> dict[str, int | bytes]:
        """The parameters of `IN_SCOPE`."""
        low = os.fsencode(self.prefix)
        return {"root": self.root.id, "low": low, "high": low[:-1] + b"0" if low else b"\xff" * 256}


@dataclass(frozen=True)
class Settings:
    model: str | Card = DEFAULT_MODEL
    tile: int = 0
    exclude: tuple[str, ...] = ()
    roots: tuple[Root, ...] = ()
    words: bool = False
    descriptors: tuple[Card, ...] = ()
    """Those that packages register."""

    @classmethod
    def from_json(cls, text: str | bytes) -> Settings:
        values = json.loads(text)
        roots = tuple(
            Root(r["id"], Path(r["path"]), tuple(r.get("exclude", ())), r.get("former", ""))
            for r in values["roots"]
        )
        model, words = Card.or_name(values["model"]), values.get("words", False)
        descriptors = tuple(map(Card.from_json, values.get("descriptors", ())))
        return cls(model, values["tile"], tuple(values["exclude"]), roots, words, descriptors)

    def to_json(self) -> str:
        return json.dumps(asdict(self), default=str)

    @property
    def describer(self) -> Describer:
        """What describes the files. It has none of the `added`."""
        return Describer.of(self.model)

    @property
    def added(self) -> tuple[Card, ...]:
        """What describes the thumbnails. A model that reads words needs no second one for them."""
        return (WORDS_CARD,) * (self.words and not self.describer.reads_text) + self.descriptors

    @property
    def reads_text(self) -> bool:
        return self.words or self.describer.reads_text

    def would_read_text(self, model: ModelChoice | None) -> bool:
        return replace(self, model=choose_model(model, self.model)).reads_text

    @property
    def lacks(self) -> tuple[str, ...]:
        return () if all(card.has_patches for card in self.describer.cards) else WITHOUT_PATCHES

    def described_like(self, other: Settings) -> Settings:
        return replace(self, model=other.model, words=other.words, descriptors=other.descriptors)

    def choosing(
        self, model: ModelChoice | None, words: bool | None, descriptors: Iterable[str] | None
    ) -> Settings:
        """With what is given, and for each None what it has."""
        if (chosen := choose_model(model, self.model)) != self.model and isinstance(chosen, Card):
            chosen.warn_of_lacks()
        return replace(
            self,
            model=chosen,
            words=self.words if words is None else bool(words),
            descriptors=self.descriptors
            if descriptors is None
            else choose_descriptors(descriptors),
        )

    @property
    def paths(self) -> list[Path]:
        return [root.path for root in self.roots]

    def scope_of(self, folder: Path) -> Scope | None:
        """The folder as a part of the innermost root that holds it."""
        for root in sorted(self.roots, key=lambda root: -len(root.path.parts)):
            if (prefix := root.prefix_of(folder)) is not None:
                return Scope(root, prefix)
        return None

    def covers(self, folder: Path) -> bool:
        """Whether an update lists this folder."""
        if not (scope := self.scope_of(folder)) or not scope.prefix:
            return bool(scope)
        return not covers(self.exclude + scope.root.exclude, scope.prefix[:-1])

    def with_roots(self, roots: Iterable[Root]) -> Settings:
        """With these as its roots, less any that another covers. A new one has the id 0."""
        roots, kept = list(roots), replace(self, roots=())
        last = max((root.id for root in (*self.roots, *roots)), default=0)
        for root in sorted(roots, key=lambda root: len(root.path.parts)):
            others = kept.roots
            if kept.covers(root.path) and (scope := kept.scope_of(root.path)):
                inherited = under(scope.prefix, root.exclude) if scope.prefix else root.exclude
                others = tuple(other for other in others if other != scope.root)
                root = replace(
                    scope.root, exclude=(*dict.fromkeys(scope.root.exclude + inherited),)
                )
            elif not root.id:
                root = replace(root, id=(last := last + 1))
            kept = replace(kept, roots=(*others, root))
        return replace(kept, roots=tuple(sorted(kept.roots, key=lambda root: root.id)))
