"""Indexes that release 0.1.0 began: do its vectors and today's rank well together?

The release comes from this repository's history, and runs on today's dependencies.
"""

import io
import os
import random
import shutil
import sqlite3
import subprocess
import tarfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import numpy as np

from benchmarks.harness import DATA, LABELLED, LOOKALIKE, Figure, command, generated, scratch
from benchmarks.regions import neu_defects, on_defect
from lookalike import Collection, Region
from lookalike.arrays import unit
from lookalike.descriptors.models.builtin import DEFAULT_MODEL, MODELS

RELEASE, MODEL = "e9f8495", MODELS[DEFAULT_MODEL]
KINDS = "released", "new", "mixed"


def released_index(name: str) -> Path:
    def unpack(folder: Path) -> None:
        line, root = ["git", "archive", RELEASE, "src"], Path(__file__).parents[1]
        archive = subprocess.run(line, cwd=root, check=True, capture_output=True).stdout
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(folder, filter="data")

    def index(folder: Path) -> None:
        release = generated("release", unpack)
        own = {"PYTHONPATH": str(release / "src"), "LOOKALIKE_CACHE": str(release / "cache")}
        command(*LOOKALIKE, "index", DATA / name, "--index", folder, env={**os.environ, **own})

    return generated(f"released-{name}", index)


def descriptions(index: Path) -> list[tuple[int, bytes, bytes]]:
    """The model's, in the order of the files' hashes."""
    with closing(sqlite3.connect(index / "catalog.sqlite")) as catalog:
        query = """SELECT d.id, vector, leaves FROM descriptions d
            JOIN views v ON v.id = d.view JOIN contents c ON c.id = v.content
            WHERE descriptor = ? ORDER BY c.hash"""
        return catalog.execute(query, [MODEL.version]).fetchall()


def three_indexes(name: str, work: Path) -> list[Collection]:
    """In the mixed one, every other image has today's description."""
    for kind in "released", "mixed":
        shutil.copytree(released_index(name), work / kind)
    collections = [Collection(DATA / name, index=work / kind) for kind in KINDS]
    for collection in collections:
        collection.update(device="cpu")
    pairs = zip(descriptions(work / "mixed")[::2], descriptions(work / "new")[::2], strict=True)
    with closing(sqlite3.connect(work / "mixed" / "catalog.sqlite")) as catalog, catalog:
        statement = "UPDATE descriptions SET vector = ?, leaves = ? WHERE id = ?"
        catalog.executemany(statement, [(*new[1:], old[0]) for old, new in pairs])
    shutil.rmtree(work / "mixed" / "derived", ignore_errors=True)
    return [Collection(DATA / name, index=work / kind) for kind in KINDS]


def cosines(work: Path) -> np.ndarray:
    """Between each image's released and new description: its embedding's, and its mean leaf's."""
    old, new = (
        np.array([np.frombuffer(v + leaves, "i1") for _, v, leaves in descriptions(work / kind)])
        for kind in KINDS[:2]
    )
    old, new = (unit(each.reshape(len(each), -1, MODEL.width).astype("f4")) for each in (old, new))
    found = (old * new).sum(axis=2)
    return np.column_stack([found[:, 0], found[:, 2:].mean(axis=1)])


def region_precision(collection: Collection) -> np.ndarray:
    """Of ten hits for a defect's box: those of its class, and those whose box fits one."""
    defects, rows = neu_defects(), []
    queries = [(path, *defect) for path in sorted(defects) for defect in defects[path]]
    for path, kind, box in random.Random(0).sample(queries, 400):
        hits = [hit for hit in collection.search(Region(path, box), top=11) if hit.path != path]
        rows += [
            (kind in dict(defects[h.path]), on_defect(h, kind, defects, 0.3)) for h in hits[:10]
        ]
    return np.mean(rows, axis=0)


def compared(name: str, values: np.ndarray) -> Iterator[Figure]:
    """To three decimals, which is about the noise of rounding to int8."""
    released, *others = values
    for kind, value in zip(KINDS[1:], others, strict=True):
        note = f"{value:.4f}; released {released:.4f}"
        yield Figure(f"{name}, {kind}", round(value, 3), at_least=round(released, 3), note=note)


def run() -> Iterator[Figure]:
    maps, agreement = [], []
    for name in LABELLED:
        with scratch() as work:
            collections = three_indexes(name, work)
            results = [each.evaluate(method=["auto", "nearest"]) for each in collections]
            maps.append([[each[method].map for each in results] for method in ("auto", "nearest")])
            agreement.append(cosines(work))
            note = "; ".join(
                f"{kind} {value:.3f}" for kind, value in zip(KINDS, maps[-1][0], strict=True)
            )
            yield Figure(f"mAP on {name}, mixed", maps[-1][0][2], note=note)
            if name == "neu":
                of_class, fitting = np.transpose([region_precision(each) for each in collections])
    for method, values in zip(("auto", "nearest"), np.mean(maps, axis=0), strict=True):
        yield from compared(f"Mean mAP, `{method}`", values)
    yield from compared("Precision at 10 for neu's boxes", of_class)
    yield from compared("The same at IoU 0.3", fitting)
    for part, values in zip(("embeddings", "leaves"), np.concatenate(agreement).T, strict=True):
        note = f"1st percentile {np.percentile(values, 1):.3f}"
        yield Figure(f"Cosine of new {part} to released ones", values.mean(), note=note)
