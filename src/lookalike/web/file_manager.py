"""Showing a file in the desktop's file manager. No shell ever sees its name."""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from fastapi import Request

from lookalike.errors import LookalikeError
from lookalike.web.guard import is_loopback

# A file manager may take this long to start.
START_SECONDS = 10
SHOW_ITEMS = (
    *("dbus-send", "--session", "--print-reply", "--dest=org.freedesktop.FileManager1"),
    *("/org/freedesktop/FileManager1", "org.freedesktop.FileManager1.ShowItems"),
)


def is_on_this_desktop(request: Request) -> bool:
    """Whether the user would see a window that opens here. An SSH tunnel ends on loopback too."""
    has_screen = sys.platform in ("darwin", "win32") or any(
        map(os.environ.get, ["DISPLAY", "WAYLAND_DISPLAY"])
    )
    is_local = bool(request.client and is_loopback(request.client.host))
    return has_screen and is_local and "SSH_CONNECTION" not in os.environ


def reveal(path: Path) -> None:
    """``path`` is absolute, so it cannot pass for an option."""
    if sys.platform == "win32":
        # Explorer parses its own command line, and a path on Windows can hold no quotation mark.
        subprocess.Popen(f'"{os.environ["SYSTEMROOT"]}\\explorer.exe" /select,"{path}"')
    elif not any(map(_succeeds, _commands(path))):
        raise LookalikeError("No file manager could be opened. Copy the path instead.")


def _commands(path: Path) -> list[list[str | Path]]:
    if sys.platform == "darwin":
        return [["open", "-R", path]]
    return [[*SHOW_ITEMS, f"array:string:{path.as_uri()}", "string:"], ["xdg-open", path.parent]]


def _succeeds(command: list[str | Path]) -> bool:
    quiet = subprocess.DEVNULL
    try:
        process = subprocess.Popen(
            command, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True
        )
    except OSError:
        return False
    with suppress(subprocess.TimeoutExpired):  # Some last for as long as their window.
        process.wait(START_SECONDS)
    return not process.returncode
