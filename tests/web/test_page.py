import codecs
import csv
import io
import os
import re
import shutil

import pytest
from playwright.sync_api import expect

from lookalike import Collection, LookalikeError, Region
from lookalike.images.files import printable
from lookalike.progress import ADDING_WORDS, DOWNLOADING, Progress
from tests.systems.kit import allowed
from tests.web.visiting import names


def outline(tile, entry):
    """The box that a tile shows, in pixels of the original."""
    frame, box = (tile.locator(part).bounding_box() for part in (".frame", ".box"))
    sides = box["x"] - frame["x"], box["y"] - frame["y"], box["width"], box["height"]
    return [side * entry.width / frame["width"] for side in sides]


def test_it_shows_progress_and_searches_while_indexing(visit, plain, held, samples):
    shutil.copytree(samples / "brick", plain.folder / "new")
    tab = visit(held, update=True)
    tab.sees(re.compile(r"Indexing \d of 8 files"))
    tab.follow("cat.jpg")
    assert tab.shown()[0] == "photos/cat"

    held.go_on.set()
    expect(tab.page.get_by_role("progressbar")).to_be_hidden()
    tab.press("Search again")
    tab.sees("12 hits")


def test_a_long_grid_holds_only_the_tiles_in_sight(visit, folder):
    collection = Collection(folder, model="none")
    collection.update()
    for number in range(1500):
        os.link(folder / "cat.jpg", folder / f"z{number:04}.jpg")
    collection.update()
    tab = visit(collection)
    tab.tile(1, "Images").get_by_role("link").press("End")
    last = tab.page.get_by_role("link", name="z1499.jpg")
    expect(last).to_be_focused()
    expect(last).to_be_in_viewport()
    assert tab.tiles("Images").count() < 60

    last.click()
    tab.sees("The best 100 hits")
    tab.tile(1).get_by_role("link").press("End")
    tab.sees("The best 200 hits")
    tab.travel(-1)
    expect(last).to_be_in_viewport()


def test_a_click_searches_and_the_history_keeps_each_search(visit, photos, samples):
    example = samples / "astronaut/1.jpg"
    tab = visit(photos)
    tab.tile(2, "Images").click()
    usual = tab.shown()
    assert usual == names(photos.search(example, top=100))[: len(usual)]

    tab.page.get_by_label("Texture").check()
    by_texture = tab.shown()
    assert by_texture == names(photos.search(example, by="texture", top=len(usual))) != usual
    tab.press("All folders")
    tab.follow("brick")
    tab.sees("8 hits")
    bricks = tab.shown()
    assert {name.split("/")[0] for name in bricks} == {"brick"}

    tab.page.reload()
    assert tab.shown() == bricks
    tab.travel(-1)
    assert tab.shown() == by_texture
    tab.travel(-1)
    assert tab.shown() == usual
    tab.travel(1)
    expect(tab.page.get_by_label("Texture")).to_be_checked()


@pytest.mark.parametrize("way", ["upload", "drop", "paste"])
def test_an_outside_picture_starts_a_search(visit, photos, samples, way):
    data = (samples / "rocket/0.jpg").read_bytes() + b"so that it is not the indexed file"
    tab = visit(photos)
    tab.shown("Images")
    if way == "upload":
        with tab.page.expect_file_chooser() as chooser:
            tab.press("Search with a picture")
        chooser.value.set_files({"name": "mine.jpg", "mimeType": "image/jpeg", "buffer": data})
    else:
        tab.page.evaluate(
            """([way, bytes]) => {
                const data = new DataTransfer();
                data.items.add(new File([new Uint8Array(bytes)], "mine.jpg"));
                // Firefox's own constructor of clipboard events drops their files.
                const name = way === "drop" ? "dataTransfer" : "clipboardData";
                dispatchEvent(Object.assign(new Event(way), { [name]: data }));
            }""",
            [way, list(data)],
        )
    assert tab.shown()[0] == "rocket/0"
    tab.page.reload()
    assert tab.shown()[0] == "rocket/0"


def test_words_are_switched_on_with_their_size_and_progress(visit, plain, held):
    held.stage = ADDING_WORDS
    tab = visit(held)
    expect(tab.page.get_by_role("searchbox")).to_be_hidden()
    tab.press("Search by words")
    tab.sees("a second model of 1.5 GB")
    tab.press("Switch on")
    expect(tab.page.get_by_text(re.compile(r"Adding words: \d of 4"))).to_be_visible(
        timeout=300_000
    )
    held.go_on.set()
    tab.sees("Scanned")
    tab.page.keyboard.type("/a cup of coffee\n")
    assert tab.shown()[0] == "photos/coffee"
    expect(tab.page.get_by_label("Colour")).to_be_disabled()


