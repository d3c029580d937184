"""The GPU's path, on SwiftShader. It is far slower than the CPU, so the models are cut short."""

import json
import os
import shutil
import time
import warnings
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import pytest

from lookalike import Collection, LookalikeError
from lookalike.arrays import unit
from lookalike.descriptors.cards import WORDS_CARD
from lookalike.descriptors.describer import Describer
from lookalike.descriptors.models import architectures, graph, weights
from lookalike.descriptors.models.builtin import MODELS, WORDS
from lookalike.descriptors.models.runtime import FLOAT, IMAGE
from lookalike.errors import LookalikeWarning
from lookalike.images.decode import decode
from lookalike.images.miniatures import to_jpeg
from lookalike.indexing import device
from lookalike.indexing.local import LocalExecutor
from lookalike.store.tasks import Task

SWIFTSHADER = Path("/usr/lib/chromium/vk_swiftshader_icd.json")
SMALL = MODELS["dinov2-small"]


def build(cache, model, depth):
    folder = cache / "models" / model.version
    folder.mkdir(parents=True, exist_ok=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(architectures, "DEPTH", depth)
        for name in IMAGE, FLOAT:
            built = weights.build_graph(model, IMAGE, for_gpu=name == FLOAT)
            (folder / f"{name}.onnx").write_bytes(built)


@pytest.fixture(scope="module")
def short_models(tmp_path_factory):
    pytest.importorskip("onnxruntime_ep_webgpu")
    if os.name == "nt" or not SWIFTSHADER.exists():
        pytest.skip("needs the SwiftShader of Linux's Chromium")
    cache = tmp_path_factory.mktemp("cache")
    build(cache, replace(SMALL, merging=None, pools_early=False), 0)
    yield cache
    shutil.rmtree(cache)


@pytest.fixture
def cache(short_models, monkeypatch):
    monkeypatch.setenv("LOOKALIKE_CACHE", str(short_models))
    monkeypatch.setenv("ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER", "1")
    monkeypatch.setenv("VK_DRIVER_FILES", str(SWIFTSHADER))
    return short_models


def embedders():
    children = [each for each in psutil.Process().children() if each.status() != "zombie"]
    return [each for each in children if "lookalike.indexing.embedder" in each.cmdline()]


def vectors(tasks, choice, after_each=lambda: None):
    """By task, the model's stored vector and leaves as one row."""
    executor, found = LocalExecutor(2, choice), {}
    try:
        for outcome in filter(None, executor.run(tasks)):
            described = outcome.views[0].descriptions[-1]
            found[outcome.task] = np.append(described.vector, described.leaves).astype("f4")
            after_each()
    finally:
        executor.close()
    assert not embedders()
    return np.array([found[number] for number in sorted(found)])


def tasks_of(paths):
    return [Task(n, str(path), Describer.of(SMALL.name)) for n, path in enumerate(paths)]


def assert_close_but_not_from_the_cpu(tasks):
    with warnings.catch_warnings(action="error", category=LookalikeWarning):
        on_gpu, on_cpu = vectors(tasks, "gpu"), vectors(tasks, "cpu")
    assert (on_gpu != on_cpu).any(axis=1).all()
    assert (unit(on_gpu) * unit(on_cpu)).sum(axis=1).min() >= 0.985


def test_each_file_gets_its_own_vector_from_the_gpu(cache, folder, tmp_path, monkeypatch):
    build(tmp_path / "cache", replace(SMALL, merging=(0, 33)), 2)
    monkeypatch.setenv("LOOKALIKE_CACHE", str(tmp_path / "cache"))
    assert_close_but_not_from_the_cpu(tasks_of(sorted(folder.iterdir())[:2]))


def test_words_are_added_on_the_gpu(cache, folder):
    build(cache, WORDS, 1)
    thumbnail = to_jpeg(decode(folder / "cat.jpg").pixels)
    task = Task(0, "", Describer(None, (WORDS_CARD,)), thumbnail=thumbnail)
    assert_close_but_not_from_the_cpu([task])


@pytest.mark.parametrize(("fault", "reason"), [("kill", "crashed"), ("suspend", "stopped")])
def test_the_cpu_carries_on_when_the_gpu_fails(cache, samples, monkeypatch, fault, reason):
    tasks = tasks_of(sorted(samples.glob("*/0.jpg")))

    def fail():
        if fault == "suspend":
            monkeypatch.setattr(device, "HUNG_SECONDS", 2)
        with suppress(psutil.Error):
            for each in embedders():
                getattr(each, fault)()

    with pytest.warns(LookalikeWarning, match=f"The GPU failed.*{reason}.*The CPU carries on"):
        mixed = vectors(tasks, "gpu", fail)
    from_cpu = (mixed == vectors(tasks, "cpu")).all(axis=1)
    assert 0 < from_cpu.sum() < len(tasks) == len(mixed)


def test_auto_leaves_a_slower_gpu_alone(cache, folder, monkeypatch):
    monkeypatch.setattr(device, "AUTO_SECONDS", 0)
    with warnings.catch_warnings(record=True, action="always") as told:

        def until_told():
            for number in range(3000):
                if not told:
                    time.sleep(0.2)  # It leaves the cores to SwiftShader.
                    yield Task(number, str(folder / "cat.jpg"), Describer.of(SMALL.name))

        found = vectors(until_told(), "auto")
    assert "of the CPU's speed" in str(told[0].message)
    assert (found == found[0]).all()


def test_a_gpu_that_computes_wrongly_is_refused(cache, folder, tmp_path, monkeypatch):
    """ONNX Runtime's fused attention is a real example: on SwiftShader it halves its output."""

    def fused(self, query, key, value, width, sizes):
        heads = {"num_heads": width // graph.HEAD_WIDTH, "domain": graph.CONTRIB}
        return self.node("MultiHeadAttention", query, key, value, **heads), ""

    monkeypatch.setattr(graph.Graph, "attend", fused)
    build(tmp_path / "cache", replace(SMALL, merging=None), 2)
    monkeypatch.setenv("LOOKALIKE_CACHE", str(tmp_path / "cache"))
    with pytest.raises(LookalikeError, match="differ from the CPU's"):
        vectors(tasks_of(folder.iterdir()), "gpu")


def test_without_a_gpu_auto_is_silent_and_gpu_says_why(short_models, folder, monkeypatch):
    monkeypatch.setenv("VK_DRIVER_FILES", str(folder / "none.json"))
    monkeypatch.setattr(device, "AUTO_SECONDS", 0)
    with pytest.raises(LookalikeError, match=r"The GPU cannot be used.*--device cpu"):
        Collection(folder).update(device="gpu")
    with warnings.catch_warnings(action="error", category=LookalikeWarning):
        assert Collection(folder).update().added == 4


def test_the_command_uses_the_gpu_and_makes_no_connection(
    cache, folder, lookalike, namespaces, tmp_path
):
    trace = ["strace", "-f", "--seccomp-bpf", "-e", "trace=connect,sendto", "-o", tmp_path / "log"]
    done = lookalike(
        "index", folder, "--device", "gpu", "--json", prefix=["unshare", "-rn", *trace]
    )
    assert (json.loads(done.stdout)["added"], done.stderr) == (4, "")
    log = (tmp_path / "log").read_text()
    assert "AF_INET" not in log
    (socket,) = {part for part in log.split('"') if part.endswith("/gpu")}
    assert not os.path.exists(os.path.dirname(socket))


def test_choices_that_cannot_be_met(folder, lookalike):
    assert "auto" in lookalike("index", folder, "--device", "tpu", code=2).stderr
    both = "--device", "gpu", "--cluster", "tcp://127.0.0.1:1"
    assert "takes no --cluster" in lookalike("index", folder, *both, code=2).stderr
    done = lookalike("index", folder, "--device", "gpu", "--model", "none")
    assert "only the built-in models" in done.stderr
