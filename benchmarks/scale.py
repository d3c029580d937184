"""Synthetic collections of up to a million images, beside FAISS's flat index and rclip."""

import os
import random
import re
import shutil
import sqlite3
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import faiss
import numpy as np

from benchmarks import peers, synthetic
from benchmarks.harness import (
    LOOKALIKE,
    Figure,
    command,
    generated,
    images,
    median_seconds,
    peak_megabytes,
    seconds,
)
from benchmarks.indexing import QUERY, side_by_side
from lookalike import Collection
from lookalike.arrays import chunks
from lookalike.images.decode import decode
from lookalike.matching import candidates, pairs
from lookalike.matching.comparison_set import ComparisonSet
from lookalike.matching.neighbors import Representatives
from lookalike.matching.signatures import signatures
from lookalike.progress import ignore
from lookalike.store.index import Index
from lookalike.vectors.corpus import Corpus
from lookalike.vectors.spaces import image_index, prepare, window_index

LARGEST = int(os.environ.get("BENCHMARK_IMAGES", 1_000_000))
JOBS = ("update", "classify", "duplicates")


def corpus_of(collection: Collection) -> Corpus:
    return Corpus(Index(collection.status().index))


def run() -> Iterator[Figure]:
    for count in LARGEST // 100, LARGEST // 10, LARGEST:
        collection = synthetic.collection(count)
        yield from preparing(collection, count) if count == LARGEST else ()
        prepare(corpus_of(collection), ignore)
        yield from searches(collection, count, with_targets=count == LARGEST)
    yield from whole_process(collection)
    yield from growth()
    yield from adding(collection)
    index = collection.status().index
    for name, pattern in ("Catalog", "catalog.*"), ("Derived files", "derived/*/*"):
        size = sum(path.stat().st_size for path in index.glob(pattern))
        yield Figure(f"{name}, for each image", size / LARGEST / 1000, "KB")


def preparing(collection: Collection, count: int) -> Iterator[Figure]:
    """What the end of a first `index` spends on FAISS."""
    for path in collection.status().index.glob("derived/*/*.faiss"):
        path.unlink()
    for name, space in ("images", image_index), ("regions", window_index):
        index = space(corpus_of(collection), "all")
        taken, size = seconds(index.ann), index.config.path.with_suffix(".faiss").stat().st_size
        yield Figure(f"Building the index of {name}, {count:,}", taken, "s", note=f"{size:,} bytes")


def searches(collection: Collection, count: int, *, with_targets: bool) -> Iterator[Figure]:
    paths, vectors = collection.vectors()
    flat = faiss.IndexFlatIP(vectors.shape[1])
    flat.add(vectors)
    rows = random.Random(0).sample(range(len(paths)), 40)
    queries, asked = vectors[rows], [paths[row] for row in rows]
    del vectors
    baseline = median_seconds(lambda query: flat.search(query[None], 50), queries[:15])

    def figure(name: str, work, inputs, target: float) -> Figure:
        work(inputs[-1])
        taken = median_seconds(work, inputs[:-1])
        note = f"{taken * 1000:.1f} ms; FAISS flat {baseline * 1000:.1f} ms"
        return Figure(
            f"{name}, {count:,}",
            baseline / taken,
            "×",
            at_least=target if with_targets else None,
            note=note,
        )

    yield figure("Search", lambda path: collection.search(path, top=50), asked, 4)
    exact = flat.search(queries, 50)[1]
    recalls = []
    for path, best in zip(asked, exact, strict=True):
        found = {hit.path for hit in collection.search(path, method="nearest", top=50)}
        recalls.append(np.mean([paths[row] in found for row in best]))
    yield Figure(f"Recall at 50, {count:,}", np.mean(recalls), at_least=0.98)
    if with_targets:
        part = collection.within("3")
        marks = [
            ([paths[row] for row in best[:15]], [paths[row] for row in best[35:]]) for best in exact
        ]
        yield figure(
            "A round of feedback on 30 marks",
            lambda m: collection.search(m[0], unlike=m[1], top=50),
            marks,
            1,
        )
        yield figure(
            "Search in a subfolder",
            lambda p: part.search(p, top=50),
            asked,
            1,
        )
        corpus = corpus_of(collection)
        pictures = [decode(path).pixels for path in images("wang")[::50]]

        def shortlist(pixels: np.ndarray) -> None:
            with corpus.reading():
                candidates.shortlist([(pixels, 0)], corpus)

        yield figure("`locate`'s shortlist", shortlist, pictures, 1)


