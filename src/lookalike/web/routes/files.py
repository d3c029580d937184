"""The file that holds an image: its state on the disk, its frames, and its place in a folder."""

from contextlib import suppress

from fastapi import APIRouter, Request, Response
from fastapi.responses import FileResponse

from lookalike.errors import LookalikeError, UnreadableImageError
from lookalike.images.files import digest_of, open_file, suffix
from lookalike.results import Entry
from lookalike.store.catalog import Item
from lookalike.web import file_manager
from lookalike.web import schemas as s
from lookalike.web.replies import binary, listing, schema
from lookalike.web.served import Here, Indexed, NotFoundError

router = APIRouter(tags=["Images"])
# Browsers that play MOV or Matroska at all do so under these names.
VIDEO_TYPES = {"mkv": "video/webm", "webm": "video/webm"}


@router.get("/images/{image}/frames", response_model=schema(Entry, listed=True))
def frames(here: Here, entry: Indexed) -> Response:
    """The indexed pages or frames of an image's file, in order."""
    return listing(here.collection.frames(entry), Entry)


@router.get("/images/{image}/video", **binary("video/*"))
def video(here: Here, entry: Indexed) -> Response:
    """The video that holds a frame, as it is on the disk. It takes range requests."""
    if entry.time is None:
        raise NotFoundError("That image is no frame of a video.")
    if entry.offline or not entry.path.is_file() or here.collection.has_changed(entry):
        raise NotFoundError("That video is not there now. Connect its disk, or rescan.")
    media_type = VIDEO_TYPES.get(suffix(entry.path.name), "video/mp4")
    return FileResponse(entry.path, media_type=media_type)


@router.get("/images/{image}/state")
def state(here: Here, entry: Indexed) -> s.FileState:
    """Whether the file has gone or has been overwritten since it was indexed."""
    if not entry.offline and here.collection.has_changed(entry):
        with suppress(OSError, UnreadableImageError), open_file(entry.path) as file:
            return s.FileState(exists=True, replaced_by=Item(digest_of(file)).id)
    return s.FileState(exists=entry.path.is_file(), replaced_by=None)


@router.post("/images/{image}/reveal", status_code=204)
def reveal(request: Request, entry: Indexed) -> None:
    """Show the file in the file manager, if the client is on the server's own desktop."""
    if not file_manager.is_on_this_desktop(request):
        raise LookalikeError("The file is on another machine. Copy its path instead.")
    if not entry.path.is_file():
        raise LookalikeError("The file is not there now. Connect its disk, or rescan.")
    file_manager.reveal(entry.path)
