"""Seeded versions of photos, as programs and people make them. Each lies beside its original."""

import io
import os
import random
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageOps

from benchmarks.hard_pairs import camera_photo, font
from benchmarks.harness import images

FILTERS = [Image.Resampling[name] for name in ("LANCZOS", "BICUBIC", "BILINEAR", "BOX")]


def scaled(image, dice, low, high):
    scale = dice.uniform(low, high)
    size = [round(side * scale) for side in image.size]
    if scale < 1 and dice.random() < 0.2:
        return Image.fromarray(cv2.resize(np.asarray(image), size, interpolation=cv2.INTER_AREA))
    return image.resize(size, dice.choice(FILTERS if scale < 1 else FILTERS[:3]))


def toned(image, curves):
    levels = np.arange(256) / 255
    table = np.concatenate([255 * curve(levels).clip(0, 1) for curve in curves])
    return image.point(table.round().astype(int).tolist())


def exposure(image, dice):
    return ImageEnhance.Brightness(image).enhance(1 + dice.choice((-1, 1)) * dice.uniform(0.1, 0.4))


def tone(image, dice):
    gamma, contrast = dice.choice((0.6, 0.75, 1.3, 1.6)), dice.uniform(0.8, 1.3)
    return toned(image, [lambda level: (level**gamma - 0.5) * contrast + 0.5] * 3)


def color(image, dice):
    warmth = dice.choice((-1, 1)) * dice.uniform(0.06, 0.2)
    image = toned(image, [lambda level, k=k: level * (1 + k * warmth) for k in (1, 0.2, -1)])
    return ImageEnhance.Color(image).enhance(dice.uniform(0.6, 1.6))


def black_and_white(image, dice):
    grey = ImageEnhance.Contrast(image.convert("L")).enhance(dice.uniform(1.1, 1.3))
    return dice.choice([grey, ImageOps.colorize(grey, "#201000", "#fff0d8")])


def vignette(image, dice):
    shade = Image.radial_gradient("L").resize(image.size).point(lambda level: level * 0.6)
    sharp = image.filter(ImageFilter.UnsharpMask(2, dice.randint(0, 120)))
    return Image.composite(Image.new("RGB", image.size), sharp, shade)


def watermark(image, dice):
    layer = Image.new("RGBA", image.size)
    x, y, anchor = dice.choice([(0.97, 0.96, "rd"), (0.5, 0.5, "mm"), (0.03, 0.04, "la")])
    ImageDraw.Draw(layer).text(
        (x * image.width, y * image.height),
        "(c) Example Studio",
        (255, 255, 255, dice.randint(110, 255)),
        font(round(image.width * dice.uniform(0.04, 0.1))),
        anchor,
        stroke_width=1,
        stroke_fill=(0, 0, 0, 110),
    )
    return Image.alpha_composite(image.convert("RGBA"), layer).convert("RGB")


def border(image, dice):
    paint, side = dice.choice(["white", "black", "#e8e0d0"]), max(image.size)
    if dice.random() < 0.4 and min(image.size) < 0.9 * side:
        return ImageOps.pad(image, (side, side), color=paint)
    return ImageOps.expand(image, round(side * dice.uniform(0.015, 0.12)), paint)


