"""The commands that list duplicates and move the spares away."""

from pathlib import Path
from typing import Any

import click
from click import option

from lookalike.cli import options as o
from lookalike.cli.opening import Target
from lookalike.cli.output import ListFormat, count, note, place, progress_bar
from lookalike.errors import LookalikeError
from lookalike.images.files import printable
from lookalike.matching.requests import KINDS, Action
from lookalike.results import Group, Row, SpareFile
from lookalike.system import command_line

keep = option(
    "--keep",
    multiple=True,
    type=o.PATH,
    metavar="FOLDER",
    help="Files in this folder lead their groups, and are never moved. Repeat it for more.",
)


@click.command()
@o.folder
@option("--against", type=o.PATH, metavar="FOLDER", help="Only groups that span both folders.")
@option(
    "--kind",
    multiple=True,
    type=click.Choice(KINDS),
    help="Only this kind. Repeat it for more. Without it, all but similar.",
)
@keep
@option("--distinct", nargs=2, metavar="A B", help="Never group these two images again.")
@o.flag("--undo", text="With --distinct: let them be grouped again.")
@o.sheet
@o.filters
@o.target
@o.list_format
def duplicates(target: Target, form: ListFormat, against: Path | None, **options: Any) -> None:
    """List groups of files that show one picture.

    The likeliest original comes first. Nothing is moved or deleted.
    """
    collection = target.refreshed()
    other = against and target.refresh(collection.beside(against))
    with progress_bar() as progress:
        groups = collection.duplicates(against=other, progress=progress, **options)
    if not groups:
        note("No duplicates found.")
    form.show(groups, Group, _group_line)


def _group_line(row: Row) -> str:
    return f"{row['kind']} (first: {row['reason']})\n" * row["best"] + f"  {place(row)}"


@click.command()
@o.folder
@keep
@option("--move-to", type=o.PATH, metavar="DIR", help="Move the spares here, with a manifest.")
@o.flag("--trash", text="Move the spares to the system's trash.")
@option("--undo", type=o.PATH, metavar="DIR", help="Put back what --move-to moved here.")
@o.target
@o.list_format
def dedupe(target: Target, form: ListFormat, keep: tuple[Path, ...], **asked: Any) -> None:
    """Free the space of identical files and proved copies.

    Without an action, it only prints the plan. It never deletes or overwrites a file.
    """
    action = Action(**asked)
    collection = target.as_it_is() if action.undo else target.refreshed()
    with progress_bar() as progress:
        spares = collection.dedupe(keep=keep, progress=progress, **asked)
    form.show(spares, SpareFile, lambda row: f"{place(row)}  (keeper: {printable(row['keeper'])})")
    for left in spares.left:
        note(f"Left {printable(left.path)}: {printable(left.reason)}.")
    note(_summary(action, target.folder, len(spares), sum(spare.bytes for spare in spares)))
    if spares.has_errors:
        raise LookalikeError("Some files could not be moved. They are where they were.")


def _summary(action: Action, folder: Path, files: int, size: int) -> str:
    unit = min((len(str(size)) - 1) // 3, 4)
    space = f"{size / 1000**unit:.{min(unit, 1)}f} {('bytes', 'kB', 'MB', 'GB', 'TB')[unit]}"
    if action.undo:
        return f"Put back {count(files, 'file')}."
    if not files:
        return "No spares to move."
    if action.trash:
        return f"Moved {count(files, 'spare')} to the trash. Emptying it frees {space}."
    if action.move_to:
        undo = printable(command_line(["dedupe", str(folder), "--undo", str(action.move_to)]))
        return f"Moved {count(files, 'spare')} of {space}. To put them back: lookalike {undo}"
    return f"Moving {count(files, 'spare')} would free {space}. Add --move-to DIR or --trash."
