import os
import time

import pytest

from lookalike.indexing import local
from lookalike.indexing.local import LocalExecutor
from lookalike.store.tasks import Task


def test_nothing_waits_behind_a_long_video(tmp_path):
    """Hashing this sparse file would take minutes, and the other worker does all the rest."""
    if os.name == "nt":
        pytest.skip("Windows would write the zeros out.")
    with (tmp_path / "film.mp4").open("wb") as film:
        film.truncate(1 << 38)
    (tmp_path / "photo.jpg").write_bytes(b"a photo")
    names = ["film.mp4"] + ["photo.jpg"] * 20
    executor = LocalExecutor(2)
    try:
        outcomes = executor.run(Task(n, str(tmp_path / name)) for n, name in enumerate(names))
        done = filter(None, outcomes)
        assert {next(done).task for _ in range(20)} == set(range(1, 21))
    finally:
        executor.close()
        (tmp_path / "film.mp4").unlink()


def test_a_suspended_supervisor_blames_no_file(tmp_path, monkeypatch):
    monkeypatch.setattr(local, "PATIENCE_SECONDS", 2)
    (tmp_path / "photo.jpg").write_bytes(b"a photo")
    outcomes = LocalExecutor(1).run(Task(n, str(tmp_path / "photo.jpg")) for n in range(500))
    next(filter(None, outcomes))
    time.sleep(2.5)
    assert [each.failure for each in outcomes if each] == [None] * 499
