"""The commands that teach and measure: labels, categories, spot checks and evaluate."""

import os
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
from click import option

from lookalike.categories.classifier import KERNELS
from lookalike.cli import options as o
from lookalike.cli.models import by_names
from lookalike.cli.opening import Target
from lookalike.cli.output import (
    ListFormat,
    count,
    note,
    place,
    print_json,
    print_table,
    progress_bar,
)
from lookalike.errors import UsageError
from lookalike.images.files import claims_to_be_image
from lookalike.results import Hit, Label, Membership, Quality, Row
from lookalike.search.methods import METHODS
from lookalike.search.references import Frame, Image, Region
from lookalike.system import absolute


@click.command(cls=o.WithExamples)
@o.folder
@click.argument("category", required=False)
@o.images
@o.unlike
@o.flag("--from-folders", text="Each subfolder is a category.")
@option("--from-csv", type=o.PATH, metavar="FILE", help="With the columns path and category.")
@option("--from-coco", type=o.PATH, metavar="FILE", help="COCO annotations.")
@option("--from-yolo", type=o.PATH, metavar="DIR", help="YOLO labels, with their classes' names.")
@option("--from-voc", type=o.PATH, metavar="DIR", help="Pascal VOC annotations.")
@o.flag("--skip-missing", text="Leave out a file's labels on images that are not here.")
@o.target
@o.json
def label(target: Target, json: bool, **options: Any) -> None:
    """Say which images belong to a category, and which do not."""
    name = options["category"] or ""
    if isinstance(o.image(name), Region | Frame) or (
        claims_to_be_image(name) and os.path.isfile(name)
    ):
        raise UsageError("Name the category before the images: label FOLDER CATEGORY IMAGE...")
    saved = target.refreshed(options["images"] + options["unlike"]).label(**options)
    right = sum(each.positive for each in saved)
    note(f"Saved {count(len(saved), 'label')}: {right:,} right, {len(saved) - right:,} wrong.")
    if saved.skipped:
        note(f"Skipped {count(saved.skipped, 'label')} on images outside this collection.")
    if json:
        print_json(saved)


@click.command()
@o.folder
@o.images
@option("--category", metavar="NAME", help="List this category's labels.")
@option("--remove", metavar="CATEGORY", help="Remove its labels on each IMAGE, or else all.")
@option("--rename", nargs=2, metavar="OLD NEW", help="Rename a category.")
@option("--export", type=o.PATH, metavar="DIR", help="Write the right labels into a new folder.")
@option("--format", "export_as", metavar="coco|yolo|voc", default="coco", help="For --export.")
@option("--back-up", type=o.PATH, metavar="FILE", help="Write all labels to one file.")
@option("--restore", type=o.PATH, metavar="FILE", help="Replace all labels with a backup's.")
@o.filters
@o.target
@o.list_format
def labels(
    target: Target,
    form: ListFormat,
    images: tuple[Image, ...],
    category: str | None,
    remove: str | None,
    rename: tuple[str, str] | None,
    export: Path | None,
    export_as: str,
    back_up: Path | None,
    restore: Path | None,
    **filters: Any,
) -> None:
    """List, remove, rename, export, back up or restore labels."""
    if images and remove is None:
        raise UsageError("Images go with --remove CATEGORY. To add labels, use lookalike label.")
    if (remove is not None or rename) and any(filters.values()):
        raise UsageError("--remove and --rename take no filters. To remove some, name the images.")
    if (back_up or restore) and (category or any(filters.values())):
        raise UsageError("--back-up and --restore are for all labels, so they take no filters.")
    collection = target.as_it_is()
    if back_up:
        collection.back_up_labels(back_up)
        note(f"Wrote all labels to {back_up}.")
    if restore:  # Before the update, which cannot run on damaged labels.
        (target.refresh(collection) if collection.is_new else collection).restore_labels(restore)
        note("Restored the labels. The earlier ones are in the index's backups folder.")
    if not collection.is_new:
        target.refresh(collection)
    if remove is not None:
        note(f"Removed {count(len(collection.remove_labels(remove, images or None)), 'label')}.")
    if rename:
        collection.rename_category(*rename)
    if export:
        written = collection.export_labels(format=export_as, category=category, **filters)
        written.save(export)
        note(f"Wrote {count(written.written, 'label')} to {export}.")
        if written.left_out:
            note(
                f"Left out {written.left_out:,} that are wrong, orphaned, or on a video or a later "
                "frame, which this format cannot hold. --csv has all."
            )
    found = collection.labels(category, **filters)
    if form.is_plain and not category:
        _print_tally(found)
    else:
        form.show(found, Label, _label_line)


def _print_tally(found: list[Label]) -> None:
    tally = Counter((each.category, None if each.orphaned else each.positive) for each in found)
    names = dict.fromkeys(each.category for each in found)
    rows = ([name, *(tally[name, state] for state in (True, False, None))] for name in names)
    print_table(["Category", "Right", "Wrong", "Orphaned"], rows)


def _label_line(row: Row) -> str:
    verdict = "right" if row["positive"] else "wrong"
    return f"{verdict}  {place(row)}"


