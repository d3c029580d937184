"""Turning what the user points at into an example, from the index where it knows the image."""

import io
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from lookalike.arrays import Array
from lookalike.descriptors.description import Features
from lookalike.errors import UnreadableImageError, UsageError
from lookalike.images.box import Box
from lookalike.images.files import Stamp, digest_of
from lookalike.images.picture import WORKING_AREA, Picture
from lookalike.search.corpus import Corpus
from lookalike.search.hits import Hit
from lookalike.search.query import Example, Region
from lookalike.search.windows import RECTANGLES, WHOLE, overlaps
from lookalike.store.catalog import Catalog
from lookalike.store.records import Entry

if TYPE_CHECKING:
    from lookalike.images.decode import Source

Image: TypeAlias = "Source | Region | Hit | Entry"

# A stored window stands for a region if they overlap this much. Otherwise the region is described
# afresh, which fits the box better and takes a decode and a network pass.
GOOD_OVERLAP = 0.3
# A fresh region is described with this much of its surroundings, relative to its own size, because
# the stored windows that it will be compared with were described with theirs.
CONTEXT = 0.5


def split(image: Image) -> "tuple[Source, Box | None]":
    if isinstance(image, Hit):
        return image.path, image.box
    if isinstance(image, Entry):
        return image.path, None
    if not isinstance(image, Region):
        return image, None
    try:
        box = Box(*(round(number) for number in image.box))
    except (TypeError, ValueError, OverflowError):
        raise UsageError(f"A box is (x, y, width, height); got {image.box!r}.") from None
    return split(image.image)[0], box


def paths_of(images: list[Image]) -> list[Path]:
    """Where the images that are files lie: as given, and with the folder's links resolved."""
    sources = [source for source, _ in map(split, images) if isinstance(source, str | os.PathLike)]
    given = [Path(os.path.abspath(Path(source).expanduser())) for source in sources]
    return [*given, *(path.parent.resolve() / path.name for path in given)]


def find_entry(source: "Source", catalog: Catalog) -> Entry | None:
    """The indexed file with these very bytes, or the one that is offline at this path."""
    if isinstance(source, bytes):
        content = catalog.content_with(digest_of(io.BytesIO(source)))
    elif paths := paths_of([source]):
        given = paths[0]
        stamp = Stamp.of(given.stat()) if os.path.isfile(given) else None
        for path in paths:
            if entry := catalog.entry_at(path, stamp):
                return entry
        content = None
        if stamp:
            with suppress(OSError), given.open("rb") as file:
                content = catalog.content_with(digest_of(file))
    else:
        return None
    return next(iter(catalog.entries_of([content], None)[content]), None) if content else None


def load_picture(image: Image, catalog: Catalog, area: int | None = WORKING_AREA) -> Picture:
    """The whole image behind ``image``. An indexed file that is offline gives its thumbnail."""
    from lookalike.images.decode import decode

    source = split(image)[0]
    try:
        return decode(source, area)
    except UnreadableImageError:
        if entry := find_entry(source, catalog):
            return catalog.miniature(entry)
        raise


def load_region(image: Image, catalog: Catalog, box: Box, area: int) -> Picture:
    """The whole image, with enough pixels to give the box about ``area`` of them."""
    picture = load_picture(image, catalog, area)
    share = box.inside(picture.width, picture.height).area / picture.box.area
    is_complete = picture.pixels.shape[:2] == (picture.height, picture.width)
    return picture if is_complete else load_picture(image, catalog, round(area / share))


def example_of(image: Image, corpus: Corpus) -> Example:
    source, box = split(image)
    entry = find_entry(source, corpus.catalog)
    if entry and corpus.whole.images_of(np.array(entry.id)):
        return stored_example(entry, box, corpus)
    picture = load_picture(source, corpus.catalog)
    features, leaves = corpus.describer.features(picture.pixels)
    whole = Example(features, leaves, WHOLE.features(leaves), (picture.width, picture.height))
    if not box:
        return whole
    return _narrowed(
        whole, source, box.inside(*whole.size), leaves, np.array([picture.box]), corpus
    )


def stored_example(entry: Entry, box: Box | None, corpus: Corpus) -> Example:
    view = corpus.whole.images_of(np.array([entry.id]))
    leaves, _ = corpus.leaves(view)
    size = entry.width, entry.height
    whole = Example(corpus.file.read(view), leaves, WHOLE.features(leaves), size, content=entry.id)
    if not box:
        return whole
    box = box.inside(*size)
    views = np.array(corpus.catalog.views_under(entry.id, corpus.file.tile, box))
    return _narrowed(whole, entry.path, box, *corpus.leaves(views), corpus)


def _narrowed(
    whole: Example, source: "Source", box: Box, leaves: Features, frames: Array, corpus: Corpus
) -> Example:
    """The example for a box: the window of these views that fits it, or else a fresh one."""
    fit = overlaps(RECTANGLES.boxes(frames), box)
    cells = int(RECTANGLES.sizes[fit.argmax() % len(RECTANGLES)])
    if fit.max() < GOOD_OVERLAP:
        around = box.widened(CONTEXT).inside(*whole.size)
        picture = load_region(source, corpus.catalog, around, WORKING_AREA).crop(around)
        leaves = corpus.describer.features(picture.reduced().pixels)[1]
        fit = overlaps(RECTANGLES.boxes(np.array([around])), box)
    view, window = divmod(int(fit.argmax()), len(RECTANGLES))
    return replace(
        whole, window=RECTANGLES.features(leaves[[view]])[[window]], box=box, cells=cells
    )
