import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageEnhance
from sklearn.metrics import pairwise
from sklearn.svm import LinearSVC

from lookalike import Box, Collection, LookalikeError, Region
from lookalike.categories import fitting, linear
from lookalike.categories.classifier import KERNELS, Kernel
from lookalike.categories.trained import Categories
from lookalike.descriptors.features import FeatureGroup
from lookalike.vectors import index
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
def test_every_kernel_learns(photos, kernel, by, tmp_path):
    teach(photos, "cat", "coins", "galaxies")
    photos.train(kernel=kernel, by=by, export=tmp_path / "svm")
    assert Categories.load(tmp_path / "svm").classifiers[0].kernel.name == kernel
    members = photos.classify(using=tmp_path / "svm", category="coins")
    assert {row.path.parent.name for row in members[:6]} == {"coins"}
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
        > 0.95
    )
    assert np.mean([r.category is None for r in rows if r.path.parent.name not in known]) > 0.95


def test_an_image_may_be_in_several_categories(photos):
    teach(photos, "grass", "gravel", "cat")
    photos.label("ground", [label.path for label in photos.labels() if label.category != "cat"])
    assert {("grass", "grass"), ("grass", "ground"), ("gravel", "ground")} <= given(
        photos.classify()
    )


def test_a_category_is_the_search_that_made_it(wang):
    horses = sorted((wang.folder / "horses").iterdir())
    hits = [hit.path for hit in wang.search(horses[0], top=200)]
    wang.label("horse", hits[:5], unlike=[path for path in hits if path not in horses][:2])
    members = [(row.path, row.score) for row in wang.classify(category="horse")]
    assert len({path for path, _ in members} ^ set(horses)) < 10
    found = wang.search(category="horse", top=1000, min_score=0.5)
    assert dict(members) == pytest.approx({hit.path: hit.score for hit in found}, abs=2e-4)


def test_right_examples_alone_are_enough(photos):
    photos.label("cat", sorted((photos.folder / "cat").iterdir())[:3])
    assert {hit.path.parent.name for hit in photos.search(category="Cat", top=8)} == {"cat"}
    assert [row.path.parent.name for row in photos.classify(category="cat")] == ["cat"] * 8


def test_each_category_stands_alone(photos, lookalike):
    with pytest.raises(LookalikeError, match="no labels"):
        photos.train()
    teach(photos, "cat", "coins")
    before = photos.classify(category="cat")
    photos.label("rocket", photos.folder / "rocket/0.jpg")
    photos.label("nothing", unlike=photos.folder / "rocket/0.jpg")
    assert "'rocket' has 1 of the 2" in photos.train()[-1].note
    with pytest.raises(LookalikeError, match="'rocket' has 1 of the 2"):
        photos.classify(category="rocket")
    done = lookalike("classify", photos.folder, "--index", photos.status().index)
    assert "'rocket' has 1" in done.stderr
    assert done.stdout.count("  cat  ") == 8
    photos.remove_labels("coins")
    assert photos.classify(category="cat") == before


def test_a_synonym_takes_no_members_away(wang):
    horses = sorted((wang.folder / "horses").iterdir())
    wang.label("horse", horses[::5])
    wang.label("pony", horses[1::5])
    assert len(wang.classify(category="horse")) > 90


def test_every_label_counts(wang):
    def of(*names):
        return [path for name in names for path in sorted((wang.folder / name).iterdir())[:70]]

    right, wrong = of("horses", "elephants", "dinosaurs"), of("buses", "flowers", "mountains")
    odd = wang.folder / "horses" / "799.jpg"
    wang.label("animal", right, unlike=[*wrong, odd])
    assert not {hit.path for hit in wang.suggest(category="animal", top=50)} & {*right, *wrong}
    ranked = [hit.path for hit in wang.search(category="animal", top=1000)]
    assert set(ranked[:210]) == set(right)
    assert not {*wrong, odd} & set(ranked)
    members = {row.path for row in wang.classify(category="animal", min_score=0)}
    assert members == set(ranked)


def test_further_marks_change_one_search_and_are_not_saved(photos):
    teach(photos, "cat")
    coins = sorted((photos.folder / "coins").iterdir())
    outside = [Image.open(path) for path in coins[2:5]]
    for marks in coins[:3], outside:
        hits = photos.search(marks, category="cat", min_score=0.5, top=96)
        assert coins[7] in [hit.path for hit in hits]
    assert given(photos.classify(category="cat")) == {("cat", "cat")}


def test_a_large_collection_gives_the_same_members(wang, monkeypatch):
    """The limits shrink, so that FAISS is used and the class overflows the graph."""
    monkeypatch.setattr(index, "EXACT_FLOATS", 0)
    monkeypatch.setattr(fitting, "SCANNED_SAMPLE", 400)
    for name, value in {"NEAREST": 60, "FARTHER": 100, "THINNING": 3}.items():
        monkeypatch.setattr(linear, name, value)
        monkeypatch.setattr(fitting, name, value)
    own = sorted((wang.folder / "dinosaurs").iterdir())
    wang.label("dinosaur", [hit.path for hit in wang.search(own[0], top=5)])
    assert len({row.path for row in wang.classify(category="dinosaur")} ^ set(own)) < 10
    assert {hit.path for hit in wang.search(category="dinosaur", top=80)} < set(own)


def test_classify_takes_a_least_score_and_draws_a_sheet(photos, lookalike, tmp_path):
    teach(photos, "cat")
    line = "classify", photos.folder, "--index", photos.status().index, "--category", "cat"
    assert len(lookalike.json(*line, "--min-score", 1, "--sheet", tmp_path / "s.png")) == 6
    assert Image.open(tmp_path / "s.png").width > 600
    assert len(lookalike.json(*line, "--min-score", 0)) == 96
    with pytest.raises(LookalikeError, match="from 0 to 1"):
        photos.classify(min_score=50)


@pytest.mark.parametrize("rows", [20, 400])
def test_the_linear_svm_agrees_with_liblinear(rows):
    """With few rows it is solved in the dual, and with many in the primal."""
    random = np.random.default_rng(0)
    vectors = random.standard_normal((rows, 30), np.float32) / 5
    signs, costs = np.sign(vectors[:, 0] + random.normal(0, 0.2, rows)), random.random(rows) + 0.5
    oracle = LinearSVC(tol=1e-9, max_iter=100_000).fit(vectors, signs, costs)
    weights, bias = linear.fit_linear_svm(vectors, signs, costs)
    np.testing.assert_allclose([*weights, bias], [*oracle.coef_[0], *oracle.intercept_], atol=1e-3)


def test_exported_categories_say_the_same_elsewhere(lookalike, photos, folder, tmp_path):
    for name in "cat", "coffee", "coins":
        photos.label(name, sorted((photos.folder / name).iterdir())[1:7])
    photos.train(export=tmp_path / "taught")
    assert all(name.endswith(".npy") for name in zipfile.ZipFile(tmp_path / "taught").namelist())
    here = {row.path.parent.name: row for row in photos.classify() if row.path.stem == "0"}
    for row in lookalike.json("classify", folder, "--using", tmp_path / "taught"):
        expected = here[Path(row["path"]).stem]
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
