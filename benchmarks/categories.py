"""Categories from a few marks: what they find, and whether their figures are true."""

import os
import random
import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from benchmarks import held_out
from benchmarks.harness import DATA, LABELLED, Figure, images, indexed, scratch
from lookalike import Collection
from lookalike.results import Label

SETS = ("wang", "scenes15", "neu", "eurosat")
SEED = int(os.environ.get("BENCHMARK_SEED", 100))
NAME, DRAWS, RARE_SIZE = "taught", 3, 18
PEER_NEGATIVES = 200


def run() -> Iterator[Figure]:
    yield from first_categories()
    yield from rare_classes()
    yield from spot_checks()


def classes(name: str | Path) -> list[Path]:
    return sorted({path.parent for path in images(name)})


def teach(collection: Collection, query: Path, right: int, wrong: int) -> None:
    """Label as a new user does: the query, its best right hits and its best wrong ones."""
    for category in collection.status().categories:
        collection.remove_labels(category)
    hits = [hit.path for hit in collection.search(query, top=300) if hit.path != query]
    like = [query, *(path for path in hits if path.parent == query.parent)][:right]
    unlike = [path for path in hits if path.parent != query.parent][:wrong]
    collection.label(NAME, like, unlike=unlike)


def scored(accepted: np.ndarray, members: np.ndarray) -> tuple[float, float, float]:
    """Precision, recall and F1."""
    found = np.sum(accepted & members)
    f1 = 2 * found / (accepted.sum() + members.sum())
    return found / max(1, accepted.sum()), found / members.sum(), f1


def real_figures(collection: Collection, folder: Path) -> tuple[float, float, float]:
    """On the images that have no label."""
    labelled = {label.path for label in collection.labels()}
    rows = [row for row in collection.classify() if row.path not in labelled]
    return scored(*np.array([(bool(r.category), r.path.parent == folder) for r in rows]).T)


def peer_f1(paths: list[Path], vectors: np.ndarray, labels: list[Label], folder: Path) -> float:
    """scikit-learn's logistic regression on the same vectors and marks, with random negatives."""
    marks = {paths.index(label.path): label.positive for label in labels}
    others = np.setdiff1d(np.arange(len(paths)), [*marks])
    rows = [*marks, *np.random.default_rng(0).choice(others, PEER_NEGATIVES, replace=False)]
    model = LogisticRegression(C=1, class_weight="balanced")
    model.fit(vectors[rows], [marks.get(row, False) for row in rows])
    members = np.array([paths[row].parent == folder for row in others])
    return scored(model.predict(vectors[others]), members)[2]


def mean_f1(
    collection: Collection, folders: list[Path], right: int, wrong: int, draws: int
) -> np.ndarray:
    """Ours, and the peer's."""
    dice, scores, (paths, vectors) = random.Random(SEED), [], collection.vectors()
    for folder in folders:
        for query in dice.sample([path for path in paths if path.parent == folder], draws):
            teach(collection, query, right, wrong)
            theirs = peer_f1(paths, vectors, collection.labels(), folder)
            scores.append([real_figures(collection, folder)[2], theirs])
    return np.mean(scores, axis=0)


def summary(title: str, scores: dict[str, np.ndarray], target: float | None = None) -> Figure:
    ours, theirs = np.mean([*scores.values()], axis=0)
    note = ", ".join(f"{name} {own:.2f} ({peer:.2f})" for name, (own, peer) in scores.items())
    return Figure(title, ours, at_least=target, note=f"logistic regression {theirs:.3f}; {note}")


def first_categories() -> Iterator[Figure]:
    for right, wrong, draws, target in (5, 2, DRAWS, 0.82), (10, 5, DRAWS, 0.86), (5, 0, 1, None):
        scores = {name: mean_f1(indexed(name), classes(name), right, wrong, draws) for name in SETS}
        yield summary(f"F1 of a category of {right} right and {wrong} wrong marks", scores, target)
    # The sweep cut's weights were fitted on the other half of caltech101, and not on coil100.
    for name, right in ("caltech101", 5), ("coil100", 2):
        score = mean_f1(indexed(name), classes(name)[1::2], right, 2, 1)
        yield summary(f"F1 on {name}, {right} right and 2 wrong", {name: score})
    others = held_out.clip_art(), held_out.fashion()
    scores = {each.name: mean_f1(indexed(each), classes(each), 5, 2, DRAWS) for each in others}
    yield summary("F1 on held-out sets, 5 right and 2 wrong", scores)


def rare_classes() -> Iterator[Figure]:
    score = mean_f1(indexed("wang", "caltech101"), classes("caltech101")[1::2], 5, 2, 2)
    yield summary("F1 of a 0.5% class: caltech101's, among wang too", {"all": score}, 0.75)

    mixed, scores = indexed(*LABELLED), {name: [] for name in SETS}
    folders, dice = [folder for name in SETS for folder in classes(name)], random.Random(SEED)
    for thinned in (folders[start::3] for start in range(3)):
        left_out = [
            f"{folder.name}/{path.name}"
            for folder in thinned
            for path in dice.sample(sorted(folder.iterdir()), len(os.listdir(folder)))[RARE_SIZE:]
        ]
        with scratch() as place:
            shutil.copytree(mixed.status().index, place / "index")
            collection = Collection(mixed.folder, index=place / "index")
            collection.update(exclude=left_out)
            assert 0.0045 < RARE_SIZE / collection.status().images < 0.0055
            for folder in thinned:
                scores[folder.relative_to(DATA).parts[0]].append(
                    mean_f1(collection, [folder], 5, 2, 2)
                )
    title = f"F1 of a 0.5% class: {RARE_SIZE} images of one, among all six sets"
    yield summary(title, {name: np.mean(own, axis=0) for name, own in scores.items()}, 0.75)


def spot_checks() -> Iterator[Figure]:
    """Each draw checks another category. Its real figures are taken before the sample is marked."""
    dice, before, rows = random.Random(SEED), [], []
    for draw in range(100):
        collection = indexed(name := SETS[draw % len(SETS)])
        teach(collection, query := dice.choice(images(name)), 5, 2)
        before += [collection.train()[0].precision, collection.train()[0].recall]
        precision, recall, _ = real_figures(collection, query.parent)
        drawn = [hit.path for hit in collection.spot_check(NAME, seed=draw)]
        like = [path for path in drawn if path.parent == query.parent]
        collection.label(NAME, like, unlike=set(drawn) - set(like))
        (said,) = collection.qualities()
        rows.append(
            [
                compare(said.precision, said.precision_interval, precision),
                compare(said.recall, said.recall_interval, recall),
            ]
        )
    yield Figure("Figures reported from marks alone", sum(e is not None for e in before), at_most=0)
    means = np.mean(rows, axis=0)
    for what, (holds, too_high, width) in zip(("precision", "recall"), means, strict=True):
        note = f"mean width {width:.2f}"
        yield Figure(
            f"Spot checks whose interval holds the {what}", holds, at_least=0.85, note=note
        )
        yield Figure(f"Spot checks that overstate {what} by over 0.15", too_high, at_most=0.1)


def compare(value: float | None, interval: tuple[float, float] | None, real: float) -> list[float]:
    """Whether the interval holds, whether the value is far too high, and the width. None fails."""
    if value is None or interval is None:
        return [False, False, 1]
    return [interval[0] <= real <= interval[1], value > real + 0.15, interval[1] - interval[0]]
