"""A worker process: tasks come in on stdin, and outcomes go out on stdout, both pickled."""

import gc
import os
import pickle
import signal
import sys
from contextlib import suppress

from lookalike.errors import LookalikeError

STARTED = "started"
"""Sent when the model is loaded. From then on the supervisor holds the worker to a time limit."""


def main() -> None:
    gc.set_threshold(100_000)  # Imports make many objects and no garbage.
    import cv2
    import onnxruntime  # noqa: F401  # These load while the supervisor is still listing files.
    from PIL import Image

    import lookalike.images.decode  # noqa: F401
    from lookalike.indexing.work import perform

    Image.preinit()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Stopping is the supervisor's decision.
    cv2.setNumThreads(0)
    # Decoders print to both streams. Their complaints reach the user as failures instead.
    silence = os.open(os.devnull, os.O_WRONLY)
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(silence, 1)

    def send(message: object) -> None:
        pickle.dump(message, replies, pickle.HIGHEST_PROTOCOL)
        replies.flush()

    tasks = pickle.load(sys.stdin.buffer)
    try:
        if settings := tasks[0].settings:
            settings.describer.prepare()
    except LookalikeError as error:
        return send(error)
    gc.set_threshold(1000)  # A failed decode may leave its pixels in a cycle.
    gc.freeze()
    os.dup2(silence, 2)
    send(STARTED)
    while True:
        for task in tasks:
            send(perform(task))
        tasks = pickle.load(sys.stdin.buffer)


if __name__ == "__main__":
    with suppress(EOFError, BrokenPipeError):
        main()
    os._exit(0)
