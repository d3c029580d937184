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
# An image is an outlier from this misfit on. With classes, less suffices if its neighbours do not
# share its label: from this, plus so much for their share in its own class and in the likeliest.
MISFIT, LABELLED_MISFIT, OWN_SUPPORT, BEST_SUPPORT = 1.15, 0.3, 1.2, 0.5
# So is one that lies this much further from its neighbours than they do from theirs.
ISOLATION, NEAR = 1.25, 10
# A cluster is a kind of image if it has this share of the usual cluster's size, or this many.
LEAST_SHARE, ALWAYS_KIND = 1 / 3, 60
# With fewer images, nothing is usual.
LEAST_IMAGES = 20


def outliers_of_classes(images: ImageSet, labels: Array, likeliest: Array, votes: Array) -> Array:
    """Scores, above a half for outliers. ``votes`` has the shares for the two classes."""
    needed = LABELLED_MISFIT + votes @ (OWN_SUPPORT, BEST_SUPPORT)
    misfits = _misfits(images, images.sums(images.fixed, labels), labels, likeliest)
    return _scores(misfits - np.minimum(needed, 1.25 * MISFIT), labels >= 0)


def outliers_of_clusters(images: ImageSet, clusters: Array) -> Array:
    """Scores, above a half for outliers."""
    sizes, sums = np.bincount(clusters), images.sums(images.fixed, clusters)
    kinds = np.flatnonzero(sizes >= min(LEAST_SHARE * np.median(sizes[clusters]), ALWAYS_KIND))
    means = unit(sums[kinds])
    nearest = images.each("Comparing", lambda rows: kinds[(images.fixed(rows) @ means.T).argmax(1)])
    excess = _misfits(images, sums, clusters, nearest) - MISFIT
    return _scores(np.maximum(excess, _isolation(images) - ISOLATION), clusters >= 0)


def _scores(excess: Array, is_judged: Array) -> Array:
    return sigmoid(3 * excess) * is_judged * (np.count_nonzero(is_judged) >= LEAST_IMAGES)


def _misfits(images: ImageSet, sums: Array, groups: Array, tried: Array) -> Array:
    """How much further each row is from the group ``tried`` than that group's members are."""

    def distances(rows: Array) -> Array:
        vectors, both = images.fixed(rows), np.column_stack([groups[rows], tried[rows]])
        others = sums[both] - vectors[:, None] * (both == both[:, :1])[..., None]
        return _distance(np.einsum("nkd,nd->nk", others, vectors) / lengths(others).clip(0.1))

    own, found = images.each("Comparing", distances).T
    usual = np.zeros(len(sums) + 1)
    for group, rows in places_by_value(groups).items():
        usual[group] = np.median(own[rows])
    misfits = found - usual[tried]
    return misfits - np.quantile(misfits[groups >= 0], ORDINARY)


def _isolation(images: ImageSet) -> Array:
    """The local outlier factor (Breunig et al., 2000), and partly the distance itself."""
    graph = images.graph
    own = images.each("Comparing", lambda rows: _distance(graph.cosines(rows)[:, :NEAR].mean(1)))
    theirs = images.each("Comparing", lambda rows: np.median(own[graph.neighbors(rows)], axis=1))
    factor = own - theirs
    # Beside a burst, whose shots are very close, any other image has a high factor.
    beyond = own - np.quantile(own, ORDINARY)
    return np.minimum((2 * factor + beyond) / 3, 2 * beyond)


def _distance(cosines: Array) -> Array:
    """On a logit scale, where a step means as much among X-rays as among unrelated photos."""
    cosines = cosines.clip(0.03, 0.98)
    return np.log((1 - cosines) / cosines)
