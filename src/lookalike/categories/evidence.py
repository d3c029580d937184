"""What each category is learnt from, and whether that is enough."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from blake3 import blake3

from lookalike.arrays import Array
from lookalike.store.labels import StoredLabel

LEAST_LABELS = 2
# With this many right labels each, categories serve as wrong examples for one another.
ESTABLISHED = 10
# Labels on this share of a collection cannot have been picked from the top of a search.
EXHAUSTIVE = 0.8


@dataclass(frozen=True, eq=False)
class Evidence:
    name: str
    labels: list[StoredLabel]
    rivals: list[Array] = field(default_factory=list)
    """The right items of other categories that may exclude this one."""
    is_exhaustive: bool = False
    """Nearly every image is labelled right or wrong, here or by being in a rival."""
    held_out: frozenset[int] = frozenset()
    """The items of a spot check. Their labels measure the model, so they must not train it."""

    @cached_property
    def training(self) -> list[StoredLabel]:
        return [label for label in self.labels if label.view not in self.held_out]

    @cached_property
    def has_boxes(self) -> bool:
        return sum(bool(label.box) and label.positive for label in self.training) >= LEAST_LABELS

    @cached_property
    def right(self) -> Array:
        return _items([label for label in self.training if label.positive])

    @cached_property
    def wrong(self) -> Array:
        """A wrong box says nothing of the rest of its image."""
        whole = _items([label for label in self.training if not label.positive and not label.box])
        return whole[~np.isin(whole, self.right)]

    @property
    def need(self) -> str | None:
        """What it lacks before it can be learnt."""
        if self.has_boxes or len(self.right) >= LEAST_LABELS:
            return None
        return (
            f"{self.name!r} has {len(self.right)} of the {LEAST_LABELS} right examples that a "
            "category needs. Label more."
        )

    @cached_property
    def verdicts(self) -> dict[int, bool]:
        """For each item that the user has judged, held out or not, whether it is a member."""
        wrong = {label.view: False for label in self.labels if not label.positive and not label.box}
        return wrong | {label.view: True for label in self.labels if label.positive}

    def signature(self, *context: object) -> str:
        """Changes whenever training would be given something else."""
        own = sorted((label.key[1:], label.positive) for label in self.training)
        digest = blake3(repr((own, self.is_exhaustive, context)).encode())
        for items in sorted(rival.tobytes() for rival in self.rivals):
            digest.update(items)
        return digest.hexdigest(16)


def gather_evidence(
    labels: Sequence[StoredLabel], held_out: dict[str, frozenset[int]], images: int
) -> dict[str, Evidence]:
    """By category. ``images`` is the size of the collection.

    Categories of images that share one are not rivals. Categories of boxes may share images.
    """
    by_name = defaultdict(list)
    for label in labels:
        by_name[label.category].append(label)
    alone = [
        Evidence(name, own, held_out=held_out.get(name, frozenset()))
        for name, own in sorted(by_name.items())
    ]
    members = {each.name: set(each.right.tolist()) for each in alone}
    found = {}
    for own in alone:
        others = [
            other.right
            for other in alone
            if other is not own
            and other.has_boxes == own.has_boxes
            and (own.has_boxes or members[own.name].isdisjoint(members[other.name]))
        ]
        judged = len(np.unique(np.concatenate([own.right, own.wrong, *others])))
        is_exhaustive = not own.has_boxes and judged >= max(EXHAUSTIVE * images, len(own.right) + 1)
        if not is_exhaustive:
            others = [items for items in others if min(len(items), len(own.right)) >= ESTABLISHED]
        found[own.name] = replace(own, rivals=others, is_exhaustive=is_exhaustive)
    return found


def _items(labels: list[StoredLabel]) -> Array:
    """Each once, in an order that is unrelated to their looks, and the same in any index."""
    ordered = sorted(labels, key=lambda label: label.item)
    return np.array(list(dict.fromkeys(label.view for label in ordered)), np.int64)
