"""The one process that holds the GPU. Workers send it patches, and it embeds them in batches.

A worker waits for its answer, so it still has one file at a time. If this process ends, for
whatever reason, the worker embeds the image itself.
"""

import os
import pickle
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client, Listener, wait
from pathlib import Path
from typing import Any

import numpy as np

from lookalike.arrays import Array
from lookalike.descriptors.models.builtin import Checkpoint
from lookalike.descriptors.models.gpu import GpuModel
from lookalike.descriptors.models.runtime import open_model
from lookalike.errors import LookalikeError
from lookalike.indexing.child import become_child, silence

# More suits a fast GPU better, and takes more of its memory.
BATCH = 32
# While no worker asks for anything, new workers are looked for this often.
IDLE_SECONDS = 0.05
HEARTBEAT_SECONDS = 1


@dataclass(frozen=True)
class Link:
    """How a worker reaches the embedder: a socket in a private folder, or a named pipe."""

    model: Checkpoint
    address: str
    key: bytes

    def attach(self) -> None:
        """From now on, this process's model sends its patches there."""
        model = open_model(self.model)

        def embed(patches: Array) -> Array:
            connection.send(patches)
            return connection.recv()

        with suppress(OSError, EOFError):  # It has ended already, and the supervisor says so.
            connection = Client(self.address, authkey=self.key)
            model.remote = embed


def main() -> None:
    """It is sent a `Link` and the cores to beat. It sends the link back as its heartbeat."""
    send = become_child()
    silence(2)
    link, cores = pickle.load(sys.stdin.buffer)
    # On Windows, a library cannot load while a thread waits on stdin itself, so it waits on a copy.
    parent = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    threading.Thread(target=_end_with_parent, args=[parent, link], daemon=True).start()
    try:
        gpu = GpuModel(open_model(link.model))
        if cores and (worth := gpu.worth_in_cores(min(cores, BATCH))) <= cores:
            raise LookalikeError(f"it has {worth / cores:.0%} of the CPU's speed")
        listener = Listener(link.address, backlog=BATCH, authkey=link.key)
        _serve(listener, gpu.embed, lambda: send(link))
    except LookalikeError as error:
        send(error)
    except Exception as error:  # Drivers raise every kind of error, in many lines.
        send(LookalikeError(" ".join(str(error).split())[:300] or repr(error)))


def _serve(
    listener: Listener, embed: Callable[[list[Array]], Array], beat: Callable[[], None]
) -> None:
    """A batch is whatever has come in during the last one."""
    idle: list[Any] = []

    def accept() -> None:
        while True:
            with suppress(EOFError, ConnectionError, AuthenticationError):
                idle.append(listener.accept())

    threading.Thread(target=accept, daemon=True).start()
    due = 0.0
    while True:
        if time.monotonic() >= due:
            beat()
            due = time.monotonic() + HEARTBEAT_SECONDS
        asked: dict[Any, Array] = {}
        ready: list[Any] = wait(idle.copy(), IDLE_SECONDS)
        for connection in ready[:BATCH]:
            idle.remove(connection)  # It goes to the back, so that all get their turn.
            with suppress(EOFError, OSError):
                asked[connection] = connection.recv()
        for connection, output in zip(
            asked, embed([*asked.values()]) if asked else (), strict=True
        ):
            with suppress(OSError):
                connection.send(np.array(output))
                idle.append(connection)


def _end_with_parent(parent: int, link: Link) -> None:
    os.read(parent, 1)
    with suppress(OSError):
        os.unlink(link.address)
    with suppress(OSError):
        Path(link.address).parent.rmdir()
    os._exit(0)


if __name__ == "__main__":
    with suppress(BrokenPipeError):
        main()
    os._exit(0)
