"""Running tasks on this machine, in supervised worker processes.

Each worker handles one file at a time with single-threaded libraries. That keeps every core busy
without sharing an interpreter lock, and when a decoder crashes or hangs, the file at fault is known.
"""

import os
import pickle
import queue
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from lookalike.errors import LookalikeError
from lookalike.images.files import Stamp
from lookalike.indexing.work import Task
from lookalike.store.scan import NEVER, Outcome

# Tasks sent ahead to each worker. Enough to keep it busy while the supervisor commits.
AHEAD = 16
# A file that takes longer than this is given up. Tiling a large scan may take much longer.
PATIENCE_SECONDS, TILING_PATIENCE_SECONDS = 300, 3600


class Worker:
    """A child process, and the tasks that it has been sent, oldest first."""

    def __init__(self, inbox: "queue.SimpleQueue[tuple[Worker, Any]]") -> None:
        self.tasks: deque[Task] = deque()
        self.busy_since: float | None = None
        """None until the worker has loaded its model."""
        self.timed_out = False
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "lookalike.indexing.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
            env={
                **os.environ,
                "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
                "OPENBLAS_NUM_THREADS": "1",
            },
        )
        threading.Thread(target=self._listen, args=[inbox], daemon=True).start()

    def send(self, task: Task) -> None:
        assert self.process.stdin
        self.tasks.append(task)
        with suppress(OSError):  # It has died, and `_listen` will say so.
            self.process.stdin.write(pickle.dumps(task))
            self.process.stdin.flush()

    def check_time(self) -> None:
        if self.tasks and self.busy_since:
            settings = self.tasks[0].settings
            limit = TILING_PATIENCE_SECONDS if settings and settings.tile else PATIENCE_SECONDS
            if time.monotonic() - self.busy_since > limit:
                self.timed_out = True
                self.process.kill()

    def stop(self) -> None:
        assert self.process.stdin
        self.process.kill()
        self.process.wait()
        with suppress(OSError):
            self.process.stdin.close()

    def _listen(self, inbox: "queue.SimpleQueue[tuple[Worker, Any]]") -> None:
        assert self.process.stdout
        with self.process.stdout as replies, suppress(EOFError, pickle.UnpicklingError):
            while True:
                inbox.put((self, pickle.load(replies)))
        inbox.put((self, None))


class LocalExecutor:
    def __init__(self, workers: int) -> None:
        self._limit = workers
        self._workers: list[Worker] = []

    def run(self, tasks: Iterable[Task]) -> Iterator[Outcome | None]:
        inbox: queue.SimpleQueue[tuple[Worker, Any]] = queue.SimpleQueue()
        waiting, again = iter(tasks), deque[Task]()
        crashed_once: set[int] = set()
        while True:
            self._hand_out(waiting, again, inbox)
            if not any(worker.tasks for worker in self._workers):
                return self.close()
            try:
                worker, message = inbox.get(timeout=0.5)
            except queue.Empty:
                yield None
                continue
            if isinstance(message, LookalikeError):
                raise message
            if message is None:
                yield self._bury(worker, again, crashed_once)
                continue
            worker.busy_since = time.monotonic()
            if isinstance(message, Outcome):
                worker.tasks.popleft()
                yield message

    def close(self) -> None:
        while self._workers:
            self._workers.pop().stop()

    def _hand_out(
        self,
        waiting: Iterator[Task],
        again: deque[Task],
        inbox: "queue.SimpleQueue[tuple[Worker, Any]]",
    ) -> None:
        for worker in self._workers:
            worker.check_time()
        while True:
            idlest = min(self._workers, key=lambda worker: len(worker.tasks), default=None)
            if idlest and len(idlest.tasks) >= AHEAD:
                return
            if not (task := again.popleft() if again else next(waiting, None)):
                return
            if not idlest or (idlest.tasks and len(self._workers) < self._limit):
                self._workers.append(idlest := Worker(inbox))
            if idlest.busy_since and not idlest.tasks:
                idlest.busy_since = time.monotonic()
            idlest.send(task)

    def _bury(self, worker: Worker, again: deque[Task], crashed_once: set[int]) -> Outcome | None:
        """Hand a dead worker's tasks out again, and fail the one that killed it.

        That one gets a second chance after a crash, which may have come from outside.
        """
        self._workers.remove(worker)
        worker.stop()
        if worker.busy_since is None:
            raise LookalikeError(
                f"A worker process ended as it started (exit code {worker.process.returncode}). "
                "If memory is short, use fewer --workers."
            )
        again.extend(worker.tasks)
        if not worker.tasks:
            return None
        culprit = worker.tasks[0]
        if not worker.timed_out and culprit.id not in crashed_once:
            crashed_once.add(culprit.id)
            return None
        again.remove(culprit)
        return give_up(culprit, "never finished" if worker.timed_out else "crashed")


def give_up(task: Task, how: str) -> Outcome:
    """Fail a file for good, that is until it changes."""
    stamp = NEVER
    with suppress(OSError):
        stamp = Stamp.of(os.stat(task.path))
    return Outcome(task.id, stamp, failure=f"the decoder {how} on this file")
