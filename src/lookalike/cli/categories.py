"""The commands that teach and measure: label, labels, train, classify and evaluate."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from lookalike.cli import options as o
from lookalike.cli.output import ListFormat, count, note, place, print_json, print_table
from lookalike.cli.updating import open_collection, refresh
from lookalike.errors import UsageError


def label(
    folder: o.Folder,
    category: Annotated[str | None, Argument(help="The category's name.")] = None,
    images: Annotated[
        list[str] | None, Argument(help="Right examples. IMAGE@X,Y,W,H is a region.")
    ] = None,
    unlike: o.Unlike = None,
    from_folders: Annotated[
        bool, Option("--from-folders", help="Each subfolder is a category.")
    ] = False,
    from_csv: Annotated[
        Path | None, Option(metavar="FILE", help="With the columns path and category.")
    ] = None,
    model: o.Model = None,
    index: o.IndexFolder = None,
    no_update: o.NoUpdate = False,
    json: o.Json = False,
) -> None:
    """Say which images belong to a category, and which do not."""
    saved = open_collection(folder, index, model, no_update=no_update).label(
        category,
        o.images(images),
        unlike=o.images(unlike),
        from_folders=from_folders,
        from_csv=from_csv,
    )
    note(f"Saved {count(len(saved), 'label')}.")
    if json:
        print_json([each.as_json() for each in saved])


def labels(
    folder: o.Folder,
    images: Annotated[
        list[str] | None, Argument(help="With --remove: only the labels on these.")
    ] = None,
    category: Annotated[
        str | None, Option(metavar="NAME", help="List this category's labels.")
    ] = None,
    remove: Annotated[str | None, Option(metavar="CATEGORY", help="Remove its labels.")] = None,
    rename: Annotated[
        tuple[str, str] | None, Option(metavar="OLD NEW", help="Rename a category.")
    ] = None,
    index: o.IndexFolder = None,
    no_update: o.NoUpdate = False,
    json: o.Json = False,
    paths: o.Paths = False,
    null: o.Null = False,
    csv: o.Csv = False,
) -> None:
    """List, remove, rename or export (--csv) labels."""
    form = ListFormat(json, paths, null, csv)
    if images and remove is None:
        raise UsageError("Images go with --remove CATEGORY. To add labels, use lookalike label.")
    collection = open_collection(folder, index, no_update=True)
    if not no_update and collection.status().model:
        refresh(collection)
    if remove is not None:
        removed = collection.remove_labels(remove, o.images(images) or None)
        note(f"Removed {count(len(removed), 'label')}.")
    if rename:
        collection.rename_category(*rename)
    found = collection.labels(category)
    if form.is_plain and not category:
        tally = Counter(
            (each.category, "orphaned" if each.orphaned else each.positive) for each in found
        )
        names = dict.fromkeys(each.category for each in found)
        rows = (
            [name, *(tally[name, state] for state in (True, False, "orphaned"))] for name in names
        )
        return print_table(["Category", "Right", "Wrong", "Orphaned"], rows)
    return form.show(
        (each.as_json() for each in found),
        ["path", "category", "positive", "box", "orphaned"],
        lambda row: (
            f"{'right' if row['positive'] else 'wrong'}  {place(row)}"
            + "  (orphaned)" * row["orphaned"]
        ),
    )


def train(
    folder: o.Folder,
    kernel: o.Kernel = "gaussian",
    by: o.By = "all",
    export: Annotated[
        Path | None, Option(metavar="FILE", help="Also save it for classify --using.")
    ] = None,
    model: o.Model = None,
    index: o.IndexFolder = None,
    no_update: o.NoUpdate = False,
    json: o.Json = False,
) -> None:
    """Train an SVM for each category, and report its cross-validated precision and recall."""
    collection = open_collection(folder, index, model, no_update=no_update)
    qualities = collection.train(kernel=kernel, by=by, export=export)
    if json:
        return print_json([asdict(quality) for quality in qualities])
    return print_table(
        ["Category", "Right", "Wrong", "Precision", "Recall"],
        (
            [q.category, q.positives, q.negatives, f"{q.precision:.3f}", f"{q.recall:.3f}"]
            for q in qualities
        ),
    )


def classify(
    folder: o.Folder,
    using: Annotated[
        Path | None, Option(metavar="FILE", help="Categories from train --export.")
    ] = None,
    category: Annotated[
        str | None, Option(metavar="NAME", help="List only this category's members.")
    ] = None,
    index: o.IndexFolder = None,
    no_update: o.NoUpdate = False,
    json: o.Json = False,
    paths: o.Paths = False,
    null: o.Null = False,
    csv: o.Csv = False,
) -> None:
    """Give each image its categories, or none."""
    from lookalike.collection import Collection
    from lookalike.learning.categories import Categories

    form = ListFormat(json, paths, null, csv)
    collection = open_collection(folder, index, no_update=True)
    tile = None
    if using and not collection.status().model:  # A new folder is indexed as the categories need.
        categories = Categories.load(using)
        collection, tile = Collection(folder, index=index, model=categories.model), categories.tile
    if not no_update:
        refresh(collection, tile)
    form.show(
        (row.as_json() for row in collection.classify(using=using, category=category)),
        ["path", "category", "score", "box"],
        lambda row: f"{row['score']:.3f}  {row['category'] or 'none'}  {place(row)}",
    )


def evaluate(
    folder: o.Folder,
    method: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="auto, nearest, svm or quiptree. Default: all."),
    ] = None,
    by: Annotated[
        list[str] | None, Option(metavar="WHAT", help="The descriptors to compare.")
    ] = None,
    labels: Annotated[
        bool, Option("--labels", help="Take the classes from the stored labels.")
    ] = False,
    kernel: o.Kernel = "gaussian",
    splits: Annotated[int, Option(min=1, metavar="N", help="How many, when svm is compared.")] = 3,
    seed: Annotated[int, Option(min=0, metavar="N", help="For the splits.")] = 0,
    feedback: Annotated[
        bool, Option("--feedback", help="Also simulate three rounds of ten marks.")
    ] = False,
    report: Annotated[
        Path | None, Option(metavar="DIR", help="Write a page and CSV files here.")
    ] = None,
    model: o.Model = None,
    index: o.IndexFolder = None,
    no_update: o.NoUpdate = False,
    json: o.Json = False,
) -> None:
    """Measure retrieval on a folder with one subfolder for each class."""
    from lookalike.search.query import METHODS, check_choices

    check_choices(by or [], method or [])
    evaluation = open_collection(folder, index, model, no_update=no_update).evaluate(
        method=method or METHODS,
        by=by or "all",
        labels=labels,
        kernel=kernel,
        splits=splits,
        seed=seed,
        feedback=feedback,
    )
    note(evaluation.method)
    if report:
        note(f"Wrote {evaluation.write_report(report)}.")
    if json:
        return print_json(evaluation.as_json())
    print_table(*evaluation.summary())
    for name, result in evaluation.items():
        if result.ap_by_round:
            print(f"{name}, AP by round of feedback:", *(f"{ap:.3f}" for ap in result.ap_by_round))
    return None
