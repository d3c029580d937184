"""The user's own models and descriptors: ONNX files, objects and entry points."""

import os
import shutil
import threading

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from lookalike import Collection, LookalikeError, OnnxFile, Region
from lookalike.descriptors.describer import Describer
from lookalike.errors import LookalikeWarning, UsageError

pytestmark = pytest.mark.filterwarnings("ignore::lookalike.errors.LookalikeWarning")
PACKAGE = """
import numpy as np

class Blocks:
    id = "blocks-{version}"

    def embed(self, batch):
        return np.array([[*p[:50].mean((0, 1)), *p[50:].mean((0, 1))] for p in batch])

class Brightness:
    id = "1"

    def describe(self, pixels):
        return np.array([1000 * pixels.mean(), 7])
"""


def export(path, shape=("n", 3, 32, 32), *, output="vector", seed=0, **options):
    """One convolution, with a stride of 8, whose output is a map, tokens or a vector."""
    is_last = shape[3] in (1, 3)
    kernel = np.random.default_rng(seed).normal(size=(24, shape[3 if is_last else 1], 8, 8))
    nodes = [
        helper.make_node("Transpose", ["x"], ["t"], perm=[0, 3, 1, 2] if is_last else [0, 1, 2, 3]),
        helper.make_node("Conv", ["t", "kernel"], ["c"], strides=[8, 8]),
        helper.make_node("Relu", ["c"], ["map"]),
        helper.make_node("ReduceMean", ["map"], ["vector"], axes=[2, 3], keepdims=0),
        helper.make_node("Reshape", ["map", "flat"], ["columns"]),
        helper.make_node("Transpose", ["columns"], ["tokens"], perm=[0, 2, 1]),
    ]
    graph = helper.make_graph(
        nodes,
        "encoder",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in output.split()],
        [
            numpy_helper.from_array(kernel.astype("f4"), "kernel"),
            numpy_helper.from_array(np.array([0, 24, -1], np.int64), "flat"),
        ],
    )
    opsets = [helper.make_opsetid("", 17)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path, **options)
    return path


def embedded(model, pixels):
    return Describer.of(model).models[0].embed([pixels])[0]


@pytest.fixture
def pixels():
    return np.random.default_rng(0).integers(0, 256, (32, 32, 3), np.uint8)


@pytest.mark.parametrize(
    ("normalize", "mean", "deviation"),
    [
        (None, [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]),
        ("half", 0.5, 0.5),
        ("none", 0, 1 / 255),
        ("0.1,0.2,0.3/0.4", [0.1, 0.2, 0.3], 0.4),
    ],
)
def test_a_file_is_fed_as_stated(tmp_path, pixels, normalize, mean, deviation):
    kernel = np.random.default_rng(0).normal(size=(24, 3, 8, 8))
    values = ((pixels / 255 - mean) / deviation).reshape(4, 8, 4, 8, 3)
    leaves = np.einsum("yixjc,kcij->yxk", values, kernel).clip(0).reshape(16, 24)
    found = embedded(OnnxFile(export(tmp_path / "m.onnx", output="map"), None, normalize), pixels)
    assert found == pytest.approx(np.vstack([leaves.mean(axis=0), leaves]), rel=1e-3, abs=1e-2)


@pytest.mark.parametrize(
    ("shape", "output"),
    [
        ((1, 3, 32, 32), "tokens"),
        ((4, 3, 32, 32), "map vector"),
        (("n", 32, 32, 3), "vector tokens"),
        (("n", 3, "h", "w"), "map"),
    ],
)
def test_every_usual_layout_gives_the_same_vectors(tmp_path, pixels, shape, output):
    expected = embedded(export(tmp_path / "plain.onnx", output="map"), pixels)
    found = embedded(OnnxFile(export(tmp_path / "m.onnx", shape, output=output), 32), pixels)
    assert found == pytest.approx(expected, abs=1e-3)


