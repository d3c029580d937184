import os
import shutil
import sqlite3
import tempfile
import threading
import unicodedata
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from lookalike import Collection, LookalikeError
from lookalike.descriptors.describer import Describer
from lookalike.errors import BusyError
from lookalike.indexing import work
from tests.indexing.test_faults import with_site
from tests.systems.kit import allowed, link_to_folder, not_on_windows


def counts(report):
    return {name: len(n) if name == "failed" else n for name, n in vars(report).items() if n}


def names(collection):
    return [entry.path.relative_to(collection.folder).as_posix() for entry in collection.entries()]


@pytest.fixture
def collection(folder):
    collection = Collection(folder, model="none")
    assert counts(collection.update()) == {"added": 4}
    return collection


def test_unchanged_files_are_not_opened(collection, tasks):
    assert counts(collection.update()) == {"unchanged": 4}
    assert tasks == []


def test_moved_and_copied_files_are_not_described_again(collection, folder, tasks):
    (folder / "pets").mkdir()
    (folder / "cat.jpg").rename(folder / "pets" / "tom.jpg")
    (folder / "rocket.jpg").rename(folder / "aside").rename(folder / "ROCKET.jpg")  # For Wine.
    shutil.copy(folder / "coffee.jpg", folder / "tea.jpg")
    assert counts(collection.update()) == {"added": 1, "moved": 2, "unchanged": 2}
    assert {step for _, step in tasks} == {"hash"}
    assert names(collection) == [
        "ROCKET.jpg",
        "astronaut.jpg",
        "coffee.jpg",
        "pets/tom.jpg",
        "tea.jpg",
    ]


def test_renaming_everything_is_not_an_unplugged_disk(collection, folder):
    for path in list(folder.iterdir()):
        path.rename(path.with_stem(path.stem + "2"))
    assert counts(collection.update()) == {"moved": 4}


def test_edits_and_deletions(collection, folder):
    Image.open(folder / "cat.jpg").rotate(30).save(folder / "cat.jpg")
    entry = collection.entries()[-1]
    entry.path.unlink()
    assert counts(collection.update()) == {"changed": 1, "removed": 1, "unchanged": 2}
    assert len(collection.search(folder / "cat.jpg")) == 3
    assert collection.thumbnail(entry) is None


@not_on_windows("a change time")
def test_an_edit_that_keeps_size_and_date_is_noticed(tmp_path):
    path, collection = tmp_path / "a.bmp", Collection(tmp_path, model="none")
    for colour, expected in ("red", "added"), ("blue", "changed"):
        Image.new("RGB", (9, 9), colour).save(path)
        os.utime(path, (0, 0))
        assert counts(collection.update()) == {expected: 1}


def test_a_bad_file_fails_alone_and_waits_until_it_changes(collection, folder, tasks):
    whole = (folder / "cat.jpg").read_bytes()
    (folder / "cut.jpg").write_bytes(whole[:3000])
    (folder / "empty.png").touch()
    (folder / "README").write_text("not an image, and does not claim to be")
    first = collection.update()
    assert [failure.path.name for failure in first.failed] == ["cut.jpg", "empty.png"]
    tasks.clear()
    assert collection.update().failed == first.failed
    assert tasks == []
    (folder / "cut.jpg").write_bytes(whole)
    assert counts(collection.update()) == {"added": 1, "unchanged": 4, "failed": 1}


def test_a_file_is_tried_again_once_its_extra_is_installed(lookalike, data, tmp_path):
    (tmp_path / "scans").mkdir()
    shutil.copy(data / "formats/dicom/CT_small.dcm", tmp_path / "scans" / "IM0001")
    without = with_site("import sys; sys.modules['pydicom'] = None", tmp_path)
    command = "index", tmp_path / "scans", "--model", "none"
    report = lookalike.json(*command, env=without)
    assert 'pip install ".[dicom]"' in report["failed"][0]["reason"]
    assert lookalike.json(*command)["added"] == 1


