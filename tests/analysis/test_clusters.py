import shutil
from collections import Counter

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import normalized_mutual_info_score

from lookalike import Collection, LookalikeError
from lookalike.analysis import partition
from lookalike.vectors.knn import KnnGraph
from tests import video_kit


def subjects(files):
    return Counter(path.parent.name for path in getattr(files, "paths", files))


def test_wang_falls_into_its_classes(wang):
    clusters = wang.clusters()
    pairs = [(n, path.parent.name) for n, cluster in enumerate(clusters) for path in cluster.paths]
    assert len({path for cluster in clusters for path in cluster.paths}) == len(pairs) == 1000
    assert normalized_mutual_info_score(*zip(*pairs, strict=True)) > 0.93
    assert list(map(len, clusters)) == sorted(map(len, clusters), reverse=True)


def test_too_many_communities_are_grouped_again(wang, monkeypatch):
    monkeypatch.setattr(partition, "MOST_COMMUNITIES", 60)
    monkeypatch.setattr(partition, "RESOLUTIONS", (2, 100))
    monkeypatch.setattr(partition, "IMAGES_PER_RESOLUTION", 30)
    clusters = wang.clusters()
    assert len(clusters) < 25
    assert sum(max(subjects(cluster).values()) for cluster in clusters) > 900


def test_the_most_typical_image_comes_first(classes):
    paths, vectors = classes.vectors()
    for cluster in classes.clusters():
        own = vectors[[paths.index(path) for path in cluster.paths]]
        assert np.diff(own @ own.mean(axis=0)).max() < 1e-3


@pytest.mark.parametrize("count", [1, 2, 5, 40, 124, 125, 500])
def test_a_count_is_met_while_there_are_images(classes, count):
    clusters = classes.clusters(count=count)
    assert len(clusters) == min(count, 125)
    assert sum(map(len, clusters)) == 125
    if count == 5:
        assert [len(subjects(cluster)) for cluster in clusters] == [1] * 5


def test_a_cluster_is_split_searched_from_and_saved(classes):
    mixed = classes.clusters(count=2)[0]
    parts = classes.clusters(split=mixed)
    assert len(parts) >= len(subjects(mixed)) > 1
    assert sorted(path for part in parts for path in part.paths) == sorted(mixed.paths)
    assert len(classes.clusters(split=parts[0])) > 1
    assert len(classes.clusters(split=parts[0].paths, count=3)) == 3
    hits = classes.search(parts[0].examples, top=20)
    assert subjects([hit.path for hit in hits]).keys() == subjects(parts[0]).keys()
    classes.label("mine", parts[0])
    assert {label.path for label in classes.labels("mine")} == set(parts[0].paths)


def test_the_command_does_the_same(classes, lookalike, tmp_path):
    def run(*options, **more):
        index = "--index", classes.status().index
        return lookalike.json("clusters", classes.folder, *index, *options, **more)

    first = classes.clusters(count=2)[0]
    parts = [part.as_json() for part in classes.clusters(split=first, count=3)]
    asked = "--count", 2, "--split", 1, "--into", 3
    assert run(*asked, "--sheet", tmp_path / "sheet.png") == parts
    assert Image.open(tmp_path / "sheet.png").height > 3 * 220
    hits = run(*asked, "--cluster", 2, "--save", "mine", "--search", "--top", 5)
    assert {hit["path"] for hit in hits} <= set(parts[1]["paths"])
    assert {str(label.path) for label in classes.labels("mine")} == set(parts[1]["paths"])
    for wrong in ["--cluster", 99], ["--save", "x"], ["--into", 2], ["--count", 0]:
        lookalike("clusters", classes.folder, "--index", classes.status().index, *wrong, code=2)


def test_bad_arguments_are_refused(classes, samples):
    for options in {"count": 0}, {"count": 2.5}, {"count": 10**6}, {"split": samples / "cat/0.jpg"}:
        with pytest.raises(LookalikeError):
            classes.clusters(**options)


def test_history_changes_no_result(classes, samples, tmp_path):
    def results(collection):
        return collection.clusters(), collection.sample(12), collection.audit()

    results(classes)
    for path in sorted(classes.folder.glob("*/*"))[::2]:
        path.unlink()
    shutil.copytree(samples / "cat", classes.folder / "cat")
    classes.update()
    (fresh := Collection(classes.folder, index=tmp_path / "fresh")).update()
    assert results(classes) == results(fresh)


