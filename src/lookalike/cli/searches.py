"""The commands that find images: search and locate."""

from itertools import filterfalse
from pathlib import Path
from typing import Any

import click
from click import option

from lookalike.cli import options as o
from lookalike.cli.each import show_each
from lookalike.cli.opening import Target
from lookalike.cli.output import ListFormat, note, place
from lookalike.descriptors.describer import check_text
from lookalike.errors import UsageError
from lookalike.results import Hit, Hits
from lookalike.search.given_vector import is_vector
from lookalike.search.methods import METHODS
from lookalike.search.references import Image


@click.command(cls=o.WithExamples)
@o.folder
@o.images
@o.flag("--each", text="Search for each IMAGE on its own. A folder stands for its images.")
@option("--text", metavar="WORDS", help="Needs index --words.")
@o.unlike
@option("--category", metavar="NAME", help="Use its labels as examples.")
@o.by
@option("--method", type=click.Choice(list(METHODS)), default="auto", help="How to rank.")
@o.flag("--pattern", text="Compare the whole example with parts of images.")
@o.flag("--suggest", text="List instead the unmarked images whose marks would teach most.")
@o.top
@option("--min-score", type=float, metavar="S", help="Leave out hits below this.")
@o.sheet
@o.filters
@o.target
@o.list_format
def search(
    target: Target, form: ListFormat, sheet: Path | None, suggest: bool, each: bool, **query: Any
) -> None:
    """Find the images that look like the examples."""
    if not query["images"] and query["text"] is None and query["category"] is None:
        raise UsageError("After the folder, give an example image, --text or --category.")
    usual = {"method": "auto", "pattern": False, "min_score": None}
    if suggest and {name: query.pop(name) for name in usual} != usual:
        raise UsageError("--suggest takes none of --method, --pattern and --min-score.")
    if query["text"] is not None:  # Said before an update that would not help.
        check_text(query["text"], target.as_it_is().reads_text)
    if each:
        if suggest or sheet or query.pop("category") is not None or not query["images"]:
            raise UsageError("--each takes images, and none of --category, --suggest and --sheet.")
        return show_each(target.refreshed(query["unlike"]), form, query.pop("images"), query)
    collection = target.refreshed(filterfalse(is_vector, query["images"] + query["unlike"]))
    _show(collection.suggest(**query) if suggest else collection.search(**query), form, sheet)


@click.command()
@o.folder
@click.argument("image", type=o.image)
@o.top
@o.sheet
@o.filters
@o.target
@o.list_format
def locate(
    target: Target, form: ListFormat, image: Image, sheet: Path | None, **options: Any
) -> None:
    """Find the images that contain a picture, and where.

    IMAGE is a crop, a screenshot or IMAGE@X,Y,W,H.
    """
    _show(target.refreshed([image]).locate(image, **options), form, sheet)


def _show(hits: Hits, form: ListFormat, sheet: Path | None) -> None:
    if sheet:
        hits.save_sheet(sheet)
    if not hits:
        note("Nothing found.")
    form.show(hits, Hit, lambda row: f"{row['score']:.3f}  {place(row)}")
