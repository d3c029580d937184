"""Items, their metadata, and the filter that chooses among them."""

import os
from dataclasses import replace
from pathlib import Path

import pytest
from PIL import Image

from lookalike import Collection, Region
from lookalike.descriptors.describer import Describer
from lookalike.indexing.work import perform
from lookalike.store.index import Index
from lookalike.store.scan import Scan
from lookalike.store.tasks import Task


@pytest.fixture
def scans(folder, samples):
    """The folder, with a TIFF of three pages and a reduced copy of the first."""
    first, *rest = (Image.open(samples / name / "0.jpg") for name in ("brick", "coins", "grass"))
    reduced = first.reduce(4)
    reduced.encoderinfo = {"tiffinfo": {254: 1}}
    first.save(folder / "scan.tif", save_all=True, append_images=[reduced, *rest])
    collection = Collection(folder)
    collection.update()
    return collection


def test_a_file_appears_once_by_its_best_page(scans, samples):
    for frame, name in enumerate(["brick", "coins", "grass"]):
        hits = scans.search(samples / name / "1.jpg")
        assert (hits[0].path.name, hits[0].frame) == ("scan.tif", frame)
        assert [hit.frame for hit in hits[1:]] == [None] * 4
    assert len(scans.entries()) == 5


def test_a_page_is_an_example_and_carries_labels(scans, samples):
    page = scans.search(samples / "coins/1.jpg")[0]
    assert scans.entry(page.id) == page.entry
    assert (
        scans.picture(page).pixels.tobytes()
        == scans.picture(samples / "coins/0.jpg").pixels.tobytes()
    )
    assert [(e.frame, e.id) for e in scans.label("coins", page)] == [(1, page.id)]
    assert scans.search(category="coins")[0].frame == 1
    assert scans.locate(Region(samples / "coins/0.jpg", (40, 40, 200, 150)))[0].frame == 1


def test_a_damaged_page_is_named_and_costs_no_earlier_one(scans, folder):
    os.truncate(folder / "scan.tif", (folder / "scan.tif").stat().st_size - 5000)
    for _ in range(2):
        (failure,) = scans.update().failed
        assert ("up to frame 1" in failure.reason, scans.status().images) == (True, 5)


def test_adding_a_descriptor_computes_that_one_alone(folder):
    collection = Collection(folder, model="none")
    collection.update()
    index = Index(collection.status().index)
    with index.updating() as settings:
        scan = Scan(index.catalog, replace(settings, model="dinov2-small"))
        scan.list_known_files()
        assert scan.compare() == 4
        number, path, known = next(scan.pending(familiar_only=False))
    (view,) = perform(Task(number, path, Describer.of("dinov2-small"), 0, known)).views
    assert [description.descriptor for description in view.descriptions] == ["dinov2-small-1"]


@pytest.mark.parametrize(
    ("chosen", "expected"),
    [
        ({"after": "2019-06"}, {"june", "undated"}),
        ({"before": "2019-06"}, {"may"}),
        ({"after": "2019", "before": "2020"}, {"may", "june"}),
        ({"camera": "eos"}, {"may"}),
        ({"type": "jpeg"}, {"may"}),
        ({"type": "photo", "after": 2019}, {"may", "june", "undated"}),
        ({"type": "raw"}, set()),
        ({"min_size": 20}, {"june"}),
    ],
)
def test_a_filter_chooses_before_anything_is_ranked(lookalike, tmp_path, chosen, expected):
    for name, side, camera, date in [
        ("may.JPG", 10, "Canon EOS 5D", "2019:05:31 23:59:59"),
        ("june.png", 20, "Pixel", "2019:06:01 00:00:00"),
        ("undated.tif", 11, "", "0000:00:00 00:00:00"),
    ]:
        exif = Image.Exif()
        exif[0x0110], exif[0x8769] = camera, {0x9003: date}
        Image.new("RGB", (30, side), side).save(tmp_path / name, exif=exif.tobytes())
    collection = Collection(tmp_path, model="none")
    collection.update()
    assert {entry.path.stem for entry in collection.entries(**chosen)} == expected
    options = [f"--{name.replace('_', '-')}={value}" for name, value in chosen.items()]
    hits = lookalike.json(
        "search", tmp_path, tmp_path / "undated.tif", "--top", len(expected) or 1, *options
    )
    assert {Path(hit["path"]).stem for hit in hits} == expected


@pytest.mark.parametrize("option", ["--after=2019-13", "--before=15/06/2019", "--type=txt"])
def test_a_bad_filter_is_refused_before_indexing(lookalike, folder, option):
    assert "must be" in lookalike("search", folder, folder / "cat.jpg", option, code=2).stderr
    assert Collection(folder).is_new
