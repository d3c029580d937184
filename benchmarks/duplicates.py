"""Planted duplicates of every kind, beside ImageHash's pHash."""

import random
import shutil
from collections.abc import Iterable, Iterator
from itertools import combinations
from pathlib import Path

from PIL import Image

from benchmarks.crops import cut
from benchmarks.harness import Figure, generated, images, indexed, seconds
from benchmarks.usual import phash_pairs

EACH = 60
KINDS = ("identical", "re-encoded", "resized", "turned", "mirrored", "cropped")


def sources() -> list[Path]:
    return random.Random(0).sample(images("wang", "caltech101"), EACH * len(KINDS))


def plant(folder: Path) -> None:
    dice = random.Random(1)
    for number, source in enumerate(sources()):
        kind, target = KINDS[number % len(KINDS)], folder / f"{number}.jpg"
        image = Image.open(source).convert("RGB")
        if kind == "identical":
            shutil.copyfile(source, target)
        elif kind == "cropped":
            target.write_bytes(cut(source, dice, (0.3, 0.9)).jpeg)
        else:
            scale = dice.uniform(0.4, 1.5) if kind == "resized" else 1
            image = image.resize([round(side * scale) for side in image.size])
            image = image.rotate(90 * dice.randint(1, 3) * (kind == "turned"), expand=True)
            image = image.transpose(dice.randint(0, 1)) if kind == "mirrored" else image
            image.save(target, quality=dice.randint(30, 90))


def pairs_of(groups: Iterable[Iterable[Path]]) -> set[frozenset[Path]]:
    return {frozenset(pair) for group in groups for pair in combinations(group, 2)}


def by_phash(paths: list[Path]) -> set[frozenset[Path]]:
    return pairs_of((paths[row], paths[other]) for row, other in phash_pairs(paths))


def run() -> Iterator[Figure]:
    folder = generated("planted", plant)
    collection, groups = indexed("wang", "caltech101", folder), []
    planted = [frozenset((source, folder / f"{n}.jpg")) for n, source in enumerate(sources())]
    taken = seconds(lambda: groups.extend(collection.duplicates()))
    ours = pairs_of(group.paths for group in groups)
    theirs = by_phash([entry.path for entry in collection.entries()])
    # A pair that was not planted counts as wrong, even where the data set itself repeats a photo.
    right, peer_right = ours & set(planted), theirs & set(planted)
    yield Figure(
        "Precision",
        len(right) / len(ours),
        at_least=0.99,
        note=f"pHash {len(peer_right) / len(theirs):.3f}",
    )
    yield Figure(
        "Recall",
        len(right) / len(planted),
        at_least=0.97,
        note=f"pHash {len(peer_right) / len(planted):.3f}",
    )
    for number, kind in enumerate(KINDS):
        own = set(planted[number :: len(KINDS)])
        yield Figure(
            f"Recall, {kind}", len(own & ours) / EACH, note=f"pHash {len(own & theirs) / EACH:.3f}"
        )
    yield Figure(f"Time for {collection.status().images:,} images", taken, "s")
    for name in ("coil100", "eurosat", "neu"):
        yield Figure(f"Groups found in {name}", len(indexed(name).duplicates()))
