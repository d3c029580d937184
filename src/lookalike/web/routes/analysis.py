"""What is in the collection, and what is wrong with it."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import Field, create_model

from lookalike.collection import Collection
from lookalike.results import ISSUES, MOST_CLUSTERS, Cluster, Entry, Finding, Hit, Row
from lookalike.web import schemas as s
from lookalike.web.replies import ExactPath, Format, Json, list_of, listing, schema, shown
from lookalike.web.served import Here, NotFoundError, Served

router = APIRouter(tags=["Explore"])
COVER_IMAGES = 6

Trail = Annotated[
    tuple[s.IndexedId, ...],
    Query(
        max_length=50,
        description="An image of a cluster, then one of a part of that, and so on.",
    ),
]
ClusterCount = Annotated[int | None, Query(ge=1, le=MOST_CLUSTERS)]
Images = schema(Entry, listed=True)
ShownCluster = create_model(
    "Cluster",
    paths=(list[ExactPath], Field(description="The most typical first.")),
    size=(int, ...),
    cover=(Images, Field(description="A few, from the most typical to the least.")),
    examples=(Images, Field(description="A few to search with.")),
)
ShownFinding = create_model(
    "Finding",
    __base__=schema(Finding),
    entry=(schema(Entry) | None, ...),
    other=(schema(Entry) | None, ...),
    labelled=(list[str], Field(description="The categories that a mislabelled image is in.")),
)


@router.get("/clusters", **list_of(Cluster, ShownCluster))
def clusters(
    here: Here,
    filters: s.Filtered,
    split: Trail = (),
    count: ClusterCount = None,
    limit: Annotated[s.Count | None, Query(description="Of each cluster's paths.")] = None,
    folder: s.FolderKey = None,
    form: Format = "json",
) -> Response:
    """The images by subject, the largest cluster first; or with split, the parts of a cluster."""
    part = here.part(folder)
    whole = _cluster_at(here, part, split, filters) if split else None
    with here.working() as progress:
        found = part.clusters(count=count, split=whole, progress=progress, **filters)
    if form != "json":
        return listing(found, Cluster, form)
    return Json([_summary(cluster, limit) for cluster in found])


@router.get("/clusters/images", **list_of(Entry))
def cluster_images(
    here: Here,
    filters: s.Filtered,
    cluster: Trail,
    offset: s.Count = 0,
    limit: s.Count | None = None,
    folder: s.FolderKey = None,
    form: Format = "json",
) -> Response:
    """The files of one cluster, the most typical first."""
    found = _cluster_at(here, here.part(folder), cluster, filters)
    return listing(found.entries[offset:][:limit], Entry, form)


@router.get("/sample", **list_of(Hit))
def sample(
    here: Here, filters: s.Filtered, count: s.Top, folder: s.FolderKey = None, form: Format = "json"
) -> Response:
    """A varied subset without duplicates. A score is the share that an image stands for."""
    with here.working() as progress:
        return listing(here.part(folder).sample(count, progress=progress, **filters), Hit, form)


@router.get("/audit", **list_of(Finding, ShownFinding))
def audit(
    here: Here,
    filters: s.Filtered,
    issue: Annotated[tuple[Annotated[str, s.one_of(ISSUES)], ...], Query()] = (),
    folder: s.FolderKey = None,
    form: Format = "json",
) -> Response:
    """What is wrong with the files, by issue and the worst first."""
    part = here.part(folder)
    with here.working() as progress:
        findings = part.audit(issue=issue, progress=progress, **filters)
    if form != "json":
        return listing(findings, Finding, form)
    doubted: dict[object, list[str]] = {f.path: [] for f in findings if f.issue == "mislabelled"}
    for label in part.labels() if doubted else ():
        if label.path in doubted and label.positive and not label.box:
            doubted[label.path].append(label.category)
    return Json([_finding(each) | {"labelled": doubted.get(each.path, [])} for each in findings])


def _cluster_at(here: Served, part: Collection, trail: Trail, filters: Row) -> Cluster:
    """A cluster goes by one of its images, which holds better than its number as files arrive."""
    found = None
    with here.working() as progress:
        for image in trail:
            parts = part.clusters(split=found, progress=progress, **filters)
            if not (found := next((c for c in parts if any(e.id == image for e in c)), None)):
                break
    if not found:
        raise NotFoundError("That cluster is not there now. Start again from all clusters.")
    return found


def _summary(cluster: Cluster, limit: int | None) -> Row:
    return {
        "paths": [str(path) for path in cluster.paths[:limit]],
        "size": len(cluster),
        "cover": list(map(shown, cluster.spread(COVER_IMAGES))),
        "examples": list(map(shown, cluster.examples)),
    }


def _finding(finding: Finding) -> Row:
    files = {"entry": finding.entry, "other": finding.other}
    return shown(finding) | {name: entry and shown(entry) for name, entry in files.items()}
