"""Labels, the categories that are trained on them, and measuring."""

from fastapi import APIRouter, Response

from lookalike.evaluation.results import Result
from lookalike.results import Label, Membership, Quality
from lookalike.web import schemas as s
from lookalike.web.replies import Format, list_of, listing, schema
from lookalike.web.served import Here

router = APIRouter(tags=["Categories"])


@router.get("/labels", **list_of(Label))
def labels(here: Here, category: s.Name | None = None, form: Format = "json") -> Response:
    """All labels, or one category's."""
    return listing(here.collection.labels(category), Label, form)


@router.post("/labels", response_model=schema(Label, listed=True))
def label(here: Here, asked: s.NewLabels) -> Response:
    """Record that images or regions belong to a category, or do not. All are saved or none."""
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
    here.collection.rename_category(asked.old, asked.new)


@router.post("/train")
def train(here: Here, asked: s.Train) -> list[Quality]:
    """Train an SVM for each category, and give its cross-validated precision and recall."""
    return here.collection.train(**vars(asked))


@router.get("/categories")
def categories(here: Here) -> list[Quality]:
    """Each category's precision and recall. It is trained again only if labels have changed."""
    return here.collection.qualities()


@router.get("/classify", **list_of(Membership))
def classify(
    here: Here, category: s.Name | None = None, folder: s.FolderKey = None, form: Format = "json"
) -> Response:
    """For each file, the categories that fit it; or one category's members, the surest first."""
    found = here.part(folder).classify(category=category, progress=here.carry_on)
    return listing(found, Membership, form)


@router.post("/evaluate")
def evaluate(here: Here, asked: s.Evaluate) -> dict[str, Result]:
    """Measure retrieval, with the subfolders or the labels as classes."""
    return here.collection.evaluate(**vars(asked), progress=here.carry_on)
