"""Make a small collection from the public-domain and CC0 photos in scikit-image's wheel.

    python examples/sample_collection.py FOLDER

Each photo gets a subfolder: the whole photo as 0.jpg, and seeded crops of it.
"""

import random
import sys
from importlib.resources import files
from pathlib import Path

from PIL import Image, ImageOps

PHOTOS = {
    "astronaut": "astronaut.png",
    "brick": "brick.png",
    "cameraman": "camera.png",
    "cat": "chelsea.png",
    "coffee": "coffee.png",
    "coins": "coins.png",
    "galaxies": "hubble_deep_field.jpg",
    "grass": "grass.png",
    "gravel": "gravel.png",
    "retina": "retina.jpg",
    "rocket": "rocket.jpg",
    "tissue": "ihc.png",
}
CROPS = 7


def photo(name: str) -> Image.Image:
    with (files("skimage.data") / PHOTOS[name]).open("rb") as file:
        return Image.open(file).convert("RGB")


def make(folder: Path) -> None:
    for name in PHOTOS:
        whole, dice = photo(name), random.Random(name)
        (folder / name).mkdir(parents=True, exist_ok=True)
        whole.save(folder / name / "0.jpg", quality=90)
        for number in range(1, CROPS + 1):
            width, height = (round(side * dice.uniform(0.45, 0.8)) for side in whole.size)
            x, y = dice.randint(0, whole.width - width), dice.randint(0, whole.height - height)
            crop = whole.crop((x, y, x + width, y + height))
            crop = ImageOps.mirror(crop) if number % 3 == 0 else crop
            crop.save(folder / name / f"{number}.jpg", quality=85)


if __name__ == "__main__":
    make(Path(sys.argv[1]))
