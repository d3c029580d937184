"""A category's precision and recall, given only where the labels can support them."""

from dataclasses import replace

import numpy as np

from lookalike.arrays import Array
from lookalike.categories import spot_check
from lookalike.categories.evidence import Evidence
from lookalike.categories.spot_check import Estimate, Stratum
from lookalike.results import Quality

# Cross-validation needs this many right images, and as many wrong ones.
LEAST_TO_MEASURE = 5
# The normal quantile of a 90% interval.
Z = 1.645


def unmeasured(evidence: Evidence, note: str | None = None) -> Quality:
    right = sum(label.positive for label in evidence.labels)
    note = note or (
        "Not measured: labels that were picked, from the top of a search or by hand, cannot show "
        "what it misses or wrongly accepts. A spot check can."
    )
    wrong = len(evidence.labels) - right
    return Quality(evidence.name, right, wrong, None, None, note=evidence.need or note)


def cross_validated(evidence: Evidence, right: Array, wrong: Array) -> Quality:
    """From whether each right and each wrong image was accepted while it was held out."""
    found, accepted = int(right.sum()), int(right.sum() + wrong.sum())
    note = "Cross-validated, since nearly every image is labelled. It holds for images like these."
    figures = _wilson(found, accepted), _wilson(found, len(right))
    return replace(_measured(evidence, *figures, note), negatives=len(wrong))


def spot_checked(evidence: Evidence, strata: list[Stratum]) -> Quality:
    drawn = [item for stratum in strata for item in stratum.drawn]
    if left := sum(item not in evidence.verdicts for item in drawn):
        note = f"Not measured yet: {left} of the spot check's {len(drawn)} images need a label."
        return unmeasured(evidence, note)
    members = {item for item in drawn if evidence.verdicts[item]}
    note = f"From a spot check of {len(drawn)} images, for the images that had no label."
    note += " It counts images, not boxes." * evidence.has_boxes
    note += " None of them was a member." * (not members)
    return _measured(evidence, *spot_check.estimate(strata, members), note)


def _measured(
    evidence: Evidence, precision: Estimate | None, recall: Estimate | None, note: str
) -> Quality:
    return replace(
        unmeasured(evidence, note),
        precision=precision.value if precision else None,
        recall=recall.value if recall else None,
        precision_interval=precision.interval if precision else None,
        recall_interval=recall.interval if recall else None,
    )


def _wilson(successes: int, trials: int) -> Estimate | None:
    if not trials:
        return None
    centre = (successes + Z**2 / 2) / (trials + Z**2)
    spread = Z * np.sqrt(successes * (trials - successes) / trials + Z**2 / 4) / (trials + Z**2)
    return Estimate.of(successes / trials, centre - spread, centre + spread)
