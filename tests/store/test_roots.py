"""One folder is one collection, however it is reached."""

import os
import shutil
import subprocess

import pytest

from lookalike import Collection
from tests.systems.kit import link_to_folder, needs_symlinks


@pytest.fixture
def inner(folder):
    """Indexed and labelled before its parent, with an exclusion of its own."""
    (folder / "pets" / "private").mkdir(parents=True)
    shutil.move(folder / "cat.jpg", folder / "pets")
    shutil.move(folder / "rocket.jpg", folder / "pets" / "private")
    (folder / "private").mkdir()
    shutil.move(folder / "coffee.jpg", folder / "private")
    inner = Collection(folder / "pets", model="none")
    inner.update(exclude="private")
    inner.label("cats", folder / "pets/cat.jpg")
    return inner


def names(collection):
    return {entry.path.name for entry in collection.entries()}


def test_a_parent_takes_over_its_subfolders_index(inner, folder, tasks):
    old, parent = inner.status().index, Collection(folder)
    assert parent.update().unchanged == 1
    assert {name for name, _ in tasks} == {"astronaut.jpg", "coffee.jpg"}
    assert names(parent) == {"astronaut.jpg", "cat.jpg", "coffee.jpg"}
    assert (parent.status().roots, parent.status().model) == ([folder], "none")
    inner.label("pets", folder / "pets/cat.jpg")  # It was open all along.
    assert [label.category for label in parent.labels()] == ["cats", "pets"]
    assert (names(inner), old.exists()) == ({"cat.jpg"}, False)


def test_adding_a_parent_makes_one_root_of_the_two(inner, folder):
    inner.update(add=folder)
    assert Collection(folder).status().roots == [folder]
    assert [label.path for label in Collection(folder).labels()] == [folder / "pets/cat.jpg"]
    assert Collection(folder).subfolders() == [folder / "pets"]


def test_an_index_at_a_chosen_place_takes_nothing_over(inner, folder, tmp_path):
    Collection(folder, index=tmp_path / "mine", model="none").update()
    assert inner.status().roots == [folder / "pets"]


def test_an_excluded_subfolder_keeps_its_own_index(inner, folder):
    Collection(folder, model="none").update(exclude="pets")
    assert len(Collection(folder / "pets").labels()) == 1


@needs_symlinks
def test_an_offline_subfolder_comes_along(inner, folder, tmp_path):
    (folder / "pets").rename(tmp_path / "away")
    (folder / "pets").symlink_to(tmp_path / "unplugged")
    assert Collection(folder).update().offline == 1


@pytest.mark.parametrize("part", [".", "pets"])
def test_a_folder_that_moved_and_left_a_link_keeps_its_labels(inner, folder, tmp_path, part, tasks):
    Collection(folder).update()
    tasks.clear()
    (folder / part).rename(tmp_path / "moved")
    link_to_folder(folder / part, tmp_path / "moved")
    for name in [folder / part, folder / part] + [tmp_path / "moved"] * (part == "."):
        assert [label.orphaned for label in Collection(name).labels()] == [False]
        assert not Collection(name).update().has_changes
    assert "describe" not in {step for _, step in tasks}


def test_relocating_again_is_no_mistake(lookalike, inner, folder, tmp_path):
    moved = (folder / "pets").rename(tmp_path / "moved")
    for _ in range(2):
        assert lookalike.json("relocate", folder / "pets", moved)["roots"] == [str(moved)]


def test_a_rebuilt_catalog_keeps_the_settings(inner):
    (inner.status().index / "catalog.sqlite").unlink()
    assert Collection(inner.folder).update().added == 1
    assert (inner.status().model, inner.status().exclude) == ("none", ("private",))


def test_a_catalog_from_before_a_relocation_is_restored_at_the_new_place(inner, tmp_path):
    catalog = inner.status().index / "catalog.sqlite"
    backup = catalog.read_bytes()
    inner.relocate(inner.folder.rename(tmp_path / "moved"))
    catalog.write_bytes(backup)
    assert [label.path for label in Collection(tmp_path / "moved").labels()] == [
        tmp_path / "moved/cat.jpg"
    ]


def test_lost_settings_return_when_the_index_is_named(inner):
    index = inner.status().index
    (index / "roots.json").unlink()
    Collection(inner.folder, index=index).status()
    assert Collection(inner.folder).status().index == index


def test_on_a_disk_that_ignores_case_any_spelling_is_the_same_folder(lookalike, folder, tmp_path):
    if not shutil.which("mount.exfat-fuse") or not os.access("/dev/loop-control", os.W_OK):
        pytest.skip("needs exfat-fuse, and the right to make a loop device")
    command = " ".join(lookalike.line)
    script = f"""
        mkdir disk && truncate -s 16M image && mkfs.exfat image >&2
        mount -t exfat-fuse -o loop image disk >&2 && trap 'umount disk' EXIT
        mkdir -p disk/Photos/Café && cp {folder}/*.jpg disk/Photos/Café
        {command} label disk/photos a disk/PHOTOS/café/CAT.jpg --model none
        {command} labels disk/PHOTOS/CAFÉ --paths
    """
    line = ["unshare", "-m", "sh", "-ec", script]
    done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout == f"{tmp_path}/disk/Photos/Café/cat.jpg\n", done.stderr


def test_a_subfolder_is_set_against_a_parent_that_takes_it_over(inner, folder):
    shutil.copy(folder / "pets/cat.jpg", folder / "tom.jpg")
    (group,) = inner.duplicates(against=folder)
    assert {path.name for path in group.paths} == {"cat.jpg", "tom.jpg"}
