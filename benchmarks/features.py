"""Every feature through the command line, Python and HTTP, beside rclip or a plain script.

Nothing was tuned on either collection: about 100 wallpapers, and 4,000 drawings.
Each figure is the peer's time over ours, as whole processes.
"""

import math
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from subprocess import CalledProcessError
from typing import Any, NamedTuple

import httpx

from benchmarks import held_out, peers, planted, usual
from benchmarks.api import client, server
from benchmarks.explore_speed import forget
from benchmarks.harness import (
    LOOKALIKE,
    Figure,
    command,
    indexed,
    scratch,
    seconds,
    with_words,
)
from benchmarks.indexing import index_afresh
from lookalike import Collection, Region
from lookalike.images.miniatures import to_jpeg

LABELS = 50
BOX = (10, 10, 40, 30)


class Peer(NamedTuple):
    name: str
    process: float
    within: float
    """Seconds inside a running process, to set beside Python and HTTP."""


def quickest(clock: Callable[[], float]) -> float:
    """The best of three runs, or the only one if it takes more than a few seconds."""
    first = clock()
    return first if first > 3 else min(first, clock(), clock())


def figure(name: str, process: float, python: float, http: float, peer: Peer) -> Figure:
    times = process, python, http, peer.process, peer.within
    note = "command {}, Python {}, HTTP {} ms. {name}: {} as a process, {} within one".format(
        *(f"{1000 * t:,.0f}" if t > 0.00995 else f"{1000 * t:.2g}" for t in times), name=peer.name
    )
    return Figure(name, peer.process / process, "×", note=note)


def update_over_http(api: httpx.Client) -> None:
    api.post("update", json={}).raise_for_status()
    while (status := api.get("status").json())["indexing"]["running"]:
        time.sleep(0.1 if status["indexing"]["total"] else 0.002)


class Bench:
    """One collection, with its server, and its peers' indexes."""

    def __init__(self, photos: Collection, kit: Path, stack: ExitStack) -> None:
        self.photos, self.kit, self.count = photos, kit, f"{photos.status().images:,}"
        self.api = stack.enter_context(client(stack.enter_context(server(photos, "--no-update"))))

    def rclip(self, query: Path, *options: object) -> Peer:
        asked = self.photos.folder, self.kit / "rclip", query, *options
        return Peer("rclip", quickest(partial(peers.rclip, *asked)), peers.rclip_within(*asked))

    def usual(self, script: Callable[[Path], object]) -> Peer:
        line = sys.executable, "-m", usual.__name__, script.__name__, self.kit
        within = quickest(partial(seconds, partial(script, self.kit)))
        return Peer(script.__doc__, quickest(partial(command, *line)), within)

    def line(self, verb: str, *words: object) -> list[object]:
        return [*LOOKALIKE, verb, self.photos.folder, *words, "--index", self.photos.status().index]

    def request(self, path: str, **body: object) -> Callable[[], object]:
        method = "POST" if body else "GET"
        return lambda: self.api.request(method, path, json=body or None).raise_for_status()

    def measure(
        self, name: str, words: list, call: Callable, request: Callable, peer: Peer, best=quickest
    ) -> Figure:
        process = best(
            partial(command, *self.line(*words), *["--no-update"] * (words != ["index"]))
        )
        python, http = (best(partial(seconds, work)) for work in (call, request))
        return figure(f"{name}, {self.count}", process, python, http, peer)

    def search(self, name: str, words: list, peer: Peer, **asked: tuple[Any, Any]) -> Figure:
        """Each keyword has its value for Python and for HTTP."""
        python, http = ({key: pair[side] for key, pair in asked.items()} for side in (0, 1))
        call = partial(self.photos.search, **python)
        return self.measure(name, ["search", *words], call, self.request("search", **http), peer)


def run() -> Iterator[Figure]:
    for folder in held_out.wallpapers(), held_out.many_drawings():
        photos = indexed(folder)
        for part in photos.subfolders():
            photos.label(part.name, photos.within(part).entries(limit=LABELS))
        with scratch() as kit, ExitStack() as stack:
            bench, crop = Bench(photos, kit, stack), kit / "crop.jpg"
            crop.write_bytes(to_jpeg(photos.picture(photos.entries()[0]).pixels[5:-5, 5:-5], 80))
            labels = {label.path: label.category for label in photos.labels()}
            usual.prepare(kit, *photos.vectors(), labels, crop)
            yield from indexing(bench, crop)
            yield from searching(bench, crop)
            yield from exploring(bench)
            yield from teaching(bench)
            reader = Bench(with_words(folder), kit, stack)
            peer = bench.rclip(crop, "-n")._replace(name="rclip, by an image")
            yield reader.search("`search --text`", ["--text=a bus"], peer, text=("a bus",) * 2)


def indexing(bench: Bench, query: Path) -> Iterator[Figure]:
    folder = bench.photos.folder
    theirs = peers.rclip(folder, bench.kit / "rclip", query)
    python = seconds(Collection(folder, index=bench.kit / "python").update)
    empty = Collection(folder, index=bench.kit / "http")
    with server(empty, "--no-update") as address, client(address) as api:
        http = seconds(partial(update_over_http, api))
    peer = Peer("rclip", theirs, theirs - bench.rclip(query, "-n").process)
    yield figure(f"`index`, {bench.count}", index_afresh(folder), python, http, peer)
    again, peer = partial(update_over_http, bench.api), bench.rclip(query)
    yield bench.measure("`index`, unchanged", ["index"], bench.photos.update, again, peer)
    peer = bench.usual(usual.read_labels)
    yield bench.measure("`status`", ["status"], bench.photos.status, bench.request("status"), peer)


