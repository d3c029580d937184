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
from typing import Any, ClassVar, Self

from lookalike.images.box import Box
from lookalike.images.files import printable
from lookalike.images.picture import Picture
from lookalike.system import PathLike, absolute

type Row = dict[str, Any]
BOX_COLUMNS = ("x", "y", "width", "height")
# A spreadsheet runs a cell that starts with one of these, unless an apostrophe comes first.
FORMULA = re.compile(r"'*\s*[=+\-@\t\r]")
NOTEBOOK_HITS = 100
# Merging takes time with the cube of the number of clusters.
MOST_CLUSTERS = 2000
CLUSTER_EXAMPLES = 12
ISSUES = {
    "broken": "The file cannot be read as an image.",
    "blank": "It shows nothing.",
    "dark": "Even its brightest parts are far darker than is usual here.",
    "bright": "It is far brighter than is usual here.",
    "blurry": "Even its sharpest edges are far softer than is usual here.",
    "tiny": "It has far fewer pixels than is usual here.",
    "duplicate": "Another file shows the same picture, or a version of it.",
    "outlier": "It fits none of the classes or subjects here.",
    "mislabelled": "It is likelier to belong to another class.",
    "leak": "Another split has the same picture, or a version of it.",
}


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
    def of(cls, entry: Entry, *more: Any) -> Self:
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


class _Gallery[H: Hit](list[H]):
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


@dataclass(frozen=True)
class Cluster(Result):
    """Files of one subject, the most typical first. As a collection, it holds their entries."""

    COLUMNS = ("cluster", "path", "offline")
    files: InitVar[list[Entry]]
    paths: list[Path] = field(init=False)
    entries: ClassVar[list[Entry]]

    def __post_init__(self, files: list[Entry]) -> None:
        vars(self).update(entries=files, paths=[entry.path for entry in files])

    def __len__(self) -> int:
        return len(self.entries)

    def __iter__(self) -> Iterator[Entry]:
        return iter(self.entries)

    def spread(self, count: int) -> list[Entry]:
        """At most so many, at even steps from the most typical on."""
        count = min(count, len(self))
        return [self.entries[number * len(self) // count] for number in range(count)]

    @property
    def examples(self) -> list[Entry]:
        """A few from its more typical half, to search with."""
        return self.spread(2 * CLUSTER_EXAMPLES)[: min(CLUSTER_EXAMPLES, (len(self) + 1) // 2)]

    def as_json(self, names: Iterable[str] = ()) -> Row:
        return {"paths": _plain(self.paths)}

    def rows(self, number: int) -> Iterator[Row]:
        return ({"cluster": number} | entry.as_json() for entry in self.entries)


@dataclass(frozen=True, slots=True)
class Finding(Result):
    """One of the `ISSUES` in one file. Its score runs from 0.5, for a near miss, to 1."""

    COLUMNS = ("path", "issue", "score", "suggestion")
    path: Path
    issue: str
    score: float
    suggestion: str | None
    """The likelier class, or for a duplicate or a leak the other file."""
    reason: str
    entry: Entry | None = None
    """None for a broken file."""
    other: Entry | None = None
    """The file with the same picture."""
    filed_as: str | None = None
    """The class that a mislabelled image is in."""

    @classmethod
    def about(
        cls,
        entry: Entry,
        issue: str,
        score: float,
        reason: str,
        other: Entry | None = None,
        likelier: str | None = None,
        filed_as: str | None = None,
    ) -> Self:
        suggestion = likelier or (str(other.path) if other else None)
        return cls(entry.path, issue, round(score, 3), suggestion, reason, entry, other, filed_as)

    def rows(self, number: int) -> Iterator[Row]:
        offline = bool(self.entry and self.entry.offline)
        yield self.as_json() | {"reason": self.reason, "offline": offline}


@dataclass(frozen=True, slots=True)
class Answer(Result):
    """The hits for one of many queries, which goes by its path, or else by its place from 0."""

    COLUMNS = ("query", *Hit.COLUMNS)
    query: str
    hits: Hits

    def as_json(self, names: Iterable[str] = ()) -> Row:
        return {"query": self.query, "hits": _plain(self.hits)}

    def rows(self, number: int) -> Iterator[Row]:
        return ({"query": self.query} | hit.as_json() for hit in self.hits)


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


class Answers(list[Answer]):
    """``failed`` has the files in the given folders that could not be read."""

    def __init__(self, answers: Iterable[Answer] = (), failed: Iterable[Failure] = ()) -> None:
        super().__init__(answers)
        self.failed = list(failed)


class SpareFiles(list[SpareFile]):
    """What `dedupe` would move, or has moved. ``left`` has the files that stay, with reasons."""

    def __init__(self, spares: Iterable[SpareFile] = (), left: Iterable[Failure] = ()) -> None:
        super().__init__(spares)
        self.left = list(left)
        self.has_errors = False
        """Whether a move failed, as opposed to being ruled out."""


@dataclass(frozen=True)
class Report(Result):
    """Counts of files, and every file or folder that cannot be read."""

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
    words: bool
    """Whether it can be searched by words."""
    awaiting_words: int
    """The files that such a search leaves out so far."""
    descriptors: tuple[str, ...]
    """Those that packages have added."""
    lacks: tuple[str, ...]
    """The features that its model cannot serve, having no patch tokens."""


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
