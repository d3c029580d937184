import io
import random
import shutil

import numpy as np
import pytest
from PIL import Image

from benchmarks import hard_pairs
from lookalike import Collection
from lookalike.matching.moving import digest_at
from lookalike.matching.originals import Original
from lookalike.matching.proof import covering


def proved(*paths):
    return covering(*(Original(path, digest_at(path)) for path in paths))


def copies(folder):
    collection = Collection(folder, model="none")
    collection.update()
    return [[path.name for path in g.paths] for g in collection.duplicates(kind="copy")]


@pytest.mark.parametrize("maker", hard_pairs.MAKERS, ids=lambda maker: maker.__name__)
def test_one_small_difference_is_not_a_copy(data, tmp_path, maker):
    for seed in "abc":
        hard_pairs.write_pair(tmp_path / seed, maker, seed)
        assert proved(*(tmp_path / seed).iterdir()) == (False, False)


def test_a_page_of_text_is_a_copy_until_it_is_much_reduced(tmp_path):
    page = hard_pairs.form(random.Random(0), False)
    page.save(tmp_path / "page.png")
    for scale, expected in (1, True), (0.8, True), (0.4, False):
        page.resize([round(side * scale) for side in page.size]).save(tmp_path / "a.jpg")
        assert proved(tmp_path / "page.png", tmp_path / "a.jpg") == (expected, expected)


def test_every_page_counts(tmp_path):
    pages = hard_pairs.pages(random.Random(0), False)
    for name, count, compression in ("all", 3, "raw"), ("lzw", 3, "tiff_lzw"), ("two", 2, "raw"):
        options = {"append_images": pages[1:count], "compression": compression}
        pages[0].save(tmp_path / f"{name}.tif", save_all=True, **options)
    assert proved(tmp_path / "all.tif", tmp_path / "lzw.tif") == (True, True)
    assert proved(tmp_path / "all.tif", tmp_path / "two.tif") == (False, False)


def test_deep_samples_go_only_if_each_is_kept(tmp_path):
    samples = np.asarray(hard_pairs.body_slice(random.Random(0), False)) * 16
    Image.fromarray(samples).save(tmp_path / "deep.png")
    Image.fromarray(samples).save(tmp_path / "deep.tif")
    Image.fromarray(samples + np.eye(len(samples), dtype="u2")).save(tmp_path / "other.png")
    Image.fromarray(np.uint8((samples / 257).round())).save(tmp_path / "shallow.png")
    assert proved(tmp_path / "deep.png", tmp_path / "deep.tif") == (True, True)
    assert proved(tmp_path / "deep.png", tmp_path / "other.png") == (False, False)
    assert proved(tmp_path / "deep.png", tmp_path / "shallow.png") == (True, False)


def test_dicom_instances_with_the_same_pixels_are_not_copies(data, tmp_path):
    import pydicom

    scan = pydicom.dcmread(data / "formats/dicom/CT_small.dcm")
    scan.save_as(tmp_path / "a.dcm")
    scan.SOPInstanceUID += "1"
    scan.save_as(tmp_path / "b.dcm")
    assert copies(tmp_path) == []


def test_a_motion_photo_is_not_covered_by_its_still(folder):
    still = (folder / "cat.jpg").read_bytes()
    (folder / "motion.jpg").write_bytes(still + b"MotionPhoto_Data\0\0\0\x18ftypmp42")
    assert proved(folder / "cat.jpg", folder / "motion.jpg") == (False, True)


def test_no_chain_of_near_copies_forms(folder):
    """Each step is within JPEG's noise of the last, and the whole way is not."""
    pixels = np.asarray(Image.open(folder / "cat.jpg")) // 2
    for step in range(8):
        Image.fromarray(pixels + step).save(folder / f"step{step}.jpg", quality=75)
    assert proved(folder / "step0.jpg", folder / "step7.jpg") == (False, False)
    found = copies(folder)
    assert found
    for first, *rest in found:
        assert all(proved(folder / first, folder / other)[0] for other in rest)


def enlarged(image):
    return image.resize((image.width * 2, image.height * 2), Image.Resampling.LANCZOS)


@pytest.mark.parametrize(
    ("name", "change", "quality"),
    [
        ("a.png", Image.Image.copy, 0),
        ("a.jpg", Image.Image.copy, 98),
        ("a.jpg", Image.Image.copy, 50),
        ("a.webp", Image.Image.copy, 80),
        ("a.jpg", lambda image: image.rotate(180), 95),
        ("a.jpg", enlarged, 85),
    ],
)
def test_the_original_leads_a_larger_older_copy(folder, tmp_path, name, change, quality):
    Image.open(folder / "coffee.jpg").crop((3, 5, 590, 395)).save(
        jpeg := io.BytesIO(), "JPEG", quality=85
    )
    shutil.rmtree(folder)
    change(Image.open(jpeg)).save(tmp_path / name, quality=quality)
    (tmp_path / "the original.jpg").write_bytes(jpeg.getvalue())
    assert copies(tmp_path) == [["the original.jpg", name]]


def test_the_noise_of_another_decoder_is_not_detail(folder):
    pixels = np.asarray(Image.open(folder / "coffee.jpg"))
    noise = np.random.default_rng(0).integers(-1, 2, (*pixels.shape[:2], 1))
    Image.fromarray(np.uint8((pixels + noise).clip(0, 255))).save(folder / "a.png")
    assert copies(folder) == [["coffee.jpg", "a.png"]]
