"""A worker process: tasks come in on stdin, and outcomes go out on stdout, both pickled."""

import os
import pickle
import signal
import sys
from collections.abc import Callable
from contextlib import suppress

from lookalike.errors import LookalikeError

STARTED = "started"
"""Sent when the model is loaded. From then on the supervisor holds the worker to a time limit."""


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Stopping is the supervisor's decision.
    # Decoders print to both streams. Their complaints reach the user as failures instead.
    replies, silence = os.fdopen(os.dup(1), "wb"), os.open(os.devnull, os.O_WRONLY)
    os.dup2(silence, 1)

    def send(message: object) -> None:
        pickle.dump(message, replies, pickle.HIGHEST_PROTOCOL)
        replies.flush()

    try:
        _work(send, silence)
    except LookalikeError as error:
        send(error)
    except Exception as error:  # `perform` has caught whatever is a file's fault.
        send(LookalikeError(f"A worker process cannot run: {error!r}. Saved work is intact."))


def _work(send: Callable[[object], None], silence: int) -> None:
    import cv2  # Here, so that a library which does not load is reported as the cause.

    from lookalike.indexing.work import perform

    cv2.setNumThreads(0)
    tasks = pickle.load(sys.stdin.buffer)
    if describer := tasks[0].describer:
        describer.prepare()
    os.dup2(silence, 2)
    send(STARTED)
    while True:
        for task in tasks:
            send(perform(task))
        tasks = pickle.load(sys.stdin.buffer)


if __name__ == "__main__":
    with suppress(BrokenPipeError):
        main()
    os._exit(0)
