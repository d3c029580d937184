"""Single images, by id: listing them, showing them, and adding one from outside."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import cv2
from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import Field

from lookalike.arrays import Pixels
from lookalike.descriptors import color, handcrafted, shape, texture
from lookalike.images.box import Box
from lookalike.images.miniatures import to_jpeg
from lookalike.images.picture import WORKING_AREA, to_grey
from lookalike.results import Entry, Row
from lookalike.web import schemas as s
from lookalike.web.replies import Format, Json, binary, list_of, listing, schema, shown
from lookalike.web.served import Found, Here, NotFoundError
from lookalike.web.uploads import Upload

router = APIRouter(tags=["Images"])
# Enough for a laptop's screen. More takes longer to decode.
LARGE_AREA, LARGE_QUALITY = 2048 * 1536, 88
RAW_BODY = {
    "required": True,
    "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
}


class Lookup(s.Asked):
    images: Annotated[list[s.Example], Field(max_length=2 * s.MAX_EXAMPLES)]


@router.get("/images", **list_of(Entry))
def images(
    here: Here,
    filters: s.Filtered,
    offset: s.Count = 0,
    limit: s.Count | None = None,
    folder: s.FolderKey = None,
    form: Format = "json",
) -> Response:
    """The indexed files, in order of path."""
    return listing(here.part(folder).entries(offset, limit, **filters), Entry, form)


@router.post(
    "/uploads",
    status_code=201,
    response_model=schema(Entry),
    openapi_extra={"requestBody": RAW_BODY},
)
async def upload(here: Here, request: Request, name: str = "") -> Response:
    """Keep a picture, to search with. The body is the file; a RAW file also needs its name."""
    kept = await run_in_threadpool(here.uploads.add, await request.body(), name)
    return Json(_described(kept), 201)


@router.post("/images/lookup", response_model=schema(Entry, listed=True))
def lookup(here: Here, asked: Lookup) -> Response:
    """The paths and sizes of those of these images that are still there."""
    found = []
    for example in asked.images:
        with suppress(NotFoundError):
            found.append(_described(here.find(example.id, example.file)))
    return Json(found)


@router.get("/images/{image}", response_model=schema(Entry))
def image(found: Found) -> Response:
    """An image's path and size. An upload has no path."""
    return Json(_described(found))


@router.get("/images/{image}/thumbnail", **binary("image/jpeg"))
def thumbnail(here: Here, image: s.ImageId) -> Response:
    """A small JPEG, which is there even when the file is offline."""
    found = here.find(image)
    if isinstance(found, Upload):
        return _jpeg(to_jpeg(found.miniature.pixels))
    return _jpeg(here.collection.thumbnail(found) or to_jpeg(here.collection.picture(found).pixels))


@router.get("/images/{image}/picture", **binary("image/jpeg"))
def picture(here: Here, found: Found) -> Response:
    """An upright JPEG of up to three megapixels. For an offline file, its thumbnail."""
    pixels = here.picture(found, LARGE_AREA).pixels
    return Response(to_jpeg(pixels, LARGE_QUALITY), media_type="image/jpeg")


@router.get("/images/{image}/pixels", **binary("image/png"))
def pixels(here: Here, found: Found) -> Response:
    """The upright picture at its full size, without loss."""
    return _png(here.picture(found, None).pixels)


@router.get("/images/{image}/differences", **binary("image/png"))
def differences(here: Here, found: Found, other: s.ImageId) -> Response:
    """The picture in grey: pink where the other differs, and blue where the other has nothing."""
    from lookalike.matching.differences import differences

    return _png(differences(*(here.picture(e, None).pixels for e in (found, here.find(other)))))


@router.get("/images/{image}/descriptors")
def descriptors(
    here: Here,
    found: Found,
    box: Annotated[str | None, Query(pattern="^[0-9]{1,9}(,[0-9]{1,9}){3}$")] = None,
) -> s.Descriptors:
    """The paper's descriptors of an image, or of its region X,Y,W,H."""
    shown = here.picture(found, LARGE_AREA if box else WORKING_AREA)
    if box:
        shown = shown.crop(Box(*map(int, box.split(",")))).reduced()
    planes = handcrafted.Planes(shown.pixels)
    energies = texture.wavelet_energies(to_grey(planes.pixels)).tolist()
    return s.Descriptors(
        color_average=color.color_average(planes.pixels).tolist(),
        color_histograms=color.color_histograms(planes.pixels).tolist(),
        sobel_projections=shape.sobel_projections(planes.gradient).tolist(),
        hu_moments=handcrafted.compact_moments(planes.gradient).tolist(),
        wavelet_energies=dict(zip(texture.BAND_NAMES, energies, strict=True)),
    )


def _described(found: Entry | Upload) -> Row:
    if isinstance(found, Entry):
        return shown(found)
    entry = Entry(0, Path(), found.miniature.width, found.miniature.height, found.size, False)
    return shown(entry) | {"id": found.id, "path": "", "name": "Your picture"}


def _png(pixels: Pixels) -> Response:
    data = cv2.imencode(".png", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR))[1]
    return Response(data.tobytes(), media_type="image/png")


def _jpeg(data: bytes) -> Response:
    """An id always stands for the same picture."""
    headers = {"cache-control": "private, max-age=86400", "vary": "authorization"}
    return Response(data, headers=headers, media_type="image/jpeg")
