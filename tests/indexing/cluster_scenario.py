"""Runs inside test_cluster.py's network namespace: a real scheduler, and workers as processes."""

import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from distributed import Client

from lookalike import Collection, LookalikeError
from tests import video_kit
from tests.indexing.test_faults import FAULTY_DECODER

ADDRESS = "tcp://127.0.0.1:8786"
LOCAL = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
processes = []


def start(role, *options, prefix=()):
    line = [*prefix, sys.executable, "-m", f"distributed.cli.dask_{role}", *options, *LOCAL]
    processes.append(subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))
    return processes[-1]


def start_worker(prefix=()):
    return start("worker", ADDRESS, "--nthreads", "1", "--no-nanny", prefix=prefix)


def with_faulty_decoder(site):
    """Runs on each of Dask's workers."""
    from lookalike.indexing import local

    sys.path.insert(0, site)
    local.PATIENCE_SECONDS = 8


def untidy(samples, scratch):
    """Videos, words, and two files that break their decoder."""
    folder = shutil.copytree(samples / "coffee", scratch / "untidy")
    shots = (video_kit.pan(samples / name / "0.jpg", 2) for name in ("cat", "rocket"))
    video_kit.write(folder / "film.mp4", [frame for shot in shots for frame in shot])
    (local := Collection(folder, index=scratch / "untidy-local")).update(words=True)
    expected = local.frames(folder / "film.mp4"), local.search(text="a rocket")
    for name in "crash.jpg", "hang.jpg":
        (folder / name).write_bytes((folder / "0.jpg").read_bytes() + name.encode())
    remote = Collection(folder, index=scratch / "untidy-remote")
    report = remote.update(cluster=ADDRESS, words=True)
    frames, hits = remote.frames(folder / "film.mp4"), remote.search(text="a rocket")
    return {
        "reasons": [failure.reason for failure in report.failed],
        "best": hits[0].as_json(),
        "same as local": (frames, hits) == expected,
    }


def main(folder, scratch):
    start("scheduler", "--port", "8786")
    workers, found = [start_worker(), start_worker()], {}
    with Client(ADDRESS, timeout=60) as client:
        client.wait_for_workers(2, 60)
        (scratch / "sitecustomize.py").write_text(FAULTY_DECODER)
        client.run(with_faulty_decoder, str(scratch))

        def kill_one(progress):
            if progress.total and progress.done > 10 and len(workers) == 2:
                workers.pop().kill()

        remote, local = (Collection(folder, index=scratch / name) for name in ("remote", "local"))
        found["report"] = remote.update(cluster=ADDRESS, progress=kill_one).as_json()
        found["workers left"] = len(workers)
        local.update()
        found["same"] = all(map(np.array_equal, remote.vectors(), local.vectors(), strict=True))
        found["untidy"] = untidy(folder, scratch)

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
