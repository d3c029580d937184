import os
import random
import signal
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial

import numpy as np
import psutil
import pytest

from lookalike import Collection
from lookalike.indexing import local
from tests.systems.kit import not_on_windows

# Stands in for a decoder with a bug. Python loads it into every worker.
FAULTY_DECODER = """
import os, signal, time
from PIL import Image

def faulty_open(file, *arguments, real=Image.open, **options):
    data = file.read()
    if data.endswith(b"crash.jpg"):
        os.kill(os.getpid(), signal.SIGSEGV)
    if data.endswith(b"hang.jpg"):
        time.sleep(600)
    return real(file, *arguments, **options)

Image.open = faulty_open
"""


def test_a_crash_or_a_hang_costs_one_file(folder, tmp_path_factory, monkeypatch):
    site = tmp_path_factory.mktemp("site")
    (site / "sitecustomize.py").write_text(FAULTY_DECODER)
    monkeypatch.syspath_prepend(site)
    monkeypatch.setattr(local, "PATIENCE_SECONDS", 3)
    for name in "a-crash.jpg", "b-hang.jpg":
        (folder / name).write_bytes((folder / "cat.jpg").read_bytes() + name.encode())
    report = Collection(folder, model="none").update()
    assert report.added == 4
    assert [failure.reason for failure in report.failed] == [
        "the decoder crashed on this file",
        "the decoder never finished on this file",
    ]
    assert Collection(folder).update().failed == report.failed


PASSING_FAULTS = {
    "not enough memory": "raise MemoryError",
    "enough memory": "raise OSError('out of memory when reading image file')",
    "does not load": "raise ImportError('libwebp.so: cannot open shared object file')",
    "crashed": "os.kill(os.getpid(), 9)",
}


def with_site(code, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(code)
    return {**os.environ, "PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}


@pytest.mark.parametrize("reason", PASSING_FAULTS)
def test_a_failure_that_is_not_the_files_fault_is_tried_again(lookalike, folder, tmp_path, reason):
    code = (
        f"import os, PIL.Image\ndef fail(*a, **k): {PASSING_FAULTS[reason]}\nPIL.Image.open = fail"
    )
    report = lookalike.json("index", folder, "--model", "none", env=with_site(code, tmp_path))
    assert [reason in failure["reason"] for failure in report["failed"]] == [True] * 4
    assert lookalike.json("index", folder)["added"] == 4


def test_a_worker_that_cannot_start_names_the_cause_and_blames_no_image(
    lookalike, folder, tmp_path
):
    broken = with_site("import sys; sys.modules['onnxruntime'] = None", tmp_path)
    assert "onnxruntime" in lookalike("index", folder, env=broken, code=1).stderr
    assert lookalike.json("status", folder)["failed"] == 0


def start(lookalike, *arguments):
    line = [*lookalike.line, *map(str, arguments)]
    # A shell's background job ignores Ctrl-C, and would hand that down.
    heed = None if os.name == "nt" else partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    return psutil.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, preexec_fn=heed)


def test_fifty_kills_end_like_an_undisturbed_run(lookalike, data, tmp_path):
    folder, dice = data / "eurosat", random.Random(0)
    calm = Collection(folder, index=tmp_path / "calm", model="none")
    started = time.monotonic()
    lookalike("index", folder, "--model", "none", "--index", tmp_path / "calm")
    duration = time.monotonic() - started
    halfway = 0
    for kill in range(50):
        index = tmp_path / str(kill // 2)  # Every index is interrupted twice.
        before = Collection(folder, index=index).status().images
        with start(lookalike, "index", folder, "--model", "none", "--index", index) as process:
            time.sleep(dice.uniform(0.15, 1) * duration)
            with suppress(psutil.NoSuchProcess):  # It may have finished.
                process.kill()
        shaken = Collection(folder, index=index, model="none")
        assert shaken.status().images >= before
        halfway += 0 < shaken.status().images < 800
        if kill % 2:
            assert not shaken.update().failed
            assert shaken.vectors()[0] == calm.vectors()[0]
            np.testing.assert_array_equal(shaken.vectors()[1], calm.vectors()[1])
            assert all(map(shaken.thumbnail, shaken.entries()))
    assert halfway, "no kill fell between two commits"


@not_on_windows("signals")
def test_ctrl_c_stops_the_workers_and_keeps_the_work(lookalike, data, tmp_path):
    with start(lookalike, "index", data / "wang", "--index", tmp_path) as process:
        while not Collection(data / "wang", index=tmp_path).status().images:
            assert process.poll() is None
            time.sleep(0.1)
        workers = process.children()
        process.send_signal(signal.SIGINT)
        assert b"Traceback" not in process.communicate()[1]
    assert workers
    assert not any(worker.is_running() for worker in workers)
    assert 0 < Collection(data / "wang", index=tmp_path).status().images < 1000


@pytest.mark.parametrize("size", ["64k", "500k", "1m"])
@pytest.mark.usefixtures("namespaces")
def test_a_full_disk_gets_one_sentence_and_loses_nothing(samples, tmp_path, size):
    index = f"{sys.executable} -m lookalike index {samples} --index {tmp_path}/index --model none"
    script = (
        f"mount -t tmpfs -o size={size} none {tmp_path}; {index}; echo exit $?; "
        f"mount -o remount,size=100m {tmp_path}; {index} >&2 && {index}"
    )
    done = subprocess.run(["unshare", "-rm", "sh", "-c", script], capture_output=True, text=True)
    assert done.stdout.splitlines() == ["exit 1", "96 unchanged"], done.stderr
    assert "space" in done.stderr.splitlines()[0]


@pytest.mark.usefixtures("namespaces")
def test_without_a_network_or_a_model_the_error_says_what_to_do(lookalike, folder, tmp_path):
    caches = {
        name: str(tmp_path / "empty") for name in ("LOOKALIKE_CACHE", "HF_HOME", "HF_HUB_CACHE")
    }
    offline = {"prefix": ["unshare", "-rn"], "env": {**os.environ, **caches}}
    message = lookalike("index", folder, code=1, **offline).stderr
    assert "--model none" in message
    assert "LOOKALIKE_WEIGHTS" in message
    assert lookalike.json("index", folder, "--model", "none", **offline)["added"] == 4


@not_on_windows("file modes")
def test_a_folder_that_cannot_be_listed_is_named(lookalike, folder):
    (private := folder / "private").mkdir()
    (folder / "cat.jpg").rename(private / "cat.jpg")
    private.chmod(0)
    as_a_user = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (not os.geteuid())
    report = lookalike.json("index", folder, "--model", "none", prefix=as_a_user)
    reason = "the folder cannot be listed (Permission denied)"
    assert (report["added"], report["failed"]) == (3, [{"path": str(private), "reason": reason}])
    private.chmod(0o700)
    assert lookalike.json("index", folder, prefix=as_a_user)["failed"] == []
