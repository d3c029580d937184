"""`--watch` where the system's events fail in part or altogether."""

import json
import os
import shutil
import subprocess
import threading
from contextlib import contextmanager

import pytest

pytestmark = pytest.mark.usefixtures("namespaces")


@contextmanager
def watching(lookalike, folder, prefix=()):
    """Gives a function that adds a file, and fails unless that is noticed well before a rescan."""
    line = [*prefix, *lookalike.line, "index", folder, "--watch", "--json", "--model", "none"]
    with subprocess.Popen(line, stdout=subprocess.PIPE) as process:
        (deadline := threading.Timer(200, process.kill)).start()

        def add(name):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            os.replace(shutil.copy(folder / "cat.jpg", folder.parent), folder / name)
            assert any(json.loads(report)["added"] for report in process.stdout), name

        try:
            process.stdout.readline()
            add("first.jpg")  # The update with which watching begins finds it in any case.
            yield add
        finally:
            deadline.cancel()
            process.kill()


def test_an_unreadable_folder_leaves_the_others_watched(lookalike, folder):
    for name in "a", "b", "b/private", "c", "d", "e", "lost+found":
        (folder / name).mkdir(0 if len(name) > 1 else 0o755)
    # A new user namespace takes away root's right to read everything.
    with watching(lookalike, folder, ["unshare", "-U"]) as add:
        for name in [*(f"{each}/1.jpg" for each in "abcde"), "new/er/1.jpg", "new/er/2.jpg"]:
            add(name)


def test_a_name_that_is_not_utf_8_does_not_end_it(lookalike, folder):
    with watching(lookalike, folder) as add:
        for name in "caf\udce9/1.jpg", "caf\udce9/2.jpg", "3.jpg":
            add(name)


def test_it_goes_on_when_the_system_has_no_watches_left(lookalike, folder):
    (folder / "a").mkdir()
    limit = 'echo 1 > /proc/sys/user/max_inotify_watches && exec "$@"'  # Of its own namespace.
    with watching(lookalike, folder, ["unshare", "-r", "sh", "-c", limit, "-"]) as add:
        add("a/1.jpg")
        add("a/2.jpg")