@not_on_windows("named pipes and symbolic links")
def test_clutter_links_and_pipes(collection, folder, samples, tmp_path):
    for name in ".hidden.jpg", "._cat.jpg", "@eaDir/a.jpg", "$RECYCLE.BIN/a.jpg", ".Trash/a.jpg":
        (folder / name).parent.mkdir(exist_ok=True)
        shutil.copy(folder / "cat.jpg", folder / name)
    os.mkfifo(folder / "pipe.jpg")
    outside = tmp_path / "outside"
    outside.mkdir()
    shutil.copy(samples / "brick/0.jpg", outside / "brick.jpg")
    links = {
        "loop": folder,
        "up": tmp_path,
        "broken.jpg": "nowhere",
        "self.jpg": "self.jpg",
        "away": outside,
    }
    for name, target in {**links, "linked.jpg": samples / "grass/0.jpg"}.items():
        (folder / name).symlink_to(target)
    (outside / "again").symlink_to(outside)
    assert counts(collection.update()) == {"added": 2, "unchanged": 4}
    assert {"away/brick.jpg", "linked.jpg"} < set(names(collection))
    with pytest.raises(LookalikeError, match="not a regular file"):
        collection.search(folder / "pipe.jpg")


def test_exclusions_are_remembered(collection):
    assert counts(collection.update(exclude="c*")) == {"removed": 2, "unchanged": 2}
    assert counts(collection.update()) == {"unchanged": 2}
    assert counts(collection.update(exclude=[])) == {"added": 2, "unchanged": 2}


@pytest.mark.parametrize(
    "typed",
    ["{}/[mine]", "{}/[[]m*", "photos/[mine]/", "./photos/[mine]", "./[[]mine]", "link/[mine]"],
)
def test_an_exclusion_may_be_an_ordinary_path(collection, folder, monkeypatch, typed):
    for place, name in ("[mine]", "cat.jpg"), ("old/[mine]", "rocket.jpg"):
        (folder / place).mkdir(parents=True)
        (folder / name).rename(folder / place / name)
    link_to_folder(folder.parent / "link", folder)
    monkeypatch.chdir(folder.parent)
    collection.update(exclude=typed.format(folder))
    assert {entry.path.stem for entry in collection.entries()} == {"astronaut", "coffee", "rocket"}
    with pytest.raises(LookalikeError, match="is excluded"):
        Collection(folder / "[mine]").update()


def test_relocating_keeps_labels_that_were_made_at_the_new_place(collection, folder, tmp_path):
    collection.label("cats", folder / "cat.jpg")
    early = Collection(folder.rename(tmp_path / "moved"), model="none")
    early.update()
    early.label("drinks", early.folder / "coffee.jpg")
    collection.relocate(early.folder)
    assert [label.category for label in Collection(early.folder).labels()] == ["cats", "drinks"]


def test_an_update_frees_its_logs_unless_a_reader_needs_them(collection, folder):
    index = collection.status().index
    logs = index / "catalog.sqlite-wal", index / "thumbnails.sqlite-wal"
    assert not any(log.exists() for log in logs)
    with closing(sqlite3.connect(index / "catalog.sqlite", isolation_level=None)) as reader:
        reader.execute("BEGIN").execute("SELECT * FROM files").fetchall()
        Image.new("RGB", (9, 9)).save(folder / "black.png")
        assert collection.update().added == 1
        assert logs[0].stat().st_size > 0


def test_odd_names(collection, folder):
    odd = [
        *map(allowed, ["a b\n%_.jpg", "\udcff.jpg"]),
        *(unicodedata.normalize(f, "é.jpg") for f in ("NFC", "NFD")),
    ]
    for name in odd:
        shutil.copy(folder / "cat.jpg", folder / name)
    assert collection.update().added == 4
    for name in odd:
        assert collection.search(folder / name)[0].path == folder / name


def test_an_unplugged_disk_stays_searchable_and_returns(collection, folder, tmp_path, tasks):
    collection.label("cats", folder / "cat.jpg")
    folder.rename(tmp_path / "elsewhere")
    assert counts(Collection(folder).update()) == {"offline": 4}
    folder.mkdir()
    assert counts(collection.update()) == {"offline": 4}
    hit = collection.search(tmp_path / "elsewhere" / "cat.jpg")[0]
    assert (hit.path, hit.offline) == (folder / "cat.jpg", True)
    assert collection.search(hit.path)[0].path == hit.path
    folder.rmdir()
    (tmp_path / "elsewhere").rename(folder)
    assert counts(collection.update()) == {"unchanged": 4}
    assert tasks == []
    assert not collection.labels()[0].orphaned


