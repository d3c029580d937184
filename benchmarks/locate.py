"""Finding the source of a crop among wang and caltech101."""

import os
import random
import statistics
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

from benchmarks import recipes
from benchmarks.crops import Crop, cut, on_a_page
from benchmarks.harness import DATA, Figure, generated, images, indexed, median_seconds
from lookalike import Collection
from lookalike.descriptors.describer import Describer
from lookalike.images.decode import decode
from lookalike.images.picture import to_grey

SEED = int(os.environ.get("BENCHMARK_SEED", 0))
SHORTLIST, LEAST_INLIERS = 50, 6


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


def keypoints(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    points, descriptors = cv2.SIFT.create(1000).detectAndCompute(to_grey(pixels), None)
    return np.float32([point.pt for point in points]), descriptors


@cache
def keypoints_of(path: Path) -> tuple[np.ndarray, np.ndarray | None]:
    return keypoints(decode(path).pixels)


def inliers(ours: tuple[np.ndarray, np.ndarray], theirs: tuple[np.ndarray, np.ndarray]) -> int:
    if min(len(ours[0]), len(theirs[0])) < 2:
        return 0
    matches = cv2.BFMatcher().knnMatch(ours[1], theirs[1], 2)
    good = [first for first, second in matches if first.distance < 0.8 * second.distance]
    if len({match.trainIdx for match in good}) < 3:
        return 0
    pairs = {match.trainIdx: ours[0][match.queryIdx] for match in good}
    fit = cv2.estimateAffinePartial2D(np.array([*pairs.values()]), theirs[0][[*pairs]])
    return int(fit[1].sum())


def peer(paths: list[Path], crops: list[Crop]) -> tuple[float, float]:
    """The shares of sources first, and of answers: SIFT and RANSAC on the nearest by embedding."""
    vectors, rows = recipes.embeddings("Default model", paths), []
    for crop in crops:
        pixels = decode(crop.jpeg).pixels
        sides = keypoints(pixels), keypoints(pixels[:, ::-1].copy())
        nearest = np.argsort(-vectors @ recipes.default_model(pixels))[:SHORTLIST]
        count, path = max(
            (inliers(side, keypoints_of(paths[row])), paths[row])
            for row in nearest
            for side in sides
        )
        rows.append([count >= LEAST_INLIERS and path == crop.source, count >= LEAST_INLIERS])
    return tuple(np.mean(rows, axis=0))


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
    note = f"SIFT {peer(images('wang', 'caltech101', 'camera'), crops)[0]:.3f}"
    yield Figure("Crops of 10 to 50%: source first", found.first, at_least=0.97, note=note)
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
    left_out = dice.sample([p for p in images("wang", "caltech101") if p.stem.endswith("0")], 150)
    rest, crops = (
        indexed("caltech101", "wang", exclude="*0.*"),
        [cut(path, dice, (0.1, 0.5)) for path in left_out],
    )
    absent, note = (
        tally(rest, crops),
        f"SIFT {peer([e.path for e in rest.entries()], crops)[1]:.3f}",
    )
    yield Figure("Absent images that get an answer", absent.answered, at_most=0.02, note=note)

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
