import os
import shutil
import threading
from contextlib import ExitStack

import httpx
import pytest
from playwright.sync_api import sync_playwright

from lookalike import Collection
from lookalike.progress import DESCRIBING
from lookalike.web.server import Address, running
from tests.systems.kit import allowed
from tests.web.visiting import Visit

# Playwright turns off updates and telemetry. These stop the rest of Firefox's own traffic.
FIREFOX = {
    "channel": "moz-firefox",
    "firefox_user_prefs": {
        "dom.push.connection.enabled": False,
        "network.captive-portal-service.enabled": False,
        "network.dns.disabled": True,
        "network.proxy.type": 0,
        "network.trr.mode": 5,
        "ui.prefersReducedMotion": 1,
    },
}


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
        "coffee/0.jpg": "caf\udce9 %41/caf\udce9.jpg",
        "rocket/0.jpg": "<img src=x onerror=alert(1)>.jpg",
    }
    for sample, name in names.items():
        (folder / allowed(name)).parent.mkdir(exist_ok=True)
        shutil.copy(samples / sample, folder / allowed(name))
    shutil.copy(samples / "rocket/0.jpg", folder / "rocket again.jpg")
    shutil.copy(samples / "astronaut/0.jpg", disk / "unplugged.jpg")
    (folder / allowed("<b>broken\udcff.jpg")).write_text("not a picture")
    collection = Collection(folder, index=tmp_path_factory.mktemp("index"))
    collection.update(add=disk)
    shutil.rmtree(disk)
    collection.update()
    return collection


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request, tmp_path_factory):
    """The system's own browsers. Playwright drives the stock Firefox through WebDriver BiDi."""
    found = shutil.which(request.param) or pytest.skip(f"needs {request.param} on the PATH")
    options = FIREFOX if request.param == "firefox" else {}
    downloads = tmp_path_factory.mktemp("downloads")
    with sync_playwright() as playwright:
        kind = getattr(playwright, request.param)
        browser = kind.launch(executable_path=found, downloads_path=downloads, **options)
        browser.downloads = downloads
        yield browser
        browser.close()


@pytest.fixture
def visit(browser, serve):
    """Opens the page on a collection or an address. The test fails if the console complains."""
    visits = []

    def start(served, route="", *, update=False, **device):
        is_running = isinstance(served, Address)
        address = served if is_running else serve(served, update=update).address
        context = browser.new_context(
            **{"viewport": {"width": 1280, "height": 900}, "reduced_motion": "reduce", **device}
        )
        visits.append(Visit(context.new_page(), address, browser.downloads))
        visits[-1].page.goto(address.page + route)
        return visits[-1]

    yield start
    for each in visits:
        each.page.context.close()
    assert [complaint for each in visits for complaint in each.complaints] == []


class Held(Collection):
    """Its update stops after the first file of a stage, until `go_on` is set."""

    go_on, stage = None, DESCRIBING

    def update(self, progress, **options):
        def hold(state):
            progress(state)
            if state.stage == self.stage and state.done:
                self.go_on.wait(60)

        return super().update(progress=hold, **options)


@pytest.fixture
def held(folder, serve):
    """`folder` as a `Held` collection. It is let go before its server stops."""
    collection = Held(folder, model="none")
    collection.go_on = threading.Event()
    yield collection
    collection.go_on.set()


@pytest.fixture
def plain(folder):
    """`folder`, indexed without a model."""
    collection = Collection(folder, model="none")
    collection.update(workers=1)
    return collection


@pytest.fixture
def trash(tmp_path, monkeypatch):
    """Gives the names in a trash of the test's own."""
    from send2trash import plat_other

    place = os.fsencode(tmp_path / "share")
    monkeypatch.setattr(plat_other, "XDG_DATA_HOME", place)
    monkeypatch.setattr(plat_other, "HOMETRASH_B", os.path.join(place, b"Trash"))
    monkeypatch.setattr("send2trash.send2trash", plat_other.send2trash)
    monkeypatch.setenv("HOME", str(tmp_path))  # A file on another disk would go to that disk's.
    return lambda: sorted(path.name for path in tmp_path.glob("share/Trash/files/*"))


@pytest.fixture
def file_manager(tmp_path, monkeypatch):
    """A desktop whose programs only note their arguments. Gives those of each call."""
    (programs := tmp_path / "bin").mkdir()
    for name in "dbus-send", "xdg-open":
        (programs / name).write_text(
            '#!/bin/sh\nprintf "%s\\0" "$@" > "$0.new"; mv "$0.new" "$0.call"'
        )
        (programs / name).chmod(0o700)
    monkeypatch.setenv("PATH", str(programs), prepend=os.pathsep)
    monkeypatch.setenv("DISPLAY", "none")
    monkeypatch.delenv("SSH_CONNECTION", raising=False)
    return lambda: [
        os.fsdecode(call.read_bytes()).split("\0")[:-1] for call in programs.glob("*.call")
    ]
