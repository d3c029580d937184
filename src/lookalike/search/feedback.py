"""Relevance feedback: learning from right and wrong marks, and choosing what to ask next."""

import numpy as np

from lookalike.arrays import Array, best, sigmoid, unit
from lookalike.search.scorers import NEAR_COPY, TEXT_GAIN, Similarity
from lookalike.vectors.graph import neighbor_graph
from lookalike.vectors.propagation import diffusion_kernel, propagate
from lookalike.vectors.scaling import gaussian_kernel

# The kernel's sharpness, and what a mark on the wrong side of the margin costs. More of either
# follows the marks more closely, and generalises less.
GAMMA, COST = 0.75, 5.0
# Arbitrary images serve as faint negatives. Some of them are matches, so they must stay faint,
# and fainter still while no real negative has shown where the matches end.
BACKGROUND_COST, BACKGROUND_COST_ALONE = 0.2, 0.02
# Training settles in about five steps. The limit guards against two sets of rows alternating.
NEWTON_STEPS = 30

# The marks spread over a graph of this many of the best images. Time grows with its cube.
GRAPH_NODES, MARK_NOISE = 400, 0.2
# The weights of the SVM, label propagation and Rocchio's rule, which make different mistakes.
WEIGHTS = (0.35, 0.35, 0.3)
# The share of its score that an image takes from its neighbours.
SMOOTHING = 0.2
# The combined score at which matches usually end, and how steeply the reported one rises there.
BOUNDARY, STEEPNESS = 0.3, 8

# Questions are chosen among this many images, and favour scores within about this width of one
# that is a little above the boundary, because right marks teach more than wrong ones.
CANDIDATES, WIDTH, MOST_TELLING = 300, 0.25, 0.63
# Until a wrong mark shows where the matches end, they are sought around this rank.
FIRST_GUESS = 30
# The best few are always asked about. In a rare class they are all that there is to find.
LEADERS = 2


class Feedback:
    """A Gaussian SVM, label propagation and Rocchio's rule together. 0.5 is the boundary."""

    def __init__(self, like: Array, unlike: Array, text: Array | None, background: Array) -> None:
        self._like, self._marked, self._text = like, np.concatenate([like, unlike]), text
        background = background[(background @ self._marked.T).max(axis=1) < NEAR_COPY]
        training = np.concatenate([self._marked, background])
        # One more negative is orthogonal to every image, and stands for all that is unlike them.
        orthogonal = np.exp(-2 * GAMMA)
        gram = gaussian_kernel(training, training, GAMMA)
        gram = np.pad(gram, (0, 1), constant_values=orthogonal)
        costs = np.full(len(gram), BACKGROUND_COST if len(unlike) else BACKGROUND_COST_ALONE)
        costs[: len(self._marked)] = COST
        weights, bias = fit_svm(gram, np.arange(len(gram)) < len(like), costs)
        weights, self._bias = weights[:-1], bias + float(weights[-1] * orthogonal)
        self._support, self._weights = training[weights != 0], weights[weights != 0]
        rocchio = Similarity(like, unlike, text).directions[0]
        self.directions = unit(np.stack([self._weights @ self._support, rocchio]))

    def score(self, vectors: Array) -> Array:
        decision = gaussian_kernel(vectors, self._support, GAMMA) @ self._weights + self._bias
        if self._text is not None:
            decision += 2 * TEXT_GAIN * (vectors @ self._text - (self._like @ self._text).mean())
        scores = WEIGHTS[0] * (1 + decision) / 2 + WEIGHTS[2] * (vectors @ self.directions[1])

        count, cosines = len(self._marked), vectors @ self._marked.T
        is_marked = cosines.max(axis=1) > 0.9999  # Such an image is in the graph already.
        nodes = np.flatnonzero(~is_marked)[best(scores[~is_marked], GRAPH_NODES)]
        links = neighbor_graph(np.concatenate([self._marked, vectors[nodes]]))
        diffusion, targets = diffusion_kernel(links, count), np.arange(count) < len(self._like)
        kernel = np.vstack(
            [gaussian_kernel(rows, self._marked, GAMMA) for rows in (self._marked, vectors)]
        )
        kernel[np.append(np.arange(count), count + nodes)] += diffusion
        kernel[count:][is_marked] += diffusion[cosines[is_marked].argmax(axis=1)]
        scores += WEIGHTS[1] * propagate(kernel, targets.astype(float), MARK_NOISE)[0][count:]

        around = links[count:] @ np.append(targets, scores[nodes]) + 1e-6 * scores[nodes]
        scores[nodes] += SMOOTHING * (around / (links[count:].sum(axis=1) + 1e-6) - scores[nodes])
        return sigmoid(STEEPNESS * (scores - BOUNDARY))


def uncertainty(scores: Array, *, has_boundary: bool) -> Array:
    """For scores in falling order, how much a mark on each is worth."""
    if not has_boundary:
        scores = FIRST_GUESS / (FIRST_GUESS + np.arange(len(scores)))
    weights = np.exp(-np.abs(scores - MOST_TELLING) / WIDTH)
    weights[:LEADERS] = 9
    return weights


def diverse_sample(weights: Array, vectors: Array, marked: Array, count: int) -> Array:
    """Rows of high weight, each unlike the marked images and earlier rows (Brinker, 2003)."""
    weights, chosen = weights.copy(), []
    nearest = (vectors @ marked.T).max(axis=1, initial=0)
    for _ in range(min(count, len(weights))):
        chosen.append(row := (weights * (1.001 - nearest) ** 2).argmax())
        weights[row], nearest = -1, np.maximum(nearest, vectors @ vectors[row])
    return np.array(chosen, int)


def fit_svm(gram: Array, is_positive: Array, costs: Array) -> tuple[Array, float]:
    """Each row's weight in the decision value, and the bias. Both classes must be present.

    The loss is the squared hinge, whose optimum a few linear systems give (Chapelle, "Training a
    Support Vector Machine in the Primal", 2007). Importing scikit-learn would take far longer.
    """
    signs = np.where(is_positive, 1.0, -1.0)
    in_margin = np.ones(len(gram), bool)
    for _ in range(NEWTON_STEPS):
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
