"""Copies of the labelled sets with known faults, and the tools that Lookalike is compared with."""

import io
import json
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from benchmarks.harness import WORK, generated, images
from lookalike import Collection

Files = dict[str, Path | bytes]
"""By relative path: the file to link to, or the bytes to write."""
Change = Callable[[np.ndarray, np.random.Generator], np.ndarray]

PEERS = "cleanlab==2.9.0", "cleanvision==0.3.7"
CLEANLAB = """
import json, sys, numpy as np
from cleanlab.filter import find_label_issues
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

given = np.load(sys.argv[1])
model = LogisticRegression(C=10, max_iter=300)
chances = cross_val_predict(model, given["vectors"], given["labels"], method="predict_proba")
print(json.dumps(find_label_issues(given["labels"], chances, n_jobs=1).tolist()))
"""
CLEANVISION = """
import json, sys
from cleanvision import Imagelab

lab = Imagelab(data_path=sys.argv[1], verbose=False)
lab.find_issues(verbose=False)
flags = {name[3:-6]: lab.issues[name] for name in lab.issues if name.startswith("is_")}
print(json.dumps({name: own.index[own].tolist() for name, own in flags.items()}))
"""


def peer(script: str, *arguments: object) -> object:
    """What the script prints last, in an environment that has the peers."""

    def install(folder: Path) -> None:
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin" / "pip", "install", "-q", *PEERS], check=True)

    line = [generated("cleaners", install) / "bin" / "python", "-c", script, *map(str, arguments)]
    return json.loads(subprocess.run(line, check=True, capture_output=True).stdout.splitlines()[-1])


def files_of(name: str) -> Files:
    return {f"{path.parent.name}/{path.name}": path for path in images(name)}


def flat(files: Files) -> Files:
    return {name.replace("/", "-"): source for name, source in files.items()}


def collection(name: str, files: Files) -> Collection:
    """A folder of just these files. Its index is kept, so known ones are not described again."""
    folder = WORK / "planted" / name
    shutil.rmtree(folder / "images", ignore_errors=True)
    for relative, source in files.items():
        (path := folder / "images" / relative).parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(source) if isinstance(source, Path) else path.write_bytes(source)
    made = Collection(folder / "images", index=folder / "index")
    made.update()
    return made


def relabelled(files: Files, share: float, random: np.random.Generator) -> tuple[Files, set[str]]:
    """With some moved to another class, and the new paths of those."""
    classes, files, moved = sorted({name.split("/")[0] for name in files}), dict(files), set()
    for name in random.choice(sorted(files), round(share * len(files)), replace=False).tolist():
        other = random.choice([each for each in classes if each != name.split("/")[0]])
        moved.add(new := f"{other}/{name.replace('/', '-')}")
        files[new] = files.pop(name)
    return files, moved


def strangers(files: Files, sets: list[str], share: float, random: np.random.Generator) -> Files:
    """Images of other sets, each in a class at random."""
    classes, pool = sorted({name.split("/")[0] for name in files}), images(*sets)
    chosen = random.choice(len(pool), round(share * len(files)), replace=False)
    return {f"{random.choice(classes)}/stranger{n}{pool[n].suffix}": pool[n] for n in chosen}


def changed(files: Files, names: list[str], change: Change, random: np.random.Generator) -> Files:
    def encoded(path: Path) -> bytes:
        pixels, file = np.asarray(Image.open(path).convert("RGB"), np.float32), io.BytesIO()
        result = change(pixels, random).round().clip(0, 255).astype(np.uint8)
        Image.fromarray(result).save(file, "JPEG", quality=90)
        return file.getvalue()

    return {name: encoded(files[name]) for name in names}


def blurred(pixels: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Out of focus by a sigma of 1.5 to 6 pixels, or one in four shaken by 11 to 21."""
    if random.random() < 0.75:
        return cv2.GaussianBlur(pixels, (0, 0), random.uniform(1.5, 6))
    kernel, half, angle = np.zeros((21, 21), "f4"), random.uniform(5, 10), random.uniform(0, np.pi)
    reach = np.rint(half * np.array([np.cos(angle), np.sin(angle)])).astype(int)
    cv2.line(kernel, (10 - reach).tolist(), (10 + reach).tolist(), 1)
    return cv2.filter2D(pixels, -1, kernel / kernel.sum())


def darkened(pixels: np.ndarray, random: np.random.Generator) -> np.ndarray:
    return pixels * random.uniform(0.08, 0.35)


def overexposed(pixels: np.ndarray, random: np.random.Generator) -> np.ndarray:
    return pixels * random.uniform(2.5, 4) + random.uniform(20, 120)


def at_night(pixels: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Dark, with noise."""
    noise = random.normal(0, 2, pixels.shape)
    return 255 * (pixels / 255) ** 2 * random.uniform(0.2, 0.45) + noise


def as_x_ray(pixels: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """A soft grey negative that fades to black."""
    negative = 255 - cv2.GaussianBlur(pixels.mean(axis=2), (0, 0), random.uniform(2, 3.5))
    window = np.outer(*map(np.hanning, negative.shape)) ** 0.3
    return np.dstack([negative * window + random.normal(0, 2, negative.shape)] * 3)
