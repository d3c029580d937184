"""Learning from marks, beside Rocchio's rule on the same vectors."""

import random
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.harness import LABELLED, Figure, images, indexed
from lookalike import Collection
from lookalike.evaluation.metrics import average_precision

EVERYTHING = 10_000
METHODS, SEEDS = ("auto", "nearest"), (1, 2, 3)


def run() -> Iterator[Figure]:
    errors = []
    for name in ("eurosat", "scenes15", "neu"):
        runs = [indexed(name).evaluate(method=METHODS, feedback=True, seed=s) for s in SEEDS]
        ours, rocchio = (np.mean([run[m].ap_by_round for run in runs], axis=0) for m in METHODS)
        errors.append((1 - ours[-1], 1 - rocchio[-1]))
        note = f"before {ours[0]:.3f}; Rocchio {rocchio[-1]:.3f}"
        yield Figure(f"AP on {name} after three rounds of ten marks", ours[-1], note=note)
        ratio = errors[-1][0] / errors[-1][1]
        yield Figure(f"Remaining error over Rocchio's, {name}", ratio, "×", at_most=0.6)
    ours, rocchio = np.mean(errors, axis=0)
    yield Figure("Remaining error over Rocchio's, in all", ours / rocchio, "×", at_most=0.6)

    for name in LABELLED:
        collection, dice, gains = indexed(name), random.Random(0), []
        for query in dice.sample(images(name), 100):
            pair = [query, dice.choice(sorted(set(query.parent.iterdir()) - {query}))]
            alone, both = (
                precision(collection.search(e, top=EVERYTHING), pair) for e in (query, pair)
            )
            gains.append(both - alone)
        yield Figure(f"Gain in AP from a second right example, {name}", np.mean(gains), at_least=0)
    yield rare_class()


def precision(hits, shown: list[Path]) -> float:
    """Of the images that were not shown. The first one shown is the query."""
    relevant = np.array(
        [hit.path.parent == shown[0].parent for hit in hits if hit.path not in shown]
    )
    return average_precision(relevant) if relevant.any() else 1.0


def rare_class() -> Figure:
    """A class of caltech101 is 0.5% of it and wang together."""
    collection = indexed("wang", "caltech101")
    asked_from = set(images("wang", "caltech101")[::2])
    queries = random.Random(0).sample(sorted(asked_from.intersection(images("caltech101"))), 60)
    (before, ours), (_, rocchio) = (
        np.mean([after_marks(collection, q, method, asked_from) for q in queries], axis=0)
        for method in METHODS
    )
    note = f"before {before:.3f}; Rocchio {rocchio:.3f}"
    return Figure("AP of a 0.5% class after three rounds", ours, note=note)


def after_marks(
    collection: Collection, query: Path, method: str, asked_from: set[Path]
) -> tuple[float, float]:
    """Before and after, on the half that is never asked about."""
    like, unlike, found = [query], [], []
    for _ in range(4):
        hits = collection.search(like, unlike=unlike, method=method, top=EVERYTHING)
        found.append(precision([hit for hit in hits if hit.path not in asked_from], [query]))
        asked = collection.suggest(like, unlike=unlike, top=40) if method == "auto" else hits
        unmarked = asked_from.difference(like)
        for path in [hit.path for hit in asked if hit.path in unmarked][:10]:
            (like if path.parent == query.parent else unlike).append(path)
    return found[0], found[-1]
