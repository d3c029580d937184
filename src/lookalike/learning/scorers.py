"""The scorers that examples become: plain or refined similarity, and an SVM on the spot."""

import numpy as np

from lookalike.arrays import Array, best, sigmoid, unit
from lookalike.learning.neighbourhood import SHORTLIST, kinship
from lookalike.learning.quick_svm import fit_svm

# Words and pictures are never as alike as two pictures, so words are amplified to have equal say.
TEXT_GAIN = 3
# Above this similarity an image is a near copy of the query, and refinement leaves it in place.
NEAR_COPY = 0.9
# The say of neighbourhoods against that of similarity itself.
KINSHIP_WEIGHT = 3

# How many of the best hits for words have a say, and how much. More drifts away from the words.
LEADING_HITS, LEADING_WEIGHT = 20, 0.1

# The kernel's sharpness, and what a mark on the wrong side of the margin costs. More of either
# follows the marks more closely, and generalises less.
GAMMA, COST = 1.0, 10.0
# Arbitrary images serve as faint negatives. Some of them are matches, so they must stay faint,
# and fainter still while no real negative has shown where the matches end.
BACKGROUND_COST, BACKGROUND_COST_ALONE = 0.075, 0.0075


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


class RefinedSimilarity(Similarity):
    """Reorders by neighbourhood. The scores stay with their ranks, and so keep their meaning."""

    def score(self, vectors: Array) -> Array:
        scores = super().score(vectors)
        order = np.argsort(-scores, kind="stable")
        copies = np.count_nonzero(scores > 0.9999)  # The query itself must not count twice.
        shortlist = order[copies : copies + SHORTLIST]
        if len(shortlist) < 3:
            return scores
        kin = kinship(self.directions, vectors[shortlist])[:, 0]
        merit = (scores + vectors @ unit(self.directions[0] + kin @ vectors[shortlist])) / 2
        merit[shortlist] += KINSHIP_WEIGHT * kin
        return _reordered(
            scores, order[max(copies + 1, np.count_nonzero(scores > NEAR_COPY)) :], merit
        )


class RefinedWords(Similarity):
    """Lets the best hits for some words draw up the images that look like them."""

    def score(self, vectors: Array) -> Array:
        scores = super().score(vectors)
        order = np.argsort(-scores, kind="stable")
        if len(order) <= LEADING_HITS:
            return scores
        lead = scores[order[:LEADING_HITS]] - scores[order[LEADING_HITS]]
        merit = scores + LEADING_WEIGHT * (vectors @ unit(lead @ vectors[order[:LEADING_HITS]]))
        return _reordered(scores, order[1:], merit)


def _reordered(scores: Array, rows: Array, merit: Array) -> Array:
    """Hand the scores of ``rows``, which come best first, out again in order of merit."""
    result = scores.copy()
    result[rows[np.argsort(-merit[rows], kind="stable")]] = scores[rows]
    return result


class Feedback:
    """A Gaussian SVM on the examples, helped by their neighbourhoods. 0.5 is its boundary."""

    def __init__(self, like: Array, unlike: Array, text: Array | None, background: Array) -> None:
        self._like, self._marked, self._text = like, np.concatenate([like, unlike]), text
        background = background[(background @ self._marked.T).max(axis=1) < NEAR_COPY]
        # The origin is a negative too. It stands for everything unlike the examples.
        training = np.concatenate([self._marked, background, np.zeros_like(like[:1])])
        costs = np.full(len(training), BACKGROUND_COST if len(unlike) else BACKGROUND_COST_ALONE)
        costs[: len(self._marked)] = COST
        is_positive = np.arange(len(training)) < len(like)
        weights, self._bias = fit_svm(_kernel(training, training), is_positive, costs)
        self._support, self._weights = training[weights != 0], weights[weights != 0]
        plain = Similarity(like, unlike, text).directions[0]
        self.directions = unit(np.stack([self._weights @ self._support, plain]))

    def score(self, vectors: Array) -> Array:
        decision = _kernel(vectors, self._support) @ self._weights + self._bias
        if self._text is not None:
            decision += TEXT_GAIN * (vectors @ self._text - (self._like @ self._text).mean())
        return sigmoid(2 * self._with_kinship(vectors, decision))

    def _with_kinship(self, vectors: Array, scores: Array) -> Array:
        shortlist = best(scores, SHORTLIST + len(self._like))
        is_new = (vectors[shortlist] @ self._marked.T).max(axis=1, initial=0) < 0.9999
        kin = kinship(self._marked, vectors[shortlist[is_new]])
        right, wrong = kin[:, : len(self._like)], kin[:, len(self._like) :]
        scores = scores.copy()
        scores[shortlist[is_new]] += (right.max(axis=1) + right.mean(axis=1)) / 2
        scores[shortlist[is_new]] -= wrong.max(axis=1, initial=0) / 2
        scores[shortlist[~is_new]] += np.sign(scores[shortlist[~is_new]])
        return scores


def _kernel(first: Array, second: Array) -> Array:
    """The Gaussian kernel of unit vectors."""
    return np.exp(GAMMA * (first @ second.T - 1))


def worth_asking(scores: Array, count: int, *, has_boundary: bool) -> Array:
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
