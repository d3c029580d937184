import csv
import re
import shutil
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from sklearn import metrics as oracle

from lookalike import Collection, LookalikeError
from lookalike.evaluation import metrics, protocol
from lookalike.evaluation.ground_truth import GroundTruth


@given(st.lists(st.booleans(), min_size=1, max_size=80).filter(any), st.integers(1, 50))
def test_metrics_agree_with_scikit_learn(marks, count):
    relevant, scores = np.array(marks), -np.arange(len(marks))
    retrieved = np.arange(len(marks)) < count
    assert metrics.average_precision(relevant) == pytest.approx(
        oracle.average_precision_score(relevant, scores)
    )
    assert metrics.precision_at(relevant, count) == pytest.approx(
        oracle.precision_score(relevant, retrieved)
    )
    assert metrics.recall_at(relevant, count) == pytest.approx(
        oracle.recall_score(relevant, retrieved)
    )
    precision, recall, _ = oracle.precision_recall_curve(relevant, scores)
    expected = [
        precision[:-1][recall[:-1] >= level - 1e-9].max() for level in metrics.RECALL_LEVELS
    ]
    np.testing.assert_allclose(metrics.precision_curve(relevant), expected)


def test_it_scores_what_search_returns(photos):
    precisions = []
    for entry in photos.entries():
        hits = photos.search(entry, by="texture", top=96)[1:]
        precisions.append(
            metrics.average_precision(np.array([h.path.parent == entry.path.parent for h in hits]))
        )
    result = photos.evaluate(method="auto", by="texture")["auto"]
    assert result.map == pytest.approx(np.mean(precisions))
    assert result.map < 0.99


def test_methods_share_the_held_out_images_and_labels_are_left_alone(photos, tmp_path):
    photos.label("<mine> $x^$", photos.folder / "cat/0.jpg")
    before = photos.labels()
    results = photos.evaluate(by=["all", "paper"], splits=2, report=tmp_path / "report")
    assert len(results) == 8
    assert {(r.queries, np.sum(r.confusion)) for r in results.values()} == {(96, 96)}
    assert photos.labels() == before
    assert not (photos.status().index / "categories.json").exists()
    page = (tmp_path / "report" / "report.html").read_text()
    assert set(re.findall(r'(?:src|href)="(\w+):', page)) == {"data"}
    with (tmp_path / "report" / "summary.csv").open() as file:
        assert {row["method"]: float(row["map"]) for row in csv.DictReader(file)} == {
            n: r.map for n, r in results.items()
        }


def test_stored_labels_and_feedback(photos, tmp_path):
    for name, kind in ("<b>$x^$", "grass"), ("=stones", "gravel"):
        photos.label(name, sorted((photos.folder / kind).iterdir()))
    result = photos.evaluate(method="auto", labels=True, feedback=True, report=tmp_path)["auto"]
    assert list(result.per_class) == ["<b>$x^$", "=stones"]
    assert len(result.ap_by_round) == 4
    assert "<b>" not in (tmp_path / "report.html").read_text()


def test_feedback_scores_every_method_on_the_images_that_none_may_ask_about(photos, monkeypatch):
    scored, average_precision = [], metrics.average_precision

    def recording(relevant):
        scored.append((len(relevant), relevant.sum()))
        return average_precision(relevant)

    monkeypatch.setattr(metrics, "average_precision", recording)
    monkeypatch.setattr(protocol, "FEEDBACK_QUERIES", 5)
    results = photos.evaluate(method=["auto", "nearest"], by="texture", feedback=True)
    # Besides each query's ranking of the 95 others, there are four rounds on one half.
    assert Counter(scored) == {(95, 7): 2 * 96, (48, 4): 2 * 5 * 4}
    assert results["auto"].ap_by_round[-1] > results["auto"].ap_by_round[0]


def test_train_and_test_folders_are_splits_of_the_same_classes(samples, tmp_path):
    for name in "cat", "coffee":
        for number, path in enumerate(sorted((samples / name).iterdir())):
            place = tmp_path / ("train" if number < 5 else "test") / name
            place.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, place)
    collection = Collection(tmp_path, model="none")
    collection.update()
    assert list(collection.evaluate(method="nearest")["nearest"].per_class) == ["cat", "coffee"]
    labels = collection.label(from_folders=True)
    assert Counter(label.category for label in labels) == {"cat": 8, "coffee": 8}


def test_copies_never_straddle_a_split(samples, tmp_path):
    for name in "cat", "coffee":
        shutil.copytree(samples / name, tmp_path / name)
        for path in list((tmp_path / name).iterdir()):
            Image.open(path).rotate(90, expand=True).save(path.with_suffix(".png"))
    collection = Collection(tmp_path, model="none")
    collection.update()
    collection.label(from_folders=True)
    truth = GroundTruth.of(collection._labeller.stored()).splittable(collection._corpus)
    for training in truth.splits(5, 0):
        chosen = [
            label.path.with_suffix("")
            for label, used in zip(truth.labels, training, strict=True)
            if used
        ]
        assert len(chosen) == 2 * len(set(chosen)) == 16


def test_a_class_of_copies_is_left_out_and_named(samples, tmp_path):
    for name in "cat", "coffee":
        shutil.copytree(samples / name, tmp_path / name)
    (tmp_path / "same").mkdir()
    for quality in 60, 70, 80, 90:
        rocket = Image.open(samples / "rocket" / "0.jpg")
        rocket.save(tmp_path / "same" / f"{quality}.jpg", quality=quality)
    collection = Collection(tmp_path, model="none")
    collection.update()
    evaluation = collection.evaluate(method="svm")
    assert list(evaluation["svm"].per_class) == ["cat", "coffee"]
    assert "mostly copies: same" in evaluation.method
    shutil.rmtree(tmp_path / "cat")
    collection.update()
    with pytest.raises(LookalikeError, match=r"besides copies.*'same' has 1"):
        collection.evaluate(method="svm")


@pytest.mark.parametrize(
    ("classes", "message"),
    [("....", "no labels"), ("aaaa", "single class"), ("aaab", "'b' has 1"), ("aabb", "needs 4")],
)
def test_what_cannot_be_evaluated_says_why(folder, classes, message):
    for path, name in zip(sorted(folder.iterdir()), classes, strict=True):
        (folder / name).mkdir(exist_ok=True)
        path.rename(folder / name / path.name)
    collection = Collection(folder, model="none")
    collection.update()
    with pytest.raises(LookalikeError, match=message):
        collection.evaluate()
