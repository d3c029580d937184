"""Exploring, auditing, reviewing duplicates, videos, pages and filters, in the browser."""

import shutil
import sys

import pytest
from PIL import Image, ImageDraw
from playwright.sync_api import expect

from lookalike import Collection
from lookalike.images.files import printable
from tests import video_kit
from tests.web.visiting import eventually, names

PHONE = {"viewport": {"width": 320, "height": 568}, "has_touch": True}
PINK = """picture => {
    const canvas = new OffscreenCanvas(picture.naturalWidth, picture.naturalHeight);
    const context = canvas.getContext("2d", { willReadFrequently: true });
    context.drawImage(picture, 0, 0);
    const at = (x, y) => context.getImageData(x, y, 1, 1).data;
    return [at(50, 50), at(300, 300)].map(([red, green]) => red > green + 100);
}"""


def indexed(folder):
    collection = Collection(folder, model="none")
    collection.update(workers=1)
    return collection


def test_clusters_open_into_their_parts_and_become_categories(visit, photos):
    clusters = photos.clusters()
    tab = visit(photos, "#/explore")
    cards = tab.page.locator(".card")
    expect(cards).to_have_text([f"{len(cluster)} images" for cluster in clusters])
    cards.first.click()
    assert tab.shown("Images") == names(clusters[0])[: len(tab.shown("Images"))]

    parts = photos.clusters(split=clusters[0])
    expect(cards).to_have_count(len(parts))
    cards.first.click()
    tab.sees("Explore › Cluster › Part")
    assert tab.shown("Images") == names(parts[0])
    tab.press("Find more")
    assert set(names(parts[0].examples)) == set(tab.shown(verdict="right"))
    tab.travel(-1)
    tab.press("Save as category")
    tab.page.keyboard.type("part\n")
    tab.sees(f"{len(parts[0])} right, 0 wrong")
    assert sorted(label.path for label in photos.labels("part")) == sorted(parts[0].paths)

    tab.follow("Explore")
    tab.page.get_by_label("A varied sample").check()
    assert tab.shown("Sample")[:5] == names(photos.sample(100))[:5]


def test_a_suggested_label_is_accepted_with_one_click(visit, photos, samples):
    stray = samples / "cat/3.jpg"
    photos.label(from_folders=True)
    photos.remove_labels("cat", stray)
    photos.label("brick", stray)

    def labels():
        return {each.category: each.positive for each in photos.labels() if each.path == stray}

    tab = visit(photos, "#/audit?issue=mislabelled")
    assert tab.shown("Mislabelled") == ["cat/3"]
    tab.sees("In brick")
    tab.press("Label as cat")
    expect(tab.tiles("Mislabelled")).to_have_attribute("data-verdict", "right")
    assert labels() == {"cat": True, "brick": False}
    tab.keys("u")
    eventually(lambda: labels() == {"brick": True})


def test_an_audit_lists_each_issue(visit, awkward):
    tab = visit(awkward, "#/audit")
    tab.sees("These cannot be read as images")
    tab.page.get_by_label("Duplicate").check()
    assert tab.shown("Duplicate") == list(map(printable, names(awkward.audit(issue="duplicate"))))
    assert tab.export("Spreadsheet").decode("utf-8-sig").startswith("path,issue,score,suggestion\n")


