"""What the user sees is what she acts on: nothing moves, goes stale or claims too much."""

import json
import re
import shutil
import socket
import threading

import pytest
from playwright.sync_api import expect

from lookalike import Collection, Region
from lookalike.web.server import running
from tests.web.visiting import eventually, middle, names

EYE = 130, 75, 90, 90


@pytest.fixture
def cats(photos, samples):
    photos.label("cats", [samples / "cat/0.jpg", samples / "cat/1.jpg"])
    return photos


def test_a_double_click_searches_once(visit, photos, ids):
    tab = visit(photos)
    tab.shown("Images")
    spot = middle(tab.tile(14, "Images"))
    tab.page.mouse.click(*spot)
    assert tab.shown()[0] == "brick/5"
    # The second click comes once the hits are there, however long that takes on this machine.
    tab.page.evaluate(
        """spot => document.elementFromPoint(...spot).closest(".tile").querySelector("a")
            .dispatchEvent(new MouseEvent("click", {detail: 2, bubbles: true, cancelable: true}))
        """,
        list(spot),
    )
    assert tab.shown()[0] == "brick/5"
    tab.travel(-1)
    tab.shown("Images")


@pytest.mark.parametrize("grid", ["Hits", "Members"])
def test_tiles_stay_under_the_pointer_until_it_leaves(visit, cats, ids, grid):
    routes = {"Hits": f"#/search?like={ids['cat/0']}", "Members": "#/category?name=cats"}
    tab = visit(cats, routes[grid])
    before = tab.shown(grid)
    buttons = [tab.tile(place, grid).get_by_label("Wrong") for place in (3, 4)]
    for spot in (spots := list(map(middle, buttons))):
        tab.page.mouse.click(*spot)
        assert (tab.shown(grid)[:8], list(map(middle, buttons))) == (before[:8], spots)
    assert tab.shown(grid, "wrong") == before[2:4]

    tab.page.mouse.move(5, 5)
    eventually(lambda: not set(before[2:4]) & set(tab.shown(grid)))


def test_any_mark_can_be_corrected_in_the_list_of_marks(visit, photos, ids):
    marks = f"mark=w{ids['cat/1']}&mark=r{ids['cat/2']}&mark=w{ids['coffee/0']}"
    tab = visit(photos, f"#/search?like={ids['cat/0']}&{marks}")
    assert "cat/1" not in tab.shown()
    tab.press("1 right 2 wrong")
    assert tab.shown("Your marks") == ["cat/2", "cat/1", "coffee/0"]
    tab.tile(2, "Your marks").get_by_label("Right").click()
    tab.press("Back to the hits")
    assert sorted(tab.shown(verdict="right")) == ["cat/1", "cat/2"]
    tab.sees("1 wrong")


def test_a_region_keeps_its_mark_whatever_box_is_found_next(visit, photos, ids):
    tab = visit(photos, f"#/search?like={ids['cat/0']}@{','.join(map(str, EYE))}")
    _, right, wrong = tab.shown()[:3]
    tab.keys("y", "n")
    assert tab.shown(verdict="wrong") == [wrong]
    assert wrong not in tab.export("Paths").decode()
    tab.page.reload()
    assert tab.shown(verdict="right") == [right]
    exported = tab.export("Paths").decode()
    assert (wrong in exported, len(exported.splitlines())) == (False, 95)


def test_a_category_of_boxes_shows_its_marks(visit, photos, samples):
    hits = photos.search(Region(samples / "cat/0.jpg", EYE), top=4)
    photos.label("eyes", hits[:3])
    tab = visit(photos, "#/category?name=eyes")
    members = tab.shown("Members")
    assert sorted(tab.shown("Members", "right")) == sorted(names(hits[:3]))
    tab.tile(4, "Members").get_by_label("Wrong").click()
    assert tab.shown("Members", "wrong") == [members[3]]

    tab.press("Find more")
    assert sorted(tab.shown(verdict="right")) == sorted(names(hits[:3]))
    photos.remove_labels("eyes", hits[1:3])
    photos.label("eyes", samples / "cat/7.jpg")
    tab.travel(-1)
    tab.page.reload()  # Its members have no boxes now, and one of its labels has.
    assert sorted(tab.shown("Members", "right")) == ["cat/0", "cat/7"]


