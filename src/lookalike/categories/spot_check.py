"""Precision and recall on a collection, from a random sample that is stratified by score."""

from dataclasses import dataclass

import numpy as np

from lookalike.arrays import Array

CONFIDENCE = 0.9
# The accepted images' share of a sample. The rest looks for members among the rejected ones.
ACCEPTED_SHARE = 0.4
# Each stratum of rejected images is this many times as large as the one before it.
GROWTH = 3
# An interval's upper end expects no mistakes but those seen. Its lower end expects some in every
# stratum (the Jeffreys prior), though this much fewer after each rejected one that shows none.
# Otherwise a million images with no member in their sample would seem to hold thousands.
JEFFREYS, DECAY = 0.5, 0.45
DRAWS = 4000


@dataclass(frozen=True)
class Stratum:
    is_accepted: bool
    size: int
    drawn: list[int]
    """Places in the scores that were given to `draw`, or the items at those places."""


@dataclass(frozen=True)
class Estimate:
    value: float
    interval: tuple[float, float]

    @classmethod
    def of(cls, value: float, low: float, high: float) -> Estimate:
        """The interval is rounded outward."""
        ends = np.floor(round(100 * low, 6)) / 100, np.ceil(round(100 * high, 6)) / 100
        return cls(round(float(value), 3), (float(ends[0]), float(ends[1])))


def draw(scores: Array, count: int, random: np.random.Generator) -> list[Stratum]:
    """Two strata of accepted images, then ever larger ones of rejected images, each sampled."""
    order, accepted = np.argsort(-scores, kind="stable"), int(np.count_nonzero(scores >= 0.5))
    edges, step = [0, 2 * accepted // 3, accepted], max(accepted // 2, count // 6)
    while edges[-1] < len(order):
        edges.append(min(len(order), edges[-1] + step))
        step *= GROWTH
    ends = np.unique(edges)
    sizes, is_accepted = np.diff(ends), ends[1:] <= accepted
    depths = np.cumsum(~is_accepted)
    shares = np.where(is_accepted, 1, 1 / np.sqrt(depths.clip(1)))
    for side, share in (is_accepted, ACCEPTED_SHARE), (~is_accepted, 1 - ACCEPTED_SHARE):
        shares[side] *= share / max(shares[side].sum(), 1e-9)
    counts = np.zeros(len(sizes), int)
    for _ in range(min(count, len(order))):  # Each goes to the stratum that is furthest behind.
        counts[np.where(counts < sizes, counts / shares, np.inf).argmin()] += 1
    return [
        Stratum(bool(side), int(size), random.choice(order[end - size : end], n, False).tolist())
        for side, size, end, n in zip(is_accepted, sizes, ends[1:], counts, strict=True)
    ]


def estimate(strata: list[Stratum], members: set[int]) -> tuple[Estimate | None, Estimate | None]:
    """Precision and recall, given the drawn images that are ``members``.

    Each stratum's unmarked members are simulated from its beta-binomial posterior. A figure is None
    if nothing is accepted, or if the sample holds no member.
    """
    accepted = sum(stratum.size for stratum in strata if stratum.is_accepted)
    (few, most), (many, fewest) = (_simulate(strata, members, hope) for hope in (False, True))
    return (
        _summary(few / accepted, many / accepted) if accepted else None,
        _summary(few / (few + most), many / (many + fewest)) if members else None,
    )


def _simulate(strata: list[Stratum], members: set[int], is_hopeful: bool) -> tuple[Array, Array]:
    """Draws of how many members are accepted, and how many rejected."""
    random, mistakes = np.random.default_rng(0), 1e-6 if is_hopeful else JEFFREYS
    found, missed = np.zeros(DRAWS), np.zeros(DRAWS)
    for stratum in strata:
        marked, right = len(stratum.drawn), len(members.intersection(stratum.drawn))
        prior = (JEFFREYS, mistakes) if stratum.is_accepted else (mistakes, JEFFREYS)
        shares = random.beta(right + prior[0], marked - right + prior[1], DRAWS)
        total = found if stratum.is_accepted else missed
        total += right + random.binomial(stratum.size - marked, shares)
        mistakes *= 1 if stratum.is_accepted or right else DECAY
    return found, missed


def _summary(cautious: Array, hopeful: Array) -> Estimate:
    low, high = (
        np.quantile(cautious, (1 - CONFIDENCE) / 2),
        np.quantile(hopeful, (1 + CONFIDENCE) / 2),
    )
    return Estimate.of(np.median(cautious), low, high)
