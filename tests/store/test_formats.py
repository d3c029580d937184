import io
import os
import shutil
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
from PIL import Image

from lookalike import Box, Collection, LookalikeError
from lookalike.descriptors.models.runtime import OnnxModel
from lookalike.images.files import digest_of
from lookalike.store import migrations
from lookalike.store.database import Database
from tests.store.kit import READ_ONLY, work_in_this_process

FIXTURES = Path(__file__).with_name("fixtures")


@pytest.mark.parametrize("version", range(1, len(migrations.CATALOG) + 1))
def test_a_stored_index_of_each_format_opens_whole(version, tmp_path):
    """The fixtures come from make_fixture.py. Their images are at /photos, so they are offline."""
    zipfile.ZipFile(FIXTURES / f"format-{version}.zip").extractall(tmp_path)
    collection = Collection("/photos", index=tmp_path)
    if os.name == "nt":  # There that path names no drive, so the index is brought over.
        (tmp_path / "photos").mkdir()
        collection.relocate(tmp_path / "photos")
    cat, coffee = collection.folder / "cat/0.jpg", collection.folder / "coffee/1.jpg"
    assert collection.update().offline == 6
    assert [failure.path.name for failure in collection.failures()] == ["empty.jpg"]
    assert {hit.path.parent.name for hit in collection.search(cat, top=3)} == {"cat"}
    assert collection.locate(collection.picture(coffee).pixels)
    assert len(collection.labels()) == 8
    assert Box(100, 80, 120, 90) in [label.box for label in collection.labels("eye")]
    rows = collection.classify(using=tmp_path / "exported.npz", category="coffee")
    assert {row.path.parent.name for row in rows} == {"coffee"}


def unpacked(folder):
    zipfile.ZipFile(FIXTURES / "format-1.zip").extractall(folder)
    return folder


def test_format_1_gains_pages_and_dates_and_is_not_described_again(tmp_path, samples, monkeypatch):
    index, photos = unpacked(tmp_path / "index"), tmp_path / "photos"
    photos.mkdir()
    exif, pages = Image.Exif(), [Image.open(samples / f"{n}/0.jpg") for n in ("cat", "brick")]
    exif[0x8769] = {0x9003: "2019:06:15 10:30:00"}
    pages[0].save(photos / "scan.tif", save_all=True, append_images=pages[1:])
    pages[0].save(photos / "dated.jpg", exif=exif)
    with closing(sqlite3.connect(index / "catalog.sqlite")) as catalog, catalog:
        for content, path in enumerate(photos.iterdir(), 1):  # Two old contents stand for these.
            digest = digest_of(io.BytesIO(path.read_bytes()))
            catalog.execute(
                "UPDATE contents SET hash = ?, size = ? WHERE id = ?",
                [digest, path.stat().st_size, content],
            )
    collection, embed, seen = Collection("/photos", index=index), OnnxModel.embed, []
    collection.relocate(photos)
    work_in_this_process(monkeypatch)
    monkeypatch.setattr(
        OnnxModel, "embed", lambda self, batch: seen.extend(batch) or embed(self, batch)
    )
    collection.update(forget_offline=True)
    assert len(seen) == 1
    assert [entry.taken for entry in collection.entries()] == ["2019-06-15T10:30:00", None]
    assert collection.search(samples / "brick/0.jpg")[0].frame == 1
    (backup,) = index.glob("backups/labels-*.sqlite")
    with closing(sqlite3.connect(backup)) as labels:
        assert labels.execute(
            "SELECT count(*), user_version FROM labels, pragma_user_version"
        ).fetchone() == (8, 1)


def test_a_migration_that_fails_at_its_end_leaves_format_1(tmp_path, monkeypatch):
    def dump():
        for name in "catalog", "labels":
            with closing(sqlite3.connect(tmp_path / f"{name}.sqlite")) as database:
                yield database.execute("PRAGMA user_version").fetchone(), list(database.iterdump())
        yield (tmp_path / "roots.json").read_text()

    unpacked(tmp_path)
    before = list(dump())
    monkeypatch.setattr(migrations, "CATALOG", [*migrations.CATALOG, "NONSENSE"])
    with pytest.raises(sqlite3.OperationalError):
        Collection("/photos", index=tmp_path).status()
    assert list(dump()) == before


@pytest.mark.usefixtures("namespaces")
def test_format_1_opens_on_a_read_only_disk(lookalike, tmp_path):
    where, prefix = (
        ("/photos", "--index", unpacked(tmp_path)),
        ["unshare", "-rm", "sh", "-c", READ_ONLY, tmp_path],
    )
    assert len(lookalike.json("search", *where, "/photos/cat/0.jpg", prefix=prefix)) == 6
    assert len(lookalike.json("labels", *where, prefix=prefix)) == 8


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
