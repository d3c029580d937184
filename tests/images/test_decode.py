import io
import struct
import subprocess
import sys
import zlib

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from examples.sample_collection import photo
from lookalike import Box
from lookalike.errors import UnreadableImageError
from lookalike.images.decode import decode
from lookalike.images.files import installed_extras
from lookalike.images.picture import WORKING_AREA, tiles
from tests.systems.kit import not_on_windows

CAT = np.asarray(photo("cat").resize((180, 120)))
GREY = np.asarray(Image.fromarray(CAT).convert("L"))


def saved(image, kind, **options):
    file = io.BytesIO()
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(file, kind, **options)
    return file.getvalue()


def tiff(samples, **options):
    file = io.BytesIO()
    kind = "rgb" if samples.ndim == 3 else "minisblack"
    tifffile.imwrite(file, samples, photometric=kind, **options)
    return file.getvalue()


def gap(source, expected):
    expected = np.atleast_3d(expected)
    return np.abs(decode(source).pixels.astype(int) - expected).mean()


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF"])
@pytest.mark.parametrize("orientation", range(2, 9))
def test_every_orientation_comes_out_upright(kind, orientation):
    undo = Image.Transpose([0, 3, 1, 5, 2, 6, 4][orientation - 2])
    exif = Image.Exif()
    exif[0x0112] = orientation
    data = saved(Image.fromarray(CAT).transpose(undo), kind, exif=exif)
    assert decode(data).box == Box(0, 0, 180, 120)
    assert gap(data, CAT) < 5


@pytest.mark.parametrize("kind", ["png", "tiff"])
@pytest.mark.parametrize("picture", [CAT, GREY], ids=["colour", "grey"])
@pytest.mark.parametrize("bits", [10, 12, 16])
def test_deep_samples_are_scaled(kind, picture, bits):
    samples = np.round(picture * ((2**bits - 1) / 255)).astype(np.uint16)
    data = cv2.imencode(f".{kind}", samples[..., ::-1] if samples.ndim == 3 else samples)[1]
    assert gap(data.tobytes(), picture) < 0.6


def test_deep_colour_is_turned_once():
    turned = np.rot90(CAT).astype(np.uint16) * 16
    assert gap(tiff(turned, extratags=[(274, "H", 1, 6)]), CAT) < 1


def test_deep_colour_in_separate_planes():
    planes = CAT.transpose(2, 0, 1).astype(np.uint16) * 16
    assert gap(tiff(planes, planarconfig="separate"), CAT) < 1


@pytest.mark.parametrize("picture", [CAT, GREY], ids=["colour", "grey"])
@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_floats_are_scaled(picture, kind):
    assert gap(tiff((picture / 255).astype(kind)), picture) < 0.6


@pytest.mark.parametrize(
    "samples", [GREY.astype(np.uint16) + 30_000, GREY.astype(np.int16) * 8 - 1000]
)
def test_faint_and_signed_data_fill_the_range(samples):
    assert gap(tiff(samples), np.asarray(ImageOps.autocontrast(Image.fromarray(GREY)))) < 1


def test_a_progressive_photo_reads_like_a_baseline_one():
    large = photo("cat").resize((3200, 2400))
    assert gap(saved(large, "JPEG", progressive=True), decode(saved(large, "JPEG")).pixels) < 0.5
    with pytest.raises(UnreadableImageError, match="cut short"):
        decode(saved(large, "JPEG", progressive=True)[:-20_000])


def test_stray_bytes_in_a_jpeg_are_forgiven():
    assert gap(saved(CAT, "JPEG", quality=95).replace(b"\xff\xda", b"junk\xff\xda"), CAT) < 3


def test_missing_values_do_not_spoil_the_rest():
    samples = (GREY / 255).astype(np.float32)
    samples[0, :2] = np.nan, np.inf
    assert gap(tiff(samples), GREY) < 0.6


@pytest.mark.parametrize("scale", [1, 12])
def test_colours_under_transparent_pixels_do_not_show(scale):
    def with_hidden(level):
        pixels = (
            np.dstack([CAT, np.full(GREY.shape, 255, np.uint8)]).repeat(scale, 0).repeat(scale, 1)
        )
        pixels[:, : 61 * scale + 1] = level, level, 0, 0
        return decode(saved(pixels, "PNG", compress_level=1)).pixels

    np.testing.assert_array_equal(with_hidden(0), with_hidden(200))
    assert with_hidden(0)[0, 0].tolist() == [255, 255, 255]


def test_white_artwork_stays_visible():
    pixels = np.full((20, 20, 4), 255, np.uint8)
    pixels[:10, :, 3] = 0
    assert np.ptp(decode(pixels).pixels) > 100


