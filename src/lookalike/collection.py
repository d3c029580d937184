"""The public face of the library. The command line and the HTTP API are thin layers over it.

Matching and evaluation are imported by the methods that use them, so that no other command waits.
"""

import copy
import io
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, Unpack, overload

import numpy as np

from lookalike.arrays import Array
from lookalike.categories.labelling import Labeller
from lookalike.descriptors.choosing import ModelChoice, checked_model
from lookalike.errors import UsageError, explaining_os_errors
from lookalike.evaluation.results import Evaluation
from lookalike.images.picture import WORKING_AREA, Picture
from lookalike.indexing.added import describe_added
from lookalike.indexing.update import Options, update
from lookalike.indexing.watch import changes
from lookalike.matching.requests import Action, Request
from lookalike.progress import OnProgress, ignore
from lookalike.results import (
    Answers,
    Cluster,
    Entry,
    Failure,
    Finding,
    Group,
    Hits,
    Label,
    Labels,
    Memberships,
    Quality,
    Report,
    SpareFile,
    SpareFiles,
    Status,
)
from lookalike.search.examples import example_of
from lookalike.search.methods import METHODS, rank, suggest
from lookalike.search.query import Query, Ranking, best_files
from lookalike.search.references import Image, Reference
from lookalike.store.filter import Filter, FilterOptions
from lookalike.store.index import Index, Location, when_free
from lookalike.store.roots import relocate
from lookalike.system import PathLike, absolute, canonical
from lookalike.vectors.added import for_pictures
from lookalike.vectors.corpus import Corpus
from lookalike.vectors.spaces import image_index, prepare

if TYPE_CHECKING:
    from lookalike.categories.exchange import Export
    from lookalike.categories.ranking import CategorySearch
    from lookalike.categories.store import CategoryStore

type Images = Image | Iterable[Image]


def _opened[**P, T](
    method: Callable[Concatenate[Collection, P], T],
) -> Callable[Concatenate[Collection, P], T]:
    """Run a method on the index as it is now, whatever has happened to it since the last one."""

    @wraps(method)
    def opened(self: Collection, /, *args: P.args, **options: P.kwargs) -> T:
        self._location = self._location.current()
        with explaining_os_errors(), self._index.opened():
            return method(self, *args, **options)

    return opened


@dataclass
class _Loaded:
    """What a collection and its parts keep in memory."""

    corpus: Corpus | None = None
    categories: CategoryStore | None = None


