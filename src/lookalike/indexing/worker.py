"""A worker process: tasks come in on stdin, and outcomes go out on stdout, both pickled."""

import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress

from lookalike.errors import LookalikeError
from lookalike.indexing.child import become_child, silence

STARTED = "started"
"""Sent when the model is loaded. From then on the supervisor holds the worker to a time limit."""


def main() -> None:
    send = become_child()
    try:
        _work(send)
    except LookalikeError as error:
        send(error)
    except Exception as error:  # `perform` has caught whatever is a file's fault.
        send(LookalikeError(f"A worker process cannot run: {error!r}. Saved work is intact."))


def _work(send: Callable[[object], None]) -> None:
    import cv2  # Here, so that a library which does not load is reported as the cause.

    from lookalike.indexing.work import perform

    cv2.setNumThreads(0)
    attached, has_started = None, False
    while True:
        tasks, link = pickle.load(sys.stdin.buffer)
        if link and link != attached:
            (attached := link).attach()
        if not has_started:
            if describer := tasks[0].describer:
                describer.prepare()
            silence(2)  # Decoders print there. Their complaints reach the user as failures instead.
            send(STARTED)
            has_started = True
        for task in tasks:
            send(perform(task))


if __name__ == "__main__":
    with suppress(BrokenPipeError):
        main()
    os._exit(0)
