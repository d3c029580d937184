"""Lists of results as tables, for the command line, the API and reports alike."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeAlias

Row: TypeAlias = dict[str, Any]

HITS = ("path", "score", "box", "offline")
GROUPS = ("group", "kind", "best", "path")
LABELS = ("path", "category", "positive", "box", "orphaned")
MEMBERSHIPS = ("path", "category", "score", "box")
BOX_COLUMNS = ("x", "y", "width", "height")
# A spreadsheet runs a cell that starts with one of these, unless an apostrophe comes first.
FORMULA = re.compile(r"'*\s*[=+\-@\t\r]")


def group_rows(groups: Iterable[Row]) -> Iterator[Row]:
    """A row for each file in these groups of duplicates."""
    for number, group in enumerate(groups, 1):
        for rank, path in enumerate(group["paths"]):
            yield {"group": number, "kind": group["kind"], "best": not rank, "path": path}


def to_csv(rows: Iterable[Row], columns: Sequence[str]) -> str:
    """A table of JSON values. A box takes four columns, and text can never run as a formula."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(part for name in columns for part in (BOX_COLUMNS if name == "box" else [name]))
    for row in rows:
        cells = (row[name] or [""] * 4 if name == "box" else [row[name]] for name in columns)
        writer.writerow(_protected(cell) for group in cells for cell in group)
    return text.getvalue()


def _protected(value: object) -> object:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"'{value}" if isinstance(value, str) and FORMULA.match(value) else value