def whole_process(collection: Collection) -> Iterator[Figure]:
    def fill(folder: Path) -> None:
        (folder / "images").mkdir()
        shutil.copy(QUERY, folder / "images")
        peers.rclip(folder / "images", folder / "index", QUERY)
        dice = np.random.default_rng(0)
        rows = (
            (f"{folder.resolve()}/images/{n}.jpg", dice.random(512, np.float32).tobytes())
            for n in range(LARGEST)
        )
        with closing(sqlite3.connect(folder / "index" / "db.sqlite3")) as database, database:
            database.executemany(
                "INSERT INTO images (filepath, modified_at, size, vector) VALUES (?, 0, 0, ?)", rows
            )

    theirs = generated(f"rclip-{LARGEST}", fill)
    line = [
        *LOOKALIKE,
        "search",
        collection.folder,
        QUERY,
        "--index",
        collection.status().index,
        "--no-update",
    ]
    yield side_by_side(
        "`search --no-update`, whole process",
        8,
        lambda: peers.rclip(theirs / "images", theirs / "index", QUERY, "-n"),
        lambda: command(*line),
        "rclip -n",
        rounds=5,
    )
    yield Figure("Its peak memory", peak_megabytes(*line), "MB", at_most=700)


def growth() -> Iterator[Figure]:
    for job in JOBS:
        small, large = (
            np.array(
                subprocess.check_output(
                    [sys.executable, "-m", "benchmarks.scale", job, str(count)]
                ).split(),
                float,
            )
            for count in (LARGEST // 10, LARGEST)
        )
        for place, (what, unit) in enumerate([("time", "s"), ("memory", "MB")]):
            note = f"{small[place]:,.1f} to {large[place]:,.1f} {unit}"
            yield Figure(
                f"Growth of `{job}`'s {what} over 10× the images",
                large[place] / small[place],
                "×",
                at_most=13,
                note=note,
            )


def adding(collection: Collection) -> Iterator[Figure]:
    codes = list(collection.status().index.glob("derived/*/*.faiss"))
    before = [path.stat().st_mtime_ns for path in codes]
    added = shutil.copytree(
        images("wang")[0].parent, collection.folder / "added", copy_function=shutil.copyfile
    )
    added.chmod(0o755)
    taken = seconds(collection.update)
    new = min(added.iterdir())
    assert collection.search(decode(new).pixels)[0].path == new
    rewritten = sum(
        path.stat().st_mtime_ns != stamp for path, stamp in zip(codes, before, strict=True)
    )
    shutil.rmtree(added)
    collection.update()
    yield Figure(
        f"Of {len(codes)} FAISS indexes, rewritten on adding 100 images",
        rewritten,
        at_most=0,
        note=f"the update took {taken:.1f} s",
    )


def pair_up(images: ComparisonSet) -> None:
    """The three searches for neighbours. The made-up thumbnails allow no step after them."""
    left = Representatives(images, np.ones(len(images), bool))
    planes = chunks(images.tiny_images, pairs.CHUNK)
    for read, count, least in (
        (
            lambda _: np.concatenate([*map(signatures, planes)]),
            pairs.SIGNATURE_NEIGHBORS,
            pairs.LEAST_SIGNATURE,
        ),
        (images.vectors, pairs.FEATURE_NEIGHBORS, pairs.LEAST_COSINE),
        (images.color_histograms, pairs.COLOR_NEIGHBORS, pairs.LEAST_COLOR),
    ):
        left.pairs(read(left.rows), left.rows, count, least)


def measure(job: str, count: int) -> None:
    """One job in a process of its own. Prints its seconds and peak memory."""
    collection = synthetic.collection(count)
    if job == "classify":
        for number, entry in enumerate(collection.entries(limit=3)):
            collection.label(str(number), collection.search(entry, top=20))
        collection.train()
    work = {
        "update": collection.update,
        "classify": collection.classify,
        "duplicates": lambda: pair_up(ComparisonSet([corpus_of(collection)])),
    }[job]
    taken = seconds(work)
    # The peak in getrusage would include that of the parent.
    print(taken, int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1000)


if __name__ == "__main__":
    measure(sys.argv[1], int(sys.argv[2]))
