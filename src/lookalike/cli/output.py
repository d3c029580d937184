"""Printing. Results go to stdout, and everything else to stderr."""

import json
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from lookalike.errors import UsageError
from lookalike.images.names import printable
from lookalike.tables import Row, to_csv


def note(text: str) -> None:
    print(text, file=sys.stderr)


def print_json(value: object) -> None:
    print(json.dumps(value))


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

    def show(self, rows: Iterable[Row], columns: Sequence[str], line: Callable[[Row], str]) -> None:
        if self.json:
            print_json(list(rows))
        elif self.csv:
            sys.stdout.write(to_csv(rows, columns))
        elif self.is_plain:
            sys.stdout.writelines(line(row) + "\n" for row in rows)
        else:
            paths = dict.fromkeys(row["path"] for row in rows)
            sys.stdout.writelines(path + ("\0" if self.null else "\n") for path in paths)


def place(row: Row) -> str:
    """A row's image and box, written so that they can be given back as an IMAGE."""
    return printable(row["path"]) + (f"@{row['box']}" if row.get("box") else "")


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [list(headings), *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for first, *rest in lines:
        cells = (cell.rjust(width) for cell, width in zip(rest, widths[1:], strict=True))
        print("  ".join([first.ljust(widths[0]), *cells]).rstrip())
