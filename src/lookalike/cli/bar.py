"""The progress bar."""

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, lru_cache

from lookalike.progress import OnProgress, Progress, ignore

# Drawing a progress bar takes 40 ms of imports, which a quick command is spared.
PATIENCE_SECONDS = 0.3


@contextmanager
def progress_bar() -> Iterator[OnProgress]:
    """On a terminal, a bar appears once the work has taken long enough to be worth one."""
    due = time.monotonic() + PATIENCE_SECONDS
    with ExitStack() as shown:
        bar = cache(lambda: shown.enter_context(_bar()))

        def show(progress: Progress) -> None:
            if time.monotonic() > due:
                bar()(progress)

        yield show if sys.stderr.isatty() else ignore


@contextmanager
def _bar() -> Iterator[OnProgress]:
    from rich import progress as rich
    from rich.console import Console

    columns = rich.BarColumn(), rich.MofNCompleteColumn(), rich.TimeRemainingColumn()
    with rich.Progress(
        "{task.description}",
        *columns,
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as bar:

        @lru_cache(maxsize=1)
        def task_for(stage: str, total: int | None) -> rich.TaskID:
            for earlier in bar.task_ids:
                bar.remove_task(earlier)
            return bar.add_task(stage, total=total)

        yield lambda p: bar.update(task_for(p.stage, p.total), completed=p.done)
