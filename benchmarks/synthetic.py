"""Large collections, written through the real store from real descriptions mixed and perturbed.

Like a photo library, each is made of events: groups of 1 to about 100 images around one blend of
two real images. The files are empty stubs, and the thumbnails are tiny.
"""

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from benchmarks.harness import LABELLED, generated, indexed
from lookalike import Box, Collection
from lookalike.descriptors.description import Description
from lookalike.images.files import Stamp
from lookalike.images.thumbnails import to_jpeg
from lookalike.images.walk import Walk
from lookalike.search.corpora import Corpora
from lookalike.store.index import Index
from lookalike.store.records import Content, Outcome, Scope, View
from lookalike.store.scan import Scan

BATCH = 2000
FOLDERS = 10
MEAN_EVENT = 20


def collection(count: int) -> Collection:
    def make(folder: Path) -> None:
        (folder / "images").mkdir()
        Collection(folder / "images", index=folder / "index").update()
        add(folder, range(count))

    folder = generated(f"synthetic-{count}", make)
    return Collection(folder / "images", index=folder / "index")


def add(folder: Path, numbers: range) -> None:
    """Create stub files, and record made-up descriptions for them as an update would."""
    root, index = folder / "images", Index(folder / "index")
    for number in numbers:
        path = root / str(number % FOLDERS) / str(number // 10_000) / f"{number}.jpg"
        if number % 10_000 < FOLDERS:
            path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    scan, walk = Scan(index.catalog, index.catalog.settings), Walk(root)
    scan.compare(Scope(1, root), walk, walk.files())
    random = np.random.default_rng(numbers.start)
    outcomes = (
        Outcome(task, Stamp.of(os.stat(path)), random.bytes(16), content)
        for (task, path), content in zip(
            scan.pending(familiar_only=False), contents(random), strict=False
        )
    )
    while batch := list(islice(outcomes, BATCH)):
        scan.record(batch)
    scan.finish(forget_offline=False)


def contents(random: np.random.Generator) -> Iterator[Content]:
    corpus = Corpora(Index(indexed(*LABELLED[::-1]).status().index)).current(None)
    vectors, (leaves, _) = corpus.file.read(corpus.images), corpus.leaves(corpus.images)
    sketches = np.frombuffer(corpus.catalog.sketches(corpus.contents), np.uint8).reshape(
        len(corpus), -1
    )
    real = [vectors.handmade, leaves.handmade, vectors.neural, leaves.neural, sketches]
    real = [part.astype(np.float32) for part in real]
    thumbnails = [
        to_jpeg(np.full((12, 16, 3), random.integers(256, size=3), np.uint8)) for _ in range(64)
    ]
    versions, box = corpus.describer.versions, Box(0, 0, 4000, 3000)
    while True:
        size = random.geometric(1 / MEAN_EVENT)
        first, second = random.integers(len(corpus), size=2)
        blend, others = random.uniform(0.55, 0.9), random.integers(len(corpus), size=(2, size))
        parts = []
        for part in real:
            drift = 0.25 * (part[others[0]] - part[others[1]])
            parts.append(blend * part[first] + (1 - blend) * part[second] + drift)
        parts[2] += random.standard_normal(parts[2].shape, np.float32) * 8
        handmade, cells = (part.astype(np.float16) for part in parts[:2])
        neural, tokens = (part.clip(-127, 127).astype(np.int8) for part in parts[2:4])
        miniatures = (parts[4] + random.normal(0, 20, parts[4].shape)).clip(0, 255).astype(np.uint8)
        for n in range(size):
            described = [
                Description(versions[0], handmade[n], cells[n]),
                Description(versions[1], neural[n], tokens[n]),
            ]
            yield Content(
                *box[2:], thumbnails[first % 64], miniatures[n].tobytes(), [View(0, box, described)]
            )
