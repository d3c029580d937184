"""Where Lookalike keeps its own files."""

import os
from pathlib import Path

import platformdirs


def data_folder() -> Path:
    """Holds the indexes and the labels."""
    chosen = os.environ.get("LOOKALIKE_HOME") or platformdirs.user_data_dir("lookalike", False)
    return Path(chosen).expanduser().resolve()


def cache_folder() -> Path:
    """Holds the prepared models, which can be made again."""
    chosen = os.environ.get("LOOKALIKE_CACHE") or platformdirs.user_cache_dir("lookalike", False)
    folder = Path(chosen).expanduser()
    folder.mkdir(parents=True, exist_ok=True)
    return folder
