"""Duplicates."""

from fastapi import APIRouter, Response

from lookalike.results import Group
from lookalike.web import schemas as s
from lookalike.web.replies import Format, list_of, listing
from lookalike.web.served import Here

router = APIRouter(tags=["Duplicates"])


@router.get("/duplicates", **list_of(Group))
def duplicates(
    here: Here, folder: s.FolderKey = None, against: s.FolderKey = None, form: Format = "json"
) -> Response:
    """Groups of files that show one picture. With against, only those that span both folders."""
    other = here.part(against) if against else None
    with here.comparing:
        found = here.part(folder).duplicates(against=other, progress=here.carry_on)
    return listing(found, Group, form)
