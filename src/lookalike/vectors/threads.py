"""Working through tasks on all cores, with NumPy's own threads held to one meanwhile."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache

from threadpoolctl import ThreadpoolController

from lookalike.progress import OnProgress, Progress
from lookalike.system import default_workers

_libraries = cache(ThreadpoolController)


def on_all_cores[T, U](
    stage: str, work: Callable[[T], U], tasks: Sequence[T], progress: OnProgress, weight: int = 1
) -> list[U]:
    """``work`` on each task, in order. Progress counts ``weight`` for each."""
    results: list[U] = []
    if not tasks:
        return results
    threads = ThreadPoolExecutor(default_workers())
    try:
        with _libraries().limit(limits=1, user_api="blas"):
            for result in threads.map(work, tasks):
                progress(Progress(stage, len(results) * weight, len(tasks) * weight))
                results.append(result)
    finally:
        threads.shutdown(cancel_futures=True)
    return results
