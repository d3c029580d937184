"""What Windows does in its own way. These tests are collected only there."""

import ctypes
import os
import shutil
import subprocess
import threading
import winreg
from contextlib import contextmanager
from pathlib import Path
from stat import FILE_ATTRIBUTE_HIDDEN as HIDDEN
from stat import FILE_ATTRIBUTE_READONLY as READ_ONLY
from stat import FILE_ATTRIBUTE_SYSTEM as SYSTEM
from types import SimpleNamespace

import pytest
from PIL import Image

from lookalike import Collection, LookalikeError, windows
from lookalike.images import walk
from lookalike.images.decode import decode
from lookalike.store.database import Database
from lookalike.system import any_length
from lookalike.web.server import running
from tests.indexing.test_update import counts, names
from tests.matching.test_dedupe import contents, updated
from tests.systems.kit import link_to_folder

DRIVE_REMOTE = 4
# FILE_ATTRIBUTE_OFFLINE, RECALL_ON_OPEN and RECALL_ON_DATA_ACCESS.
IN_CLOUD = 0x1000, 0x40000, 0x400000


def mark(path, attributes):
    assert ctypes.windll.kernel32.SetFileAttributesW(str(path), attributes)


@contextmanager
def open_for_a_moment(path):
    """As another command or a virus scanner has it."""
    timer = threading.Timer(1, path.open("rb").close)
    timer.start()
    yield
    timer.join()


def test_an_exclusion_is_remembered_as_it_was_typed(lookalike, folder):
    Image.new("RGB", (9, 9)).save(folder / "a.png")
    globs = "--exclude", "*.png", "--exclude", "old\\", "--exclude", "%PATH%"
    lookalike("index", ".", *globs, "--model", "none", cwd=folder)
    Image.new("RGB", (9, 9)).save(folder / "b.png")
    shutil.copytree(folder, folder / "trip" / "old")
    collection = updated(folder)
    assert collection.status().exclude == ("*.png", "old/", "%PATH%")
    assert len(collection.entries()) == 4


def test_wildcards_name_images(lookalike, folder):
    shutil.copy(folder / "cat.jpg", folder / "cover.jpg")
    mark(folder / "cover.jpg", HIDDEN)
    line = "label", ".", "*", "c*.jpg", "--not", "r?cket.*", "--model", "none"
    labels = lookalike.json(*line, cwd=folder)
    assert {(e["category"], Path(e["path"]).stem, e["positive"]) for e in labels} == {
        ("*", "cat", True),
        ("*", "coffee", True),
        ("*", "rocket", False),
    }


def test_a_junction_is_followed_once_and_only_out_of_the_root(folder, samples, tmp_path):
    (folder / "pets").mkdir()
    (folder / "cat.jpg").rename(folder / "pets" / "cat.jpg")
    (outside := tmp_path / "outside").mkdir()
    shutil.copy(samples / "brick/0.jpg", outside / "brick.jpg")
    for name, target in {"loop": folder, "up": tmp_path, "also": folder / "pets"}.items():
        link_to_folder(folder / name, target)
    link_to_folder(folder / "away", outside)
    link_to_folder(outside / "again", outside)
    collection = updated(folder)
    assert [name for name in names(collection) if "/" in name] == ["away/brick.jpg", "pets/cat.jpg"]
    shutil.copy(folder / "rocket.jpg", folder / "rocket again.jpg")
    assert len(updated(folder).dedupe()) == 1


def test_what_explorer_hides_is_skipped(folder):
    for name, attributes in {"hidden": HIDDEN, "with an icon": SYSTEM}.items():
        (folder / name).mkdir()
        shutil.copy(folder / "cat.jpg", folder / name)
        mark(folder / name, attributes)
    mark(folder / "cat.jpg", HIDDEN)
    mark(folder / "coffee.jpg", SYSTEM)
    mark(folder / "rocket.jpg", READ_ONLY)
    assert names(updated(folder)) == ["astronaut.jpg", "rocket.jpg", "with an icon/cat.jpg"]


