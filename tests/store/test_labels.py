"""A label stays with its picture, and every way of backing it up restores it."""

import random
import shutil
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
from PIL import Image, ImageDraw, ImageEnhance, ImageFont

from lookalike import Box, Collection, LookalikeError, Region
from lookalike.store.labels import KEPT_BACKUPS


@pytest.fixture
def collection(folder):
    collection = Collection(folder, model="none")
    collection.update()
    collection.label("cats", folder / "cat.jpg", unlike=folder / "rocket.jpg")
    return collection


def placed(collection):
    return {(e.path.name, e.positive) for e in collection.labels() if not e.orphaned}


def retag(source, target, orientation=1):
    """Other metadata around the same compressed pixels."""
    exif, data = Image.Exif(), source.read_bytes()
    exif[0x0112], exif[0x010E] = orientation, target.name
    source.unlink()
    block = exif.tobytes()
    target.write_bytes(data[:2] + b"\xff\xe1" + (len(block) + 2).to_bytes(2) + block + data[2:])


def invoice(seed, path):
    page, dice = Image.new("RGB", (1240, 1754), "white"), random.Random(seed)
    pen, font = ImageDraw.Draw(page), ImageFont.load_default(24)
    pen.rectangle((90, 80, 1150, 200), fill="navy")
    for y in range(500, 1060, 70):
        pen.rectangle((90, y, 1150, y + 70), outline="black", width=2)
        pen.text((1000, y + 20), f"{dice.uniform(100, 999):.2f}", "black", font)
    page.save(path)


def test_the_file_alone_is_complete_while_a_collection_is_open(collection, folder, tmp_path):
    index, labels = collection.status().index, collection.labels()
    shutil.copy(index / "labels.sqlite", tmp_path)
    collection.remove_labels("cats")
    shutil.copy(tmp_path / "labels.sqlite", index)
    assert collection.labels() == labels


# Killed while a large change is half written, so that a journal is left.
KILLED_WRITER = """
import os, sqlite3, sys
labels = sqlite3.connect(sys.argv[1])
labels.executescript("PRAGMA cache_size = 1; BEGIN; UPDATE labels SET tiny_image = zeroblob(99999)")
os._exit(1)
"""


@pytest.mark.parametrize("fault", ["none", "journal", "damaged", "deleted"])
def test_a_backup_is_restored_whatever_became_of_the_labels(
    lookalike, collection, folder, tmp_path, fault
):
    stored, labels = collection.status().index / "labels.sqlite", collection.labels()
    lookalike("labels", folder, "--back-up", backup := tmp_path / "backup.sqlite")
    saved = backup.read_bytes()
    collection.label("drinks", folder / "coffee.jpg")
    if fault == "journal":
        subprocess.run([sys.executable, "-c", KILLED_WRITER, stored])
        assert stored.with_name("labels.sqlite-journal").exists()
    elif fault != "none":
        stored.write_bytes(b"x" * 5000) if fault == "damaged" else stored.unlink()
    lookalike("labels", folder, "--restore", backup)
    assert (collection.labels(), backup.read_bytes()) == (labels, saved)
    (earlier,) = stored.parent.glob("backups/*")
    if fault in ("none", "journal"):
        collection.restore_labels(earlier)
        assert collection.status().categories == ["cats", "drinks"]


def test_only_labels_are_restored_or_overwritten(collection, folder, tmp_path):
    index, labels = collection.status().index, collection.labels()
    collection.back_up_labels(whole := tmp_path / "whole")
    collection.back_up_labels(whole)
    (tmp_path / "cut").write_bytes(whole.read_bytes()[:5000])
    (tmp_path / "empty").touch()
    for file in folder / "cat.jpg", index / "catalog.sqlite", tmp_path / "cut", tmp_path / "empty":
        before = file.read_bytes()
        for method in collection.restore_labels, collection.back_up_labels:
            with pytest.raises(LookalikeError, match=file.name):
                method(file)
        assert (file.read_bytes(), collection.labels()) == (before, labels)
    with pytest.raises(LookalikeError, match="absent"):
        collection.restore_labels(tmp_path / "absent")


def test_a_backup_of_the_first_format_is_restored(collection, tmp_path):
    with zipfile.ZipFile(Path(__file__).with_name("fixtures") / "format-1.zip") as archive:
        (name,) = (each for each in archive.namelist() if each.endswith("labels.sqlite"))
        backup = archive.extract(name, tmp_path)
    with closing(sqlite3.connect(backup)) as old:
        (count,) = old.execute("SELECT count(*) FROM labels").fetchone()
    collection.restore_labels(backup)
    assert len(collection.labels()) == count > 0


def test_a_bulk_removal_leaves_a_dated_copy_and_old_copies_go(collection, folder):
    index, labels = collection.status().index, collection.labels()
    for _ in range(KEPT_BACKUPS + 2):
        collection.remove_labels("cats")
        shutil.copy(max(index.glob("backups/labels-*")), index / "labels.sqlite")
        assert collection.labels() == labels
    assert len(list(index.glob("backups/*"))) == KEPT_BACKUPS


