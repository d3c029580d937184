"""Seeded pairs of pictures that differ in one small thing, so that neither may replace the other.

Each maker draws a picture twice from one seed, the second time with ``changed`` set.
"""

import random
from collections.abc import Callable
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont, ImageOps

from benchmarks.harness import images

WORDS = "the cell rent water meet at noon bring two keys north gate late train total due".split()
font = cache(ImageFont.load_default)


@cache
def camera_photo(number: int) -> Image.Image:
    image = Image.open(images("camera")[number])
    image.draft("RGB", (1600, 1600))
    return ImageOps.contain(image.convert("RGB"), (1600, 1600), Image.Resampling.LANCZOS)


small_photos = cache(lambda: images("wang", "scenes15"))


def photo(dice: random.Random) -> Image.Image:
    if dice.random() < 0.5:
        return Image.open(dice.choice(small_photos())).convert("RGB")
    whole = camera_photo(dice.randrange(len(images("camera"))))
    x, y = dice.randrange(whole.width - 800), dice.randrange(whole.height - 600)
    return whole.crop((x, y, x + 800, y + 600))


def words(dice: random.Random, count: int) -> str:
    return " ".join(dice.choices(WORDS, k=count))


def number(dice: random.Random, changed: bool, digits: int = 5) -> str:
    """With one digit changed into any other, so 6 into 8 as well."""
    values = [dice.randrange(10) for _ in range(digits)]
    place, step = dice.randrange(digits), dice.randint(1, 9)
    values[place] = (values[place] + step * changed) % 10
    return "".join(map(str, values))


def with_noise(image: Image.Image, sigma: float, seed: int) -> Image.Image:
    pixels = np.asarray(image)
    noise = np.random.default_rng(seed).standard_normal(pixels.shape, np.float32) * sigma
    return Image.fromarray((pixels + noise).clip(0, 255).round().astype(np.uint8))


def form(dice, changed):
    page = Image.new("RGB", (827, 1169), "white")
    pen, size, odd = ImageDraw.Draw(page), dice.randint(12, 24), dice.randrange(12)
    pen.rectangle((60, 50, 767, 130), tuple(dice.randrange(120) for _ in range(3)))
    pen.text((80, 70), words(dice, 3).upper(), "white", font(34))
    for row in range(12):
        y = 200 + 60 * row
        pen.rectangle((60, y, 767, y + 60), outline="black")
        pen.text((80, y + 18), words(dice, 3), "black", font(size))
        pen.text((620, y + 18), number(dice, changed and row == odd), "black", font(size))
    return page


def receipt(dice, changed):
    """Grey print on shaded, grainy paper."""
    paper = np.linspace(dice.randint(190, 220), 240, 760)[:, None].repeat(380, 1)
    page = Image.fromarray(paper.astype(np.uint8))
    pen, ink, odd = ImageDraw.Draw(page), dice.randint(40, 130), dice.randrange(20)
    for row in range(20):
        pen.text((24, 40 + 34 * row), words(dice, 2).upper(), ink, font(18))
        pen.text((290, 40 + 34 * row), number(dice, changed and row == odd, 4), ink, font(18))
    return with_noise(page.filter(ImageFilter.GaussianBlur(0.6)), 2, dice.randrange(999))


def chat(dice, changed):
    dark = dice.random() < 0.5
    screen = Image.new("RGB", (540, 960), "#111b21" if dark else "#efeae2")
    pen, odd = ImageDraw.Draw(screen), dice.randrange(9)
    for row in range(9):
        x, y = dice.choice((20, 170)), 40 + 100 * row
        pen.rounded_rectangle((x, y, x + 350, y + 76), 14, "#005c4b" if dark else "#d9fdd3")
        pen.text((x + 14, y + 10), words(dice, 5), "white" if dark else "black", font(20))
        pen.text((x + 290, y + 50), number(dice, changed and row == odd, 4), "#8696a0", font(15))
    return screen


def slide(dice, changed):
    page = Image.new("RGB", (960, 540), "white")
    pen = ImageDraw.Draw(page)
    pen.rectangle((0, 0, 960, 90), tuple(dice.randrange(140) for _ in range(3)))
    pen.text((40, 22), words(dice, 3), "white", font(40))
    page.paste(photo(dice).resize((360, 260)), (560, 150))
    for row in range(dice.randint(1, 4) + changed):
        pen.text((50, 140 + 56 * row), "- " + words(dice, 3), "black", font(22))
    return page


