"""What the API takes and gives. The replies hold the command's JSON values, and some more."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import quote

from pydantic import BaseModel, ConfigDict, Field

from lookalike.images.names import printable
from lookalike.learning.kernels import KERNELS
from lookalike.search.blocks import ASPECTS
from lookalike.search.query import METHODS
from lookalike.store import labels, records
from lookalike.web.uploads import UPLOAD_ID

MAX_TOP, MAX_EXAMPLES, MAX_TEXT = 10_000, 1_000, 1_000
LARGEST = 2**31 - 1

Count = Annotated[int, Field(ge=0, le=LARGEST)]
Positive = Annotated[int, Field(ge=1, le=LARGEST)]
Top = Annotated[int, Field(ge=1, le=MAX_TOP)]
ImageId = Positive | Annotated[str, Field(pattern=UPLOAD_ID)]
Box = Annotated[
    tuple[Count, Count, Positive, Positive],
    Field(description="x, y, width and height, in pixels of the upright original."),
]
Name = Annotated[str, Field(min_length=1, max_length=labels.MAX_NAME)]
FolderKey = Annotated[
    str | None,
    Field(max_length=8192, description="A key from /api/folders, to leave out all other images."),
]


def _one_of(choices: Any) -> Any:
    """The library refuses anything else, and says what is allowed."""
    return Field(json_schema_extra={"enum": list(choices)})


By = Annotated[str, _one_of(ASPECTS)]
Method = Annotated[str, _one_of(METHODS)]
Kernel = Annotated[str, _one_of(KERNELS)]


class Asked(BaseModel):
    """A misspelt field is an error, since ignoring it would answer another question."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Example(Asked):
    """An indexed image or an upload, or a region of one."""

    id: ImageId
    box: Box | None = None


Examples = Annotated[list[Example], Field(max_length=MAX_EXAMPLES)]


class Suggest(Asked):
    images: Examples = []
    unlike: Examples = []
    text: Annotated[str, Field(max_length=MAX_TEXT)] | None = None
    category: Name | None = None
    by: By = "all"
    top: Top = 10
    folder: FolderKey = None


class Search(Suggest):
    top: Top = 20
    method: Method = "auto"
    pattern: bool = False
    min_score: float | None = None


class Locate(Asked):
    image: Example
    top: Top = 20
    folder: FolderKey = None


class NewLabels(Asked):
    category: Name | None = None
    images: Examples = []
    unlike: Examples = []
    from_folders: bool = False


class Removal(Asked):
    category: Name
    images: Examples | None = Field(None, description="Without it, the whole category goes.")


class Renaming(Asked):
    old: Name
    new: Name


class Train(Asked):
    kernel: Kernel = "gaussian"
    by: By = "all"


class Evaluate(Asked):
    method: Annotated[list[Method], Field(min_length=1, max_length=len(METHODS))] = list(METHODS)
    by: Annotated[list[By], Field(min_length=1, max_length=len(ASPECTS))] = ["all"]
    labels: bool = False
    kernel: Kernel = "gaussian"
    splits: Annotated[int, Field(ge=1, le=20)] = 3
    seed: Count = 0
    feedback: bool = False


class Update(Asked):
    tile: Count | None = None
    exclude: list[str] | None = None
    forget_offline: bool = False


class Problem(BaseModel):
    detail: str


class File(BaseModel):
    path: str = Field(description="Exact. A byte that is not UTF-8 is a lone surrogate.")
    name: str = Field(description="For showing, with such bytes and control characters escaped.")
    folder: str = Field(description="For showing, likewise.")

    @classmethod
    def at(cls, file: Path, /, **fields: Any) -> Self:
        folder, name = map(printable, os.path.split(file))
        return cls(**{**fields, "path": str(file), "name": name, "folder": folder})


class Image(File):
    id: ImageId = Field(description="Identical files share one.")
    width: int
    height: int
    size: int = Field(description="In bytes.")
    offline: bool

    @classmethod
    def of(cls, entry: records.Entry, **fields: Any) -> Self:
        shared = {name: getattr(entry, name) for name in entry.__slots__}
        return cls.at(entry.path, **shared, **fields)


class Hit(Image):
    score: float
    box: tuple[int, int, int, int] | None


class Membership(Hit):
    category: str | None


class Group(BaseModel):
    kind: Literal["hardlink", "identical", "copy", "crop"]
    paths: list[str]
    images: list[Image] = Field(description="The best copy first.")


class Failure(File):
    reason: str

    @classmethod
    def of(cls, failure: records.Failure) -> Self:
        return cls.at(failure.path, reason=failure.reason)


class Label(File):
    category: str
    positive: bool
    box: tuple[int, int, int, int] | None
    orphaned: bool
    id: int | None
    width: int
    height: int

    @classmethod
    def of(cls, label: labels.Label) -> Self:
        width, height = label.image_size
        return cls.at(label.path, **label.as_json(), id=label.id, width=width, height=height)


class Folder(BaseModel):
    key: str = Field(description="Its path, percent-encoded.")
    name: str

    @classmethod
    def at(cls, path: Path) -> Self:
        return cls(key=quote(os.fsencode(path.as_posix())), name=printable(path.name or path))


class Report(BaseModel):
    added: int
    changed: int
    moved: int
    removed: int
    offline: int
    unchanged: int
    failed: int = Field(description="/api/failures names them.")

    @classmethod
    def of(cls, report: records.Report) -> Self:
        return cls(**{**vars(report), "failed": len(report.failed)})


class Indexing(BaseModel):
    running: bool
    done: int = 0
    total: int | None = Field(
        default=None, description="Null while the folders are listed, and 0 at the end."
    )
    report: Report | None = None
    error: str | None = None


class Limits(BaseModel):
    upload_bytes: int
    pixels: int
    top: int
    examples: int


class Status(BaseModel):
    name: str
    images: int
    offline: int
    failed: int
    model: str | None
    reads_text: bool
    tile: int
    exclude: list[str]
    roots: list[str]
    index: str
    categories: list[str]
    indexing: Indexing
    limits: Limits


class Descriptors(BaseModel):
    """The paper's descriptors, of the picture squeezed to the square that the index uses."""

    color_average: list[float] = Field(description="Red, green and blue, from 0 to 255.")
    color_histograms: list[list[float]] = Field(description="Shares of pixels, for each of those.")
    sobel_projections: list[list[float]] = Field(description="By row, then by column; 0 to 1.")
    hu_moments: list[float] = Field(description="Of the gradient, on a logarithmic scale.")
    wavelet_energies: dict[str, float] = Field(description="By band, the coarsest first.")