def test_a_hidden_folder_that_is_named_keeps_an_index_of_its_own(folder):
    shutil.copytree(folder, inner := folder / "hidden" / "inner")
    mark(folder / "hidden", HIDDEN)
    updated(inner).label("cats", inner / "cat.jpg")
    assert len(updated(folder).entries()) == 4
    assert [label.orphaned for label in Collection(inner).labels()] == [False]


@pytest.mark.parametrize("attribute", IN_CLOUD)
def test_a_placeholder_is_offline_and_is_not_read(folder, tasks, monkeypatch, attribute):
    """Only a cloud's driver can set these attributes, so the read-only one stands for each."""

    def is_in_cloud(status, real=walk.is_in_cloud):
        return real(
            SimpleNamespace(st_file_attributes=attribute * (status.st_file_attributes & READ_ONLY))
        )

    collection = updated(folder)
    monkeypatch.setattr(walk, "is_in_cloud", is_in_cloud)
    tasks.clear()
    for path in folder / "cat.jpg", shutil.copy(folder / "cat.jpg", folder / "new.jpg"):
        mark(path, READ_ONLY)
    assert (counts(collection.update()), tasks) == ({"offline": 1, "unchanged": 3}, [])


def test_a_live_collection_and_a_server_hold_no_file(lookalike, folder):
    collection = updated(folder)
    index = collection.status().index
    with running(collection, update=False):
        assert len(collection.search(folder / "cat.jpg")) == 4
        (folder / "rocket.jpg").unlink()
        lookalike("index", folder, "--tile", 128)
        assert len(list(index.glob("derived/*/vectors.bin"))) == 1
        assert len(collection.search(folder / "cat.jpg")) == 3
        shutil.rmtree(index / "derived")
        assert len(collection.search(folder / "cat.jpg")) == 3
        shutil.rmtree(index)


def test_a_vector_file_that_was_in_use_is_removed_later(folder):
    collection = updated(folder)
    (old,) = collection.status().index.glob("derived/*/vectors.bin")
    (collection.status().index / "catalog.sqlite").unlink()
    with old.open("rb"):
        assert collection.update().added == 4
    (folder / "cat.jpg").unlink()
    collection.update()
    assert not old.exists()


def test_a_file_that_is_open_for_a_moment_is_waited_for(folder):
    collection = updated(folder)
    with open_for_a_moment(collection.status().index / "roots.json"):
        assert counts(collection.update(exclude="cat.jpg")) == {"removed": 1, "unchanged": 3}


def test_a_file_that_stays_open_gets_a_sentence(folder, tmp_path):
    hits = updated(folder).search(folder / "cat.jpg")
    hits.save_sheet(tmp_path / "sheet.png")
    with (tmp_path / "sheet.png").open("rb"), pytest.raises(LookalikeError, match="has it open"):
        hits.save_sheet(tmp_path / "sheet.png")
    assert {path.name for path in tmp_path.iterdir()} == {"photos", "sheet.png"}


@pytest.fixture
def spare(folder):
    return Path(shutil.copy(folder / "cat.jpg", folder / "cat copy.jpg"))


def test_a_spare_that_is_open_stays_and_gets_no_second_name(folder, spare, tmp_path):
    with spare.open("rb"):
        done = updated(folder).dedupe(move_to=tmp_path / "away")
    assert ([left.path for left in done.left], done.has_errors) == ([spare], True)
    assert not list(tmp_path.glob("away/*.jpg"))


def test_a_read_only_spare_moves_and_returns_read_only(folder, spare, away):
    mark(spare, READ_ONLY)
    before, collection = contents(folder), updated(folder)
    assert [moved.path for moved in collection.dedupe(move_to=away)] == [spare]
    assert not spare.exists()
    assert len(collection.dedupe(undo=away)) == 1
    assert (contents(folder), contents(away), os.access(spare, os.W_OK)) == (before, {}, False)


def test_nothing_is_trashed_on_a_drive_without_a_recycle_bin(folder, spare, monkeypatch):
    monkeypatch.setattr(windows.kernel32, "GetDriveTypeW", lambda _: DRIVE_REMOTE)
    assert "no Recycle Bin" in updated(folder).dedupe(trash=True).left[0].reason
    assert spare.exists()


