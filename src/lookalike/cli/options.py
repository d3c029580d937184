"""Arguments and options that several commands share."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

if TYPE_CHECKING:
    from lookalike.search.query import Region

Folder = Annotated[
    Path, Argument(help="The folder of images, or a subfolder of an indexed one.", readable=False)
]
IndexFolder = Annotated[Path | None, Option("--index", metavar="DIR", help="Keep the index here.")]
Model = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="dinov2-small (the default), dinov2-base, siglip2-base (reads text) or none. "
        "The index remembers it.",
    ),
]
NoUpdate = Annotated[bool, Option("--no-update", help="Use the index as it is.")]
Unlike = Annotated[list[str] | None, Option("--not", metavar="IMAGE", help="A wrong example.")]
By = Annotated[str, Option(metavar="WHAT", help="all, subject, color, shape, texture or paper.")]
Kernel = Annotated[
    str, Option(metavar="NAME", help="gaussian, polynomial, sigmoid, linear or chi2.")
]
Top = Annotated[int, Option(min=1, metavar="N", help="How many hits.")]
Sheet = Annotated[Path | None, Option(metavar="OUT.png", help="Also write a contact sheet.")]
Json = Annotated[bool, Option("--json", help="Print one JSON value.")]
Paths = Annotated[bool, Option("--paths", help="Print paths alone.")]
Null = Annotated[bool, Option("-0", help="Print paths alone, each ended by a NUL.")]
Csv = Annotated[bool, Option("--csv", help="Print CSV.")]


def image(text: str) -> "str | Region":
    """``IMAGE@X,Y,W,H`` is a region, unless a file has that very name."""
    from lookalike.search.query import Region

    parts = re.fullmatch(r"(?s)(.+)@(-?\d{1,9}),(-?\d{1,9}),(-?\d{1,9}),(-?\d{1,9})", text)
    if not parts or os.path.exists(text):
        return text
    x, y, width, height = map(int, parts.groups()[1:])
    return Region(parts[1], (x, y, width, height))


def images(texts: list[str] | None) -> "list[str | Region]":
    return [image(text) for text in texts or ()]
