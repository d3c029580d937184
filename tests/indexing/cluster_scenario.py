"""Runs inside test_cluster.py's network namespace: a real scheduler, and workers as processes."""

import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from distributed import Client

from lookalike import Collection, LookalikeError

ADDRESS = "tcp://127.0.0.1:8786"
LOCAL = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
processes = []


def start(role, *options, prefix=()):
    line = [*prefix, sys.executable, "-m", f"distributed.cli.dask_{role}", *options, *LOCAL]
    processes.append(subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))
    return processes[-1]


def start_worker(prefix=()):
    return start("worker", ADDRESS, "--nthreads", "1", "--no-nanny", prefix=prefix)


def main(folder, scratch):
    start("scheduler", "--port", "8786")
    workers, found = [start_worker(), start_worker()], {}
    with Client(ADDRESS, timeout=60) as client:
        client.wait_for_workers(2, 60)

        def kill_one(progress):
            if progress.total and progress.done > 10 and len(workers) == 2:
                workers.pop().kill()

        remote, local = (Collection(folder, index=scratch / name) for name in ("remote", "local"))
        found["report"] = remote.update(cluster=ADDRESS, progress=kill_one).as_json()
        found["workers left"] = len(workers)
        local.update()
        found["same"] = all(map(np.array_equal, remote.vectors(), local.vectors()))

        workers.pop().kill()
        while client.nthreads():
            time.sleep(0.1)
        start_worker(
            ["unshare", "-m", "sh", "-c", f'mount -t tmpfs none {folder} && exec "$@"', "-"]
        )
        try:
            Collection(folder, index=scratch / "blind").update(cluster=ADDRESS)
        except LookalikeError as error:
            found["error"] = str(error)
    print(json.dumps(found))


if __name__ == "__main__":
    try:
        main(*map(Path, sys.argv[1:]))
    finally:
        for process in processes:
            process.kill()
