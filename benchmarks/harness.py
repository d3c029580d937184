"""What the benchmarks share: figures, clocks, data and indexes."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import psutil

from lookalike import Collection

SHARED = Path(__file__).resolve().parents[2] / "shared"
DATA = Path(os.environ.get("BENCHMARK_DATA", SHARED / "data")).resolve()
WORK = Path(os.environ.get("BENCHMARK_WORK", Path(tempfile.gettempdir()) / "lookalike-benchmarks"))
"""Generated inputs, indexes and the peer are kept here between runs."""
LABELLED = ("wang", "caltech101", "scenes15", "neu", "eurosat", "coil100")
CPU_INFO = Path("/proc/cpuinfo")
CAN_HIDE_VNNI = CPU_INFO.exists() and "cpuid_fault" in CPU_INFO.read_text()
LOOKALIKE = (sys.executable, "-m", "lookalike")


@dataclass(frozen=True)
class Figure:
    """A measured value, with its target if it has one, and what it was measured beside."""

    name: str
    value: float
    unit: str = ""
    at_least: float | None = None
    at_most: float | None = None
    note: str = ""

    @property
    def is_met(self) -> bool:
        too_low = self.at_least is not None and self.value < self.at_least
        return not too_low and not (self.at_most is not None and self.value > self.at_most)

    def __str__(self) -> str:
        bounds = ("≥", self.at_least), ("≤", self.at_most)
        target = " ".join(f"{sign} {bound:g}" for sign, bound in bounds if bound is not None)
        value = f"{self.value:,.0f}" if self.value >= 100 else f"{self.value:.3g}"
        cells = (
            self.name,
            f"{value} {self.unit}".strip(),
            target + " MISSED" * (not self.is_met),
            self.note,
        )
        return f"| {' | '.join(cells)} |"


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def median_seconds(work: Callable[..., object], inputs: Iterable[object]) -> float:
    return statistics.median(seconds(lambda each=each: work(each)) for each in inputs)


def command(*arguments: object, **options) -> float:
    """Run a whole process, and return its seconds."""
    line = [str(argument) for argument in arguments]
    return seconds(lambda: subprocess.run(line, check=True, capture_output=True, **options))


def peak_megabytes(*arguments: object) -> float:
    """The highest sum of resident memory over a command and its children, sampled every 5 ms."""
    line = [str(argument) for argument in arguments]
    process = psutil.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    peak = 0
    while process.poll() is None:
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        time.sleep(0.005)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, line)
    return peak / 1e6


@contextmanager
def scratch() -> Iterator[Path]:
    WORK.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=WORK) as folder:
        yield Path(folder)


@contextmanager
def without_vnni() -> Iterator[None]:
    """Processes that start meanwhile see a CPU with AVX2 alone."""
    with scratch() as folder:
        source, library = Path(__file__).with_name("avx2.c"), folder / "avx2.so"
        subprocess.run(["cc", "-O2", "-shared", "-fPIC", source, "-o", library], check=True)
        with patch.dict(os.environ, LD_PRELOAD=str(library)):
            yield


def generated(name: str, make: Callable[[Path], object]) -> Path:
    """A folder that ``make`` fills once."""
    folder, done = WORK / name, WORK / f"{name}.done"
    if not done.exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        make(folder)
        done.touch()
    return folder


def images(*sets: str | Path) -> list[Path]:
    return [path for name in sets for path in sorted((DATA / name).rglob("*.*"))]


def indexed(*folders: str | Path, model: str = "dinov2-small", **options) -> Collection:
    """One collection of these data sets or folders, up to date and without labels."""
    first, *rest = (DATA / folder for folder in folders)
    name = "+".join([*(Path(folder).name for folder in folders), model])
    collection = Collection(first, index=WORK / "indexes" / name, model=model)
    collection.update(add=rest, **options)
    for category in collection.status().categories:
        collection.remove_labels(category)
    return collection


def with_words(folder: str | Path) -> Collection:
    """A copy of the plain index, which the other benchmarks need as it is."""
    if not (index := WORK / "indexes" / f"{Path(folder).name}+words").exists():
        shutil.copytree(indexed(folder).status().index, index)
    collection = Collection(DATA / folder, index=index)
    collection.update(words=True)
    return collection
