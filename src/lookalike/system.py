"""The operating system: cores, Lookalike's own folders, paths, locks and atomic writes."""

import errno
import os
import re
import shlex
import stat
import sys
import time
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import platformdirs

from lookalike.errors import UsageError, writing_to

type PathLike = str | os.PathLike[str]
WINDOWS = sys.platform == "win32"
# Each worker takes about 150 MB, and beyond this many the disk is the limit.
MOST_WORKERS = 16
# A folder's name must leave room for a short file's.
LONG_PATH = 248
PRIVATE_FILE, PRIVATE_FOLDER = 0o600, 0o700
# The pauses between tries on a file in use. More delays the error where access is truly denied.
RETRY_SECONDS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.4, 0.8, 1.6) if WINDOWS else ()


def default_workers() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, MOST_WORKERS)


def indexes_folder() -> Path:
    """Holds the indexes, each with its labels."""
    chosen = os.environ.get("LOOKALIKE_HOME") or platformdirs.user_data_dir("lookalike", False)
    return canonical(chosen) / "indexes"


def cache_folder() -> Path:
    """Holds the prepared models, which can be made again."""
    chosen = os.environ.get("LOOKALIKE_CACHE") or platformdirs.user_cache_dir("lookalike", False)
    return absolute(chosen)


def absolute(path: PathLike) -> Path:
    """A path as the user typed it. ``~`` is expanded, unless a file has that very name."""
    if not isinstance(path, str | os.PathLike) or "\0" in (text := os.fspath(path)):
        raise UsageError(f"Expected a path; got {path!r:.80}.")
    if WINDOWS:  # With this prefix a folder would have a second name, in which / is a letter.
        text = re.sub(r"^\\\\\?\\(?=\w:)", "", text.replace("\\\\?\\UNC\\", "\\\\"))
    if text.startswith("~") and not os.path.lexists(text):
        # Windows would make up a home for any name.
        is_user = (head := Path(text).parts[0]) == "~" or os.path.isdir(os.path.expanduser(head))
        text = os.path.expanduser(text) if is_user else text
    return Path(text).absolute()


def any_length(path: PathLike) -> str:
    """An absolute path, spelt so that Windows opens it even beyond 259 characters."""
    if not WINDOWS or len(text := os.path.normpath(path)) < LONG_PATH:
        return os.fspath(path)
    return "\\\\?\\" + re.sub(r"^\\\\", r"UNC\\", text.removeprefix("\\\\?\\"))


def canonical(path: PathLike) -> Path:
    """The one name of a path: links resolved, and letter case and accents as the disk has them."""
    anchor, *names = Path(os.path.realpath(absolute(path))).parts
    found = Path(anchor)
    for name in names:
        forms = {name.swapcase(), *(unicodedata.normalize(form, name) for form in ("NFC", "NFD"))}
        if any(os.path.exists(found / form) for form in forms - {name}):
            with suppress(OSError):
                if name not in (listed := os.listdir(found)) and os.path.exists(found / name):
                    name = next((each for each in listed if _folded(each) == _folded(name)), name)
        found /= name
    return found


def _folded(name: str) -> str:
    return unicodedata.normalize("NFD", name).casefold()


def volume_of(folder: PathLike) -> str:
    """Names the file system that holds a folder. On some, the name changes with each mount."""
    named = os.statvfs(folder).f_fsid if hasattr(os, "statvfs") else 0
    return f"{named or os.stat(any_length(folder)).st_dev:x}"


def is_writable(folder: Path) -> bool:
    """Windows calls every folder writable, whatever its disk and its permissions."""
    return os.access(folder, os.W_OK) and (not WINDOWS or _accepts_files(folder))


@cache
def _accepts_files(folder: Path) -> bool:
    try:
        (probe := folder / f".{os.urandom(6).hex()}").touch()
        remove(probe)
    except OSError as error:
        return error.errno not in (errno.EACCES, errno.EROFS)
    return True


def make_folder(folder: Path) -> None:
    with writing_to(folder):
        folder.mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)


def make_private(path: Path) -> None:
    with suppress(OSError):  # It may be absent, or on a disk that is read-only or has no modes.
        mode = PRIVATE_FOLDER if path.is_dir() else PRIVATE_FILE
        if path.stat().st_mode & 0o777 != mode:
            path.chmod(mode)


def lock(path: Path, seconds: float = -1) -> Any:
    """A lock between processes, which the system releases if its holder dies."""
    from filelock import FileLock  # Most workers and many commands take no lock.

    make_folder(path.parent)
    make_private(path)
    return FileLock(path, seconds, PRIVATE_FILE)


@contextmanager
def replacing(path: Path, mode: int = PRIVATE_FILE) -> Iterator[Path]:
    """Yield a scratch path that takes the place of ``path`` once the block has succeeded."""
    scratch = path.parent / f".{os.urandom(6).hex()}{path.suffix[:8]}"
    try:
        with writing_to(path):
            scratch.touch(mode)
            yield scratch
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())
            retry_if_in_use(lambda: scratch.replace(path))
    finally:
        with suppress(OSError):
            scratch.unlink()


def retry_if_in_use[T](action: Callable[[], T]) -> T:
    """Windows cannot replace or delete a file that is open, nor open one that is being replaced.

    Other commands and virus scanners hold a file only for a moment.
    """
    for pause in RETRY_SECONDS:
        with suppress(PermissionError):
            return action()
        time.sleep(pause)
    return action()


def remove(path: Path) -> None:
    """Delete a file if it is there. Windows needs its read-only attribute cleared first."""
    with suppress(FileNotFoundError):
        if is_protected := WINDOWS and not os.access(path, os.W_OK):
            path.chmod(stat.S_IWRITE)
        try:
            retry_if_in_use(path.unlink)
        except OSError:
            if is_protected:
                path.chmod(stat.S_IREAD)
            raise


def command_line(words: Sequence[str]) -> str:
    """The words, quoted for this system's shell."""
    if not WINDOWS:
        return shlex.join(words)
    return " ".join(word if re.fullmatch(r"[\w.:\\/-]+", word) else f'"{word}"' for word in words)