def test_a_search_outlives_a_marked_file(visit, plain, folder):
    astronaut, cat, coffee, rocket = (entry.id for entry in plain.entries())
    tab = visit(plain, f"#/search?like={cat}&mark=r{coffee}&mark=r{rocket}&mark=w{astronaut}")
    tab.shown()
    (folder / "coffee.jpg").unlink()
    plain.update()
    tab.press("Search again")
    assert sorted(tab.shown()) == ["photos/cat", "photos/rocket"]
    tab.press("Save as category")
    tab.page.keyboard.type("both\n")
    tab.sees("2 right, 1 wrong")


def test_an_export_is_the_list_on_the_screen(visit, plain, folder, samples):
    tab = visit(plain, f"#/search?like={plain.entries()[1].id}")
    before = tab.shown()
    shutil.copy(samples / "cat/1.jpg", folder / "closer.jpg")
    plain.update()
    tab.sees("The index has changed")
    paths = tab.export("Paths").decode().splitlines()
    assert paths == [str(folder.parent / f"{name}.jpg") for name in before]


def test_the_keyboard_stays_on_the_tile_that_was_left(visit, photos, ids):
    tab = visit(photos, f"#/search?like={ids['cat/0']}")
    tab.shown()
    tab.keys(*["ArrowDown"] * 12)
    left = tab.tile(62)
    left.get_by_role("link").click()
    tab.shown()
    tab.travel(-1)
    expect(left.get_by_role("link")).to_be_focused()
    expect(left).to_be_in_viewport()
    tab.keys("y")
    expect(left).to_have_attribute("data-verdict", "right")

    tab.shown()
    tab.tile(64).get_by_label("Details").click()
    tab.sees("Copy the path")
    tab.keys("Escape")
    expect(tab.tile(64).get_by_role("link")).to_be_focused()
    tab.press("Undo")
    expect(tab.tiles().locator("a:focus")).to_be_in_viewport()

    tab.shown()
    tab.page.evaluate("scrollTo(0, 0)")
    tab.keys("n")  # The keyboard has been left out of sight, so this only fetches it.
    expect(tab.focused).to_be_in_viewport()
    assert "mark=" not in tab.page.url


def test_duplicates_and_failures_follow_the_first_indexing(visit, held, folder):
    shutil.copy(folder / "cat.jpg", folder / "twin.jpg")
    (folder / "zero.jpg").write_text("not a picture")
    duplicates = visit(held, "#/duplicates", update=True)
    failed = visit(duplicates.address, "#/failures")
    duplicates.sees("Waiting for the images to be indexed")
    failed.sees("None so far")
    held.go_on.set()
    duplicates.sees("Identical files")
    failed.sees("zero.jpg")

    (folder / "zero.jpg").rename(folder / "nought.jpg")
    duplicates.follow("Images")
    duplicates.press("Rescan")
    failed.sees("nought.jpg")


def test_a_mark_follows_a_category_that_another_tab_renamed(visit, serve, cats):
    api = serve(cats)
    tab = visit(api.address, "#/category?name=cats")
    tab.expected_statuses = [409]
    tab.shown("Members")
    api.post("/api/labels/rename", json={"old": "cats", "new": "pets"})
    tab.keys("y")
    tab.sees("3 right")
    expect(tab.page.get_by_role("heading", level=1)).to_have_text("pets")
    assert cats.status().categories == ["pets"]

    cats.remove_labels("pets")
    tab.keys("y")
    tab.sees("1 mark could not be saved")
    assert cats.labels() == []


