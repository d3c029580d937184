"""Opening a collection on a command's behalf, which refreshes its index."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from lookalike.cli.output import count, note, progress_bar
from lookalike.collection import Collection
from lookalike.descriptors.cards import Card
from lookalike.errors import IncompleteError, ReadOnlyError, UsageError
from lookalike.images.files import printable
from lookalike.results import Report
from lookalike.search.references import Image

NAMED = 10


@dataclass(frozen=True)
class Target:
    """The collection that a command names."""

    folder: Path
    index: Path | None = None
    model: str | Card | None = None
    no_update: bool = False

    def as_it_is(self) -> Collection:
        collection = Collection(self.folder, index=self.index, model=self.model)
        if self.no_update and self.model and collection.status().model not in (None, self.model):
            raise UsageError(
                "--no-update cannot change the index's model. Leave out one of the two."
            )
        return collection

    def refreshed(self, examples: Iterable[Image] = ()) -> Collection:
        """A first update may take hours, so an unreadable example is refused before it."""
        collection = self.as_it_is()
        for example in examples if collection.is_new else ():
            collection.picture(example)
        return self.refresh(collection)

    def refresh(self, collection: Collection, tile: int | None = None) -> Collection:
        """It waits for any other update, so that no command answers from a part of the folder."""
        if not self.no_update:
            try:
                with progress_bar() as progress:
                    report = collection.update(
                        tile=tile, resume=False, wait=True, progress=progress
                    )
                _mention(report)
                return collection
            except ReadOnlyError:
                note("The index is read-only, so it is used as it is.")
        try:
            with progress_bar() as progress:
                collection.wait(progress=progress)
        except IncompleteError as error:
            note(f"Warning: {error}")
        return collection


def _mention(report: Report) -> None:
    if report.has_changes or not report.unchanged:
        note(summary(report))
        name_failures(report, NAMED)
        name_skipped(report)
    elif report.failed:
        note(f"{count(len(report.failed), 'path')} cannot be read; lookalike index names them.")


def summary(report: Report) -> str:
    counts = {**vars(report), "failed": len(report.failed), "skipped": 0}
    return ", ".join(f"{n:,} {name}" for name, n in counts.items() if n) or "No images found"


def name_skipped(report: Report) -> None:
    if kinds := [f"{n:,} .{printable(ending)}" for ending, n in report.skipped.items()]:
        more = ", and others" * (len(kinds) > NAMED)
        note(f"Skipped, not being images: {', '.join(kinds[:NAMED])}{more}.")


def name_failures(report: Report, most: int | None = None) -> None:
    for failure in report.failed[:most]:
        note(f"Cannot read {printable(failure.path)}: {printable(failure.reason)}")
    if most and len(report.failed) > most:
        note(f"...and {len(report.failed) - most:,} more, which lookalike index names.")
