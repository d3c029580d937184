"""The names that ``--by`` takes, and the feature groups that each one selects."""

from lookalike.descriptors import handcrafted
from lookalike.descriptors.cards import WORDS_CARD
from lookalike.descriptors.features import Descriptor, FeatureGroup
from lookalike.descriptors.models.builtin import MODELS
from lookalike.descriptors.outside import registered
from lookalike.errors import UsageError

ASPECTS = ("all", "subject", "color", "shape", "texture", "paper")
NAMES = (
    *ASPECTS,
    *(group.name for group in handcrafted.DESCRIPTOR.groups),
    handcrafted.DESCRIPTOR.name,
    *("model", "embedding", "patches", WORDS_CARD.name),
    *MODELS,
)
"""The terms of ``--by``, less those that packages register."""


def terms(by: str) -> set[str]:
    """The names in a sum such as ``color+wavelets``."""
    return {term.strip() for term in by.split("+")} if isinstance(by, str) else {repr(by)}


def check_by(by: str) -> None:
    """Refuse a name that no index could know."""
    if unknown := terms(by) - {*NAMES}:
        names = [*NAMES, *registered("descriptor"), *registered("package")]
        if unknown := unknown - {*names}:
            raise UsageError(
                f"by takes a name, or a sum such as color+wavelets, and {min(unknown)!r:.80} "
                f"is not one of {', '.join(map(repr, names))}."
            )


def selected(descriptor: Descriptor, term: str, *, leaves: bool) -> list[FeatureGroup]:
    is_named = term == descriptor.name or (term == "model" and descriptor.is_model)
    groups = descriptor.leaf_groups if leaves else descriptor.groups
    return [group for group in groups if is_named or group.serves(term)]


def refusal(descriptors: list[Descriptor], term: str) -> str:
    """Why a term selects nothing."""
    check_by(term)
    if owners := [each for each in descriptors if selected(each, term, leaves=False)]:
        what = "a model without patch tokens" if owners[0].is_model else "for whole images"
        return f"--by {term} is {what}, so it cannot compare regions."
    if term == "words":
        return "--by words needs words. Run: lookalike index FOLDER --words"
    if term in registered("descriptor"):
        return f"--by {term} needs that descriptor. Run: lookalike index FOLDER --descriptor {term}"
    if term == "patches" and any(each.is_model for each in descriptors):
        return "--by patches needs a model with patch tokens, and this index's has none."
    if term in ("subject", "model", "embedding", "patches"):
        return f"--by {term} needs a model. Run: lookalike index FOLDER --model dinov2-small"
    return f"--by {term} needs that model. Run: lookalike index FOLDER --model {term}"


def unserved(descriptors: list[Descriptor], by: str, *, leaves: bool) -> list[str]:
    """The terms that select nothing."""
    return sorted(
        t for t in terms(by) if not any(selected(d, t, leaves=leaves) for d in descriptors)
    )
