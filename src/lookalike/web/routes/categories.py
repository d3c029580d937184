"""Labels, the categories that are trained on them, and measuring."""

from collections import Counter
from dataclasses import asdict
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response

from lookalike.categories.evidence import LEAST_LABELS
from lookalike.errors import LookalikeError
from lookalike.evaluation.results import Result
from lookalike.results import Hit, Label, Membership, Quality
from lookalike.store.labels import existing_name
from lookalike.web import schemas as s
from lookalike.web.replies import Format, binary, list_of, listing, schema
from lookalike.web.served import Here, Served

router = APIRouter(tags=["Categories"])
ONLY_WHOLE = "A category is measured on the whole collection, and only a subfolder is being served."


@router.get("/labels", **list_of(Label))
def labels(here: Here, category: s.Name | None = None, form: Format = "json") -> Response:
    """All labels, or one category's."""
    return listing(here.collection.labels(category), Label, form)


@router.get("/labels/export", **binary("application/zip"))
def export_labels(
    here: Here,
    category: s.Name | None = None,
    form: Annotated[Literal["coco", "yolo", "voc"], Query(alias="format")] = "coco",
) -> Response:
    """The right labels as COCO, YOLO or Pascal VOC files, in one archive."""
    export = here.collection.export_labels(format=form, category=category)
    return Response(export.as_zip(), media_type="application/zip")


@router.post("/labels", response_model=schema(Label, listed=True))
def label(here: Here, asked: s.NewLabels) -> Response:
    """Record that images or regions belong to a category, or do not. All are saved or none."""
    if asked.existing and asked.category:
        existing_name(asked.category, here.collection.status().categories)
    saved = here.collection.label(
        asked.category,
        here.examples(asked.images),
        unlike=here.examples(asked.unlike),
        from_folders=asked.from_folders,
    )
    return listing(saved, Label)


@router.post("/labels/remove", response_model=schema(Label, listed=True))
def remove_labels(here: Here, asked: s.Removal) -> Response:
    """Remove a category's labels on these images or regions, or all of them."""
    images = None if asked.images is None else here.examples(asked.images)
    return listing(here.collection.remove_labels(asked.category, images), Label)


@router.post("/labels/rename", status_code=204)
def rename_category(here: Here, asked: s.Renaming) -> None:
    """Rename a category. Onto one that exists, this merges the two."""
    old = existing_name(asked.old, here.collection.status().categories)
    here.collection.rename_category(old, asked.new)
    new = existing_name(asked.new, here.collection.status().categories)
    earlier = [name for name, present in here.renamed.items() if present == old]
    here.renamed = here.renamed | dict.fromkeys([old, *earlier], new)


@router.post("/train")
def train(here: Here, asked: s.Train) -> list[s.Quality]:
    """Train the categories, or with a kernel the paper's SVM, and give their figures."""
    return _advised(here, here.collection.train(**vars(asked)))


@router.get("/categories")
def categories(here: Here) -> list[s.Quality]:
    """Each category's precision and recall, or null and the reason, and what it needs next."""
    return _advised(here, here.collection.qualities())


@router.post("/spot-check", **list_of(Hit))
def spot_check(here: Here, asked: s.SpotCheck, form: Format = "json") -> Response:
    """The images of a random sample that need a label. Then /categories has the figures."""
    if here.is_subfolder:
        raise LookalikeError(ONLY_WHOLE)
    return listing(here.collection.spot_check(**vars(asked)), Hit, form)


@router.get("/classify", **list_of(Membership))
def classify(
    here: Here,
    filters: s.Filtered,
    category: s.Name | None = None,
    min_score: Annotated[float, Query(ge=0, le=1)] = 0.5,
    folder: s.FolderKey = None,
    form: Format = "json",
) -> Response:
    """For each file, the categories that fit it; or one category's members, the surest first."""
    found = here.part(folder).classify(
        category=category, min_score=min_score, progress=here.carry_on, **filters
    )
    return listing(found, Membership, form)


@router.post("/evaluate")
def evaluate(here: Here, asked: s.Evaluate) -> dict[str, Result]:
    """Measure retrieval, with the subfolders or the labels as classes."""
    return here.collection.evaluate(**vars(asked), progress=here.carry_on)


def _advised(here: Served, qualities: list[Quality]) -> list[s.Quality]:
    """A subfolder gets its own counts of labels, and none of the whole collection's figures."""
    advised = [s.Quality(**asdict(each), needs=_need(each)) for each in qualities]
    if not here.is_subfolder:
        return advised
    marks = {(e.category, e.positive, e.id, e.box) for e in here.collection.labels() if e.id}
    counts = Counter(mark[:2] for mark in marks)
    return [
        s.Quality(
            *(each.category, counts[each.category, True], counts[each.category, False], None, None),
            note=ONLY_WHOLE,
            needs=None if each.needs == "spot-check" else each.needs,
        )
        for each in advised
        if counts[each.category, True] or counts[each.category, False]
    ]


def _need(quality: Quality) -> Literal["right", "wrong", "spot-check"] | None:
    if quality.positives < LEAST_LABELS:
        return "right"
    if quality.precision is not None or quality.recall is not None:
        return None
    return "spot-check" if quality.negatives else "wrong"