def test_a_files_input_is_stated_once(folder, samples, tmp_path, lookalike):
    model = export(tmp_path / "m.onnx", ("n", 3, "h", "w"), output="map")
    assert "--input-size" in lookalike("index", folder, "--model", model, code=2).stderr
    lookalike("index", folder, "--model", model, "--input-size", "64x48", "--normalize", "half")
    shutil.copy(samples / "cat" / "1.jpg", folder / "kitten.jpg")
    moved = model.rename(tmp_path / "moved.onnx")
    assert "is missing" in lookalike("index", folder, code=1).stderr
    report = lookalike.json("index", folder, "--model", moved.name, cwd=tmp_path)
    assert (report["added"], report["changed"]) == (1, 0)
    assert lookalike.json("status", folder)["model"] == str(moved)
    outside = Collection(folder).picture(folder / "kitten.jpg").pixels
    assert Collection(folder).search(outside, by="model")[0].score == 1
    assert lookalike.json("index", folder, "--model", moved, "--normalize", "clip")["changed"] == 5


@pytest.mark.parametrize("is_split", [False, True], ids=["one file", "external data"])
def test_a_changed_file_is_a_new_version(folder, tmp_path, lookalike, is_split):
    options = {"save_as_external_data": True, "location": "m.data"} if is_split else {}
    model = export(tmp_path / "m.onnx", **options)
    (collection := Collection(folder, model=model)).update()
    collection.label("warm", [folder / "cat.jpg", folder / "coffee.jpg"])
    collection.train(export=tmp_path / "categories.npz")
    assert collection.classify(using=tmp_path / "categories.npz")

    (tmp_path / "m.data").unlink(missing_ok=True)
    export(model, seed=1, **options)
    shutil.copy(folder / "cat.jpg", query := tmp_path / "query.jpg")
    query.write_bytes(query.read_bytes() + b"\0")
    assert "has changed" in lookalike("search", folder, query, "--no-update", code=1).stderr
    assert Collection(folder).update().changed == 4
    assert collection.search(query)[0].score == 1
    with pytest.raises(LookalikeError, match="were trained on"):
        collection.classify(using=tmp_path / "categories.npz")


@pytest.mark.parametrize(
    ("make", "problem"),
    [
        (lambda path: path, "does not exist"),
        (lambda path: [path.write_text("<html>"), path][1], "cannot be loaded"),
        (lambda path: export(path, (1, 5, 32, 32)), "not an image encoder"),
        (lambda path: OnnxFile(export(path), 64), "takes 32x32"),
        (lambda path: OnnxFile(export(path), 0), "whole number"),
        (lambda path: OnnxFile(export(path), None, "123,117,104/1"), "from 0 to 1"),
        (lambda path: OnnxFile(export(path, ("n", 3, "h", "w")), 4), "failed"),
        (lambda path: object(), "needs an id"),
    ],
)
def test_a_model_that_cannot_work_changes_nothing(folder, tmp_path, make, problem):
    Collection(folder, model="none").update()
    with pytest.raises(LookalikeError, match=problem):
        Collection(folder, model=make(tmp_path / "m.onnx")).update()
    assert Collection(folder).status().model == "none"


def test_a_model_without_patch_tokens_says_what_it_lacks(folder, tmp_path):
    collection = Collection(folder, model=export(tmp_path / "m.onnx"))
    with pytest.warns(LookalikeWarning, match="no patch tokens.*regions.*locate") as warned:
        collection.update()
    assert "--normalize" in str(warned[0].message)
    assert "regions" in collection.status().lacks
    region = Region(folder / "cat.jpg", (40, 40, 200, 150))
    with pytest.warns(LookalikeWarning, match="no patch tokens"):
        assert collection.locate(region)[0].path.name == "cat.jpg"
    with pytest.raises(UsageError, match="without patch tokens"):
        collection.search(region, by="subject")
    assert len(collection.search(folder / "cat.jpg", method="quiptree", by="subject")) == 4
    assert collection.duplicates() == []


