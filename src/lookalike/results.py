"""What the library returns, and how it becomes JSON and CSV for the command and the HTTP API.

Every field is a plain value, so a list of results can be pickled or made into a DataFrame.
"""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import InitVar, dataclass, field, fields
from operator import attrgetter
from pathlib import Path
from typing import Any, ClassVar, Self, TypeAlias, TypeVar

from lookalike.images.box import Box
from lookalike.images.files import printable
from lookalike.images.picture import Picture
from lookalike.system import PathLike, absolute

Row: TypeAlias = dict[str, Any]
BOX_COLUMNS = ("x", "y", "width", "height")
# A spreadsheet runs a cell that starts with one of these, unless an apostrophe comes first.
FORMULA = re.compile(r"'*\s*[=+\-@\t\r]")
NOTEBOOK_HITS = 100


@dataclass(frozen=True, slots=True)
class Result:
    COLUMNS: ClassVar[tuple[str, ...]] = ()
    """The columns of its table. They are the command's JSON too; without them, all fields are."""

    def as_json(self, names: Iterable[str] = ()) -> Row:
        names = names or self.COLUMNS or [each.name for each in fields(self)]
        return {name: _plain(getattr(self, name)) for name in names}

    def rows(self, number: int) -> Iterator[Row]:
        """Its part of a table, in which it is the ``number``-th result."""
        yield self.as_json()


@dataclass(frozen=True, slots=True)
class Entry(Result):
    """An item, and a file that holds it. Identical files share one ``id``, in any index."""

    COLUMNS: ClassVar[tuple[str, ...]] = ("path", "width", "height", "size", "offline")
    id: int
    path: Path
    width: int
    height: int
    size: int
    offline: bool
    frame: int | None = None
    """From 0, or None in a file that has only one."""
    time: float | None = None
    taken: str | None = None
    """When the picture was taken, in ISO 8601, if the file says."""

    @classmethod
    def of(cls, entry: "Entry", *more: Any) -> Self:
        return cls(*_entry_fields(entry), *more)


_entry_fields = attrgetter(*(each.name for each in fields(Entry)))


@dataclass(frozen=True, slots=True)
class Hit(Entry):
    COLUMNS: ClassVar[tuple[str, ...]] = (
        "path",
        "score",
        "box",
        "offline",
        "frame",
        "time",
        "taken",
    )
    score: float = 0
    box: Box | None = None

    @property
    def entry(self) -> Entry:
        return Entry.of(self)


@dataclass(frozen=True, slots=True)
class Membership(Hit):
    """An image and a category that fits it, or None with the best score if none does."""

    COLUMNS = ("path", "category", *Hit.COLUMNS[1:])
    category: str | None = None


H = TypeVar("H", bound=Hit)


class _Gallery(list[H]):
    """A list that a notebook shows as a grid of thumbnails."""

    def __init__(self, hits: Iterable[H], miniature: Callable[[Entry], Picture]) -> None:
        super().__init__(hits)
        self._miniature = miniature

    def save_sheet(self, path: PathLike) -> None:
        """Write a contact sheet, with any boxes drawn in."""
        from lookalike.images.sheet import MOST_CELLS, save_sheet

        save_sheet([self._cell(hit) for hit in self._shown(MOST_CELLS)], absolute(path))

    def _repr_html_(self) -> str:
        from lookalike.images.sheet import as_html

        return as_html([self._cell(hit) for hit in self._shown(NOTEBOOK_HITS)[:NOTEBOOK_HITS]])

    def _shown(self, room: int) -> Sequence[H]:
        return self

    def _cell(self, hit: H) -> tuple[Picture, str, Box | None]:
        parts = f"{hit.score:.2f}", getattr(hit, "category", ""), printable(hit.path.name)
        caption = "  ".join(filter(None, parts)) + " (offline)" * hit.offline
        return self._miniature(hit), caption, hit.box


class Hits(_Gallery[Hit]):
    """Best first."""


class Memberships(_Gallery[Membership]):
    """``left_out`` says, for each category with too few labels, what it needs."""

    def __init__(
        self, rows: Iterable[Membership], miniature: Callable[[Entry], Picture], left_out: list[str]
    ) -> None:
        super().__init__(rows, miniature)
        self.left_out = left_out

    def _shown(self, room: int) -> Sequence[Membership]:
        """The members by category, or the surest that there is room for."""
        surest = sorted((row for row in self if row.category), key=lambda row: -row.score)
        return sorted(surest[:room], key=attrgetter("category"))


