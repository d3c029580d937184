"""Writing a list that the client already has, so that an export is the list that was seen."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from pydantic import SkipValidation

from lookalike.errors import UsageError, require_choice
from lookalike.results import Entry, Finding, Group, Hit, Label, Membership, Result
from lookalike.web import schemas as s
from lookalike.web.replies import as_text

router = APIRouter(tags=["Export"])
KINDS: dict[str, type[Result]] = {
    "images": Entry,
    "hits": Hit,
    "members": Membership,
    "labels": Label,
    "duplicates": Group,
    "audit": Finding,
}


class Table(s.Asked):
    kind: Annotated[str, s.one_of(KINDS)]
    # Validating would refuse the lone surrogates of a name that is not UTF-8.
    rows: SkipValidation[list[dict[str, object]]]


@router.post(
    "/export",
    response_class=Response,
    responses={200: {"content": {"text/csv": {}, "text/plain": {}}}},
)
def export(
    table: Table, form: Annotated[Literal["csv", "paths"], Query(alias="format")] = "csv"
) -> Response:
    """Rows from other replies, or some of them, as CSV or as paths."""
    require_choice("kind", table.kind, KINDS)
    try:
        return as_text(table.rows, KINDS[table.kind].COLUMNS, form)
    except (KeyError, TypeError, UnicodeError) as error:
        raise UsageError(
            "Give rows as this API gave them, each with all the columns of its kind."
        ) from error
