import csv
import io
import shutil
from contextlib import nullcontext
from html.parser import HTMLParser

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageOps

from lookalike import Collection, LookalikeError
from lookalike.errors import LookalikeWarning
from tests.systems.kit import allowed


def photos(collection, name):
    return sorted((collection.folder / name).iterdir())


def found(collection, **options):
    collection.update()
    return {(f.path.name, f.issue): f.suggestion for f in collection.audit(**options)}


def change(path, how, name=None):
    how(Image.open(path)).save(new := path.with_name(name or f"x{path.name}"), quality=90)
    path.unlink()
    return new


def flatten(collection):
    for path in collection.folder.glob("*/*"):
        path.rename(collection.folder / path.name)


def moved(path, folder):
    return path.rename(path.parents[1] / folder / path.name)


def test_untouched_wang_has_few_flags(wang):
    issues = [finding.issue for finding in wang.audit()]
    assert len(issues) - issues.count("duplicate") < 10
    assert "mislabelled" not in issues


@pytest.mark.parametrize("is_flat", [False, True])
def test_each_fault_is_named_once(classes, data, is_flat):
    buses, horses = photos(classes, "buses"), photos(classes, "horses")
    change(buses[0], lambda image: image.filter(ImageFilter.GaussianBlur(2.5)), "blurry.jpg")
    change(horses[0], lambda image: image.filter(ImageFilter.BoxBlur((8, 0))), "blurry-shaken.jpg")
    change(buses[1], lambda image: ImageEnhance.Brightness(image).enhance(0.2), "dark.jpg")
    change(horses[1], lambda image: image.point(lambda level: 170 + level // 3), "bright.jpg")
    change(buses[2], lambda image: image.resize((72, 48)), "tiny.jpg")
    change(horses[2], lambda image: Image.new("RGB", image.size, "grey"), "blank.jpg")
    change(horses[3], lambda image: Image.new("RGB", image.size), "blank-black.jpg")
    (classes.folder / "buses" / "broken.jpg").write_bytes(b"<html>404</html>")
    stranger = sorted((data / "caltech101" / "stapler").iterdir())[0]
    shutil.copyfile(stranger, classes.folder / "flowers" / "outlier.jpg")
    if is_flat:
        flatten(classes)
    names = [path.name for path in classes.folder.rglob("[a-z]*.jpg")]
    assert set(found(classes)) == {(name, name[:-4].split("-")[0]) for name in names}
    assert found(classes, issue="dark") == {("dark.jpg", "dark"): None}


def test_what_people_accept_is_no_fault(classes):
    def with_soft_background(image):
        soft = image.filter(ImageFilter.GaussianBlur(5))
        soft.paste(image.crop((140, 90, 240, 170)), (140, 90))
        return soft

    def with_lights(image):
        ImageDraw.Draw(dark := image.point(lambda v: v // 6)).ellipse((50, 50, 90, 90), "yellow")
        return dark

    def as_page(_):
        ImageDraw.Draw(page := Image.new("RGB", (600, 850), "white")).text((60, 60), "Page 2", 0)
        return page

    def in_blue(image):
        return ImageOps.colorize(image.convert("L"), "black", "blue")

    def as_sky(_):
        return ImageOps.colorize(Image.linear_gradient("L").resize((600, 400)), "#46a", "#9be")

    changes = with_soft_background, with_lights, as_page, in_blue, as_sky
    for path, how in zip(photos(classes, "buses"), changes, strict=False):
        change(path, how)
    assert found(classes, issue=["blank", "dark", "bright", "blurry", "tiny"]) == {}


@pytest.mark.parametrize("is_flat", [False, True])
def test_night_photos_are_judged_against_their_like(classes, is_flat):
    for path in photos(classes, "buses"):
        change(path, lambda image: image.point(lambda level: level // 4))
    change(photos(classes, "buses")[0], lambda image: image.point(lambda v: v // 4), "darker.jpg")
    if is_flat:
        flatten(classes)
    assert set(found(classes)) == {("darker.jpg", "dark")}


def test_a_wrong_folder_gets_the_likelier_class(classes):
    horse = moved(photos(classes, "horses")[0], "elephants")
    bus = moved(photos(classes, "buses")[0], "flowers")
    # Its copies do not vouch for it.
    Image.open(bus).save(bus.with_suffix(".png"))
    expected = {horse.name: "horses", bus.name: "buses", f"{bus.stem}.png": "buses"}
    assert found(classes, issue="mislabelled") == {
        (n, "mislabelled"): expected[n] for n in expected
    }
    classes.label("elephants", horse)
    classes.label("buses", unlike=[bus, bus.with_suffix(".png")])
    assert found(classes, issue="mislabelled") == {}


def test_stored_labels_are_checked(classes):
    chosen = {name: [p.name for p in photos(classes, name)[:10]] for name in ("buses", "horses")}
    chosen["buses"].append(wrong := chosen["horses"].pop())
    flatten(classes)
    classes.update()
    for name, own in chosen.items():
        classes.label(name, [classes.folder / each for each in own])
    assert found(classes) == {(wrong, "mislabelled"): "horses"}


def test_strangers_that_resemble_each_other_are_outliers(classes, data):
    folders = sorted(classes.folder.iterdir())
    for number, path in enumerate(sorted((data / "neu" / "crazing").iterdir())[:5]):
        shutil.copyfile(path, folders[number // 2] / f"steel{number}.jpg")
    assert set(found(classes)) == {(f"steel{number}.jpg", "outlier") for number in range(5)}


@pytest.mark.parametrize("names", [("anna", "ben", "misc"), ("2018", "2019", "2020")])
def test_folders_that_are_no_classes_give_no_wrong_labels(classes, names):
    random, is_dated = np.random.default_rng(0), names[0].isdigit()
    for number, path in enumerate(sorted(classes.folder.glob("*/*"))):
        name = names[(number // 50 + (number == 7)) if is_dated else random.integers(3)]
        (classes.folder / name).mkdir(exist_ok=True)
        last = moved(path, name)
    shutil.copy(last, classes.folder / next(n for n in names if n != last.parent.name) / "best.jpg")
    assert [issue for _, issue in found(classes)] == ["duplicate"]


def test_copies_in_different_classes_are_reported(classes):
    bus, horse = photos(classes, "buses")[0], photos(classes, "horses")[0]
    shutil.copy(bus, classes.folder / "flowers" / "same.jpg")
    Image.open(horse).resize((300, 200)).save(classes.folder / "buses" / "small.jpg")
    assert found(classes) == {
        ("same.jpg", "duplicate"): str(bus),
        ("same.jpg", "mislabelled"): "buses",
        ("small.jpg", "duplicate"): str(horse),
        ("small.jpg", "mislabelled"): "horses",
    }
    classes.duplicates(distinct=[horse, classes.folder / "buses" / "small.jpg"])
    assert ("small.jpg", "duplicate") not in found(classes)


def test_copies_in_classes_too_small_to_learn_are_reported(samples, tmp_path):
    for name in "cats", "dogs":
        (tmp_path / "pets" / name).mkdir(parents=True)
        shutil.copy(samples / "cat" / "0.jpg", tmp_path / "pets" / name / f"{name}.jpg")
    collection = Collection(tmp_path / "pets", index=tmp_path / "index", model="none")
    assert sorted(issue for _, issue in found(collection)) == ["duplicate", "mislabelled"]


@pytest.mark.parametrize("is_large", [False, True])
def test_leaks_are_reported_in_the_later_split(classes, monkeypatch, is_large):
    monkeypatch.setattr("lookalike.analysis.audit.MOST_FOR_CROPS", 10 if is_large else 1000)
    for number, path in enumerate(sorted(classes.folder.glob("*/*"))):
        folder = classes.folder / ("train" if number % 5 else "test") / path.parent.name
        folder.mkdir(parents=True, exist_ok=True)
        path.rename(folder / path.name)
    train, test = photos(classes, "train/buses"), photos(classes, "test/buses")
    shutil.copy(train[0], test[0].with_name("same.jpg"))
    ImageOps.crop(Image.open(train[1]), 30).save(test[0].with_name("crop.jpg"))
    ImageOps.mirror(Image.open(test[0])).save(mirrored := train[0].with_name("mirrored.jpg"))
    shutil.copy(train[2], train[0].with_name("within.jpg"))
    expected = {"same.jpg": train[0], test[0].name: mirrored, "crop.jpg": train[1]}
    leaks = {(name, "leak"): str(path) for name, path in expected.items()}
    assert found(classes, issue=["leak", "mislabelled", "outlier"]) == leaks
    with pytest.warns(LookalikeWarning, match="--issue leak") if is_large else nullcontext():
        assert (("crop.jpg", "leak") in found(classes)) != is_large


def test_stripes_are_not_blurry_nor_is_yellow_on_white_washed_out(classes):
    flag, lemon = Image.new("RGB", (600, 400), "red"), Image.new("RGB", (600, 400), "white")
    ImageDraw.Draw(flag).rectangle((0, 130, 600, 270), "gold")
    ImageDraw.Draw(lemon).ellipse((150, 80, 450, 320), "yellow")
    flag.save(classes.folder / "buses" / "flag.png")
    lemon.save(classes.folder / "buses" / "lemon.png")
    assert found(classes, issue=["blurry", "bright"]) == {}


def test_a_second_audit_reads_no_thumbnail(classes, monkeypatch):
    change(photos(classes, "buses")[0], lambda image: image.point(lambda level: level // 6))
    expected = found(classes)
    monkeypatch.setattr("lookalike.analysis.measures.measure", None)
    assert found(classes) == expected != {}


class Tags(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(page)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data


def test_the_command_and_its_report(classes, lookalike, tmp_path):
    name, index = allowed("=<img src=x onerror=alert(1)>\"'&amp;"), classes.status().index
    (classes.folder / "buses").rename(classes.folder / name)
    moved(photos(classes, name)[0], "horses")
    for path, divisor in zip(photos(classes, "flowers"), (4, 8), strict=False):
        change(path, lambda image, d=divisor: image.point(lambda v: v // d), f"{name}{divisor}.jpg")
    asked = "audit", classes.folder, "--index", index, "--report", tmp_path / "report"
    rows = lookalike.json(*asked)
    assert rows == [finding.as_json() for finding in classes.audit()]
    assert [list(row) for row in rows] == [["path", "issue", "score", "suggestion"]] * 3
    table = list(csv.DictReader(io.StringIO(lookalike(*asked, "--csv").stdout)))
    assert table[2]["suggestion"] == f"'{name}"
    (file,) = (tmp_path / "report").iterdir()
    page = Tags(file.read_text("utf-8"))
    assert 0 < page.text.index(f"{name}8.jpg") < page.text.index(f"{name}4.jpg")
    sources = [attributes["src"] for tag, attributes in page.tags if tag == "img"]
    assert [source[:27] for source in sources] == ["data:image/jpeg;base64,/9j/"] * 3
    assert all(a["href"].startswith("#") for _, a in page.tags if "href" in a)
    file.write_text("mine")
    assert "is no audit" in lookalike(*asked, code=2).stderr
    assert file.read_text() == "mine"


def test_an_unknown_issue_is_refused(classes):
    with pytest.raises(LookalikeError, match="mislabelled"):
        classes.audit(issue="ugly")