def caption(image, dice):
    bar = round(image.height * dice.uniform(0.1, 0.25))
    page = ImageOps.expand(image, (0, 0, 0, bar), "white")
    place = image.width / 2, image.height + bar / 2
    ImageDraw.Draw(page).text(place, "Summer by the sea", "black", font(bar // 3), "mm")
    return page


def straightened(image, dice):
    angle = dice.choice((-1, 1)) * dice.uniform(0.5, 4)
    inset = abs(np.sin(np.radians(angle))) * max(image.size) / min(image.size) / 2
    x, y = round(inset * image.width), round(inset * image.height)
    turned = image.rotate(angle, Image.Resampling.BICUBIC)
    return turned.crop((x, y, image.width - x, image.height - y))


def cropped(image, dice, low=0.3, high=0.85):
    side, stretch = dice.uniform(low, high) ** 0.5, dice.uniform(0.85, 1.18)
    width, height = (
        round(min(1, side * s) * n) for s, n in zip((stretch, 1 / stretch), image.size, strict=True)
    )
    x, y = dice.randint(0, image.width - width), dice.randint(0, image.height - height)
    return image.crop((x, y, x + width, y + height))


def several(image, dice):
    first = dice.choice([straightened, lambda *both: cropped(*both, 0.7, 0.95), vignette])
    for edit in first, dice.choice([exposure, tone]), dice.choice([watermark, color]):
        image = edit(image, dice)
    return image


def exported(edit: Callable) -> Callable:
    """The edit, half of the time reduced as well."""
    return lambda image, dice: (
        scaled(edit(image, dice), dice, 0.5, 0.9) if dice.random() < 0.5 else edit(image, dice)
    )


PLAIN = {
    "re-saved": lambda image, dice: image,
    "reduced": lambda image, dice: scaled(image, dice, 0.3, 0.95),
}
OTHER_COPIES = {
    "enlarged": lambda image, dice: scaled(image, dice, 1.1, 2),
    "reduced and enlarged": lambda image, dice: scaled(scaled(image, dice, 0.4, 0.6), dice, 2.6, 3),
    "turned": lambda image, dice: image.transpose(dice.choice(list(Image.Transpose))),
    "png": lambda image, dice: image,
    "png through another color space": lambda image, dice: image.convert("YCbCr").convert("RGB"),
    "webp": lambda image, dice: image,
}
_EDITS = exposure, tone, color, black_and_white, vignette, watermark, border, caption, straightened
EDITS = {edit.__name__.replace("_", " "): exported(edit) for edit in (*_EDITS, several)}
CROPS = {
    "cropped": exported(cropped),
    "cropped and turned": lambda image, dice: cropped(image, dice).rotate(
        90 * dice.randint(1, 3), expand=True
    ),
}


def original_bytes(source: Path | int, dice: random.Random) -> bytes:
    """A data set's file or a camera's photo at 1,600 px. Every other one gets camera metadata."""
    if isinstance(source, Path):
        data = source.read_bytes()
    else:
        camera_photo(source).save(file := io.BytesIO(), "JPEG", quality=dice.randint(85, 96))
        data = file.getvalue()
    if dice.random() < 0.5:
        return data
    exif = Image.Exif()
    exif[0x0110] = "Test camera"
    exif.get_ifd(0x8769)[0x9003] = f"2024:05:{dice.randint(10, 28)} 10:00:00"
    segment = exif.tobytes()
    return data[:2] + b"\xff\xe1" + (len(segment) + 2).to_bytes(2) + segment + data[2:]


def write_versions(folder: Path, makers: dict[str, Callable], each: int, seed: int) -> None:
    """Subfolders ``KIND-N`` with an original and one version of it.

    Names and dates say nothing about which is which: the subfolder's ``original.txt`` does.
    Even and odd seeds use different photos.
    """
    dice = random.Random(seed)
    small = images("wang", "caltech101")[seed % 2 :: 2]
    sources = [*range(seed % 2, len(images("camera")), 2), *dice.sample(small, each * len(makers))]
    sources = dice.sample(sources[:-4], len(sources) - 4)
    for number, source in enumerate(sources):
        kind = list(makers)[number % len(makers)]
        (here := folder / f"{kind}-{number}").mkdir(parents=True)
        first, second = dice.sample("ab", 2)
        (original := here / f"{first}.jpg").write_bytes(original_bytes(source, dice))
        if makers is PLAIN and dice.random() < 0.2:  # Reduced, so that no trace of JPEG is left.
            lossless = scaled(Image.open(original).convert("RGB"), dice, 0.8, 0.9)
            original.unlink()
            lossless.save(original := original.with_suffix(".png"))
        (here / "original.txt").write_text(original.name)
        image = Image.open(original)
        exif = image.getexif() if dice.random() < 0.3 else Image.Exif()
        version = (
            here / f"{second}.{next((s for s in ('png', 'webp') if kind.startswith(s)), 'jpg')}"
        )
        makers[kind](image.convert("RGB"), dice).save(
            version, quality=dice.randint(50, 97), exif=exif
        )
        for path in original, version:
            os.utime(path, (when := dice.uniform(1.6e9, 1.7e9), when))
