"""The commands that find images: search, locate and duplicates."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from lookalike.cli import options as o
from lookalike.cli.output import ListFormat, note, place, print_json
from lookalike.cli.updating import open_collection, refresh
from lookalike.errors import UsageError

if TYPE_CHECKING:
    from lookalike.search.hits import Hits


def search(
    folder: o.Folder,
    images: Annotated[
        list[str] | None, Argument(help="Examples. IMAGE@X,Y,W,H is a region.")
    ] = None,
    text: Annotated[str | None, Option(metavar="WORDS", help="Needs --model siglip2-base.")] = None,
    unlike: o.Unlike = None,
    category: Annotated[
        str | None, Option(metavar="NAME", help="Use its labels as examples.")
    ] = None,
    by: o.By = "all",
    method: Annotated[str, Option(metavar="NAME", help="auto, nearest, svm or quiptree.")] = "auto",
    pattern: Annotated[
        bool, Option("--pattern", help="Compare the whole example with parts of images.")
    ] = False,
    top: o.Top = 20,
    min_score: Annotated[
        float | None, Option(metavar="S", help="Leave out hits below this.")
    ] = None,
    sheet: o.Sheet = None,
    model: o.Model = None,
    index: o.IndexFolder = None,
    no_update: o.NoUpdate = False,
    json: o.Json = False,
    paths: o.Paths = False,
    null: o.Null = False,
    csv: o.Csv = False,
) -> None:
    """Find the images that look like the examples."""
    from lookalike.search.query import check_choices

    form = ListFormat(json, paths, null, csv)
    check_choices([by], [method])  # Before indexing, which may take long.
    if not images and text is None and category is None:
        raise UsageError("Give an example image, --text or --category to search for.")
    hits = open_collection(folder, index, model, no_update=no_update).search(
        o.images(images),
        text=text,
        unlike=o.images(unlike),
        category=category,
        by=by,
        method=method,
        pattern=pattern,
        top=top,
        min_score=min_score,
    )
    _show(hits, form, sheet)


def locate(
    folder: o.Folder,
    image: Annotated[str, Argument(help="A crop, a screenshot or IMAGE@X,Y,W,H.")],
    top: o.Top = 20,
    sheet: o.Sheet = None,
    model: o.Model = None,
    index: o.IndexFolder = None,
    no_update: o.NoUpdate = False,
    json: o.Json = False,
    paths: o.Paths = False,
    null: o.Null = False,
    csv: o.Csv = False,
) -> None:
    """Find the images that contain a picture, and where."""
    form = ListFormat(json, paths, null, csv)
    collection = open_collection(folder, index, model, no_update=no_update)
    _show(collection.locate(o.image(image), top=top), form, sheet)


def duplicates(
    folder: o.Folder,
    against: Annotated[
        Path | None, Option(metavar="FOLDER", help="Only groups that span both folders.")
    ] = None,
    model: o.Model = None,
    index: o.IndexFolder = None,
    no_update: o.NoUpdate = False,
    json: o.Json = False,
    paths: o.Paths = False,
    null: o.Null = False,
    csv: o.Csv = False,
) -> None:
    """List groups of files that show one picture, the best copy first. Nothing is deleted."""
    form = ListFormat(json, paths, null, csv)
    collection = open_collection(folder, index, model, no_update=no_update)
    other = against and collection.beside(against)
    if other and not no_update:
        refresh(other)
    groups = [group.as_json() for group in collection.duplicates(against=other)]
    if not groups:
        note("No duplicates found.")
    if json:
        return print_json(groups)
    rows = (
        {"group": number, "kind": group["kind"], "path": path, "best": not rank}
        for number, group in enumerate(groups, 1)
        for rank, path in enumerate(group["paths"])
    )
    return form.show(
        rows,
        ["group", "kind", "best", "path"],
        lambda row: f"{row['kind']}\n" * row["best"] + f"  {place(row)}",
    )


def _show(hits: "Hits", form: ListFormat, sheet: Path | None) -> None:
    if sheet:
        hits.save_sheet(sheet)
    if not hits:
        note("Nothing found.")
    form.show(
        (hit.as_json() for hit in hits),
        ["path", "score", "box", "offline"],
        lambda row: f"{row['score']:.3f}  {place(row)}" + "  (offline)" * row["offline"],
    )
