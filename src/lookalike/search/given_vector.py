"""A vector that the user gives in place of an example image."""

import os
from typing import Any

import numpy as np

from lookalike.arrays import Array
from lookalike.errors import UsageError
from lookalike.system import absolute


def is_vector(given: object) -> bool:
    """An array of one dimension, or a file that NumPy has saved."""
    if isinstance(given, str | os.PathLike):
        return os.fspath(given).lower().endswith(".npy")
    return isinstance(given, np.ndarray) and given.ndim == 1 and given.dtype.kind in "if"


def read_vector(given: Any) -> Array:
    if isinstance(given, np.ndarray):
        return given.astype(np.float64)
    try:
        vector = np.lib.format.open_memmap(absolute(given), "r").squeeze()
    except (OSError, ValueError) as error:
        raise UsageError(f"Cannot read {given}: {getattr(error, 'strerror', error)}.") from error
    if not is_vector(vector):
        raise UsageError(f"{given} holds {vector.dtype} of shape {vector.shape}, not one vector.")
    return np.array(vector, np.float64)