@pytest.mark.skipif(sys.platform != "linux", reason="only there can the trash be redirected")
def test_duplicates_are_reviewed_and_trashed_from_the_keyboard(visit, folder, trash):
    for name in "2019/album", "2020/album":
        (folder / name).mkdir(parents=True)
        shutil.copy(folder / "cat.jpg", folder / name / "kitten.jpg")
    Image.open(folder / "coffee.jpg").reduce(2).save(folder / "coffee small.jpg", quality=90)
    shutil.copy(folder / "rocket.jpg", folder / "rocket again.jpg")
    (folder / "cat.jpg").unlink()
    collection = indexed(folder)
    tab = visit(collection, "#/duplicates")
    badges = tab.page.locator(".file .badge")

    def decide(*keys, roles):
        tab.keys(*keys)
        expect(badges).to_have_text(roles.split(", "))
        expect(tab.page.locator("[aria-busy=true]")).to_have_count(0)

    decide(roles="Keeper, Spare, Keeper, Spare, Keeper, Spare")
    tab.sees(f"{round(sum(each.bytes for each in collection.dedupe()) / 1000)} KB can be freed")
    tab.sees(collection.duplicates()[1].reason)
    expect(tab.page.locator(".file mark")).to_have_text(["2019", "2020"])
    expect(tab.page.get_by_label("Compare kitten.jpg").first).to_be_focused()

    decide("ArrowRight", "k", roles="Spare, Keeper, Keeper, Spare, Keeper, Spare")
    # The reduced copy cannot stand in for its original, so then neither goes.
    decide(
        "ArrowDown", "ArrowRight", "k", roles="Spare, Keeper, Stays, Likely original, Keeper, Spare"
    )
    decide("u", roles="Spare, Keeper, Keeper, Spare, Keeper, Spare")
    decide(
        "ArrowDown",
        "ArrowRight",
        "n",
        roles="Spare, Keeper, Keeper, Spare, Keeper, Not a duplicate",
    )
    assert len(collection.duplicates()) == 2

    tab.keys("ArrowUp", "t")
    tab.sees("Move 1 spare to the trash?")
    tab.keys("Enter")  # That is Cancel.
    expect(tab.dialog).to_be_hidden()
    assert trash() == []
    tab.page.get_by_role("button", name="Trash all spares").press("Enter")
    tab.sees("Move 2 spares to the trash?")
    (folder / "coffee.jpg").write_bytes(b"overwritten after the question was asked")
    tab.keys("Tab", "Enter")
    tab.sees("1 file stayed")
    assert trash() == ["kitten.jpg"]
    left = sorted(path.relative_to(folder).as_posix() for path in folder.rglob("[kc]*.jpg"))
    assert left == ["2020/album/kitten.jpg", "coffee small.jpg", "coffee.jpg"]


def test_two_files_are_compared_at_full_size_with_their_differences(visit, folder):
    original = Image.open(folder / "astronaut.jpg").resize((1024, 1024))
    original.save(folder / "astronaut.jpg", quality=95)
    ImageDraw.Draw(original).rectangle((30, 30, 70, 70), "lime")
    original.save(folder / "astronaut marked.jpg", quality=95)
    tab = visit(indexed(folder), "#/duplicates")
    expect(tab.page.locator(".file .picture").first).to_be_focused()
    tab.keys("Enter")
    pictures = tab.dialog.locator(".window img:visible")
    expect(pictures).to_have_count(3)
    assert pictures.last.evaluate(PINK) == [True, False]

    tab.keys("z", "ArrowDown")
    assert [each.bounding_box()["width"] for each in pictures.all()] == [1024] * 3
    tops = "all => all.map(each => each.scrollTop + each.clientHeight / 2)"
    windows = tab.dialog.locator(".window")
    eventually(lambda: min(found := windows.evaluate_all(tops)) > max(600, max(found) - 2))


def test_a_video_plays_from_its_hit_or_shows_the_frame(visit, folder, samples):
    shots = [video_kit.held(samples / f"{name}/0.jpg", 3) for name in ("brick", "coins")]
    video_kit.write(folder / "plays.webm", shots[0] + shots[1], codec="libvpx")
    video_kit.write(folder / "old.avi", shots[1] + shots[0][:20], codec="mpeg4")
    collection = indexed(folder)
    hits = {e.path.stem: e for e in collection.search(samples / "coins/0.jpg", type="video")}
    tab = visit(collection, f"#/search?like={hits['old'].id}&type=video")
    assert tab.shown() == ["photos/old", "photos/plays"]
    expect(tab.tile(2)).to_contain_text(f"0:0{int(hits['plays'].time)}")
    tab.tile(2).get_by_label("Details").click()
    video = tab.dialog.locator("video")
    expect(video).to_be_visible()
    start = eventually(
        lambda: video.evaluate("video => video.played.length && video.played.start(0)")
    )
    assert start == pytest.approx(hits["plays"].time, abs=0.3)
    assert start > 2.5

    tab.press("Find images like this image")  # That is the moment on the screen.
    tab.sees("Your picture")
    assert sorted(tab.shown()) == ["photos/old", "photos/plays"]
    tab.travel(-1)
    tab.press("Previous")
    tab.sees("This browser cannot play the video")
    expect(tab.dialog.get_by_alt_text("old.avi")).to_have_js_property("naturalWidth", 320)


def test_pages_are_turned_and_searched_for(visit, folder):
    first, second = (Image.open(folder / f"{name}.jpg") for name in ("cat", "rocket"))
    first.save(folder / "scan.tif", save_all=True, append_images=[second])
    tab = visit(indexed(folder))
    tab.tiles("Images").filter(has_text="scan.tif").get_by_label("Details").click()
    tab.sees("Page 1 (1 of 2)")
    tab.keys(".")
    tab.sees("Page 2 (2 of 2)")
    tab.press("Find images like this image")
    assert sorted(tab.shown()[:2]) == ["photos/rocket", "photos/scan"]


