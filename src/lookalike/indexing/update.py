"""One update: list the folders, read what is new, and record what has gone."""

import os
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict

from lookalike.descriptors.neural.models import DEFAULT_MODEL
from lookalike.errors import LookalikeError, UsageError, require_positive
from lookalike.images.exclusions import as_glob, covers
from lookalike.images.walk import Walk
from lookalike.indexing.local import LocalExecutor
from lookalike.indexing.work import Executor, Task
from lookalike.machine import default_workers, indexes_folder
from lookalike.progress import DESCRIBING, LISTING, OnProgress, Progress, reported
from lookalike.store.index import Index
from lookalike.store.records import Outcome, Report, Scope, Settings
from lookalike.store.scan import Scan

# Work is committed this often, or after this many files. An interruption loses no more.
COMMIT_SECONDS, COMMIT_FILES = 2.0, 256
SMALLEST_TILE = 32


def check_tile(tile: int | None) -> None:
    if tile and tile < SMALLEST_TILE:
        raise UsageError(
            f"tile must be at least {SMALLEST_TILE} pixels, or 0 for none; got {tile}."
        )


def choose_settings(
    index: Index, model: str | None, tile: int | None, exclude: list[str] | None
) -> Settings:
    """What is given, and for the rest what the index remembers."""
    known, roots = index.catalog.settings or Settings(DEFAULT_MODEL), index.listed_roots()
    globs = tuple(as_glob(os.fspath(each), roots) for each in exclude or () if each)
    return Settings(
        model or known.model,
        known.tile if tile is None else tile,
        known.exclude if exclude is None else globs,
    )


def choose_executor(index: Index, workers: int | None, cluster: str | None) -> Executor:
    if cluster:
        from lookalike.indexing.cluster import ClusterExecutor

        return ClusterExecutor(cluster, index.catalog.roots().values())
    workers = default_workers() if workers is None else workers
    require_positive("workers", workers)
    return LocalExecutor(workers)


def update(
    index: Index,
    scope: Scope | None,
    settings: Settings,
    executor: Executor,
    forget_offline: bool,
    progress: OnProgress,
) -> Report:
    """The caller holds `Index.updating`. Without a scope, every root is scanned."""
    catalog = index.catalog
    if scope and scope.prefix and covers(settings.exclude, scope.prefix.rstrip("/")):
        raise LookalikeError(
            f"{scope.root_path / scope.prefix} is excluded from its collection. "
            "Change the list with index --exclude, or give this folder an --index of its own."
        )
    if catalog.is_empty:
        catalog.remember(settings)
    scan, roots = Scan(catalog, settings), catalog.roots()
    for part in [scope] if scope else [Scope(*root) for root in roots.items()]:
        others = [path for path in roots.values() if path != part.root_path]
        walk = Walk(part.root_path, settings.exclude, [index.folder, indexes_folder(), *others])
        scan.compare(part, walk, reported(walk.files(part.prefix), LISTING, None, progress, 1000))

    total, done = scan.count_pending(), 0
    # Hashing first spares moved and copied files from being described again.
    for step in (None, settings):
        pending = scan.pending(familiar_only=step is None)
        tasks = (Task(number, path, step) for number, path in pending)
        for batch, is_due in _batches(executor.run(tasks)):
            if is_due:
                done += scan.record(batch)
            progress(Progress(DESCRIBING, done + (len(batch) if step and not is_due else 0), total))

    changes = scan.finish(forget_offline=forget_offline)
    catalog.remember(settings)  # Last, so that an interrupted change of model leaves the old one.
    index.labels.follow(catalog)
    if total:
        catalog.database.empty_log()
        catalog.thumbnails.empty_log()
    images, offline = catalog.counts(scope)
    unchanged = images - offline - changes.added - changes.changed - changes.moved
    return Report(
        **asdict(changes), offline=offline, unchanged=unchanged, failed=catalog.failures(scope)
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
