"""Seeded crops, as clients and web sites make them."""

import io
import random
from dataclasses import dataclass
from pathlib import Path

from PIL import Image, ImageDraw, ImageOps

from benchmarks.hard_pairs import font, words
from lookalike import Box


@dataclass(frozen=True)
class Crop:
    source: Path
    box: Box
    jpeg: bytes


def cut(
    source: Path, dice: random.Random, areas: tuple[float, float], *, screenshot: bool = False
) -> Crop:
    """A share of the area, scaled 0.7 to 1.4, at quality 70, and mirrored one time in three."""
    image = ImageOps.exif_transpose(Image.open(source)).convert("RGB")
    side, stretch = dice.uniform(*areas) ** 0.5, dice.uniform(0.8, 1.25)
    width, height = (
        round(min(1, side * s) * n)
        for s, n in ((stretch, image.width), (1 / stretch, image.height))
    )
    x, y = dice.randint(0, image.width - width), dice.randint(0, image.height - height)
    scale = dice.uniform(0.7, 1.4)
    part = image.crop((x, y, x + width, y + height)).resize(
        (round(width * scale), round(height * scale))
    )
    if dice.random() < 1 / 3:
        part = ImageOps.mirror(part)
    if screenshot:
        part = in_a_window(part.rotate(90 * dice.randrange(4), expand=True), dice)
    jpeg = io.BytesIO()
    part.save(jpeg, "JPEG", quality=70)
    return Crop(source, Box(x, y, width, height), jpeg.getvalue())


def in_a_window(image: Image.Image, dice: random.Random) -> Image.Image:
    margins = tuple(round(dice.uniform(0.05, 0.3) * max(image.size)) for _ in range(4))
    window = ImageOps.expand(image, margins, dice.choice(["white", "black", "#303438", "#eceff1"]))
    window = ImageOps.expand(window, (0, 18, 0, 0), "#5a6b8c")
    ImageDraw.Draw(window).text((4, 3), "File  Edit  View  Help", "white")
    return window


def on_a_page(image: Image.Image, dice: random.Random, others: list[Path]) -> bytes:
    """A screenshot of a light or dark web page, with text and small other pictures around it."""
    dark, size = dice.random() < 0.3, dice.choice([(1920, 1080), (1366, 768), (1080, 2000)])
    ground, ink = ("#18191a", "#e4e6eb") if dark else (dice.choice(["white", "#f0f2f5"]), "black")
    page, side = Image.new("RGB", size, ground), size[0] // 6
    pen = ImageDraw.Draw(page)
    pen.rectangle((0, 0, size[0], 80), tuple(dice.randrange(160) for _ in range(3)))
    pen.rectangle((0, 80, side, size[1]), "#242526" if dark else "#fafafa")
    for y in range(110, size[1], dice.randint(24, 36)):
        pen.text((16, y), words(dice, 3), ink, font(16))
        pen.text((side + 40, y), words(dice, 30), ink, font(18))
    for number, other in enumerate(others):
        page.paste(Image.open(other).resize((120, 90)), (size[0] - 140, 100 + 110 * number))
    room = round(size[0] * dice.uniform(0.3, 0.6)), round(size[1] * 0.7)
    image = ImageOps.expand(ImageOps.contain(image, room), 20, ground)
    place = side + dice.randint(20, size[0] // 12), dice.randint(100, size[1] - image.height)
    page.paste(image, place)
    page.save(file := io.BytesIO(), dice.choice(["PNG", "JPEG"]))
    return file.getvalue()