@pytest.mark.parametrize(
    ("values", "has_room"),
    [({"MaxCapacity": 10**6}, True), ({"MaxCapacity": 1}, False), ({"NukeOnDelete": 1}, False)],
)
def test_nothing_is_trashed_that_the_recycle_bin_would_delete(
    folder, spare, monkeypatch, values, has_room
):
    """The settings lie under a key of the test's own, and the spare is only noted."""
    volume = ctypes.create_unicode_buffer(64)
    assert ctypes.windll.kernel32.GetVolumeNameForVolumeMountPointW(folder.anchor, volume, 64)
    monkeypatch.setattr(windows, "BIN_SETTINGS", settings := r"Software\lookalike-test")
    monkeypatch.setattr("send2trash.send2trash", (trashed := []).append)
    for path in folder / "cat.jpg", spare:
        path.write_bytes(path.read_bytes() + b"a trailer" * 200_000)
    own = settings + "\\" + volume.value[volume.value.index("{") : -1]
    with winreg.CreateKey(winreg.HKEY_CURRENT_USER, own) as key:
        for name, value in values.items():
            winreg.SetValueEx(key, name, 0, winreg.REG_DWORD, value)
    try:
        done = updated(folder).dedupe(trash=True)
    finally:
        for key in own, settings:
            winreg.DeleteKey(winreg.HKEY_CURRENT_USER, key)
    assert (len(trashed), len(done.left)) == (has_room, not has_room)


def test_an_edit_that_keeps_the_size_and_the_date_is_noticed(folder, tasks):
    Image.new("RGB", (9, 9), "red").save(path := folder / "a.bmp")
    collection, before = updated(folder), path.stat()
    tasks.clear()
    assert (collection.update().unchanged, tasks) == (5, [])
    Image.new("RGB", (9, 9), "blue").save(path)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert counts(collection.update()) == {"changed": 1, "unchanged": 4}


def test_a_long_path_is_indexed(folder):
    deep = folder.joinpath(*["a long name " * 5 + "é"] * 5)
    spelt = any_length(deep)
    assert spelt == rf"\\?\{deep}"
    os.makedirs(spelt)
    os.rename(folder / "cat.jpg", os.path.join(spelt, "cat.jpg"))
    (cat,) = (entry for entry in updated(folder).entries() if entry.path == deep / "cat.jpg")
    assert decode(cat.path).width == cat.width
    assert any_length(rf"\\nas\share\{'a' * 250}") == rf"\\?\UNC\nas\share\{'a' * 250}"


def test_the_command_that_undoes_a_move_runs_in_cmd(lookalike, folder, spare, tmp_path):
    done = lookalike("dedupe", folder, "--move-to", tmp_path / "R&D's", "--model", "none")
    undo = done.stderr.partition("To put them back: lookalike")[2].strip()
    subprocess.run(subprocess.list2cmdline(lookalike.line) + " " + undo, shell=True, check=True)
    assert spare.exists()


def test_both_streams_are_utf_8_in_a_pipe(lookalike, folder):
    (folder / "cat.jpg").rename(folder / "猫 é.jpg")
    (folder / "кот é.jpg").write_text("broken")
    done = lookalike("search", folder, folder / "猫 é.jpg", "--model", "none")
    assert "猫 é.jpg" in done.stdout
    assert "кот é.jpg" in done.stderr


def test_any_spelling_is_the_same_folder(folder):
    collection = updated(folder)
    for spelling in str(folder).upper(), str(folder).lower(), folder.as_posix(), rf"\\?\{folder}":
        other = Collection(spelling)
        assert other.status().index == collection.status().index
        other.label("cats", Path(spelling, "CAT.JPG"))
    assert [str(label.path) for label in collection.labels()] == [str(folder / "cat.jpg")]


def test_a_database_opens_by_a_name_that_begins_like_a_shares(tmp_path):
    """Here the server is ``.``, which stands for this machine's drives."""
    database = Database(Path(rf"\\.\{tmp_path}", "a.sqlite"), ["CREATE TABLE t (a)"])
    assert database.rows("SELECT * FROM t") == []
    assert (tmp_path / "a.sqlite").exists()
