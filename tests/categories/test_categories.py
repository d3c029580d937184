import shutil
import zipfile

import numpy as np
import pytest
from PIL import Image, ImageEnhance
from sklearn.metrics import pairwise

from lookalike import Box, Collection, LookalikeError, Region
from lookalike.categories.classifier import KERNELS, Kernel
from lookalike.descriptors.features import FeatureGroup
from lookalike.vectors.scaling import FeatureScaler, Selection, Span


def teach(photos, *names):
    for name in names:
        photos.label(name, sorted((photos.folder / name).iterdir())[:6])


def given(rows):
    return {(row.path.parent.name, row.category) for row in rows}


def test_kernels_follow_their_equations():
    x = np.random.default_rng(0).random((5, 4), np.float32)
    expected = {
        "gaussian": pairwise.rbf_kernel(x, gamma=2),
        "polynomial": pairwise.polynomial_kernel(x, degree=2, gamma=1, coef0=1),
        "sigmoid": pairwise.sigmoid_kernel(x, gamma=1, coef0=2),
        "linear": pairwise.linear_kernel(x),
        "chi2": pairwise.chi2_kernel(x**2, gamma=1),
    }
    group = FeatureGroup("bins", (), 4, 0, 1, 1, 1, is_histogram=True)
    selection = Selection([Span(group, 1, "any", slice(0, 4), slice(0, 4))])
    for name in KERNELS:
        kernel = Kernel(name, 2, FeatureScaler(selection, np.zeros(4), np.ones(4)))
        np.testing.assert_allclose(kernel(x, x), expected[name], 1e-5)


@pytest.mark.parametrize("by", ["all", "paper"])
@pytest.mark.parametrize("kernel", KERNELS)
def test_every_kernel_learns(photos, kernel, by):
    teach(photos, "cat", "coins", "galaxies")
    assert all(q.precision > 0.8 and q.recall > 0.6 for q in photos.train(kernel=kernel, by=by))
    hits = photos.search(photos.folder / "coins/7.jpg", method="svm", top=6)
    assert {hit.path.parent.name for hit in hits} == {"coins"}


def test_unknown_kinds_get_none(wang):
    known = "africa", "buses", "elephants", "flowers", "mountains"
    for name in known:
        wang.label(name, sorted((wang.folder / name).iterdir())[::2])
    labelled = {label.path for label in wang.labels()}
    rows = [row for row in wang.classify() if row.path not in labelled]
    assert (
        np.mean([r.category == r.path.parent.name for r in rows if r.path.parent.name in known])
        > 0.9
    )
    assert np.mean([r.category is None for r in rows if r.path.parent.name not in known]) > 0.9


def test_an_image_may_be_in_several_categories(photos):
    teach(photos, "grass", "gravel", "cat")
    photos.label("ground", [label.path for label in photos.labels() if label.category != "cat"])
    assert {("grass", "grass"), ("grass", "ground"), ("gravel", "ground")} <= given(
        photos.classify()
    )


def test_one_category_needs_only_a_few_wrong_examples(photos):
    teach(photos, "cat")
    assert {hit.path.parent.name for hit in photos.search(category="Cat", top=8)} == {"cat"}
    photos.label("cat", unlike=[photos.folder / "coffee/0.jpg", photos.folder / "brick/0.jpg"])
    assert given(photos.classify(category="cat")) == {("cat", "cat")}


def test_what_cannot_be_trained_says_why(photos):
    with pytest.raises(LookalikeError, match="no labels"):
        photos.train()
    teach(photos, "cat")
    with pytest.raises(LookalikeError, match="single category"):
        photos.train()
    photos.label("rocket", photos.folder / "rocket/0.jpg")
    with pytest.raises(LookalikeError, match="'rocket' has 1"):
        photos.train()


def test_boxes_teach_a_category_that_answers_with_boxes(samples, tmp_path):
    random, boxes = np.random.default_rng(0), {}
    for number in range(16):
        scene = (
            Image.open(samples / f"gravel/{number % 8}.jpg")
            .resize((400, 400))
            .rotate(90 * (number // 8))
        )
        if number < 12:
            box = boxes[tmp_path / f"{number}.png"] = Box(
                *(100 * random.integers(3, size=2)).tolist(), 200, 200
            )
            scene.paste(
                Image.open(samples / f"tissue/{number % 8}.jpg").resize((200, 200)), box[:2]
            )
        scene.save(tmp_path / f"{number}.png")
    collection = Collection(tmp_path)
    collection.update()
    collection.label("stain", [Region(*item) for item in list(boxes.items())[:7]])
    found = {row.path: row.box for row in collection.classify(category="stain")}
    assert set(found) == set(boxes)
    assert np.median([box.iou(boxes[path]) for path, box in found.items()]) > 0.6


def test_exported_categories_say_the_same_elsewhere(lookalike, photos, folder, tmp_path):
    teach(photos, "cat", "coffee", "coins")
    photos.train(export=tmp_path / "taught")
    assert all(name.endswith(".npy") for name in zipfile.ZipFile(tmp_path / "taught").namelist())
    here = {row.path.parent.name: row for row in photos.classify() if row.path.stem == "0"}
    for row in lookalike.json("classify", folder, "--using", tmp_path / "taught"):
        expected = here[row["path"].rsplit("/", 1)[1][:-4]]
        assert (row["category"], row["score"]) == (
            expected.category,
            pytest.approx(expected.score, abs=2e-4),
        )
    with pytest.raises(LookalikeError, match="not a categories file"):
        photos.classify(using=folder / "cat.jpg")
    with pytest.raises(LookalikeError, match="Choose another name"):
        photos.train(export=folder / "cat.jpg")


def test_labels_follow_renames_and_retouching_but_not_other_pictures(folder):
    collection = Collection(folder, model="none")
    collection.update()
    collection.label(
        "kept",
        [
            folder / "cat.jpg",
            Region(folder / "coffee.jpg", (100, 100, 200, 100)),
            folder / "rocket.jpg",
        ],
    )
    (folder / "cat.jpg").rename(folder / "tom.jpg")
    ImageEnhance.Brightness(Image.open(folder / "coffee.jpg")).enhance(1.3).reduce(2).save(
        folder / "coffee.jpg"
    )
    shutil.copy(folder / "astronaut.jpg", folder / "rocket.jpg")
    collection.update()
    assert [(label.path.stem, label.box, label.orphaned) for label in collection.labels()] == [
        ("coffee", Box(50, 50, 100, 50), False),
        ("rocket", None, True),
        ("tom", None, False),
    ]


def test_renaming_and_removing(photos):
    teach(photos, "cat", "coins")
    photos.rename_category("cat", "Pets")
    assert len(photos.remove_labels("pets", photos.folder / "cat/0.jpg")) == 1
    assert len(photos.remove_labels("coins")) == 6
    assert [label.category for label in photos.labels()] == ["Pets"] * 5
    with pytest.raises(LookalikeError, match="no category 'coins'"):
        photos.search(category="coins")
