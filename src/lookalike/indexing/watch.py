"""Knowing when to update again."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from lookalike.images.walk import Walk

# Network shares and newly plugged disks send no events, so look this often in any case.
RESCAN_SECONDS = 300
# Without events, the pause is this many times as long as the last update. Less notices a change
# sooner, and keeps the disk busier.
POLLING_PAUSE = 20
TICK_SECONDS = 1


def changes(
    roots: Callable[[], list[Path]], ignored: Path, stop: threading.Event | None
) -> Iterator[None]:
    """Yield once watching has begun, and then whenever something may have changed."""

    def available() -> list[Path]:
        return [root for root in roots() if root.is_dir()]

    stop = stop or threading.Event()
    while not stop.is_set():
        watched, due = available(), 0.0
        for has_changed in _ticks(watched, ignored, stop):
            if available() != watched:
                break
            if has_changed or time.monotonic() >= due:
                yield
                due = time.monotonic() + RESCAN_SECONDS


def _ticks(roots: list[Path], ignored: Path, stop: threading.Event) -> Iterator[bool]:
    """Every second or so, whether to update. It ends when watching has to begin anew."""
    import watchfiles  # It imports anyio.

    watch = partial(
        watchfiles.watch,
        watch_filter=lambda _, path: not Path(path).is_relative_to(ignored),
        stop_event=stop,
        rust_timeout=1000 * TICK_SECONDS,
        yield_on_timeout=True,
    )
    try:
        with suppress(PermissionError):
            yield from map(bool, watch(*roots or [ignored]))
            return
        # inotify's recursion ends at the first unreadable folder, so name the others one by one.
        folders = _readable_folders(roots, ignored) or [ignored]
        for events in watch(*folders, recursive=False, ignore_permission_denied=True):
            if any(os.path.isdir(path) for _, path in events):
                return
            yield bool(events)
    except OSError, RuntimeError, UnicodeError:
        # The system has no watches left, or watchfiles has met a name that is not UTF-8.
        yield from _poll(stop)


def _readable_folders(roots: list[Path], ignored: Path) -> list[Path]:
    walks = [Walk(root, avoid=[ignored]) for root in roots]
    for walk in walks:
        deque(walk.files(), maxlen=0)
    return [Path(folder) for walk in walks for folder in walk.listed]


def _poll(stop: threading.Event) -> Iterator[bool]:
    due = 0.0
    while not stop.is_set():
        started = time.monotonic()
        yield (is_due := started > due)
        if is_due:
            due = time.monotonic() + POLLING_PAUSE * (time.monotonic() - started)
        stop.wait(TICK_SECONDS)
