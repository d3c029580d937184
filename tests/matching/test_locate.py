import random
import shutil

import numpy as np
import pytest
from PIL import Image, ImageOps

from benchmarks.crops import cut, in_a_window, on_a_page
from lookalike import Box, Collection, Region

BOX = Box(120, 60, 240, 200)


@pytest.fixture
def collection(folder):
    collection = Collection(folder)
    collection.update()
    return collection


@pytest.fixture
def crop(folder):
    return Image.open(folder / "coffee.jpg").crop((120, 60, 360, 260))


@pytest.mark.parametrize("turn", [None, *Image.Transpose])
def test_a_crop_is_found_however_it_is_turned(collection, crop, turn):
    turned = crop if turn is None else crop.transpose(turn)
    (hit,) = collection.locate(turned.reduce(2))
    assert hit.path.name == "coffee.jpg"
    assert hit.box.iou(BOX) > 0.93


def test_a_screenshots_borders_are_not_part_of_the_box(collection, crop):
    (hit,) = collection.locate(in_a_window(crop, random.Random(0)))
    assert hit.box.iou(BOX) > 0.88


def test_it_answers_with_the_originals_unplugged(collection, crop, folder):
    shutil.rmtree(folder)
    collection.update()
    (hit,) = collection.locate(crop)
    assert hit.offline
    assert hit.box.iou(BOX) > 0.93


def test_the_whole_picture_finds_an_indexed_crop(collection, crop, folder, tmp_path):
    whole = (folder / "coffee.jpg").rename(tmp_path / "coffee.jpg")
    crop.save(folder / "crop.jpg")
    collection.update()
    (hit,) = collection.locate(whole)
    assert hit.path.name == "crop.jpg"
    assert hit.box.iou(Box(0, 0, *crop.size)) > 0.95


def test_a_region_of_an_indexed_image_finds_it_and_its_copies(collection, folder):
    Image.open(folder / "coffee.jpg").reduce(2).save(folder / "small.png")
    collection.update()
    own, small = collection.locate(Region(folder / "coffee.jpg", BOX))
    assert (own.path.name, own.box) == ("coffee.jpg", BOX)
    assert small.box.iou(BOX.scaled(0.5, 0.5)) > 0.93


def test_what_is_not_there_is_not_found(collection, samples):
    for absent in samples / "brick/1.jpg", np.zeros((50, 50), np.uint8), np.zeros((1, 1), np.uint8):
        assert collection.locate(absent) == []


def test_a_small_crop_of_a_camera_photo(data, tmp_path):
    collection = Collection(data / "camera", index=tmp_path)
    collection.update()
    wanted = cut(data / "camera" / "P81019-151059.jpg", random.Random(1), (0.03, 0.04))
    hit = collection.locate(wanted.jpeg)[0]
    assert hit.path == wanted.source
    assert hit.box.iou(wanted.box) > 0.9


@pytest.mark.parametrize("seed", range(3))
def test_a_photo_in_a_web_page_is_found_before_its_bordered_export(collection, folder, seed):
    coffee = Image.open(folder / "coffee.jpg")
    ImageOps.expand(coffee, 30, "white").save(folder / "bordered.jpg", quality=90)
    collection.update()
    hits = collection.locate(on_a_page(coffee, random.Random(seed), []))
    assert [hit.path.stem for hit in hits] == ["coffee", "bordered"]
    assert hits[0].box.iou(Box(0, 0, *coffee.size)) > 0.9
