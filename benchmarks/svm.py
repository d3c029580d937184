"""SVM retrieval, and categories that know when to say none."""

import random
from collections.abc import Iterator

import numpy as np

from benchmarks.harness import DATA, LOOKALIKE, Figure, command, images, indexed
from benchmarks.indexing import index_afresh


def run() -> Iterator[Figure]:
    wang = indexed("wang")
    for by, accuracy, mean_ap in ("paper", 0.86, 0.80), ("all", 0.98, 0.98):
        results = wang.evaluate(method=["svm", "quiptree"], by=by, splits=10)
        svm, tree = results["svm"], results["quiptree"]
        spread = f"±{svm.spread['accuracy']:.3f} over ten splits"
        yield Figure(
            f"SVM accuracy on wang, `--by {by}`", svm.accuracy, at_least=accuracy, note=spread
        )
        note = f"QUIP-tree {tree.map:.3f}, saving {tree.comparisons_saved:.0%} of comparisons"
        yield Figure(f"SVM mAP on wang, `--by {by}`", svm.map, at_least=mean_ap, note=note)

    methods = [f"--method={name}" for name in ("nearest", "svm", "quiptree")]
    evaluating = command(
        *LOOKALIKE, "evaluate", wang.folder, "--index", wang.status().index, *methods, "--splits=1"
    )
    indexing = index_afresh(DATA / "wang")
    note = f"{evaluating:.1f} s; indexing {indexing:.1f} s"
    yield Figure(
        "One split of `evaluate`, over indexing", evaluating / indexing, "×", at_most=2, note=note
    )

    for name, taught in ("wang", 50), ("wang", 10), ("scenes15", 25):
        accepted, rejected = np.array([open_set(name, taught, seed) for seed in range(6)]).T
        target = 0.95 if (name, taught) == ("wang", 50) else None
        for what, shares in (
            ("known classes accepted", accepted),
            ("unknown classes rejected", rejected),
        ):
            title = f"Five classes of {name}, {taught} labels each: {what}"
            yield Figure(
                title, shares.mean(), at_least=target, note=f"worst of six draws {shares.min():.3f}"
            )


def open_set(name: str, taught: int, seed: int) -> tuple[float, float]:
    collection, dice = indexed(name), random.Random(seed)
    known = dice.sample(sorted({path.parent for path in images(name)}), 5)
    for folder in known:
        collection.label(folder.name, dice.sample(sorted(folder.iterdir()), taught))
    labelled = {label.path for label in collection.labels()}
    given = {}
    for row in collection.classify():
        given.setdefault(row.path, row.category)
    return (
        np.mean(
            [
                c == p.parent.name
                for p, c in given.items()
                if p.parent in known and p not in labelled
            ]
        ),
        np.mean([c is None for p, c in given.items() if p.parent not in known]),
    )
