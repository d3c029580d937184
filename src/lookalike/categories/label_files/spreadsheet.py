"""CSV, the way spreadsheets and annotation tools save it."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from lookalike.categories.label_files.records import Record, read_file
from lookalike.errors import LookalikeError
from lookalike.results import FORMULA

HEADINGS = {
    "path": ("path", "file", "filename", "image", "filepath", "imagepath", "imagename"),
    "category": ("category", "label", "class", "classname", "labelname"),
    **{name: (name,) for name in ("positive", "orphaned", "frame", "content", "x", "y")},
    "left": ("left", "xmin", "minx", "x1", "bboxx", "boxx"),
    "top": ("top", "ymin", "miny", "y1", "bboxy", "boxy"),
    "right": ("right", "xmax", "maxx", "x2"),
    "bottom": ("bottom", "ymax", "maxy", "y2"),
    "xcenter": ("xcenter", "xcentre", "centerx", "centrex", "cx", "xc"),
    "ycenter": ("ycenter", "ycentre", "centery", "centrey", "cy", "yc"),
    "width": ("bboxwidth", "bboxw", "boxwidth", "boxw", "w", "width"),
    "height": ("bboxheight", "bboxh", "boxheight", "boxh", "h", "height"),
}
LAYOUTS = (
    ("left", "top", "right", "bottom"),
    ("left", "top", "width", "height"),
    ("x", "y", "width", "height"),
    ("xcenter", "ycenter", "width", "height"),
)
# A heading like these holds a box or a part of one, so its file must fit a layout.
BOX_HEADING = re.compile(
    r"[xy]\d?|[xy](min|max|cent..)|(min|max|cent..)[xy]|c[xy]|left|top|bottom"
    r"|(b|bounding)?box.*|rect.*|roi|coord.*|points|polygon|region.*"
)
ANSWERS = dict.fromkeys(("", "yes", "y", "true", "1"), True) | dict.fromkeys(
    ("no", "n", "false", "0"), False
)
NUMBER = re.compile(r"[-+]?(\d{1,9}[.,]?\d*|[.,]\d+)([eE][-+]?\d\d?)?")
# This form could be decimals or thousands, unless another number shows what its mark means.
AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
CONTENT = re.compile("([0-9a-f]{32})-([0-9a-f]{16}|)")
FILE_NAME = re.compile(r"\w[./\\]\w")
TITLE_ROWS = 20


@dataclass(frozen=True)
class Line:
    file: Path
    number: int
    cells: dict[str, str]

    def __getitem__(self, name: str) -> str:
        value = self.cells.get(name, "").strip()
        return value[1:] if value.startswith("'") and FORMULA.match(value) else value

    def problem(self, text: str) -> LookalikeError:
        return LookalikeError(f"{self.file}, row {self.number}: {text}.")


def read(file: Path) -> Iterator[Record]:
    lines, layout = _table(file)
    numbers = [line[name] for line in lines for name in layout if NUMBER.fullmatch(line[name])]
    plain = "".join(number for number in numbers if not AMBIGUOUS.fullmatch(number))
    decimal_marks = {mark for mark in ".," if mark in plain}
    values = [abs(float(number.replace(",", "."))) for number in numbers]
    in_shares = max(values, default=2) <= 1 and any(value % 1 for value in values)
    if in_shares and "x" in layout:
        raise LookalikeError(
            f"{file} gives boxes as shares of the image, where x and y may be a corner or the "
            "centre. Name those columns left and top, or x_center and y_center."
        )
    for line in lines:
        yield _record(line, _edges(line, layout, decimal_marks), in_shares)


def _table(file: Path) -> tuple[list[Line], tuple[str, ...]]:
    """The rows under the header, and the columns of their boxes."""
    text = read_file(file).decode("utf-8-sig", "surrogateescape")
    if "\0" in text:
        raise LookalikeError(f"{file} is in UTF-16, or is not text. Save it as CSV in UTF-8.")
    for delimiter in ",;\t|":
        rows = _rows(text, delimiter)
        for _, header in islice(rows, TITLE_ROWS):
            headings = [re.sub(r"[\W_]", "", cell).lower() for cell in header]
            if not (columns := _columns(headings, file)):
                continue
            lines = []
            for number, row in rows:
                line = Line(file, number, {n: "".join(row[c : c + 1]) for n, c in columns.items()})
                if any(_holds_rows(cell, delimiter, columns) for cell in row):
                    raise line.problem("a quote is left open, and takes in the rows below it")
                if any(extra.strip() for extra in row[len(header) :]):
                    raise line.problem(
                        "it has more cells than the header; put quotes around text with a separator"
                    )
                if any(cell.strip() for cell in row) and row != header:
                    lines.append(line)
            return lines, _layout(columns, headings, file)
    raise LookalikeError(
        f"{file} has no header row with the columns path and category. "
        "Add one, and save the file as CSV in UTF-8."
    )


def _rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each with the line that it starts on."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    start = 1
    try:
        for row in reader:
            yield start, row
            start = reader.line_num + 1
    except csv.Error:  # A cell past the module's limit, as an open quote makes in a long file.
        yield start, [f"{delimiter}\n"]


def _holds_rows(cell: str, delimiter: str, columns: dict[str, int]) -> bool:
    """Whether a quoted cell runs over the end of its row, rather than holding lines of text."""
    others = re.split("[\r\n]+", cell)[1:]
    if others and not others[-1] and delimiter in cell:
        return True
    paths = (
        "".join(line.split(delimiter)[columns["path"] :][:1])
        for line in others
        if delimiter in line
    )
    return any(FILE_NAME.search(path) for path in paths)


def _columns(headings: list[str], file: Path) -> dict[str, int]:
    """Where each column is, or nothing if this row is not the header."""
    found = {
        name: spelling
        for name, spellings in HEADINGS.items()
        if (spelling := next((each for each in spellings if each in headings), None))
    }
    if not {"path", "category"} <= set(found):
        return {}
    if twice := [each for each in found.values() if headings.count(each) > 1]:
        raise LookalikeError(f"{file} has two columns named {twice[0]}. Remove one.")
    return {name: headings.index(spelling) for name, spelling in found.items()}


def _layout(columns: dict[str, int], headings: list[str], file: Path) -> tuple[str, ...]:
    """Beside corners, or alone, a width and a height are the image's and not a box's."""
    layout = next((each for each in LAYOUTS if set(each) <= set(columns)), ())
    if not layout and (parts := [each for each in headings if BOX_HEADING.fullmatch(each)]):
        raise LookalikeError(
            f"{file} seems to hold boxes ({', '.join(parts)}), but not in four columns that can be "
            "read. Name them x, y, width and height, or xmin, ymin, xmax and ymax."
        )
    return layout


def _edges(line: Line, layout: tuple[str, ...], decimal_marks: set[str]) -> list[float] | None:
    if not any(texts := [line[name] for name in layout]):
        return None
    names = f"{', '.join(layout[:3])} and {layout[3]}"
    if not all(map(NUMBER.fullmatch, texts)):
        raise line.problem(f"{names} must be plain numbers; got {texts}")
    if unsure := [t for t in texts if AMBIGUOUS.fullmatch(t) and t[-4] not in decimal_marks]:
        raise line.problem(
            f"{names} must be plain numbers, and {unsure[0]} could be decimals or thousands. "
            "Write it without a separator, or with two decimals"
        )
    x, y, across, down = (float(text.replace(",", ".")) for text in texts)
    if "xcenter" in layout:
        x, y = x - across / 2, y - down / 2
    return [x, y, across, down] if "right" in layout else [x, y, x + across, y + down]


def _record(line: Line, edges: list[float] | None, in_shares: bool) -> Record:
    for name in ("path", "category"):
        if not line[name]:
            raise line.problem(f"the {name} is empty")
    if re.search("[\udc80-\udcff]", line["category"]):
        raise line.problem("the category is not UTF-8; save the file as CSV in UTF-8")
    if (positive := ANSWERS.get(line["positive"].lower())) is None:
        raise line.problem(f"positive is {line['positive']!r}, and must be yes or no")
    # Other programs' files may have columns of these names too, so only an export's are read.
    content = CONTENT.fullmatch(line["content"])
    frame = re.fullmatch(r"(\d{1,9})(\.0)?", line["frame"] if "content" in line.cells else "")
    digest, pixel_hash = map(bytes.fromhex, content.groups() if content else ("", ""))
    return Record(
        line.file,
        f"row {line.number}",
        line["path"],
        line["category"],
        edges,
        (1, 1) if in_shares else None,
        positive,
        orphaned=bool(line["orphaned"] and ANSWERS.get(line["orphaned"].lower())),
        frame=int(frame[1]) if frame else 0,
        digest=digest,
        pixel_hash=pixel_hash,
    )
