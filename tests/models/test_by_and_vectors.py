"""Choosing descriptors by name, and searching by a vector."""

import numpy as np
import pytest

from lookalike import Region
from lookalike.descriptors.describer import Describer
from lookalike.errors import UsageError


def test_a_sum_joins_exactly_its_terms(photos):
    def vectors(by):
        return photos.vectors(by=by)[1]

    assert vectors("color+wavelets").shape[1] == 3 + 48 + 108 + 7 + 1
    assert vectors("embedding+average").shape[1] == 384 + 3
    for one, other in [
        ("wavelets+color", "color+texture"),
        ("average+histograms+hsv", "color"),
        ("embedding+patches", "dinov2-small"),
        ("model+handcrafted", "all"),
        ("subject+color+shape+texture", "all"),
    ]:
        assert (vectors(one) == vectors(other)).all(), one


def test_evaluate_runs_ablations_with_every_method(photos, lookalike):
    place = photos.folder, "--index", photos.status().index, "--splits", 1
    results = lookalike.json("evaluate", *place, "--by", "moments", "--by", "color+wavelets")
    for method in "auto", "nearest", "svm", "quiptree":
        assert results[f"{method}/moments"]["map"] < results[f"{method}/color+wavelets"]["map"]


@pytest.mark.parametrize(
    ("by", "problem"),
    [
        ("color+smell", "'smell' is not one of"),
        ("color+", "'' is not one of"),
        (None, "is not one of"),
        ("words", "index FOLDER --words"),
        ("dinov2-base", "--model dinov2-base"),
    ],
)
def test_a_name_that_the_index_lacks_is_refused(photos, by, problem):
    with pytest.raises(UsageError, match=problem):
        photos.search(photos.folder / "cat/0.jpg", by=by)


def test_regions_take_the_names_that_have_leaves(photos):
    region = Region(photos.folder / "cat/0.jpg", (20, 20, 120, 100))
    assert photos.search(region, by="color+wavelets") == photos.search(region, by="color+texture")
    for method in "auto", "quiptree":
        with pytest.raises(UsageError, match="hsv is for whole images"):
            photos.search(region, by="hsv+wavelets", method=method)


@pytest.mark.parametrize("by", ["all", "color+wavelets"])
def test_an_images_vector_finds_what_the_image_does(photos, by):
    paths, vectors = photos.vectors(by=by)
    for method in "auto", "nearest":
        options = {"by": by, "method": method}
        expected = photos.search(paths[5], **options)
        assert photos.search(3 * vectors[5], **options) == expected


def test_an_embedding_is_a_query_too(photos, tmp_path, lookalike):
    path = photos.folder / "coffee/0.jpg"
    embedding = Describer.of("dinov2-small").models[0].embed([photos.picture(path).pixels])[:, 0]
    np.save(tmp_path / "query.npy", embedding)
    query = photos.folder, tmp_path / "query.npy", "--index", photos.status().index
    hits = lookalike.json("search", *query, "--top", 4)
    assert hits[0]["path"] == str(path)
    assert all("coffee" in hit["path"] for hit in hits)


@pytest.mark.parametrize(
    ("vector", "options", "problem"),
    [
        (np.ones(5), {}, "has 5 values.*384"),
        (np.zeros(384), {}, "zeros"),
        (np.full(384, np.nan), {}, "finite"),
        (np.ones(384), {"pattern": True}, "whole image"),
        (np.ones(384), {"method": "quiptree"}, "auto or nearest"),
        ("absent.npy", {}, "Cannot read absent.npy"),
    ],
)
def test_a_bad_vector_gets_a_clear_error(photos, vector, options, problem):
    with pytest.raises(UsageError, match=problem):
        photos.search(vector, **options)
