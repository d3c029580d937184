"""The speed of audit beside cleanvision, of --each beside a loop, and at a million images."""

import re
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks import synthetic
from benchmarks.harness import LOOKALIKE, Figure, command, images, indexed, seconds
from benchmarks.planted import CLEANVISION, peer
from lookalike import Collection

LARGEST = 1_000_000


def run() -> Iterator[Figure]:
    for part in audit, each, growth:
        yield from part()


def forget(collection: Collection) -> None:
    """What an earlier `clusters` or `audit` has kept. Duplicates stay known."""
    for name in "graph.npz", "quality.npz":
        for path in collection.status().index.glob(f"derived/*/{name}"):
            path.unlink()


def audit() -> Iterator[Figure]:
    """Whole processes, the best of three."""
    (wang := indexed("wang")).duplicates()
    line = *LOOKALIKE, "audit", wang.folder, "--index", wang.status().index
    times = []
    for _ in range(3):
        forget(wang)
        theirs = seconds(lambda: peer(CLEANVISION, wang.folder))
        times.append((command(*line), command(*line), theirs))
    first, second, theirs = map(min, zip(*times, strict=True))
    note = f"{first:.2f} s; cleanvision {theirs:.2f} s"
    yield Figure("A first audit of wang", theirs / first, "×", at_least=5, note=note)
    yield Figure("A second", theirs / second, "×", note=f"{second:.2f} s")


def each() -> Iterator[Figure]:
    wang, paths = indexed("wang"), images("wang")
    wang.search(paths[0])
    works = lambda: wang.search(each=paths), lambda: [wang.search(path) for path in paths]
    ours, loop = map(min, zip(*([*map(seconds, works)] for _ in range(2)), strict=True))
    note = f"{ours:.2f} s; the loop {loop:.2f} s"
    yield Figure("--each with 1,000 indexed queries", loop / ours, "×", at_least=2, note=note)


def growth() -> Iterator[Figure]:
    """From nothing but the index: no graph, no measures and no known duplicates."""
    for job in "clusters", "audit":
        small, large = (costs(job, count) for count in (LARGEST // 10, LARGEST))
        for name, unit, most, few, many in zip(
            ("time", "CPU time", "memory"),
            ("s", "s", "MB"),
            (600, None, 4000),
            small,
            large,
            strict=True,
        ):
            yield Figure(f"{job} at a million: {name}", many, unit, at_most=most)
            yield Figure("The same over that at 100,000", many / few, "×", at_most=13)


def costs(job: str, count: int) -> list[float]:
    forget(collection := synthetic.collection(count))
    for path in collection.status().index.glob("derived/duplicates-*"):
        path.unlink()
    line = [sys.executable, "-m", __spec__.name, job, str(count)]
    return [float(word) for word in subprocess.check_output(line).split()]


def measure(job: str, count: int) -> None:
    """One job in a process of its own. Prints its seconds, CPU seconds and peak megabytes."""
    taken = seconds(getattr(synthetic.collection(count), job))
    peak = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]
    print(taken, time.process_time(), int(peak) / 1000)


if __name__ == "__main__":
    measure(sys.argv[1], int(sys.argv[2]))
