"""Valid files in unusual forms read like plain ones, and damaged ones are named."""

import io
import shutil
import sqlite3
import struct
from contextlib import closing

import cv2
import numpy as np
import pydicom
import pytest
import tifffile
from PIL import Image, ImageOps, PngImagePlugin
from pydicom.data import get_testdata_file

from lookalike import Collection
from lookalike.errors import UnreadableImageError
from lookalike.images.decode import decode
from lookalike.system import WINDOWS
from tests.images.test_decode import CAT, GREY, gap, saved

CMYK = np.asarray(Image.fromarray(CAT).convert("CMYK"))
LAB = cv2.cvtColor(CAT, cv2.COLOR_RGB2Lab)
SIGNED_LAB, OPAQUE = LAB ^ np.uint8([0, 128, 128]), np.full_like(GREY, 255)
INDEXED = Image.fromarray(CAT).quantize(256, dither=Image.Dither.NONE)
PALETTE = np.reshape(INDEXED.getpalette(), (-1, 3)).T.astype(np.uint16) * 257
STRETCHED = np.asarray(ImageOps.autocontrast(Image.fromarray(GREY)))


def deep(samples):
    return samples.astype(np.uint16) * 257


def tiff(samples, photometric="minisblack", **options):
    file = io.BytesIO()
    tifffile.imwrite(file, samples, photometric=photometric, **options)
    return file.getvalue()


PLANAR, ALPHA = (
    {"planarconfig": "separate"},
    {"extrasamples": ["unassalpha"], "planarconfig": "contig"},
)
TIFFS = {
    "white is zero": (255 - GREY, "miniswhite", {}, GREY),
    "deep white is zero": (deep(255 - GREY), "miniswhite", {}, GREY),
    "float white is zero": (1 - GREY / np.float32(255), "miniswhite", {}, GREY),
    "white is zero with alpha": (np.dstack([255 - GREY, OPAQUE]), "miniswhite", ALPHA, GREY),
    "CMYK": (CMYK, "separated", {}, CAT),
    "deep CMYK": (deep(CMYK), "separated", {}, CAT),
    "planar CMYK": (CMYK.transpose(2, 0, 1), "separated", PLANAR, CAT),
    "deep planar CMYK": (deep(CMYK).transpose(2, 0, 1), "separated", PLANAR, CAT),
    "CMYK with alpha": (np.dstack([CMYK, OPAQUE]), "separated", ALPHA, CAT),
    "Lab": (SIGNED_LAB, "cielab", {}, CAT),
    "deep Lab": (SIGNED_LAB.astype(np.uint16) << 8, "cielab", {}, CAT),
    "planar Lab": (SIGNED_LAB.transpose(2, 0, 1), "cielab", PLANAR, CAT),
    "ICC Lab": (LAB, "icclab", {}, CAT),
    "palette": (np.asarray(INDEXED), "palette", {"colormap": PALETTE}, INDEXED.convert("RGB")),
    "deep palette": (
        np.asarray(INDEXED, np.uint16),
        "palette",
        {"colormap": np.pad(PALETTE, ((0, 0), (0, 65536 - 256)))},
        INDEXED.convert("RGB"),
    ),
    "uint32": (GREY.astype(np.uint32) * 0x01010101, "minisblack", {}, GREY),
    "int8": ((GREY - 128).view(np.int8), "minisblack", {}, STRETCHED),
    "BigTIFF": (CAT, "rgb", {"bigtiff": True}, CAT),
}


@pytest.mark.parametrize(
    "options", [{}, {"compression": "zlib", "byteorder": ">"}], ids=["raw", "zip"]
)
@pytest.mark.parametrize("name", TIFFS)
def test_a_tiffs_samples_mean_what_its_tags_say(name, options):
    samples, photometric, own, expected = TIFFS[name]
    assert gap(tiff(samples, photometric, **own, **options), np.asarray(expected)) < 2


@pytest.mark.parametrize(
    ("value", "kind"),
    [(-9999, "f4"), (-32768, "i2"), (65535, "u2"), (-3.4028235e38, "f4"), (-1, "f8")],
)
def test_a_rasters_missing_data_does_not_set_the_contrast(value, kind):
    samples = GREY.astype(kind)
    samples[:3] = value
    data = tiff(samples, extratags=[(42113, "s", 0, str(value), True)])
    assert np.abs(decode(data).pixels[3:, :, 0].astype(int) - STRETCHED[3:]).mean() < 1


def test_a_thumbnail_in_front_is_not_the_picture():
    file = io.BytesIO()
    with tifffile.TiffWriter(file) as writer:
        writer.write(CAT[::4, ::4], subfiletype=1)
        writer.write(CAT)
    assert gap(file.getvalue(), CAT) == 0


