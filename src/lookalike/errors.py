"""What the library raises. Each message says what happened, to what, and what to do next."""

import errno
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path


class LookalikeError(Exception):
    """A failure that the user can act on."""


class UsageError(LookalikeError, ValueError):
    """An argument, or a combination of them, that is not allowed."""


class BusyError(LookalikeError):
    """Another process is updating the same index."""


class UnreadableImageError(LookalikeError):
    """A file that cannot be turned into pixels."""


def how_to_install(extra: str) -> str:
    return f'run pip install ".[{extra}]" in the Lookalike checkout'


def require_choice(name: str, value: object, allowed: Collection[str]) -> None:
    if value not in allowed:
        raise UsageError(f"{name} must be one of {', '.join(allowed)}; got {value!r}.")


def require_positive(name: str, value: int) -> None:
    if value < 1:
        raise UsageError(f"{name} must be at least 1; got {value}.")


@contextmanager
def writing_to(place: Path) -> Iterator[None]:
    """Turn a full disk, or a folder that is not writable, into one sentence."""
    try:
        yield
    except OSError as error:
        advice = "Free some space" if error.errno == errno.ENOSPC else "Check the path"
        raise LookalikeError(
            f"Cannot write {place}: {error.strerror or error}. {advice} and try again."
        ) from error
