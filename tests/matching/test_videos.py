"""Videos among the photos: searching, locating stills, labels, Live Photos and duplicates."""

import os
import shutil

import cv2
import numpy as np
import pytest
from PIL import Image

from lookalike import Collection, Frame, LookalikeError, Region
from lookalike.search.query import Query, Ranking, best_files
from tests.video_kit import RATE, SIZE, held, pan, read, write

SHOTS = "cat", "coffee", "rocket"


@pytest.fixture(scope="module")
def film(samples, tmp_path_factory):
    """A second of black, and three pans of six seconds."""
    frames = [np.zeros((*SIZE[::-1], 3), np.uint8)] * RATE
    frames += [frame for name in SHOTS for frame in pan(samples / name / "0.jpg", 6)]
    return write(tmp_path_factory.mktemp("film") / "film.mp4", frames, crf=16, tone=440)


@pytest.fixture
def mixed(film, folder):
    shutil.copy(film, folder)
    (folder / "coffee.jpg").unlink()
    (collection := Collection(folder)).update()
    return collection


def groups(collection):
    return [(group.kind, [path.name for path in group.paths]) for group in collection.duplicates()]


def test_a_video_is_one_hit_at_its_best_time(mixed, samples, lookalike):
    hits = lookalike.json("search", mixed.folder, query := samples / "coffee" / "0.jpg")
    assert len(hits) == len({hit["path"] for hit in hits}) == 4
    assert hits[0]["path"].endswith("film.mp4")
    assert 7 <= hits[0]["time"] == hits[0]["frame"] / RATE < 13
    printed = lookalike("search", mixed.folder, query, "--type", "video").stdout.split(None, 1)[1]
    again = lookalike.json("search", mixed.folder, printed.strip())[0]
    assert (again["score"], again["frame"]) == (1, hits[0]["frame"])


def test_a_video_stands_for_its_first_frame_that_is_not_black(mixed, film):
    (cover,) = mixed.entries(type="video")
    assert 1 <= cover.time < 2
    assert mixed.search(film)[0].id == cover.id
    assert mixed.picture(film).pixels.std() > 20
    assert [entry.time for entry in mixed.frames(cover)][:2] == [0, cover.time]


def test_a_shortlist_grows_while_one_videos_frames_fill_it(mixed):
    with mixed._index.opened():
        corpus = mixed._corpus
        items = np.concatenate([corpus.video_items, np.setdiff1d(corpus.items, corpus.video_items)])

        def shortlist(query):
            return Ranking(items, np.ones(len(items)))[: query.top]

        assert len(best_files(shortlist, Query([], top=3), corpus, [], None)) == 3


@pytest.mark.parametrize("number", [13, 47, 69, 70, 111, 189])
def test_locate_gives_the_moment_of_a_still_and_of_a_part_of_it(mixed, film, number):
    still = read(film)[number]
    hit = mixed.locate(still)[0]
    assert (hit.path.name, hit.frame, hit.time) == ("film.mp4", number, number / RATE)
    hit = mixed.locate(still[20:160, 60:280], type="video")[0]
    assert hit.time == pytest.approx(number / RATE, abs=2)


def test_locate_finds_nothing_in_a_video_that_lacks_the_picture(mixed, samples):
    hits = mixed.locate(samples / "astronaut" / "0.jpg")
    assert [hit.path.name for hit in hits] == ["astronaut.jpg"]


def test_an_offline_video_is_located_by_its_thumbnails(mixed, film, tmp_path):
    frame = mixed.frames(film)[4]
    mixed.folder.rename(tmp_path / "unplugged")
    mixed.folder.mkdir()
    mixed.update()
    hit = mixed.locate(read(film)[frame.frame + 1], type="video")[0]
    assert (hit.offline, hit.time) == (True, frame.time)


def test_frames_carry_labels(mixed, lookalike, tmp_path):
    path, frame = mixed.folder / "film.mp4", mixed.frames(mixed.folder / "film.mp4")[3]
    lookalike("label", mixed.folder, "seen", f"{path}#{frame.time + 0.1}s", "--not", f"{path}#0")
    mixed.label("part", Region(Frame(path, frame.frame), (0, 0, 99, 99)))
    labels = {(label.category, label.frame, label.positive) for label in mixed.labels()}
    assert labels == {("seen", frame.frame, True), ("seen", 0, False), ("part", frame.frame, True)}
    (tmp_path / "labels.csv").write_text(lookalike("labels", mixed.folder, "--csv").stdout)
    (other := Collection(mixed.folder, index=tmp_path / "other", model="none")).update()
    other.label(from_csv=tmp_path / "labels.csv")
    assert other.labels() == mixed.labels()
    with pytest.raises(LookalikeError, match="not indexed"):
        mixed.label("part", Region(Frame(path, frame.frame + 1), (0, 0, 99, 99)))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("film.mp4#5:00", "it ends at 0:19"),
        ("film.mp4#190", "its last is 189"),
        ("cat.jpg#1", "its last is 0"),
        ("cat.jpg#2s", "only a video has times"),
    ],
)
def test_a_frame_that_the_file_lacks_is_refused(mixed, lookalike, name, message):
    for command in ["search", mixed.folder], ["label", mixed.folder, "x"]:
        assert message in lookalike(*command, mixed.folder / name, code=2).stderr


