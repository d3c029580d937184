"""The commands that show what is in a collection, and what is wrong with it."""

from collections import Counter
from pathlib import Path
from typing import Any

import click
from click import option

from lookalike.cli import options as o
from lookalike.cli.opening import Target
from lookalike.cli.output import ListFormat, note, place, progress_bar
from lookalike.cli.output import count as counted
from lookalike.errors import UsageError
from lookalike.images.files import printable
from lookalike.results import ISSUES, MOST_CLUSTERS, Cluster, Finding, Hit, Row
from lookalike.store.labels import category_name

COUNT = click.IntRange(1, MOST_CLUSTERS)
# The overview names this many files of each cluster.
NAMED = 5


@click.command()
@o.folder
@option("--count", type=COUNT, metavar="N", help="Make this many clusters.")
@option(
    "--split",
    multiple=True,
    type=o.POSITIVE,
    metavar="NUMBER",
    help="List the parts of this cluster instead. Repeat it to split one of those.",
)
@option("--into", type=COUNT, metavar="N", help="With --split: make this many parts.")
@option("--cluster", type=o.POSITIVE, metavar="NUMBER", help="List this cluster alone, in full.")
@option("--save", metavar="CATEGORY", help="With --cluster: label its images as this category.")
@o.flag("--search", text="With --cluster: list instead the images most like it, in or outside it.")
@o.top
@o.sheet
@o.filters
@o.target
@o.list_format
def clusters(
    target: Target,
    form: ListFormat,
    count: int | None,
    split: tuple[int, ...],
    into: int | None,
    cluster: int | None,
    save: str | None,
    search: bool,
    top: int,
    sheet: Path | None,
    **filters: Any,
) -> None:
    """Group the images by subject.

    The largest cluster comes first, and in each the most typical image. The same images always
    give the same clusters, so a later command can name one by its number.
    """
    if (into and not split) or ((save is not None or search) and not cluster):
        raise UsageError("--into goes with --split, and --save and --search with --cluster.")
    category = None if save is None else category_name(save)
    collection = target.refreshed()
    with progress_bar() as progress:
        found = collection.clusters(count=count, progress=progress, **filters)
        for depth, number in enumerate(split, 1):
            parent, parts = _numbered(found, number), into if depth == len(split) else None
            found = collection.clusters(split=parent, count=parts, progress=progress, **filters)
    found = [_numbered(found, cluster)] if cluster else found
    if category:
        labels = collection.label(category, found[0])
        note(f"Labelled {counted(len(labels), 'image')} as {labels[0].category}.")
    if search:
        hits = collection.search(found[0].examples, top=top, **filters)
        if sheet:
            hits.save_sheet(sheet)
        form.show(hits, Hit, lambda row: f"{row['score']:.3f}  {place(row)}")
        return
    if sheet:
        collection.save_clusters(found, sheet)
    if not found:
        note("No images found.")
    if form.is_plain and not cluster:
        _print_overview(found)
    else:
        form.show(found, Cluster, place)


def _numbered(found: list[Cluster], number: int) -> Cluster:
    if number > len(found):
        raise UsageError(f"There is no cluster {number}, only {counted(len(found), 'cluster')}.")
    return found[number - 1]


def _print_overview(found: list[Cluster]) -> None:
    for number, cluster in enumerate(found, 1):
        print(f"Cluster {number}: {counted(len(cluster), 'file')}")
        for entry in cluster.entries[:NAMED]:
            print(f"  {printable(entry.path)}" + "  (offline)" * entry.offline)
    if any(len(cluster) > NAMED for cluster in found):
        note("These are the most typical files. --cluster NUMBER lists all of one cluster.")


@click.command()
@o.folder
@click.argument("count", type=o.POSITIVE)
@o.sheet
@o.filters
@o.target
@o.list_format
def sample(
    target: Target, form: ListFormat, count: int, sheet: Path | None, **filters: Any
) -> None:
    """Pick a varied subset to label first, without duplicates.

    The score is the share of the collection that an image stands for.
    """
    collection = target.refreshed()
    with progress_bar() as progress:
        hits = collection.sample(count, progress=progress, **filters)
    if sheet:
        hits.save_sheet(sheet)
    if len(hits) < count:
        note(f"There are no more than {counted(len(hits), 'different picture')}.")
    form.show(hits, Hit, lambda row: f"{row['score']:.4f}  {place(row)}")


@click.command()
@o.folder
@option(
    "--issue",
    multiple=True,
    type=click.Choice(list(ISSUES)),
    help="Only this issue. Repeat it for more.",
)
@option("--report", type=o.PATH, metavar="DIR", help="Also write audit.html here, with thumbnails.")
@o.filters
@o.target
@o.list_format
def audit(target: Target, form: ListFormat, **options: Any) -> None:
    """List broken, poor, repeated, stray and mislabelled images.

    Subfolders and labels give the classes, and folders such as train and test the splits. Within
    each issue the worst comes first. Nothing is changed.
    """
    collection = target.refreshed()
    with progress_bar() as progress:
        findings = collection.audit(progress=progress, **options)
    form.show(findings, Finding, _finding_line)
    counts = Counter(finding.issue for finding in findings)
    note(", ".join(f"{n:,} {issue}" for issue, n in counts.items()) or "No issues found.")


def _finding_line(row: Row) -> str:
    remark = f"  ({printable(row['reason'])})" if row["issue"] == "broken" else ""
    if row["suggestion"]:
        word = {"mislabelled": "likelier:", "duplicate": "of", "leak": "also in"}[row["issue"]]
        remark = f"  ({word} {printable(row['suggestion'])})"
    return f"{row['issue']:<11}  {row['score']:.2f}  {place(row)}{remark}"
