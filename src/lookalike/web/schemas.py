"""What the API takes and gives. Lists of results get their models in `replies`."""

import os
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import quote

from fastapi import Depends
from pydantic import BaseModel, ConfigDict, Field, create_model

from lookalike import results
from lookalike.categories.classifier import KERNELS
from lookalike.errors import LARGEST
from lookalike.images.files import printable
from lookalike.progress import Progress
from lookalike.search.methods import METHODS
from lookalike.store import labels
from lookalike.vectors.scaling import ASPECTS
from lookalike.web.uploads import UPLOAD_ID

MAX_TOP, MAX_EXAMPLES, MAX_TEXT = 10_000, 1_000, 1_000
MAX_TOP_OF_EACH = 100

Count = Annotated[int, Field(ge=0, le=LARGEST)]
Positive = Annotated[int, Field(ge=1, le=LARGEST)]
Top = Annotated[int, Field(ge=1, le=MAX_TOP)]
IndexedId = Annotated[int, Field(ge=1, lt=2**53)]
ImageId = IndexedId | Annotated[str, Field(pattern=UPLOAD_ID)]
Key = Annotated[str, Field(pattern="^[0-9a-f]{16}$")]
FileKey = Annotated[Key | None, Field(description="An image's file, to say which identical one.")]
Box = Annotated[
    tuple[Count, Count, Positive, Positive],
    Field(description="x, y, width and height, in pixels of the upright original."),
]
Name = Annotated[str, Field(min_length=1, max_length=labels.MAX_NAME)]
Date = Annotated[str | None, Field(description="2019, 2019-06 or 2019-06-15, from its start.")]
FolderKey = Annotated[
    str | None,
    Field(max_length=8192, description="A key from /api/folders, to leave out all other images."),
]


def one_of(choices: Any) -> Any:
    """The library refuses anything else, and says what is allowed."""
    return Field(json_schema_extra={"enum": list(choices)})


By = Annotated[
    str,
    Field(description=f"{', '.join(ASPECTS)}, a descriptor, or a sum such as color+wavelets."),
]
Method = Annotated[str, one_of(METHODS)]
Kernel = Annotated[str, one_of(KERNELS)]


class Asked(BaseModel):
    """A misspelt field is an error, since ignoring it would answer another question."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Filters(Asked):
    after: Date = None
    before: Date = None
    camera: Annotated[str, Field(max_length=MAX_TEXT)] | None = None
    type: str | None = Field(None, description="photo, raw, video, or an extension.")
    min_size: Count | None = Field(None, description="Of the shorter side, in pixels.")


def _filters(filters: Annotated[Filters, Depends()]) -> dict[str, Any]:
    return filters.model_dump()


Filtered = Annotated[dict[str, Any], Depends(_filters)]
"""The filters as query parameters."""


class Example(Asked):
    """An indexed image or an upload, or a region of one."""

    id: ImageId
    box: Box | None = None
    file: FileKey = None


Examples = Annotated[list[Example], Field(max_length=MAX_EXAMPLES)]


class Suggest(Filters):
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


class SearchEach(Filters):
    each: Annotated[list[Example], Field(min_length=1, max_length=MAX_EXAMPLES)]
    by: By = "all"
    method: Method = "auto"
    top: Annotated[int, Field(ge=1, le=MAX_TOP_OF_EACH)] = 20
    min_score: float | None = None
    folder: FolderKey = None


class Locate(Filters):
    image: Example
    top: Top = 20
    folder: FolderKey = None


class NewLabels(Asked):
    category: Name | None = None
    images: Examples = []
    unlike: Examples = []
    from_folders: bool = False
    existing: bool = Field(False, description="Refuse to begin a new category.")


class Removal(Asked):
    category: Name
    images: Examples | None = Field(None, description="Without it, the whole category goes.")


class Renaming(Asked):
    old: Name
    new: Name


class Train(Asked):
    kernel: Kernel | None = None
    by: By = "all"


class SpotCheck(Asked):
    category: Name
    count: Top = 60
    seed: Count | None = None
    again: bool = False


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
    words: bool | None = None
    forget_offline: bool = False


class Problem(BaseModel):
    detail: str


class Folder(BaseModel):
    key: str = Field(description="Its path, percent-encoded.")
    name: str

    @classmethod
    def at(cls, path: Path) -> Self:
        return cls(key=quote(os.fsencode(path.as_posix())), name=printable(path.name or path))


Report = create_model(  # type: ignore[call-overload]
    "Report", __doc__="Counts of files.", **{f.name: (int, ...) for f in fields(results.Report)}
)


class Indexing(BaseModel):
    running: bool
    number: int = Field(default=0, description="How many updates this server has started.")
    stage: str = ""
    done: int = 0
    total: int | None = Field(default=None, description="Of this stage; null while unknown.")
    report: Report | None = None  # type: ignore[valid-type]
    error: str | None = None


class Limits(BaseModel):
    upload_bytes: int
    pixels: int
    top: int
    examples: int


@dataclass(frozen=True)
class Status(results.Status):
    name: str
    reads_text: bool
    words_megabytes: int
    indexing: Indexing
    working: Progress | None
    renamed: dict[str, str]
    is_subfolder: bool
    can_reveal: bool
    limits: Limits


@dataclass(frozen=True)
class Quality(results.Quality):
    needs: Literal["right", "wrong", "spot-check"] | None = None


class FileState(BaseModel):
    exists: bool
    replaced_by: int | None = Field(description="If it was overwritten, its id after an update.")


class Descriptors(BaseModel):
    """The paper's descriptors, of the picture squeezed to the square that the index uses."""

    color_average: list[float] = Field(description="Red, green and blue, from 0 to 255.")
    color_histograms: list[list[float]] = Field(description="Shares of pixels, for each of those.")
    sobel_projections: list[list[float]] = Field(description="By row, then by column; 0 to 1.")
    hu_moments: list[float] = Field(description="Of the gradient, on a logarithmic scale.")
    wavelet_energies: dict[str, float] = Field(description="By band, the coarsest first.")
