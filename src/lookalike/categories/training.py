"""Training the paper's SVM, with every choice made by cross-validation on its training rows."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.svm import SVC

from lookalike.arrays import Array, places_in_group
from lookalike.categories import quality
from lookalike.categories.classifier import KERNELS, SCALINGS, Classifier, Kernel
from lookalike.categories.evidence import Evidence
from lookalike.categories.training_set import MOST_ROWS, TrainingSet, training_set
from lookalike.errors import require_choice
from lookalike.results import Quality
from lookalike.vectors.corpus import Corpus

FOLDS = 5
C_VALUES = (10.0, 1.0, 100.0)
# Settings are compared on at most this many categories and rows, to C the time.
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


def train(evidence: Sequence[Evidence], corpus: Corpus, *, kernel: str, by: str) -> Classifier:
    """One machine for each of these categories of whole images, against the rest."""
    require_choice("kernel", kernel, KERNELS)
    labels = [e for each in evidence for e in each.training if e.positive or not e.box]
    data, selection = training_set(labels, corpus.whole), corpus.selection(by)
    by_name = {each.name: each for each in evidence}
    values, folds = selection.gather(data.features), _folds(data)
    categories = range(len(data.names))
    rows = np.sort(np.random.default_rng(0).permutation(len(values))[:TUNING_ROWS])
    sample = replace(data, belongs=data.belongs[rows], weights=data.weights[rows])

    def score(scaling: str, parameter: float, C: float) -> float:
        some = values[rows]
        gram = Kernel.fit(kernel, parameter, scaling, selection, some)(some, some)
        tuned = categories[:: math.ceil(len(categories) / TUNING_CATEGORIES)]
        decisions = {c: _held_out(gram, sample, c, folds[rows] % 3, C) for c in tuned}
        return fmean(_average_precision(decisions[c], sample, c) for c in tuned)

    with config_context(assume_finite=True, skip_parameter_validation=True):
        scaling, parameter, C = _tuned(score, [list(SCALINGS), KERNELS[kernel], C_VALUES])
        fitted = Kernel.fit(kernel, parameter, scaling, selection, values)
        gram = fitted(values, values)
        machines = [_fit(gram, data, c, np.ones(len(gram), bool), C) for c in categories]
        held_out = [_held_out(gram, data, c, folds, C) for c in categories]

    thresholds = [_choose_threshold(held_out[c], data, c) for c in categories]
    weights = np.stack([weights for weights, _ in machines], axis=1)
    support = weights.any(axis=1)
    return Classifier(
        [
            _quality(by_name[data.names[c]], held_out[c] >= thresholds[c], data, c)
            for c in categories
        ],
        by,
        False,
        fitted,
        values[support],
        weights[support],
        np.array([bias for _, bias in machines], np.float32),
        np.array(thresholds, np.float32),
    )


def _tuned(score: Callable[..., float], choices: list[Sequence[Any]]) -> list[Any]:
    """Start from the first option of each choice, and try the others one choice at a time."""
    setting = [options[0] for options in choices]
    record = score(*setting)
    for place, options in enumerate(choices):
        for option in options[1:]:
            trial = [*setting[:place], option, *setting[place + 1 :]]
            enough = record + WORTHWHILE * (1 - record)
            if record < NEARLY_PERFECT and (result := score(*trial)) > enough:
                setting, record = trial, result
    return setting


def _folds(data: TrainingSet) -> Array:
    """Deal each category's rows out in turn."""
    kinds = np.where((data.weights == 1).any(axis=1), -1, 0)
    rows, categories = np.nonzero(data.belongs)
    kinds[rows] = categories + 1
    return places_in_group(kinds) % FOLDS


def _fit(
    gram: Array, data: TrainingSet, category: int, rows: Array, C: float
) -> tuple[Array, float]:
    """One category against the rest: each row's weight in the decision value, and its bias."""
    used = np.flatnonzero(rows & (data.weights[:, category] > 0))
    belongs, weights = data.belongs[used, category], np.zeros(len(gram), np.float32)
    if belongs.all() or not belongs.any():
        return weights, 1.0 if belongs.any() else -1.0
    machine = SVC(kernel="precomputed", C=C)
    machine.fit(gram[used][:, used], belongs, data.weights[used, category])
    weights[used[machine.support_]] = machine.dual_coef_[0]
    return weights, float(machine.intercept_[0])


def _held_out(gram: Array, data: TrainingSet, category: int, folds: Array, C: float) -> Array:
    decisions = np.zeros(len(gram))
    for fold in set(folds.tolist()):
        weights, bias = _fit(gram, data, category, folds != fold, C)
        decisions[folds == fold] = (gram @ weights + bias)[folds == fold]
    return decisions


def _average_precision(decisions: Array, data: TrainingSet, category: int) -> float:
    order = np.argsort(-decisions)
    belongs, weights = data.belongs[order, category], data.weights[order, category]
    precision = np.cumsum(belongs * weights) / np.cumsum(weights).clip(1e-9)
    return float(precision[belongs].sum() / max(1, belongs.sum()))


def _choose_threshold(decisions: Array, data: TrainingSet, category: int) -> float:
    """A category's threshold, from held-out decisions.

    The threshold is the one with the best F1, raised to just below where the members lie. The gap
    between members and known negatives is where images of unknown kinds fall.
    """
    weights, belongs = data.weights[:, category], data.belongs[:, category]
    order = np.flatnonzero(weights > 0)
    order = order[np.argsort(-decisions[order])]
    f1 = np.cumsum(belongs[order]) / (np.cumsum(weights[order]) + belongs.sum())
    balanced = decisions[order[f1.argmax() :][:2]].mean()
    members = decisions[belongs]
    margin = DEVIATIONS * members.std(ddof=1)
    return float(max(balanced, min(members.mean() - margin, HIGHEST_THRESHOLD)))


def _quality(evidence: Evidence, accepted: Array, data: TrainingSet, category: int) -> Quality:
    belongs, is_known = data.belongs[:, category], data.weights[:, category] == 1
    right, wrong = accepted[belongs], accepted[is_known & ~belongs]
    # A sample of the labels has other shares of each category than the collection has.
    is_whole = len(right) == len(evidence.right) and len(accepted) < MOST_ROWS
    if (
        evidence.is_exhaustive
        and is_whole
        and min(len(right), len(wrong)) >= quality.LEAST_TO_MEASURE
    ):
        return quality.cross_validated(evidence, right, wrong)
    return quality.unmeasured(evidence)
