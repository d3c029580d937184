"""Arrays that are kept in ``derived/``. Where they cannot be, the work is done again."""

from contextlib import suppress
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from blake3 import blake3

from lookalike.arrays import Array
from lookalike.errors import LookalikeError
from lookalike.system import is_writable, replacing


def load(path: Path, version: str, *names: str) -> list[Array] | None:
    """None if the file is missing, fails its checksums or was saved with another ``version``."""
    with (
        suppress(OSError, ValueError, KeyError, EOFError, BadZipFile),
        path.open("rb") as file,
        np.load(file) as saved,
    ):
        if saved["version"] == version:
            return [saved[name] for name in names]
    return None


def save(path: Path, version: str, **arrays: Array | int | str) -> None:
    if is_writable(path.parent):
        with suppress(LookalikeError), replacing(path) as scratch:
            np.savez(scratch, version=version, **arrays)  # type: ignore[arg-type]


def checksum(path: Path) -> str:
    """Of a large file that is kept beside such arrays. Empty if it is missing."""
    try:
        return blake3(max_threads=blake3.AUTO).update_mmap(path).hexdigest()
    except OSError:
        return ""