@dataclass(frozen=True)
class Group(Result):
    """Files that show one picture, the likeliest original first."""

    COLUMNS = ("group", "kind", "best", "path", "offline", "reason")
    kind: str
    files: InitVar[list[Entry]]
    reason: str = ""
    """Why the first file leads."""
    paths: list[Path] = field(init=False)
    entries: ClassVar[list[Entry]]
    """Set on each group. It is no field, so that it makes no column."""

    def __post_init__(self, files: list[Entry]) -> None:
        vars(self).update(entries=files, paths=[entry.path for entry in files])

    def as_json(self, names: Iterable[str] = ()) -> Row:
        files = [
            {"size": e.size, "pixels": e.width * e.height, "offline": e.offline}
            for e in self.entries
        ]
        return {
            "kind": self.kind,
            "paths": _plain(self.paths),
            "reason": self.reason,
            "files": files,
        }

    def rows(self, number: int) -> Iterator[Row]:
        for rank, entry in enumerate(self.entries):
            own = {"group": number, "kind": self.kind, "best": not rank, "reason": self.reason}
            yield own | entry.as_json()


@dataclass(frozen=True, slots=True)
class SpareFile(Result):
    """A file that can go, because its keeper shows everything that it shows."""

    COLUMNS = ("path", "keeper", "bytes")
    path: Path
    keeper: Path
    bytes: int


@dataclass(frozen=True, slots=True)
class Label(Result):
    """This image, or this box of it, belongs (``positive``) or does not belong to a category."""

    COLUMNS = ("path", "category", "positive", "box", "orphaned", "offline", "frame", "content")
    category: str
    path: Path
    positive: bool
    box: Box | None
    orphaned: bool
    offline: bool
    frame: int | None
    content: str
    """Hashes of the file's bytes and of its picture, by which an exported label finds it again."""
    id: int | None
    width: int
    height: int


class Labels(list[Label]):
    """The labels that were saved. ``skipped`` counts a file's labels on images not here."""

    def __init__(self, labels: Iterable[Label], skipped: int) -> None:
        super().__init__(labels)
        self.skipped = skipped


@dataclass(frozen=True, slots=True)
class Quality(Result):
    """A category's figures. Each is None unless its labels support it, and ``note`` says why."""

    category: str
    positives: int
    negatives: int
    precision: float | None
    recall: float | None
    precision_interval: tuple[float, float] | None = None
    recall_interval: tuple[float, float] | None = None
    """Both are 90% intervals."""
    note: str = ""


@dataclass(frozen=True, slots=True)
class Failure(Result):
    COLUMNS = ("path", "reason")
    path: Path
    reason: str


class SpareFiles(list[SpareFile]):
    """What `dedupe` would move, or has moved. ``left`` has the files that stay, with reasons."""

    def __init__(self, spares: Iterable[SpareFile] = (), left: Iterable[Failure] = ()) -> None:
        super().__init__(spares)
        self.left = list(left)
        self.has_errors = False
        """Whether a move failed, as opposed to being ruled out."""


@dataclass(frozen=True)
class Report(Result):
    """Counts of files, and every file that cannot be read."""

    added: int
    changed: int
    moved: int
    removed: int
    offline: int
    unchanged: int
    failed: list[Failure]
    skipped: dict[str, int]
    """By suffix, the files that were not taken for images."""

    @property
    def has_changes(self) -> bool:
        return bool(self.added + self.changed + self.moved + self.removed)


@dataclass(frozen=True)
class Status(Result):
    images: int
    offline: int
    failed: int
    model: str | None
    """None until the first update."""
    tile: int
    exclude: tuple[str, ...]
    roots: list[Path]
    index: Path
    categories: list[str]
    complete: bool
    """False while an update is adding images, or after one was interrupted."""


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return [_plain(each) for each in value]
    if isinstance(value, Result):
        return value.as_json()
    return str(value) if isinstance(value, Path) else value


def table(results: Iterable[Result]) -> Iterator[Row]:
    return (row for number, result in enumerate(results, 1) for row in result.rows(number))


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
