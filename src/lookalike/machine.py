"""What Lookalike uses of this machine: its cores, and two folders."""

import os
from pathlib import Path

import platformdirs

# Each worker takes about 150 MB, and beyond this many the disk is the limit.
MOST_WORKERS = 16


def default_workers() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, MOST_WORKERS)


def indexes_folder() -> Path:
    """Holds the indexes, each with its labels."""
    chosen = os.environ.get("LOOKALIKE_HOME") or platformdirs.user_data_dir("lookalike", False)
    return Path(chosen).expanduser().resolve() / "indexes"


def cache_folder() -> Path:
    """Holds the prepared models, which can be made again."""
    chosen = os.environ.get("LOOKALIKE_CACHE") or platformdirs.user_cache_dir("lookalike", False)
    folder = Path(chosen).expanduser()
    folder.mkdir(parents=True, exist_ok=True)
    return folder
