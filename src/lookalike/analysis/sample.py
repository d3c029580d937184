"""A varied sample: greedy facility location (Nemhauser et al., 1978), without duplicates."""

import heapq
from collections.abc import Iterator
from itertools import islice

import numpy as np

from lookalike.analysis.image_set import ImageSet
from lookalike.arrays import Array, chunks
from lookalike.errors import require_count
from lookalike.matching.components import components
from lookalike.matching.duplicates import related_items
from lookalike.progress import OnProgress, reported
from lookalike.results import Hit, Hits
from lookalike.vectors.corpus import Corpus

# Picks come from this many candidates at a time, whose similarities are all held in memory. After
# a quarter of them, new candidates come in.
POOL = 3000
# New candidates are compared with at most this many earlier picks.
REMEMBERED = 20_000
# The shares that the picks stand for are estimated on this many images.
VOTERS = 10_000
# So many more are picked than are lacking, since some will turn out to be duplicates.
SURPLUS = 1.1


def pick_sample(corpus: Corpus, count: int, progress: OnProgress) -> Hits:
    """Each pick adds most to those before it. Its score is the share of images nearest to it."""
    require_count("count", count)
    images = ImageSet(corpus, progress)
    if not len(images):
        return Hits([], corpus.miniature)
    picks, rows, step = _picks(images), np.zeros(0, int), SURPLUS
    while len(rows) < count:
        wanted = min(int(step * (count - len(rows))) + 1, len(images))
        if not (more := list(reported(islice(picks, wanted), "Picking", wanted, progress, 50))):
            break
        rows, step = _distinct(images, rows, np.array(more)), 2 * step
    rows = rows[:count]
    found = zip(images.entries(rows), _shares(images, rows).round(4).tolist(), strict=True)
    return Hits([Hit.of(files[0], share) for files, share in found if files], corpus.miniature)


def _picks(images: ImageSet) -> Iterator[int]:
    """All rows, in the order in which to take them."""
    waiting, taken = _rarest_first(images), list[int]()
    while len(waiting):
        pool, is_last = waiting[:POOL], len(waiting) <= POOL
        vectors, covered = images.centred(pool), np.zeros(len(pool), np.float32)
        for some in chunks(np.array(taken[-REMEMBERED:], int), POOL):
            covered = np.maximum(covered, (images.centred(some) @ vectors.T).max(0, initial=0))
        places = []
        for place in islice(_greedy(vectors, covered), None if is_last else POOL // 4):
            places.append(place)
            taken.append(int(pool[place]))
            yield taken[-1]
        waiting = np.concatenate([waiting[POOL:], np.delete(pool, places)])


def _rarest_first(images: ImageSet) -> Array:
    """A random order that favours images with distant neighbours, so that a pool has rare kinds."""
    if len(images) <= POOL:
        return images.rows
    sparseness = images.each("Weighing", lambda rows: 1.001 - images.graph.cosines(rows)[:, -1])
    return np.argsort((images.rows + POOL / 10) / sparseness**3, kind="stable")


def _greedy(vectors: Array, covered: Array) -> Iterator[int]:
    """Lazy greedy (Minoux, 1978). ``covered`` is each row's similarity to what is taken already.

    A row counts inversely to the density around it, so that a small class weighs as a large one.
    """
    similarity = (vectors @ vectors.T).clip(0)
    weights = 1 / (np.einsum("ij,ij->i", similarity, similarity) + 1e-6)

    def loss(row: int) -> float:
        return -round(float(np.maximum(similarity[row] - covered, 0) @ weights), 5)

    heapq.heapify(queue := [(loss(row), row) for row in range(len(vectors))])
    while queue:
        bound, row = queue[0]
        if (now := loss(row)) > bound:
            heapq.heapreplace(queue, (now, row))
        else:
            heapq.heappop(queue)
            covered = np.maximum(covered, similarity[row])
            yield row


def _distinct(images: ImageSet, old: Array, new: Array) -> Array:
    """``old`` and ``new``, less those that are versions of an earlier one."""
    rows, corpus = np.concatenate([old, new]), images.corpus
    owners = images.rows_of(corpus.items)
    picked, added = (corpus.items[np.isin(owners, some)] for some in (rows, new))
    pairs = images.rows_of(related_items(corpus.only(picked), added, images.progress))
    place = {row: number for number, row in enumerate(rows.tolist())}
    sets = components((place[first], place[second]) for first, second in pairs.tolist())
    return np.delete(rows, [later for places in sets for later in sorted(places)[1:]])


def _shares(images: ImageSet, rows: Array) -> Array:
    picks, voters = images.centred(rows), np.union1d(images.rows[:VOTERS], rows)
    nearest = [(images.centred(some) @ picks.T).argmax(axis=1) for some in chunks(voters, 512)]
    is_pick, others = np.isin(voters, rows), len(images) - len(rows)
    votes = np.bincount(np.concatenate(nearest)[~is_pick], minlength=len(rows))
    return (1 + others * votes / max(1, int(votes.sum()))) / len(images)
