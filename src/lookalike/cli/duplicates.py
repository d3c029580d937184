"""The command that lists duplicates."""

from pathlib import Path

import click
from click import option

from lookalike.cli import options as o
from lookalike.cli.opening import Target
from lookalike.cli.output import ListFormat, note, place, progress_bar
from lookalike.results import Group


@click.command()
@o.folder
@option("--against", type=o.PATH, metavar="FOLDER", help="Only groups that span both folders.")
@o.target
@o.list_format
def duplicates(target: Target, form: ListFormat, against: Path | None) -> None:
    """List groups of files that show one picture.

    The best copy comes first. Nothing is deleted.
    """
    collection = target.refreshed()
    other = against and target.refresh(collection.beside(against))
    with progress_bar() as progress:
        groups = collection.duplicates(against=other, progress=progress)
    if not groups:
        note("No duplicates found.")
    form.show(groups, Group, lambda row: f"{row['kind']}\n" * row["best"] + f"  {place(row)}")