def test_a_root_that_holds_other_images_is_not_unplugged(collection, folder, samples):
    shutil.rmtree(folder)
    folder.mkdir()
    (folder / "README").write_text("not an image")
    assert counts(collection.update()) == {"offline": 4}
    shutil.copy(samples / "brick/0.jpg", folder)
    assert counts(collection.update()) == {"added": 1, "removed": 4}


@pytest.mark.usefixtures("namespaces")
def test_a_stray_file_in_an_empty_mount_point_loses_nothing(lookalike, samples, tmp_path):
    (disk := tmp_path / "disk").mkdir()
    mount = f'mount -t tmpfs none {disk} && cp {samples}/cat/* {disk} && exec "$@"'
    lookalike("index", disk, "--model", "none", prefix=["unshare", "-rm", "sh", "-c", mount, "-"])
    shutil.copy(samples / "brick/0.jpg", disk / "stray.jpg")
    collection = Collection(disk)
    assert counts(collection.update()) == {"added": 1, "offline": 8}
    assert counts(collection.update()) == {"unchanged": 1, "offline": 8}
    assert counts(collection.update(forget_offline=True)) == {"unchanged": 1, "removed": 8}


def test_a_volume_that_has_a_new_name_is_known_by_its_files(collection, folder):
    with closing(sqlite3.connect(collection.status().index / "catalog.sqlite")) as catalog, catalog:
        catalog.execute("UPDATE files SET volume = 'before a reboot'")
    (folder / "cat.jpg").unlink()
    assert counts(collection.update()) == {"removed": 1, "unchanged": 3}


@pytest.mark.usefixtures("namespaces")
def test_a_disk_mounted_in_a_subfolder(lookalike, collection, folder, samples):
    (folder / "disk").mkdir()
    mount = f'mount -t tmpfs none {folder}/disk && cp {samples}/brick/* {folder}/disk && exec "$@"'
    mounted = ["unshare", "-rm", "sh", "-c", mount, "-"]
    assert lookalike.json("index", folder, prefix=mounted)["added"] == 8
    assert counts(collection.update()) == {"offline": 8, "unchanged": 4}


@pytest.mark.usefixtures("namespaces")
def test_what_cannot_be_read_for_now_is_offline(lookalike, collection, folder):
    (folder / "private").mkdir()
    (folder / "cat.jpg").rename(folder / "private" / "cat.jpg")
    collection.update()
    for mode, offline in (0, 2), (0o755, 0):
        for name in "private", "rocket.jpg":
            (folder / name).chmod(mode)
        # A new user namespace takes away root's right to read everything.
        report = lookalike.json("index", folder, prefix=["unshare", "-U"])
        assert (report["offline"], report["removed"], report["changed"]) == (offline, 0, 0)


def test_roots_subfolders_and_relocation(collection, folder, samples, tmp_path, tasks):
    second = shutil.copytree(samples / "brick", tmp_path / "second" / "walls").parent
    assert collection.update(add=second).added == 8
    assert Collection(second).status().images == 12
    assert {hit.path.parent for hit in Collection(second / "walls").search(folder / "cat.jpg")} == {
        second / "walls"
    }
    collection.label("walls", second / "walls" / "0.jpg")
    moved = second.rename(tmp_path / "moved")
    tasks.clear()
    Collection(second).relocate(moved)
    assert counts(Collection(moved).update()) == {"unchanged": 12}
    assert collection.labels()[0].path == moved / "walls" / "0.jpg"
    assert tasks == []


def test_joining_a_collection_brings_its_labels(collection, samples, tmp_path):
    other = Collection(shutil.copytree(samples / "brick", tmp_path / "walls"), model="none")
    other.update()
    other.label("walls", other.folder / "0.jpg")
    collection.update(add=other.folder)
    assert [label.category for label in Collection(other.folder).labels()] == ["walls"]


def test_an_index_serves_only_its_own_folders(collection, samples):
    with pytest.raises(LookalikeError, match="is for"):
        Collection(samples, index=collection.status().index)


