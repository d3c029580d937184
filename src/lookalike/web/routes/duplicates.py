"""Duplicates, and the plan for freeing their space. No route moves a file."""

from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import Field

from lookalike.matching.requests import KINDS
from lookalike.results import Group, SpareFile
from lookalike.web import schemas as s
from lookalike.web.replies import Format, list_of, listing
from lookalike.web.served import Here, Served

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
    with here.comparing:
        found = here.part(folder).duplicates(
            against=other, kind=kind, keep=_folders(here, keep), progress=here.carry_on, **filters
        )
    return listing(found, Group, form)


@router.post("/duplicates/distinct", status_code=204)
def distinct(here: Here, asked: Distinct) -> None:
    """Never group these two images again, or with undo let them be grouped again."""
    pair = [here.source(image) for image in asked.images]
    # The cheapest kind is asked for, since the groups are not returned.
    here.collection.duplicates(distinct=pair, undo=asked.undo, kind="identical")


@router.get("/dedupe", **list_of(SpareFile))
def dedupe(
    here: Here, folder: s.FolderKey = None, keep: Keep = (), form: Format = "json"
) -> Response:
    """The spares that lookalike dedupe would move, each with its keeper."""
    with here.comparing:
        spares = here.part(folder).dedupe(keep=_folders(here, keep), progress=here.carry_on)
    return listing(spares, SpareFile, form)


def _folders(here: Served, keys: tuple[str, ...]) -> list[Path]:
    return [here.part(key).folder for key in keys if key]
