"""Whatever a user can type or own gets an answer or a sentence."""

import os
import pickle
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

from lookalike import Collection, LookalikeError
from tests.systems.kit import not_on_windows

LONG = "a" * 300


@pytest.fixture
def collection(folder):
    collection = Collection(folder, model="none")
    collection.update()
    return collection


@pytest.mark.parametrize("seconds", [1e10, -2e9])
def test_a_far_date_is_indexed_once(collection, folder, seconds):
    os.utime(folder / "cat.jpg", (seconds, seconds))
    assert [collection.update().unchanged for _ in range(2)] == [4, 4]


def test_a_name_may_begin_with_a_tilde_or_be_as_long_as_the_disk_allows(
    lookalike, collection, folder
):
    for name in "~draft.jpg", "~root":
        shutil.copy(folder / "cat.jpg", folder.parent / name)
        assert lookalike.json("search", folder, name, cwd=folder.parent)[0]["score"] == 1
    collection.search(folder / "cat.jpg").save_sheet(sheet := folder.parent / f"{LONG[:251]}.png")
    assert sheet.exists()


@pytest.mark.parametrize(
    "line",
    [
        "status {}",
        "index . --add {}",
        "index . --index {}/{}",
        "search . {}",
        "search . cat.jpg --sheet {}/a.png",
        "label . --from-csv {}",
        "label . a {}",
        "classify . --using {}",
        "duplicates . --against {}",
        "relocate . {}",
    ],
)
@pytest.mark.parametrize("name", [LONG, "~nobody-at-all"], ids=["long", "tilde"])
def test_a_path_that_leads_nowhere_gets_a_sentence(lookalike, collection, folder, line, name):
    words = line.replace("{}/{}", f"{name}/{LONG}").replace("{}", name).split()
    assert lookalike(*words, cwd=folder, code=1).stderr.startswith("Error: ")


@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize("redirection", [">/dev/full", ">&-"])
@not_on_windows("sh and /dev/full")
def test_output_that_cannot_be_written_is_a_failure(lookalike, collection, unbuffered, redirection):
    shell, environment = (
        ["sh", "-c", f'"$@" {redirection}', "-"],
        {**os.environ, "PYTHONUNBUFFERED": unbuffered},
    )
    done = lookalike("status", collection.folder, prefix=shell, env=environment, code=1)
    assert (done.stderr.count("\n"), "output" in done.stderr) == (1, True)


@pytest.mark.parametrize("kind", [pd.Series, pd.Index, np.array, iter, set])
def test_paths_may_come_in_any_container(collection, folder, kind):
    paths = [str(folder / "cat.jpg"), str(folder / "coffee.jpg")]
    assert len(collection.label("a", kind(paths))) == 2
    assert {str(hit.path) for hit in collection.search(kind(paths), top=2)} == set(paths)


@pytest.mark.parametrize(
    "call",
    [
        lambda c: c.search(pd.Series([c.entries()[0].path, None])),
        lambda c: c.search(c.entries()[0], top=2.5),
        lambda c: c.search("a\0b"),
        lambda c: c.search(text=5),
        lambda c: c.label("a", [float("nan")]),
        lambda c: c.entries(-1),
        lambda c: c.update(tile=10**20),
        lambda c: c.update(add=[None]),
        lambda c: Collection(None),
    ],
)
def test_a_wrong_kind_of_argument_is_explained(collection, call):
    with pytest.raises(LookalikeError):
        call(collection)


def test_huge_numbers_mean_everything(collection, folder):
    assert len(collection.search(folder / "cat.jpg", top=10**30)) == 4
    assert len(collection.entries(limit=10**30)) == 4
    assert collection.entry(10**30) is None


def test_results_can_be_pickled_and_make_plain_columns(photos, tmp_path):
    labels, hits = photos.label(from_folders=True), photos.search(photos.folder / "cat/0.jpg")
    groups = photos.within("cat").duplicates()
    for results in hits, labels, photos.entries(), photos.train(), photos.classify(), groups:
        assert pickle.loads(pickle.dumps(results)) == results
        cells = (
            pd.DataFrame(results).explode("paths") if results is groups else pd.DataFrame(results)
        )
        assert not any(isinstance(cell, dict | list | bytes) for cell in cells.to_numpy().ravel())
    assert pd.DataFrame(hits)["score"].tolist() == [hit.score for hit in hits]
    assert pickle.loads(pickle.dumps(hits))._repr_html_() == hits._repr_html_()


def test_a_reader_that_leaves_early_gets_no_complaint(lookalike, folder):
    line = [*lookalike.line, "status", folder]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""
