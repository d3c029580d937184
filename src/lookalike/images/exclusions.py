"""The globs of ``--exclude``. Each fits a name or a path under a root; with ``/`` first, a path."""

import glob
import os
from collections.abc import Sequence
from fnmatch import fnmatch
from itertools import accumulate
from pathlib import Path


def as_glob(typed: str, roots: Sequence[Path]) -> str:
    """Restate a path that leads into a root, as a shell would complete it, from that root."""
    path = os.path.expanduser(typed)
    exists = os.path.exists(path)
    if os.path.dirname(path.rstrip("/")) and (exists or os.path.isabs(path)):
        for spelling in os.path.abspath(path), os.path.realpath(path) if exists else "":
            if holders := set(roots).intersection(Path(spelling).parents):
                inner = Path(spelling).relative_to(max(holders)).as_posix()
                return "/" + (glob.escape(inner) if exists else inner)
    return typed[1:] if typed.startswith("./") else typed


def matches(globs: Sequence[str], path: str) -> bool:
    spellings = path.rpartition("/")[2], path
    return any(
        fnmatch(spelling, each.rstrip("/"))
        for each in globs
        for spelling in (["/" + path] if each.startswith("/") else spellings)
    )


def covers(globs: Sequence[str], path: str) -> bool:
    """Whether the path, or any folder above it, matches."""
    return any(matches(globs, above) for above in accumulate(path.split("/"), "{}/{}".format))