def spreadsheet(dice, changed):
    """One decimal point becomes a comma."""
    page = Image.new("RGB", (800, 500), "white")
    pen, odd, size = ImageDraw.Draw(page), dice.randrange(80), dice.randint(14, 20)
    for cell in range(80):
        x, y = cell % 8 * 100, cell // 8 * 50
        pen.rectangle((x, y, x + 100, y + 50), outline="#cccccc")
        mark = "," if changed and cell == odd else "."
        pen.text(
            (x + 12, y + 14), f"{dice.randrange(999)}{mark}{dice.randrange(99)}", 0, font(size)
        )
    return page


def chart(dice, changed):
    page = Image.new("RGB", (640, 480), "white")
    pen, odd = ImageDraw.Draw(page), dice.randrange(12)
    color, step = tuple(dice.randrange(200) for _ in range(3)), dice.randint(2, 8)
    for bar in range(12):
        top = dice.randint(60, 380) + step * (changed and bar == odd)
        pen.rectangle((50 + 46 * bar, top, 82 + 46 * bar, 430), color)
        pen.text((54 + 46 * bar, 440), str(2010 + bar), "black", font(12))
    return page


def barcode(dice, changed):
    modules = np.random.default_rng(dice.randrange(9999)).integers(2, size=(33, 33))
    modules[dice.randrange(33), dice.randrange(33)] ^= changed
    side = 33 * dice.randint(4, 12)
    code = Image.fromarray(np.uint8(255 * modules)).resize((side, side), Image.Resampling.NEAREST)
    return ImageOps.expand(code, 24, 255)


