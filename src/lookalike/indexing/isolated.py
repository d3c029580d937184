"""Decoding single files in child processes, so that a crash or a hang fails that file alone."""

import os
import pickle
import sys
import threading
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from lookalike.errors import LookalikeError, UnreadableImageError
from lookalike.images.picture import Picture
from lookalike.indexing.child import Child, become_child, silence
from lookalike.indexing.local import CRASHED, HUNG
from lookalike.system import default_workers

# Someone is waiting for the answer, so this is shorter than an update's limit.
PATIENCE_SECONDS = 60


class IsolatedDecoder:
    """A child starts when none is free, and then stays for the next file."""

    def __init__(self) -> None:
        self._turns = threading.Semaphore(default_workers())
        self._idle: list[tuple[Child, SimpleQueue[Any]]] = []
        self._running: set[Child] = set()

    def decode(
        self, path: Path, area: int | None, frame: int | None = None, time: float | None = None
    ) -> Picture:
        with self._turns:
            child, replies = self._free_child()
            child.send((path, area, frame, time))
            try:
                reply, fault = replies.get(timeout=PATIENCE_SECONDS), CRASHED
            except Empty:
                reply, fault = None, HUNG
            if reply is None:
                self._stop(child)
                cause = UnreadableImageError(fault)
                raise UnreadableImageError(f"Cannot read that picture: {fault}.") from cause
            self._idle.append((child, replies))
        if isinstance(reply, Picture):
            return reply
        error, reason = reply
        raise error from UnreadableImageError(reason)

    def close(self) -> None:
        for child in [*self._running]:
            self._stop(child)

    def _free_child(self) -> tuple[Child, SimpleQueue[Any]]:
        with suppress(IndexError):
            while not (found := self._idle.pop())[1].empty():  # It has died while idle.
                self._stop(found[0])
            return found
        replies = SimpleQueue[Any]()
        self._running.add(child := Child(__name__, replies.put))
        return child, replies

    def _stop(self, child: Child) -> None:
        self._running.discard(child)
        child.stop()


def main() -> None:
    from lookalike.images.decode import decode

    send = become_child()
    silence(2)
    while True:
        try:
            send(decode(*pickle.load(sys.stdin.buffer)))
        except LookalikeError as error:
            send((error, str(error.__cause__)))  # Pickling loses the cause.


if __name__ == "__main__":
    with suppress(BrokenPipeError, EOFError):
        main()
    os._exit(0)