@click.command()
@o.folder
@option("--kernel", type=click.Choice(KERNELS), help="Train the paper's SVM, with this kernel.")
@o.by
@option("--export", type=o.PATH, metavar="FILE", help="Also save it for classify --using.")
@o.target
@o.json
def train(target: Target, json: bool, **options: Any) -> None:
    """Train the categories, and give the figures that their labels support."""
    qualities = target.refreshed().train(**options)
    if json:
        print_json(qualities)
        return
    _print_qualities(qualities)


def _print_qualities(qualities: list[Quality]) -> None:
    def figure(value: float | None, interval: tuple[float, float] | None) -> str:
        return f"{value:.2f} ({interval[0]:.2f} to {interval[1]:.2f})" if interval else "unknown"

    rows = (
        [
            q.category,
            q.positives,
            q.negatives,
            figure(q.precision, q.precision_interval),
            figure(q.recall, q.recall_interval),
        ]
        for q in qualities
    )
    print_table(["Category", "Right", "Wrong", "Precision (90%)", "Recall (90%)"], rows)
    sys.stdout.flush()
    for text, times in Counter(q.note for q in qualities).items():
        names = ", ".join(q.category for q in qualities if q.note == text)
        note(text if times == len(qualities) or text.startswith("'") else f"{names}: {text}")


@click.command("spot-check")
@o.folder
@click.argument("category")
@option("--count", type=o.POSITIVE, default=60, metavar="N", help="To draw.")
@option("--seed", type=click.IntRange(0), metavar="N", help="Makes the draw repeatable.")
@o.flag("--again", text="Learn from the last sample, and draw a new one.")
@o.sheet
@o.target
@o.list_format
def spot_check(target: Target, form: ListFormat, sheet: Path | None, **options: Any) -> None:
    """Draw images to label, and once they are labelled give precision and recall."""
    collection = target.refreshed()
    if left := collection.spot_check(**options):
        if sheet:
            left.save_sheet(sheet)
        note(f"Label {count(len(left), 'image')} right or wrong, then run this again.")
    if left or not form.is_plain:
        form.show(left, Hit, place)
    else:
        name = collection.labels(options["category"])[0].category
        _print_qualities([each for each in collection.qualities() if each.category == name])


@click.command()
@o.folder
@option("--using", type=o.PATH, metavar="FILE", help="Categories from train --export.")
@option("--category", metavar="NAME", help="List only this category's members.")
@option(
    "--min-score", type=click.FloatRange(0, 1), default=0.5, metavar="S", help="To be a member."
)
@o.sheet
@o.filters
@o.target
@o.list_format
def classify(
    target: Target, form: ListFormat, using: Path | None, sheet: Path | None, **options: Any
) -> None:
    """Give each image its categories, or none."""
    from lookalike.categories.trained import Categories

    tile = None
    if using and target.as_it_is().is_new:  # It is indexed as the categories need.
        taught = Categories.load(absolute(using))
        target, tile = replace(target, model=target.model or taught.model), taught.tile
    collection = target.refresh(target.as_it_is(), tile)
    with progress_bar() as progress:
        rows = collection.classify(using=using, **options, progress=progress)
    if sheet:
        from lookalike.images.sheet import MOST_CELLS

        rows.save_sheet(sheet)
        if sum(bool(row.category) for row in rows) > MOST_CELLS:
            note(f"The sheet shows the {MOST_CELLS:,} surest members.")
    for need in rows.left_out:
        note(f"Left out: {need}")
    form.show(
        rows,
        Membership,
        lambda row: f"{row['score']:.3f}  {row['category'] or 'none'}  {place(row)}",
    )


@click.command()
@o.folder
@option(
    "--method",
    multiple=True,
    type=click.Choice(list(METHODS)),
    default=list(METHODS),
    help="To compare.",
)
@option("--by", multiple=True, type=by_names, default=["all"], metavar="NAMES", help="To compare.")
@o.flag("--labels", text="Take the classes from the stored labels.")
@o.kernel
@option("--splits", type=o.POSITIVE, default=3, metavar="N", help="Used when svm is compared.")
@option("--seed", type=click.IntRange(0), default=0, metavar="N", help="For the splits.")
@o.flag("--feedback", text="Also simulate three rounds of ten marks.")
@option("--report", type=o.PATH, metavar="DIR", help="Write a page and CSV files here.")
@o.target
@o.json
def evaluate(target: Target, report: Path | None, json: bool, **options: Any) -> None:
    """Measure retrieval, with each subfolder as a class."""
    collection = target.refreshed()
    with progress_bar() as progress:
        evaluation = collection.evaluate(**options, report=report, progress=progress)
    note(evaluation.method)
    if report:
        note(f"Wrote {report / 'report.html'}.")
    if json:
        print_json(evaluation.as_json())
        return
    print_table(*evaluation.summary())
    for name, result in evaluation.items():
        if result.ap_by_round:
            print(f"{name}, AP by round of feedback:", *(f"{ap:.3f}" for ap in result.ap_by_round))
