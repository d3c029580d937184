"""Every feature through Python, HTTP and the command line, on a small and a large collection.

The small one is the sample collection, and the large one 4,000 seeded crops of the labelled sets.
"""

import random
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks.api import client, server
from benchmarks.crops import cut
from benchmarks.harness import (
    LABELLED,
    LOOKALIKE,
    Figure,
    command,
    generated,
    images,
    indexed,
    scratch,
    seconds,
)
from examples import sample_collection
from lookalike import Collection, Region
from lookalike.images.thumbnails import to_jpeg

LARGE = 4000
BOX = (10, 10, 40, 30)


def make_large(folder: Path) -> None:
    dice, sources = random.Random(0), images(*LABELLED)
    for number in range(LARGE):
        source = dice.choice(sources)
        (folder / source.parts[-3]).mkdir(exist_ok=True)
        (folder / source.parts[-3] / f"{number}.jpg").write_bytes(
            cut(source, dice, (0.5, 0.9)).jpeg
        )


def run() -> Iterator[Figure]:
    for folder in generated("samples", sample_collection.make), generated("large", make_large):
        yield from timings(indexed(folder))


def timings(photos: Collection) -> Iterator[Figure]:
    entries = [entry for entry in photos.entries() if entry.width > 60 and entry.height > 60]
    for folder in photos.subfolders():
        photos.label(folder.name, photos.within(folder).entries(limit=50))
    a, b, c = entries[0], entries[1], entries[-1]
    category, box = a.path.parent.name, ",".join(map(str, BOX))
    crop = photos.picture(a).pixels[5:-5, 5:-5]
    like, wrong = [{"id": a.id}, {"id": b.id}], [{"id": c.id}]
    index = "--index", photos.status().index
    with server(photos, "--no-update") as address, client(address) as api, scratch() as folder:
        (outside := folder / "crop.jpg").write_bytes(to_jpeg(crop, 80))
        upload = {
            "id": api.post("/uploads", content=outside.read_bytes()).raise_for_status().json()["id"]
        }

        def ask(path: str, **body: object) -> Callable[[], object]:
            return lambda: api.request(
                "POST" if body else "GET", path, json=body or None
            ).raise_for_status()

        features = {
            "status": (photos.status, ask("/status"), ["status"]),
            "search": (
                lambda: photos.search(a),
                ask("/search", images=like[:1]),
                ["search", a.path],
            ),
            "search, outside image": (
                lambda: photos.search(outside),
                ask("/search", images=[upload]),
                ["search", outside],
            ),
            "search --by color": (
                lambda: photos.search(a, by="color"),
                ask("/search", images=like[:1], by="color"),
                ["search", a.path, "--by=color"],
            ),
            "feedback": (
                lambda: photos.search([a, b], unlike=c),
                ask("/search", images=like, unlike=wrong),
                ["search", a.path, b.path, "--not", c.path],
            ),
            "search, region": (
                lambda: photos.search(Region(a, BOX)),
                ask("/search", images=[{"id": a.id, "box": BOX}]),
                ["search", f"{a.path}@{box}"],
            ),
            "search --category": (
                lambda: photos.search(category=category),
                ask("/search", category=category),
                ["search", "--category", category],
            ),
            **{
                f"search --method {m}": (
                    lambda m=m: photos.search(a, method=m),
                    ask("/search", images=like[:1], method=m),
                    ["search", a.path, "--method", m],
                )
                for m in ("svm", "quiptree")
            },
            "locate": (
                lambda: photos.locate(outside),
                ask("/locate", image=upload),
                ["locate", outside],
            ),
            "label": (
                lambda: photos.label(category, a),
                ask("/labels", category=category, images=like[:1]),
                ["label", category, a.path],
            ),
            "labels": (photos.labels, ask("/labels"), ["labels"]),
            "train": (photos.train, ask("/train", by="all"), ["train"]),
            "classify": (photos.classify, ask("/classify"), ["classify"]),
            "evaluate --method nearest": (
                lambda: photos.evaluate(method="nearest"),
                ask("/evaluate", method=["nearest"]),
                ["evaluate", "--method=nearest"],
            ),
            "duplicates": (photos.duplicates, ask("/duplicates"), ["duplicates"]),
        }
        count = f"{photos.status().images:,}"
        for name, (call, request, (verb, *words)) in features.items():
            line = *LOOKALIKE, verb, photos.folder, *words, *index, "--no-update"
            python, http, process = (
                quickest(work) * 1000 for work in (call, request, partial(command, *line))
            )
            yield Figure(
                f"`{name}`, {count}",
                python,
                "ms",
                note=f"HTTP {http:,.0f} ms; command {process:,.0f} ms",
            )
    process = quickest(partial(command, *LOOKALIKE, "index", photos.folder, *index)) * 1000
    yield Figure(
        f"`index`, unchanged, {count}",
        quickest(photos.update) * 1000,
        "ms",
        note=f"command {process:,.0f} ms",
    )


def quickest(work: Callable[[], object]) -> float:
    """The best of three runs, or the only one if it takes more than a few seconds."""
    first = seconds(work)
    return first if first > 3 else min(first, seconds(work), seconds(work))
