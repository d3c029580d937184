"""One update: settle the settings, list the folders, read what is new, and record what has gone."""

import os
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from lookalike.descriptors.cards import Card
from lookalike.descriptors.choosing import ModelChoice
from lookalike.descriptors.describer import Describer
from lookalike.errors import LARGEST, LookalikeError, UsageError, require_choice, require_count
from lookalike.images.walk import Walk, as_glob
from lookalike.indexing.device import DEVICES
from lookalike.indexing.in_process import InProcess
from lookalike.indexing.local import LocalExecutor
from lookalike.progress import DESCRIBING, LISTING, OnProgress, Progress, reported
from lookalike.results import Failure, Report
from lookalike.store import roots
from lookalike.store.absences import settle
from lookalike.store.filter import Filter
from lookalike.store.following import follow_labels
from lookalike.store.index import Index, Location
from lookalike.store.scan import Scan
from lookalike.store.settings import Root, Scope, Settings
from lookalike.store.tasks import Outcome, Task
from lookalike.system import indexes_folder

# Work is committed this often, or after this many files. An interruption loses no more.
COMMIT_SECONDS, COMMIT_FILES = 2.0, 256
SMALLEST_TILE = 32


class Executor(Protocol):
    def run(self, tasks: Iterable[Task]) -> Iterator[Outcome | None]:
        """Yield outcomes in any order, and None every second or so while there is none."""

    def close(self) -> None: ...


@dataclass(frozen=True)
class Options:
    """None keeps what the index remembers, or chooses the default."""

    model: ModelChoice | None
    add: list[Path]
    tile: int | None
    exclude: list[str] | None
    workers: int | None
    forget_offline: bool
    cluster: str | None
    words: bool | None = None
    descriptors: list[str] | None = None
    device: str = "auto"

    def __post_init__(self) -> None:
        require_choice("device", self.device, DEVICES)
        if self.device == "gpu" and self.cluster:
            raise UsageError("--device gpu works on this machine alone, so it takes no --cluster.")
        if self.workers is not None:
            require_count("workers", self.workers)
        require_count("tile", self.tile or 0, 0)
        if self.tile and not SMALLEST_TILE <= self.tile <= LARGEST:
            raise UsageError(
                f"tile must be at least {SMALLEST_TILE} pixels and at most {LARGEST}, "
                f"or 0 for none; got {self.tile}."
            )


def update(location: Location, known: Settings, options: Options, progress: OnProgress) -> Report:
    """The caller holds `Index.updating`, which gave the ``known`` settings.

    New settings take effect together: at once, or, if they ask for new descriptions, as soon as the
    images that are there have them. So an interruption leaves all of them or none.
    """
    index, catalog = location.index, location.index.catalog
    settings = _new_settings(location, known, options)
    if options.words:  # First, so that an index is never left wanting a model that it cannot get.
        Describer(None, settings.added).download(progress)
    with closing(executor_for(options, settings)) as executor:
        redescribed, current = 0, catalog.settings
        if current.roots and (settings.model, settings.tile) != (current.model, current.tile):
            early = replace(current, model=settings.model, tile=settings.tile)
            scan = Scan(catalog, early)
            scan.list_known_files()
            _read(scan, early, executor, progress)
            redescribed = scan.redescribed()
        settings = roots.commit(location, settings)
        # New settings or roots concern the whole collection, whichever folder names it.
        scope = location.scope(settings) if settings == current and not options.add else None
        scan, walks = Scan(catalog, settings, scope), _walks(index, settings, scope)
        for part, walk in walks:
            scan.list_files(part, reported(walk.files(part.prefix), LISTING, None, progress, 1000))
        _read(scan, settings, executor, progress)
    added, moved, removed = settle(catalog, walks, forget_offline=options.forget_offline)
    follow_labels(index.labels, catalog, scan)
    scan.finish()
    images, offline = catalog.counts(Filter(scope))
    changed = redescribed + scan.redescribed()
    unchanged = max(0, images - offline - added - changed - moved)
    skipped = dict(sum((walk.skipped for _, walk in walks), Counter[str]()).most_common())
    failed = [Failure(w.root / path, why) for _, w in walks for path, why in w.refused.items()]
    failed += catalog.failures(Filter(scope))
    return Report(added, changed, moved, removed, offline, unchanged, failed, skipped)


def executor_for(options: Options, settings: Settings) -> Executor:
    executor, model = _executor(options, settings), settings.model
    if isinstance(model, Card) and model.kind == "object":
        return InProcess(executor, model)
    return executor


def _executor(options: Options, settings: Settings) -> Executor:
    if not options.cluster:
        return LocalExecutor(options.workers, options.device)
    from lookalike.indexing.cluster import ClusterExecutor

    return ClusterExecutor(options.cluster, settings.paths)


def _new_settings(location: Location, known: Settings, options: Options) -> Settings:
    """What is given, and for the rest what the index remembers."""
    own = known.scope_of(location.folder)
    for folder in options.add:
        if not os.path.isdir(folder) and folder not in known.paths:
            raise LookalikeError(f"{folder} is not a folder.")
    added = [Root(0, f) for f in [location.folder, *options.add] if not known.scope_of(f)]
    settings = roots.following_links(replace(known, roots=(*known.roots, *added)))
    if options.exclude is not None:
        globs = tuple(as_glob(each, settings.paths) for each in options.exclude if each)
        settings = replace(settings, exclude=globs).with_roots(
            replace(r, exclude=()) for r in settings.roots
        )
    if own and own.prefix and not known.covers(location.folder) and options.exclude is None:
        raise LookalikeError(
            f"{location.folder} is excluded from its collection. "
            "Change the list with index --exclude, or give this folder an --index of its own."
        )
    if not known.roots and (inner := roots.indexes_within(location, settings)):
        settings = settings.described_like(inner[0].catalog.settings)
    tile = settings.tile if options.tile is None else int(options.tile)
    return replace(settings, tile=tile).choosing(options.model, options.words, options.descriptors)


def _walks(index: Index, settings: Settings, scope: Scope | None) -> list[tuple[Scope, Walk]]:
    walks = []
    for part in [scope] if scope else map(Scope, settings.roots):
        avoid = [index.folder, indexes_folder(), *{*settings.paths} - {part.root.path}]
        walks.append((part, Walk(part.root.path, settings.exclude + part.root.exclude, avoid)))
    return walks


def _read(scan: Scan, settings: Settings, executor: Executor, progress: OnProgress) -> None:
    total, done = scan.compare(), 0
    if total:
        settings.describer.download(progress)
    # Hashing first spares moved and copied files from being described again.
    for describer in None, settings.describer:
        pending = scan.pending(familiar_only=not describer)
        tasks = (
            Task(number, path, describer, settings.tile, known) for number, path, known in pending
        )
        for batch, is_due in _batches(executor.run(tasks)):
            done += scan.record(batch) if is_due else 0
            progress(
                Progress(DESCRIBING, done + (len(batch) if describer and not is_due else 0), total)
            )


def _batches(outcomes: Iterator[Outcome | None]) -> Iterator[tuple[Sequence[Outcome], bool]]:
    """After each outcome, the batch so far and whether it is time to commit it."""
    batch: list[Outcome] = []
    deadline = time.monotonic() + COMMIT_SECONDS / 2
    for outcome in outcomes:
        if outcome:
            batch.append(outcome)
        is_due = bool(batch) and (len(batch) >= COMMIT_FILES or time.monotonic() > deadline)
        yield batch, is_due
        if is_due:
            batch, deadline = [], time.monotonic() + COMMIT_SECONDS
    if batch:
        yield batch, True
