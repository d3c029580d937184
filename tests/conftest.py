import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from examples import sample_collection
from lookalike import Collection
from lookalike.indexing.local import LocalExecutor
from lookalike.system import WINDOWS

DATA = (Path(__file__).parents[2] / "shared" / "data").resolve()
collect_ignore = [] if WINDOWS else ["systems/test_windows.py"]

if WINDOWS:  # Wine 8 aborts in this call. Without it, shutil copies files itself.
    vars(sys.modules["_winapi"]).pop("CopyFile2", None)

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=30,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI, a skipped test is a failed one."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"CI may not skip: {report.longrepr[2]}"
    return report


@pytest.fixture(scope="session", autouse=True)
def _private_home(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LOOKALIKE_HOME", str(tmp_path_factory.mktemp("home")))
        yield


@pytest.fixture(scope="session")
def data():
    if not DATA.is_dir():
        pytest.skip("needs the real images in ../shared/data")
    return DATA


@pytest.fixture(scope="session")
def namespaces():
    """For tests that mount disks or cut the network, in Linux namespaces of their own."""
    if not all(map(shutil.which, ["unshare", "ip", "strace"])):
        pytest.skip("needs unshare, ip and strace")
    if subprocess.run(["unshare", "-rmn", "true"], capture_output=True).returncode:
        pytest.skip("needs the right to make namespaces")


@pytest.fixture(scope="session")
def samples(tmp_path_factory):
    """The sample collection's folder: 12 subfolders of 8 images. Do not change it."""
    folder = tmp_path_factory.mktemp("samples")
    sample_collection.make(folder)
    return folder


def _indexed_copy(original, tmp_path):
    shutil.copytree(original.status().index, tmp_path / "index")
    return Collection(original.folder, index=tmp_path / "index")


@pytest.fixture(scope="session")
def _samples_indexed(samples, tmp_path_factory):
    collection = Collection(samples, index=tmp_path_factory.mktemp("index"))
    collection.update()
    return collection


@pytest.fixture
def photos(_samples_indexed, tmp_path):
    """The sample collection, with an index of this test's own."""
    return _indexed_copy(_samples_indexed, tmp_path)


@pytest.fixture(scope="session")
def _wang_indexed(data, tmp_path_factory):
    collection = Collection(data / "wang", index=tmp_path_factory.mktemp("index"))
    collection.update()
    return collection


@pytest.fixture
def wang(_wang_indexed, tmp_path):
    """Wang's 1,000 photos, with an index of this test's own."""
    return _indexed_copy(_wang_indexed, tmp_path)


@pytest.fixture
def folder(samples, tmp_path):
    """Four different photos in a folder that the test may change."""
    (tmp_path / "photos").mkdir()
    for name in ("cat", "coffee", "rocket", "astronaut"):
        shutil.copy(samples / name / "0.jpg", tmp_path / "photos" / f"{name}.jpg")
    return tmp_path / "photos"


@pytest.fixture(params=["same disk", "other disk"])
def away(request, tmp_path):
    """A place outside the collection, to which spares can be moved."""
    if request.param == "same disk":
        yield tmp_path / "away"
        return
    if not os.path.isdir("/dev/shm") or os.stat("/dev/shm").st_dev == tmp_path.stat().st_dev:
        pytest.skip("needs a second file system at /dev/shm")
    with tempfile.TemporaryDirectory(dir=os.path.abspath("/dev/shm")) as place:
        yield Path(place) / "away"


@pytest.fixture
def tasks(monkeypatch):
    """What the workers are asked from now on, as (file name, "hash" or "describe")."""
    asked, run = [], LocalExecutor.run

    def noted(task):
        asked.append((Path(task.path).name, "describe" if task.describer else "hash"))
        return task

    monkeypatch.setattr(LocalExecutor, "run", lambda self, given: run(self, map(noted, given)))
    return asked


class Command:
    """Runs the real command."""

    line = (sys.executable, "-m", "lookalike")

    def __call__(self, *arguments, code=0, prefix=(), **options):
        done = subprocess.run(
            [*prefix, *self.line, *map(str, arguments)],
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
            timeout=300,
            **options,
        )
        assert done.returncode == code, done.stderr
        assert "Traceback" not in done.stderr
        return done

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)


@pytest.fixture(scope="session")
def lookalike():
    return Command()
