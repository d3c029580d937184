"""Starting worker processes. This imports little, so that a command can start one at once."""

import atexit
import os
import subprocess
import sys
from contextlib import suppress

ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",
    # glibc would hand each image's buffers back to the system and fault them in again.
    "MALLOC_TOP_PAD_": str(48 << 20),
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
}

_spares: list[subprocess.Popen[bytes]] = []


def start() -> subprocess.Popen[bytes]:
    return _spares.pop() if _spares else _spawn()


def start_spare() -> None:
    """Let the first worker load its libraries while this process loads its own."""
    _spares.append(_spawn())
    atexit.register(stop, _spares[-1])


def stop(*processes: subprocess.Popen[bytes]) -> None:
    for process in processes:
        process.kill()
    for process in processes:
        assert process.stdin
        process.wait()
        with suppress(OSError):
            process.stdin.close()


def _spawn() -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "lookalike.indexing.worker"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,
        pipesize=1 << 20,
        env={**os.environ, **ENVIRONMENT, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
    )