def test_the_first_download_of_a_model_is_shown(visit, folder, held):
    class Downloading(Collection):
        def update(self, progress, **_):
            progress(Progress(DOWNLOADING, 30, 88))
            held.go_on.wait(60)
            raise LookalikeError("The model could not be downloaded.")

    tab = visit(Downloading(folder), update=True)
    tab.sees("Downloading the model: 30 of 88 MB")
    held.go_on.set()
    tab.sees("The model could not be downloaded.")


def test_a_dragged_box_is_searched_for_and_located(visit, photos, samples):
    tab = visit(photos)
    tab.shown("Images")
    tab.drag(tab.tile(1, "Images").locator(".frame"), (0.25, 0.1), (0.65, 0.5))
    box = tab.box_in_address()
    assert box == pytest.approx([128, 51, 205, 205], abs=5)

    region = Region(samples / "astronaut/0.jpg", box)
    for mode, hits in (
        ("Similar images", photos.search(region)),
        ("This very", photos.locate(region)),
    ):
        tab.page.get_by_label(mode).check()
        assert tab.shown()[:2] == names(hits[:2])
        assert outline(tab.tile(2), hits[1].entry) == pytest.approx(hits[1].box, abs=3)


def test_marks_rank_again_and_can_be_undone_after_a_reload(visit, photos, ids, samples):
    tab = visit(photos, f"#/search?like={ids['cat/0']}")
    before = tab.shown()
    tab.tile(2).get_by_label("Wrong").click()
    without = tab.ranked_again()
    suggested = tab.shown("Suggestions")[-1]
    tab.tile(len(tab.shown("Suggestions")), "Suggestions").get_by_label("Right").click()

    like = [samples / f"{name}.jpg" for name in ("cat/0", suggested)]
    expected = names(photos.search(like, unlike=samples / f"{before[1]}.jpg", top=10))
    assert tab.ranked_again()[:10] == expected
    assert before[1] not in without

    tab.page.reload()
    assert tab.shown()[:10] == expected
    tab.press("Undo")
    assert tab.ranked_again() == without
    tab.press("Undo")
    assert tab.ranked_again() == before


def test_the_keyboard_alone_searches_marks_and_saves(visit, photos):
    tab = visit(photos)
    keys, focused = tab.page.keyboard, tab.page.locator(":focus")

    def tab_to(target):
        target.first.wait_for()  # In Firefox, a Tab past the last control leaves the page.
        for _ in range(30):
            if target.and_(focused).count():
                return
            keys.press("Tab")
        pytest.fail(f"Tab never reaches {target}")

    tab.shown("Images")
    tab_to(tab.tile(1, "Images").get_by_role("link"))
    keys.press("ArrowRight")
    keys.press("Enter")
    first = tab.shown()
    assert first[0] == "astronaut/1"
    for key in "ynnu":
        keys.press(key)
        tab.shown()
    tab_to(tab.page.get_by_role("button", name="Save as category"))
    keys.press("Enter")
    keys.type("crew\n")
    tab.sees("Ready for a spot check")
    marks = {names([label])[0]: label.positive for label in photos.labels("crew")}
    assert marks == {first[0]: True, first[1]: True, first[2]: False}

    tab.shown("Members")
    tab_to(tab.tiles("Members").get_by_role("link"))
    keys.press(" ")
    tab_to(tab.page.get_by_role("button", name="Select a region"))
    for key in "Enter", *["ArrowLeft"] * 12, "Shift+ArrowDown", "Enter":
        keys.press(key)
    x, y, _, height = tab.box_in_address()
    assert x == 0
    assert height > 2 * y + 2


def test_a_category_is_saved_measured_reviewed_renamed_and_deleted(visit, photos, ids):
    name = '<i>cats</i> & "co"/100%'
    tab = visit(photos, f"#/search?like={ids['cat/0']}&mark=w{ids['coffee/0']}")
    tab.press("Save as category")
    tab.page.get_by_label("Name").fill(name)
    tab.press("Save")
    tab.sees("needs two right images")
    tab.press("Cancel")
    for place in 2, 3:
        tab.shown()
        tab.tile(place).get_by_label("Right").click()
    tab.press("Save as category")
    tab.page.get_by_label("Name").fill(name)
    tab.press("Save")

    members = tab.shown("Members")
    [quality] = photos.qualities()
    assert members == names(photos.classify(category=name))
    expect(tab.page.get_by_role("heading", level=1)).to_have_text(name)
    tab.sees(quality.note)
    expect(tab.page.locator(".measures")).to_have_count(0)

    tab.tile(4, "Members").get_by_label("Wrong").click()
    tab.sees("3 right, 2 wrong")
    assert members[3] in names(label for label in photos.labels() if not label.positive)
    tab.press("Undo")
    tab.sees("3 right, 1 wrong")
    tab.page.get_by_role("radio", name="Your marks").check()
    assert tab.shown("Your marks") == names(photos.labels())

    tab.press("Rename")
    tab.page.get_by_role("textbox").fill("pets")
    tab.page.keyboard.press("Enter")
    expect(tab.page.get_by_role("heading", level=1)).to_have_text("pets")
    tab.press("Find more")
    assert all(name.startswith("cat/") for name in tab.shown()[:8])
    tab.follow("Categories")
    tab.follow("pets")
    tab.press("Delete")
    tab.page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    tab.sees("No categories yet")
    assert photos.labels() == []