def test_a_mark_is_ticked_only_once_it_is_stored(visit, cats):
    go_on = threading.Event()

    class Hanging(Collection):
        def label(self, *arguments, **options):
            go_on.wait(60)
            return super().label(*arguments, **options)

    tab = visit(Hanging(cats.folder, index=cats.status().index), "#/category?name=cats")
    tab.shown("Members")
    tab.keys("y")
    tile = tab.tile(3, "Members")
    expect(tile).to_contain_text("Saving")
    tab.sees("1 mark not saved yet")
    expect(tile.get_by_label("Right")).to_have_attribute("aria-pressed", "false")
    go_on.set()
    expect(tile.get_by_label("Right")).to_have_attribute("aria-pressed", "true")
    expect(tab.page.get_by_text("not saved yet")).to_be_hidden()


@pytest.mark.parametrize("way", ["pasted", "opened"])
def test_a_page_of_an_earlier_server_asks_for_the_address(visit, serve, photos, ids, way):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with running(photos, port=port, update=False) as first:
        tab = visit(first, f"#/search?like={ids['cat/0']}&mark=r{ids['cat/1']}")
        tab.expected_statuses = [401, "ERR_CONNECTION"]
        before = tab.shown()
    second = serve(photos, port=port).address
    tab.page.reload()
    tab.sees("This address is out of date")
    if way == "pasted":
        tab.page.get_by_label("The new address").fill(f"Lookalike is at {second.page}")
        tab.keys("Enter")
    else:
        tab.page.goto(second.page)
    assert (tab.shown(), tab.shown(verdict="right")) == (before, ["cat/1"])


def test_a_box_that_starts_outside_the_picture_is_clipped(visit, photos):
    tab = visit(photos)
    tab.shown("Images")
    tab.drag(tab.tile(1, "Images").locator(".frame"), (-0.06, -0.02), (0.5, 0.5))
    assert tab.box_in_address() == pytest.approx([0, 0, 256, 256], abs=4)


def test_a_click_on_a_hit_keeps_the_sense_and_the_filters(visit, photos, ids, samples):
    tab = visit(photos, f"#/search?like={ids['cat/0']}&by=color&min_size=200")
    hit = tab.shown()[2]
    tab.tile(3).click()
    expected = photos.search(samples / f"{hit}.jpg", by="color", min_size=200, top=10)
    assert tab.shown()[:10] == names(expected)
    expect(tab.page.get_by_label("Colour")).to_be_checked()


def test_arrows_move_the_box_of_a_hit(visit, photos, ids, samples):
    hit = photos.search(Region(samples / "cat/0.jpg", EYE), top=100)[1]
    tab = visit(photos, f"#/search?like={ids['cat/0']}@{','.join(map(str, EYE))}")
    tab.shown()
    tab.keys(" ")
    tab.sees("Arrow keys move the box")
    tab.keys("ArrowRight")
    tab.press("Find images like this region")
    expect(tab.page).to_have_url(re.compile(f"like={hit.id}"))
    x, *rest = tab.box_in_address()
    assert (x > hit.box.x, rest) == (True, list(hit.box[1:]))


def test_of_identical_files_the_clicked_one_is_named(visit, folder):
    (folder / "album").mkdir()
    for name in "one", "two":
        shutil.copy(folder / "cat.jpg", folder / "album" / f"{name}.jpg")
    (collection := Collection(folder, model="none")).update(workers=1)
    tab = visit(collection, "#/browse?folder=album")
    tab.follow("two.jpg")
    assert tab.shown() == ["album/two", "album/one"]
    expect(tab.page.get_by_label("Query", exact=True)).to_contain_text("two.jpg")
    tab.press("Query details")
    tab.page.reload()
    expect(tab.dialog).to_contain_text(f"two.jpg{folder / 'album'}")


