"""Contact sheets, as a picture or for a notebook."""

import base64
import html
import math
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from lookalike.arrays import Pixels
from lookalike.errors import UsageError
from lookalike.images.box import Box
from lookalike.images.miniatures import to_jpeg
from lookalike.images.picture import Picture
from lookalike.system import replacing

CELL, CAPTION, GAP = 220, 22, 10
MOST_CELLS = 1200
SOFTWARE, MARK = 0x0131, "Lookalike contact sheet"
PAPER, INK, ACCENT = "#f4f4f2", "#222222", "#ff2d78"

type Cell = tuple[Picture, str, Box | None]
"""A picture, its caption, and a box to draw on it."""


def save_sheet(cells: Sequence[Cell | None], path: Path, columns: int = 6) -> None:
    """Write a PNG or JPEG file. It replaces an earlier sheet, and never any other file."""
    if path.suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise UsageError(f"A contact sheet's name ends in .png or .jpg; got {path}.")
    if len(cells) > MOST_CELLS:
        raise UsageError(f"A contact sheet holds at most {MOST_CELLS} images; lower --top.")
    if os.path.exists(path) and path.stat().st_size and not _is_sheet(path):
        raise UsageError(f"{path} exists and is not a contact sheet. Choose another name.")
    exif = Image.Exif()
    exif[SOFTWARE] = MARK
    with replacing(path, 0o666) as scratch:
        contact_sheet(cells, columns).save(scratch, exif=exif, quality=90)


def as_html(cells: Sequence[Cell]) -> str:
    figures = (
        f'<figure style="margin:4px;width:{CELL}px"><img alt="" src="data:image/jpeg;base64,'
        f'{base64.b64encode(to_jpeg(framed(picture, box), 85)).decode()}">'
        f"<figcaption>{html.escape(caption)}</figcaption></figure>"
        for picture, caption, box in cells
    )
    return f'<div style="display:flex;flex-wrap:wrap;align-items:end">{"".join(figures)}</div>'


def _is_sheet(path: Path) -> bool:
    try:
        with Image.open(path, formats=["PNG", "JPEG"]) as image:
            return image.getexif().get(SOFTWARE) == MARK
    except OSError:
        return False


def contact_sheet(cells: Sequence[Cell | None], columns: int = 6) -> Image.Image:
    """None leaves a cell empty."""
    columns = max(1, min(columns, len(cells)))
    across, down = CELL + GAP, CELL + CAPTION + GAP
    rows = math.ceil(len(cells) / columns)
    sheet = Image.new("RGB", (GAP + columns * across, GAP + rows * down), PAPER)
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(13)
    for number, (picture, caption, box) in ((n, cell) for n, cell in enumerate(cells) if cell):
        left, top = GAP + number % columns * across, GAP + number // columns * down
        image = Image.fromarray(framed(picture, box))
        sheet.paste(image, (left + (CELL - image.width) // 2, top + CELL - image.height))
        while pen.textlength(caption, font) > CELL:
            caption = caption[:-4] + "..."
        pen.text((left + CELL / 2, top + CELL + 4), caption, INK, font, anchor="ma")
    return sheet


def framed(picture: Picture, box: Box | None) -> Pixels:
    """The picture at the size of a cell, with its box drawn in."""
    scale = CELL / max(picture.width, picture.height)
    image = Image.fromarray(picture.pixels).resize(picture.box.scaled(scale, scale)[2:])
    if box:
        x, y, width, height = box.scaled(scale, scale)
        outline = (x, y, x + max(4, width) - 1, y + max(4, height) - 1)
        ImageDraw.Draw(image).rectangle(outline, outline=ACCENT, width=2)
    return np.asarray(image)
