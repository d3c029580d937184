"""Words on an index: how well they rank, and their speed beside rclip as whole processes."""

import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import peers
from benchmarks.harness import DATA, LABELLED, LOOKALIKE, WORK, Figure, command, indexed, scratch
from benchmarks.indexing import QUERY, rclip_afresh, side_by_side
from lookalike import Collection
from lookalike.evaluation.metrics import average_precision


def run() -> Iterator[Figure]:
    yield from pictures()
    yield from class_names()
    yield adding()
    yield from queries()


def with_words(name: str) -> Collection:
    """A copy of the plain index, which the other benchmarks need as it is."""
    if not (index := WORK / "indexes" / f"{name}+words").exists():
        shutil.copytree(indexed(name).status().index, index)
    collection = Collection(DATA / name, index=index)
    collection.update(words=True)
    return collection


def pictures() -> Iterator[Figure]:
    """mAP over the full ranking, with each query left out."""
    both, plain = [], []
    for name in LABELLED:
        results = with_words(name).evaluate(method="auto", by=["all", "model+handcrafted"])
        both.append(results["auto/all"].map)
        plain.append(results["auto/model+handcrafted"].map)
        yield Figure(f"mAP on {name}", both[-1], note=f"without words {plain[-1]:.3f}")
    note = f"without words {np.mean(plain):.3f}"
    yield Figure("Mean mAP with words", np.mean(both), at_least=0.885, note=note)


def class_names() -> Iterator[Figure]:
    """Each folder's name as it stands, with spaces for its underscores."""
    collection = with_words("caltech101")

    def precision(name: str, wording: str) -> float:
        hits = collection.search(text=wording.format(name.replace("_", " ")), top=10_000)
        return average_precision(np.array([hit.path.parent.name == name for hit in hits]))

    for wording in "{}", "a photo of a {}":
        mean = np.mean([precision(folder.name, wording) for folder in collection.subfolders()])
        yield Figure(f'mAP of "{wording.format("CLASS")}" on caltech101', mean, at_least=0.92)


def adding(rounds: int = 3) -> Figure:
    plain, folder = indexed("wang").status().index, DATA / "wang"

    def ours() -> float:
        with scratch() as place:
            index = shutil.copytree(plain, place / "index")
            return command(*LOOKALIKE, "index", folder, "--index", index, "--words")

    theirs = partial(rclip_afresh, folder)
    return side_by_side("Adding words to wang", 1.3, theirs, ours, "rclip's indexing", rounds)


def queries() -> Iterator[Figure]:
    """The peer is installed without its text model, so its query is always a picture."""
    folder, index = DATA / "wang", with_words("wang").status().index
    with scratch() as its_index:
        peers.rclip(folder, its_index, QUERY)
        theirs = partial(peers.rclip, folder, its_index, QUERY, "-n")

        def against_rclip(name: str, target: float | None, *query: str | Path) -> Figure:
            ours = partial(command, *LOOKALIKE, "search", folder, "--index", index, *query)
            return side_by_side(name, target, theirs, ours, "rclip -n", 7)

        yield against_rclip("A text query", 2, "--text", "a red bus", "--no-update")
        yield against_rclip("The same, checking the folder first", None, "--text", "a red bus")
        yield against_rclip("A picture from outside, by both models", None, QUERY, "--no-update")
