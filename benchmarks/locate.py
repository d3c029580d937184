"""Finding the source of a crop among wang and caltech101."""

import os
import random
import statistics
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from benchmarks.crops import Crop, cut, on_a_page
from benchmarks.harness import DATA, Figure, generated, images, indexed, median_seconds
from lookalike import Collection
from lookalike.descriptors.describer import Describer
from lookalike.images.decode import decode

SEED = int(os.environ.get("BENCHMARK_SEED", 0))


@dataclass(frozen=True)
class Tally:
    first: float
    answered: float
    iou: float
    seconds: float


def tally(collection: Collection, crops: list[Crop]) -> Tally:
    right, answered, ious, times = 0, 0, [], []
    for crop in crops:
        start = time.perf_counter()
        hits = collection.locate(crop.jpeg)
        times.append(time.perf_counter() - start)
        answered += bool(hits)
        if hits and hits[0].path.parts[-2:] == crop.source.parts[-2:]:
            right += 1
            ious.append(hits[0].box.iou(crop.box))
    return Tally(
        right / len(crops), answered / len(crops), np.median(ious or [0]), statistics.median(times)
    )


def unplugged() -> Collection:
    """The same images, indexed through links that are then taken away."""
    root = generated("unplugged", lambda folder: None)
    links = {root / name: DATA / name for name in ("wang", "caltech101")}
    for link, target in links.items():
        link.symlink_to(target)
    try:
        collection = indexed(root)
    finally:
        for link in links:
            link.unlink()
    assert collection.update().offline == collection.status().images
    return collection


def first_despite_exports(sources: list[Path]) -> float:
    """Each photo is sought by a web page that shows it, with a bordered export indexed too."""

    def export(folder: Path) -> None:
        for number, source in enumerate(sources):
            image = Image.open(source).convert("RGB")
            image.thumbnail((1600, 1600))
            framed = ImageOps.expand(image, image.width // 20, ("white", "black")[number % 2])
            framed.save(folder / f"{number}.jpg", quality=88)

    collection = indexed("wang", "camera", generated(f"exports-{SEED}", export))
    dice, right = random.Random(SEED), 0
    for source in sources:
        page = on_a_page(Image.open(source), dice, dice.sample(images("caltech101"), 3))
        right += [hit.path for hit in collection.locate(page, top=1)] == [source]
    return right / len(sources)


def run() -> Iterator[Figure]:
    collection, dice = indexed("wang", "caltech101", "camera"), random.Random(SEED)
    sources = dice.sample(images("wang", "caltech101"), 300)
    crops = [cut(source, dice, (0.1, 0.5)) for source in sources]
    found = tally(collection, crops)
    yield Figure("Crops of 10 to 50%: source first", found.first, at_least=0.97)
    yield Figure("Their median box IoU", found.iou, at_least=0.9)
    yield Figure("With the originals offline", tally(unplugged(), crops).first, at_least=0.9)

    framed = tally(
        collection, [cut(source, dice, (0.1, 0.5), screenshot=True) for source in sources[:150]]
    )
    yield Figure(
        "Turned, and in a screenshot's borders", framed.first, note=f"median IoU {framed.iou:.2f}"
    )
    small = tally(collection, [cut(source, dice, (0.03, 0.1)) for source in images("camera") * 12])
    yield Figure(
        "Crops of 3 to 10% of camera JPEGs",
        small.first,
        at_least=0.85,
        note=f"{small.seconds * 1000:.0f} ms",
    )

    photos = images("camera") + random.Random(SEED + 1).sample(images("wang"), 52)
    yield Figure("In a web page, before a bordered export", first_despite_exports(photos))

    # Images of the very same classes, so that the shortlist is full of look-alikes.
    held_out = dice.sample([p for p in images("wang", "caltech101") if p.stem.endswith("0")], 150)
    absent = tally(
        indexed("caltech101", "wang", exclude="*0.*"), [cut(p, dice, (0.1, 0.5)) for p in held_out]
    )
    yield Figure("Crops of absent images that get an answer", absent.answered, at_most=0.02)

    describe = Describer.of("dinov2-small").features
    one = median_seconds(lambda path: describe(decode(path).pixels), sources[:100])
    for name, result, limit in ("found", found, 20), ("not found", absent, 60):
        note = f"{result.seconds * 1000:.0f} ms; describing {one * 1000:.1f} ms"
        yield Figure(
            f"Time when {name}, over describing an image",
            result.seconds / one,
            "×",
            at_most=limit,
            note=note,
        )
