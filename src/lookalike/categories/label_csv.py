"""Reading labels from CSV, the way spreadsheets save it."""

import csv
import io
import re
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from lookalike.errors import LookalikeError
from lookalike.images.box import Box
from lookalike.results import BOX_COLUMNS, FORMULA

HEADINGS = {
    "path": ("path", "file", "filename", "image", "filepath", "imagepath"),
    "category": ("category", "label", "class"),
    **{name: (name,) for name in ("positive", "orphaned", "frame", "content", "x", "y")},
    "width": ("width", "w"),
    "height": ("height", "h"),
}
ANSWERS = dict.fromkeys(("", "yes", "y", "true", "1"), True) | dict.fromkeys(
    ("no", "n", "false", "0"), False
)
# Three digits after a point or comma could be decimals or thousands, so that form is refused.
NUMBER = re.compile(r"-?\d{1,9}([.,]\d\d?|[.,]\d{4,}|([.,]\d+)?[eE]\+?0?\d)?")
CONTENT = re.compile("([0-9a-f]{32})-([0-9a-f]{16}|)")
TITLE_ROWS = 20


@dataclass(frozen=True)
class Row:
    line: int
    path: str
    category: str
    positive: bool
    box: Box | None
    orphaned: bool
    frame: int
    digest: bytes
    pixel_hash: bytes


def read_labels(file: Path) -> list[Row]:
    try:
        text = file.read_bytes().decode("utf-8-sig", "surrogateescape")
    except OSError as error:
        raise LookalikeError(f"Cannot read {file}: {error.strerror}.") from error
    for delimiter in ",;\t|":
        reader = csv.reader(
            io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True
        )
        try:
            for cells in islice(reader, TITLE_ROWS):
                if columns := _columns(cells, file):
                    return [
                        _row(reader.line_num, row, columns, len(cells), file)
                        for row in reader
                        if any(cell.strip() for cell in row) and row != cells
                    ]
        except csv.Error as error:
            raise LookalikeError(f"{file}, row {reader.line_num}: {error}.") from error
    raise LookalikeError(
        f"{file} has no header row with the columns path and category. "
        "Add one, and save the file as CSV in UTF-8."
    )


def _columns(cells: list[str], file: Path) -> dict[str, int]:
    """Where each column is, or nothing if this row is not the header."""
    headings = [re.sub(r"[\W_]", "", cell).lower() for cell in cells]
    columns = {}
    for name, spellings in HEADINGS.items():
        if found := next((s for s in spellings if s in headings), None):
            if headings.count(found) > 1:
                raise LookalikeError(f"{file} has two columns named {found}. Remove one.")
            columns[name] = headings.index(found)
    if not {"x", "y"} & set(columns):  # Alone, these two give the image's size and not a box's.
        columns = {name: place for name, place in columns.items() if name not in BOX_COLUMNS}
    return columns if {"path", "category"} <= set(columns) else {}


def _row(line: int, cells: list[str], columns: dict[str, int], count: int, file: Path) -> Row:
    def problem(text: str) -> LookalikeError:
        return LookalikeError(f"{file}, row {line}: {text}.")

    def cell(name: str) -> str:
        value = "".join(cells[columns.get(name, len(cells)) :][:1]).strip()
        return value[1:] if value.startswith("'") and FORMULA.match(value) else value

    if any(extra.strip() for extra in cells[count:]):
        raise problem("it has more cells than the header; put quotes around text with a separator")
    for name in ("path", "category"):
        if not cell(name):
            raise problem(f"the {name} is empty")
    if re.search("[\udc80-\udcff]", cell("category")):
        raise problem("the category is not UTF-8; save the file as CSV in UTF-8")
    if (positive := ANSWERS.get(cell("positive").lower())) is None:
        raise problem(f"positive is {cell('positive')!r}, and must be yes or no")
    numbers, has_box = [NUMBER.fullmatch(cell(n)) for n in BOX_COLUMNS], any(map(cell, BOX_COLUMNS))
    if has_box and not all(numbers):
        raise problem(
            f"x, y, width and height must be plain numbers; got {[*map(cell, BOX_COLUMNS)]}"
        )
    box = Box(*(round(float(n[0].replace(",", "."))) for n in numbers if n)) if has_box else None
    # Other programs' files may have columns of these names too, so only an export's are read.
    content, frame = (
        CONTENT.fullmatch(cell("content")),
        re.fullmatch(r"(\d{1,4})(\.0)?", cell("frame")),
    )
    digest, pixel_hash = map(bytes.fromhex, content.groups() if content else ("", ""))
    orphaned = bool(cell("orphaned") and ANSWERS.get(cell("orphaned").lower()))
    number = int(frame[1]) if frame and "content" in columns else 0
    return Row(
        line, cell("path"), cell("category"), positive, box, orphaned, number, digest, pixel_hash
    )
