"""What the library raises. Each message says what happened, to what, and what to do next."""

import errno
import os
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from numbers import Integral
from pathlib import Path

LARGEST = 2**31 - 1


class LookalikeError(Exception):
    """A failure that the user can act on."""


class UsageError(LookalikeError, ValueError):
    """An argument, or a combination of them, that is not allowed."""


class BusyError(LookalikeError):
    """Another process is updating the same index."""


class IncompleteError(LookalikeError):
    """The index lacks images that an update has yet to add."""


class ReadOnlyError(LookalikeError):
    """The index cannot be updated where it lies."""


class DamagedError(LookalikeError):
    """One of Lookalike's own files is corrupt."""


class UnreadableImageError(LookalikeError):
    """A file that cannot be turned into pixels."""


class TransientError(UnreadableImageError):
    """An image could not be read, through no fault of the file."""


class LookalikeWarning(UserWarning):
    """An answer that is true, but covers less than was asked."""


def is_out_of_memory(error: BaseException) -> bool:
    """Native libraries report a failed allocation as an error of their own."""
    return bool(re.search("(?i)memory|alloc", f"{type(error).__name__} {error}"))


def how_to_install(extra: str) -> str:
    return f'run pip install ".[{extra}]" in the Lookalike checkout'


def require_choice(name: str, value: object, allowed: Collection[str]) -> None:
    if not isinstance(value, str) or value not in allowed:
        raise UsageError(f"{name} must be one of {', '.join(allowed)}; got {value!r}.")


def require_count(name: str, value: object, least: int = 1) -> None:
    if not isinstance(value, Integral) or int(value) < least:
        raise UsageError(f"{name} must be a whole number, at least {least}; got {value!r}.")


@contextmanager
def explaining_os_errors() -> Iterator[None]:
    """For what no caller foresaw, such as a name that is too long."""
    try:
        yield
    except OSError as error:
        if not error.errno or isinstance(error, BrokenPipeError):
            raise
        raise LookalikeError(
            f"Cannot use {error.filename or 'the output'}: {error.strerror}."
        ) from error


@contextmanager
def writing_to(place: Path) -> Iterator[None]:
    """Turn a full disk, or a folder that is not writable, into one sentence."""
    try:
        yield
    except OSError as error:
        advice = "Free some space" if error.errno == errno.ENOSPC else "Check the path"
        if isinstance(error, PermissionError) and os.name == "nt" and os.path.isfile(place):
            advice = "Close any program that has it open"
        raise LookalikeError(
            f"Cannot write {place}: {error.strerror or error}. {advice} and try again."
        ) from error
