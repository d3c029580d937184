"""Accuracy of clusters, sample and audit, beside HDBSCAN, chance, cleanlab and cleanvision."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from sklearn.cluster import HDBSCAN
from sklearn.decomposition import PCA
from sklearn.metrics import normalized_mutual_info_score as nmi

from benchmarks import planted
from benchmarks.harness import LABELLED, Figure, indexed, scratch
from benchmarks.planted import CLEANLAB, CLEANVISION, Files, files_of, peer
from lookalike import Collection

SETS = LABELLED[:5]
# The constants were chosen on seeds below 100.
SEEDS = 100, 101, 102
QUALITY = {"blank", "dark", "bright", "blurry", "tiny", "outlier"}
# Strangers come from the sets that share no subject with their host.
STRANGERS = {
    "wang": ["caltech101", "coil100", "neu", "eurosat"],
    "caltech101": ["neu", "eurosat", "scenes15"],
    "scenes15": ["caltech101", "coil100", "neu", "eurosat"],
    "neu": ["wang", "caltech101", "coil100", "eurosat"],
    "eurosat": ["wang", "caltech101", "coil100", "scenes15"],
}
CHANGES = {"blurry": planted.blurred, "dark": planted.darkened, "bright": planted.overexposed}


def run() -> Iterator[Figure]:
    for part in clusters, samples, wrong_labels, faults, false_flags:
        yield from part()


def f1(found: set[str], true: set[str]) -> float:
    return 2 * len(found & true) / (len(found) + len(true))


def listed(values: Iterable[float]) -> str:
    values = list(values)
    return f"{' '.join(f'{value:.3f}' for value in values)}, mean {np.mean(values):.3f}"


def flagged(collection: Collection) -> dict[str, set[str]]:
    found = collection.audit()
    names = [(f.issue, f.path.relative_to(collection.folder).as_posix()) for f in found]
    return {issue: {n for own, n in names if own == issue} for issue in (*QUALITY, "mislabelled")}


def clusters() -> Iterator[Figure]:
    def score(found: list) -> float:
        pairs = [(n, path.parent.name) for n, cluster in enumerate(found) for path in cluster.paths]
        return nmi(*zip(*pairs, strict=True))

    ours, counted, theirs = [], [], []
    for collection in map(indexed, LABELLED):
        paths, vectors = collection.vectors()
        classes = [path.parent.name for path in paths]
        ours.append(score(collection.clusters()))
        counted.append(score(collection.clusters(count=len(set(classes)))))
        components = PCA(50, random_state=0).fit_transform(vectors)
        theirs.append(nmi(classes, HDBSCAN(copy=True).fit_predict(components)))
    note = f"{listed(ours[:5])}; HDBSCAN {listed(theirs[:5])}"
    yield Figure("NMI of clusters", np.mean(ours[:5]), at_least=0.87, note=note)
    yield Figure("NMI with --count", np.mean(counted[:5]), note=listed(counted[:5]))
    yield Figure("NMI on coil100", ours[5], note=f"HDBSCAN {theirs[5]:.3f}")


def samples() -> Iterator[Figure]:
    """A quarter of the classes keep all ten images, a quarter five, and the rest one or two."""
    whole, ours, by_chance = files_of("caltech101"), [], []
    classes = sorted({name.split("/")[0] for name in whole})
    for random in map(np.random.default_rng, SEEDS):
        sizes = dict(zip(classes, random.choice([10, 5, 2, 1], len(classes)), strict=True))
        own = ([n for n in whole if n.split("/")[0] == name] for name in classes)
        names = [
            n for each in own for n in random.permutation(each)[: sizes[each[0].split("/")[0]]]
        ]
        picks = planted.collection("uneven", {n: whole[n] for n in names}).sample(150)
        ours.append(len(classes) - len({hit.path.parent.name for hit in picks}))
        draws = (random.choice(names, 150, replace=False) for _ in range(100))
        by_chance += [len(classes) - len({n.split("/")[0] for n in draw}) for draw in draws]
    note = f"{np.mean(ours):.1f} of {len(classes)}; at random {np.mean(by_chance):.1f}"
    ratio = np.mean(ours) / np.mean(by_chance)
    yield Figure("Classes that a sample of 150 misses", ratio, "×", at_most=0.5, note=note)


def by_cleanlab(collection: Collection) -> set[str]:
    paths, vectors = collection.vectors()
    labels = np.unique([path.parent.name for path in paths], return_inverse=True)[1]
    with scratch() as folder:
        np.savez(folder / "given.npz", vectors=vectors, labels=labels)
        flags = zip(paths, peer(CLEANLAB, folder / "given.npz"), strict=True)
    return {f"{path.parent.name}/{path.name}" for path, is_flagged in flags if is_flagged}


def by_cleanvision(collection: Collection) -> dict[str, set[str]]:
    found = peer(CLEANVISION, collection.folder)
    found["bright"] = found["light"]
    return {
        issue: {Path(path).relative_to(collection.folder).as_posix() for path in paths}
        for issue, paths in found.items()
    }


def wrong_labels() -> Iterator[Figure]:
    scores = np.zeros((len(SETS), 2))
    for row, name in enumerate(SETS):
        for random in map(np.random.default_rng, SEEDS):
            files, moved = planted.relabelled(files_of(name), 0.05, random)
            collection = planted.collection(name, files)
            found = flagged(collection)["mislabelled"], by_cleanlab(collection)
            scores[row] += [f1(each, moved) / len(SEEDS) for each in found]
    note = f"{listed(scores[:, 0])}; cleanlab {listed(scores[:, 1])}"
    yield Figure("F1 for 5% of labels changed", scores[:, 0].mean(), at_least=0.92, note=note)


def with_faults(name: str, seed: int) -> tuple[Files, dict[str, set[str]]]:
    """All at once: 2% strangers, and 3% each blurred, darkened and overexposed."""
    files, random = files_of(name), np.random.default_rng(seed)
    faulty = {"outlier": planted.strangers(files, STRANGERS[name], 0.02, random)}
    chosen = random.permutation(sorted(files))[: 3 * round(0.03 * len(files))].reshape(3, -1)
    for (issue, change), names in zip(CHANGES.items(), chosen.tolist(), strict=True):
        faulty[issue] = planted.changed(files, names, change, random)
    for own in faulty.values():
        files |= own
    return files, {issue: set(own) for issue, own in faulty.items()}


def faults() -> Iterator[Figure]:
    ours, loose, theirs = ({issue: [] for issue in ("outlier", *CHANGES)} for _ in range(3))
    for name in SETS:
        files, true = with_faults(name, SEEDS[0])
        collection = planted.collection(name, files)
        found, peers = flagged(collection), by_cleanvision(collection)
        unsorted = flagged(planted.collection(name, planted.flat(files)))
        for issue, names in true.items():
            ours[issue].append(f1(found[issue], names))
            loose[issue].append(f1(unsorted[issue], {name.replace("/", "-") for name in names}))
            theirs[issue].append(f1(peers.get(issue, set()), names))
    for issue, scores in ours.items():
        note = listed(scores) + f"; cleanvision {listed(theirs[issue])}" * (issue in CHANGES)
        target = None if issue == "bright" else max(0.9, np.mean(theirs[issue]))
        yield Figure(f"F1 for {issue}", np.mean(scores), at_least=target, note=note)
        yield Figure("The same in one folder", np.mean(loose[issue]), note=listed(loose[issue]))


def false_flags() -> Iterator[Figure]:
    def figure(name: str, collection: Collection, target: float | None = None) -> Figure:
        found, peers = flagged(collection), by_cleanvision(collection)
        ours = set().union(*(found[issue] for issue in QUALITY))
        kinds = "dark", "light", "blurry", "low_information", "odd_size"
        theirs, count = set().union(*(peers[kind] for kind in kinds)), collection.status().images
        note = f"cleanvision {len(theirs) / count:.1%}; {len(found['mislabelled'])} mislabelled"
        return Figure(f"Flagged in {name}", 100 * len(ours) / count, "%", at_most=target, note=note)

    for name in LABELLED:
        yield figure(f"untouched {name}", indexed(name), 2 if name == "wang" else None)
    files, random = planted.flat(files_of("wang")), np.random.default_rng(SEEDS[0])
    for name, change in ("night", planted.at_night), ("x-ray", planted.as_x_ray):
        made = planted.changed(files, sorted(files)[::4], change, random)
        yield figure(f"{name}-like photos", planted.collection(name, made))