def test_an_overwritten_file_asks_for_a_rescan_which_says_what_it_found(visit, plain, samples):
    tab = visit(plain)
    tab.shown("Images")
    shutil.copy(samples / "rocket/1.jpg", plain.folder / "cat.jpg")
    tab.follow("cat.jpg")
    tab.sees("This file has changed since it was indexed")
    tab.press("Rescan")
    eventually(lambda: tab.shown()[:2] == ["photos/cat", "photos/rocket"])
    expect(tab.page.get_by_text("This file has changed")).to_be_hidden()

    tab.follow("Images")
    shutil.copy(samples / "brick/0.jpg", plain.folder / "brick.jpg")
    (plain.folder / "coffee.jpg").unlink()
    tab.press("Rescan")
    tab.sees("Scanned: 1 added, 1 removed.")


def test_an_emptied_subfolder_is_said_to_be_empty(visit, folder):
    (folder / "album").mkdir()
    (folder / "cat.jpg").rename(folder / "album" / "cat.jpg")
    (folder / "broken.jpg").write_text("not a picture")
    (collection := Collection(folder, model="none")).update(workers=1)
    tab = visit(collection, "#/browse?folder=album")
    tab.sees("1 image")
    (folder / "album" / "cat.jpg").rename(folder / "cat.jpg")
    tab.press("Rescan")
    tab.sees("This folder is empty")


def test_a_mark_made_in_the_details_holds_after_they_close(visit, photos, ids):
    tab = visit(photos, f"#/search?like={ids['cat/0']}")
    _, right, wrong = tab.shown()[:3]
    tab.keys(" ")
    tab.dialog.get_by_role("button", name="Right").click()
    tab.keys("ArrowRight")
    expect(tab.dialog.get_by_role("heading", level=2)).to_have_text(f"{wrong[-1]}.jpg")
    tab.keys("n")
    expect(tab.dialog.get_by_role("button", name="Wrong")).to_have_attribute("aria-pressed", "true")
    tab.keys("Escape")
    expect(tab.dialog).to_be_hidden()
    assert (tab.shown(verdict="right"), tab.shown(verdict="wrong")) == ([right], [wrong])
    tab.page.reload()
    assert tab.shown(verdict="right") == [right]


def test_an_error_shows_in_front_of_the_details(visit, photos, ids):
    tab = visit(photos, f"#/browse?show={ids['cat/0']}")
    tab.expected_statuses = [422]
    tab.sees("Copy the path")
    tab.page.locator("[type=file]").set_input_files(__file__)
    expect(tab.dialog.get_by_text("Cannot use that picture")).to_be_in_viewport()


def test_a_subfolder_shows_its_own_marks_and_no_figures_of_the_whole(visit, serve, photos):
    photos.label(from_folders=True)
    assert photos.qualities()[0].precision is not None
    api = serve(Collection(photos.folder / "cat", index=photos.status().index))
    tab = visit(api.address, "#/category?name=cat")
    tab.sees("only a subfolder is being served")
    tab.sees("8 right, 0 wrong")
    expect(tab.page.locator(".measures")).to_have_count(0)
    assert [each["category"] for each in api.get("/api/categories").json()] == ["cat"]
    assert api.post("/api/spot-check", json={"category": "cat"}).status_code == 409


def test_selected_hits_are_exported(visit, photos, ids):
    tab = visit(photos, f"#/search?like={ids['cat/0']}")
    hits = tab.shown()
    tab.keys("x")
    tab.tile(4).get_by_label("Select").click()
    tab.tile(6).get_by_label("Select").click(modifiers=["Shift"])
    tab.sees("4 selected")
    exported = json.loads(tab.export("JSON", "Export these"))
    assert [row["id"] for row in exported] == [ids[hits[place]] for place in (1, 3, 4, 5)]
    tab.press("Clear")
    expect(tab.page.get_by_label("Selection")).to_be_hidden()
