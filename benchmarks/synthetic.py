"""Large collections, written through the real store from real descriptions mixed and perturbed.

Like a photo library, each is made of events: groups of 1 to about 100 images around one blend of
two real images. The files are empty stubs, and the thumbnails are tiny.
"""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from benchmarks.harness import LABELLED, generated, indexed
from lookalike import Box, Collection
from lookalike.descriptors.features import Description
from lookalike.images.files import Stamp
from lookalike.images.miniatures import to_jpeg
from lookalike.images.picture import Metadata
from lookalike.images.walk import Walk
from lookalike.store.index import Index
from lookalike.store.scan import Scan
from lookalike.store.settings import Scope
from lookalike.store.tasks import Outcome, View
from lookalike.vectors.corpus import Corpus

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
    random, settings = np.random.default_rng(numbers.start), index.catalog.settings
    with index.updating():
        scan = Scan(index.catalog, settings)
        scan.list_files(Scope(settings.roots[0]), Walk(root).files())
        scan.compare()
        pending = zip(scan.pending(familiar_only=False), views(random), strict=False)
        outcomes = (
            Outcome(task, Stamp.at(path), random.bytes(16), Metadata(), [view])
            for (task, path, _), view in pending
        )
        while batch := list(islice(outcomes, BATCH)):
            scan.record(batch)
        scan.finish()


def views(random: np.random.Generator) -> Iterator[View]:
    corpus = Corpus(Index(indexed(*LABELLED[::-1]).status().index))
    ids, features = (
        corpus.describer.ids,
        (corpus.features(corpus.items), corpus.leaves(corpus.items)),
    )
    real = [part.arrays[descriptor] for descriptor in ids for part in features]
    real.append(corpus.tiny_images(corpus.items).reshape(len(corpus), -1))
    real = [part.astype(np.float32) for part in real]
    thumbnails = [
        to_jpeg(np.full((12, 16, 3), random.integers(256, size=3), np.uint8)) for _ in range(64)
    ]
    box = Box(0, 0, 4000, 3000)
    while True:
        size = random.geometric(1 / MEAN_EVENT)
        first, second = random.integers(len(corpus), size=2)
        blend, others = random.uniform(0.55, 0.9), random.integers(len(corpus), size=(2, size))
        parts = []
        for part in real:
            drift = 0.25 * (part[others[0]] - part[others[1]])
            parts.append(blend * part[first] + (1 - blend) * part[second] + drift)
        parts[2] += random.standard_normal(parts[2].shape, np.float32) * 8
        handcrafted, cells = (part.astype(np.float16) for part in parts[:2])
        neural, tokens = (part.clip(-127, 127).astype(np.int8) for part in parts[2:4])
        miniatures = (parts[4] + random.normal(0, 20, parts[4].shape)).clip(0, 255).astype(np.uint8)
        for n in range(size):
            described = [
                Description(ids[0], handcrafted[n], cells[n]),
                Description(ids[1], neural[n], tokens[n]),
            ]
            yield View(0, 0, box, described, thumbnails[first % 64], miniatures[n].tobytes())
