"""The real server: what HTTP adds to a search, many clients during indexing, and a long grid."""

import random
import re
import shutil
import statistics
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial

import httpx
from playwright.sync_api import sync_playwright

from benchmarks import synthetic
from benchmarks.harness import LOOKALIKE, Figure, indexed, scratch, seconds
from benchmarks.indexing import copies
from lookalike import Collection
from lookalike.web.server import running

QUERIES = 300
CLIENTS, CROWD_SECONDS = 16, 60
GRID_IMAGES = 100_000
SCROLL = """async ([frames, pixels]) => {
    const times = [];
    for (let frame = 0; frame <= frames; frame++) {
        times.push(await new Promise(requestAnimationFrame));
        scrollBy(0, pixels);
    }
    return times.slice(1).map((time, frame) => time - times[frame]);
}"""
FILLED = """() => [...document.querySelectorAll('.tile img')].filter(img => {
    const { top, bottom } = img.getBoundingClientRect();
    return img.naturalWidth && bottom > 0 && top < innerHeight;
}).length >= 18"""


@contextmanager
def server(collection: Collection, *options: str) -> Iterator[str]:
    """The command in a process of its own. Gives the address that it prints."""
    line = [*LOOKALIKE, "serve", collection.folder, "--index", collection.status().index]
    line += ["--port", "0", "--no-browser", *options]
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield re.search(r"http\S+", process.stderr.readline())[0]
        finally:
            process.terminate()


def client(address: str) -> httpx.Client:
    origin, _, token = address.partition("/?token=")
    headers = {"Authorization": f"Bearer {token}"}
    return httpx.Client(base_url=f"{origin}/api", headers=headers, timeout=600, trust_env=False)


def post(api: httpx.Client, path: str, **body: object) -> list[dict]:
    return api.post(path, json=body).raise_for_status().json()


class Clocked(Collection):
    def search(self, *images, **options):
        start = time.perf_counter()
        hits = super().search(*images, **options)
        self.search_seconds = time.perf_counter() - start
        return hits


def overhead() -> Iterator[Figure]:
    """Each request's round trip, less its own call of the library. The client's time counts too."""
    wang = indexed("wang")
    collection = Clocked(wang.folder, index=wang.status().index)
    queries = random.Random(0).sample(collection.entries(), QUERIES)
    with running(collection, update=False) as address, client(address.page) as api:
        for top in 20, 100:
            library, added = [], []
            for entry in queries:
                whole = seconds(partial(post, api, "search", images=[{"id": entry.id}], top=top))
                library.append(1000 * collection.search_seconds)
                added.append(1000 * whole - library[-1])
            name = f"Added to a search of wang for {top} hits, median"
            note = f"the library takes {statistics.median(library):.1f} ms"
            yield Figure(name, statistics.median(added), "ms", at_most=5, note=note)


@dataclass
class Marker:
    """One client's account of its minute."""

    category: str
    marks: dict[int, bool] = field(default_factory=dict)
    search_seconds: list[float] = field(default_factory=list)
    errors: int = 0

    def work(self, address: str, deadline: float) -> None:
        dice = random.Random(self.category)
        with client(address) as api:
            while time.monotonic() < deadline:
                try:
                    self._search_and_mark(api, dice)
                except httpx.HTTPError:
                    self.errors += 1

    def _search_and_mark(self, api: httpx.Client, dice: random.Random) -> None:
        known = api.get("images", params={"limit": 50}).raise_for_status().json()
        marks = {"images": [{"id": dice.choice(known)["id"]}], "unlike": []}
        for _ in range(2):
            start = time.perf_counter()
            hits = [{"id": hit["id"]} for hit in post(api, "search", **marks)]
            self.search_seconds.append(time.perf_counter() - start)
            marks = {"images": hits[:2], "unlike": hits[-1:]}
        post(api, "labels", category=self.category, **marks)
        self.marks |= {hit["id"]: side == "images" for side in marks for hit in marks[side]}


def crowd() -> Iterator[Figure]:
    with scratch() as index:
        collection = Collection(copies("wang", 10_000), index=index)
        markers = [Marker(f"client {number}") for number in range(CLIENTS)]
        with server(collection) as address, client(address) as api:
            while (before := api.get("status").json())["images"] < 50:
                time.sleep(0.1)
            deadline = time.monotonic() + CROWD_SECONDS
            with ThreadPoolExecutor(CLIENTS) as threads:
                list(threads.map(lambda marker: marker.work(address, deadline), markers))
            after = api.get("status").json()
        kept = {(label.category, label.id, label.positive) for label in collection.labels()}

    if not after["indexing"]["running"]:
        raise RuntimeError(f"Indexing did not last as long as the clients: {after['indexing']}")
    given = {(each.category, *mark) for each in markers for mark in each.marks.items()}
    times = [taken for each in markers for taken in each.search_seconds]
    yield Figure(
        f"Errors, {CLIENTS} clients searching and marking for {CROWD_SECONDS} s during indexing",
        sum(each.errors for each in markers),
        at_most=0,
        note=f"{len(times):,} searches, median {1000 * statistics.median(times):.0f} ms; "
        f"{after['images'] - before['images']:,} images indexed meanwhile",
    )
    yield Figure("Labels lost", len(given - kept), at_most=0, note=f"of {len(given):,}")


def grid() -> Iterator[Figure]:
    """Headless Chromium draws in software, on the same cores as the server."""
    collection = synthetic.collection(GRID_IMAGES)
    with server(collection, "--no-update") as address, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1440, "height": 900})

        def filled_after(action: partial) -> float:
            return 1000 * seconds(lambda: (action(), page.wait_for_function(FILLED)))

        name = f"Grid of {GRID_IMAGES:,} images"
        yield Figure(f"{name}, first screen", filled_after(partial(page.goto, address)), "ms")
        jump = partial(page.evaluate, "scrollTo(0, 0.9 * document.body.scrollHeight)")
        yield Figure(f"{name}, screen after a jump to 90%", filled_after(jump), "ms")
        frames = page.evaluate(SCROLL, [600, 40])
        yield Figure(
            f"{name}, scrolling 40 pixels a frame",
            1000 / statistics.mean(frames),
            "frames/s",
            note=f"99th percentile of a frame {statistics.quantiles(frames, n=100)[-1]:.0f} ms",
        )


def run() -> Iterator[Figure]:
    yield from overhead()
    yield from crowd()
    yield from grid()