def test_the_graph_is_stored_once_and_mended(classes, monkeypatch):
    def reopened():
        return Collection(classes.folder, index=classes.status().index)

    expected = classes.clusters()
    (stored,) = classes.status().index.glob("derived/*/graph.npz")
    classes.within(classes.folder / "buses").clusters()
    with monkeypatch.context() as patch:
        patch.setattr(KnnGraph, "extended", None)
        assert reopened().clusters() == expected
        reopened().audit()
    data = stored.read_bytes()
    stored.write_bytes(data[:9000] + bytes(100) + data[9100:])
    assert reopened().clusters() == expected


def test_filters_choose_the_images(classes):
    Image.open(next((classes.folder / "buses").iterdir())).save(bus := classes.folder / "bus.png")
    (classes.folder / "empty.jpg").touch()
    classes.update()
    assert [cluster.paths for cluster in classes.clusters(type="png")] == [[bus]]
    assert [hit.path for hit in classes.sample(5, type="png")] == [bus]
    assert classes.audit(type="png") == classes.clusters(min_size=5000) == []
    part = classes.within(classes.folder / "horses").clusters()
    assert sum(map(subjects, part), Counter()) == {"horses": 25}


def test_a_long_file_counts_once(classes):
    buses, black = sorted((classes.folder / "buses").iterdir()), np.zeros((180, 320, 3), np.uint8)
    frames = [black] * 30 + [frame for bus in buses[:8] for frame in video_kit.held(bus, 3)]
    video = video_kit.write(classes.folder / "buses" / "tour.mp4", frames)
    first, *pages = Image.new("RGB", (384, 256), "white"), *map(Image.open, buses[8:])
    first.save(scan := classes.folder / "buses" / "scan.tif", save_all=True, append_images=pages)
    classes.update()
    largest = classes.clusters(count=5)[0]
    assert sorted(largest.paths) == sorted([*buses, video, scan])
    assert all(entry.frame for entry in largest if entry.path in (video, scan))
    picks = [hit.path for hit in classes.sample(200)]
    assert len(picks) == len(set(picks))
    assert [f for f in classes.audit() if f.path in (video, scan)] == []


@pytest.mark.parametrize("model", ["none", "dinov2-small"])
def test_tiny_collections(samples, tmp_path, model):
    (folder := tmp_path / "few").mkdir()
    collection = Collection(folder, index=tmp_path / "index", model=model)
    for count, name in enumerate(["cat", "coffee", "rocket", "astronaut", "brick", "coins"]):
        collection.update()
        assert sum(map(len, collection.clusters())) == len(collection.sample(9)) == count
        assert len(collection.clusters(count=2)) == min(2, count)
        assert collection.audit() == []
        shutil.copy(samples / name / "0.jpg", folder / f"{name}.jpg")


def test_identical_files_stay_together(samples, tmp_path):
    (folder := tmp_path / "same").mkdir()
    for number in range(30):  # Half of them differ after the picture's end.
        data = (samples / "cat" / "0.jpg").read_bytes()
        (folder / f"{number}.jpg").write_bytes(data + bytes(number * (number % 2)))
    (collection := Collection(folder, index=tmp_path / "index", model="none")).update()
    assert [len(cluster) for cluster in collection.clusters()] == [30]
    assert len(collection.clusters(count=4)) == 4
    assert len(collection.sample(5)) == 1
    assert Counter(finding.issue for finding in collection.audit()) == {"duplicate": 29}


def test_offline_files_need_only_the_index(classes, tmp_path):
    expected = [cluster.paths for cluster in classes.clusters()]
    classes.folder.rename(tmp_path / "unplugged")
    classes.update()
    clusters = classes.clusters(sheet=tmp_path / "sheet.png")
    assert [cluster.paths for cluster in clusters] == expected
    assert all(entry.offline for entry in [*clusters[0], *classes.sample(5)])
    assert classes.audit(report=tmp_path / "report") == []


def test_a_read_only_index_serves(classes, lookalike, namespaces):
    index = classes.status().index
    script = 'mount --bind "$0" "$0" && mount -o remount,ro,bind "$0" && exec "$@"'
    prefix = "unshare", "-rm", "sh", "-c", script, str(index)
    found = [
        lookalike.json(name, classes.folder, *rest, "--index", index, prefix=prefix)
        for name, *rest in (["clusters"], ["sample", 5], ["audit"])
    ]
    assert not list(index.glob("derived/*/graph.npz"))
    expected = classes.clusters(), classes.sample(5), classes.audit()
    assert found == [[result.as_json() for result in results] for results in expected]
