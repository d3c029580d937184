"""Where a category ends among unlabelled images.

Labels are propagated over the neighbour graph, the images are sorted by what reaches them, and that
order is cut (a sweep cut; Andersen, Chung and Lang, 2006). Each place gets a log-linear score, and
the cut is the median of the distribution that those scores define.
"""

import numpy as np

from lookalike.arrays import Array, unit
from lookalike.vectors.graph import REACH, neighbor_graph
from lookalike.vectors.propagation import diffusion_kernel, propagate
from lookalike.vectors.scaling import gaussian_kernel

# The strongest principal axes are damped, since they tell unrelated kinds apart and not close ones.
DAMPED_AXES, DAMPING = 24, 0.25
# A narrow Gaussian kernel's share beside diffusion. It serves images that the graph isolates.
GAUSSIAN_SHARE, GAMMA = 0.2, 2
# The noise of a wrong label, and of each right one. The latter grows with their number, so that
# propagated scores have one scale however many there are.
WRONG_NOISE, RIGHT_NOISE, FEWEST = 0.4, 0.3, 5
# Wrong labels close to the right ones show that the class is small, and shorten the graph's links.
RANKS_PER_REACH, LEAST_REACH = 6, 1.5

# The weights in a cut's score. They were fitted together, for F1 on classes of 8 to 100 images
# with 3 to 30 labels, so change them together, and run the benchmark.
CLIFF = 7.2  # Scores fall steeply there.
CONDUCTANCE = 2.6  # Few links cross it.
SIZE, LEVEL, USUAL_LEVEL = 4.9, 3.1, 0.6  # It takes in many images, before their scores fade.
PAST_WRONG, BEFORE_WRONG = 4.4, 3.5  # It is about as deep as the wrong labels are.
DENSE_LABELS, ENOUGH_LABELS = 5.5, 10  # Many right labels fill it (Lee and Liu, 2003).


def find_members(right: Array, wrong: Array, unlabelled: Array) -> Array:
    """A mask of the ``unlabelled`` unit vectors that belong with the ``right`` ones."""
    vectors = np.concatenate([right, wrong, unlabelled])
    count = len(right) + len(wrong)
    is_right = np.arange(count) < len(right)
    cosines = vectors @ vectors[:count].T
    wrong_ranks = _ranks(cosines[:, : len(right)].sum(axis=1))[len(right) : count]
    reach = wrong_ranks.max() / RANKS_PER_REACH if len(wrong) else REACH
    links = neighbor_graph(_damped(vectors), float(np.clip(reach, LEAST_REACH, REACH)))
    kernel = (1 - GAUSSIAN_SHARE) * diffusion_kernel(links, count)
    kernel += GAUSSIAN_SHARE * gaussian_kernel(vectors, vectors[:count], GAMMA)
    noise = np.where(is_right, RIGHT_NOISE * max(FEWEST, len(right)), WRONG_NOISE)
    scores, held_out = propagate(kernel, is_right.astype(float), noise)
    scores[:count] = held_out

    order, sizes = np.argsort(-scores), np.arange(1, len(vectors))
    levels, ranks = np.log(scores[order].clip(1e-3)), _ranks(scores)
    recall = (np.searchsorted(np.sort(ranks[: len(right)]), sizes, "right") + 0.5) / len(right)
    cuts = (
        CLIFF * _cliffs(levels)
        - LEVEL * (levels[:-1] - np.log(USUAL_LEVEL)) ** 2
        - CONDUCTANCE * np.log(_conductances(links[np.ix_(order, order)]) + 0.02)
        + DENSE_LABELS * max(0, 1 - ENOUGH_LABELS / len(right)) * np.log(recall**2 / sizes)
        + SIZE * np.log(sizes)
    )
    if len(wrong):
        last = _ranks(kernel[:, : len(right)].sum(axis=1))[len(right) : count].max()
        cuts -= PAST_WRONG * np.log(sizes / last).clip(0, 1.5)
        cuts -= BEFORE_WRONG * np.log(wrong_ranks.min() / sizes).clip(0, 1.5)
    mass = np.exp(cuts - cuts.max()).cumsum()
    return ranks[count:] <= sizes[np.searchsorted(mass, mass[-1] / 2)]


def _ranks(scores: Array) -> Array:
    """From 1, for the highest."""
    return np.argsort(np.argsort(-scores)) + 1


def _cliffs(levels: Array) -> Array:
    """For each cut, the mean level of a stretch before it less that of a stretch after it."""
    sizes, sums = np.arange(1, len(levels)), np.append(0, levels.cumsum())
    start = np.maximum(0, sizes - np.maximum(2, sizes // 3))
    end = np.minimum(len(levels), sizes + np.maximum(3, sizes // 3))
    return (sums[sizes] - sums[start]) / (sizes - start) - (sums[end] - sums[sizes]) / (end - sizes)


def _conductances(links: Array) -> Array:
    """For each cut, the weight that crosses it over the volumes on its two sides."""
    volume = links.sum(axis=1, dtype=float).cumsum() + 1e-9
    crossing = (volume - 2 * np.tril(links).sum(axis=1, dtype=float).cumsum()).clip(0)
    return (crossing / volume / (1 - volume / volume[-1]).clip(1e-9))[:-1]


def _damped(vectors: Array) -> Array:
    """Partial whitening, with the axes from a randomised SVD."""
    if min(vectors.shape) <= 2 * DAMPED_AXES:
        return vectors
    shape = vectors.shape[1], DAMPED_AXES + 8
    basis = np.random.default_rng(0).standard_normal(shape, np.float32)
    for _ in range(2):
        basis = np.linalg.qr(vectors.T @ (vectors @ basis))[0]
    projected = vectors @ basis
    variances, axes = np.linalg.eigh(projected.T @ projected)
    variances, axes = variances[-DAMPED_AXES:].clip(1e-6), basis @ axes[:, -DAMPED_AXES:]
    gains = ((variances + variances[4]) / (variances[0] + variances[4])) ** -DAMPING
    return unit(vectors + (vectors @ axes * (gains - 1)) @ axes.T)
