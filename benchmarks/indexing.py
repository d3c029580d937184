"""Indexing and the first query: whole processes on all cores, with the model already cached."""

import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks import peers
from benchmarks.harness import (
    CAN_HIDE_VNNI,
    DATA,
    LOOKALIKE,
    Figure,
    command,
    indexed,
    median_seconds,
    peak_megabytes,
    scratch,
    seconds,
    without_vnni,
)
from benchmarks.photo_folders import copies, heic_files, phone_jpegs, raw_files

ROUNDS = 3
QUERY = DATA / "formats" / "jpeg" / "flower.jpg"


def side_by_side(
    name: str,
    target: float | None,
    theirs: Callable[[], float],
    ours: Callable[[], float],
    peer: str,
    rounds: int = ROUNDS,
) -> Figure:
    """The two take turns, so that both meet the same noise. The medians are compared."""
    slow, fast = map(
        statistics.median, zip(*[(theirs(), ours()) for _ in range(rounds)], strict=True)
    )
    return Figure(
        name, slow / fast, "×", at_least=target, note=f"{fast:.2f} s; {peer} {slow:.2f} s"
    )


def index_afresh(folder: Path, *options: object, measure: Callable[..., float] = command) -> float:
    with scratch() as index:
        return measure(*LOOKALIKE, "index", folder, "--index", index, *options)


def rclip_afresh(folder: Path) -> float:
    with scratch() as index:
        return peers.rclip(folder, index, QUERY, "--experimental-raw-support")


def against_rclip(name: str, folder: Path, target: float, rounds: int) -> Figure:
    theirs, ours = partial(rclip_afresh, folder), partial(index_afresh, folder, "--device", "cpu")
    return side_by_side(name, target, theirs, ours, "rclip", rounds)


def kinds_of_photo() -> Iterator[Figure]:
    yield against_rclip("Index wang", DATA / "wang", 4.6, ROUNDS)
    if CAN_HIDE_VNNI:
        with without_vnni():
            yield against_rclip("The same without VNNI", DATA / "wang", 3.2, ROUNDS)
    yield against_rclip("Index 100 camera JPEGs", copies("camera", 100), 2.7, 3 * ROUNDS)
    yield against_rclip("Index 100 phone JPEGs", phone_jpegs(), 2.6, 3 * ROUNDS)
    for count, previews in (100, True), (16, False):  # rclip reads no HEIC under Linux.
        taken = median_seconds(index_afresh, [heic_files(count, previews=previews)] * ROUNDS)
        yield Figure(
            f"Index {count} HEIC files with{'' if previews else 'out'} previews", taken, "s"
        )
    yield against_rclip("Index 30 RAW files", raw_files(30), 2, ROUNDS)


def stopping() -> float:
    """Seconds from Ctrl-C to the end of a command that is indexing."""
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with scratch() as index:
        process = subprocess.Popen(
            [*LOOKALIKE, "index", DATA / "wang", "--index", index], preexec_fn=heed
        )
        time.sleep(2)
        process.send_signal(signal.SIGINT)
        return seconds(process.wait)


def run() -> Iterator[Figure]:
    wang, camera, many = DATA / "wang", copies("camera", 100), copies("wang", 10_000)
    ours = indexed("wang").status().index
    yield from kinds_of_photo()

    def script(module: str, work: str) -> float:
        files = f"files = sorted(__import__('glob').glob({str(many / '*')!r}))"
        return command(sys.executable, "-c", f"from {module} import *; {files}; {work}")

    plain = partial(script, "benchmarks.plain", "[descriptors(path) for path in files]")
    transform = partial(
        script, "lookalike.descriptors.transformer", "ImageDescriptors().transform(files)"
    )
    name = "Paper's descriptors of 10,000 images"
    yield side_by_side(f"{name}, by `ImageDescriptors`", 2, plain, transform, "plain loop")
    index = partial(index_afresh, many, "--model", "none")
    yield side_by_side(
        f"{name}, with thumbnails, by `index --model none`", 2, plain, index, "plain loop"
    )

    with scratch() as theirs:
        peers.rclip(wang, theirs, QUERY)
        yield side_by_side(
            "Query with an outside image, 1,000 indexed",
            2,
            lambda: peers.rclip(wang, theirs, QUERY, "-n"),
            lambda: command(*LOOKALIKE, "search", wang, QUERY, "--index", ours, "--no-update"),
            "rclip -n",
            rounds=9,
        )

    yield Figure(
        "Ctrl-C while indexing, worst of five", max(stopping() for _ in range(5)), "s", at_most=1
    )

    for name, folder in ("wang", wang), ("camera JPEGs", camera), ("10,000 images", many):
        peak = index_afresh(folder, "--workers", 2, measure=peak_megabytes)
        yield Figure(f"Peak memory of all processes, indexing {name}", peak, "MB", at_most=600)

    for name, pattern, limit in (
        ("Catalog", "catalog.*", 10),
        ("Derived files", "derived/*/*", 3),
        ("Thumbnails", "thumbnails.*", 20),
    ):
        size = sum(path.stat().st_size for path in ours.glob(pattern))
        yield Figure(f"{name}, for each image of wang", size / 1000 / 1000, "KB", at_most=limit)
