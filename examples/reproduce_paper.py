"""Reproduce the paper: its protocol, Figures 1 to 5, Table 1, and a test of each of its claims.

    python examples/reproduce_paper.py WANG_FOLDER [OUTPUT_FOLDER]

WANG_FOLDER has a subfolder of 100 images for each class. The paper does not name its eight classes,
so this takes dinosaurs, flowers and the first six others.
"""

import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from lookalike import Collection
from lookalike.descriptors import handcrafted, shape, texture
from lookalike.evaluation import metrics, plots
from lookalike.images.decode import decode
from lookalike.images.picture import to_grey

PICTURED = ("dinosaurs", "flowers")
RIVALS = ("svm", "quiptree")
ASPECTS = ("color", "shape", "texture", "paper")
SPLITS = 5
HUES = 8


def copied(classes: list[Path], folder: Path) -> Collection:
    """A collection of these classes alone, with the paper's descriptors."""
    for source in classes:
        shutil.copytree(source, folder / "images" / source.name, copy_function=shutil.copyfile)
    return indexed(folder)


def indexed(folder: Path) -> Collection:
    collection = Collection(folder / "images", index=folder / "index", model="none")
    collection.update()
    return collection


def members(collection: Collection, name: str) -> list[Path]:
    return [entry.path for entry in collection.within(name).entries()]


def show(axes, pixels, title=""):
    axes.imshow(pixels, cmap="gray")
    axes.set_title(title, size=9)
    axes.axis("off")


