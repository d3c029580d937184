"""The items that a query ranks. It is all that the folders after this one see of the catalog."""

import copy
import io
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, reduce, wraps
from pathlib import Path
from typing import Any, Concatenate

import numpy as np

from lookalike.arrays import Array
from lookalike.descriptors.cards import Card
from lookalike.descriptors.describer import Describer
from lookalike.descriptors.features import Features
from lookalike.errors import IncompleteError, LookalikeError, UnreadableImageError
from lookalike.images.box import Box
from lookalike.images.files import Stamp, digest_of, open_file
from lookalike.images.miniatures import as_planes
from lookalike.images.picture import Metadata
from lookalike.results import Entry, Failure
from lookalike.store.catalog import IndexedFrame, Item
from lookalike.store.columns import Columns
from lookalike.store.filter import EVERYTHING, Filter
from lookalike.store.index import Index
from lookalike.store.vector_file import VectorFile
from lookalike.vectors.scaling import Selection

KEPT_FILTERS = 4


class Corpus:
    """A collection, or a part of it, at one state of its index.

    ``items`` are ids of whole views. ``views`` are those and their tiles. Both come in an order
    that is unrelated to their looks, so the first ones are a random sample.
    """

    def __init__(self, index: Index, earlier: Corpus | None = None) -> None:
        """It takes over the FAISS indexes that an ``earlier`` state has loaded."""
        self.ann_indexes: dict[str, Any] = earlier.ann_indexes if earlier is not None else {}
        self._index, self._catalog = index, index.catalog
        settings = index.catalog.settings
        self.describer, self.tile, self._exists = (
            settings.describer,
            settings.tile,
            bool(settings.roots),
        )
        self.added, self._added_files = settings.added, list[VectorFile]()
        self.state = index.catalog.state if self._exists else 0
        self.whole, self.filter = self, EVERYTHING
        self.thumbnail, self.miniature = self._catalog.thumbnail, self._catalog.miniature
        self._lock, self._opened = threading.Lock(), list[VectorFile]()
        self._parts: dict[Filter, Corpus] = {}
        self._memo: dict[object, Any] = {}
        self._kept_entries: dict[int, list[Entry]] | None = None

    def __len__(self) -> int:
        return len(self.items)

    def is_current(self, index: Index) -> bool:
        is_damaged = any(file.is_damaged for file in self._opened)
        return (
            index is self._index
            and not is_damaged
            and index.catalog.exists
            and index.catalog.state == self.state
        )

    def require_index(self) -> None:
        if not self._exists:
            raise LookalikeError(
                "This folder has no index yet. Run lookalike index FOLDER, or Collection.update()."
            )

    def require_complete(self) -> None:
        """For work that takes the whole collection as its input."""
        self.require_index()
        if not self._catalog.is_complete:
            raise IncompleteError(
                "The index lacks images until an update finishes. Try again after that."
            )

    def where(self, chosen: Filter) -> Corpus:
        """The part of the collection that a filter chooses. Its scores are those of the whole."""
        with self._lock:
            if chosen != EVERYTHING and chosen not in self._parts:
                if len(self._parts) >= KEPT_FILTERS:
                    del self._parts[next(iter(self._parts))]
                self._parts[chosen] = self._part(chosen)
            return self._parts.get(chosen, self)

    def only(self, items: Array) -> Corpus:
        part = self._part(self.filter)
        part._views = self._views[np.isin(self.items_of(self._views), items, kind="table")]
        return part

    def adding(self, card: Card) -> Corpus:
        """With the features of one of the index's `added`, and only the items that have them."""
        if card not in self._memo:
            if self is self.whole:
                beside = copy.copy(self._index)
                beside.derived = self.derived / card.id
                self._opened.append(file := VectorFile(beside, Describer(None, (card,)), 0))
                part = self.only(file.snapshot.views)
                part.whole, part._added_files = part, [*self._added_files, file]
                part.describer = self.describer.adding(card)
            else:
                part = self.whole.adding(card).only(self.items)
                part.filter = self.filter
            self._memo[card] = part
        return self._memo[card]

    def _part(self, chosen: Filter) -> Corpus:
        part = copy.copy(self)
        for name in "_views", "_contents", "items", "views", "video_items", "_has":
            vars(part).pop(name, None)
        part.filter, part._memo, part._kept_entries = chosen, {}, None
        return part

    @property
    def _file(self) -> VectorFile:
        self.require_index()
        if not self._opened:
            with self._lock:
                self._opened[:] = self._opened or [
                    VectorFile(self._index, self.describer, self.tile)
                ]
        return self._opened[0]

    @cached_property
    def _views(self) -> Array:
        views = self._file.snapshot.views
        if self.filter == EVERYTHING:
            return views
        chosen = self.whole._columns.contents(self.filter)
        is_chosen = np.zeros(
            max(chosen.max(initial=0), self.whole._contents.max(initial=0)) + 1, bool
        )
        is_chosen[chosen] = True
        return views.compress(is_chosen.take(self.whole._contents))

    @cached_property
    def _contents(self) -> Array:
        return self._file.snapshot.content[self._views]

    @cached_property
    def _columns(self) -> Columns:
        return Columns(self._catalog, self.derived)

    @cached_property
    def items(self) -> Array:
        return self._views[self.items_of(self._views) == self._views] if self.tile else self._views

    @cached_property
    def views(self) -> Array:
        if self.tile and len(tiles := self._views[self.items_of(self._views) != self._views]):
            return np.random.default_rng(0).permutation(np.concatenate([self.items, tiles]))
        return self.items

    @cached_property
    def video_items(self) -> Array:
        items = self._catalog.video_items()
        return items[self.has(items)]

    @cached_property
    def _has(self) -> Array:
        table = np.zeros(len(self._file.snapshot.item) + 1, bool)
        table[self.items] = True
        return table

    def has(self, items: Array | int) -> Array:
        return self._has[np.minimum(items, len(self._has) - 1)]

    def items_of(self, views: Array) -> Array:
        return self._file.snapshot.item[views]

    def contents_of(self, items: Array) -> Array:
        """A number that the frames of one file share."""
        return self._file.snapshot.content[items]

    def in_order(self, items: Array) -> Array:
        """In the order of `items`, which is the same in any index of the same files."""
        return items[np.argsort(self._file.snapshot.rank[items], kind="stable")]

    @property
    def derived(self) -> Path:
        """For files that hold while views keep their ids. It may be deleted at any time."""
        return self._file.folder

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Keeps the databases open, for a thread that is about to read much."""
        with self._catalog.database, self._catalog.thumbnails:
            yield

    # Descriptions

    def selection(self, by: str, *, leaves: bool = False) -> Selection:
        return Selection.of(self.describer.descriptors, by, leaves=leaves)

    def features(self, views: Array) -> Features:
        added = (file.read(views) for file in self._added_files)
        return reduce(Features.__or__, added, self._file.read(views))

    def leaves(self, views: Array) -> Features:
        values, having = (
            self._catalog.values,
            (d for d in self.describer.descriptors if d.leaf_groups),
        )
        return Features({d.id: values(views, d, leaves=True)[0] for d in having})

    def boxes(self, views: Array) -> Array:
        """Shape ``(views, 4)``: where each lies in its item."""
        return self._catalog.boxes(views)

    def views_under(self, item: int, box: Box) -> Array:
        return self._catalog.views_under(item, self.tile, box)

    def tiny_images(self, items: Array) -> Array:
        rows = self._catalog.columns(items, "ifnull(tiny_image, zeroblob(256))")
        return as_planes(b"".join(plane for (plane,) in rows))

    def identities(self, items: Array) -> list[Item]:
        return self._catalog.items(items)

    def metadata(self, items: Array) -> list[Metadata]:
        columns = "ifnull(frames, 1), taken, camera, instance"
        return [Metadata(*row) for row in self._catalog.columns(items, columns)]

    def repeated(self) -> Array:
        """The first items of the contents that several files have."""
        return self._catalog.repeated(self.filter)

    # Files

    def frames_by_file(self) -> Iterator[list[tuple[int, Entry]]]:
        """For each file in order of path, its items."""
        has, frames = self._has.tolist(), list[tuple[int, Entry]]()
        for item, entry in self._catalog.entries(self.filter, every_frame=True):
            if frames and not entry.frame:
                yield frames
                frames = []
            if item < len(has) and has[item]:
                frames.append((item, entry))
        if frames:
            yield frames

    def entries(self) -> Iterator[tuple[int, Entry]]:
        """The files in order of path, each with its first item, or a video with its cover."""
        return self._catalog.covers(frames[0] for frames in self.frames_by_file())

    def frames_of(self, item: int) -> list[IndexedFrame]:
        """Those of the item's file, in order."""
        return self._catalog.frames_of(item)

    def cover(self, item: int) -> int:
        return self._catalog.cover(item)

    def namesakes(self, path: Path) -> list[tuple[int, Entry]]:
        """The other files that differ from this one only in their suffix."""
        return self._catalog.namesakes(path, self.filter)

    def entries_of(self, items: Iterable[int]) -> dict[int, list[Entry]]:
        """Each item's files, those that are online first."""
        if (kept := self._kept_entries) is None:
            return self._catalog.entries_of(items, self.filter)
        if lacking := set(items := list(map(int, items))).difference(kept):
            kept |= self._catalog.entries_of(lacking, self.filter)
        return {item: kept[item] for item in items}

    @contextmanager
    def keeping_entries(self) -> Iterator[None]:
        """For a run of queries, whose hits recur. Each item's files are then read once."""
        self._kept_entries = {}
        try:
            yield
        finally:
            self._kept_entries = None

    def failures(self) -> list[Failure]:
        return self._catalog.failures(self.filter)

    def find(self, source: bytes | Path | Entry | Item, frame: int = 0) -> int:
        """The item with these very bytes, or the one that is offline at this path; otherwise 0."""
        if not self._exists:
            return 0
        if isinstance(source, Entry):
            return self._catalog.find_id(source.id) or self.find(source.path, frame)
        if isinstance(source, Item):
            return self._catalog.find(source)
        if isinstance(source, bytes):
            return self._catalog.find(Item(digest_of(io.BytesIO(source)), frame))
        stamp = Stamp.at(source) if os.path.isfile(source) else None
        for path in spellings(source):
            if item := self._catalog.find_at(path, frame, stamp):
                return item
        if stamp:
            with suppress(OSError, UnreadableImageError), open_file(source) as file:
                return self._catalog.find(Item(digest_of(file), frame))
        return 0


def spellings(path: Path) -> list[Path]:
    """A file's absolute path: as given, and with the links of its folder resolved."""
    return [Path(os.path.normpath(path)), Path(os.path.realpath(path.parent), path.name)]


def per_corpus[**P, T](
    make: Callable[Concatenate[Corpus, P], T],
) -> Callable[Concatenate[Corpus, P], T]:
    """Like `functools.cache`, but each result is freed with its corpus."""

    @wraps(make)
    def remembered(corpus: Corpus, /, *args: P.args, **options: P.kwargs) -> T:
        if (key := (make, *args, *options.items())) not in corpus._memo:
            corpus._memo[key] = make(corpus, *args, **options)
        return corpus._memo[key]

    return remembered
