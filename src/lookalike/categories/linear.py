"""The model of a category of whole images: a linear SVM on its labels and on pseudo-labels.

The sweep cut says which unlabelled images belong, but only within one graph. The SVM learns that
answer, so the category is a single direction: quick on any number of images, and valid elsewhere.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from lookalike.arrays import Array, best, sigmoid, unit
from lookalike.categories.sweep_cut import find_members

# The graph holds the images nearest to a category and an even sample of the others. Its time grows
# with the cube of their number.
NEAREST, FARTHER = 800, 200
# A category that fills half of the nearest images is cut again, in a sample this much thinner.
THINNING = 6
# The graph takes this many right labels and as many wrong ones. The SVM takes all.
GRAPH_LABELS = 150
# The SVM's C for a label, and for a pseudo-label. Less of the latter smooths the cut more.
LABEL_C, PSEUDO_C = 10.0, 0.06
# Newton's method settles in about five. The limit guards against two sets of rows taking turns.
MOST_STEPS = 30
# How far the threshold may move from the SVM's own boundary.
MOST_SHIFT, FOLDS = 0.5, 4
# How steeply scores rise with the decision value, whose margin runs from -1 to 1.
STEEPNESS = 4


@dataclass(frozen=True, eq=False)
class LinearModel:
    weights: Array
    bias: Array

    def score(self, vectors: Array) -> Array:
        """From 0 to 1. Members reach 0.5."""
        return sigmoid(STEEPNESS * (vectors @ self.weights + self.bias))


def fit_linear(
    right: Array, wrong: Array, unrelated: Array, samples: Iterable[Array]
) -> LinearModel:
    """Learn a category from unit vectors.

    ``samples`` are of the unlabelled images: first all of them, and then each `THINNING` times
    thinner, and every one as `graph_nodes` reduces it. With none, the labels alone decide.
    ``unrelated`` is the vector to expect of an image unlike any in the collection.
    """
    spread = right[np.linspace(0, len(right) - 1, min(len(right), GRAPH_LABELS)).astype(int)]
    hardest = wrong[best(wrong @ right.mean(axis=0), GRAPH_LABELS)]
    unlabelled, is_member = right[:0], np.zeros(0, bool)
    for unlabelled in samples:
        is_member = find_members(spread, hardest, unlabelled)
        if is_member.sum() <= NEAREST // 2:
            break
    groups = right, wrong, unrelated[None], unlabelled[is_member], unlabelled[~is_member]
    sizes = [len(group) for group in groups]
    balance = (max(1, sizes[4]) / max(1, sizes[3])) ** 0.5
    costs = [LABEL_C, LABEL_C, LABEL_C, PSEUDO_C * balance, PSEUDO_C]
    weights, bias = fit_linear_svm(
        np.concatenate(groups), np.repeat([1, -1, -1, 1, -1], sizes), np.repeat(costs, sizes)
    )
    if 0 < sizes[3] < len(unlabelled):  # Accept as many as the cut did.
        decisions = np.sort(unlabelled @ weights)[::-1]
        bias = (
            -decisions[sizes[3] - 1 : sizes[3] + 1]
            .mean()
            .clip(-bias - MOST_SHIFT, MOST_SHIFT - bias)
        )
    return LinearModel(weights, np.array(bias, np.float32))


def cross_validate(
    right: Array, wrong: Array, unrelated: Array
) -> tuple[LinearModel, Array, Array]:
    """Learn from the labels alone. Also returns which of them were accepted while held out.

    The threshold is the one with the best F1 among the held-out decisions.
    """
    vectors, sizes = np.concatenate([right, wrong]), [len(right), len(wrong)]
    is_right, folds = np.repeat([True, False], sizes), np.arange(len(vectors)) % FOLDS
    decisions = np.zeros(len(vectors))
    for held_out in (folds == fold for fold in range(FOLDS)):
        sides = vectors[is_right & ~held_out], vectors[~is_right & ~held_out]
        model = fit_linear(*sides, unrelated, [])
        decisions[held_out] = vectors[held_out] @ model.weights + model.bias
    order = np.argsort(-decisions)
    f1 = is_right[order].cumsum() / (np.arange(1, len(order) + 1) + len(right))
    threshold = decisions[order[f1.argmax() :][:2]].mean().clip(-MOST_SHIFT, MOST_SHIFT)
    model, accepted = fit_linear(right, wrong, unrelated, []), decisions >= threshold
    bias = np.array(model.bias - threshold, np.float32)
    return LinearModel(model.weights, bias), accepted[is_right], accepted[~is_right]


def graph_nodes(similarities: Array) -> Array:
    """The places of the `NEAREST`, and of `FARTHER` others at even steps down the ranking."""
    order = np.argsort(-similarities, kind="stable")
    if len(order) <= NEAREST + FARTHER:
        return order
    return order[
        np.append(np.arange(NEAREST), np.linspace(NEAREST, len(order) - 1, FARTHER)).astype(int)
    ]


def fit_linear_svm(vectors: Array, signs: Array, costs: Array) -> tuple[Array, float]:
    """Weights and bias under the squared hinge loss, by Newton's method (Chapelle, 2007).

    Each step solves for the rows in the margin, in the dual or the primal, whichever is smaller.
    """
    rows = np.pad(vectors, ((0, 0), (0, 1)), constant_values=1)
    signs, costs = signs.astype(np.float32), 2 * costs.astype(np.float32)
    in_margin = signs > 0
    closeness = np.where(in_margin, -np.inf, vectors @ unit(vectors[in_margin].sum(axis=0)))
    in_margin[best(closeness, NEAREST // 2)] = True
    for _ in range(MOST_STEPS):
        x, y, c = rows[in_margin], signs[in_margin], costs[in_margin]
        if len(x) < rows.shape[1]:
            weights = np.linalg.solve(x @ x.T + np.diag(1 / c), y) @ x
        else:
            weights = np.linalg.solve((x.T * c) @ x + np.eye(x.shape[1], dtype=x.dtype), c * y @ x)
        in_margin, before = signs * (rows @ weights) < 1, in_margin
        if (in_margin == before).all():
            break
    return weights[:-1], float(weights[-1])
