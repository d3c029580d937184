"""The public face of the library. The command line and the HTTP API are thin layers over it."""

from __future__ import annotations

import copy
import io
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import cached_property, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeAlias, TypeVar

from lookalike.arrays import Array
from lookalike.descriptors.describer import Describer
from lookalike.errors import BusyError, LookalikeError, UsageError
from lookalike.images.picture import WORKING_AREA, Picture
from lookalike.progress import OnProgress, ignore
from lookalike.retrieval.ranking import rank, suggest
from lookalike.search import examples
from lookalike.search.corpora import Corpora
from lookalike.search.corpus import Corpus
from lookalike.search.examples import Image
from lookalike.search.hits import Hits, Ranking
from lookalike.search.images import ImageFinder
from lookalike.search.query import METHODS, Query
from lookalike.store.index import Index, Status
from lookalike.store.labels import Label
from lookalike.store.records import Entry, Failure, Report, Scope
from lookalike.store.vectors import DamagedError

if TYPE_CHECKING:
    from lookalike.evaluation.results import Evaluation
    from lookalike.learning.classifier import Quality
    from lookalike.learning.membership import Membership
    from lookalike.learning.teacher import Teacher
    from lookalike.retrieval.duplicates import Group

PathLike: TypeAlias = "str | os.PathLike[str]"
Images: TypeAlias = "Image | Sequence[Image]"
P = ParamSpec("P")
T = TypeVar("T")


def _mending(
    method: Callable[Concatenate[Collection, P], T],
) -> Callable[Concatenate[Collection, P], T]:
    """If a derived file turns out to be damaged, make it again and start over."""

    @wraps(method)
    def mended(self: Collection, /, *args: P.args, **options: P.kwargs) -> T:
        try:
            return method(self, *args, **options)
        except DamagedError:
            self._corpora.discard()
            return method(self, *args, **options)

    return mended


