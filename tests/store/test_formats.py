import shutil
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from lookalike import Box, Collection, LookalikeError
from lookalike.store import migrations
from lookalike.store.database import Database

FIXTURES = Path(__file__).with_name("fixtures")


@pytest.mark.parametrize("version", range(1, len(migrations.CATALOG) + 1))
def test_a_stored_index_of_each_format_opens_whole(version, tmp_path):
    """The fixtures come from make_fixture.py. Their images are at /photos, so they are offline."""
    zipfile.ZipFile(FIXTURES / f"format-{version}.zip").extractall(tmp_path)
    collection = Collection("/photos", index=tmp_path)
    assert collection.update().offline == 6
    assert [failure.path.name for failure in collection.failures()] == ["empty.jpg"]
    assert {hit.path.parent.name for hit in collection.search("/photos/cat/0.jpg", top=3)} == {
        "cat"
    }
    assert collection.locate(collection.picture("/photos/coffee/1.jpg").pixels)
    assert len(collection.labels()) == 8
    assert Box(100, 80, 120, 90) in [label.box for label in collection.labels("eye")]
    rows = collection.classify(using=tmp_path / "exported.npz", category="coffee")
    assert {row.path.parent.name for row in rows} == {"coffee"}


@pytest.mark.parametrize("name", ["catalog", "labels"])
def test_a_newer_format_is_refused_untouched(lookalike, folder, tmp_path, name):
    index = tmp_path / "index"
    lookalike("index", folder, "--index", index, "--model", "none")
    with closing(sqlite3.connect(index / f"{name}.sqlite")) as database:
        database.execute("PRAGMA user_version = 99")
    shutil.copy(folder / "cat.jpg", folder / "new.jpg")
    before = {path: path.read_bytes() for path in index.glob("*.sqlite")}
    assert "newer Lookalike" in lookalike("index", folder, "--index", index, code=1).stderr
    assert {path: path.read_bytes() for path in index.glob("*.sqlite")} == before


def test_migrations_run_in_order_and_whole(tmp_path):
    steps = ["CREATE TABLE t (a); INSERT INTO t VALUES (1)", "UPDATE t SET a = a + 1"]
    assert Database(tmp_path / "d", steps[:1]).rows("SELECT a FROM t") == [(1,)]
    with pytest.raises(sqlite3.OperationalError):
        Database(tmp_path / "d", [steps[0], steps[1] + "; NONSENSE"]).rows("SELECT 1")
    assert Database(tmp_path / "d", steps).rows("SELECT a FROM t") == [(2,)]


DAMAGE = {
    "deleted": Path.unlink,
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:1000]),
    "zeroed": lambda path: path.write_bytes(bytes(path.stat().st_size)),
    "one byte": lambda path: path.write_bytes(
        path.read_bytes()[:2000] + b"\x7f\x7e" + path.read_bytes()[2002:]
    ),
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("pattern", ["*/*.bin", "*.npz"])
def test_damaged_derived_files_are_made_again(photos, pattern, damage):
    def search():
        return Collection(photos.folder, index=photos.status().index).search(
            photos.folder / "cat/0.jpg"
        )

    expected = search()
    (path,) = photos.status().index.glob(f"derived/{pattern}")
    DAMAGE[damage](path)
    assert search() == expected


def test_labels_outlive_a_lost_catalog(folder):
    collection = Collection(folder, model="none")
    collection.update()
    collection.label("cats", folder / "cat.jpg")
    index = collection.status().index
    del collection
    for path in index.glob("catalog.sqlite*"):
        path.unlink()
    (index / "catalog.sqlite").write_text("damaged " * 100)
    with pytest.raises(LookalikeError, match="delete it"):
        Collection(folder).update()
    (index / "catalog.sqlite").unlink()
    rebuilt = Collection(folder)
    assert rebuilt.update().added == 4
    assert rebuilt.search(category="cats")[0].path == folder / "cat.jpg"