def test_an_object_that_cannot_be_pickled_is_a_model(folder, samples, lookalike):
    class Colors:
        id, lock = "my/colors: v1", threading.Lock()

        def embed(self, batch):
            assert os.getpid() == here
            cells = [p[::8, ::8].reshape(-1, 3)[:1600].mean(axis=0) - 128 for p in batch]
            return np.array(cells)[:, None].repeat(17, axis=1)

        def embed_text(self, words):
            return {"red": [1, -1, -1], "blue": [-1, -1, 1]}[words]

    here = os.getpid()
    collection = Collection(folder, model=Colors())
    assert collection.update(tile=200).added == 4
    assert collection.search(text="blue")[0].path.stem == "rocket"
    assert collection.search(collection.picture(folder / "cat.jpg").pixels)[0].score == 1
    with pytest.raises(LookalikeError, match="my/colors: v1 failed: KeyError"):
        collection.search(text="green")

    assert len(lookalike.json("search", folder, folder / "cat.jpg")) == 4
    shutil.copy(samples / "brick" / "0.jpg", folder)
    assert "is a Python object" in lookalike("index", folder, code=1).stderr
    assert collection.update().added == 1
    Colors.id = "v2"
    assert Collection(folder, model=Colors()).update().changed == 5


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Puts a package where the commands find it."""
    about = tmp_path / "site" / "mine-1.dist-info"
    about.mkdir(parents=True)
    (about / "METADATA").write_text("Metadata-Version: 2.1\nName: mine\nVersion: 1\n")
    (about / "entry_points.txt").write_text(
        "[lookalike.models]\nblocks = mine:Blocks\n"
        "[lookalike.descriptors]\nbrightness = mine:Brightness\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(about.parent), prepend=os.pathsep)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    return lambda version: (about.parent / "mine.py").write_text(PACKAGE.format(version=version))


def test_a_package_registers_a_model(folder, samples, install, lookalike):
    install(1)
    assert "no patch tokens" in lookalike("index", folder, "--model", "blocks").stderr
    assert len(lookalike.json("search", folder, samples / "cat" / "1.jpg", "--by", "blocks")) == 4
    install(2)
    shutil.copy(samples / "brick" / "0.jpg", folder)
    assert "has changed" in lookalike("index", folder, code=1).stderr
    assert lookalike.json("index", folder, "--model", "blocks")["changed"] == 4


def test_a_package_registers_a_descriptor(samples, tmp_path, install, lookalike):
    install(1)
    for name in "cat", "rocket":
        shutil.copytree(samples / name, tmp_path / "two" / name)
    folder, cat = tmp_path / "two", tmp_path / "two" / "cat" / "0.jpg"
    before = lookalike.json("search", folder, cat, "--model", "none")
    refusal = lookalike("search", folder, cat, "--by", "brightness", code=2)
    assert "--descriptor brightness" in refusal.stderr
    lookalike("index", folder, "--descriptor", "brightness")
    assert lookalike.json("search", folder, cat) == before

    level = {str(p): Collection(folder).picture(p).pixels.mean() for p in folder.glob("*/*")}
    hits = lookalike.json("search", folder, cat, "--by", "brightness", "--method", "nearest")
    assert hits[-1]["path"] == max(level, key=lambda path: abs(level[path] - level[str(cat)]))
    results = lookalike.json("evaluate", folder, "--by", "brightness", "--by", "color+brightness")
    assert len(results) == 8

    lookalike("label", folder, "--from-folders")
    lookalike("train", folder, "--by", "all+brightness", "--export", tmp_path / "c.npz")
    assert lookalike.json("classify", folder, "--using", tmp_path / "c.npz")
    lookalike("index", folder, "--descriptor", "")
    refusal = lookalike("classify", folder, "--using", tmp_path / "c.npz", code=1)
    assert "--descriptor brightness" in refusal.stderr