class Collection:
    """The images in a folder. A subfolder of an indexed folder shares its index, as a filter.

    ``index`` is where to keep the index, if not in the user's data folder. ``model`` takes effect
    at the next `update`; without it, the index keeps the model that it has.
    """

    def __init__(
        self, folder: PathLike, *, index: PathLike | None = None, model: str | None = None
    ) -> None:
        self.folder = _absolute(folder)
        self._model = model and Describer(model).model_name
        self._index = Index(_absolute(index)) if index else Index.find(self.folder)
        self._index.check_serves(self.folder)
        self._corpora = Corpora(self._index)
        self._is_filter = False

    def __repr__(self) -> str:
        return f"Collection({str(self.folder)!r})"

    # Indexing

    @_mending
    def update(
        self,
        *,
        add: PathLike | Sequence[PathLike] = (),
        tile: int | None = None,
        exclude: str | Sequence[str] | None = None,
        workers: int | None = None,
        forget_offline: bool = False,
        cluster: str | None = None,
        progress: OnProgress = ignore,
    ) -> Report:
        """Bring the index up to date. It remembers ``add``, ``tile`` and ``exclude``."""
        from lookalike.indexing.update import check_tile, choose_executor, choose_settings, update

        index, patterns = self._index, None if exclude is None else _listed(exclude)
        check_tile(tile)
        with index.updating():
            index.add_roots(self.folder, [_absolute(other) for other in _listed(add)])
            settings = choose_settings(index, self._model, tile, patterns)
            # New settings or roots concern the whole collection, whichever folder names it.
            scope = self._scope if settings == index.catalog.settings and not add else None
            before = index.catalog.generation
            with closing(choose_executor(index, workers, cluster)) as executor:
                report = update(index, scope, settings, executor, forget_offline, progress)
            if index.catalog.generation != before:
                self._corpora.prepare(progress)
        return report

    def watch(self, *, stop: threading.Event | None = None, **options: Any) -> Iterator[Report]:
        """`update` now and after every change on the disk, until ``stop`` is set."""
        from lookalike.indexing.watch import changes

        yield self.update(**options)
        for _ in changes(lambda: self.status().roots, self._index.folder, stop):
            with suppress(BusyError):
                yield self.update(**{**options, "forget_offline": False})

    def relocate(self, new_folder: PathLike) -> None:
        """Follow this folder to where it has been moved. Nothing is described again."""
        new = _absolute(new_folder)
        self._index.relocate(self.folder, new)
        self.folder = new

    def status(self) -> Status:
        """What the index holds. It never looks at the images."""
        return self._index.status(self._scope)

    @property
    def is_new(self) -> bool:
        """Whether it has never been updated."""
        return not (self._index.exists and self._index.catalog.settings)

    def failures(self) -> list[Failure]:
        return self._index.catalog.failures(self._scope)

    # Browsing

    def entries(self, offset: int = 0, limit: int | None = None) -> list[Entry]:
        """The indexed files, in order of path."""
        return self._index.catalog.entries(self._scope, offset, -1 if limit is None else limit)

    def entry(self, image_id: int) -> Entry | None:
        return next(iter(self._index.catalog.entries_of([image_id], self._scope)[image_id]), None)

    def subfolders(self) -> list[Path]:
        catalog = self._index.catalog
        scope = catalog.scope_of(self.folder)
        return [self.folder / name for name in catalog.subfolders(scope)] if scope else []

    def within(self, folder: PathLike) -> Collection:
        """The part of this collection under one of its roots or subfolders."""
        part = copy.copy(self)
        part.folder, part._is_filter = Path(os.path.normpath(self.folder / folder)), True
        if not self._index.catalog.scope_of(part.folder):
            raise UsageError(f"{folder} is not a folder of this collection.")
        return part

    def thumbnail(self, entry: Entry) -> bytes | None:
        """As JPEG."""
        return self._index.catalog.thumbnail(entry.id)

    def picture(self, image: Image, area: int | None = WORKING_AREA) -> Picture:
        """Upright sRGB pixels, about ``area`` of them; for an offline image, its thumbnail's."""
        return examples.load_picture(image, self._index.catalog, area)

    # Searching

    @_mending
    def search(
        self,
        images: Images = (),
        *,
        text: str | None = None,
        unlike: Images = (),
        category: str | None = None,
        by: str = "all",
        method: str = "auto",
        pattern: bool = False,
        top: int = 20,
        min_score: float | None = None,
    ) -> Hits:
        """The images most like the examples, words or category, and least like ``unlike``.

        An example is a path, bytes, a PIL image, an array, a `Region` or a `Hit`.
        """
        query = Query([], by=by, method=method, top=top, pattern=pattern)
        like = _listed(images)
        _, ranking = self._rank(query, like, unlike, text, category)
        if min_score is not None:
            ranking = ranking[ranking.scores.round(4) >= min_score]
        return self._hits(ranking, top, like)

    @_mending
    def suggest(
        self,
        images: Images = (),
        *,
        text: str | None = None,
        unlike: Images = (),
        category: str | None = None,
        by: str = "all",
        top: int = 10,
    ) -> Hits:
        """The images that it would help this search most to have marked right or wrong."""
        query, ranking = self._rank(Query([], by=by, top=top), images, unlike, text, category)
        return self._hits(suggest(query, ranking, top), top, [])

    @_mending
    def locate(self, image: Image, *, top: int = 20) -> Hits:
        """The images that contain this picture, or are cut from it, each with its box."""
        from lookalike.retrieval.locate import locate

        return self._hits(locate(image, self._corpus, top), top, [image])

    @_mending
    def duplicates(
        self, *, against: Collection | PathLike | None = None, progress: OnProgress = ignore
    ) -> list[Group]:
        """Groups of files that show one picture, the best copy first.

        With ``against``, only the groups that span both folders. A path is indexed first.
        """
        from lookalike.retrieval.duplicates import Side, find_duplicates

        if isinstance(against, Collection) and against._index.folder == self._index.folder:
            against = against.within(against.folder)  # Or a root would stand for all roots.
        elif against is not None and not isinstance(against, Collection):
            against = self.beside(against)
            against.update(progress=progress)
        sides = [self, against] if against else [self]
        if against and against.folder in self.folder.parents:
            sides.reverse()
        elif against and against.folder == self.folder:
            raise UsageError("--against names the folder itself. Leave it out to look within one.")
        return find_duplicates([Side(side._corpus, side._scope) for side in sides], progress)

    def beside(self, folder: PathLike) -> Collection:
        """Another folder's collection, ready to be compared with this one."""
        if self._index.catalog.scope_of(_absolute(folder)):
            return self.within(_absolute(folder))
        other = Collection(folder)
        other._model = self.status().model if other.is_new else None
        return other

    @_mending
    def vectors(self, *, by: str = "all") -> tuple[list[Path], Array]:
        """Each file's path and unit vector. Their dot products are the scores of ``nearest``."""
        return ImageFinder.of(self._corpus, by).vectors_of_files(self.entries())

    # Labels and categories

    def label(
        self,
        category: str | None = None,
        images: Images = (),
        *,
        unlike: Images = (),
        from_folders: bool = False,
        from_csv: PathLike | None = None,
    ) -> list[Label]:
        """Record that images or regions belong to a category, or do not. All are saved or none."""
        from lookalike.learning import labelling

        catalog, like, unlike = self._corpus.catalog, _listed(images), _listed(unlike)
        sources = (category is not None) + from_folders + (from_csv is not None)
        if sources != 1 or (category is not None) != bool(like + unlike):
            raise UsageError("Give a category and some images, or --from-folders, or --from-csv.")
        if category is not None:
            labels = labelling.on_images(category, like, unlike, catalog)
        elif from_csv is not None:
            labels = labelling.from_csv(Path(from_csv).expanduser(), self.folder, catalog)
        elif not (labels := labelling.on_folders(self.folder, catalog)):
            raise LookalikeError(f"{self.folder} has no subfolders of images to take labels from.")
        labels = labelling.in_known_spelling(labels, self._index.labels.categories())
        self._index.labels.change(add=labels)
        return labels

    def labels(self, category: str | None = None) -> list[Label]:
        labels = self._index.labels.all(self._index.catalog)
        name = category and self._index.labels.existing(category)
        return [
            label
            for label in labels
            if name in (None, label.category)
            and (not self._scope or label.path.is_relative_to(self.folder))
        ]

    def remove_labels(self, category: str, images: Images | None = None) -> list[Label]:
        """Remove a category's labels on these images or regions, or all of them."""
        from lookalike.learning.labelling import labels_on

        labels = self.labels(category)
        if images is not None:
            labels = labels_on(_listed(images), labels, self._index.catalog)
        self._index.labels.change(remove=labels)
        return labels

    def rename_category(self, old: str, new: str) -> None:
        self._index.labels.rename(old, new)

    @_mending
    def train(
        self, *, kernel: str = "gaussian", by: str = "all", export: PathLike | None = None
    ) -> list[Quality]:
        """Train an SVM for each category, and return its cross-validated precision and recall."""
        from lookalike.learning import category_file

        categories = self._teacher.train(self._corpus, kernel=kernel, by=by)
        if export:
            category_file.save(categories, _absolute(export))
        return categories.qualities

    @_mending
    def qualities(self) -> list[Quality]:
        """What `train` reports, training again only if the labels have changed since."""
        return self._teacher.current(self._corpus).qualities

    @_mending
    def classify(
        self,
        *,
        using: PathLike | None = None,
        category: str | None = None,
        progress: OnProgress = ignore,
    ) -> list[Membership]:
        """For each file, the categories that fit it, or one row with None.

        With ``category``, only that one's members, the surest first.
        """
        from lookalike.learning import category_file
        from lookalike.learning.membership import classify, members

        corpus = self._corpus
        taught = category_file.load(_absolute(using)) if using else self._teacher.current(corpus)
        if category:
            return members(category, taught, corpus, self._scope, progress)
        return classify(taught, corpus, self._scope, progress)

    @_mending
    def evaluate(
        self,
        *,
        method: str | Sequence[str] = METHODS,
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
        from lookalike.evaluation.ground_truth import GroundTruth
        from lookalike.evaluation.protocol import evaluate
        from lookalike.learning.labelling import on_folders

        corpus = self._corpus
        known = (not labels and on_folders(self.folder, corpus.catalog)) or self.labels()
        truth = GroundTruth.of(corpus.described(known))
        evaluation = evaluate(
            corpus,
            truth,
            methods=_listed(method),
            by=_listed(by),
            kernel=kernel,
            splits=splits,
            seed=seed,
            feedback=feedback,
            progress=progress,
        )
        if report:
            evaluation.write_report(report)
        return evaluation

    @property
    def _scope(self) -> Scope | None:
        """None for the whole collection, which any of its roots names."""
        scope = self._index.catalog.scope_of(self.folder) if self._index.exists else None
        return scope if scope and (scope.prefix or self._is_filter) else None

    @property
    def _corpus(self) -> Corpus:
        return self._corpora.current(self._scope)

    @cached_property
    def _teacher(self) -> Teacher:
        from lookalike.learning.teacher import Teacher

        return Teacher(self._index)

    def _rank(
        self, query: Query, images: Images, unlike: Images, text: str | None, category: str | None
    ) -> tuple[Query, Ranking]:
        corpus = self._corpus
        like, dislike = (
            [examples.example_of(image, corpus) for image in _listed(side)]
            for side in (images, unlike)
        )
        if category is not None:
            right, wrong = self._teacher.examples(self._index.labels.existing(category), corpus)
            like, dislike = like + right, dislike + wrong
        words = None if text is None else corpus.describer.describe_text(text)
        query = replace(query, like=like, unlike=dislike, text=words)
        return query, rank(query, corpus, lambda: self._teacher.for_retrieval(corpus, query.by))

    def _hits(self, ranking: Ranking, top: int, asked: list[Image]) -> Hits:
        return Hits.of(
            ranking[:top], self._index.catalog, self._scope, examples.paths_of(asked), top
        )


def _absolute(path: PathLike) -> Path:
    return Path(path).expanduser().resolve()


def _listed(items: Any) -> list[Any]:
    """One thing or several, as a list. Text, bytes, arrays and open files are one thing."""
    is_several = (
        isinstance(items, Iterable)
        and not isinstance(items, str | bytes | io.IOBase)
        and not hasattr(items, "shape")
    )
    return list(items) if is_several else [items]
