import os
import shutil
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from lookalike import Collection
from lookalike.web.server import running

expect.set_options(timeout=30_000)


@pytest.fixture
def serve():
    """Starts the real server on a collection, and gives a client that has its token."""
    with ExitStack() as stack:

        def start(collection, **options):
            address = stack.enter_context(running(collection, **{"update": False, **options}))
            headers = {"Authorization": f"Bearer {address.token}"}
            client = httpx.Client(
                base_url=address.origin, headers=headers, timeout=120, trust_env=False
            )
            client.address = address
            return stack.enter_context(client)

        yield start


@pytest.fixture
def api(serve, photos):
    return serve(photos)


@pytest.fixture
def ids(photos):
    """Each sample's id, by a name such as cat/0."""
    return {f"{entry.path.parent.name}/{entry.path.stem}": entry.id for entry in photos.entries()}


@pytest.fixture(scope="session")
def awkward(samples, tmp_path_factory):
    """Odd names, a copy, a broken file and an offline disk. Do not change it."""
    folder, disk = tmp_path_factory.mktemp("awkward"), tmp_path_factory.mktemp("disk")
    names = {
        "cat/0.jpg": "two words 100%25 é.jpg",
        "cat/1.jpg": "line\nbreak.jpg",
        "coffee/0.jpg": os.fsdecode(b"caf\xe9 %41/caf\xe9.jpg"),
        "rocket/0.jpg": "<img src=x onerror=alert(1)>.jpg",
    }
    for sample, name in names.items():
        (folder / name).parent.mkdir(exist_ok=True)
        shutil.copy(samples / sample, folder / name)
    shutil.copy(samples / "rocket/0.jpg", folder / "rocket again.jpg")
    shutil.copy(samples / "astronaut/0.jpg", disk / "unplugged.jpg")
    (folder / os.fsdecode(b"<b>broken\xff.jpg")).write_text("not a picture")
    collection = Collection(folder, index=tmp_path_factory.mktemp("index"))
    collection.update(add=disk)
    shutil.rmtree(disk)
    collection.update()
    return collection


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or pytest.skip("needs chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


class Visit:
    """The page in a browser, and the parts of it that tests keep coming back to."""

    def __init__(self, page, address):
        self.page, self.address = page, address
        self.complaints, self.expected_statuses = [], []
        page.on("console", self._hear)
        page.on("pageerror", lambda error: self.complaints.append(error.stack))
        page.on("dialog", lambda dialog: self.complaints.append(f"Ran a script: {dialog.message}"))
        page.on("request", self._watch)

    def _hear(self, message):
        is_expected = any(f"status of {code}" in message.text for code in self.expected_statuses)
        if message.type in ("error", "warning") and not is_expected:
            self.complaints.append(message.text)

    def _watch(self, request):
        if not request.url.removeprefix("blob:").startswith(self.address.origin + "/"):
            self.complaints.append(f"Asked another host for {request.url}")

    def tiles(self, grid="Hits"):
        return self.page.get_by_role("list", name=grid).get_by_role("listitem")

    def tile(self, place, grid="Hits"):
        return self.tiles(grid).and_(self.page.locator(f"[aria-posinset='{place}']"))

    def shown(self, grid="Hits"):
        """The tiles in order, once they have settled, by names such as cat/0."""
        expect(self.tiles(grid).first).to_be_visible()
        expect(self.page.locator("[aria-busy=true]")).to_have_count(0)
        titles = self.tiles(grid).evaluate_all(
            """tiles => tiles.sort((a, b) => a.ariaPosInSet - b.ariaPosInSet)
                             .map(tile => tile.querySelector('.caption [title]').title)"""
        )
        paths = [Path(*title.split("\n")) for title in titles]
        return [f"{path.parent.name}/{path.stem}" for path in paths]

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def follow(self, name):
        self.page.get_by_role("link", name=name).click()

    def sees(self, text):
        expect(self.page.get_by_text(text).first).to_be_visible()

    def export(self, form):
        self.press("Export")
        self.page.get_by_label(form).check()
        with self.page.expect_download() as download:
            self.press("Download")
        return download.value.path().read_bytes()


@pytest.fixture
def visit(browser, serve):
    """Opens the page on a collection. The test fails if the browser's console complains."""
    visits = []

    def start(collection, route="", *, update=False, **device):
        address = serve(collection, update=update).address
        context = browser.new_context(
            **{"viewport": {"width": 1280, "height": 900}, "reduced_motion": "reduce", **device}
        )
        visits.append(Visit(context.new_page(), address))
        visits[-1].page.goto(address.page + route)
        return visits[-1]

    yield start
    for each in visits:
        each.page.context.close()
    assert [complaint for each in visits for complaint in each.complaints] == []
