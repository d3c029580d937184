import os
import shutil
from dataclasses import replace

import numpy as np
import pytest

from lookalike.arrays import unit
from lookalike.descriptors.models import weights
from lookalike.descriptors.models.builtin import MODELS, WEIGHTS
from lookalike.descriptors.models.runtime import IMAGE, open_model
from lookalike.images.decode import decode
from tests.descriptors.record_reference import REFERENCE, WORDS, pattern

RECORDED = dict(np.load(REFERENCE))


def cosine(first, second):
    return (unit(first) * unit(second)).sum(axis=-1)


def in_float(checkpoint, folder):
    """The model with no layer quantised, and no token merged."""
    return type(open_model(checkpoint))(replace(checkpoint, float_layers=".", merging=None), folder)


@pytest.fixture(scope="module", params=MODELS)
def exact(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("float")
    yield in_float(MODELS[request.param], folder)
    shutil.rmtree(folder, ignore_errors=True)  # On Windows, the session still holds its numbers.


def test_the_float_graph_agrees_with_transformers(exact):
    name, output = exact.checkpoint.name, exact.embed([pattern(exact.checkpoint.side)])[0]
    np.testing.assert_allclose(output[0], RECORDED[name], atol=0.01)
    if f"{name} leaves" in RECORDED:
        # Leaves that are pooled before the last MLP only approach the pooled tokens.
        likeness = unit(output[1:]) @ unit(RECORDED[f"{name} leaves"].reshape(16, -1)).T
        assert likeness.diagonal().mean() > (0.97 if exact.checkpoint.pools_early else 0.9999)
        assert likeness.argmax(axis=1).tolist() == list(range(16))


def test_int8_stays_close_to_float(exact, samples):
    pictures = [decode(path).pixels for path in sorted(samples.glob("*/0.jpg"))]
    quantized = open_model(MODELS[exact.checkpoint.name])
    cosines = cosine(quantized.embed(pictures), exact.embed(pictures))
    assert cosines[:, 0].mean() >= 0.985
    assert cosines[:, 1:].mean() >= 0.97


def test_words_agree_with_transformers(tmp_path):
    model = MODELS["siglip2-base"]
    exact = in_float(model, tmp_path)
    assert cosine(exact.embed_text(WORDS), RECORDED["words"]) > 0.999
    assert cosine(open_model(model).embed_text(WORDS), RECORDED["words"]) > 0.985
    assert np.isfinite(exact.embed_text("many words " * 500)).all()


@pytest.mark.parametrize("name", [f"{IMAGE}.onnx", f"{IMAGE}.data"])
def test_a_half_written_cache_is_built_again(lookalike, folder, tmp_path, name):
    cached = tmp_path / "cache" / "models" / MODELS["dinov2-small"].version
    weights.build(MODELS["dinov2-small"], cached)
    os.truncate(cached / name, (cached / name).stat().st_size // 2)
    environment = {**os.environ, "LOOKALIKE_CACHE": str(tmp_path / "cache")}
    assert lookalike.json("index", folder, env=environment)["added"] == 4


def test_weights_from_a_folder_are_checked(lookalike, folder, tmp_path):
    supplied = tmp_path / "weights" / "dinov2-small" / WEIGHTS
    supplied.parent.mkdir(parents=True)
    supplied.write_bytes(b"something else")
    environment = {
        **os.environ,
        "LOOKALIKE_CACHE": str(tmp_path / "cache"),
        "LOOKALIKE_WEIGHTS": str(tmp_path / "weights"),
    }
    assert "is damaged" in lookalike("index", folder, env=environment, code=1).stderr
    supplied.write_bytes(weights.fetch(MODELS["dinov2-small"], WEIGHTS).read_bytes())
    assert lookalike.json("index", folder, env=environment)["added"] == 4


def test_a_vector_depends_on_no_other_image(samples):
    cat, coffee = (decode(samples / name / "0.jpg").pixels for name in ("cat", "coffee"))
    model = open_model(MODELS["dinov2-small"])
    assert (model.embed([cat])[0] == model.embed([coffee, cat, 0 * cat])[1]).all()


def test_a_build_removes_older_graphs_and_drafts(tmp_path):
    (tmp_path / "draft").mkdir()
    for name in "image.onnx", "image.data", "draft/half.data":
        (tmp_path / name).touch()
    weights.build(MODELS["dinov2-small"], tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == {f"{IMAGE}.onnx", f"{IMAGE}.data"}
