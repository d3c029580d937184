import numpy as np
import pytest

from lookalike import Collection
from lookalike.categories import spot_check


def mark(collection, hits, folder):
    right = [hit for hit in hits if hit.path.parent.name == folder]
    collection.label("cat", right, unlike=[hit for hit in hits if hit not in right])


@pytest.mark.parametrize("kernel", [None, "gaussian"])
def test_picked_labels_give_no_figures_and_a_labelled_collection_does(photos, kernel):
    mark(photos, photos.search(photos.folder / "cat/0.jpg", top=20), "cat")
    (quality,) = photos.train(kernel=kernel)
    assert (quality.precision, quality.recall) == (None, None)
    assert "spot check" in quality.note
    photos.label(from_folders=True)
    for quality in photos.train(kernel=kernel):
        assert quality.negatives == 88
        assert quality.recall_interval[0] < quality.recall <= quality.recall_interval[1]
        assert quality.precision > 0.7


def test_a_spot_check_measures_the_model_that_is_in_use(photos, lookalike):
    """Half of what it accepts is of another kind than the one that the sample is marked for."""
    taught = [photos.folder / f"{name}/{n}.jpg" for name in ("cat", "coins") for n in range(2)]
    photos.label("cat", taught)
    before = {row.path: row.score for row in photos.classify()}
    drawn = photos.spot_check("cat", count=40, seed=0)
    assert len({hit.path for hit in drawn} - set(taught)) == 40

    mark(photos, drawn[:30], "cat")
    assert "10 of the spot check's 40" in photos.qualities()[0].note
    assert photos.qualities()[0].precision is None
    assert photos.spot_check("Cat") == drawn[30:]
    mark(photos, drawn[30:], "cat")
    again = Collection(photos.folder, index=photos.status().index)
    assert (again.qualities()[0].precision, again.qualities()[0].recall) == (0.5, 1)
    marked = {hit.path for hit in drawn}
    assert all(before[row.path] == row.score for row in again.classify() if row.path not in marked)
    shown = lookalike("spot-check", photos.folder, "cat", "--index", photos.status().index)
    assert "0.50 (0.50 to 0.50)" in shown.stdout

    photos.label("cat", unlike=taught[2:])  # The model changes, so the figures no longer hold.
    assert photos.qualities()[0].precision is None
    assert {row.path.parent.name for row in photos.classify(category="cat")} == {"cat"}
    assert not {hit.path for hit in photos.spot_check("cat")} & marked


@pytest.mark.parametrize(
    ("size", "members", "gap"), [(1000, 100, 4), (1000, 200, 2), (50_000, 250, 4)]
)
def test_intervals_hold_the_real_figures(size, members, gap):
    random = np.random.default_rng(0)
    is_member = np.arange(size) < members
    scores = random.normal(size=size) + gap * is_member
    scores += 0.5 - np.sort(scores)[-members]
    real, held = np.mean(scores[is_member] >= 0.5), []  # As many are accepted as are members.
    for _ in range(100):
        strata = spot_check.draw(scores, 60, random)
        drawn = [row for stratum in strata for row in stratum.drawn]
        assert (len(set(drawn)), sum(stratum.size for stratum in strata)) == (60, size)
        figures = spot_check.estimate(strata, {row for row in drawn if is_member[row]})
        held.append([each.interval[0] <= real <= each.interval[1] for each in figures])
        assert figures[0].interval[1] - figures[0].interval[0] < 0.4
    assert min(np.sum(held, axis=0)) >= 85
