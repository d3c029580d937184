"""A child process that exchanges pickled messages with this one, over its stdin and stdout."""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import Any

ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",
    # glibc would hand each image's buffers back to the system and fault them in again.
    "MALLOC_TOP_PAD_": str(48 << 20),
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
}


class Child:
    """Runs a module. A thread passes each of its messages to ``receive``, and None at its end."""

    def __init__(self, module: str, receive: Callable[[Any], None], **environment: str) -> None:
        self._outbox: SimpleQueue[bytes] = SimpleQueue()
        path = os.pathsep.join(filter(None, sys.path))
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", module],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
            env={**os.environ, **ENVIRONMENT, **environment, "PYTHONPATH": path},
        )
        threading.Thread(target=self._write, daemon=True).start()
        threading.Thread(target=self._read, args=[receive], daemon=True).start()

    def send(self, message: object) -> None:
        """It never waits, however busy the child is and however full the pipe."""
        self._outbox.put(pickle.dumps(message))

    def stop(self, seconds: float | None = None) -> None:
        """``seconds`` limits the wait, for a process that a driver may keep from ending."""
        self.process.kill()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(seconds)
        self._outbox.put(b"")

    def _write(self) -> None:
        assert self.process.stdin
        with suppress(OSError), self.process.stdin as pipe:  # If it has died, `_read` says so.
            while message := self._outbox.get():
                pipe.write(message)
                pipe.flush()

    def _read(self, receive: Callable[[Any], None]) -> None:
        assert self.process.stdout
        with self.process.stdout as pipe, suppress(EOFError, pickle.UnpicklingError):
            while True:
                receive(pickle.load(pipe))
        receive(None)


def become_child() -> Callable[[object], None]:
    """In the child: returns the function that sends a message, and silences all else on stdout."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Stopping is the parent's decision.
    pipe = os.fdopen(os.dup(1), "wb")
    silence(1)

    def send(message: object) -> None:
        pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
        pipe.flush()

    return send


def silence(stream: int) -> None:
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), stream)
