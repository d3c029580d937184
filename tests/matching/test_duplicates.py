import os
import shutil

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps

from lookalike import Collection


def groups(folder, model=None, **options):
    collection = Collection(folder, model=model)
    collection.update()
    return {(g.kind, *(path.stem for path in g.paths)) for g in collection.duplicates(**options)}


def test_each_kind_is_named_and_the_best_copy_comes_first(folder):
    shutil.copy(folder / "cat.jpg", folder / "cat copy.jpg")
    os.link(folder / "rocket.jpg", folder / "rocket link.jpg")
    coffee = Image.open(folder / "coffee.jpg")
    coffee.rotate(90, expand=True).save(folder / "turned.jpg", quality=40)
    ImageOps.mirror(coffee).reduce(3).save(folder / "small.png")
    Image.open(folder / "astronaut.jpg").crop((100, 20, 400, 330)).save(folder / "face.jpg")
    before = sorted(folder.iterdir())
    assert groups(folder) == {
        ("identical", "cat", "cat copy"),
        ("hardlink", "rocket", "rocket link"),
        ("copy", "coffee", "turned", "small"),
        ("crop", "astronaut", "face"),
    }
    assert sorted(folder.iterdir()) == before


def test_blanks_gradients_and_pages_of_text_are_not_duplicates(tmp_path):
    random = np.random.default_rng(0)
    for number in range(4):
        Image.new("RGB", (300, 200), (250 + number,) * 3).save(tmp_path / f"blank{number}.png")
        sky = np.linspace(100, 200 + 3 * number, 200)[:, None] + random.normal(0, 2, (200, 300))
        Image.fromarray(np.uint8(sky)).save(tmp_path / f"sky{number}.jpg")
        page = Image.new("L", (600, 800), 255)
        for line in range(30):
            words = (
                "".join(random.choice(list("abcdeghnopu"), random.integers(2, 9)))
                for _ in range(14)
            )
            ImageDraw.Draw(page).text((40, 40 + 24 * line), " ".join(words)[:62], 0, font_size=15)
        page.save(tmp_path / f"page{number}.png")
    assert groups(tmp_path) == set()


def test_views_of_one_object_are_not_duplicates(data, tmp_path):
    for number in range(1, 21):
        shutil.copytree(data / "coil100" / f"obj{number:03}", tmp_path / str(number))
    assert groups(tmp_path) == set()


def test_against_lists_only_leaks(folder, tmp_path):
    test = tmp_path / "test"
    test.mkdir()
    shutil.copy(folder / "cat.jpg", folder / "inside.jpg")
    shutil.copy(folder / "rocket.jpg", test / "rocket2.jpg")
    Image.open(folder / "coffee.jpg").reduce(2).save(test / "leak.jpg")
    assert groups(folder, "none", against=test) == {
        ("identical", "rocket", "rocket2"),
        ("copy", "coffee", "leak"),
    }
    assert Collection(test).status().model == "none"


def test_against_finds_crops_both_ways_and_skips_pairs_within_a_folder(folder, tmp_path):
    test = tmp_path / "test"
    test.mkdir()
    for name, source, crop in ("astronaut", folder, test), ("cat", test, folder):
        image = Image.open(shutil.move(folder / f"{name}.jpg", source / f"{name}.jpg"))
        image.crop((100, 20, 400, 280)).save(crop / f"{name} part.jpg")
    Image.open(folder / "coffee.jpg").reduce(2).save(folder / "inside.jpg")
    heard = []
    assert groups(folder, against=test, progress=heard.append) == {
        ("crop", "astronaut", "astronaut part"),
        ("crop", "cat", "cat part"),
    }
    assert {progress.total for progress in heard if progress.stage == "Checking copies"} == {0}


@pytest.mark.parametrize("shared", [True, False], ids=["one index", "two indexes"])
def test_a_subfolder_is_set_against_the_rest_whichever_comes_first(folder, shared):
    test = folder / "test"
    test.mkdir()
    shutil.copy(folder / "rocket.jpg", test / "rocket2.jpg")
    shutil.copy(folder / "cat.jpg", folder / "tomcat.jpg")
    Collection(folder if shared else test, model="none").update()
    for first, second in (folder, test), (test, folder):
        assert groups(first, "none", against=second) == {("identical", "rocket", "rocket2")}


def test_two_roots_of_one_collection_are_set_against_each_other(folder, tmp_path):
    (tmp_path / "test").mkdir()
    shutil.copy(folder / "rocket.jpg", tmp_path / "test" / "rocket2.jpg")
    Collection(folder, model="none").update(add=tmp_path / "test")
    for other in tmp_path / "test", Collection(tmp_path / "test"):
        assert groups(folder, against=other) == {("identical", "rocket", "rocket2")}


def test_groups_follow_changes_to_the_folder(folder):
    collection = Collection(folder, model="none")
    collection.update()
    assert collection.duplicates() == []
    Image.open(folder / "cat.jpg").reduce(2).save(folder / "small.jpg")
    collection.update()
    assert [group.kind for group in collection.duplicates()] == ["copy"]