def test_filters_choose_by_date_camera_and_type(visit, folder):
    for name, taken, camera in ("cat", 2019, "Acme One"), ("coffee", 2021, "Acme Two"):
        exif = Image.Exif()
        exif[0x110], exif.get_ifd(0x8769)[0x9003] = camera, f"{taken}:06:15 12:00:00"
        Image.open(folder / f"{name}.jpg").save(folder / f"{name}.jpg", exif=exif)
    tab = visit(indexed(folder))
    tab.expected_statuses = [422]

    def choose(label, text):
        tab.page.locator("#filters").click()
        tab.dialog.get_by_label(label).fill(text)
        tab.press("Apply")

    choose("Camera", "acme")
    tab.sees("2 images")
    choose("Before", "soon")
    tab.sees("must be a date")
    tab.press("Cancel")
    choose("Before", "2020")
    tab.sees("1 image")
    assert tab.shown("Images") == ["photos/cat"]
    tab.press("before 2020, acme")
    tab.page.get_by_label("RAW").check()
    tab.press("Apply")
    tab.sees("No images match")


def test_a_category_says_what_it_needs_up_to_its_spot_check(visit, photos, samples):
    photos.label("cats", samples / "cat/0.jpg")
    tab = visit(photos, "#/category?name=cats")
    tab.sees("Needs more right images")
    photos.label("cats", samples / "cat/1.jpg", unlike=samples / "coffee/0.jpg")
    tab.page.reload()
    tab.press("Spot check")
    tab.sees("60 of the spot check's 60 images need a label")
    drawn = photos.spot_check("cats")
    assert tab.shown("Spot check")[:3] == names(drawn[:3])
    is_cat = [hit.path.parent.name == "cat" for hit in drawn]
    rest = {
        side: [e for e in drawn[3:] if (e.path.parent.name == "cat") == side] for side in (0, 1)
    }
    photos.label("cats", rest[1], unlike=rest[0])
    expect(tab.page.locator(".measures")).to_have_count(0)
    tab.keys(*["ny"[each] for each in is_cat[:3]])
    tab.sees("From a spot check of 60 images")
    [quality] = photos.qualities()
    expected = [f"{share:.0%}" for share in (quality.precision, quality.recall)]
    expect(tab.page.locator(".measures dd")).to_contain_text(expected)


@pytest.mark.skipif(sys.platform != "linux", reason="needs a file manager of the test's own")
def test_details_copy_the_path_and_show_the_file(visit, plain, file_manager):
    entry = plain.entries()[0]
    tab = visit(plain, f"#/browse?show={entry.id}")
    tab.press("Show in folder")
    assert eventually(file_manager)[0][-2] == f"array:string:{entry.path.as_uri()}"
    tab.press("Copy the path")
    tab.sees("The path is copied")
    tab.keys("Escape")
    tab.press("Filters")
    tab.dialog.get_by_label("Camera").press("Control+v")
    expect(tab.dialog.get_by_label("Camera")).to_have_value(str(entry.path))


def test_every_view_fits_the_smallest_phone(visit, photos, ids, samples):
    photos.label("cats" * 40, sorted(samples.glob("cat/*")), unlike=samples / "coffee/0.jpg")
    tab = visit(photos, f"#/search?like={ids['cat/0']}&mark=r{ids['cat/1']}", **PHONE)
    tab.shown()
    for part in tab.tile(1), tab.page.get_by_role("button", name="Save as category"):
        expect(part).to_be_in_viewport(ratio=1)
    for route, landmark in {
        "browse": ".tile",
        f"browse?show={ids['cat/0']}": ".chart",
        "explore": ".card",
        f"cluster?in={ids['cat/0']}": ".tile",
        "categories": ".need",
        f"category?name={'cats' * 40}": ".tile",
        "duplicates?folder=cat": ".group",
        "audit?folder=cat": ".tile",
        "failures": ".message h2",
        "api": "details",
    }.items():
        tab.go(f"#/{route}")
        expect(tab.page.locator(landmark).first, route).to_be_visible()
        spare = "document.documentElement.clientWidth - document.documentElement.scrollWidth"
        assert tab.page.evaluate(spare) == 0, route
