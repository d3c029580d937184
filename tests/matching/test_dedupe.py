"""Every test works on copies in its own temporary folder, with a trash of its own."""

import os
import shutil
import subprocess
import sys

import pytest
from PIL import Image

from lookalike import Box, Collection, LookalikeError, Region
from lookalike.matching.moving import MANIFEST
from tests.systems.kit import needs_symlinks


def contents(folder):
    return {
        p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*") if p.is_file()
    }


def updated(folder):
    collection = Collection(folder, model="none")
    collection.update()
    return collection


def names(spares):
    return {spare.path.name for spare in spares}


@pytest.fixture
def untidy(folder):
    """With two spares in ``old``: an identical file, and a reduced copy."""
    (folder / "old").mkdir()
    shutil.copy(folder / "cat.jpg", folder / "old" / "same cat.jpg")
    Image.open(folder / "coffee.jpg").reduce(2).save(folder / "old" / "small.jpg")
    return folder


def test_the_plan_moves_nothing(untidy, lookalike):
    before = contents(untidy)
    done = lookalike("dedupe", untidy, "--model", "none")
    assert "Moving 2 spares would free" in done.stderr
    assert lookalike.json("dedupe", untidy) == [
        {"path": str(untidy / path), "keeper": str(untidy / keeper), "bytes": len(before[path])}
        for path, keeper in [("old/same cat.jpg", "cat.jpg"), ("old/small.jpg", "coffee.jpg")]
    ]
    assert contents(untidy) == before


def test_a_move_keeps_relative_paths_and_can_be_undone(untidy, away):
    os.utime(untidy / "old/small.jpg", (2e9, 2e9))
    before, collection = contents(untidy), updated(untidy)
    assert names(collection.dedupe(move_to=away)) == {"same cat.jpg", "small.jpg"}
    assert contents(away).keys() == {MANIFEST, "old/same cat.jpg", "old/small.jpg"}
    assert collection.duplicates() == []
    assert len(collection.dedupe(undo=away)) == 2
    assert (contents(untidy), list(away.iterdir())) == (before, [])
    assert (untidy / "old/small.jpg").stat().st_mtime == 2e9


def test_nothing_is_overwritten_either_way(untidy, away):
    (away / "old").mkdir(parents=True)
    (away / "old/small.jpg").write_text("mine")
    done = updated(untidy).dedupe(move_to=away)
    assert (names(done), names(done.left)) == ({"same cat.jpg"}, {"small.jpg"})
    (untidy / "old/same cat.jpg").write_text("new")
    assert names(Collection(untidy).dedupe(undo=away).left) == {"same cat.jpg"}
    assert (away / "old/small.jpg").read_text() == "mine"
    assert (untidy / "old/same cat.jpg").read_text() == "new"
    assert (away / "old/same cat.jpg").read_bytes() == (untidy / "cat.jpg").read_bytes()


@pytest.mark.skipif(sys.platform != "linux", reason="only there can the trash be redirected")
def test_the_trash_is_the_systems(untidy, lookalike, tmp_path):
    home = {"HOME": str(tmp_path), "XDG_DATA_HOME": str(tmp_path / "share")}
    (tmp_path / "share").mkdir()
    lookalike("dedupe", untidy, "--trash", "--model", "none", env=os.environ | home)
    assert contents(tmp_path / "share/Trash/files").keys() == {"same cat.jpg", "small.jpg"}
    assert not contents(untidy / "old")


@pytest.mark.parametrize("changed", ["coffee.jpg", "old/small.jpg"])
def test_a_file_that_changes_after_the_plan_stays(untidy, tmp_path, changed):
    def meddle(progress):
        if progress.stage == "Moving":
            status = (untidy / changed).stat()
            (untidy / changed).write_bytes(bytes(status.st_size))
            os.utime(untidy / changed, ns=(status.st_atime_ns, status.st_mtime_ns))

    done = updated(untidy).dedupe(move_to=tmp_path / "away", progress=meddle)
    assert "has changed" in done.left[0].reason
    assert (untidy / "old/small.jpg").exists()


@pytest.mark.parametrize("companion", ["small.xmp", "small.jpg.json", "SMALL.MOV"])
def test_a_spare_stays_with_a_companion_that_its_keeper_lacks(untidy, companion):
    (untidy / "old" / companion).write_text("rating 5")
    assert names(updated(untidy).dedupe()) == {"same cat.jpg"}
    (untidy / companion.lower().replace("small", "coffee")).write_text("rating 5")
    assert len(updated(untidy).dedupe()) == 2


