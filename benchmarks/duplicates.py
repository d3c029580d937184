"""Duplicates of every kind and hard pairs that are none, beside two hashes and a network."""

import os
import random
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import imagehash
import numpy as np
import pdqhash
from PIL import Image

from benchmarks import hard_pairs, held_out, recipes, versions
from benchmarks.harness import (
    DATA,
    LABELLED,
    LOOKALIKE,
    Figure,
    command,
    generated,
    images,
    indexed,
    scratch,
)
from lookalike.images.decode import decode
from lookalike.matching.components import components
from lookalike.results import Group

# The constants were chosen on even seeds, which draw other photos than odd ones.
SEED = int(os.environ.get("BENCHMARK_SEED", 1))
HARD_PAIRS = 2000
# PDQ's authors advise this distance and this least quality. The other is imagededup's default.
PDQ_BITS, PDQ_QUALITY, PHASH_BITS = 31, 50, 10
# imagededup's default for its network.
LEAST_COSINE = 0.9
Pair = tuple[Path, Path]


@cache
def hashes(path: Path) -> tuple[np.ndarray, int, np.ndarray]:
    """PDQ in all eight orientations, its quality, and pHash."""
    pixels = np.ascontiguousarray(decode(path, 512 * 512).pixels)
    codes, quality = pdqhash.compute_dihedral(pixels)
    return np.array(codes, bool), quality, imagehash.phash(Image.fromarray(pixels)).hash.ravel()


def distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Between rows of bits."""
    return (first.shape[-1] - np.where(first, 1.0, -1) @ np.where(second, 1.0, -1).T) / 2


def by_pdq(paths: Sequence[Path], bits: int = PDQ_BITS) -> np.ndarray:
    """A matrix that says which of them match."""
    codes, qualities, _ = map(np.array, zip(*map(hashes, paths), strict=True))
    is_near = distances(codes, codes[:, 0]).min(axis=1) <= bits
    return is_near & (np.minimum.outer(qualities, qualities) >= PDQ_QUALITY)


def by_phash(paths: Sequence[Path]) -> np.ndarray:
    codes = np.array([hashes(path)[2] for path in paths])
    return distances(codes, codes) <= PHASH_BITS


def by_network(paths: Sequence[Path]) -> np.ndarray:
    vectors = recipes.embeddings("Default model", paths)
    return vectors @ vectors.T >= LEAST_COSINE


PEERS = {
    "PDQ": by_pdq,
    "equal PDQ": partial(by_pdq, bits=0),
    "pHash": by_phash,
    "cosine": by_network,
}


def beside(measure: Callable[[Callable[[Path, Path], bool]], float]) -> str:
    values = {name: measure(lambda *pair, m=match: m(pair)[0, 1]) for name, match in PEERS.items()}
    return ", ".join(f"{name} {value:.4g}" for name, value in values.items())


def share(pairs: list[Pair]) -> Callable[[Callable[[Path, Path], bool]], float]:
    return lambda holds: round(float(np.mean([holds(*pair) for pair in pairs])), 3)


@dataclass
class Outcome:
    groups: list[Group]

    def __post_init__(self) -> None:
        links = [(group.paths[0], path) for group in self.groups for path in group.paths]
        self._set = {path: paths[0] for paths in components(links) for path in paths}

    def are_grouped(self, first: Path, second: Path) -> bool:
        """Directly, or through a keeper, since a spare is listed only once."""
        return self._set.get(first, first) == self._set.get(second, second)

    def are_copies(self, first: Path, second: Path) -> bool:
        return any(g.kind == "copy" and {first, second} <= set(g.paths) for g in self.groups)

    def leads(self, original: Path, _: Path) -> bool:
        return not any(original in group.paths[1:] for group in self.groups)


def hard() -> Iterator[Figure]:
    make = partial(hard_pairs.write_pairs, count=HARD_PAIRS, seed=SEED)
    folder = generated(f"hard-pairs-{SEED}", make)
    pairs = [tuple(sorted(each.iterdir())) for each in sorted(folder.iterdir())]
    found = Outcome(indexed(folder, model="none").duplicates())
    # All files are in one collection, and a copy across two pairs is as wrong. The exception is
    # two unretouched photos, since two pairs may draw the same one.
    copies = [group.paths for group in found.groups if group.kind == "copy"]
    wrong = sum(len(ps) - 1 for ps in copies if not all(p.match("retouch-*/a.*") for p in ps))
    note = beside(lambda same: sum(same(*pair) for pair in pairs))
    yield Figure(f"Called `copy`, of {len(pairs):,} hard pairs", wrong, at_most=0, note=note)
    grouped = sum(found.are_grouped(*pair) for pair in pairs)
    yield Figure("Grouped under any kind", grouped, note=note)


def planted() -> Iterator[Figure]:
    tables = (
        ("Re-saves and reductions", versions.PLAIN, 200, None),
        ("Enlarged, turned, PNG and WebP", versions.OTHER_COPIES, 30, None),
        ("Edited exports", versions.EDITS, 40, 0.95),
        ("Crops", versions.CROPS, 60, None),
    )
    leading, lost = [], 0
    for number, (title, makers, each, target) in enumerate(tables):
        make = partial(versions.write_versions, makers=makers, each=each, seed=SEED + 2 * number)
        folder = generated(f"versions-{SEED}-{number}", make)
        kinds = defaultdict(list)
        for here in sorted(folder.iterdir()):
            original = here / (here / "original.txt").read_text()
            (version,) = set(here.glob("[ab].*")) - {original}
            kinds[here.name.rpartition("-")[0]].append((original, version))
        pairs = [pair for some in kinds.values() for pair in some]
        collection = indexed(folder, "scenes15")
        found, measure = Outcome(collection.duplicates()), share(pairs)
        spares = {spare.path for spare in collection.dedupe()}
        if makers is versions.PLAIN:
            yield Figure(f"{title} called `copy`", measure(found.are_copies), at_least=0.95)
            yield Figure("That `dedupe` would move", measure(lambda _, b, s=spares: b in s))
        grouped = measure(found.are_grouped)
        yield Figure(f"{title} grouped", grouped, at_least=target, note=beside(measure))
        for kind, some in kinds.items():
            note = f"{beside(share(some))}; the original leads in {share(some)(found.leads):g}"
            yield Figure(f"Grouped: {kind}", share(some)(found.are_grouped), note=note)
        leading += [found.leads(*pair) for pair in pairs if found.are_grouped(*pair)]
        lost += sum(original in spares for original, _ in pairs)
    yield Figure(f"The original leads, of {len(leading):,}", np.mean(leading), at_least=0.98)
    yield Figure("Originals that `dedupe` would move", lost, at_most=0)


def real() -> Iterator[Figure]:
    """Versions that nobody planted. A set counts if all its files are grouped."""
    for folder, others, target in (
        (DATA / "real-duplicates", ("caltech101", "wang"), 0.9),
        (held_out.previews(), (), None),
    ):
        sets = [sorted(each.iterdir()) for each in sorted(folder.iterdir())]
        found = Outcome(indexed(folder, *others).duplicates())

        def measure(same: Callable[[Path, Path], bool], sets: list[list[Path]] = sets) -> float:
            return round(np.mean([all(same(first, p) for p in rest) for first, *rest in sets]), 3)

        name = f"Of {len(sets)} sets in {folder.name}, found"
        yield Figure(name, measure(found.are_grouped), at_least=target, note=beside(measure))


def different_shots() -> Iterator[Figure]:
    """Every group counts as wrong, even where a set repeats a photo."""
    for name in ("coil100", "eurosat", "neu", "wang"):
        paths, groups = images(name), indexed(name).duplicates()
        links = {peer: np.argwhere(np.triu(match(paths), 1)) for peer, match in PEERS.items()}
        note = ", ".join(f"{peer} {len(components(pairs))}" for peer, pairs in links.items())
        named = ", ".join("+".join(path.stem for path in group.paths) for group in groups)
        yield Figure(f"Groups in {name}, of {len(paths):,}", len(groups), note=f"{note}; {named}")


def speed() -> Iterator[Figure]:
    """Whole commands, on the six labelled sets. The added files are edits of indexed ones."""
    with scratch() as place:
        for name in LABELLED:
            shutil.copytree(DATA / name, place / "images" / name, copy_function=shutil.copyfile)
        target = place / "images", "--index", place / "index"
        command(*LOOKALIKE, "index", *target)
        first, second = (command(*LOOKALIKE, "duplicates", *target) for _ in range(2))
        dice, everything = random.Random(SEED), images(*LABELLED)
        for number, source in enumerate(dice.sample(everything, len(everything) // 100)):
            edit = dice.choice([*versions.PLAIN.values(), *versions.EDITS.values()])
            edit(Image.open(source).convert("RGB"), dice).save(place / "images" / f"{number}.jpg")
        command(*LOOKALIKE, "index", *target)
        third = command(*LOOKALIKE, "duplicates", *target)
    yield Figure(f"First run on {len(everything):,} indexed images", first, "s")
    yield Figure(
        "A second run, over the first", second / first, at_most=0.1, note=f"{second:.2f} s"
    )
    yield Figure("With 1% more files", third / first, at_most=0.1, note=f"{third:.2f} s")


def run() -> Iterator[Figure]:
    for part in hard, planted, real, different_shots, speed:
        yield from part()
