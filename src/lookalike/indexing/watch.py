"""Knowing when to update again."""

import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

# Network shares and newly plugged disks send no events, so look this often in any case.
RESCAN_SECONDS = 300
TICK_MILLISECONDS = 1000


def changes(
    roots: Callable[[], list[Path]], ignored: Path, stop: threading.Event | None
) -> Iterator[None]:
    """Yield once watching has begun, and then whenever something may have changed."""
    import watchfiles  # It imports anyio.

    def available() -> list[Path]:
        return [root for root in roots() if root.is_dir()]

    while not (stop and stop.is_set()):
        watched, due = available(), 0.0
        for events in watchfiles.watch(
            *watched or [ignored],
            watch_filter=lambda _, path: not Path(path).is_relative_to(ignored),
            stop_event=stop,
            rust_timeout=TICK_MILLISECONDS,
            yield_on_timeout=True,
            ignore_permission_denied=True,
        ):
            if available() != watched:
                break
            if events or time.monotonic() > due:
                yield
                due = time.monotonic() + RESCAN_SECONDS
