"""The supervisor's part in using a GPU: starting the embedder, and saying when it is given up."""

import os
import shutil
import tempfile
import time
import warnings
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Any

from lookalike.descriptors.describer import Describer
from lookalike.descriptors.models.builtin import Checkpoint
from lookalike.descriptors.models.gpu import NoGpuError, require_provider
from lookalike.descriptors.models.runtime import OnnxModel
from lookalike.errors import LookalikeError, LookalikeWarning
from lookalike.indexing.child import Child
from lookalike.system import WINDOWS

if TYPE_CHECKING:
    from lookalike.indexing.embedder import Link

DEVICES = ("auto", "cpu", "gpu")
# `auto` tries the GPU once the CPU has worked this long, and the CPU carries on during the check.
# So a short update never pays for a GPU's start.
AUTO_SECONDS = 5
# An embedder that is silent for this long has hung. The workers' own patience must outlast it.
HUNG_SECONDS = 120


class Device:
    def __init__(self, choice: str, cores: int) -> None:
        self.link: Link | None = None
        """For the workers, while a GPU is in use."""
        self._cores, self._is_required, self._is_given_up = cores, choice == "gpu", choice == "cpu"
        self._since: float | None = None
        self._child: Child | None = None
        self._folder = ""
        self._silence = self._listened = 0.0

    def follow(self, describer: Describer | None) -> None:
        """Call it before handing out work, and often. It waits only for a GPU that is required."""
        if self._is_given_up or not (describer or self._child):
            return
        try:
            self._since = self._since or time.monotonic()
            is_due = self._is_required or time.monotonic() - self._since >= AUTO_SECONDS
            if describer and is_due and not self._child:
                self._start(_built_in_model(describer))
            if self._child:
                self._listen()
        except LookalikeError as error:
            self._give_up(error)

    def close(self) -> None:
        if self._child:
            self._child.stop(seconds=1)
        if self._folder:
            shutil.rmtree(self._folder, ignore_errors=True)
        self.link, self._child, self._since, self._folder = None, None, None, ""

    def _start(self, model: Checkpoint | None) -> None:
        if not model:
            self._is_given_up = True
            if self._is_required:
                _warn("The GPU is not used: only the built-in models run on it.")
            return
        require_provider()
        from lookalike.indexing.embedder import Link

        self._inbox: SimpleQueue[Any] = SimpleQueue()
        # Unasked, it downloads nothing, even if the publisher's files have been deleted.
        offline = {} if self._is_required else {"HF_HUB_OFFLINE": "1"}
        try:
            self._folder = "" if WINDOWS else tempfile.mkdtemp(prefix="lookalike-")
            self._child = Child("lookalike.indexing.embedder", self._inbox.put, **offline)
        except (OSError, RuntimeError) as error:
            raise LookalikeError(f"its process cannot start ({error})") from error
        pipe = rf"\\.\pipe\lookalike-{os.urandom(8).hex()}"
        link = Link(model, pipe if WINDOWS else os.path.join(self._folder, "gpu"), os.urandom(32))
        self._child.send((link, 0 if self._is_required else self._cores))

    def _listen(self) -> None:
        while (self._is_required and not self.link) or not self._inbox.empty():
            try:
                message = self._inbox.get(timeout=0.5)  # On Windows, Ctrl-C ends no longer wait.
            except Empty:
                continue
            if isinstance(message, LookalikeError):
                raise message
            if message is None:
                raise LookalikeError("its process crashed")
            self.link, self._silence = message, 0
        now = time.monotonic()
        # Time in which this process was suspended or busy does not count.
        self._silence, self._listened = self._silence + min(now - self._listened, 1), now
        if self.link and self._silence > HUNG_SECONDS:
            raise LookalikeError("it stopped answering")

    def _give_up(self, error: LookalikeError) -> None:
        was_used, reason = bool(self.link), str(error).rstrip(".")
        self.close()
        self._is_given_up = True
        if was_used:
            _warn(f"The GPU failed: {reason}. The CPU carries on, and nothing is lost.")
        elif self._is_required:
            raise LookalikeError(
                f"The GPU cannot be used: {reason}. Or use --device cpu."
            ) from None
        elif not isinstance(error, NoGpuError):
            _warn(f"The GPU is not used: {reason}. With --device cpu it is not tried.")


def _built_in_model(describer: Describer) -> Checkpoint | None:
    return next((m.checkpoint for m in describer.models if isinstance(m, OnnxModel)), None)


def _warn(message: str) -> None:
    warnings.warn(message, LookalikeWarning, stacklevel=2)