def test_details_show_the_facts_and_descriptors_beside_the_querys(visit, photos, ids, samples):
    _, hit, following = photos.search(samples / "cat/0.jpg", top=100)[:3]
    tab = visit(photos, f"#/search?like={ids['cat/0']}")
    tab.tile(2).get_by_label("Details").click()
    details = tab.page.get_by_role("dialog")
    expect(details).to_contain_text(f"{hit.path.name}{hit.path.parent}{hit.entry.width} × ")
    expect(details.get_by_alt_text(hit.path.name)).to_have_js_property(
        "naturalWidth", hit.entry.width
    )
    expect(details.locator(".chart")).to_have_count(10)
    assert (
        len({swatch.get_attribute("fill") for swatch in details.locator(".chart path").all()}) == 2
    )

    tab.page.keyboard.press("ArrowRight")
    expect(details.get_by_role("heading", level=2)).to_have_text(following.path.name)
    tab.page.reload()
    expect(details.get_by_role("heading", level=2)).to_have_text(following.path.name)
    tab.drag(details.locator(".viewer .frame"), (0.5, 0.5), (1.05, 1.02))
    tab.press("Locate this region in others")
    half = [following.entry.width / 2, following.entry.height / 2]
    assert tab.box_in_address() == pytest.approx(half * 2, abs=2)
    tab.sees("Where it appears")
    tab.travel(-1)
    expect(details).to_be_visible()
    tab.page.keyboard.press("Escape")
    expect(details).to_be_hidden()
    assert tab.shown()[0] == "cat/0"


def test_odd_names_stay_text_and_offline_images_stay_in_sight(visit, awkward):
    tab = visit(awkward)
    for name in "100%25 é.jpg", "line\nbreak.jpg", "caf\udce9.jpg", "<img src=x onerror=alert(1)>":
        tab.sees(printable(allowed(name)))
    offline = tab.tiles("Images").filter(has_text="Offline")
    offline.get_by_label("Details").click()
    tab.sees("This is its thumbnail")
    expect(tab.page.locator(".viewer img")).not_to_have_js_property("naturalWidth", 0)
    tab.press("Find images like this image")
    assert tab.shown()[0].endswith("/unplugged")

    tab.press("All folders")
    tab.press(f"Folders in {awkward.folder.name}")
    tab.follow(printable(allowed("caf\udce9 %41")))
    tab.sees("1 hit")


def test_failures_are_listed_and_exported(visit, awkward):
    tab = visit(awkward)
    tab.follow("Failed 1")
    tab.sees(printable(allowed("<b>broken\udcff.jpg")))
    tab.sees("not an image in a known format")
    assert tab.export("Paths") == os.fsencode(awkward.failures()[0].path) + b"\n"


def test_hits_are_exported_as_they_are_ranked(visit, photos, ids, samples):
    tab = visit(photos, f"#/search?like={ids['cat/0']}&mark=w{ids['cat/1']}")
    tab.shown()
    table = tab.export("Spreadsheet")
    assert table.startswith(codecs.BOM_UTF8)
    rows = csv.DictReader(io.StringIO(table.decode("utf-8-sig")))
    hits = photos.search(samples / "cat/0.jpg", unlike=samples / "cat/1.jpg", top=100)
    assert [(row["path"], float(row["score"])) for row in rows] == [
        (str(hit.path), hit.score) for hit in hits
    ]


def test_empty_and_failing_states_say_what_to_do(visit, tmp_path, samples):
    (folder := tmp_path / "empty").mkdir()
    tab = visit(Collection(folder, model="none"), update=True)
    tab.sees("Put some pictures in this folder, then press Rescan")
    shutil.copy(samples / "cat/0.jpg", folder)
    tab.press("Rescan")
    assert tab.shown("Images") == ["empty/0"]

    tab.expected_statuses = [404, 422]
    with tab.page.expect_file_chooser() as chooser:
        tab.press("Search with a picture")
    chooser.value.set_files({"name": "notes.txt", "mimeType": "text/plain", "buffer": b"words"})
    tab.sees(re.compile("Cannot use that picture: .+ Try another"))
    tab.go("#/search?like=999")
    expect(tab.page.get_by_role("alert")).to_contain_text("Choose another")
