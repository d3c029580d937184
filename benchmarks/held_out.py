"""Data on which no constant was chosen. It comes from Debian's packages."""

import gzip
import random
import shutil
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.harness import generated

PER_CLASS = 40
CLIP_ART = (
    "animals/birds animals/bugs animals/mammals buildings computer/hardware food/beverages "
    "food/desserts food/fruit recreation/music recreation/sports tools"
).split()


def installed(package: str, folder: str) -> Path:
    if not Path(folder).is_dir():
        raise SystemExit(f"This benchmark reads {folder}. Install Debian's {package}.")
    return Path(folder)


def _drawings() -> Path:
    return installed("openclipart-png", "/usr/share/openclipart/png")


def _wallpapers() -> Path:
    return installed("plasma-workspace-wallpapers", "/usr/share/wallpapers")


def _real_files(folder: Path) -> list[Path]:
    return [path for path in sorted(folder.rglob("*.[jp][pn]g")) if not path.is_symlink()]


def clip_art() -> Path:
    """Drawings of the Open Clip Art Library, in the library's own folders."""

    def make(folder: Path) -> None:
        dice = random.Random(0)
        for name in CLIP_ART:
            (place := folder / Path(name).name).mkdir()
            paths = _real_files(_drawings() / name)
            for number, path in enumerate(dice.sample(paths, PER_CLASS)):
                shutil.copyfile(path, place / f"{number}.png")

    return generated("clipart", make)


def many_drawings() -> Path:
    """4,000 from the library's largest folders. The peers cannot read its few huge ones."""

    def make(folder: Path) -> None:
        parts = (_real_files(part) for part in sorted(_drawings().iterdir()))
        paths = [p for own in parts if len(own) > 300 for p in own if p.stat().st_size < 200_000]
        for number, path in enumerate(random.Random(0).sample(paths, 4000)):
            (place := folder / path.relative_to(_drawings()).parts[0]).mkdir(exist_ok=True)
            shutil.copyfile(path, place / f"{number}.png")

    return generated("drawings", make)


def wallpapers() -> Path:
    """About 100 photos and paintings of KDE and MATE, most of them of several megapixels."""

    def make(folder: Path) -> None:
        mate = installed("mate-backgrounds", "/usr/share/backgrounds/mate")
        for part in _wallpapers(), *sorted(mate.iterdir()):
            (place := folder / part.name).mkdir()
            for number, path in enumerate(_real_files(part)):
                shutil.copyfile(path, place / f"{number}{path.suffix}")

    return generated("wallpapers", make)


def previews() -> Path:
    """A folder for each of KDE's wallpapers: its largest file, and its publisher's preview."""

    def make(folder: Path) -> None:
        for preview in _wallpapers().glob("*/contents/screenshot.*"):
            largest = max(_real_files(preview.parent / "images"), key=lambda p: p.stat().st_size)
            (place := folder / preview.parents[1].name).mkdir()
            for path in largest, preview:
                shutil.copy(path, place)

    return generated("previews", make)


def fashion() -> Path:
    """The first test images of each class of Fashion-MNIST (Xiao, Rasul and Vollgraf)."""

    def make(folder: Path) -> None:
        source = installed("dataset-fashion-mnist", "/usr/share/datasets/fashion-mnist")
        pixels, labels = (
            np.frombuffer(gzip.decompress((source / name).read_bytes()), np.uint8, offset=header)
            for name, header in (
                ("t10k-images-idx3-ubyte.gz", 16),
                ("t10k-labels-idx1-ubyte.gz", 8),
            )
        )
        for label in range(10):
            (place := folder / str(label)).mkdir()
            for number, each in enumerate(pixels.reshape(-1, 28, 28)[labels == label][:PER_CLASS]):
                Image.fromarray(each).save(place / f"{number}.png")

    return generated("fashion", make)


def clips() -> Path:
    """OpenCV's sample videos: a film, a square, a tree, and two objects moved by hand."""

    def make(folder: Path) -> None:
        source = installed("opencv-doc", "/usr/share/doc/opencv-doc")
        for name in "Megamind.avi", "tree.avi", "vtest.avi":
            shutil.copyfile(source / "examples" / "data" / name, folder / name)
        for path in source.glob("opencv4/html/*.mp4.gz"):
            (folder / path.stem).write_bytes(gzip.decompress(path.read_bytes()))

    return generated("clips", make)
