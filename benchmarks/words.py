"""Words on an index: how well texts rank, and their speed beside rclip as whole processes."""

import io
import random
import shutil
import statistics
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks import peers, synthetic
from benchmarks.harness import (
    DATA,
    LOOKALIKE,
    Figure,
    command,
    generated,
    images,
    indexed,
    scratch,
    with_words,
)
from benchmarks.indexing import QUERY, rclip_afresh, side_by_side
from benchmarks.ranking import ALTERATIONS
from lookalike.arrays import chunks
from lookalike.descriptors.cards import WORDS_CARD
from lookalike.descriptors.describer import description
from lookalike.evaluation.metrics import average_precision
from lookalike.store import added
from lookalike.store.index import Index
from lookalike.vectors.corpus import Corpus

BOTH_AND_PLAIN = "all", "model+handcrafted"


def run() -> Iterator[Figure]:
    yield from class_names()
    yield from altered_copies()
    yield adding()
    yield from queries()
    yield from large()


def class_names() -> Iterator[Figure]:
    """Each folder's name as it stands, with spaces for its underscores."""
    collection = with_words("caltech101")

    def precision(name: str, wording: str) -> float:
        hits = collection.search(text=wording.format(name.replace("_", " ")), top=10_000)
        return average_precision(np.array([hit.path.parent.name == name for hit in hits]))

    for wording in "{}", "a photo of a {}":
        mean = np.mean([precision(folder.name, wording) for folder in collection.subfolders()])
        yield Figure(f'mAP of "{wording.format("CLASS")}" on caltech101', mean, at_least=0.92)


def altered_copies() -> Iterator[Figure]:
    """SigLIP sees kinds of thing, and must not push a picture's own source out of first place."""
    collection = with_words("wang")
    for name, alter in ALTERATIONS.items():
        dice, firsts = random.Random(0), []
        for path in dice.sample(images("wang"), 150):
            alter(Image.open(path).convert("RGB"), dice).save(copy := io.BytesIO(), "JPEG")
            hits = (collection.search(copy.getvalue(), by=by, top=1) for by in BOTH_AND_PLAIN)
            firsts.append([first.path.samefile(path) for (first,) in hits])
        both, plain = np.mean(firsts, axis=0)
        yield Figure(f"Source first for a {name} copy", both, note=f"without words {plain:.3f}")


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


def large(count: int = 100_000) -> Iterator[Figure]:
    """The synthetic collection, whose words are a random projection of its embeddings."""
    plain = synthetic.collection(count)

    def make(folder: Path) -> None:
        index = Index(shutil.copytree(plain.status().index, folder / "index"))
        projection = np.random.default_rng(0).normal(size=(384, WORDS_CARD.width))
        with index.updating() as settings:
            corpus = Corpus(index)
            for items in chunks(corpus.items, 10_000):
                words = corpus.features(items).arrays[corpus.describer.ids[1]][:, :384] @ projection
                found = (description(WORDS_CARD, vector) for vector in words)
                added.record(index.catalog, list(zip(items.tolist(), found, strict=True)))
            added.note_progress(index.catalog, WORDS_CARD)
            index.remember(replace(settings, words=True))

    search = *LOOKALIKE, "search", plain.folder, "--no-update", "--index"
    index, picture = generated(f"words-{count}", make) / "index", plain.entries(0, 1)[0].path

    def median(*line: object) -> float:
        command(*search, *line)  # The first prepares FAISS.
        return statistics.median(command(*search, *line) for _ in range(5))

    yield Figure(f"A text query among {count:,}", median(index, "--text", "a red bus"), "s")
    note = f"without words {median(plain.status().index, picture):.2f} s"
    yield Figure(f"An indexed picture among {count:,}", median(index, picture), "s", note=note)