def test_an_interrupted_change_of_model_leaves_the_old_one(collection, folder, tasks):
    def interrupt(progress):
        if progress.done and progress.total:
            raise KeyboardInterrupt

    collection.label("cats", folder / "cat.jpg")
    with pytest.raises(KeyboardInterrupt):
        Collection(folder, model="dinov2-small").update(progress=interrupt)
    assert (collection.status().model, len(collection.search(folder / "cat.jpg"))) == ("none", 4)
    Collection(folder, model="dinov2-small").update()
    assert len(collection.search(category="cats", by="subject")) == 4
    tasks.clear()
    for model in "none", "dinov2-small":
        Collection(folder, model=model).update()
    assert tasks == []


def test_a_second_indexer_is_refused(collection, folder):
    refusals = []

    def compete(_):
        with pytest.raises(BusyError) as caught:
            Collection(folder).update()
        refusals.append(caught)
        collection.label("cats", collection.search(folder / "cat.jpg")[0])

    collection.update(progress=compete)
    assert refusals
    assert len(collection.labels()) == 1


def test_a_file_that_changes_while_it_is_read(folder, monkeypatch):
    task = work.Task(1, str(folder / "cat.jpg"), Describer.of("none"))
    expected = work.perform(work.Task(1, str(folder / "rocket.jpg"), task.describer))
    digest_of, edits = work.digest_of, [(folder / "rocket.jpg").read_bytes()]

    def edit_then_hash(file):
        if edits:
            Path(task.path).write_bytes(edits.pop())
        return digest_of(file)

    monkeypatch.setattr(work, "digest_of", edit_then_hash)
    outcome = work.perform(task)
    assert (outcome.digest, outcome.views[0].tiny_image) == (
        expected.digest,
        expected.views[0].tiny_image,
    )


def test_watching_follows_copies_moves_and_deletions(collection, folder):
    stop = threading.Event()
    deadline = threading.Timer(60, stop.set)
    deadline.start()
    reports = collection.watch(stop=stop)
    steps = [
        (lambda: shutil.copy(folder / "cat.jpg", folder / "new.jpg"), "added"),
        (lambda: (folder / "new.jpg").rename(folder / "newer.jpg"), "moved"),
        ((folder / "newer.jpg").unlink, "removed"),
    ]
    try:
        for act, expected in steps:
            act()
            assert any(expected in counts(report) for report in reports)
    finally:
        deadline.cancel()


NAMES = st.sampled_from(["a.png", "b.png", "A.png", "d/a.png", "d/e/b.png", "d0.png"])
STEPS = st.one_of(
    st.tuples(st.just("write"), NAMES, st.integers(0, 3)),
    st.tuples(st.just("move"), NAMES, NAMES),
    st.tuples(st.just("delete"), NAMES, st.none()),
)


@settings(max_examples=12)
@given(st.lists(st.lists(STEPS, min_size=3, max_size=8), min_size=2, max_size=3))
def test_any_history_ends_like_a_fresh_index(history):
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch) / "photos"
        (root / "d" / "e").mkdir(parents=True)
        kept, fresh = (Collection(root, index=Path(scratch) / n, model="none") for n in "12")
        for steps in history:
            for action, name, detail in steps:
                if action == "write" and detail:
                    pixels = np.random.default_rng(detail).integers(0, 255, (9, 9, 3), np.uint8)
                    Image.fromarray(pixels).save(root / name)
                elif action == "write":
                    (root / name).write_text("broken")
                elif action == "move" and (root / name).exists():
                    (root / name).replace(root / detail)
                else:
                    (root / name).unlink(missing_ok=True)
            kept.update(workers=1)
        fresh.update(workers=1)
        assert [e.path for e in kept.entries() if not e.offline] == [
            e.path for e in fresh.entries()
        ]
        kept.update(forget_offline=True)
        assert kept.failures() == fresh.failures()
        np.testing.assert_array_equal(kept.vectors()[1], fresh.vectors()[1])


def test_an_index_among_the_images_needs_a_folder_of_its_own(folder):
    (folder / "pets").mkdir()
    (folder / "cat.jpg").rename(folder / "pets" / "cat.jpg")
    for taken in folder, folder / "pets":
        with pytest.raises(LookalikeError, match="new or empty folder"):
            Collection(folder, index=taken)
    assert Collection(folder, index=folder / "index", model="none").update().added == 4
    assert Collection(folder, index=folder / "index").update().unchanged == 4