def test_a_new_model_or_tile_size_keeps_a_videos_frames(mixed, film, tasks):
    before = mixed.frames(film)
    (plain := Collection(mixed.folder, model="none")).update(tile=128)
    assert plain.frames(film) == before
    tasks.clear()
    plain.update()
    assert not tasks


def test_a_live_photo_is_one_hit_but_a_namesake_is_not(samples, folder):
    frames = pan(samples / "coffee" / "0.jpg", 12)[:30]
    Image.fromarray(frames[15]).save(folder / "IMG_1.JPG")
    write(folder / "IMG_1.MOV", frames)
    write(folder / "cat.mov", pan(samples / "rocket" / "0.jpg", 3))
    (collection := Collection(folder)).update()

    def halves(hits):
        return [hit.path.name for hit in hits if hit.path.stem == "IMG_1"]

    assert halves(hits := collection.search(frames[0])) == ["IMG_1.JPG"]
    assert {"cat.jpg", "cat.mov"} < {hit.path.name for hit in hits}
    assert halves(collection.search(frames[0], unlike=folder / "IMG_1.JPG")) == []
    assert halves(collection.search(folder / "IMG_1.MOV")) == ["IMG_1.MOV"]
    assert halves(collection.search(frames[0], type="video")) == ["IMG_1.MOV"]
    assert len(halves(collection.locate(frames[15]))) == 1
    assert not any("IMG_1.MOV" in names for _, names in groups(collection))


def captioned(frames, chosen):
    frames = [frame.copy() for frame in frames]
    for frame in frames[chosen]:
        cv2.putText(frame, "draft", (200, 160), cv2.FONT_HERSHEY_PLAIN, 1.2, (255, 255, 0), 1)
    return frames


VERSIONS = {
    "encoded again": ("copy", lambda frames: frames, {"crf": 26}),
    "reduced": ("copy", lambda frames: [cv2.resize(f, (256, 144)) for f in frames], {}),
    "silent": ("copy", lambda frames: frames, {"crf": 26, "tone": 0}),
    "dubbed": ("edit", lambda frames: frames, {"tone": 550}),
    "captioned": ("edit", lambda frames: captioned(frames, slice(None)), {}),
    "one frame changed": ("edit", lambda frames: captioned(frames, slice(77, 78)), {}),
    "a frame shorter": ("edit", lambda frames: frames[:-1], {}),
    "end trimmed": ("crop", lambda frames: frames[:150], {}),
    "both ends trimmed": ("crop", lambda frames: frames[33:101], {}),
}


@pytest.mark.parametrize("name", VERSIONS)
def test_only_a_whole_unchanged_encoding_is_a_copy(film, tmp_path, name):
    kind, change, settings = VERSIONS[name]
    shutil.copy(film, tmp_path)
    write(tmp_path / "film-2.mkv", change(read(film)), **{"tone": 440, **settings})
    (collection := Collection(tmp_path)).update()
    assert groups(collection) == [(kind, ["film.mp4", "film-2.mkv"])]
    assert {spare.path.name for spare in collection.dedupe()} <= {"film-2.mkv" * (kind == "copy")}


@pytest.mark.parametrize("size", [SIZE, (640, 360)])
def test_a_larger_encoding_never_makes_its_source_a_spare(film, tmp_path, size):
    os.utime(shutil.copy(film, tmp_path), (1e9, 1e9))
    frames = [cv2.resize(frame, size, interpolation=cv2.INTER_LANCZOS4) for frame in read(film)]
    write(tmp_path / "a.mp4", frames, crf=8, tone=440, preset="ultrafast")
    (collection := Collection(tmp_path)).update()
    assert groups(collection) == [("copy", ["film.mp4", "a.mp4"])]
    assert "film.mp4" not in {spare.path.name for spare in collection.dedupe()}


def test_two_recordings_from_one_tripod_are_no_duplicates(samples, tmp_path):
    random = np.random.default_rng(0)
    for name, row in ("monday", 40), ("tuesday", 120), ("empty", None), ("empty again", None):
        frames = [
            np.uint8((frame + random.normal(0, 3, frame.shape)).clip(0, 255))
            for frame in held(samples / "coffee" / "0.jpg", 4)
        ]
        for number, frame in enumerate(frames if row else []):
            cv2.circle(frame, (8 * number, row), 5, (20, 20, 220), -1)
        write(tmp_path / f"{name}.mp4", frames)
    Image.fromarray(frames[0]).save(tmp_path / "still.png")
    (collection := Collection(tmp_path)).update()
    assert groups(collection) == []


@pytest.mark.parametrize("older_video", ["a", "b"])
def test_dedupe_never_parts_a_live_photo_from_its_video(samples, tmp_path, older_video):
    frames = pan(samples / "coffee" / "0.jpg", 3)
    (tmp_path / "photos" / "a").mkdir(parents=True)
    Image.fromarray(frames[15]).save(tmp_path / "photos" / "a" / "1.jpg")
    write(tmp_path / "photos" / "a" / "1.mov", frames)
    shutil.copytree(tmp_path / "photos" / "a", tmp_path / "photos" / "b")
    for name in "a/1.jpg", f"{older_video}/1.mov":
        os.utime(tmp_path / "photos" / name, (1e9, 1e9))
    (collection := Collection(tmp_path / "photos", model="none")).update()
    moved = {f"{spare.path.parent.name}/{spare.path.name}" for spare in collection.dedupe()}
    assert moved == ({"b/1.jpg", "b/1.mov"} if older_video == "a" else {"b/1.jpg"})
