"""The index as a whole: its state, its folders and the files that failed."""

from fastapi import APIRouter, Request, Response

from lookalike.descriptors.models.builtin import WORDS
from lookalike.images.finishing import MAX_PIXELS
from lookalike.results import Failure
from lookalike.web import schemas as s
from lookalike.web.file_manager import is_on_this_desktop
from lookalike.web.replies import Format, list_of, listing
from lookalike.web.served import Here
from lookalike.web.uploads import MAX_UPLOAD_BYTES

router = APIRouter(tags=["Index"])
LIMITS = s.Limits(
    upload_bytes=MAX_UPLOAD_BYTES, pixels=MAX_PIXELS, top=s.MAX_TOP, examples=s.MAX_EXAMPLES
)


@router.get("/status")
def status(
    here: Here, request: Request, filters: s.Filtered, folder: s.FolderKey = None
) -> s.Status:
    """What the index holds, and how far its update has come."""
    indexing = here.indexer.state  # First, so that the counts of a finished update are final.
    found = here.part(folder).status(**filters)
    return s.Status(
        **vars(found),
        name=s.Folder.at(here.collection.folder).name,
        reads_text=found.words,
        words_megabytes=WORDS.megabytes,
        indexing=indexing,
        working=here.progress,
        renamed={old: new for old, new in here.renamed.items() if old not in found.categories},
        is_subfolder=bool(found.roots) and here.collection.folder not in found.roots,
        can_reveal=is_on_this_desktop(request),
        limits=LIMITS,
    )


@router.post("/update", status_code=202)
def update(here: Here, asked: s.Update) -> s.Indexing:
    """Start to bring the index into line with the disk. /api/status follows it."""
    here.indexer.start(**vars(asked))
    return here.indexer.state


@router.get("/folders")
def folders(here: Here, folder: s.FolderKey = None) -> list[s.Folder]:
    """The folders directly in a folder. A collection with several roots starts with those."""
    roots = [] if folder else here.roots()
    paths = roots if len(roots) > 1 else here.part(folder).subfolders()
    return [s.Folder.at(path) for path in paths]


@router.get("/failures", **list_of(Failure))
def failures(here: Here, folder: s.FolderKey = None, form: Format = "json") -> Response:
    """The files that could not be read, and why."""
    return listing(here.part(folder).failures(), Failure, form)
