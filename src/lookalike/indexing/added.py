"""After an update: describing the stored thumbnails with the added descriptors, such as words.

That can take hours, so it holds the update lock only while it commits. Other updates, and the
searches that wait for them, go on meanwhile.
"""

import math
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import partial

import numpy as np

from lookalike.arrays import Array, chunks
from lookalike.descriptors.cards import WORDS_CARD, Card
from lookalike.descriptors.describer import Describer
from lookalike.descriptors.features import Description
from lookalike.errors import BusyError
from lookalike.indexing.thumbnails import DAMAGED
from lookalike.indexing.update import COMMIT_SECONDS, Executor, Options, executor_for
from lookalike.progress import ADDING_WORDS, OnProgress, Progress
from lookalike.results import Report
from lookalike.store import added
from lookalike.store.index import Index, when_free
from lookalike.store.tasks import Task
from lookalike.system import lock

# Thumbnails are read this many at a time.
PAGE = 64
# An update that is not to resume still describes this many files more than it brought: seconds
# of waiting, against leaving a few images out of searches by words.
SHORT_BACKLOG = 200
NONE = np.zeros(0, np.int64)


def describe_added(
    index: Index, options: Options, report: Report, progress: OnProgress, *, resume: bool
) -> bool:
    """For the update that gave this report. Returns whether it stored anything."""
    with index.opened() as settings:
        most = math.inf if resume else report.added + report.changed + SHORT_BACKLOG
        count = partial(added.count_lacking_files, index.catalog)
        cards = [card for card in settings.added if 0 < count(card) <= most]
    if not cards:
        return False

    def locked() -> bool:
        try:
            held = lock(index.folder / "added.lock", 0.5).acquire()
        except TimeoutError:
            raise BusyError("Another process is describing the thumbnails.") from None
        with held, closing(executor_for(options, settings)) as executor:
            return sum(_Pass(index, card, progress).run(executor) for card in cards) > 0

    # Whoever holds the lock describes the new items too, so only one who asked has to wait.
    with suppress(BusyError):
        return when_free(locked, progress if options.words or options.descriptors else None)
    return False


class _Pass:
    """One descriptor. It stops early if the index is taken over, or no longer wants it."""

    def __init__(self, index: Index, card: Card, progress: OnProgress) -> None:
        self._index, self._card, self._progress = index, card, progress
        self._describer = Describer(None, (card,))
        self._stage = ADDING_WORDS if card == WORDS_CARD else f"Adding {card}"
        self._found: list[tuple[int, Description]] = []
        self._unreadable: list[int] = []

    def run(self, executor: Executor) -> int:
        """Returns how many items it described."""
        tried, done = NONE, 0
        while len(items := np.setdiff1d(self._lacking(), tried)):
            tried, due = np.append(tried, items), time.monotonic() + COMMIT_SECONDS
            # In a random order, so that the part that is done is a fair sample of the collection.
            for outcome in executor.run(self._tasks(np.random.default_rng(0).permutation(items))):
                if outcome and outcome.views:
                    self._found.append((outcome.task, outcome.views[0].descriptions[0]))
                    done += 1
                elif outcome and outcome.failure == DAMAGED:  # A crash must not cost a thumbnail.
                    self._unreadable.append(outcome.task)
                self._progress(Progress(self._stage, done, len(tried)))
                if self._found and time.monotonic() >= due:
                    with suppress(BusyError):
                        self._commit()
                    due = time.monotonic() + COMMIT_SECONDS
            when_free(partial(self._commit, is_last=True), self._progress)
        return done

    def _lacking(self) -> Array:
        with self._index.opened() as settings:
            is_wanted = self._card in settings.added
            return added.lacking_items(self._index.catalog, self._card) if is_wanted else NONE

    def _tasks(self, items: Array) -> Iterator[Task]:
        """An item whose thumbnail is lost waits for the update that makes it again."""
        catalog, is_downloaded = self._index.catalog, False
        for some in chunks(items, PAGE):
            with self._index.opened() as settings:
                if self._card not in settings.added:
                    return
                thumbnails = [catalog.stored_thumbnail(each) for each in catalog.items(some)]
            if any(thumbnails) and not is_downloaded:
                self._describer.download(self._progress)
                is_downloaded = True
            for item, jpeg in zip(some.tolist(), thumbnails, strict=True):
                if jpeg:
                    yield Task(item, "", self._describer, thumbnail=jpeg)

    def _commit(self, *, is_last: bool = False) -> None:
        catalog = self._index.catalog
        if not catalog.exists:
            return
        with self._index.updating() as settings:
            if self._card in settings.added and self._found:
                added.record(catalog, self._found)
            for item in self._unreadable:
                added.discard_thumbnail(catalog, item)
            if self._card in settings.added and is_last:
                added.note_progress(catalog, self._card)
        self._found, self._unreadable = [], []
