"""Values as HTTP replies: JSON, and lists also as CSV or as paths."""

import json
from collections.abc import Iterable, Sequence
from typing import Annotated, Any, Literal, TypeAlias

from fastapi import Query
from pydantic import BaseModel
from starlette.responses import JSONResponse, Response

from lookalike.images.names import printable
from lookalike.tables import Row, to_csv

Format: TypeAlias = Annotated[Literal["json", "csv", "paths"], Query(alias="format")]


class Json(JSONResponse):
    """In ASCII, like the command's, so that a name which is not UTF-8 keeps its bytes."""

    def render(self, content: Any) -> bytes:
        return json.dumps(content, default=vars, separators=(",", ":")).encode()


def problem(status: int, detail: str, headers: dict[str, str] | None = None) -> Response:
    return Json({"detail": detail.encode(errors="backslashreplace").decode()}, status, headers)


def list_of(model: type[BaseModel]) -> dict[str, Any]:
    """What a route that returns a `listing` declares."""
    return {
        "response_model": list[model],  # type: ignore[valid-type]
        "responses": {200: {"content": {"text/csv": {}, "text/plain": {}}}},
    }


def binary(media_type: str) -> dict[str, Any]:
    """What a route that returns bytes declares."""
    return {"response_class": Response, "responses": {200: {"content": {media_type: {}}}}}


def listing(
    items: Sequence[BaseModel],
    form: Format,
    columns: Sequence[str],
    rows: Iterable[Row] | None = None,
) -> Response:
    """``rows`` are for the table, where an item is more than one row."""
    if form == "json":
        return Json(items)
    rows = map(vars, items) if rows is None else rows
    if form == "csv":
        text, media_type = to_csv(rows, columns), "text/csv"
    else:
        paths = dict.fromkeys(row["path"] for row in rows)
        text, media_type = "".join(_one_line(path) + "\n" for path in paths), "text/plain"
    return Response(text.encode(errors="surrogateescape"), media_type=media_type)


def _one_line(path: str) -> str:
    return printable(path) if "\n" in path or "\r" in path else path
