"""Refreshing the index on a command's behalf, and saying how it went."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from lookalike.cli.output import count, note
from lookalike.errors import BusyError, UsageError
from lookalike.images.names import printable

if TYPE_CHECKING:
    from lookalike.collection import Collection
    from lookalike.indexing.update import OnProgress, Progress, Report

NAMED_FAILURES = 10


def open_collection(
    folder: Path, index: Path | None, model: str | None = None, *, no_update: bool
) -> "Collection":
    from lookalike.collection import Collection

    collection = Collection(folder, index=index, model=model)
    if not no_update:
        refresh(collection)
    elif model and collection.status().model not in (None, model):
        raise UsageError("--no-update cannot change the index's model. Leave out one of the two.")
    return collection


def refresh(collection: "Collection", tile: int | None = None) -> None:
    try:
        with progress_bar() as progress:
            report = collection.update(progress=progress, tile=tile)
    except BusyError:
        return note("Another process is updating the index; using what it has so far.")
    if report.has_changes or not report.unchanged:
        note(summary(report))
        name_failures(report, NAMED_FAILURES)
    elif report.failed:
        note(f"{count(len(report.failed), 'file')} cannot be read; lookalike index names them.")


def summary(report: "Report") -> str:
    counts = {**vars(report), "failed": len(report.failed)}
    return ", ".join(f"{n:,} {name}" for name, n in counts.items() if n) or "No images found"


def name_failures(report: "Report", most: int | None = None) -> None:
    for failure in report.failed[:most]:
        note(f"Cannot read {printable(failure.path)}: {printable(failure.reason)}")
    if most and len(report.failed) > most:
        note(f"...and {len(report.failed) - most:,} more, which lookalike index names.")


@contextmanager
def progress_bar() -> "Iterator[OnProgress]":
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich import progress as rich
    from rich.console import Console

    columns = (
        "{task.description}",
        rich.BarColumn(),
        rich.MofNCompleteColumn(),
        rich.TimeRemainingColumn(),
    )
    with rich.Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task("Listing", total=None)

        def show(progress: "Progress") -> None:
            stage = "Listing" if progress.total is None else "Describing"
            bar.update(task, description=stage, completed=progress.done, total=progress.total)

        yield show
