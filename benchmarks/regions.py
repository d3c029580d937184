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
from lookalike import Box, Collection, Hit, Region

Defects = dict[Path, list[tuple[str, Box]]]
MOSAICS, SIDE, PIECE, TILE = 30, 4096, 512, 192
PLANTED = ("inclusion", "patches", "scratches")
RELEASED_RECALL, RELEASED_PRECISION = 0.202, 0.441


def neu_defects() -> Defects:
    defects = defaultdict(list)
    with (DATA / "neu-boxes.csv").open() as file:
        for path, label, *box in list(csv.reader(file))[1:]:
            defects[DATA / "neu" / path].append((label, Box(*map(int, box))))
    return defects


def on_defect(hit: Hit, kind: str, defects: Defects, least: float) -> bool:
    return any(label == kind and hit.box.iou(box) >= least for label, box in defects[hit.path])


def run() -> Iterator[Figure]:
    yield from on_neu()
    yield from detection()
    yield from in_mosaics()


def on_neu() -> Iterator[Figure]:
    collection, defects = indexed("neu"), neu_defects()
    queries = [(path, *defect) for path in sorted(defects) for defect in defects[path]]
    rows = []
    for path, kind, box in random.Random(0).sample(queries, 200):
        crop = Image.open(path).crop((box.x, box.y, box.x + box.width, box.y + box.height))
        regions, wholes = (
            [hit for hit in collection.search(example, top=11) if hit.path != path][:10]
            for example in (Region(path, box), crop)
        )
        rows.append(
            [
                *(
                    np.mean([kind in dict(defects[hit.path]) for hit in hits])
                    for hits in (regions, wholes)
                ),
                *(
                    np.mean([on_defect(hit, kind, defects, least) for hit in regions])
                    for least in (1e-9, 0.3)
                ),
            ]
        )
    ours, whole, touching, fitting = np.mean(rows, axis=0)
    yield Figure(
        "Precision at 10 on neu", ours, at_least=whole, note="target: the crop as a whole image"
    )
    yield Figure(
        "Boxes that overlap a defect of the class", touching, note=f"{fitting:.3f} at IoU 0.3"
    )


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
    rounds = np.mean([with_feedback(collection, defects, *query) for query in queries], axis=0)
    name = "Precision at 10 in 4,096 px mosaics, after two rounds"
    yield Figure(name, rounds[2, 0], at_least=0.8, note=f"before {rounds[0, 0]:.3f}")
    yield Figure("The same, on mosaics with no right mark", rounds[2, 1])


def with_feedback(
    collection: Collection, defects: Defects, path: Path, kind: str, box: Box
) -> list[list[float]]:
    """Each round marks the ten best hits not yet marked right. The query's image never counts."""
    like, unlike, precisions = [Region(path, box)], [], []
    for _ in range(3):
        hits = [
            hit for hit in collection.search(like, unlike=unlike, top=MOSAICS) if hit.path != path
        ]
        fresh = [hit for hit in hits if hit.path not in {region.image for region in like}]
        precisions.append(
            [
                np.mean([on_defect(h, kind, defects, 0.3) for h in some[:10]])
                for some in (hits, fresh)
            ]
        )
        for hit in fresh[:10]:
            (like if on_defect(hit, kind, defects, 0.3) else unlike).append(
                Region(hit.path, hit.box)
            )
    return precisions
