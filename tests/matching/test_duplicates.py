import os
import random
import shutil

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageOps
from skimage.data import astronaut

from benchmarks import versions
from lookalike import Collection, LookalikeError
from tests.systems.kit import needs_symlinks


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


@pytest.mark.parametrize("seed", range(4))
def test_a_flat_drawing_leads_its_sharpened_preview(tmp_path, seed):
    drawing, dice = Image.new("RGB", (1800, 1200), (230, 240, 250)), random.Random(seed)
    for _ in range(3):
        corners = [(dice.randrange(1800), dice.randrange(1200)) for _ in range(3)]
        ImageDraw.Draw(drawing).polygon(corners, tuple(dice.randrange(200) for _ in range(3)))
    drawing.reduce(5).filter(ImageFilter.SHARPEN).save(tmp_path / "preview.png")
    drawing.filter(ImageFilter.GaussianBlur(1.5)).save(tmp_path / "drawing.png")
    assert [group[1:] for group in groups(tmp_path, "none")] == [("drawing", "preview")]


def test_a_large_picture_is_no_crop_of_a_preview_with_a_wider_frame(data, tmp_path):
    photo = Image.open(min((data / "camera").iterdir())).reduce(2)
    photo.reduce(6).save(tmp_path / "preview.png")
    ImageOps.crop(photo, (0, photo.height // 20)).save(tmp_path / "large.jpg", quality=90)
    assert groups(tmp_path) == {("edit", "large", "preview")}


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
    assert "Checking crops" in {progress.stage for progress in heard}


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


def taken_at(moment):
    exif = Image.Exif()
    exif[0x0110] = "Test camera"
    exif.get_ifd(0x8769)[0x9003] = f"2024:05:01 {moment}"
    return exif


@pytest.mark.parametrize("name", versions.EDITS)
def test_an_edit_is_grouped_behind_its_original(folder, name):
    edited = versions.EDITS[name](Image.open(folder / "coffee.jpg"), random.Random(0))
    edited.save(folder / "a.jpg", quality=70)
    assert groups(folder, "none") == {("edit", "coffee", "a")}


def test_burnt_highlights_do_not_make_the_original_look_watermarked(tmp_path):
    Image.fromarray(astronaut()).save(tmp_path / "b.jpg", quality=90)
    brighter = ImageEnhance.Brightness(Image.open(tmp_path / "b.jpg")).enhance(1.3)
    brighter.save(tmp_path / "a.jpg", quality=90)
    assert groups(tmp_path, "none") == {("edit", "b", "a")}


def test_flattened_transparency_is_an_edit(folder):
    cutout = Image.open(folder / "cat.jpg").convert("RGBA")
    cutout.putalpha(Image.radial_gradient("L").resize(cutout.size).point(lambda v: 255 * (v < 200)))
    (folder / "cat.jpg").unlink()
    cutout.save(folder / "cutout.png")
    for paint in "white", "black":
        flat = Image.alpha_composite(Image.new("RGBA", cutout.size, paint), cutout)
        flat.convert("RGB").save(folder / f"{paint}.png")
    ((kind, first, *rest),) = groups(folder)
    assert (kind, first, sorted(rest)) == ("edit", "cutout", ["black", "white"])


@pytest.mark.parametrize("turn", Image.Transpose)
def test_a_crop_may_be_turned(folder, turn):
    part = Image.open(folder / "coffee.jpg").crop((100, 40, 500, 340))
    part.transpose(turn).save(folder / "part.jpg")
    assert groups(folder, "none") == {("crop", "coffee", "part")}


def test_a_burst_is_similar_with_the_sharpest_first(folder):
    scene = Image.open(folder / "coffee.jpg").copy()
    (folder / "coffee.jpg").unlink()
    for number, blur in enumerate([1.2, 0, 0.7]):
        frame = scene.crop((18 * number, 9 * number, 540 + 18 * number, 360 + 9 * number))
        frame.filter(ImageFilter.GaussianBlur(blur)).save(folder / f"shot{number}.jpg", quality=90)
    assert groups(folder, "none") == set()
    assert groups(folder, kind="similar") == {("similar", "shot1", "shot2", "shot0")}


def test_different_capture_times_make_two_shots(folder):
    for second in "01", "02":
        Image.open(folder / "cat.jpg").save(
            folder / f"{second}.png", exif=taken_at(f"10:00:{second}")
        )
    (folder / "cat.jpg").unlink()
    assert groups(folder, "none") == set()
    assert groups(folder, kind="similar") == {("similar", "01", "02")}


def test_each_spare_is_listed_once(folder):
    coffee = Image.open(folder / "coffee.jpg")
    coffee.reduce(2).save(folder / "small.jpg")
    shutil.copy(folder / "small.jpg", folder / "small 2.jpg")
    ImageOps.grayscale(coffee).save(folder / "grey.jpg")
    coffee.crop((100, 40, 500, 340)).save(folder / "part.jpg")
    assert groups(folder, "none") == {
        ("copy", "coffee", "small", "small 2"),
        ("edit", "coffee", "grey"),
        ("crop", "coffee", "part"),
    }
    assert groups(folder, kind="identical") == {("identical", "small", "small 2")}


@needs_symlinks
def test_a_link_never_leads(folder):
    (folder / "a.jpg").symlink_to("cat.jpg")
    assert groups(folder, "none") == {("symlink", "cat", "a")}


def test_a_kept_file_leads_but_a_lesser_one_is_no_keeper(folder):
    (album := folder / "album").mkdir()
    shutil.copy(folder / "cat.jpg", album / "kept cat.jpg")
    Image.open(folder / "coffee.jpg").reduce(2).save(album / "small.jpg")
    assert groups(folder, "none", keep=album) == {
        ("identical", "kept cat", "cat"),
        ("edit", "small", "coffee"),
    }
    with pytest.raises(LookalikeError, match="albun"):
        groups(folder, keep=folder / "albun")


def test_a_file_that_is_gone_is_not_proved_and_does_not_lead(folder):
    Image.open(folder / "cat.jpg").reduce(2).save(folder / "small.jpg")
    assert groups(folder, "none") == {("copy", "cat", "small")}
    (folder / "cat.jpg").unlink()
    (group,) = Collection(folder).duplicates()
    assert (group.kind, group.reason) == ("edit", "it is online")
    assert [(e.path.stem, e.offline) for e in group.entries] == [("small", False), ("cat", True)]


def test_against_lists_every_copy_of_a_leak(tmp_path, samples):
    cat = Image.open(samples / "cat" / "0.jpg")
    for side, image in ("train", cat), ("test", cat.reduce(2)):
        (tmp_path / side).mkdir()
        for number in range(12):
            image.save(tmp_path / side / f"{side}{number}.jpg", comment=str(number))
    (group,) = groups(tmp_path / "train", "none", against=tmp_path / "test")
    assert len(group) == 1 + 24


def test_a_dismissed_pair_stays_apart_until_that_is_undone(folder):
    cat = Image.open(folder / "cat.jpg")
    cat.reduce(2).save(folder / "small.jpg")
    ImageOps.grayscale(cat).save(folder / "grey.jpg")
    before = groups(folder, "none")
    assert groups(folder, distinct=[folder / "grey.jpg", folder / "cat.jpg"]) == {
        ("copy", "cat", "small")
    }
    (folder / "grey.jpg").rename(folder / "gray.jpg")
    shutil.rmtree(Collection(folder).status().index / "derived")
    assert groups(folder) == {("copy", "cat", "small")}
    (folder / "gray.jpg").rename(folder / "grey.jpg")
    assert groups(folder, distinct=[folder / "cat.jpg", folder / "grey.jpg"], undo=True) == before


def test_later_runs_compare_only_what_is_new_and_agree_with_a_fresh_one(folder, tmp_path):
    coffee = Image.open(folder / "coffee.jpg")
    coffee.crop((100, 40, 500, 340)).save(folder / "part.jpg")
    Image.open(folder / "cat.jpg").reduce(2).save(folder / "small.jpg")
    (folder / "coffee.jpg").rename(tmp_path / "coffee.jpg")
    assert groups(folder, "none") == {("copy", "cat", "small")}
    heard = []
    groups(folder, progress=heard.append)
    assert {progress.stage for progress in heard} == {"Proving copies"}
    (tmp_path / "coffee.jpg").rename(folder / "coffee.jpg")
    expected = {("copy", "cat", "small"), ("crop", "coffee", "part")}
    assert groups(folder) == expected
    (cache,) = Collection(folder).status().index.glob("derived/duplicates*")
    cache.write_bytes(b"damaged" * 999)
    assert groups(folder) == expected


def test_an_empty_folder_and_odd_shapes_have_no_duplicates(tmp_path):
    assert groups(tmp_path, "none", kind=["similar", "edit"]) == set()
    noise = np.random.default_rng(0)
    for number, shape in enumerate([(1, 1), (1, 900), (700, 2), (3, 3), (14, 14), (20, 3000)] * 2):
        Image.fromarray(noise.integers(256, size=shape, dtype="u1")).save(
            tmp_path / f"{number}.png"
        )
    assert groups(tmp_path, kind=["similar", "edit", "copy", "crop"]) == set()


def test_the_command_gives_reasons_and_a_sheet(folder, lookalike, tmp_path):
    Image.open(folder / "cat.jpg").reduce(2).save(folder / "small.jpg")
    (group,) = lookalike.json(
        "duplicates", folder, "--model", "none", "--sheet", tmp_path / "s.png"
    )
    assert (group["kind"], group["reason"]) == ("copy", "it has the most real detail")
    assert group["files"][0]["pixels"] > 3 * group["files"][1]["pixels"]
    assert Image.open(tmp_path / "s.png").width > 400
    assert lookalike.json("duplicates", folder, "--distinct", *group["paths"]) == []
    assert "two images" in lookalike("duplicates", folder, "--undo", code=2).stderr


def test_a_librarys_original_leads_its_export(folder):
    (originals := folder / "Mine.photoslibrary" / "originals").mkdir(parents=True)
    shutil.copy(folder / "cat.jpg", originals / "A1B2C3.jpeg")
    assert groups(folder, "none") == {("identical", "A1B2C3", "cat")}
