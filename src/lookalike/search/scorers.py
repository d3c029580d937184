"""The scorers that examples become: similarity, its re-ranking, and an SVM for feedback."""

import numpy as np

from lookalike.arrays import Array, best, sigmoid, unit
from lookalike.vectors.graph import SHORTLIST, diffusion_similarity
from lookalike.vectors.scaling import gaussian_kernel

# Words and pictures are never as alike as two pictures, so words are amplified to match.
TEXT_GAIN = 3
# Above this similarity an image is a near copy of the query, and refinement leaves it in place.
NEAR_COPY = 0.9
# The weight of diffusion against that of similarity itself.
DIFFUSION_WEIGHT = 3

# How many hits for words expand the query, and their weight. More drifts from the words.
LEADING_HITS, LEADING_WEIGHT = 20, 0.1

# The kernel's sharpness, and what a mark on the wrong side of the margin costs. More of either
# follows the marks more closely, and generalises less.
GAMMA, COST = 0.5, 10.0
# Arbitrary images serve as faint negatives. Some of them are matches, so they must stay faint,
# and fainter still while no real negative has shown where the matches end.
BACKGROUND_COST, BACKGROUND_COST_ALONE = 0.075, 0.0075
# Training settles in about five steps. The limit guards against two sets of rows alternating.
NEWTON_STEPS = 30


class Similarity:
    """Cosine to one direction. With negatives this is Rocchio's rule: 2 positives - negatives."""

    def __init__(self, like: Array, unlike: Array, text: Array | None) -> None:
        direction = like.mean(axis=0) if len(like) else np.zeros(like.shape[1], np.float32)
        if text is not None:
            direction = direction + TEXT_GAIN * text
        if len(unlike):
            direction = direction - unlike.mean(axis=0) / 2
        self.directions = unit(direction)[None]

    def score(self, vectors: Array) -> Array:
        return vectors @ self.directions[0]


class Reranking(Similarity):
    """Re-ranks by diffusion. The scores stay with their ranks, and so keep their meaning."""

    def score(self, vectors: Array) -> Array:
        scores = super().score(vectors)
        order = np.argsort(-scores, kind="stable")
        copies = np.count_nonzero(scores > 0.9999)  # The query itself must not count twice.
        shortlist = order[copies : copies + SHORTLIST]
        if len(shortlist) < 3:
            return scores
        diffused = diffusion_similarity(self.directions, vectors[shortlist])[:, 0]
        refined = (scores + vectors @ unit(self.directions[0] + diffused @ vectors[shortlist])) / 2
        refined[shortlist] += DIFFUSION_WEIGHT * diffused
        return _reordered(
            scores, order[max(copies + 1, np.count_nonzero(scores > NEAR_COPY)) :], refined
        )


class QueryExpansion(Similarity):
    """Average query expansion (Chum et al., 2007) for words, by their best hits."""

    def score(self, vectors: Array) -> Array:
        scores = super().score(vectors)
        order = np.argsort(-scores, kind="stable")
        if len(order) <= LEADING_HITS:
            return scores
        lead = scores[order[:LEADING_HITS]] - scores[order[LEADING_HITS]]
        refined = scores + LEADING_WEIGHT * (vectors @ unit(lead @ vectors[order[:LEADING_HITS]]))
        return _reordered(scores, order[1:], refined)


def _reordered(scores: Array, rows: Array, refined: Array) -> Array:
    """Hand the scores of ``rows``, which come best first, out again by their refined scores."""
    result = scores.copy()
    result[rows[np.argsort(-refined[rows], kind="stable")]] = scores[rows]
    return result


class Feedback:
    """A Gaussian SVM on the examples, re-ranked by diffusion. 0.5 is its boundary."""

    def __init__(self, like: Array, unlike: Array, text: Array | None, background: Array) -> None:
        self._like, self._marked, self._text = like, np.concatenate([like, unlike]), text
        background = background[(background @ self._marked.T).max(axis=1) < NEAR_COPY]
        training = np.concatenate([self._marked, background])
        # One more negative is orthogonal to every image, and stands for all that is unlike them.
        orthogonal = np.exp(-2 * GAMMA)
        gram = np.pad(
            gaussian_kernel(training, training, GAMMA), (0, 1), constant_values=orthogonal
        )
        costs = np.full(len(gram), BACKGROUND_COST if len(unlike) else BACKGROUND_COST_ALONE)
        costs[: len(self._marked)] = COST
        weights, bias = fit_svm(gram, np.arange(len(gram)) < len(like), costs)
        weights, self._bias = weights[:-1], bias + float(weights[-1] * orthogonal)
        self._support, self._weights = training[weights != 0], weights[weights != 0]
        plain = Similarity(like, unlike, text).directions[0]
        self.directions = unit(np.stack([self._weights @ self._support, plain]))

    def score(self, vectors: Array) -> Array:
        decision = gaussian_kernel(vectors, self._support, GAMMA) @ self._weights + self._bias
        if self._text is not None:
            decision += TEXT_GAIN * (vectors @ self._text - (self._like @ self._text).mean())
        return sigmoid(2 * self._with_diffusion(vectors, decision))

    def _with_diffusion(self, vectors: Array, scores: Array) -> Array:
        shortlist = best(scores, SHORTLIST + len(self._like))
        is_new = (vectors[shortlist] @ self._marked.T).max(axis=1, initial=0) < 0.9999
        diffused = diffusion_similarity(self._marked, vectors[shortlist[is_new]])
        right, wrong = diffused[:, : len(self._like)], diffused[:, len(self._like) :]
        scores = scores.copy()
        scores[shortlist[is_new]] += (right.max(axis=1) + right.mean(axis=1)) / 2
        scores[shortlist[is_new]] -= wrong.max(axis=1, initial=0) / 2
        scores[shortlist[~is_new]] += np.sign(scores[shortlist[~is_new]])
        return scores


def uncertainty_sample(scores: Array, count: int, *, has_boundary: bool) -> Array:
    """Places in a ranking whose labels would teach most.

    Those are the ones nearest the boundary. Until there is one, they are spread from the top
    downward, to find where the matches end.
    """
    if has_boundary:
        return best(-np.abs(scores - 0.5), count)
    depth = min(len(scores), SHORTLIST // 2)
    if depth <= count:
        return np.arange(min(count, len(scores)))
    return np.arange(count) + np.geomspace(1, depth - count + 1, count).astype(int) - 1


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
