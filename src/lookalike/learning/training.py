"""Training a classifier, with every choice made by cross-validation on its training rows."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.svm import SVC

from lookalike.arrays import Array, places_in_group
from lookalike.descriptors.description import Features
from lookalike.errors import require_choice
from lookalike.learning.classifier import Classifier, Quality
from lookalike.learning.kernels import KERNELS, SCALINGS, Kernel
from lookalike.search.blocks import choose_blocks, gather

FOLDS = 5
BOUNDS = (10.0, 1.0, 100.0)
# Settings are compared on at most this many categories and rows, to bound the time.
TUNING_CATEGORIES, TUNING_ROWS = 12, 1500
# A setting replaces the usual one only if it removes this share of the remaining error, because
# smaller gains on a few hundred rows are mostly luck.
WORTHWHILE = 0.1
NEARLY_PERFECT = 0.995
# A category accepts down to this many deviations below its held-out members' mean. More accepts
# more of its own images, and more of kinds that it has never been shown.
DEVIATIONS = 1.4
# However tight its members, a category accepts this decision value, just past the SVM's boundary.
HIGHEST_THRESHOLD = 0.1


@dataclass(frozen=True)
class Lessons:
    """Rows to learn from. The arrays have a column for each category."""

    names: list[str]
    features: Features
    groups: Array
    """Rows of one group, such as the windows of one image, are held out together."""
    belongs: Array
    weights: Array
    """1 for what the user said, less for what is only likely, 0 for what is unknown."""


def train(
    lessons: Lessons, *, kernel: str, by: str, regions: bool, neural_width: int
) -> Classifier:
    require_choice("kernel", kernel, KERNELS)
    blocks = choose_blocks(by, neural_width, regions=regions)
    values, folds = gather(lessons.features, blocks), _folds(lessons)
    categories = range(len(lessons.names))
    rows = np.sort(np.random.default_rng(0).permutation(len(values))[:TUNING_ROWS])
    sample = replace(lessons, belongs=lessons.belongs[rows], weights=lessons.weights[rows])

    def merit(scaling: str, parameter: float, bound: float) -> float:
        some = values[rows]
        gram = Kernel.fit(kernel, parameter, scaling, blocks, some)(some, some)
        tuned = categories[:: math.ceil(len(categories) / TUNING_CATEGORIES)]
        decisions = {c: _held_out(gram, sample, c, folds[rows] % 3, bound) for c in tuned}
        return fmean(_average_precision(decisions[c], sample, c) for c in tuned)

    with config_context(assume_finite=True, skip_parameter_validation=True):
        scaling, parameter, bound = _tuned(merit, [list(SCALINGS), KERNELS[kernel], BOUNDS])
        fitted = Kernel.fit(kernel, parameter, scaling, blocks, values)
        gram = fitted(values, values)
        machines = [_fit(gram, lessons, c, np.ones(len(gram), bool), bound) for c in categories]
        verdicts = [
            _judge(_held_out(gram, lessons, c, folds, bound), lessons, c) for c in categories
        ]

    weights = np.stack([weights for weights, _ in machines], axis=1)
    support = weights.any(axis=1)
    return Classifier(
        [quality for _, quality in verdicts],
        by,
        regions,
        neural_width,
        scaling,
        bound,
        fitted,
        values[support],
        weights[support],
        np.array([bias for _, bias in machines], np.float32),
        np.array([threshold for threshold, _ in verdicts], np.float32),
    )


def _tuned(merit: Callable[..., float], choices: list[Sequence[Any]]) -> list[Any]:
    """Start from the first option of each choice, and try the others one choice at a time."""
    setting = [options[0] for options in choices]
    record = merit(*setting)
    for place, options in enumerate(choices):
        for option in options[1:]:
            trial = [*setting[:place], option, *setting[place + 1 :]]
            enough = record + WORTHWHILE * (1 - record)
            if record < NEARLY_PERFECT and (result := merit(*trial)) > enough:
                setting, record = trial, result
    return setting


def _folds(lessons: Lessons) -> Array:
    """Deal each category's groups out in turn."""
    groups, of_row = np.unique(lessons.groups, return_inverse=True)
    kinds = np.zeros(len(groups), np.int64)
    rows, categories = np.nonzero(lessons.belongs)
    kinds[of_row[rows]] = categories + 1
    kinds[of_row[(lessons.weights == 1).any(axis=1) & (kinds[of_row] == 0)]] = -1
    return (places_in_group(kinds) % FOLDS)[of_row]


def _fit(
    gram: Array, lessons: Lessons, category: int, rows: Array, bound: float
) -> tuple[Array, float]:
    """One category against the rest: each row's weight in the decision value, and its bias."""
    used = np.flatnonzero(rows & (lessons.weights[:, category] > 0))
    belongs, weights = lessons.belongs[used, category], np.zeros(len(gram), np.float32)
    if belongs.all() or not belongs.any():
        return weights, 1.0 if belongs.any() else -1.0
    machine = SVC(kernel="precomputed", C=bound)
    machine.fit(gram[used][:, used], belongs, lessons.weights[used, category])
    weights[used[machine.support_]] = machine.dual_coef_[0]
    return weights, float(machine.intercept_[0])


def _held_out(gram: Array, lessons: Lessons, category: int, folds: Array, bound: float) -> Array:
    decisions = np.zeros(len(gram))
    for fold in set(folds.tolist()):
        weights, bias = _fit(gram, lessons, category, folds != fold, bound)
        decisions[folds == fold] = (gram @ weights + bias)[folds == fold]
    return decisions


def _average_precision(decisions: Array, lessons: Lessons, category: int) -> float:
    order = np.argsort(-decisions)
    belongs, weights = lessons.belongs[order, category], lessons.weights[order, category]
    precision = np.cumsum(belongs * weights) / np.cumsum(weights).clip(1e-9)
    return float(precision[belongs].sum() / max(1, belongs.sum()))


def _judge(decisions: Array, lessons: Lessons, category: int) -> tuple[float, Quality]:
    """A category's threshold, and its precision and recall there, from held-out decisions.

    The threshold is the one with the best F1, raised to just below where the members lie. The gap
    between members and known negatives is where images of unknown kinds fall.
    """
    weights, belongs = lessons.weights[:, category], lessons.belongs[:, category]
    order = np.flatnonzero(weights > 0)
    order = order[np.argsort(-decisions[order])]
    f1 = np.cumsum(belongs[order]) / (np.cumsum(weights[order]) + belongs.sum())
    balanced = decisions[order[f1.argmax() :][:2]].mean()
    members = decisions[belongs]
    margin = DEVIATIONS * members.std(ddof=1)
    threshold = float(max(balanced, min(members.mean() - margin, HIGHEST_THRESHOLD)))

    accepted, known = decisions >= threshold, weights == 1
    right = int(np.count_nonzero(accepted & belongs))
    return threshold, Quality(
        lessons.names[category],
        len(members),
        int(np.count_nonzero(known & ~belongs)),
        right / max(1, int(np.count_nonzero(accepted & known))),
        right / len(members),
    )
