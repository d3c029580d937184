"""What a filter adds to a search among a million images, and reading metadata to indexing."""

import io
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing
from statistics import median

from benchmarks import synthetic
from benchmarks.harness import LOOKALIKE, Figure, command, images, median_seconds, seconds
from benchmarks.scale import LARGEST, corpus_of
from lookalike import Collection
from lookalike.descriptors.describer import Describer
from lookalike.images.metadata import from_image
from lookalike.images.pillow import open_image
from lookalike.indexing.work import perform
from lookalike.progress import ignore
from lookalike.store.tasks import Task
from lookalike.vectors.spaces import prepare

# Twenty years and ten cameras. Neighbouring ids are one event, so they share a day and a camera.
METADATA = """
UPDATE contents SET camera = 'Maker ' || (id / 500 % 10),
    taken = strftime('%Y-%m-%dT%H:%M:%S', '2005-01-01', (id * 7305 / :count) || ' days')
WHERE taken IS NULL
"""
FILTERS = {
    "half": {"after": "2015"},
    "a tenth": {"camera": "maker 3"},
    "a year": {"after": "2019", "before": "2020"},
    "a month": {"after": "2019-06", "before": "2019-07"},
    "all": {"type": "photo", "min_size": 1000},
}


def searches() -> Iterator[Figure]:
    collection = synthetic.collection(LARGEST)
    index = collection.status().index
    with closing(sqlite3.connect(index / "catalog.sqlite")) as catalog, catalog:
        catalog.execute(METADATA, {"count": LARGEST})
    prepare(corpus_of(collection), ignore)
    asked = [collection.entries(n * LARGEST // 21, 1)[0].path for n in range(21)]
    line = *LOOKALIKE, "search", collection.folder, asked[0], "--index", index, "--no-update"
    for name, chosen in FILTERS.items():
        options = [f"--{key.replace('_', '-')}={value}" for key, value in chosen.items()]
        first = command(*line, *options)
        rounds = [(command(*line), command(*line, *options)) for _ in range(3)]
        plain, filtered = map(median, zip(*rounds, strict=True))
        note = f"{filtered:.2f} s against {plain:.2f} s; the first took {first:.1f} s"
        yield Figure(f"The command, choosing {name}", filtered / plain, "×", at_most=2, note=note)
        yield _in_process(name, Collection(collection.folder, index=index), asked, chosen)


def _in_process(name: str, collection: Collection, asked: list, chosen: dict) -> Figure:
    collection.search(asked[0])
    plain = median_seconds(collection.search, asked[1:])
    first = seconds(lambda: collection.search(asked[0], **chosen))
    filtered = median_seconds(lambda path: collection.search(path, **chosen), asked[1:])
    note = f"{filtered * 1000:.0f} ms against {plain * 1000:.0f}; the first took {first * 1000:.0f}"
    return Figure(f"In Python, choosing {name}", filtered / plain, "×", at_most=2, note=note)


def reading() -> Iterator[Figure]:
    """By processor time, in one process. The header is parsed once, and decoding needs that too."""
    describer = Describer.of("dinov2-small")
    describer.prepare()
    with_exif = [p for p in images("formats") if b"Exif\0" in p.read_bytes()[:40]]
    for name, paths in ("wang", images("wang")[::10]), ("JPEGs with EXIF", with_exif):
        whole = metadata = 0.0
        for path in paths * 2:
            header, start = open_image(io.BytesIO(path.read_bytes())), time.process_time()
            from_image(header)
            middle = time.process_time()
            perform(Task(0, str(path), describer))
            metadata, whole = metadata + middle - start, whole + time.process_time() - middle
        yield Figure(f"Metadata's share of indexing {name}", 100 * metadata / whole, "%", at_most=2)


def run() -> Iterator[Figure]:
    yield from searches()
    yield from reading()
