"""Searching: by example and by crop."""

import io
from typing import Any

import numpy as np
from fastapi import APIRouter, Response
from pydantic import create_model

from lookalike.results import Answer, Hit
from lookalike.web import schemas as s
from lookalike.web.replies import Format, Json, binary, list_of, listing, schema, shown
from lookalike.web.served import Here, Served

router = APIRouter(tags=["Searches"])
ShownAnswer = create_model("Answer", query=(str, ...), hits=(schema(Hit, listed=True), ...))


@router.post("/search", **list_of(Hit))
def search(here: Here, asked: s.Search, form: Format = "json") -> Response:
    """The images most like the examples, words or category, and least like those in unlike."""
    return listing(here.part(asked.folder).search(**_arguments(here, asked)), Hit, form)


@router.post("/search/each", **list_of(Answer, ShownAnswer))
def search_each(here: Here, asked: s.SearchEach, form: Format = "json") -> Response:
    """The hits of many examples, each on its own. An upload's query is its id."""
    options = asked.model_dump(exclude={"folder", "each"})
    found = here.part(asked.folder).search(
        each=here.examples(asked.each), progress=here.carry_on, **options
    )
    answers = [
        Answer(example.id, answer.hits) if isinstance(example.id, str) else answer
        for example, answer in zip(asked.each, found, strict=True)
    ]
    if form != "json":
        return listing(answers, Answer, form)
    return Json([{"query": each.query, "hits": list(map(shown, each.hits))} for each in answers])


@router.post("/suggest", **list_of(Hit))
def suggest(here: Here, asked: s.Suggest, form: Format = "json") -> Response:
    """The images that it would help this search most to have marked right or wrong."""
    return listing(here.part(asked.folder).suggest(**_arguments(here, asked)), Hit, form)


@router.post("/locate", **list_of(Hit))
def locate(here: Here, asked: s.Locate, form: Format = "json") -> Response:
    """The images that contain this picture, or are cut from it, each with its box."""
    options = asked.model_dump(exclude={"folder", "image"})
    return listing(here.part(asked.folder).locate(here.example(asked.image), **options), Hit, form)


@router.get("/vectors", **binary("application/octet-stream"))
def vectors(here: Here, by: s.By = "all", folder: s.FolderKey = None) -> Response:
    """Each file's unit vector, as a NumPy archive with the arrays paths and vectors."""
    paths, values = here.part(folder).vectors(by=by)
    archive = io.BytesIO()
    np.savez(archive, paths=np.array(paths, str), vectors=values)
    return Response(archive.getbuffer(), media_type="application/octet-stream")


def _arguments(here: Served, asked: s.Suggest) -> dict[str, Any]:
    examples = {"images": here.examples(asked.images), "unlike": here.examples(asked.unlike)}
    return asked.model_dump(exclude={"folder", *examples}) | examples
