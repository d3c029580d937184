"""What tests need in order to run on Windows as well."""

import ctypes
import os
import re
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import pytest

from lookalike.system import WINDOWS


def _can_make_symlinks():
    """On Windows that is a privilege, and Wine only pretends to."""
    with tempfile.TemporaryDirectory() as folder, suppress(OSError):
        Path(folder, "link").symlink_to("nowhere")
        return Path(folder, "link").is_symlink()
    return False


HAS_SYMLINKS = _can_make_symlinks()
needs_symlinks = pytest.mark.skipif(not HAS_SYMLINKS, reason="needs symbolic links")


def not_on_windows(needs):
    return pytest.mark.skipif(WINDOWS, reason=f"needs {needs}")


def allowed(name):
    """The name, with a letter that no code page of the West has for each that Windows forbids."""
    return re.sub('[\0-\x1f<>:"|?*\udc80-\udcff]', "ж", name) if WINDOWS else name


def link_to_folder(link, target):
    """On Windows, a junction. Wine makes none, but shows its host's links as reparse points."""
    if not WINDOWS:
        link.symlink_to(target)
    elif host_name := getattr(ctypes.windll.kernel32, "wine_get_unix_file_name", None):
        host_name.restype = ctypes.c_char_p
        paths = [os.fsdecode(host_name(str(path))) for path in (target, link)]
        subprocess.run(["start", "/unix", "/bin/ln", "-s", *paths], check=True)
        deadline = time.monotonic() + 30  # Wine cannot wait for a program of its host.
        while link.name not in os.listdir(link.parent) and time.monotonic() < deadline:
            time.sleep(0.02)
    else:
        subprocess.run(["cmd", "/c", "mklink", "/J", link, target], check=True)