def subtitle(dice, changed):
    image = photo(dice)
    line = words(dice, 3) + " " + dice.sample(WORDS, 2)[changed]
    place, size = (image.width / 2, image.height * 0.9), max(12, image.height // 24)
    ImageDraw.Draw(image).text(
        place, line, "white", font(size), "mm", stroke_width=1, stroke_fill="black"
    )
    return image


def timestamp(dice, changed):
    image = photo(dice)
    pen, size = ImageDraw.Draw(image), dice.randint(14, 22)
    pen.rectangle((6, 6, 8 * size, 12 + size), "black")
    pen.text((10, 8), "CAM " + number(dice, changed, 6), "white", font(size))
    return image


def color_variant(dice, changed):
    """A product, or only its badge, in another colour of the same brightness."""
    shade = np.asarray(photo(dice).convert("L").resize((500, 500)))[..., None] / 1000 + 0.8
    color = np.array([dice.randint(50, 200) for _ in range(3)])
    angle, is_badge = dice.uniform(0, 2 * np.pi), dice.random() < 0.5
    hues = np.array([[1.4, -0.71, 0], [0, -0.34, 1.77]])
    other = color + changed * (30 if is_badge else 9) * ([np.cos(angle), np.sin(angle)] @ hues)
    shirt = np.where(is_badge, color, other) * np.ones((500, 500, 1))
    shirt[180:204, 280:304] = other
    mask = Image.new("L", (500, 500))
    outline = [(190, 90), (310, 90), (430, 170), (350, 220), (350, 430), (150, 430), (150, 220)]
    ImageDraw.Draw(mask).polygon([*outline, (70, 170)], 255)
    cloth = Image.fromarray((shade * shirt).clip(0, 255).astype(np.uint8))
    return Image.composite(cloth, Image.new("RGB", (500, 500), "white"), mask)


def body_slice(dice, changed):
    """Twelve-bit samples in which one faint organ has grown a little."""
    body = np.zeros((384, 384), np.float32)
    cv2.ellipse(body, (192, 192), (170, 130), 0, 0, 360, 2600, -1)
    cv2.ellipse(body, (192, 192), (160, 120), 0, 0, 360, 1000, -1)
    for organ in range(9):
        centre = dice.randint(100, 284), dice.randint(130, 254)
        radius = dice.randint(6, 30) + 2 * (changed and organ == 8)
        cv2.circle(body, centre, radius, 1040 if organ == 8 else dice.randint(200, 2000), -1)
    return Image.fromarray(cv2.GaussianBlur(body, (0, 0), 1).astype(np.uint16))


def tripod(dice, changed):
    """A small subject moves, and each frame has its own sensor noise."""
    image = photo(dice)
    x, y = dice.randrange(20, image.width - 50), dice.randrange(20, image.height - 50)
    radius, step = dice.randint(3, 8), dice.randint(3, 20)
    color = "white" if image.convert("L").getpixel((x, y)) < 128 else "#202020"
    ImageDraw.Draw(image).circle((x + step * changed, y), radius, color)
    return with_noise(image, dice.uniform(1, 4), dice.randrange(999) + changed)


def retouch(dice, changed):
    """A spot is healed, blurred or lightened, enough to move some pixel by 30 levels."""
    pixels = np.array(photo(dice))
    for _ in range(200):
        side, tool = dice.randint(10, 28), dice.randrange(3)
        y, x = (dice.randrange(length - 2 * side) for length in pixels.shape[:2])
        spot = pixels[y : y + side, x : x + side].astype(np.float32)
        healed = pixels[y + side : y + 2 * side, x : x + side]
        new = (healed, cv2.GaussianBlur(spot, (0, 0), 4), (spot + 40).clip(0, 255))[tool]
        weight = np.outer(np.hanning(side), np.hanning(side))[..., None] ** 0.5
        change = weight * (new - spot)
        if np.abs(cv2.blur(change.mean(axis=2), (3, 3))).max() >= 30:
            pixels[y : y + side, x : x + side] = spot + changed * change
            return Image.fromarray(pixels)
    raise ValueError("this photo has no spot to retouch")


def transparency(dice, changed):
    """A white patch is opaque in one and transparent in the other."""
    image = photo(dice).convert("RGBA")
    x, y = dice.randrange(image.width - 40), dice.randrange(image.height - 40)
    ImageDraw.Draw(image).rectangle((x, y, x + 30, y + 30), (255, 255, 255, 255 * changed))
    return image


def pages(dice, changed):
    cover, odd = slide(dice, False), dice.randint(1, 2)
    return [cover, *(receipt(dice, changed and page == odd) for page in (1, 2))]


def animation(dice, changed):
    scene, odd = photo(dice).resize((240, 180)), dice.randint(1, 4)
    frames = [scene.copy() for _ in range(5)]
    for step, frame in enumerate(frames):
        y = 90 + 12 * (changed and step == odd)
        ImageDraw.Draw(frame).circle((30 + 40 * step, y), 8, "red", "white")
    return frames


MAKERS: list[Callable] = [
    *(form, receipt, chat, slide, spreadsheet, chart, barcode, subtitle, timestamp),
    *(color_variant, body_slice, tripod, retouch, transparency, pages, animation),
]


def write_pair(folder: Path, maker: Callable, seed: str) -> None:
    """Lossless or JPEG, alike or mixed. Every third pair has one picture reduced as well."""
    dice = random.Random(seed + " saving")
    qualities = dice.choice([(0, 0), (0, 1), (1, 1), (1, 1)])
    reduced = dice.choice([0, 1, None, None, None, None])
    quality = dice.randint(60, 95)
    folder.mkdir(parents=True)
    for changed in False, True:
        image, stem = maker(random.Random(seed), changed), folder / "ab"[changed]
        if isinstance(image, list):
            suffix = ".tif" if maker is pages else dice.choice([".gif", ".webp"])
            options = {"compression": "tiff_lzw"} if maker is pages else {"quality": quality}
            image[0].save(f"{stem}{suffix}", save_all=True, append_images=image[1:], **options)
            continue
        if reduced == changed:
            scale = dice.uniform(0.4, 0.95)
            image = image.resize([round(side * scale) for side in image.size])
        if qualities[changed] and image.mode in ("L", "RGB"):
            image.save(f"{stem}.jpg", quality=dice.choice([quality, dice.randint(60, 95)]))
        else:
            image.save(f"{stem}.png", compress_level=1)


def write_pairs(folder: Path, count: int, seed: int) -> None:
    """A subfolder for each pair, named after its kind."""
    for pair in range(count):
        maker = MAKERS[pair % len(MAKERS)]
        write_pair(folder / f"{maker.__name__}-{pair}", maker, f"{seed} {pair}")
