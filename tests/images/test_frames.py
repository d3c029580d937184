"""Videos, animations and multi-frame DICOM: which frames are indexed, and what they show."""

import shutil
import tracemalloc
from datetime import UTC, datetime

import av
import numpy as np
import pydicom
import pytest
from PIL import Image

from lookalike import Collection
from lookalike.images import shots
from lookalike.images.decode import ImageFile, decode
from lookalike.images.picture import as_clock
from tests.video_kit import held, pan, write

NAMES = "cat", "coffee", "rocket", "astronaut"


@pytest.fixture
def photos(samples):
    return [samples / name / "0.jpg" for name in NAMES]


def chosen(path):
    with path.open("rb") as file:
        image = ImageFile(file, path.name)
        return [(s.frame, s.time, s.decode(None)) for s in image.stills(image.inspect().frames)]


def gap(first, second):
    return np.abs(first.astype(int) - second).mean()


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        *((name, "libx264") for name in ("a.mp4", "a.mov", "a.mkv", "a.mts", "a.m2ts")),
        ("a.webm", "libvpx"),
        ("a.avi", "mpeg4"),
        ("b.avi", "mjpeg"),
        ("a.mpg", "mpeg2video"),
        ("a.wmv", "wmv2"),
    ],
)
def test_each_shot_gives_one_frame_that_can_be_read_again(photos, tmp_path, name, codec):
    frames = [frame for photo in photos for frame in held(photo, 1, rate=25)]
    quality = {} if codec == "libx264" else {"b": "4M", "qmax": 6}
    found = chosen(path := write(tmp_path / name, frames, rate=25, codec=codec, **quality))
    assert [frame // 25 for frame, *_ in found] == [0, 1, 2, 3]
    for frame, time, picture in found:
        assert time == pytest.approx(frame / 25, abs=0.05)
        assert gap(picture.pixels, frames[frame]) < 6
        for again in decode(path, None, time=time), decode(path, None, frame):
            assert np.array_equal(again.pixels, picture.pixels)


@pytest.mark.parametrize("keyframes", [{"g": 250}, {"g": 45}, {"g": 45, "bf": 0}])
def test_a_large_video_is_skimmed_yet_shows_a_short_shot_between_keyframes(
    photos, tmp_path, keyframes
):
    size = {"size": (1024, 576), "rate": 30}
    frames = pan(photos[0], 1.7, **size) + held(photos[1], 0.7, **size) + pan(photos[2], 5, **size)
    options = {"sc_threshold": 0, "preset": "superfast", **keyframes}
    found = chosen(write(tmp_path / "a.mp4", frames, rate=30, **options))
    assert any(51 <= frame < 72 for frame, *_ in found)
    assert 2 <= sum(frame >= 72 for frame, *_ in found) <= 6
    assert all(gap(picture.pixels, frames[frame]) < 3 for frame, _, picture in found)


def test_a_variable_frame_rate_keeps_its_times(photos, tmp_path):
    frames = [held(photo, 1)[0] for photo in photos]
    path = write(tmp_path / "a.mp4", frames, times=[0, 7.5, 7.6, 20])
    assert [each[:2] for each in chosen(path)] == [(0, 0), (2, 7.6), (3, 20)]
    assert gap(decode(path, None, time=15).pixels, frames[2]) < 4


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
@pytest.mark.parametrize("is_mirrored", [False, True])
def test_a_video_is_turned_as_a_player_turns_it(photos, tmp_path, degrees, is_mirrored):
    def turn(_, stream):
        stream.set_display_rotation(degrees, hflip=is_mirrored)

    frames = held(photos[0], 0.3)
    picture = decode(write(tmp_path / "a.mp4", frames, prepare=turn), None)
    expected = np.rot90(frames[0], degrees // 90)[:, :: -1 if is_mirrored else 1]
    assert (picture.height, picture.width) == expected.shape[:2]
    assert gap(picture.pixels, expected) < 4


def test_wide_pixels_are_stretched(photos, tmp_path):
    def widen(_, stream):
        stream.cctx.sample_aspect_ratio = 2

    picture = decode(write(tmp_path / "a.mts", held(photos[0], 1), prepare=widen))
    assert (picture.width, picture.height) == (640, 180)


@pytest.mark.parametrize("transfer", ["pq", "hlg"])
def test_hdr_looks_like_the_ordinary_picture(photos, tmp_path, transfer):
    pixels = held(photos[1], 1)[0]
    to_2020 = [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.088, 0.8956]]
    nits = 203 * (pixels / 255) ** 2.2 @ np.transpose(to_2020)
    if transfer == "pq":
        power = (nits / 10_000) ** 0.1593
        signal = ((0.8359 + 18.8516 * power) / (1 + 18.6875 * power)) ** 78.84
    else:
        scene = 12 * (nits / 1000) ** (1 / 1.2)
        signal = np.where(scene < 1, scene**0.5 / 2, 0.1788 * np.log(abs(scene - 0.2847)) + 0.5599)
    frame = av.VideoFrame.from_ndarray(np.uint16(signal * 65535), "rgb48le")
    frame = frame.reformat(format="yuv420p10le", dst_colorspace="BT2020", dst_color_range="MPEG")
    with av.open(str(tmp_path / "a.mov"), "w") as file:
        stream = file.add_stream("libx264", 10, {"crf": "10"})
        codec = stream.cctx
        codec.width, codec.height, codec.pix_fmt = 320, 180, "yuv420p10le"
        codec.color_primaries, codec.colorspace = 9, 9
        codec.color_trc = 16 if transfer == "pq" else 18
        file.mux(stream.encode(frame) + stream.encode())
    found, is_midtone = decode(tmp_path / "a.mov").pixels, pixels.max(axis=2) < 170
    assert gap(found[is_midtone], pixels[is_midtone]) < 7
    assert gap(signal[is_midtone] * 255, pixels[is_midtone]) > 12


def test_a_long_video_has_a_limit_on_frames_that_spares_its_end(photos, tmp_path, monkeypatch):
    monkeypatch.setattr(shots, "MOST_FRAMES", 10)
    frames = [frame for photo in photos * 10 for frame in held(photo, 1)]
    times = [time for _, time, _ in chosen(write(tmp_path / "a.mp4", frames))]
    assert 8 <= len(times) <= 10
    assert np.diff([*times, 40]).max() < 6


def test_memory_does_not_grow_with_a_videos_length(photos, tmp_path):
    peaks = []
    for seconds in 20, 20, 400:
        path = write(tmp_path / "a.mp4", held(photos[0], seconds, (64, 36)), preset="ultrafast")
        tracemalloc.start()
        chosen(path)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.2 * peaks[1]


def test_broken_videos_fail_alone_and_say_why(photos, folder, tmp_path):
    frames = [frame for photo in photos for frame in pan(photo, 4)]
    whole = write(tmp_path / "a.mp4", frames).read_bytes()
    (folder / "no-index.mp4").write_bytes(whole[: len(whole) // 2])
    for name, muxing in ("half.mp4", {"movflags": "faststart"}), ("half.mkv", {}):
        data = write(tmp_path / name, frames, tone=440, muxing=muxing).read_bytes()
        (folder / name).write_bytes(data[: len(data) // 2])
    write(folder / "whole.mkv", frames[:10], tone=440)
    shutil.copy(tmp_path / "a.mp4", folder / "a.ts")
    (folder / "playlist.mp4").write_text("ffconcat version 1.0\nfile a.ts\n")
    with av.open(str(folder / "song.mp4"), "w") as file:
        sound = file.add_stream("aac", 8000, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 8000), "f4"), "flt", "mono")
        frame.rate = 8000
        file.mux(sound.encode(frame) + sound.encode())
    report = Collection(folder, model="none").update()
    reasons = {failure.path.name: failure.reason for failure in report.failed}
    assert reasons.keys() == {"no-index.mp4", "half.mp4", "half.mkv", "playlist.mp4", "song.mp4"}
    assert all("indexed up to 0:0" in reasons[name] for name in ("half.mp4", "half.mkv"))
    assert reasons["song.mp4"] == "it holds no video"
    assert report.added == 7


def test_filters_read_a_videos_metadata(photos, folder):
    def tagged(**tags):
        def prepare(file, _):
            file.metadata.update(tags)

        return {"prepare": prepare, "muxing": {"movflags": "use_metadata_tags"}}

    apple = {"make": "Apple", "model": "iPhone 12", "creationdate": "2019-12-31T23:30:00-0800"}
    apple = {f"com.apple.quicktime.{name}": value for name, value in apple.items()}
    write(folder / "a.mov", held(photos[0], 1), **tagged(**apple))
    write(folder / "b.mp4", held(photos[1], 1), **tagged(creation_time="2015-06-15T12:00:00Z"))
    (collection := Collection(folder, model="none")).update()

    def names(**filters):
        return [entry.path.name for entry in collection.entries(**filters)]

    assert names(type="video") == ["a.mov", "b.mp4"]
    assert len(names(type="photo")) == 4
    assert names(camera="iphone") == names(after=2019, before=2020) == ["a.mov"]
    local = datetime(2015, 6, 15, 12, tzinfo=UTC).astimezone().replace(tzinfo=None)
    assert collection.entries(type="mp4")[0].taken == local.isoformat()


@pytest.mark.parametrize("name", ["a.gif", "a.png", "a.webp", "a.avif"])
def test_an_animation_gives_its_distinct_frames(photos, tmp_path, name):
    frames = [held(photos[number], 1)[0] for number in (0, 1, 0, 1, 2)]
    first, *rest = map(Image.fromarray, frames)
    first.save(tmp_path / name, save_all=True, append_images=rest, duration=100, quality=95)
    found = chosen(tmp_path / name)
    assert [each[:2] for each in found] == [(0, None), (1, None), (4, None)]
    for frame, _, picture in found:
        assert gap(picture.pixels, frames[frame]) < 6
        assert np.array_equal(decode(tmp_path / name, None, frame).pixels, picture.pixels)


@pytest.mark.parametrize("syntax", ["ExplicitVRLittleEndian", "DeflatedExplicitVRLittleEndian"])
def test_a_dicom_slice_counts_if_a_small_spot_appears(photos, tmp_path, syntax):
    slices = np.stack([held(photos[0], 1, (256, 256))[0][..., 1].astype("u2") * 16] * 4)
    slices[2:, 100:106, 100:106] = 4000
    scan = pydicom.Dataset()
    scan.SOPClassUID = pydicom.uid.SecondaryCaptureImageStorage
    scan.set_pixel_data(slices, "MONOCHROME2", 12)
    scan.file_meta.TransferSyntaxUID = getattr(pydicom.uid, syntax)
    scan.save_as(tmp_path / "a.dcm", enforce_file_format=True)
    assert [frame for frame, *_ in chosen(tmp_path / "a.dcm")] == [0, 2]


def test_times_read_as_on_a_player():
    times = 0, 7.25, 60, 59.9996, 3723
    assert [*map(as_clock, times)] == ["0:00", "0:07.25", "1:00", "1:00", "1:02:03"]