def test_an_export_restores_by_content_and_orphans_as_orphans(
    lookalike, collection, folder, tmp_path
):
    collection.label(
        "cats", [Region(folder / "astronaut.jpg", (1, 2, 30, 40)), folder / "coffee.jpg"]
    )
    away = (folder / "rocket.jpg").rename(tmp_path / "rocket.jpg")
    (tmp_path / "labels.csv").write_text(lookalike("labels", folder, "--csv").stdout)
    (folder / "cat.jpg").rename(folder / "rocket.jpg")
    retag(folder / "coffee.jpg", folder / "coffee.jpg")
    shutil.rmtree(collection.status().index)
    lookalike("label", folder, "--from-csv", tmp_path / "labels.csv", "--model", "none")
    assert {(e.path.stem, e.positive, e.box, e.orphaned) for e in collection.labels()} == {
        ("astronaut", True, Box(1, 2, 30, 40), False),
        ("coffee", True, None, False),
        ("rocket", True, None, False),
        ("rocket", False, None, True),
    }
    away.rename(folder / "back.jpg")
    collection.update()
    assert ("back.jpg", False) in placed(collection)


def test_an_orphan_in_an_export_without_contents_stays_off_the_file_at_its_path(
    collection, tmp_path
):
    (tmp_path / "old.csv").write_text("path,category,orphaned\ncat.jpg,a,no\ncoffee.jpg,a,yes\n")
    assert [e.orphaned for e in collection.label(from_csv=tmp_path / "old.csv")] == [False, True]


@pytest.mark.parametrize("orientation", [1, 6])
def test_it_follows_a_rename_with_a_change_of_metadata(collection, folder, orientation):
    retag(folder / "cat.jpg", folder / "tom.jpg", orientation)
    collection.update()
    assert (placed(collection), len(collection.labels())) == (
        {("tom.jpg", True), ("rocket.jpg", False)},
        2,
    )


def test_it_finds_a_retagged_file_that_was_away_for_an_update(collection, folder, tmp_path):
    retag(folder / "cat.jpg", tmp_path / "tom.jpg")
    collection.update()
    (tmp_path / "tom.jpg").rename(folder / "tom.jpg")
    collection.update()
    assert ("tom.jpg", True) in placed(collection)


def test_it_follows_a_move_that_empties_a_root(collection, folder, tmp_path):
    (other := tmp_path / "other").mkdir()
    collection.update(add=other)
    for path in list(folder.iterdir()):
        path.rename(other / path.name)
    assert collection.update().moved == 4
    assert {label.path.parent for label in collection.labels()} == {other}


def test_an_edit_of_one_copy_leaves_it_on_both(collection, folder):
    shutil.copy(folder / "cat.jpg", folder / "tom.jpg")
    collection.update()
    ImageEnhance.Contrast(Image.open(folder / "tom.jpg")).enhance(1.2).save(folder / "tom.jpg")
    collection.update()
    assert {("cat.jpg", True), ("tom.jpg", True)} < placed(collection)


@pytest.mark.parametrize("renamed", [True, False])
def test_the_next_page_of_a_form_does_not_get_it_with_the_name(collection, folder, renamed):
    invoice(0, folder / "scan.png")
    collection.update()
    collection.label("paid", folder / "scan.png")
    if renamed:
        (folder / "scan.png").rename(folder / "old.png")
    invoice(1, folder / "scan.png")
    collection.update()
    (label,) = collection.labels("paid")
    assert (label.path.name, label.orphaned) == (
        ("old.png", False) if renamed else ("scan.png", True)
    )


def test_a_product_in_another_colour_does_not_get_it_with_the_name(collection, folder):
    for colour in "red", "blue":
        shot = Image.new("RGB", (300, 300), "white")
        ImageDraw.Draw(shot).ellipse((60, 40, 240, 260), colour)
        shot.save(folder / "shot.png")
        collection.update()
        collection.label(colour, folder / "shot.png")
    assert [collection.labels(name)[0].orphaned for name in ("red", "blue")] == [True, False]


def test_it_shows_under_every_path_and_says_which_are_offline(
    lookalike, collection, folder, tmp_path
):
    (disk := tmp_path / "disk").mkdir()
    shutil.copy(folder / "cat.jpg", disk / "tom.jpg")
    collection.update(add=disk)
    collection.label("cats", folder / "coffee.jpg")
    shutil.rmtree(disk)
    collection.update()
    assert [(e.path.name, e.offline) for e in collection.within(disk).labels()] == [
        ("tom.jpg", True)
    ]
    for command in ["labels", "--category", "cats"], ["classify"], ["duplicates"]:
        assert "tom.jpg  (offline)" in lookalike(*command, folder).stdout
        assert '"offline": true' in lookalike(*command, folder, "--json").stdout
        assert "offline" in lookalike(*command, folder, "--csv").stdout.splitlines()[0]
        assert "offline" in lookalike(*command, folder, "--paths").stderr


def test_removing_a_whole_image_label_leaves_its_boxes(collection, folder):
    box = Region(folder / "cat.jpg", (10, 10, 9000, 50))
    collection.label("cats", box)
    assert [label.box for label in collection.remove_labels("cats", folder / "cat.jpg")] == [None]
    with pytest.raises(LookalikeError, match="To remove a box"):
        collection.remove_labels("cats", folder / "cat.jpg")
    assert len(collection.remove_labels("cats", box)) == 1


@pytest.mark.parametrize("name", [None, "", 0])
def test_removing_without_a_name_is_an_error(collection, name):
    with pytest.raises(LookalikeError):
        collection.remove_labels(name)
    assert len(collection.labels()) == 2
