"""Region search on steel defects, and in large mosaics with tiles."""

import csv
import json
import random
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.harness import DATA, Figure, generated, images, indexed
from benchmarks.scale import corpus_of
from lookalike import Box, Collection, Hit, Region
from lookalike.arrays import best, places_in_group, unit
from lookalike.search.examples import example_of
from lookalike.search.scorers import Similarity
from lookalike.vectors.windows import RECTANGLES

Defects = dict[Path, list[tuple[str, Box]]]
MOSAICS, SIDE, PIECE, TILE = 30, 4096, 512, 192
PLANTED = ("inclusion", "patches", "scratches")
LEAST_IOU = {"by the image's class alone": 0, "at IoU 0.3": 0.3, "at IoU 0.5": 0.5}
RELEASED_RECALL, RELEASED_PRECISION = 0.202, 0.441


def neu_defects() -> Defects:
    defects = defaultdict(list)
    with (DATA / "neu-boxes.csv").open() as file:
        for path, label, *box in list(csv.reader(file))[1:]:
            defects[DATA / "neu" / path].append((label, Box(*map(int, box))))
    return defects


def on_defect(hit: Hit, kind: str, defects: Defects, least: float = 0.3) -> bool:
    return any(label == kind and hit.box.iou(box) >= least for label, box in defects[hit.path])


class PatchTokens:
    """The peer: cosine between mean patch tokens, in the same windows, with Rocchio's rule."""

    def __init__(self, collection: Collection) -> None:
        self._corpus = corpus = corpus_of(collection)
        self._model, views = corpus.describer.ids[1], corpus.views
        leaves = unit(corpus.leaves(views).arrays[self._model])
        self._mean = leaves.mean(axis=(0, 1))
        leaves -= self._mean
        self._leaves, self._lengths = leaves, RECTANGLES.lengths(leaves)
        self._boxes = RECTANGLES.boxes(corpus.boxes(views)).reshape(len(views), -1, 4)
        self._items, self._files = corpus.items_of(views), dict(corpus.entries())

    def search(self, like: list[Region], *, unlike: list[Region], top: int) -> list[Hit]:
        windows = [example_of(each, self._corpus).window for each in like + unlike]
        vectors = unit(np.concatenate([w.arrays[self._model] for w in windows]) - self._mean)
        (direction,) = Similarity(vectors[: len(like)], vectors[len(like) :], None).directions
        scores = self._leaves @ direction @ RECTANGLES.pooling.T / self._lengths
        rows = best(scores.max(axis=1), len(scores))
        return [
            Hit.of(self._files[self._items[row]], 0, Box(*self._boxes[row, scores[row].argmax()]))
            for row in rows[places_in_group(self._items[rows]) == 0][:top]
        ]


Searcher = Collection | PatchTokens


def run() -> Iterator[Figure]:
    yield from on_neu()
    yield from detection()
    yield from in_mosaics()


def on_neu() -> Iterator[Figure]:
    """A hit is right only if its box fits a defect of the query's class."""
    collection, defects = indexed("neu"), neu_defects()
    queries = [(path, *defect) for path in sorted(defects) for defect in defects[path]]

    def precisions(searcher: Searcher) -> np.ndarray:
        rows = []
        for path, kind, box in random.Random(0).sample(queries, 200):
            hits = searcher.search([Region(path, box)], unlike=[], top=11)
            for hit in [hit for hit in hits if hit.path != path][:10]:
                rows.append([on_defect(hit, kind, defects, least) for least in LEAST_IOU.values()])
        return np.mean(rows, axis=0)

    ours, theirs = precisions(collection), precisions(PatchTokens(collection))
    for name, own, peer in zip(LEAST_IOU, ours, theirs, strict=True):
        yield Figure(f"Precision at 10 on neu, {name}", own, note=f"patch tokens {peer:.3f}")


def detection() -> Iterator[Figure]:
    """The targets are twice the recall of release 0.1.0 on the same splits, and its precision."""
    for taught, targets in (40, (2 * RELEASED_RECALL, RELEASED_PRECISION)), (5, (None, None)):
        loose, tight = np.mean([detect(taught, seed) for seed in (1, 2)], axis=0)
        for what, value, target, strict in zip(
            ("Recall", "Precision"), loose, targets, tight, strict=True
        ):
            title = (
                f"{what} of `classify`'s boxes on neu at IoU 0.3, taught on {taught} images a class"
            )
            yield Figure(title, value, at_least=target, note=f"{strict:.3f} at IoU 0.5")


