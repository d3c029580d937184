"""Nothing is answered from a state that has passed, and nothing private is left behind."""

import os
import shutil
import sqlite3
import subprocess
import time
from contextlib import closing

import numpy as np
import pytest
from PIL import Image

from lookalike import Collection, LookalikeError
from tests.store.kit import READ_ONLY
from tests.systems.kit import not_on_windows


@pytest.fixture
def collection(folder):
    collection = Collection(folder, model="none")
    collection.update()
    return collection


def test_derived_files_notice_a_catalog_that_was_restored_and_went_on(
    collection, folder, samples, tmp_path
):
    catalog = collection.status().index / "catalog.sqlite"
    backup = catalog.read_bytes()
    for name in "brick", "grass":  # Both get the same view id, after as many changes.
        catalog.write_bytes(backup)
        shutil.copy(samples / name / "0.jpg", folder / "new.jpg")
        collection.update()
    fresh = Collection(folder, index=tmp_path / "fresh", model="none")
    fresh.update()
    np.testing.assert_array_equal(collection.vectors()[1], fresh.vectors()[1])


@pytest.mark.parametrize("loss", ["file", "damage", "rows"])
def test_lost_thumbnails_are_made_again_without_describing(collection, loss):
    file, before = (
        collection.status().index / "thumbnails.sqlite",
        collection.thumbnail(collection.entries()[0]),
    )
    if loss == "rows":
        with closing(sqlite3.connect(file)) as database, database:
            database.execute("DELETE FROM thumbnails WHERE rowid != 2")
        assert collection.thumbnail(collection.entries()[0]) == before
    else:
        file.unlink() if loss == "file" else file.write_bytes(b"x" * 5000)
    assert collection.update().unchanged == 4
    with closing(sqlite3.connect(file)) as database:
        stored = {jpeg for (jpeg,) in database.execute("SELECT jpeg FROM thumbnails")}
    assert (len(stored), before in stored) == (4, True)


@pytest.mark.parametrize("how", ["deleted", "excluded", "deleted before a rebuild"])
def test_an_image_that_has_gone_leaves_no_thumbnail_bytes(collection, folder, how):
    index, entry = collection.status().index, collection.entries()[1]
    jpeg = collection.thumbnail(entry)

    def pieces_left():
        stored = b"".join(path.read_bytes() for path in index.rglob("*") if path.is_file())
        return sum(jpeg[start : start + 40] in stored for start in range(700, len(jpeg) - 40, 200))

    assert pieces_left() > 20
    if how != "excluded":
        entry.path.unlink()
    if "rebuild" in how:
        (index / "catalog.sqlite").unlink()
    with closing(sqlite3.connect(index / "thumbnails.sqlite")) as another_program:
        another_program.execute("SELECT count(*) FROM thumbnails").fetchall()
        collection.update(exclude=entry.path.name if how == "excluded" else None)
        assert pieces_left() == 0


@not_on_windows("file modes")
def test_every_file_is_private_in_a_folder_that_is_not(lookalike, folder, tmp_path):
    (index := tmp_path / "index").mkdir(0o755)
    where = folder, "--index", index, "--model", "none"
    for category, names in ("a", ["cat", "coffee"]), ("b", ["rocket", "astronaut"]):
        lookalike("label", *where, category, *(folder / f"{name}.jpg" for name in names), umask=0)
    lookalike("train", *where, umask=0)
    lookalike("labels", *where, "--remove", "a", umask=0)
    assert [path for path in index.rglob("*") if path.stat().st_mode & 0o077] == []


@pytest.mark.usefixtures("namespaces")
@pytest.mark.parametrize("derived", [True, False])
def test_an_index_on_a_read_only_disk_answers(lookalike, collection, folder, derived):
    collection.label("cats", folder / "cat.jpg")
    index = collection.status().index
    if not derived:
        shutil.rmtree(index / "derived")
    prefix = ["unshare", "-rm", "sh", "-c", READ_ONLY, index]
    assert len(lookalike.json("search", folder, "--category", "cats", prefix=prefix)) == 4
    assert len(lookalike.json("labels", folder, prefix=prefix)) == 1
    for command in ["index", folder], ["label", folder, "a", folder / "cat.jpg"]:
        assert "read" in lookalike(*command, prefix=prefix, code=1).stderr


@pytest.mark.parametrize("options", [[], ["--no-update"]])
def test_a_command_waits_for_another_update(lookalike, samples, tmp_path, monkeypatch, options):
    monkeypatch.setattr("lookalike.indexing.update.COMMIT_FILES", 8)
    collection, started = Collection(samples, index=tmp_path, model="none"), []
    line = [*lookalike.line, "search", samples, samples / "cat/0.jpg", "--top", "999", "--paths"]

    def midway(_):
        if not started and collection.status().images:
            started.append(
                subprocess.Popen([*line, "--index", tmp_path, *options], stdout=subprocess.PIPE)
            )
            with pytest.raises(LookalikeError, match="until an update finishes"):
                Collection(samples, index=tmp_path).label(from_folders=True)
            time.sleep(2)

    collection.update(progress=midway)
    assert len(started[0].communicate()[0].splitlines()) == 96


def test_an_interrupted_index_says_so(lookalike, samples, tmp_path):
    def interrupt(progress):
        if progress.done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Collection(samples, index=tmp_path, model="none").update(progress=interrupt)
    assert not lookalike.json("status", samples, "--index", tmp_path)["complete"]
    assert (
        "interrupted" in lookalike("duplicates", samples, "--index", tmp_path, "--no-update").stderr
    )


def test_the_vector_file_sheds_the_tiles_of_deleted_images(collection, folder):
    collection.update(tile=32)
    (full,) = (path.stat().st_size for path in collection.status().index.glob("derived/*/*.bin"))
    Image.new("RGB", (40, 40)).save(folder / "small.png")
    for path in folder.glob("*.jpg"):
        os.remove(path)
    collection.update()
    (path,) = collection.status().index.glob("derived/*/*.bin")
    assert path.stat().st_size < full / 50
