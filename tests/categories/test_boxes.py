import shutil

import numpy as np
import pytest
from PIL import Image

from lookalike import Box, Collection, LookalikeError, Region


def make_scenes(samples, folder, side, spread):
    """Sixteen pictures of gravel. Twelve have two stains, in opposite corners and off the grid."""
    random, stains = np.random.default_rng(0), {}
    folder.mkdir()
    for number in range(16):
        gravel = Image.open(samples / f"gravel/{number % 8}.jpg")
        scene, path = (
            gravel.resize((side, side)).rotate(90 * (number // 8)),
            folder / f"{number}.png",
        )
        for start in (0, side // 2 + 10) if number < 12 else ():
            box = Box(*(start + random.integers(spread, size=2)).tolist(), 140, 140)
            scene.paste(Image.open(samples / f"tissue/{number % 8}.jpg").resize(box[2:]), box[:2])
            stains.setdefault(path, []).append(box)
        scene.save(path)
    return stains


def teach(collection, stains):
    taught = dict(list(stains.items())[:7])
    collection.label("stain", [Region(path, box) for path in taught for box in taught[path]])
    return {path: boxes for path, boxes in stains.items() if path not in taught}


def fits(rows, stains):
    return [
        max(row.box.iou(box) for row in rows if row.path == path)
        for path, boxes in stains.items()
        for box in boxes
    ]


def test_every_instance_gets_a_box_that_is_not_tied_to_the_grid(samples, tmp_path):
    stains = make_scenes(samples, tmp_path / "scenes", 400, 50)
    collection = Collection(tmp_path / "scenes")
    collection.update()
    others = teach(collection, stains)
    rows = collection.classify(category="stain")
    assert sorted(row.path for row in rows) == sorted(2 * [*stains])
    assert np.mean(fits(rows, others)) > 0.7

    hits = collection.search(category="stain", top=12)
    assert {(hit.path, hit.box, hit.score) for hit in hits} <= {
        (r.path, r.box, r.score) for r in rows
    }
    assert not {hit.path for hit in collection.suggest(category="stain")} & (stains.keys() - others)
    collection.label("stain", unlike=rows[-1])
    left = collection.classify(category="stain")
    assert not any(row.path == rows[-1].path and row.box.iou(rows[-1].box) > 0.3 for row in left)
    assert len(left) >= len(rows) - 2  # Each image has one stain twice, so its twin may go too.


def test_categories_trained_on_tiles_need_them(samples, tmp_path, lookalike):
    stains = make_scenes(samples, tmp_path / "scenes", 640, 170)
    collection = Collection(tmp_path / "scenes", model="none")
    collection.update(tile=320)
    others = teach(collection, stains)
    collection.train(export=tmp_path / "taught")
    rows = collection.classify(category="stain")
    assert np.mean(fits(rows, others)) > 0.5

    (tmp_path / "batch").mkdir()
    shutil.copy(path := next(iter(others)), tmp_path / "batch")
    found = lookalike.json("classify", tmp_path / "batch", "--using", tmp_path / "taught")
    assert [Box(*row["box"]) for row in found] == [row.box for row in rows if row.path == path]
    untiled = Collection(tmp_path / "batch")
    untiled.update(tile=0)
    with pytest.raises(LookalikeError, match="--tile 320"):
        untiled.classify(using=tmp_path / "taught")