def draw_descriptors(paths: list[Path], output: Path) -> None:
    """Figures 1 and 2, and Table 1."""
    first, second = Figure((10, 4.6), layout="constrained"), Figure((10, 5), layout="constrained")
    print(
        "\nTable 1: wavelet energies\n" + " " * 10 + "".join(f"{n:>10}" for n in texture.BAND_NAMES)
    )
    for path, panels, curves in zip(
        paths, first.subplots(2, 3), second.subplots(2, 2), strict=True
    ):
        pixels = decode(path).pixels
        grey = to_grey(pixels)
        gradient = shape.gradient_norm(grey)
        low, *details = texture.wavelet_bands(grey[: len(grey) // 4 * 4, : grey.shape[1] // 4 * 4])
        a, b, c, d, e, f = (
            np.abs(band / np.percentile(np.abs(band), 99.5)).clip(0, 1) for band in details
        )
        show(panels[0], pixels, "Image")
        show(panels[1], gradient, "Gradient norm")
        show(
            panels[2],
            np.block([[np.block([[low / low.max(), b], [a, c]]), e], [d, f]]),
            "Wavelet decomposition",
        )
        for axes, line, name in zip(
            curves, shape.sobel_projections(gradient, length=128), ("rows", "columns"), strict=True
        ):
            axes.plot(line)
            axes.set_title(f"{path.parent.name}: projection along {name}", size=9)
        print(
            f"{path.parent.name:10}" + "".join(f"{e:10.1f}" for e in texture.wavelet_energies(grey))
        )
    first.savefig(output / "figure-1.png")
    second.savefig(output / "figure-2.png")


def draw_grid(rows: list[list[Path]], titles: list[str], path: Path) -> None:
    figure = Figure((1.3 * len(rows[0]), 1.25 * len(rows)), layout="constrained")
    for panels, row, title in zip(
        figure.subplots(len(rows), len(rows[0])), rows, titles, strict=True
    ):
        for number, (axes, image) in enumerate(zip(panels, row, strict=True)):
            show(axes, decode(image).pixels, "" if number else title)
    figure.savefig(path)


def draw_results(collection: Collection, names: list[str], output: Path) -> None:
    """Figures 3 and 5. The SVM is trained on every second image, but not on the query."""
    draw_grid([members(collection, name)[:8] for name in names], names, output / "figure-3.png")
    for name in names:
        collection.label(name, members(collection, name)[::2])
    asked = [(name, method) for name in PICTURED for method in RIVALS]
    rows = [
        [
            hit.path
            for hit in collection.search(
                members(collection, name)[1], method=method, by="paper", top=12
            )
        ]
        for name, method in asked
    ]
    draw_grid(rows, [method for _, method in asked], output / "figure-5.png")


def verdict(number: str, claim: str, holds: bool, evidence: str) -> None:
    print(f"\nClaim {number} {'HELD' if holds else 'FAILED'}: {claim}\n  {evidence}")


def run_protocol(collection: Collection, output: Path) -> None:
    """Train on 50 a class and search the other 50. Figure 4, and claim 1."""
    results = collection.evaluate(method=RIVALS, by=ASPECTS, splits=SPLITS, report=output)
    print(
        f"\nPrecision at 50, mean of {SPLITS} splits\n{'':18}{'with the query':>16}{'without':>10}"
    )
    for name, result in results.items():
        print(f"{name:18}{result.precision_at_50_with_query:16.3f}{result.precision_at_50:10.3f}")
    pair = type(results)({method: results[f"{method}/paper"] for method in RIVALS})
    figure = Figure((11, 4), layout="constrained")
    bars, curves = figure.subplots(1, 2)
    plots.by_class(bars, pair, "precision_at_50_with_query")
    plots.precision_recall(curves, pair)
    figure.savefig(output / "figure-4.png")

    svm, tree = ({n: s["precision_at_50"] for n, s in pair[m].per_class.items()} for m in RIVALS)
    wins = sum(svm[name] > tree[name] for name in svm)
    means = " against ".join(f"{pair[method].precision_at_50:.3f}" for method in RIVALS)
    evidence = f"The SVM is ahead in {wins} of {len(svm)} classes; mean {means}."
    verdict("1", "with all descriptors the SVM is always more precise.", wins == len(svm), evidence)


def check_colour_alone(folder: Path) -> None:
    """Claim 2, on classes that differ only in hue. Shapes, shading and noise vary at random."""
    random, (y, x) = np.random.default_rng(0), np.mgrid[:96, :96]
    for hue in range(HUES):
        (folder / "images" / str(hue)).mkdir(parents=True)
        for number in range(40):
            waves = np.sin(x * random.normal(0, 0.2) + y * random.normal(0, 0.2))
            value = (
                190
                + random.uniform(5, 40) * waves
                + random.normal(0, random.uniform(0, 12), x.shape)
            )
            tone = (256 * (hue + random.normal(0, 0.2)) / HUES) % 256
            planes = np.dstack(np.broadcast_arrays(tone, random.uniform(120, 200), value)).clip(
                0, 255
            )
            image = Image.frombytes("HSV", (96, 96), planes.astype(np.uint8).tobytes())
            image.convert("RGB").save(folder / "images" / str(hue) / f"{number}.png")
    results = indexed(folder).evaluate(method=RIVALS, by=["color", "paper"], splits=SPLITS)
    svm, tree, diluted = (
        results[name].map for name in ("svm/color", "quiptree/color", "quiptree/paper")
    )
    verdict(
        "2a",
        "with colour alone the QUIP-tree does better.",
        tree > svm,
        f"mAP {tree:.3f} against the SVM's {svm:.3f}.",
    )
    verdict(
        "2b",
        "it loses accuracy as features are added.",
        diluted < tree,
        f"mAP {tree:.3f} falls to {diluted:.3f}.",
    )


def check_speed(classes: list[Path], folder: Path) -> None:
    """Claim 3, on ten different crops of every image."""
    random = np.random.default_rng(0)
    for source in classes:
        (folder / "images" / source.name).mkdir(parents=True)
        for path in sorted(source.iterdir()):
            pixels = decode(path).pixels
            for number, (top, left) in enumerate(random.integers(96, size=(10, 2))):
                crop = Image.fromarray(pixels[top : top + 160, left : left + 160])
                crop.save(folder / "images" / source.name / f"{path.stem}-{number}.jpg")
    collection = indexed(folder)
    for source in classes:
        collection.label(source.name, members(collection, source.name)[::20])
    queries, seconds = collection.entries()[::200], {}
    for method in RIVALS:
        collection.search(queries[0], method=method, by="paper")  # Trains, or builds the tree.
        start = time.perf_counter()
        for query in queries:
            collection.search(query, method=method, by="paper", top=50)
        seconds[method] = (time.perf_counter() - start) / len(queries)
    times = " against ".join(f"{seconds[method] * 1000:.1f} ms" for method in RIVALS)
    evidence = f"{times}, on {collection.status().images:,} images."
    verdict(
        "3",
        "on a large collection a trained SVM answers faster.",
        seconds["svm"] < seconds["quiptree"],
        evidence,
    )


def check_moments(collection: Collection) -> None:
    """Claim 4, by nearest neighbours on the seven standardised moments."""
    paths = [entry.path for entry in collection.entries()]
    classes, greys = (
        np.array([p.parent.name for p in paths]),
        [to_grey(decode(p).pixels) for p in paths],
    )

    def mean_ap(planes) -> float:
        values = np.array([handcrafted.compact_moments(plane) for plane in planes])
        values /= values.std(axis=0)
        orders = (np.argsort(np.square(values - row).sum(axis=1))[1:] for row in values)
        return np.mean(
            [
                metrics.average_precision(classes[o] == c)
                for o, c in zip(orders, classes, strict=True)
            ]
        )

    gradient, pixels = mean_ap(map(shape.gradient_norm, greys)), mean_ap(greys)
    verdict(
        "4",
        "moments of the gradient norm beat moments of the pixels.",
        gradient > pixels,
        f"mAP {gradient:.3f} against {pixels:.3f}.",
    )


def main(wang: Path, output: Path = Path("paper")) -> None:
    folders = sorted(path for path in wang.glob("*") if path.is_dir())
    if not set(PICTURED) <= {path.name for path in folders}:
        sys.exit(
            f"{wang} needs a subfolder for each class, with {' and '.join(PICTURED)} among them."
        )
    classes = sorted(sorted(folders, key=lambda path: path.name not in PICTURED)[:8])
    output.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        collection = copied(classes, Path(scratch) / "eight")
        draw_descriptors([members(collection, name)[0] for name in PICTURED], output)
        run_protocol(collection, output)
        draw_results(collection, [path.name for path in classes], output)
        check_colour_alone(Path(scratch) / "hues")
        check_speed(folders, Path(scratch) / "large")
        check_moments(collection)
    print(f"\nThe figures and the report are in {output}.")


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))
