"""The scorers that examples become: similarity, and its re-ranking."""

import numpy as np

from lookalike.arrays import Array, unit
from lookalike.vectors.graph import SHORTLIST, diffusion_similarity

# Words and pictures are never as alike as two pictures, so words are amplified to match.
TEXT_GAIN = 3
# Above this similarity an image is a near copy of the query, and refinement leaves it in place.
NEAR_COPY = 0.9
# The weight of diffusion against that of similarity itself.
DIFFUSION_WEIGHT = 3

# How many hits for words expand the query, and their weight. More drifts from the words.
LEADING_HITS, LEADING_WEIGHT = 20, 0.1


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
