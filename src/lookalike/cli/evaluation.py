"""The command that measures: evaluate."""

from pathlib import Path
from typing import Any

import click
from click import option

from lookalike.cli import options as o
from lookalike.cli.bar import progress_bar
from lookalike.cli.opening import Target
from lookalike.cli.output import note, print_json, print_table
from lookalike.search.blocks import ASPECTS
from lookalike.search.query import METHODS


@click.command()
@o.folder
@option("--method", multiple=True, type=click.Choice(METHODS), default=METHODS, help="To compare.")
@option("--by", multiple=True, type=click.Choice(ASPECTS), default=["all"], help="To compare.")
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
        evaluation = collection.evaluate(**options, progress=progress)
    note(evaluation.method)
    if report:
        note(f"Wrote {evaluation.write_report(report)}.")
    if json:
        print_json(evaluation.as_json())
        return
    print_table(*evaluation.summary())
    for name, result in evaluation.items():
        if result.ap_by_round:
            print(f"{name}, AP by round of feedback:", *(f"{ap:.3f}" for ap in result.ap_by_round))
