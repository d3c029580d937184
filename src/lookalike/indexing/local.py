"""Running tasks on this machine, in supervised worker processes.

Each worker handles one file at a time with single-threaded libraries. That keeps every core busy
without sharing an interpreter lock, and shows which file crashed or hung a decoder.
"""

import os
import queue
import time
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from lookalike.errors import LookalikeError
from lookalike.images.files import VIDEO_SUFFIXES, Stamp, suffix
from lookalike.indexing.child import Child
from lookalike.indexing.device import Device
from lookalike.store.tasks import NEVER, Outcome, Task
from lookalike.system import default_workers

# Each worker is sent this much work ahead: enough to keep it busy while the supervisor commits,
# and little enough that all of them finish together.
AHEAD_SECONDS, LEAST_AHEAD, MOST_AHEAD = 0.1, 2, 128
# A file that takes longer than this is given up. A film, or a large scan's tiles, may take more.
PATIENCE_SECONDS, LONG_PATIENCE_SECONDS = 300, 3600
# A worker sleeps while the GPU has its image, so each core takes this many. More fill larger
# batches, and take memory.
WORKERS_PER_CORE_WITH_GPU = 2

CRASHED, HUNG = "the decoder crashed on this file", "the decoder never finished on this file"

type Inbox = queue.SimpleQueue[tuple[Worker, Any]]


class Worker:
    """A child process, and the tasks that it has been sent, oldest first."""

    def __init__(self, inbox: Inbox) -> None:
        self.tasks: deque[Task] = deque()
        self.busy_since: float | None = None
        """None until the worker has loaded its model."""
        self.timed_out = False
        self._pace = AHEAD_SECONDS
        self._waited, self._checked = 0.0, time.monotonic()
        try:
            self.child = Child("lookalike.indexing.worker", lambda reply: inbox.put((self, reply)))
        except (OSError, RuntimeError) as error:
            raise LookalikeError(f"A worker process cannot start: {error}.") from error

    @property
    def room(self) -> int:
        """How many tasks it should be sent now. They go in batches, which costs fewer wake-ups."""
        if self.tasks and _is_video(self.tasks[-1]):  # Nothing waits behind a video.
            return 0
        ahead = int(min(MOST_AHEAD, max(LEAST_AHEAD, AHEAD_SECONDS / self._pace)))
        return ahead - len(self.tasks) if len(self.tasks) <= ahead * 3 // 4 else 0

    def send(self, tasks: list[Task], device: Device) -> None:
        if self.busy_since and not self.tasks:
            self.busy_since = time.monotonic()
        self.tasks += tasks
        self.child.send((tasks, device.link))

    def note_reply(self) -> None:
        now = time.monotonic()
        self._pace += (now - (self.busy_since or now) - self._pace) / 8
        self.busy_since, self._waited = now, 0

    def check_time(self) -> None:
        """Time in which this process was suspended, as by Ctrl-Z, is not held against a file."""
        before, self._checked = self._checked, time.monotonic()
        if self.tasks and self.busy_since:
            self._waited += min(self._checked - before, 1)
            is_long = self.tasks[0].tile or _is_video(self.tasks[0])
            limit = LONG_PATIENCE_SECONDS if is_long else PATIENCE_SECONDS
            if self._waited > limit:
                self.timed_out = True
                self.child.process.kill()


class LocalExecutor:
    def __init__(self, workers: int | None, device: str = "auto") -> None:
        self._limit = workers or default_workers()
        self._limit_with_gpu = workers or self._limit * WORKERS_PER_CORE_WITH_GPU
        self._device = Device(device, min(self._limit, default_workers()))
        self._workers: list[Worker] = []
        self._inbox: Inbox = queue.SimpleQueue()

    def run(self, tasks: Iterable[Task]) -> Iterator[Outcome | None]:
        yield from self.run_and_stay(tasks)
        self.close()

    def run_and_stay(self, tasks: Iterable[Task]) -> Iterator[Outcome | None]:
        """The workers then wait for more tasks, with their model loaded."""
        waiting, again = iter(tasks), deque[Task]()
        crashed_once: set[int] = set()
        while True:
            self._hand_out(waiting, again)
            if not any(worker.tasks for worker in self._workers):
                return
            try:
                worker, message = self._inbox.get(timeout=0.5)
            except queue.Empty:
                yield None
                continue
            if worker not in self._workers:
                continue
            if isinstance(message, LookalikeError):
                raise message
            if message is None:
                yield self._handle_dead_worker(worker, again, crashed_once)
                continue
            worker.note_reply()
            if isinstance(message, Outcome):
                worker.tasks.popleft()
                yield message

    def close(self) -> None:
        self._stop_workers()
        self._device.close()

    def _stop_workers(self) -> None:
        for worker in self._workers:
            worker.child.process.kill()
        while self._workers:
            self._workers.pop().child.stop()

    def _hand_out(self, waiting: Iterator[Task], again: deque[Task]) -> None:
        def take(count: int) -> list[Task]:
            return batch_of(chain(_emptying(again), waiting), count)

        had_gpu = self._device.link
        self._device.follow(next((w.tasks[0].describer for w in self._workers if w.tasks), None))
        if had_gpu and not self._device.link:  # The workers may still be waiting for it.
            again.extend(task for worker in self._workers for task in worker.tasks)
            self._stop_workers()
        for worker in self._workers:
            worker.check_time()
            if (room := worker.room) and (tasks := take(room)):
                worker.send(tasks, self._device)
        limit = self._limit_with_gpu if self._device.link else self._limit
        while len(self._workers) < limit and (tasks := take(LEAST_AHEAD)):
            if not self._workers:  # A GPU that is required starts before the first worker.
                self._device.follow(tasks[0].describer)
            self._workers.append(Worker(self._inbox))
            self._workers[-1].send(tasks, self._device)

    def _handle_dead_worker(
        self, worker: Worker, again: deque[Task], crashed_once: set[int]
    ) -> Outcome | None:
        """Hand a dead worker's tasks out again, and fail the one that killed it.

        That one gets a second chance after a crash, which may have come from outside.
        """
        self._workers.remove(worker)
        worker.child.stop()
        if worker.busy_since is None:
            code = worker.child.process.returncode
            raise LookalikeError(
                f"A worker process ended as it started (exit code {code}). "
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
        return _timed_out(culprit) if worker.timed_out else crashed(culprit)


def batch_of(tasks: Iterator[Task], count: int) -> list[Task]:
    """The next ``count`` tasks, or up to a video, so that nothing waits behind one."""
    batch = []
    for task in islice(tasks, count):
        batch.append(task)
        if _is_video(task):
            break
    return batch


def _emptying(tasks: deque[Task]) -> Iterator[Task]:
    while tasks:
        yield tasks.popleft()


def _is_video(task: Task) -> bool:
    return suffix(task.path) in VIDEO_SUFFIXES


def crashed(task: Task) -> Outcome:
    """The next update tries the file again, since short memory also ends a process."""
    return Outcome(task.id, failure=CRASHED)


def _timed_out(task: Task) -> Outcome:
    stamp = Stamp.at(task.path) if os.path.exists(task.path) else NEVER
    return Outcome(task.id, stamp, failure=HUNG, timed_out=True)