def test_a_wide_gamut_copy_matches_the_original(data):
    from PIL import ImageCms

    profile = Image.open(data / "formats/icc/P3-sRGB-color-ring.jpg").info["icc_profile"]
    vivid = Image.fromarray(CAT[..., [0, 2, 2]])
    wide = ImageCms.profileToProfile(vivid, ImageCms.createProfile("sRGB"), io.BytesIO(profile))
    assert gap(np.asarray(wide), np.asarray(vivid)) > 3
    assert gap(saved(wide, "PNG", icc_profile=profile), np.asarray(vivid)) < 0.7


@pytest.mark.parametrize("name", ["CAT.JPG", "cat.png", "cat.nef", "cat"])
def test_the_name_does_not_choose_the_decoder(name, tmp_path):
    (tmp_path / name).write_bytes(saved(CAT, "JPEG", quality=95))
    assert gap(tmp_path / name, CAT) < 3


def test_a_dng_under_another_name_is_still_developed(data):
    path = data / "formats/raw/colorchart.dng"
    assert gap(path.read_bytes(), decode(path).pixels) == 0


def test_odd_bitmaps_have_the_right_colours(data):
    assert gap(data / "formats/bmp/rgb32bf.bmp", decode(data / "formats/bmp/rgb24.bmp").pixels) < 1


def test_every_sample_format_reads(data):
    for path in sorted((data / "formats").glob("*/*")):
        pixels = decode(path).pixels
        assert (pixels.dtype, pixels.shape[2]) == (np.uint8, 3), path
        assert pixels.size / 3 <= WORKING_AREA * 1.01, path


@pytest.mark.parametrize(
    ("name", "module", "extra"),
    [
        ("raw/colorchart.dng", "rawpy", "raw"),
        ("dicom/CT_small.dcm", "pydicom", "dicom"),
        ("jxl/8bit-sRGB.jxl", "pillow_jxl", "jxl"),
    ],
)
def test_a_missing_extra_is_named_and_noticed(data, monkeypatch, name, module, extra):
    with_it = installed_extras()
    monkeypatch.setitem(sys.modules, module, None)
    assert installed_extras() != with_it  # So that installing it has the file tried again.
    with pytest.raises(UnreadableImageError, match=rf'pip install "\.\[{extra}\]"'):
        decode(data / "formats" / name)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "GIF", "BMP", "AVIF"])
def test_a_truncated_file_fails(kind):
    data = saved(CAT, kind)
    with pytest.raises(UnreadableImageError, match="cut short"):
        decode(data[: len(data) // 2])


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"", "empty"),
        (b"<html>", "not an image"),
        (saved(CAT, "EPS"), "not an image"),
        (b"8BPS" + struct.pack(">H6xHIIHH", 1, 3, 120, 180, 16, 3), "16-bit PSD"),
    ],
    ids=["empty", "text", "postscript", "deep photoshop"],
)
def test_other_files_fail_with_their_reason(data, reason):
    with pytest.raises(UnreadableImageError, match=reason):
        decode(data)


@pytest.mark.parametrize(("size", "kind"), [((16_320, 12_240), "JPEG"), ((790, 36_861), "PNG")])
def test_very_large_images_work(size, kind):
    picture = decode(saved(Image.linear_gradient("L").resize(size, 0), kind, compress_level=1))
    assert (picture.width, picture.height) == size
    assert picture.pixels[0].max() < 5 < 250 < picture.pixels[-1].min()


def png_of_size(width, height):
    header = b"IHDR" + struct.pack(">II", width, height) + b"\x08\x02\0\0\0"
    data = saved(CAT, "PNG")
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


@not_on_windows("setrlimit")
def test_too_many_pixels_are_refused_before_decoding(tmp_path):
    (tmp_path / "huge.png").write_bytes(png_of_size(60_000, 60_000))
    script = (
        "import resource, sys; resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30));"
        "from lookalike.images.decode import decode; decode(sys.argv[1])"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, tmp_path / "huge.png"], capture_output=True
    )
    assert b"over the limit of 256 megapixels" in done.stderr


def test_tiles_cover_the_picture_and_share_its_scaling():
    scan = np.full((300, 500), 100, np.uint16)
    scan[:, 400:] = 4000
    picture, covered = decode(tiff(scan), None), np.zeros(scan.shape, bool)
    for x, y, width, height in tiles(picture.width, picture.height, 128):
        covered[y : y + height, x : x + width] = True
    assert covered.all()
    assert picture.crop(Box(0, 0, 128, 128)).pixels.max() == round(100 / 4095 * 255)