class Collection:
    """The images in a folder. A subfolder of an indexed folder shares its index, as a filter.

    ``index`` is where to keep the index, if not in the user's data folder. ``model`` is a name,
    an ONNX file or a `Model`. It takes effect at the next `update`; without it, the index keeps
    the model that it has.
    """

    def __init__(
        self, folder: PathLike, *, index: PathLike | None = None, model: ModelChoice | None = None
    ) -> None:
        self._model = None if model is None else checked_model(model)
        with explaining_os_errors():
            self._location = Location.find(absolute(folder), canonical(index) if index else None)
            self._location.check()
        self._loaded = _Loaded()

    def __repr__(self) -> str:
        return f"Collection({str(self.folder)!r})"

    @property
    def folder(self) -> Path:
        return self._location.folder

    # Indexing

    def update(
        self,
        *,
        add: PathLike | Iterable[PathLike] = (),
        tile: int | None = None,
        exclude: str | Iterable[str] | None = None,
        words: bool | None = None,
        descriptors: str | Iterable[str] | None = None,
        resume: bool = True,
        workers: int | None = None,
        device: str = "auto",
        forget_offline: bool = False,
        cluster: str | None = None,
        wait: bool = False,
        progress: OnProgress = ignore,
    ) -> Report:
        """Bring the index up to date. It remembers the first five options.

        Without ``resume``, it does not finish adding ``words`` if that would take long.
        """
        globs = None if exclude is None else [str(each) for each in _listed(exclude)]
        folders = [canonical(folder) for folder in _listed(add)]
        options = Options(self._model, folders, tile, globs, workers, forget_offline, cluster)
        names = None if descriptors is None else _listed(descriptors)
        options = replace(options, words=words, descriptors=names, device=device)
        report = when_free(partial(self._update, options, progress), progress if wait else None)
        with explaining_os_errors():
            if describe_added(self._index, options, report, progress, resume=resume):
                self._prepare(progress)
        return report

    @_opened
    def _prepare(self, progress: OnProgress) -> None:
        prepare(self._corpus.whole, progress)

    @_opened
    def _update(self, options: Options, progress: OnProgress) -> Report:
        with self._index.updating() as known:
            before = self._index.catalog.state
            report = update(self._location, known, options, progress)
            if self._index.catalog.state != before:
                prepare(self._corpus.whole, progress)
        return report

    def watch(self, *, stop: threading.Event | None = None, **options: Any) -> Iterator[Report]:
        """`update` now and after every change on the disk, until ``stop`` is set."""
        yield self.update(**options)
        for _ in changes(lambda: self.status().roots, self._index.folder, stop):
            yield self.update(**{**options, "forget_offline": False, "wait": True})

    def wait(self, *, progress: OnProgress = ignore) -> None:
        """Wait while another update has the index half filled; fail if one has left it so."""
        if not self.is_new:
            when_free(self._index.check_complete, progress)

    @_opened
    def relocate(self, new_folder: PathLike) -> None:
        """Follow this folder to where it has been moved. Nothing is described again."""
        relocate(self._location, new := canonical(new_folder))
        self._location = replace(self._location, folder=new)

    @_opened
    def status(self, **filters: Unpack[FilterOptions]) -> Status:
        """What the index holds. It never looks at the images."""
        return self._index.status(self._filter(**filters))

    @property
    @_opened
    def is_new(self) -> bool:
        """Whether it has never been updated."""
        return not self._index.catalog.settings.roots

    @property
    @_opened
    def reads_text(self) -> bool:
        """Whether it can be searched by words after the next update."""
        return self._index.catalog.settings.would_read_text(self._model)

    @_opened
    def failures(self) -> list[Failure]:
        return self._index.catalog.failures(self._filter())

    # Browsing

    @_opened
    def entries(
        self, offset: int = 0, limit: int | None = None, **filters: Unpack[FilterOptions]
    ) -> list[Entry]:
        """The indexed files, in order of path."""
        catalog = self._index.catalog
        firsts = catalog.entries(self._filter(**filters), offset, limit)
        return [entry for _, entry in catalog.covers(firsts)]

    def entry(self, image_id: int) -> Entry | None:
        return next(iter(self.files(image_id)), None)

    @_opened
    def files(self, image_id: int) -> list[Entry]:
        """The identical files that have this id, those that are online first."""
        item = self._index.catalog.find_id(int(image_id))
        return self._corpus.entries_of([item])[item]

    @_opened
    def has_changed(self, entry: Entry) -> bool:
        """Whether its file has been overwritten since it was indexed."""
        return self._corpus.find(entry.path, entry.frame or 0) != self._corpus.find(entry)

    @_opened
    def frames(self, image: Image) -> list[Entry]:
        """The indexed pages or frames of an image's file, in order."""
        reference, corpus = Reference.to(image), self._corpus
        frames = corpus.frames_of(replace(reference, frame=None, time=None).item(corpus))
        files = corpus.entries_of(each.item for each in frames).values()
        return [min(own, key=lambda e: e.path not in reference.paths) for own in files if own]

    @_opened
    def subfolders(self) -> list[Path]:
        scope = self._index.catalog.settings.scope_of(self.folder)
        return (
            [self.folder / name for name in self._index.catalog.subfolders(scope)] if scope else []
        )

    @_opened
    def within(self, folder: PathLike) -> Collection:
        """The part of this collection under one of its roots or subfolders."""
        part = copy.copy(self)
        part._location = self._location.part(folder)
        return part

    @_opened
    def beside(self, folder: PathLike) -> Collection:
        """Another folder's collection, ready to be compared with this one."""
        if self._index.catalog.settings.scope_of(canonical(folder)):
            (part := self.within(canonical(folder)))._location.check()
            return part
        other = Collection(folder)
        other._model = self._index.catalog.settings.model if other.is_new else None
        return other

    @_opened
    def thumbnail(self, entry: Entry) -> bytes | None:
        """As JPEG."""
        return self._index.catalog.thumbnail(self._index.catalog.find_id(entry.id))

    @_opened
    def picture(self, image: Image, area: int | None = WORKING_AREA) -> Picture:
        """Upright sRGB pixels, about ``area`` of them; for an offline image, its thumbnail's."""
        return Reference.to(image).picture(self._corpus, area)

    # Searching

    @overload
    def search(self, images: Images = (), *, each: None = None, **options: Any) -> Hits: ...
    @overload
    def search(self, *, each: Images, **options: Any) -> Answers: ...
    @_opened  # type: ignore[misc]
    def search(
        self,
        images: Images = (),
        *,
        each: Images | None = None,
        text: str | None = None,
        unlike: Images = (),
        category: str | None = None,
        by: str = "all",
        method: str = "auto",
        pattern: bool = False,
        top: int = 20,
        min_score: float | None = None,
        progress: OnProgress = ignore,
        **filters: Unpack[FilterOptions],
    ) -> Hits | Answers:
        """The images most like the examples, words or category, and least like ``unlike``.

        An example is a path, bytes, a PIL image, an array, a `Frame`, `Region`, `Hit` or vector.
        ``each`` takes examples and folders of them instead, and gives an `Answer` for each.
        """
        corpus, like, unlike = self._where(**filters), _listed(images), _listed(unlike)
        options = {"text": text, "by": by, "method": method, "top": top, "pattern": pattern}

        def ranked(query: Query) -> Ranking:
            if category is None:
                return rank(query, corpus)
            return self._by_category(category, query, corpus).rank()

        def hits(*examples: Image) -> Hits:
            query = self._query(corpus, examples, unlike, **options)
            return best_files(ranked, query, corpus, examples, min_score)

        if each is None:
            return hits(*like)
        if like or category is not None:
            raise UsageError("each takes neither other examples nor a category.")
        from lookalike.search.each import search_each

        return search_each(_listed(each), hits, corpus, progress)

    @_opened
    def suggest(
        self,
        images: Images = (),
        *,
        text: str | None = None,
        unlike: Images = (),
        category: str | None = None,
        by: str = "all",
        top: int = 10,
        **filters: Unpack[FilterOptions],
    ) -> Hits:
        """The images that it would help this search most to have marked right or wrong."""
        corpus = self._where(**filters)
        query = self._query(corpus, images, unlike, text=text, by=by, top=top)
        if category is None:
            return suggest(query, rank(query, corpus), top, corpus).questions(corpus)
        return self._by_category(category, query, corpus).suggest().questions(corpus)

    @_opened
    def locate(self, image: Image, *, top: int = 20, **filters: Unpack[FilterOptions]) -> Hits:
        """The images that contain this picture, or are cut from it, each with its box."""
        from lookalike.matching.locate import locate

        return locate(image, self._where(**filters), top)

    def duplicates(
        self,
        *,
        against: Collection | PathLike | None = None,
        kind: str | Iterable[str] = (),
        keep: PathLike | Iterable[PathLike] = (),
        distinct: Sequence[Image] | None = None,
        undo: bool = False,
        sheet: PathLike | None = None,
        progress: OnProgress = ignore,
        **filters: Unpack[FilterOptions],
    ) -> list[Group]:
        """Groups of files that show one picture, the likeliest original first.

        With ``against``, only the groups that span both folders. A path is indexed first.
        ``distinct`` dismisses a pair of images for good, or with ``undo`` takes that back.
        """
        from lookalike.matching.duplicates import find_duplicates, mark_distinct, save_groups_sheet

        request, sides = Request.of(_listed(kind), _listed(keep)), self._sides(against, progress)
        # Only now, since a parent may have deleted this index, which Windows refuses if it is open.
        with explaining_os_errors(), self._index.opened():
            corpora = [side._where(**filters) for side in sides]
            if distinct is not None or undo:
                mark_distinct(_listed(distinct or ()), corpora, self._index.labels, undo=undo)
            stores = [side._index.labels for side in sides]
            groups = find_duplicates(corpora, stores, request, progress).groups
            if sheet is not None:
                save_groups_sheet(groups, corpora, absolute(sheet))
        return groups

    def _sides(
        self, against: Collection | PathLike | None, progress: OnProgress
    ) -> list[Collection]:
        """A folder that lies in the other comes second."""
        if against is not None and not isinstance(against, Collection):
            against = self.beside(against)
            against.update(resume=False, progress=progress)
        self._location = self._location.current()  # A parent may have just taken this index over.
        if against is None:
            return [self]
        if against.folder == self.folder:
            raise UsageError("--against names the folder itself. Leave it out to look within one.")
        if against.status().index == self._index.folder:
            against = self.within(against.folder)  # Or a root would stand for all roots.
        return sorted([self, against], key=lambda side: side.folder not in self.folder.parents)

    def dedupe(
        self,
        *,
        keep: PathLike | Iterable[PathLike] = (),
        move_to: PathLike | None = None,
        trash: bool = False,
        undo: PathLike | None = None,
        only: Iterable[SpareFile] | None = None,
        progress: OnProgress = ignore,
    ) -> SpareFiles:
        """The spares of identical files and proved copies. Only an action moves them.

        ``only`` takes rows of an earlier plan, and leaves every other file alone.
        """
        action = Action(move_to, trash, undo)
        spares = self._dedupe(_listed(keep), action, only, progress)
        if spares and action.moves_files and not self.is_new:
            self.update(resume=False, wait=True, progress=progress)
        return spares

    @_opened
    def _dedupe(
        self,
        keep: list[PathLike],
        action: Action,
        only: Iterable[SpareFile] | None,
        progress: OnProgress,
    ) -> SpareFiles:
        from lookalike.matching.dedupe import dedupe

        folders = [self.folder, *self._index.catalog.settings.paths]
        return dedupe(self._corpus, self._index.labels, folders, keep, action, progress, only)

    @_opened
    def vectors(self, *, by: str = "all") -> tuple[list[Path], Array]:
        """Each file's path and unit vector. Their dot products are the scores of ``nearest``."""
        files = list((corpus := self._corpus).entries())
        items = np.array([item for item, _ in files], int)
        index = image_index(for_pictures(corpus, by), by)
        return [entry.path for _, entry in files], index.vectors(items)

    # Exploring

    @_opened
    def clusters(
        self,
        *,
        count: int | None = None,
        split: Images | None = None,
        sheet: PathLike | None = None,
        progress: OnProgress = ignore,
        **filters: Unpack[FilterOptions],
    ) -> list[Cluster]:
        """The files by subject, the largest cluster first. ``split`` divides one, or any images."""
        from lookalike.analysis.clusters import find_clusters

        images = None if split is None else _listed(split)
        clusters = find_clusters(self._where(**filters), count, images, progress)
        if sheet is not None:
            self.save_clusters(clusters, sheet)
        return clusters

    @_opened
    def save_clusters(self, clusters: list[Cluster], sheet: PathLike) -> None:
        """Write a contact sheet with a row for each cluster."""
        from lookalike.analysis.clusters import save_clusters_sheet

        save_clusters_sheet(clusters, self._corpus, absolute(sheet))

    @_opened
    def sample(
        self, count: int, *, progress: OnProgress = ignore, **filters: Unpack[FilterOptions]
    ) -> Hits:
        """A varied subset without duplicates. A score is the share that an image stands for."""
        from lookalike.analysis.sample import pick_sample

        return pick_sample(self._where(**filters), count, progress)

    @_opened
    def audit(
        self,
        *,
        issue: str | Iterable[str] = (),
        report: PathLike | None = None,
        progress: OnProgress = ignore,
        **filters: Unpack[FilterOptions],
    ) -> list[Finding]:
        """What is wrong with the files, by issue and the worst first. ``report`` is a folder."""
        from lookalike.analysis.audit import audit
        from lookalike.analysis.report import Page

        corpus, page = self._where(**filters), None if report is None else Page(absolute(report))
        findings = audit(corpus, self._index.labels, _listed(issue), progress)
        if page:
            page.write(findings, corpus, self.folder)
        return findings

    # Labels and categories

    @_opened
    def label(
        self,
        category: str | None = None,
        images: Images = (),
        *,
        unlike: Images = (),
        from_folders: bool = False,
        from_csv: PathLike | None = None,
        from_coco: PathLike | None = None,
        from_yolo: PathLike | None = None,
        from_voc: PathLike | None = None,
        skip_missing: bool = False,
    ) -> Labels:
        """Record that images or regions belong to a category, or do not. All are saved or none."""
        given = {"csv": from_csv, "coco": from_coco, "yolo": from_yolo, "voc": from_voc}
        files = {form: absolute(path) for form, path in given.items() if path is not None}
        sides = _listed(images), _listed(unlike)
        return self._labeller.add(category, *sides, from_folders, files, skip_missing)

    def export_labels(
        self,
        *,
        format: str = "coco",  # noqa: A002
        category: str | None = None,
        **filters: Unpack[FilterOptions],
    ) -> "Export":  # noqa: UP037 (`inspect.signature` would look the name up)
        """The right labels as COCO, YOLO or Pascal VOC files, ready to ``save`` in a folder."""
        from lookalike.categories.exchange import Export

        return Export.of(self.labels(category, **filters), format, self.folder)

    @_opened
    def labels(self, category: str | None = None, **filters: Unpack[FilterOptions]) -> list[Label]:
        """Each label under every file that holds its picture, and without filters the orphans."""
        labeller = Labeller(self._index.labels, self._where(**filters), self.folder)
        labels = labeller.shown(labeller.stored(category))
        return [label for label in labels if not (label.orphaned and any(filters.values()))]

    @_opened
    def remove_labels(self, category: str, images: Images | None = None) -> list[Label]:
        """Remove a category's labels on these images or regions, or all of them."""
        return self._labeller.remove(category, None if images is None else _listed(images))

    @_opened
    def rename_category(self, old: str, new: str) -> None:
        self._index.labels.rename(old, new)

    @_opened
    def back_up_labels(self, file: PathLike) -> None:
        """Write the whole index's labels and dismissed pairs to a file, for `restore_labels`."""
        self._index.labels.save_as(absolute(file))

    @_opened
    def restore_labels(self, file: PathLike) -> None:
        """Replace the whole index's labels and dismissed pairs with those of a backup."""
        self._corpus.require_index()
        self._index.labels.restore(absolute(file))

    @_opened
    def train(
        self, *, kernel: str | None = None, by: str = "all", export: PathLike | None = None
    ) -> list[Quality]:
        """Train the categories, or with a ``kernel`` the paper's SVM, and return their figures."""
        file = canonical(export) if export else None
        return self._categories.train(self._corpus, kernel=kernel, by=by, export=file)

    @_opened
    def qualities(self) -> list[Quality]:
        """Each category's precision and recall, where its labels or a spot check support them."""
        return self._categories.qualities(self._corpus)

    @_opened
    def spot_check(
        self, category: str, *, count: int = 60, seed: int | None = None, again: bool = False
    ) -> Hits:
        """The images of a random sample that need a label. Then `qualities` has the figures."""
        whole = self._corpus.whole
        left = self._categories.spot_check(category, whole, count=count, seed=seed, again=again)
        return left.questions(whole)

    @_opened
    def classify(
        self,
        *,
        using: PathLike | None = None,
        category: str | None = None,
        min_score: float = 0.5,
        progress: OnProgress = ignore,
        **filters: Unpack[FilterOptions],
    ) -> Memberships:
        """For each file, the categories that fit it, with a row for each box, or one with None.

        With ``category``, only that one's members, the surest first.
        """
        file = absolute(using) if using else None
        return self._categories.classify(
            self._where(**filters),
            using=file,
            only=category,
            min_score=min_score,
            progress=progress,
        )

    @_opened
    def evaluate(
        self,
        *,
        method: str | Sequence[str] = tuple(METHODS),
        by: str | Sequence[str] = "all",
        labels: bool = False,
        kernel: str = "gaussian",
        splits: int = 3,
        seed: int = 0,
        feedback: bool = False,
        report: PathLike | None = None,
        progress: OnProgress = ignore,
    ) -> Evaluation:
        """Measure retrieval, with the subfolders as classes.

        The stored labels serve instead if ``labels`` is set, or if there are no subfolders.
        """
        from lookalike.evaluation.protocol import evaluate

        return evaluate(
            self._corpus,
            (not labels and self._labeller.on_folders()) or self._labeller.stored(),
            methods=_listed(method),
            by=_listed(by),
            kernel=kernel,
            splits=splits,
            seed=seed,
            feedback=feedback,
            report=absolute(report) if report else None,
            progress=progress,
        )

    @property
    def _index(self) -> Index:
        return self._location.index

    def _filter(self, **filters: Unpack[FilterOptions]) -> Filter:
        return Filter.of(self._location.scope(self._index.catalog.settings), **filters)

    @property
    def _corpus(self) -> Corpus:
        return self._where()

    def _where(self, **filters: Unpack[FilterOptions]) -> Corpus:
        if (whole := self._loaded.corpus) is None or not whole.is_current(self._index):
            whole = self._loaded.corpus = Corpus(self._index, whole)
        return whole.where(self._filter(**filters))

    @property
    def _categories(self) -> CategoryStore:
        from lookalike.categories.store import CategoryStore

        if not (store := self._loaded.categories) or store.labels is not self._index.labels:
            store = self._loaded.categories = CategoryStore(self._index.labels, self._index.folder)
        return store

    @property
    def _labeller(self) -> Labeller:
        return Labeller(self._index.labels, self._corpus, self.folder)

    def _by_category(self, name: str, query: Query, corpus: Corpus) -> CategorySearch:
        from lookalike.categories.ranking import CategorySearch

        return CategorySearch(self._categories, name, query, corpus)

    def _query(self, corpus: Corpus, like: Images, unlike: Images, **options: Any) -> Query:
        right, wrong = (
            [example_of(image, corpus) for image in _listed(side)] for side in (like, unlike)
        )
        by = options["by"]
        return Query(
            right, wrong, classes=lambda: self._categories.for_retrieval(corpus, by), **options
        )


def _listed(items: Any) -> list[Any]:
    """One thing or several, as a list. Text, bytes, open files and pixel arrays are one thing."""
    is_pixels = isinstance(items, np.ndarray) and items.dtype.kind in "biuf" and items.size
    is_one = (
        is_pixels or isinstance(items, str | bytes | io.IOBase) or not isinstance(items, Iterable)
    )
    return [items] if is_one else list(items)
