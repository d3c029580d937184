import json
import subprocess
import sys
from pathlib import Path

import pytest

from lookalike.indexing import local
from tests.indexing.test_privacy import ISOLATED

CHECKOUT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def found(namespaces, samples, tmp_path_factory, _samples_indexed):
    script = "-m", "tests.indexing.cluster_scenario"
    line = [*ISOLATED, sys.executable, *script, samples, tmp_path_factory.mktemp("cluster")]
    done = subprocess.run(line, capture_output=True, text=True, timeout=600, cwd=CHECKOUT)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_a_killed_worker_loses_nothing(found):
    assert found["workers left"] == 1
    assert (found["report"]["added"], found["report"]["failed"]) == (96, [])


def test_the_index_equals_a_local_one(found):
    assert found["same"]


def test_videos_and_words_equal_local_ones(found):
    best = found["untidy"]["best"]
    assert (Path(best["path"]).name, best["time"] >= 2) == ("film.mp4", True)
    assert found["untidy"]["same as local"]


def test_a_crash_or_a_hang_costs_one_file(found):
    assert found["untidy"]["reasons"] == [local.CRASHED, local.HUNG]


def test_a_worker_that_cannot_see_the_folder_says_so(found, samples):
    assert f"cannot see {samples}" in found["error"]
