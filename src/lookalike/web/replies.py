"""Values as HTTP replies: JSON, and lists also as CSV or as paths."""

import hashlib
import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import fields
from functools import cache
from pathlib import Path
from types import GenericAlias
from typing import Annotated, Any, Literal

from fastapi import Query
from pydantic import Field, create_model
from starlette.responses import JSONResponse, Response

from lookalike.images.files import printable
from lookalike.results import Entry, Group, Result, Row, table, to_csv

type Format = Annotated[Literal["json", "csv", "paths"], Query(alias="format")]
ExactPath = Annotated[str, Field(description="A byte that is not UTF-8 is a lone surrogate.")]


class Json(JSONResponse):
    """In ASCII, like the command's, so that a name which is not UTF-8 keeps its bytes."""

    def render(self, content: Any) -> bytes:
        return json.dumps(content, separators=(",", ":")).encode()


def problem(status: int, detail: str, headers: dict[str, str] | None = None) -> Response:
    return Json({"detail": detail.encode(errors="backslashreplace").decode()}, status, headers)


def file_key(path: Path | str) -> str:
    """Tells identical files apart, so that no request need hold a path."""
    return hashlib.blake2b(os.fsencode(path), digest_size=8).hexdigest()


def shown(result: Result) -> Row:
    """All of a result's fields, its file's key, and its name and folder escaped for showing."""
    if isinstance(result, Group):
        return result.as_json() | {"images": [shown(entry) for entry in result.entries]}
    row = result.as_json(result.__match_args__)
    folder, name = map(printable, os.path.split(row["path"]))
    return row | {"name": name, "folder": folder, "file": file_key(row["path"])}


@cache
def schema(kind: Any, *, listed: bool = False) -> Any:
    """The OpenAPI model of what `shown` gives, or of a list of those."""
    if listed:
        return GenericAlias(list, schema(kind))
    parts: Row = {"kind": str, "paths": list[str], "reason": str, "files": list[Row]}
    if kind is Group:
        parts["images"] = schema(Entry, listed=True)
    else:
        parts = {field.name: field.type for field in fields(kind)}
        parts |= {"path": ExactPath, "name": str, "folder": str, "file": str}
        parts |= {"id": int | str} if kind is Entry else {}  # An upload's id is text.
    required: Row = {name: (part, ...) for name, part in parts.items()}
    return create_model(kind.__name__, **required)


def list_of(kind: Any, model: Any = None) -> dict[str, Any]:
    """What a route that returns a `listing` declares. A ``model`` is for JSON of its own."""
    return {
        "response_model": GenericAlias(list, model or schema(kind)),
        "responses": {200: {"content": {"text/csv": {}, "text/plain": {}}}},
    }


def binary(media_type: str) -> dict[str, Any]:
    """What a route that returns bytes declares."""
    return {"response_class": Response, "responses": {200: {"content": {media_type: {}}}}}


def listing(results: Sequence[Result], kind: type[Result], form: Format = "json") -> Response:
    if form == "json":
        return Json([shown(result) for result in results])
    return as_text(table(results), kind.COLUMNS, form)


def as_text(rows: Iterable[Row], columns: Sequence[str], form: Format) -> Response:
    if form == "csv":
        text, media_type = to_csv(rows, columns), "text/csv"
    else:
        paths = dict.fromkeys(row["path"] for row in rows)
        text, media_type = "".join(_one_line(path) + "\n" for path in paths), "text/plain"
    return Response(text.encode(errors="surrogateescape"), media_type=media_type)


def _one_line(path: str) -> str:
    return printable(path) if "\n" in path or "\r" in path else path
