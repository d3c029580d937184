"""A built-in model on a GPU, through CUDA or WebGPU, with the checks that it must pass."""

import time
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from lookalike.arrays import Array, Pixels, unit
from lookalike.descriptors.models.runtime import OnnxModel, session_options
from lookalike.errors import LookalikeError, how_to_install

CUDA, PLUGIN = "CUDAExecutionProvider", "onnxruntime_ep_webgpu"
# The GPU's output must have this cosine to that of the same float graph on the CPU. Rounding may
# merge a few other tokens, which costs about 0.001. A faulty attention kernel has given 0.98.
AGREEMENT = 0.995
TIMINGS = 3


class NoGpuError(LookalikeError):
    """There is none to try."""


def require_provider() -> None:
    """Loads nothing, so it says only that there may be a GPU."""
    runtime = find_spec("onnxruntime")
    has_cuda = runtime and any(Path(runtime.origin or "").parent.glob("capi/*providers_cuda*"))
    if not has_cuda and not find_spec(PLUGIN):
        raise NoGpuError(f"it needs an extra: {how_to_install('gpu')}")


class GpuModel:
    """Making one loads the model, and checks it against the CPU."""

    def __init__(self, model: OnnxModel) -> None:
        self._model = model
        if not (openers := list(_openers())):
            raise NoGpuError(
                "none was found. Check its driver, and on Linux that libvulkan.so.1 is installed"
            )
        graph, on_cpu = model.float_graph()
        self._canary = model.patches(_test_card())
        self._expected = on_cpu.run(None, {"input": self._canary[None]})[0][0]
        del on_cpu
        for opener in openers:
            try:
                self._session = opener(graph)
                self.embed([])
                return
            except Exception:
                if opener is openers[-1]:
                    raise

    def embed(self, patches: list[Array]) -> Array:
        """Each batch carries a test card, so that a GPU that goes wrong in silence is caught."""
        output = self._session.run(None, {"input": np.array([*patches, self._canary])})[0]
        if not np.isfinite(output).all():
            raise LookalikeError("it gave numbers that are not finite")
        cosines = (unit(output[-1]) * unit(self._expected)).sum(axis=1)
        if (cosine := min(cosines[0], cosines[1:].mean())) < AGREEMENT:
            raise LookalikeError(f"its results differ from the CPU's, at cosine {cosine:.3f}")
        return output[:-1]

    def worth_in_cores(self, batch: int) -> float:
        """How many cores would embed as fast as it does, with batches of this size."""
        cards, patches = [_test_card()] * TIMINGS, [self._canary] * batch
        self._model.embed(cards[:1])
        # The CPU is timed by its own clock, since the workers keep it busy meanwhile.
        on_cpu = _seconds(lambda: self._model.embed(cards), time.thread_time) / TIMINGS
        on_gpu = min(_seconds(lambda: self.embed(patches), time.perf_counter) for _ in cards)
        return on_cpu * batch / on_gpu


def _openers() -> Iterator[Callable[[Path], Any]]:
    """For each provider that has a device, the fastest first, a function that opens a graph."""
    import onnxruntime

    def opened(graph: Path, provider: str, options: Any, **choice: Any) -> Any:
        session = onnxruntime.InferenceSession(graph, options, enable_fallback=False, **choice)
        if provider not in session.get_providers():
            raise NoGpuError(f"{provider} does not start. Check its driver and libraries")
        return session

    if CUDA in onnxruntime.get_available_providers():
        onnxruntime.preload_dlls()  # Those that pip installed.
        yield lambda graph: opened(graph, CUDA, session_options(), providers=[CUDA])
    if find_spec(PLUGIN):
        import onnxruntime_ep_webgpu as plugin

        onnxruntime.register_execution_provider_library("webgpu", plugin.get_library_path())
        name, options = plugin.get_ep_name(), session_options()
        if devices := [each for each in onnxruntime.get_ep_devices() if each.ep_name == name]:
            options.add_provider_for_devices(devices[:1], {"powerPreference": "high-performance"})
            yield lambda graph: opened(graph, name, options)


def _test_card() -> Pixels:
    """Coloured noise at every scale, as a photo has."""
    dice = np.random.default_rng(0)
    layers = [cv2.resize(dice.normal(size=(2**n, 2**n, 3)), (256, 256)) for n in range(1, 8)]
    return (128 + 25 * sum(layers, np.zeros(3))).clip(0, 255).astype(np.uint8)


def _seconds(work: Callable[[], object], clock: Callable[[], float]) -> float:
    start = clock()
    work()
    return clock() - start
