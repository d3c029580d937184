"""The commands that teach: label, labels, train and classify."""

from collections import Counter
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import click
from click import option

from lookalike import tables
from lookalike.cli import options as o
from lookalike.cli.bar import progress_bar
from lookalike.cli.opening import Target
from lookalike.cli.output import ListFormat, count, note, place, print_json, print_table
from lookalike.errors import UsageError
from lookalike.images.names import claims_to_be_image
from lookalike.search.examples import Image
from lookalike.search.query import Region
from lookalike.store.labels import Label


@click.command(cls=o.WithExamples)
@o.folder
@click.argument("category", required=False)
@o.images
@o.unlike
@o.flag("--from-folders", text="Each subfolder is a category.")
@option("--from-csv", type=o.PATH, metavar="FILE", help="With the columns path and category.")
@o.target
@o.json
def label(target: Target, json: bool, **options: Any) -> None:
    """Say which images belong to a category, and which do not."""
    name = options["category"] or ""
    if isinstance(o.image(name), Region) or (claims_to_be_image(name) and Path(name).is_file()):
        raise UsageError("Name the category before the images: label FOLDER CATEGORY IMAGE...")
    saved = target.refreshed(options["images"] + options["unlike"]).label(**options)
    right = sum(each.positive for each in saved)
    note(f"Saved {count(len(saved), 'label')}: {right:,} right, {len(saved) - right:,} wrong.")
    if json:
        print_json([each.as_json() for each in saved])


@click.command()
@o.folder
@o.images
@option("--category", metavar="NAME", help="List this category's labels.")
@option("--remove", metavar="CATEGORY", help="Remove its labels on each IMAGE, or else all.")
@option("--rename", nargs=2, metavar="OLD NEW", help="Rename a category.")
@o.target
@o.list_format
def labels(
    target: Target,
    form: ListFormat,
    images: tuple[Image, ...],
    category: str | None,
    remove: str | None,
    rename: tuple[str, str] | None,
) -> None:
    """List, remove, rename or export (--csv) labels."""
    if images and remove is None:
        raise UsageError("Images go with --remove CATEGORY. To add labels, use lookalike label.")
    collection = target.as_it_is()
    if not collection.is_new:
        target.refresh(collection)
    if remove is not None:
        note(f"Removed {count(len(collection.remove_labels(remove, images or None)), 'label')}.")
    if rename:
        collection.rename_category(*rename)
    found = collection.labels(category)
    if form.is_plain and not category:
        _print_tally(found)
    else:
        form.show((each.as_json() for each in found), tables.LABELS, _label_line)


def _print_tally(found: list[Label]) -> None:
    tally = Counter((each.category, None if each.orphaned else each.positive) for each in found)
    names = dict.fromkeys(each.category for each in found)
    rows = ([name, *(tally[name, state] for state in (True, False, None))] for name in names)
    print_table(["Category", "Right", "Wrong", "Orphaned"], rows)


def _label_line(row: tables.Row) -> str:
    verdict = "right" if row["positive"] else "wrong"
    return f"{verdict}  {place(row)}" + "  (orphaned)" * row["orphaned"]


@click.command()
@o.folder
@o.kernel
@o.by
@option("--export", type=o.PATH, metavar="FILE", help="Also save it for classify --using.")
@o.target
@o.json
def train(target: Target, json: bool, **options: Any) -> None:
    """Train the categories, and measure them on held-out labels."""
    qualities = target.refreshed().train(**options)
    if json:
        print_json([asdict(quality) for quality in qualities])
        return
    rows = (
        [q.category, q.positives, q.negatives, f"{q.precision:.3f}", f"{q.recall:.3f}"]
        for q in qualities
    )
    print_table(["Category", "Right", "Wrong", "Precision", "Recall"], rows)


@click.command()
@o.folder
@option("--using", type=o.PATH, metavar="FILE", help="Categories from train --export.")
@option("--category", metavar="NAME", help="List only this category's members.")
@o.target
@o.list_format
def classify(target: Target, form: ListFormat, using: Path | None, category: str | None) -> None:
    """Give each image its categories, or none."""
    from lookalike.learning import category_file

    tile = None
    if using and target.as_it_is().is_new:  # It is indexed as the categories need.
        taught = category_file.load(using)
        target, tile = replace(target, model=taught.model), taught.tile
    collection = target.refresh(target.as_it_is(), tile)
    with progress_bar() as progress:
        rows = collection.classify(using=using, category=category, progress=progress)
    form.show(
        (row.as_json() for row in rows),
        tables.MEMBERSHIPS,
        lambda row: f"{row['score']:.3f}  {row['category'] or 'none'}  {place(row)}",
    )