def searching(bench: Bench, crop: Path) -> Iterator[Figure]:
    photos = bench.photos
    a, b, *_, c = (entry for entry in photos.entries() if min(entry.width, entry.height) > 60)
    upload = {"id": bench.api.post("uploads", content=crop.read_bytes()).json()["id"]}
    one, category = (a, [{"id": a.id}]), a.path.parent.name
    plain = bench.rclip(crop, "-n")

    yield bench.search("`search`", [a.path], bench.rclip(a.path, "-n"), images=one)
    yield bench.search("`search`, outside image", [crop], plain, images=(crop, [upload]))
    region = Region(a, BOX), [{"id": a.id, "box": BOX}]
    peer = plain._replace(name="rclip, by the crop")
    yield bench.search("`search`, region", [f"{a.path}@10,10,40,30"], peer, images=region)
    for option, value, script in (
        ("by", "color", usual.by_colour),
        ("method", "svm", usual.decide),
        ("method", "quiptree", usual.scan),
    ):
        words, choice = [a.path, f"--{option}={value}"], {option: (value, value)}
        name = f"`search --{option} {value}`"
        yield bench.search(name, words, bench.usual(script), images=one, **choice)

    words, filters = [a.path, "--min-size=100"], {"min_size": (100, 100)}
    yield bench.search("`search`, filtered", words, plain, images=one, **filters)

    words = [a.path, b.path, "--not", c.path]
    like, unlike = [{"id": a.id}, {"id": b.id}], [{"id": c.id}]
    peer = bench.rclip(a.path, "-n", "--add", b.path, "--subtract", c.path)
    yield bench.search("Feedback", words, peer, images=([a, b], like), unlike=(c, unlike))
    call = partial(photos.suggest, [a, b], unlike=c)
    request = bench.request("suggest", images=like, unlike=unlike)
    yield bench.measure("`search --suggest`", ["search", *words, "--suggest"], call, request, peer)
    members = [f"--add={label.path}" for label in photos.labels(category)[1:]]
    words, peer = ["--category", category], bench.rclip(a.path, "-n", *members)
    yield bench.search("`search --category`", words, peer, category=(category, category))

    call, request = partial(photos.locate, crop), bench.request("locate", image=upload)
    yield bench.measure("`locate`", ["locate", crop], call, request, bench.usual(usual.locate))
    request, peer = bench.request("duplicates"), bench.usual(usual.phash)

    def first_run(clock: Callable[[], float]) -> float:
        for verdicts in photos.status().index.glob("derived/duplicates-*"):
            verdicts.unlink()
        return clock()

    yield bench.measure("`duplicates`", ["duplicates"], photos.duplicates, request, peer, first_run)
    yield bench.measure("`duplicates`, again", ["duplicates"], photos.duplicates, request, peer)
    yield bench.measure("`dedupe`", ["dedupe"], photos.dedupe, bench.request("dedupe"), peer)


def exploring(bench: Bench) -> Iterator[Figure]:
    """Each is a first run, with the duplicates known."""
    photos, request = bench.photos, bench.request

    def first_run(clock: Callable[[], float]) -> float:
        forget(photos)
        return clock()

    try:
        cleaning = seconds(partial(planted.peer, planted.CLEANVISION, photos.folder))
    except CalledProcessError:  # cleanvision 0.3.7 crashes on some of these images.
        cleaning = math.nan
    for words, call, path, peer in (
        (["clusters"], photos.clusters, "clusters", bench.usual(usual.clusters)),
        (["sample", 20], partial(photos.sample, 20), "sample?count=20", bench.usual(usual.sample)),
        (["audit"], photos.audit, "audit", Peer("cleanvision", cleaning, cleaning)),
    ):
        yield bench.measure(f"`{words[0]}`", words, call, request(path), peer, first_run)
    queries = photos.entries(limit=usual.QUERIES)
    words = ["search", "--each", *(entry.path for entry in queries)]
    over_http = request("search/each", each=[{"id": entry.id} for entry in queries])
    call, peer = partial(photos.search, each=queries), bench.usual(usual.scan_each)
    yield bench.measure("`search --each`", words, call, over_http, peer)


def teaching(bench: Bench) -> Iterator[Figure]:
    photos, request = bench.photos, bench.request
    first = photos.entries(limit=1)[0]
    category = first.path.parent.name
    label = request("labels", category=category, images=[{"id": first.id}])
    evaluate = partial(photos.evaluate, method="nearest"), request("evaluate", method=["nearest"])
    spot_check = partial(photos.spot_check, category), request("spot-check", category=category)
    for words, call, over_http, script in (
        (
            ["label", category, first.path],
            partial(photos.label, category, first),
            label,
            usual.write_label,
        ),
        (["labels"], photos.labels, request("labels"), usual.read_labels),
        (["classify"], photos.classify, request("classify"), usual.decide),
        (["evaluate", "--method=nearest"], *evaluate, usual.evaluate),
        (["spot-check", category], *spot_check, usual.decide),
    ):
        yield bench.measure(f"`{words[0]}`", words, call, over_http, bench.usual(script))
    yield training(bench)


def training(bench: Bench) -> Figure:
    photos = bench.photos
    entries = photos.entries()
    others = {
        name: iter([entry for entry in entries if entry.path.parent.name != name])
        for name in {label.category for label in photos.labels()}
    }

    def after_new_labels(clock: Callable[[], float]) -> float:
        """A category whose labels are unchanged would not be learnt again."""
        for name, unused in others.items():
            photos.label(name, unlike=next(unused))
        return clock()

    request, peer = bench.request("train", by="all"), bench.usual(usual.train)
    return bench.measure("`train`", ["train"], photos.train, request, peer, after_new_labels)
