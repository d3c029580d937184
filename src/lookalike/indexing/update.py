"""One update: list the folders, read what is new, and record what has gone."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import TypeAlias

from lookalike.descriptors.neural.models import DEFAULT_MODEL
from lookalike.errors import UsageError, require_positive
from lookalike.images.files import Stamp
from lookalike.images.walk import Walk
from lookalike.indexing.local import LocalExecutor
from lookalike.indexing.work import Executor, Task
from lookalike.machine import data_folder, default_workers
from lookalike.store.index import Index
from lookalike.store.records import Failure, Scope, Settings
from lookalike.store.scan import Outcome, Scan

# Work is committed this often, or after this many files. An interruption loses no more.
COMMIT_SECONDS, COMMIT_FILES = 2.0, 256
SMALLEST_TILE = 32


@dataclass(frozen=True)
class Progress:
    """``total`` is None while the folders are being listed."""

    done: int
    total: int | None


OnProgress: TypeAlias = Callable[[Progress], None]


@dataclass(frozen=True)
class Report:
    """Counts of files, and every file that cannot be read."""

    added: int
    changed: int
    moved: int
    removed: int
    offline: int
    unchanged: int
    failed: list[Failure]

    @property
    def has_changes(self) -> bool:
        return bool(self.added + self.changed + self.moved + self.removed)

    def as_json(self) -> dict[str, object]:
        failed = [{"path": str(failure.path), "reason": failure.reason} for failure in self.failed]
        return {**vars(self), "failed": failed}


def choose_settings(
    index: Index, model: str | None, tile: int | None, exclude: list[str] | None
) -> Settings:
    """What is given, and for the rest what the index remembers."""
    if tile and tile < SMALLEST_TILE:
        raise UsageError(
            f"tile must be at least {SMALLEST_TILE} pixels, or 0 for none; got {tile}."
        )
    known = index.catalog.settings or Settings(DEFAULT_MODEL)
    return Settings(
        model or known.model,
        known.tile if tile is None else tile,
        known.exclude if exclude is None else tuple(filter(None, exclude)),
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
    *,
    forget_offline: bool,
    progress: OnProgress,
) -> Report:
    """The caller holds `Index.updating`. Without a scope, every root is scanned."""
    catalog = index.catalog
    if catalog.is_empty:
        catalog.remember(settings)
    scan, roots = Scan(catalog, settings), catalog.roots()
    for part in [scope] if scope else [Scope(*root) for root in roots.items()]:
        others = [path for path in roots.values() if path != part.root_path]
        walk = Walk(part.root_path, settings.exclude, [index.folder, data_folder(), *others])
        scan.compare(part, walk, _counted(walk.files(part.prefix), progress))

    total, done = scan.count_pending(), 0
    # Hashing first spares moved and copied files from being described again.
    for step in (None, settings):
        pending = scan.pending(familiar_only=step is None)
        tasks = (Task(number, path, step) for number, path in pending)
        for batch, is_due in _batches(executor.run(tasks)):
            if is_due:
                done += scan.record(batch)
            progress(Progress(done + (len(batch) if step and not is_due else 0), total))

    changes = scan.finish(forget_offline=forget_offline)
    catalog.remember(settings)  # Last, so that an interrupted change of model leaves the old one.
    index.labels.follow(catalog)
    images, offline = catalog.counts(scope)
    unchanged = images - offline - changes.added - changes.changed - changes.moved
    return Report(
        **asdict(changes), offline=offline, unchanged=unchanged, failed=catalog.failures(scope)
    )


def _counted(
    files: Iterator[tuple[str, Stamp]], progress: OnProgress
) -> Iterator[tuple[str, Stamp]]:
    for number, file in enumerate(files):
        if number % 1000 == 0:
            progress(Progress(number, None))
        yield file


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