def test_a_pngs_gamma_is_applied_and_its_long_xmp_is_no_obstacle():
    tags = PngImagePlugin.PngInfo()
    tags.add(b"gAMA", struct.pack(">I", 100_000))
    tags.add_itxt("XML:com.adobe.xmp", "history " * 400_000, zip=True)
    assert gap(saved(np.uint8((CAT / 255) ** 2.2 * 255 + 0.5), "PNG", pnginfo=tags), CAT) < 3


@pytest.mark.parametrize("progressive", [False, True])
def test_a_jpeg_may_lack_its_end_marker_but_not_its_end(progressive):
    data = saved(CAT, "JPEG", quality=95, progressive=progressive)
    for whole in data[:-2], data + bytes(5000):
        assert gap(whole, decode(data).pixels) == 0
    half = data[: len(data) // 2]
    for damaged in half, half + bytes(len(half)), half + bytes(len(half)) + data[-2:]:
        with pytest.raises(UnreadableImageError, match="damaged"):
            decode(damaged)


@pytest.mark.parametrize("name", ["image_dfl.dcm", "SC_rgb_jpeg.dcm"])
def test_dicom_that_must_be_read_whole(name):
    path = get_testdata_file(name, download=False)
    expected = np.atleast_3d(pydicom.dcmread(path).pixel_array)
    assert np.abs(decode(path, None).pixels.astype(int) - expected).max() == 0


def test_dicom_without_a_preamble_or_with_padding():
    scan = pydicom.dcmread(get_testdata_file("CT_small.dcm", download=False))
    del scan.PixelPaddingValue
    plain, bare, padded = io.BytesIO(), io.BytesIO(), io.BytesIO()
    scan.save_as(plain)
    expected = decode(plain.getvalue()).pixels
    scan.preamble = None
    scan.save_as(bare)
    without_meta = plain.getvalue()[144 + int.from_bytes(plain.getvalue()[140:144], "little") :]
    assert [gap(data, expected) for data in (bare.getvalue(), without_meta)] == [0, 0]
    samples = scan.pixel_array.copy()
    samples[0] = -30_000
    scan.PixelData = samples.tobytes()
    scan.add_new("PixelPaddingValue", "SS", -30_000)
    scan.save_as(padded)
    assert np.abs(decode(padded.getvalue()).pixels[1:].astype(int) - expected[1:]).mean() < 2


def test_a_file_that_older_readers_misread_is_described_again_and_no_other(folder):
    for name, samples in ("wrong", GREY[:, 1:]), ("right", GREY):
        (folder / f"{name}.tif").write_bytes(tiff(deep(samples), "miniswhite"))
    collection = Collection(folder, model="none")
    collection.update()
    collection.label("a", folder / "wrong.tif")
    expected = collection.search(folder / "cat.jpg")
    with closing(sqlite3.connect(collection.status().index / "catalog.sqlite")) as catalog, catalog:
        catalog.execute("UPDATE contents SET readers = 0")
        catalog.execute("UPDATE views SET tiny_image = zeroblob(256) WHERE width = 179")
    assert collection.update().changed == 1
    assert collection.search(folder / "cat.jpg") == expected
    assert len(collection._corpus) == 6
    assert [label.orphaned for label in collection.labels()] == [False]


def test_downloads_are_indexed_caches_are_not_and_the_rest_is_counted(lookalike, folder):
    wanted = {
        "a.jpg@w=640" if WINDOWS else "a.jpg?w=640",
        "b.JPG_large",
        "photo.php",
        "My.photoslibrary/originals/A/1.jpeg",
    }
    caches = {
        "My.photoslibrary/resources/derivatives/1.jpeg",
        "Catalog Previews.lrdata/0/1.jpg",
        "Session/CaptureOne/Cache/1.jpg",
    }
    for name in {*wanted, *caches, "a.jpg.json", "b.jpg.json", "clip.wav"}:
        (folder / "new" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(folder / "cat.jpg", folder / "new" / name)
    done = lookalike("index", folder / "new", "--model", "none")
    assert "2 .json, 1 .wav" in done.stderr
    assert {entry.path for entry in Collection(folder / "new").entries()} == {
        folder / "new" / n for n in wanted
    }


def test_a_file_that_icloud_has_taken_is_offline(folder):
    collection = Collection(folder, model="none")
    collection.update()
    (folder / "cat.jpg").rename(folder / ".cat.jpg.icloud")
    report = collection.update()
    assert (report.offline, report.removed) == (1, 0)
