import io
import shutil
import subprocess

import imagecodecs
import numpy as np
import pytest
from PIL import Image, ImageCms

from examples.sample_collection import photo
from lookalike.errors import UnreadableImageError
from lookalike.images.decode import decode
from lookalike.images.jpeg_xl import declared_size

VIVID = np.asarray(photo("cat").resize((180, 120)))[..., [0, 2, 2]].copy()


def gap(source, expected=VIVID):
    return np.abs(decode(source).pixels.astype(int) - expected).mean()


@pytest.fixture
def cjxl(tmp_path):
    """Save an image under a name, and convert that file with the reference encoder."""
    if not shutil.which("cjxl"):
        pytest.skip("needs cjxl")

    def convert(image, name, *options, **saving):
        image.save(tmp_path / name, **saving)
        subprocess.run(["cjxl", name, "out.jxl", *options], cwd=tmp_path, check=True)
        return tmp_path / "out.jxl"

    return convert


@pytest.mark.parametrize(("name", "distance"), [("a.png", "0.3"), ("a.png", "0"), ("a.jpg", "0")])
def test_a_wide_gamut_copy_matches_the_original(cjxl, data, name, distance):
    profile = Image.open(data / "formats/icc/P3-sRGB-color-ring.jpg").info["icc_profile"]
    spaces = ImageCms.createProfile("sRGB"), io.BytesIO(profile)
    wide = ImageCms.profileToProfile(Image.fromarray(VIVID), *spaces)
    converted = cjxl(wide, name, "-d", distance, icc_profile=profile, quality=98, subsampling=0)
    assert gap(converted) < 2 < 3 < gap(np.asarray(wide))


def test_linear_light_is_not_taken_for_a_dark_picture(cjxl):
    light = Image.fromarray((255 * (VIVID / 255) ** 2.2).round().astype(np.uint8))
    assert gap(cjxl(light, "a.ppm", "-d", "0", "-x", "color_space=RGB_D65_SRG_Rel_Lin")) < 3


@pytest.mark.parametrize("packed", ["0", "1"])
def test_it_is_turned_once(cjxl, packed):
    exif = Image.Exif()
    exif[0x0112] = 6
    turned = Image.fromarray(np.rot90(VIVID))
    picture = decode(cjxl(turned, "a.jpg", f"--lossless_jpeg={packed}", exif=exif, quality=98))
    assert (picture.width, picture.height) == (180, 120)
    assert gap(picture.pixels) < 4


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize(("kind", "white"), [(np.uint8, 255), (np.uint16, 65535), (np.float32, 1)])
def test_every_layout_of_samples_reads(channels, kind, white):
    stripes = np.tile(np.arange(30) % 3 > 0, (20, 1))[..., None]
    samples = stripes.repeat(channels, axis=2)
    if channels in (2, 4):
        samples[..., -1] = True
    assert gap(imagecodecs.jpegxl_encode((samples * white).astype(kind)), stripes * 255) < 1


def test_a_truncated_file_fails():
    with pytest.raises(UnreadableImageError, match=r"cut short\.$"):
        decode(imagecodecs.jpegxl_encode(VIVID)[:2000])


@pytest.mark.parametrize("size", [(64, 64), (180, 120), (700, 33)])
@pytest.mark.parametrize("boxed", [False, True])
def test_the_header_gives_the_size(size, boxed):
    pixels = np.zeros((*size[::-1], 3), np.uint8)
    assert declared_size(imagecodecs.jpegxl_encode(pixels, usecontainer=boxed)) == size
