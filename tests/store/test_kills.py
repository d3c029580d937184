"""SIGKILL at a random moment of each command that writes.

A longer run: KILLS=1000 pytest tests/store/test_kills.py -s
"""

import io
import multiprocessing
import os
import random
import shutil
import sqlite3
import time
import zipfile
from contextlib import closing, redirect_stderr, redirect_stdout
from pathlib import Path

import pytest

from lookalike import Collection, LookalikeError
from lookalike.cli.app import app
from tests.store.kit import picture, png, work_in_this_process

KILLS = int(os.environ.get("KILLS", 60))
COMMANDS = {
    "first index": "index new --model none --exclude 3.png",
    "new settings": "index photos --add new --exclude 3.png --tile 32",
    "changed files": "search photos photos/a/0.png",
    "takeover": "index . --model none",
    "relocate": "relocate photos moved",
    "label": "label photos more photos/a/0.png photos/a/1.png --not photos/b/0.png",
    "from folders": "label photos --from-folders",
    "from csv": "label photos --from-csv labels.csv",
    "remove": "labels photos --remove first",
    "rename": "labels photos --rename first second",
    "train": "train photos --export taught.npz",
    "migration": "status /photos --index old",
}
FORKS = multiprocessing.get_context("spawn" if os.name == "nt" else "forkserver")
FORKS.set_forkserver_preload([__name__, "lookalike.categories.training"])


def run(line, place, home, started):
    """In a fork that has its imports behind it, so that the kills fall on the work."""
    os.chdir(place)
    os.environ["LOOKALIKE_HOME"] = home
    work_in_this_process(pytest.MonkeyPatch())
    started.send(True)
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        app(line.split())


def launch(line, kill_after=None):
    heard, started = FORKS.Pipe(duplex=False)
    process = FORKS.Process(
        target=run, args=[line, Path.cwd(), os.environ["LOOKALIKE_HOME"], started]
    )
    process.start()
    heard.recv()
    begun = time.monotonic()
    process.join(kill_after)
    process.kill()
    process.join()
    return process.exitcode, time.monotonic() - begun


def observe():
    """For each folder, its settings and its labels."""
    found = {}
    for folder in "photos", "moved", "new", ".", "/photos":
        try:
            collection = Collection(folder, index="old" if folder == "/photos" else None)
            status = collection.status()
        except LookalikeError as error:
            assert "is not a folder" in str(error)  # noqa: PT017
            continue
        if status.model:
            labels = {(e.category, e.content[:32], e.positive) for e in collection.labels()}
            found[folder] = (status.model, status.tile, status.exclude, status.roots), labels
    return found


def contents():
    collections = [Collection(folder) for folder in observe() if folder != "/photos"]
    return [(c.entries(), c.vectors()[1].tolist(), c.labels()) for c in collections]


def rows_in_a_copy_of(file):
    with closing(sqlite3.connect(shutil.copy(file, "copy.sqlite"))) as copy:
        assert copy.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        return copy.execute("SELECT count(*) FROM labels").fetchone()[0]


@pytest.mark.parametrize("name", COMMANDS)
def test_a_kill_loses_nothing_and_the_command_can_run_again(name, tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setenv("LOOKALIKE_HOME", str(tmp_path / "home"))
    work_in_this_process(monkeypatch)
    for number in range(24):
        folder = Path(["photos/a", "photos/b", "new"][number % 3])
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{number // 3}.png").write_bytes(png(picture(number)))
    photos = Collection("photos", model="none")
    photos.update()
    photos.label("first", [f"photos/a/{n}.png" for n in range(4)])
    photos.label("second", [f"photos/b/{n}.png" for n in range(4)])
    index = photos.status().index
    Path("labels.csv").write_text("path,category\n" + "".join(f"a/{n}.png,c\n" for n in range(8)))
    zipfile.ZipFile(Path(__file__).with_name("fixtures") / "format-1.zip").extractall("old")
    if name == "relocate":
        os.rename("photos", "moved")
    if name == "changed files":
        os.rename("photos/a/1.png", "photos/b/moved.png")
        os.remove("photos/b/1.png")
    kept = [tmp_path / "home", Path("old")]
    for folder in kept:
        shutil.copytree(folder, tmp_path / "template" / folder.name)

    def reset():
        for folder in kept:
            shutil.rmtree(folder)
            shutil.copytree(tmp_path / "template" / folder.name, folder)

    before, line = observe(), COMMANDS[name]
    reset()
    code, duration = launch(line)
    after, expected = observe(), contents()
    assert code == 0
    counts = {8, *(len(after[folder][1]) for folder in after if folder in ("photos", "moved"))}
    dice, kills, finished = random.Random(name), 0, 0
    while kills < -(-KILLS // len(COMMANDS)):
        reset()
        code, taken = launch(line, dice.uniform(0, duration))
        duration = taken if code == 0 else duration
        kills += code != 0
        if (index / "labels.sqlite").exists():
            assert rows_in_a_copy_of(index / "labels.sqlite") in counts
        now = observe()
        assert now.keys() in (before.keys(), after.keys())
        assert all(
            state in (before.get(folder), after.get(folder)) for folder, state in now.items()
        )
        finished += code != 0 and now == after
        is_done = now == after and name in ("remove", "rename")  # Its category has gone.
        assert launch(line)[0] == is_done
        assert (observe(), contents()) == (after, expected)
    print(f"{name}: {kills} kills, {finished} of them after its commit")
