"""Which labels are wrong: each image is classified by all the others, under a model of label noise.

The evidence for a class is a leave-one-out ridge regression and the neighbours' vote. Their weights
and the share of wrong labels are fitted by EM (Bootkrajang and Kabán, 2012), so nothing is flagged
among classes that cannot be told apart, and little where the labels are clean.
"""

from dataclasses import dataclass

import numpy as np

from lookalike.analysis.image_set import ImageSet
from lookalike.arrays import Array, chunks

# Besides its own class, an image is tried in those that most of its neighbours have.
RIVALS = 5
RIDGE = 0.5
# Votes count by their logarithm, and no class has less than this share of them.
LEAST_VOTE = 0.03
# EM runs on this many images, from this share of wrong labels, which stays within these bounds.
FITTED, ROUNDS, NOISE, NOISE_BOUNDS = 20_000, 25, 0.05, (0.01, 0.3)
# The weights of the two kinds of evidence are drawn toward these, which decide in a small set.
WEIGHTS, WEIGHT_PRECISION = (6.0, 0.5), (0.03, 1.0)
# A class is one of looks if this many of its images, beyond chance, are classified as it with
# this many times the chance of any other.
LEAST_KAPPA, CLEAR_LEAD = 0.3, 1.5


@dataclass(frozen=True)
class LabelModel:
    """Its arrays have shape ``(rows, 1 + RIVALS)``, with a row's own class first."""

    candidates: Array
    """Classes, or -1."""
    votes: Array
    """Each one's share of the neighbours."""
    regressions: Array
    """About 1 for a typical member of a class, and 0 for the rest."""
    likelihoods: Array
    """The chance of each, judged by the image alone."""
    posteriors: Array
    """The chance of each, given its label too."""

    @classmethod
    def fit(cls, images: ImageSet, labels: Array) -> LabelModel:
        """``labels`` numbers two classes or more from 0, and is -1 for an image without one."""
        candidates, votes = _votes(images, labels)
        regressions = _ridge(images, labels, candidates)
        evidence = np.stack([regressions, np.log1p(votes / LEAST_VOTE)], axis=2)
        # Classes that are no candidates have no evidence, and share the last column.
        is_real, classes = candidates >= 0, labels.max() + 1
        counts = np.column_stack([is_real, classes - is_real.sum(axis=1)]).astype(np.float32)
        evidence = np.pad(evidence, ((0, 0), (0, 1), (0, 0)))
        fitted = np.flatnonzero(labels >= 0)[:FITTED]
        weights, noise = _expectation_maximization(evidence[fitted], counts[fitted], classes)
        likelihoods, posteriors = _chances(evidence, counts, weights, noise, classes)
        return cls(candidates, votes, regressions, likelihoods[:, :-1], posteriors[:, :-1])

    def are_learnable(self, classes: int) -> Array:
        """A mask of the classes whose images look alike. ``misc`` and ``best of`` do not."""
        is_labelled = self.candidates[:, 0] >= 0
        labels, chances = self.candidates[is_labelled, 0], self.likelihoods[is_labelled]
        sizes = np.bincount(labels, minlength=classes)
        is_right = chances[:, 0] > CLEAR_LEAD * chances[:, 1:].max(1)
        recall, chance = np.bincount(labels, is_right, classes) / sizes.clip(1), sizes / len(labels)
        return recall - chance >= LEAST_KAPPA * (1 - chance)


def _votes(images: ImageSet, labels: Array) -> tuple[Array, Array]:
    neighbors, weights = images.links
    candidates = np.empty((len(images), 1 + RIVALS), np.int32)

    def vote(rows: Array) -> Array:
        theirs = np.column_stack([labels[rows], labels[neighbors[rows]]])
        theirs[:, 1:][neighbors[rows] == rows[:, None]] = -1
        own = np.pad(weights[rows] + 1e-6, ((0, 0), (1, 0))) * (theirs >= 0)
        is_same = theirs[:, :, None] == theirs[:, None]
        shares = np.einsum("nij,nj->ni", is_same, own) / own.sum(axis=1, keepdims=True).clip(1e-9)
        is_rival = (is_same.argmax(axis=2) == np.arange(theirs.shape[1])) & (theirs >= 0)
        order = np.argsort(np.where(is_rival, -shares, 1)[:, 1:], axis=1, kind="stable")
        order = np.pad(order[:, :RIVALS] + 1, ((0, 0), (1, 0)))
        candidates[rows] = np.take_along_axis(np.where(is_rival, theirs, -1), order, axis=1)
        return np.take_along_axis(shares * is_rival, order, axis=1)

    return candidates, images.each("Counting votes", vote)


def _ridge(images: ImageSet, labels: Array, candidates: Array) -> Array:
    """What a regression on all other rows predicts for each candidate (Allen's PRESS, 1974)."""
    parts = map(images.centred, chunks(np.flatnonzero(labels >= 0), 8192))
    sums = images.sums(images.centred, labels)
    ridge = RIDGE * np.eye(sums.shape[1], dtype=np.float32)
    inverse = np.linalg.inv(sum((part.T @ part for part in parts), ridge))
    weights = sums @ inverse

    def predict(rows: Array) -> Array:
        vectors = images.centred(rows)
        leverage = np.einsum("nd,nd->n", vectors @ inverse, vectors) * (labels[rows] >= 0)
        scores = (weights[candidates[rows]] @ vectors[:, :, None])[..., 0]
        scores[:, 0] -= leverage
        return scores / (1 - leverage[:, None])

    return images.each("Checking labels", predict)


def _chances(
    evidence: Array, counts: Array, weights: Array, noise: float, classes: int
) -> tuple[Array, Array]:
    logits = evidence @ weights.astype(np.float32)
    likelihoods = counts * np.exp((logits - logits.max(axis=1, keepdims=True)).clip(-60))
    likelihoods /= likelihoods.sum(axis=1, keepdims=True)
    posteriors = likelihoods * np.float32(noise / (classes - 1))
    posteriors[:, 0] = likelihoods[:, 0] * (1 - noise)
    return likelihoods, posteriors / posteriors.sum(axis=1, keepdims=True).clip(1e-30)


def _expectation_maximization(evidence: Array, counts: Array, classes: int) -> tuple[Array, float]:
    """The weights, by one Newton step a round, and the share of wrong labels."""
    weights, noise = np.array(WEIGHTS) / 2, NOISE
    for _ in range(ROUNDS):
        likelihoods, posteriors = _chances(evidence, counts, weights, noise, classes)
        noise = float(np.clip(1 - posteriors[:, 0].mean(), *NOISE_BOUNDS))
        spread = evidence - np.einsum("nc,ncf->nf", likelihoods, evidence)[:, None]
        spread = spread.reshape(-1, len(weights))
        gradient = posteriors.ravel() @ spread - WEIGHT_PRECISION * (weights - WEIGHTS)
        hessian = spread.T * likelihoods.ravel() @ spread + np.diag(WEIGHT_PRECISION)
        step = np.linalg.solve(hessian, gradient)
        weights = (weights + step / max(1, np.abs(step / WEIGHTS).max())).clip(0)
    return weights, noise
