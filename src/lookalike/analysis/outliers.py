"""Images that fit no class or cluster.

Strangers often resemble each other, which hides them from any test of near neighbours. So an image
is compared with the mean of a kind, and its distance with that of the kind's own members. It is
done on fixed vectors, because centring makes all strangers to a narrow collection alike.
"""

import numpy as np

from lookalike.analysis.image_set import ImageSet
from lookalike.arrays import Array, lengths, places_by_value, sigmoid, unit

# Misfits count from this quantile of the collection's, so that a varied one has few outliers.
ORDINARY = 0.85
# An image is an outlier from this misfit with the nearest cluster, or with the likeliest class.
MISFIT, CLASS_MISFIT = 1.25, 1.45
# With classes it is also one from this mean misfit with its own and the likeliest, plus so much
# for its own class's share of the neighbours, and so much for the regression to the likeliest.
MEAN_MISFIT, VOTE_WEIGHT, REGRESSION_WEIGHT = 0.85, 1.2, 1.35
# The first counts as at most this much more, since a mislabelled image is far from its own too.
FURTHEST = 1.5
# Without classes, an outlier is also what is this much further from its neighbours than they are.
ISOLATION, NEAR = 1.25, 10
# A cluster is a kind of image if it has this share of the usual cluster's size, or this many.
LEAST_SHARE, ALWAYS_KIND = 1 / 3, 60
# One that is in such a cluster, at this cosine to its neighbours, needs this much more.
CLOSE, MEMBERSHIP = 0.3, 0.4
# With fewer images, nothing is usual.
LEAST_IMAGES = 20
OUTLIER = 0.5
"""Outliers score more."""


def outliers_of_classes(
    images: ImageSet, labels: Array, likeliest: Array, own_votes: Array, regressions: Array
) -> Array:
    """Scores. ``regressions`` are those to the ``likeliest`` classes."""
    own, least = _misfits(images, images.sums(images.fixed, labels), labels, likeliest)
    relative = regressions / max(0.1, float(np.median(regressions[labels >= 0])))
    support = VOTE_WEIGHT * own_votes + REGRESSION_WEIGHT * relative
    excess = least + (own - least).clip(max=FURTHEST) / 2 - support - MEAN_MISFIT
    return _scores(np.maximum(excess, least - CLASS_MISFIT), labels >= 0)


def outliers_of_clusters(images: ImageSet, clusters: Array) -> Array:
    """Scores."""
    sizes, sums = np.bincount(clusters), images.sums(images.fixed, clusters)
    kinds = np.flatnonzero(sizes >= min(LEAST_SHARE * np.median(sizes[clusters]), ALWAYS_KIND))
    means = unit(sums[kinds])
    nearest = images.each("Comparing", lambda rows: kinds[(images.fixed(rows) @ means.T).argmax(1)])
    excess = _misfits(images, sums, clusters, nearest)[1] - MISFIT
    closeness = images.each("Comparing", lambda rows: images.graph.cosines(rows)[:, :NEAR].mean(1))
    excess = np.maximum(excess, _isolation(images, _distance(closeness)) - ISOLATION)
    is_member = np.isin(clusters, kinds) & (closeness > CLOSE)
    return _scores(excess - MEMBERSHIP * is_member, clusters >= 0)


def _scores(excess: Array, is_judged: Array) -> Array:
    return sigmoid(3 * excess) * is_judged * (np.count_nonzero(is_judged) >= LEAST_IMAGES)


def _misfits(images: ImageSet, sums: Array, groups: Array, tried: Array) -> Array:
    """Shape ``(2, rows)``: how much further than usual a row is from its group and ``tried``."""

    def distances(rows: Array) -> Array:
        vectors, both = images.fixed(rows), np.column_stack([groups[rows], tried[rows]])
        others = sums[both] - vectors[:, None] * (both == both[:, :1])[..., None]
        return _distance(np.einsum("nkd,nd->nk", others, vectors) / lengths(others).clip(0.1))

    own, found = images.each("Comparing", distances).T
    usual = np.zeros(len(sums) + 1)
    for group, rows in places_by_value(groups).items():
        usual[group] = np.median(own[rows])
    misfits = np.stack([own - usual[groups], found - usual[tried]])
    return misfits - np.quantile(misfits[1, groups >= 0], ORDINARY)


def _isolation(images: ImageSet, own: Array) -> Array:
    """The local outlier factor (Breunig et al., 2000), from each row's distance to neighbours."""
    graph = images.graph
    theirs = images.each("Comparing", lambda rows: np.median(own[graph.neighbors(rows)], axis=1))
    factor = own - theirs
    # Beside a burst, whose shots are very close, any other image has a high factor.
    beyond = own - np.quantile(own, ORDINARY)
    return np.minimum((2 * factor + beyond) / 3, 2 * beyond)


def _distance(cosines: Array) -> Array:
    """On a logit scale, where a step means as much among X-rays as among unrelated photos."""
    cosines = cosines.clip(0.03, 0.98)
    return np.log((1 - cosines) / cosines)
