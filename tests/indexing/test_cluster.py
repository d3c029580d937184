import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.indexing.test_privacy import ISOLATED


@pytest.fixture(scope="module")
def found(namespaces, samples, tmp_path_factory, _samples_indexed):
    script = Path(__file__).with_name("cluster_scenario.py")
    line = [*ISOLATED, sys.executable, script, samples, tmp_path_factory.mktemp("cluster")]
    done = subprocess.run(line, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_a_killed_worker_loses_nothing(found):
    assert found["workers left"] == 1
    assert (found["report"]["added"], found["report"]["failed"]) == (96, [])


def test_the_index_equals_a_local_one(found):
    assert found["same"]


def test_a_worker_that_cannot_see_the_folder_says_so(found, samples):
    assert f"cannot see {samples}" in found["error"]
