"""The page in a browser, and the parts of it that tests keep coming back to."""

import re
import time
from pathlib import Path

from playwright.sync_api import expect

expect.set_options(timeout=30_000)


def names(results):
    return [f"{result.path.parent.name}/{result.path.stem}" for result in results]


def middle(element):
    area = element.bounding_box()
    return area["x"] + area["width"] / 2, area["y"] + area["height"] / 2


def eventually(find):
    deadline = time.monotonic() + 30
    while not (found := find()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


class Visit:
    def __init__(self, page, address, downloads):
        self.page, self.address, self._downloads = page, address, downloads
        self.complaints, self.expected_statuses = [], []
        self.focused = page.locator(":focus")
        self.dialog = page.get_by_role("dialog")
        page.on("console", self._hear)
        page.on("pageerror", lambda error: self.complaints.append(f"{error}\n{error.stack}"))
        page.on("dialog", lambda dialog: self.complaints.append(f"Ran a script: {dialog.message}"))
        page.on("request", self._watch)

    def _hear(self, message):
        is_expected = any(str(code) in message.text for code in self.expected_statuses)
        if message.type in ("error", "warning") and not is_expected:
            self.complaints.append(message.text)

    def _watch(self, request):
        if not request.url.removeprefix("blob:").startswith((self.address.origin + "/", "data:")):
            self.complaints.append(f"Asked another host for {request.url}")

    def go(self, route):
        self.page.evaluate("route => { location.hash = route }", route)

    def travel(self, steps):
        """Back or forward. Playwright's own way waits in vain for Firefox to load something."""
        self.page.evaluate(
            """steps => new Promise(done => {
                addEventListener("popstate", () => done(), { once: true });
                history.go(steps);
            })""",
            steps,
        )

    def tiles(self, grid="Hits"):
        return self.page.get_by_role("list", name=grid).get_by_role("listitem")

    def tile(self, place, grid="Hits"):
        return self.tiles(grid).and_(self.page.locator(f"[aria-posinset='{place}']"))

    def shown(self, grid="Hits", verdict=None):
        """The tiles in order, once they have settled, by names such as cat/0."""
        expect(self.tiles(grid).first).to_be_visible()
        expect(self.page.locator("[aria-busy=true]")).to_have_count(0)
        titles = self.tiles(grid).evaluate_all(
            """(tiles, verdict) => tiles.filter(tile => !verdict || tile.dataset.verdict == verdict)
                .sort((a, b) => a.ariaPosInSet - b.ariaPosInSet)
                .map(tile => tile.querySelector('.caption [title]').title)""",
            verdict,
        )
        paths = [Path(*title.split("\n")) for title in titles]
        return [f"{path.parent.name}/{path.stem}" for path in paths]

    def ranked_again(self, grid="Hits"):
        self.shown(grid)
        self.keys("r")
        return self.shown(grid)

    def keys(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def follow(self, name):
        self.page.get_by_role("link", name=name).click()

    def sees(self, text):
        expect(self.page.get_by_text(text).first).to_be_visible()

    def drag(self, picture, start, end):
        """From one point to another, each given as shares of the picture's width and height."""
        area = picture.bounding_box()
        first, last = (
            (round(area["x"] + x * area["width"]), round(area["y"] + y * area["height"]))
            for x, y in (start, end)
        )
        self.page.mouse.move(*first)
        self.page.mouse.down()
        self.page.mouse.move(*last, steps=2)
        self.page.mouse.up()

    def box_in_address(self):
        expect(self.page).to_have_url(re.compile("like=[^&]*%40"))
        return [int(each) for each in re.search(r"%40([\d%C]+)", self.page.url)[1].split("%2C")]

    def export(self, form, button="Export"):
        """Firefox announces no download of a blob, so the folder is watched."""
        before = set(self._downloads.iterdir())
        self.press(button)
        self.page.get_by_label(form).check()
        self.press("Download")
        expect(self.dialog).to_be_hidden()

        def finished():
            new = set(self._downloads.iterdir()) - before
            is_done = len(new) == 1 and not {".part", ".crdownload"} & {f.suffix for f in new}
            return is_done and new.pop().read_bytes()

        return eventually(finished)
