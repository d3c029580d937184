"""The small SVM that each round of feedback trains.

Its loss is the squared hinge, whose optimum a few linear systems give (Chapelle, "Training a
Support Vector Machine in the Primal", 2007). Importing scikit-learn would take far longer.
"""

import numpy as np

from lookalike.arrays import Array

# It settles in about five. The limit only guards against two sets of rows taking turns.
MOST_STEPS = 30


def fit_svm(gram: Array, is_positive: Array, costs: Array) -> tuple[Array, float]:
    """Each row's weight in the decision value, and the bias. Both classes must be present."""
    signs = np.where(is_positive, 1.0, -1.0)
    in_margin = np.ones(len(gram), bool)
    for _ in range(MOST_STEPS):
        rows = np.flatnonzero(in_margin)
        system = gram[np.ix_(rows, rows)] + np.diag(1 / (2 * costs[rows]))
        targets = np.column_stack([signs[rows], np.ones(len(rows))])
        for_signs, for_bias = np.linalg.solve(system, targets).T
        bias = for_signs.sum() / for_bias.sum()  # Makes the weights sum to zero.
        weights = np.zeros(len(gram), np.float32)
        weights[rows] = for_signs - bias * for_bias
        in_margin, before = signs * (gram @ weights + bias) < 1, in_margin
        if (in_margin == before).all():
            break
    return weights, float(bias)
