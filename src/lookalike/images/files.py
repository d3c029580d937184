"""Opening files, and telling one from another."""

import os
import stat
from typing import BinaryIO, NamedTuple

from blake3 import blake3

from lookalike.errors import UnreadableImageError


class Stamp(NamedTuple):
    """What the file system says about a file. While it holds, the contents are taken to hold."""

    size: int
    modified: int
    changed: int

    @classmethod
    def of(cls, status: os.stat_result) -> "Stamp":
        # The change time catches edits that restore the modification time. Windows has none.
        return cls(status.st_size, status.st_mtime_ns, status.st_ctime_ns * (os.name != "nt"))


def open_file(path: "str | os.PathLike[str]") -> BinaryIO:
    """Open a regular file. A pipe or a device could block for ever."""
    path = os.path.expanduser(path)
    if not stat.S_ISREG(os.stat(path).st_mode):
        raise UnreadableImageError("it is not a regular file")
    return open(path, "rb")


def digest_of(file: BinaryIO) -> bytes:
    file.seek(0)
    hasher = blake3()
    while chunk := file.read(1 << 18):
        hasher.update(chunk)
    return hasher.digest(16)