@pytest.mark.parametrize(
    ("protect", "reason"),
    [
        pytest.param(
            lambda old: (old.parent / "cover.txt").symlink_to("old/small.jpg"),
            "points to it",
            marks=needs_symlinks,
        ),
        (lambda old: os.link(old / "small.jpg", old.parents[1] / "elsewhere"), "hard link"),
        (lambda old: old.rename(old.with_name("Mine.photoslibrary")), "photo library"),
    ],
)
def test_what_something_else_relies_on_stays(untidy, protect, reason):
    protect(untidy / "old")
    done = updated(untidy).dedupe()
    assert "small.jpg" not in names(done)
    assert reason in next(left.reason for left in done.left if left.path.name == "small.jpg")


def test_nothing_leaves_a_kept_folder(untidy):
    assert names(updated(untidy).dedupe(keep=untidy / "old")) == {"cat.jpg"}
    assert updated(untidy).dedupe(keep=untidy) == []


def test_both_stay_where_nothing_shows_the_original(folder):
    cat = Image.open(folder / "cat.jpg").copy()
    (folder / "cat.jpg").unlink()
    cat.save(folder / "a.png")
    cat.rotate(180).save(folder / "b.png")
    done = updated(folder).dedupe()
    assert done == []
    assert "does not settle" in done.left[0].reason


def test_labels_pass_to_the_keeper_and_come_back(folder, tmp_path):
    spare = folder / "turned.jpg"
    Image.open(folder / "coffee.jpg").reduce(2).rotate(90, expand=True).save(spare)
    collection = updated(folder)
    collection.label("cup", Region(spare, (10, 20, 50, 100)))
    before = collection.labels()
    collection.dedupe(move_to=tmp_path / "away")
    (label,) = collection.labels()
    width = Image.open(folder / "coffee.jpg").width
    assert (label.path.name, label.box) == ("coffee.jpg", Box(width - 240, 20, 200, 100))
    collection.dedupe(undo=tmp_path / "away")
    assert collection.labels() == [label, *before]


def test_a_spare_whose_label_contradicts_its_keepers_stays(untidy):
    collection = updated(untidy)
    collection.label("cup", untidy / "coffee.jpg", unlike=untidy / "old/small.jpg")
    assert names(collection.dedupe().left) == {"small.jpg"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"move_to": "photos/spares"}, "inside the collection"),
        ({"move_to": "away", "trash": True}, "Choose one"),
        ({"move_to": ""}, "empty"),
        ({"undo": "away"}, "moved nothing there"),
    ],
)
def test_wrong_requests_move_nothing(untidy, monkeypatch, options, message):
    monkeypatch.chdir(untidy.parent)
    before = contents(untidy)
    with pytest.raises(LookalikeError, match=message):
        updated(untidy).dedupe(**options)
    assert contents(untidy) == before


# Dies at the given step of those that open, link, rename or remove a file in either folder.
KILLED = """
import os, sys
from lookalike import Collection
folder, action, away, steps = *sys.argv[1:4], [int(sys.argv[4])]
collection = Collection(folder)
collection.duplicates()

def step(event, arguments):
    is_write = event in ("os.link", "os.rename", "os.remove", "os.utime", "os.chmod")
    places, named = (os.path.join(folder, "old"), away), " ".join(map(str, arguments))
    if (is_write or event == "open") and any(place in named for place in places):
        steps[0] -= 1
        if steps[0] < 0:
            os._exit(9)

sys.addaudithook(step)
collection.dedupe(**{action: away})
"""


@pytest.mark.parametrize("action", ["move_to", "undo"])
def test_a_kill_at_any_step_loses_nothing(untidy, away, action):
    (untidy / "old/same cat.jpg").unlink()
    before, collection = contents(untidy), updated(untidy)
    for step in range(99):
        if action == "undo":
            collection.dedupe(move_to=away)
        done = subprocess.run([sys.executable, "-c", KILLED, untidy, action, away, str(step)])
        assert set(before.values()) <= {*contents(untidy).values(), *contents(away).values()}
        if step % 2 and action == "move_to":
            collection.update()
            collection.dedupe(move_to=away)
            assert not (untidy / "old/small.jpg").exists()
        if (away / MANIFEST).exists():
            collection.dedupe(undo=away)
        collection.update()
        assert (contents(untidy), contents(away)) == (before, {})
        if done.returncode != 9:
            break
    assert (done.returncode, step > (1 if os.name == "nt" else 3)) == (
        0,
        True,
    )  # Fewer links there.


def test_a_full_disk_loses_nothing(untidy, lookalike, tmp_path, namespaces):
    before = contents(untidy)
    updated(untidy)
    (disk := tmp_path / "disk").mkdir()
    script = f'mount -t tmpfs -o size=8k none {disk} && "$@"; code=$?; ls -AR {disk}; exit $code'
    prefix = "unshare", "-rm", "sh", "-c", script, "sh"
    done = lookalike("dedupe", untidy, "--move-to", disk, prefix=prefix, code=1)
    assert "No space left" in done.stderr
    assert ".jpg" not in done.stdout
    assert contents(untidy) == before
