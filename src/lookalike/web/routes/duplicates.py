"""Duplicates, the plan for freeing their space, and moving confirmed spares to the trash."""

from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from pydantic import Field, create_model

from lookalike.matching.requests import KINDS
from lookalike.results import Failure, Group, SpareFile, SpareFiles
from lookalike.web import schemas as s
from lookalike.web.replies import Format, Json, file_key, list_of, listing, schema, shown
from lookalike.web.served import Here, Served, source_of

router = APIRouter(tags=["Duplicates"])

Kind = Annotated[str, Field(json_schema_extra={"enum": list(KINDS)})]
Kinds = Annotated[tuple[Kind, ...], Query(description="Without any, all but similar.")]
Keep = Annotated[
    tuple[str, ...],
    Query(description="Keys from /api/folders. Files in these folders lead their groups."),
]


class Distinct(s.Asked):
    images: tuple[s.ImageId, s.ImageId]
    undo: bool = False


class File(s.Asked):
    id: s.IndexedId
    file: s.Key


Keepers = Annotated[
    tuple[File, ...], Field(max_length=s.MAX_EXAMPLES, description="Files that lead and stay.")
]


class Review(s.Filters):
    folder: s.FolderKey = None
    kind: tuple[Kind, ...] = ()
    keep: Keepers = ()


class Confirmed(s.Asked):
    """A spare of the plan and its keeper, each by its file."""

    file: s.Key
    keeper: s.Key


class Trash(s.Asked):
    spares: Annotated[list[Confirmed], Field(min_length=1)]
    folder: s.FolderKey = None
    keep: Keepers = ()


PLAN: dict[str, Any] = {
    "spares": (schema(SpareFile, listed=True), ...),
    "left": (schema(Failure, listed=True), Field(description="Spares that stay, and why.")),
}
Plan = create_model("Plan", **PLAN)
Reviewed = create_model("Reviewed", groups=(schema(Group, listed=True), ...), **PLAN)


@router.get("/duplicates", **list_of(Group))
def duplicates(
    here: Here,
    filters: s.Filtered,
    folder: s.FolderKey = None,
    against: s.FolderKey = None,
    kind: Kinds = (),
    keep: Keep = (),
    form: Format = "json",
) -> Response:
    """Groups of files that show one picture. With against, only those that span both folders."""
    other = here.part(against) if against else None
    with here.working() as progress:
        found = here.part(folder).duplicates(
            against=other, kind=kind, keep=_folders(here, keep), progress=progress, **filters
        )
    return listing(found, Group, form)


@router.post("/duplicates/review", response_model=Reviewed)
def review(here: Here, asked: Review) -> Response:
    """The groups and the plan for their spares, with these files as keepers."""
    part, keep = here.part(asked.folder), _files(here, asked.keep)
    with here.working() as progress:
        options = asked.model_dump(exclude={"folder", "keep"})
        groups = part.duplicates(keep=keep, progress=progress, **options)
        has_spares = any(group.kind in ("identical", "copy") for group in groups)
        plan = part.dedupe(keep=keep, progress=progress) if has_spares else SpareFiles()
    return Json({"groups": [shown(group) for group in groups], **_plan(plan)})


@router.post("/duplicates/distinct", status_code=204)
def distinct(here: Here, asked: Distinct) -> None:
    """Never group these two images again, or with undo let them be grouped again."""
    pair = [source_of(here.find(image)) for image in asked.images]
    # The cheapest kind is asked for, since the groups are not returned.
    here.collection.duplicates(distinct=pair, undo=asked.undo, kind="identical")


@router.get("/dedupe", **list_of(SpareFile))
def dedupe(
    here: Here, folder: s.FolderKey = None, keep: Keep = (), form: Format = "json"
) -> Response:
    """The spares that lookalike dedupe would move, each with its keeper."""
    with here.working() as progress:
        spares = here.part(folder).dedupe(keep=_folders(here, keep), progress=progress)
    return listing(spares, SpareFile, form)


@router.post("/dedupe", response_model=Plan)
def trash(here: Here, asked: Trash) -> Response:
    """Move these spares to the trash, if they are still proved, and give those that went."""
    here.indexer.require_idle()
    part, keep = here.part(asked.folder), _files(here, asked.keep)
    confirmed = {(each.file, each.keeper) for each in asked.spares}
    with here.working() as progress:
        plan = part.dedupe(keep=keep, progress=progress)
        only = [each for each in plan if (file_key(each.path), file_key(each.keeper)) in confirmed]
        done = part.dedupe(keep=keep, trash=True, only=only, progress=progress)
    files = {each.file for each in asked.spares}
    done.left += [each for each in plan.left if file_key(each.path) in files]
    return Json(_plan(done))


def _plan(spares: SpareFiles) -> dict[str, Any]:
    return {"spares": list(map(shown, spares)), "left": list(map(shown, spares.left))}


def _files(here: Served, files: Keepers) -> list[Path]:
    """Those that are still there."""
    keys, ids = {each.file for each in files}, {each.id for each in files}
    paths = (entry.path for image in ids for entry in here.collection.files(image))
    return [path for path in paths if file_key(path) in keys and path.exists()]


def _folders(here: Served, keys: tuple[str, ...]) -> list[Path]:
    return [here.part(key).folder for key in keys if key]
