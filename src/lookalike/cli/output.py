"""Printing. Results go to stdout, and everything else to stderr."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from lookalike.errors import UsageError
from lookalike.images.files import printable
from lookalike.images.picture import as_clock
from lookalike.progress import OnProgress, Progress, ignore
from lookalike.results import Result, Row, table, to_csv


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def print_json(value: object) -> None:
    print(json.dumps(value, default=lambda result: result.as_json()))


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


@dataclass(frozen=True)
class ListFormat:
    """How a list is to be printed."""

    json: bool
    paths: bool
    null: bool
    csv: bool

    def __post_init__(self) -> None:
        if self.json + (self.paths or self.null) + self.csv > 1:
            raise UsageError("Choose one of --json, --paths and --csv.")

    @property
    def is_plain(self) -> bool:
        return not (self.json or self.paths or self.null or self.csv)

    def show(
        self, results: Sequence[Result], kind: type[Result], line: Callable[[Row], str]
    ) -> None:
        if self.json:
            print_json(results)
        elif self.csv:
            sys.stdout.write(to_csv(table(results), kind.COLUMNS))
        elif self.is_plain:
            sys.stdout.writelines(line(row) + _remarks(row) + "\n" for row in table(results))
        else:
            paths = {row["path"]: _remarks(row) for row in table(results)}
            sys.stdout.writelines(path + ("\0" if self.null else "\n") for path in paths)
            if absent := sum(map(bool, paths.values())):
                note(f"{absent:,} of these files cannot be opened now, being offline or gone.")


def _remarks(row: Row) -> str:
    return "".join(f"  ({state})" for state in ("offline", "orphaned") if row.get(state))


def place(row: Row) -> str:
    """A row's image, frame and box, written so that they can be given back as an IMAGE."""
    frame = row.get("frame") if row.get("time") is None else as_clock(row["time"])
    image = printable(row["path"]) + ("" if frame is None else f"#{frame}")
    return image + (f"@{row['box']}" if row.get("box") else "")


@contextmanager
def progress_bar() -> Iterator[OnProgress]:
    """On a terminal only."""
    if not sys.stderr.isatty():
        yield ignore
        return
    from rich import console, progress

    columns = progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn()
    screen: dict[str, Any] = {"console": console.Console(stderr=True), "redirect_stdout": False}
    with progress.Progress("{task.description}", *columns, transient=True, **screen) as bar:

        def show(now: Progress) -> None:
            if [(task.description, task.total) for task in bar.tasks] != [(now.stage, now.total)]:
                for earlier in bar.task_ids:
                    bar.remove_task(earlier)
                bar.add_task(now.stage, total=now.total)
            bar.update(bar.task_ids[0], completed=now.done)

        yield show


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [list(headings), *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for first, *rest in lines:
        cells = (cell.rjust(width) for cell, width in zip(rest, widths[1:], strict=True))
        print("  ".join([first.ljust(widths[0]), *cells]).rstrip())