def detect(count: int, seed: int) -> list[tuple[float, float]]:
    """Recall and precision on the other images, at IoU 0.3 and 0.5. A defect is matched once."""
    collection, defects, dice = indexed("neu"), neu_defects(), random.Random(seed)
    folders = sorted({path.parent for path in defects})
    taught = {path for folder in folders for path in dice.sample(sorted(folder.iterdir()), count)}
    for kind in (folder.name for folder in folders):
        boxes = [Region(p, box) for p in sorted(taught) for name, box in defects[p] if name == kind]
        collection.label(kind, boxes)
    found = [row for row in collection.classify() if row.category and row.path not in taught]
    wanted, figures = sum(len(own) for path, own in defects.items() if path not in taught), []
    for least in 0.3, 0.5:
        matched = set()
        for row in sorted(found, key=lambda row: -row.score):
            free = [(row.path, *each) for each in defects[row.path] if each[0] == row.category]
            fits = [(row.box.iou(each[2]), each) for each in free if each not in matched]
            if fits and max(fits)[0] >= least:
                matched.add(max(fits)[1])
        figures.append((len(matched) / wanted, len(matched) / len(found)))
    return figures


def make_mosaics(folder: Path) -> None:
    """Each is 64 surfaces of the other classes, with one small defect of each planted class."""
    dice, defects, truth = random.Random(0), neu_defects(), {}
    surfaces = [path for path in images("neu") if not set(dict(defects[path])) & set(PLANTED)]
    small = {
        kind: [
            (p, b)
            for p in sorted(defects)
            for label, b in defects[p]
            if label == kind and 32 <= min(b[2:]) <= max(b[2:]) <= 256
        ]
        for kind in PLANTED
    }
    for number in range(MOSAICS):
        mosaic, placed = Image.new("L", (SIDE, SIDE)), []
        for y in range(0, SIDE, PIECE):
            for x in range(0, SIDE, PIECE):
                mosaic.paste(Image.open(dice.choice(surfaces)).resize((PIECE, PIECE)), (x, y))
        for band, kind in enumerate(PLANTED):
            path, box = dice.choice(small[kind])
            source = Image.open(path)
            around = box.widened(0.25).inside(*source.size)
            piece = source.crop(
                (around.x, around.y, around.x + around.width, around.y + around.height)
            )
            x, y = dice.randrange(SIDE - 416), band * SIDE // 3 + dice.randrange(SIDE // 3 - 416)
            mosaic.paste(piece, (x, y))
            placed.append([kind, x + box.x - around.x, y + box.y - around.y, *box[2:]])
        mosaic.save(folder / f"{number}.jpg", quality=90)
        truth[f"{number}.jpg"] = placed
    (folder / "truth.json").write_text(json.dumps(truth))


def in_mosaics() -> Iterator[Figure]:
    folder = generated("mosaics", make_mosaics)
    truth = json.loads((folder / "truth.json").read_text())
    defects = {
        folder / name: [(kind, Box(*box)) for kind, *box in rows] for name, rows in truth.items()
    }
    collection = indexed(folder, tile=TILE)
    queries = [(path, *defect) for path in sorted(defects) for defect in defects[path]]
    ours, theirs = (
        np.mean([with_feedback(searcher, defects, *query) for query in queries], axis=0)
        for searcher in (collection, PatchTokens(collection))
    )
    for when, number in ("one example", 0), ("two rounds of marks", 2):
        for what, column in ("Precision at 10", 0), ("Defects found by the best box", 1):
            note = f"patch tokens {theirs[number, column]:.3f}"
            yield Figure(f"{what} in unmarked mosaics, {when}", ours[number, column], note=note)


def with_feedback(
    searcher: Searcher, defects: Defects, path: Path, kind: str, box: Box
) -> list[list[float]]:
    """Each round marks up to ten hits in the query's half of the mosaics. The other is scored."""
    like, unlike, figures = [Region(path, box)], [], []
    for _ in range(3):
        hits = searcher.search(like, unlike=unlike, top=MOSAICS)
        asked = [hit for hit in hits if int(hit.path.stem) % 2 == int(path.stem) % 2]
        right = [on_defect(hit, kind, defects) for hit in hits if hit not in asked]
        figures.append([sum(right[:10]) / 10, sum(right) / (MOSAICS // 2)])
        for hit in [hit for hit in asked if hit.path not in {each.image for each in like}][:10]:
            (like if on_defect(hit, kind, defects) else unlike).append(Region(hit.path, hit.box))
    return figures
