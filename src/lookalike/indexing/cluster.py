"""Running tasks on a Dask cluster whose workers see the same folders at the same paths."""

import os
import platform
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from lookalike import __version__
from lookalike.descriptors.describer import Describer
from lookalike.errors import LookalikeError, how_to_install
from lookalike.indexing.local import LocalExecutor, batch_of, crashed
from lookalike.store.tasks import Outcome, Task

# Dask spends about a millisecond on each of its tasks, so each one carries several files.
BATCH = 8
# Batches in flight for each worker thread. More would only hold more results in memory.
AHEAD = 3
CONNECT_SECONDS, NO_WORKER_SECONDS = 10, 60


class _Supervisor(threading.local):
    """Each of Dask's threads has a worker process of its own, so a hung decoder can be ended."""

    def __init__(self) -> None:
        self._executor = LocalExecutor(1, "cpu")
        self._describer: Describer | None = None

    def perform(self, tasks: list[Task]) -> list[Outcome]:
        # A new process loads its model before its time for a file begins.
        if tasks[0].describer != self._describer:
            self._executor.close()
            self._describer = tasks[0].describer
        try:
            return [outcome for outcome in self._executor.run_and_stay(tasks) if outcome]
        except BaseException:
            self._executor.close()
            raise


_supervisor = _Supervisor()


def _perform_all(tasks: list[Task], roots: Sequence[str], version: str) -> list[Outcome]:
    """Runs on one of Dask's workers."""
    worker = f"The worker on {platform.node()}"
    if version != __version__:
        raise LookalikeError(
            f"{worker} has Lookalike {__version__}, not {version}. Install the same."
        )
    for root in roots:
        if any(Path(task.path).is_relative_to(root) for task in tasks) and not _has_files(root):
            raise LookalikeError(
                f"{worker} cannot see {root}. Mount the folder at that same path on every worker."
            )
    return _supervisor.perform(tasks)


def _has_files(folder: str) -> bool:
    try:
        with os.scandir(folder) as listing:
            return any(True for _ in listing)
    except OSError:
        return False


class ClusterExecutor:
    def __init__(self, address: str, roots: Iterable[Path]) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise LookalikeError(
                f"--cluster needs an extra: {how_to_install('cluster')}."
            ) from None
        try:
            self._client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise LookalikeError(
                f"No Dask scheduler answers at {address}. Check the address."
            ) from error
        self._roots = [str(root) for root in roots]

    def run(self, tasks: Iterable[Task]) -> Iterator[Outcome | None]:
        from distributed import CancelledError, KilledWorker

        waiting = iter(tasks)
        finished: SimpleQueue[Any] = SimpleQueue()
        flying: dict[Any, list[Task]] = {}

        def submit(batch: list[Task]) -> None:
            future = self._client.submit(_perform_all, batch, self._roots, __version__, pure=False)
            flying[future] = batch
            future.add_done_callback(finished.put)

        threads, counted, staffed = 0, 0.0, time.monotonic()
        while True:
            if (now := time.monotonic()) - counted > 1:
                threads, counted = self._threads(), now
                staffed = now if threads else staffed
            if now - staffed > NO_WORKER_SECONDS:
                raise LookalikeError("The cluster has no workers. Start some and index again.")
            while len(flying) < AHEAD * max(1, threads) and (batch := batch_of(waiting, BATCH)):
                submit(batch)
            if not flying:
                return
            try:
                future = finished.get(timeout=0.5)
            except Empty:
                yield None
                continue
            batch = flying.pop(future)
            try:
                yield from future.result()
            except KilledWorker:  # Several workers died on this batch. Find the file at fault.
                if len(batch) == 1:
                    yield crashed(batch[0])
                else:
                    for task in batch:
                        submit([task])
            except (ImportError, OSError, CancelledError) as error:
                raise LookalikeError(
                    f"The cluster failed: {error!r}. Saved work is intact."
                ) from error

    def _threads(self) -> int:
        try:
            return sum(self._client.nthreads().values())
        except (OSError, RuntimeError) as error:
            raise LookalikeError("The Dask scheduler has gone. Saved work is intact.") from error

    def close(self) -> None:
        self._client.close()
