"""What Windows knows and Python does not ask: change times, and the Recycle Bin's room."""

import ctypes
import os
import shutil
import struct
import sys
import winreg
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from ctypes import wintypes
from pathlib import Path

assert sys.platform == "win32"

READ_ATTRIBUTES, LIST_FOLDER, SHARE_ALL, OPEN_EXISTING = 0x80, 0x1, 0x7, 3
# Folders can be opened, and nothing is fetched from a cloud.
OPEN_FLAGS = 0x02000000 | 0x00100000
BASIC_INFO, ID_BOTH_DIRECTORY_INFO = 0, 10
BASIC = struct.Struct("<24xq8x")
"""FILE_BASIC_INFO: the change time."""
LISTED = struct.Struct("<I28xq20xI40x")
"""FILE_ID_BOTH_DIR_INFO: the step to the next entry, the change time, and the name's length."""
DRIVE_FIXED = 3
BIN_SETTINGS = r"Software\Microsoft\Windows\CurrentVersion\Explorer\BitBucket\Volume"
POLICIES = r"Software\Microsoft\Windows\CurrentVersion\Policies\Explorer"
# A bin whose size was never set has at least this percentage of its disk.
USUAL_BIN_PERCENT = 5

kernel32, shell32 = ctypes.WinDLL("kernel32"), ctypes.WinDLL("shell32")
kernel32.CreateFileW.restype = wintypes.HANDLE


def change_time(path: str) -> int:
    """When it last changed, even if a program put its date back. 0 if that is unknown."""
    info = ctypes.create_string_buffer(BASIC.size)
    with _opened(path, READ_ATTRIBUTES) as file:
        kernel32.GetFileInformationByHandleEx(file, BASIC_INFO, info, len(info))
    return BASIC.unpack(info)[0]


def change_times(folder: str) -> dict[str, int]:
    """By name, from the folder's listing. On a network share that saves a request for each file."""
    page, times = ctypes.create_string_buffer(1 << 16), {}
    with _opened(folder, LIST_FOLDER) as file:
        while kernel32.GetFileInformationByHandleEx(file, ID_BOTH_DIRECTORY_INFO, page, len(page)):
            start, step = 0, -1
            while step:
                step, changed, length = LISTED.unpack_from(page, start)
                name = ctypes.wstring_at(ctypes.byref(page, start + LISTED.size), length // 2)
                times[name], start = changed, start + step
    return times


@contextmanager
def _opened(path: str, access: int) -> Iterator[wintypes.HANDLE]:
    """If it cannot be opened, every call with the handle fails."""
    handle = wintypes.HANDLE(
        kernel32.CreateFileW(path, access, SHARE_ALL, None, OPEN_EXISTING, OPEN_FLAGS, None)
    )
    try:
        yield handle
    finally:
        kernel32.CloseHandle(handle)


def volume_root(path: Path) -> str:
    root = ctypes.create_unicode_buffer(32768)
    kernel32.GetVolumePathNameW(os.path.realpath(path), root, len(root))
    return root.value


def recycle_bin_room(root: str) -> int:
    """The bytes that a volume's bin takes before it deletes anything.

    Network shares, sticks and cards have no bin, and any other can be switched off.
    """
    volume = ctypes.create_unicode_buffer(64)
    kernel32.GetVolumeNameForVolumeMountPointW(root, volume, len(volume))
    own = BIN_SETTINGS + "\\" + volume.value.rstrip("\\").rpartition("Volume")[2]
    is_off = _setting(own, "NukeOnDelete") or _setting(POLICIES, "NoRecycleFiles")
    if is_off or kernel32.GetDriveTypeW(root) != DRIVE_FIXED:
        return 0
    percent, megabytes = _setting(POLICIES, "RecycleBinSize"), _setting(own, "MaxCapacity")
    size = shutil.disk_usage(root).total * (percent or USUAL_BIN_PERCENT) // 100
    size = megabytes << 20 if megabytes and not percent else size
    info = ctypes.create_string_buffer(struct.pack("Iqq", 24, 0, 0), 24)  # SHQUERYRBINFO
    shell32.SHQueryRecycleBinW(root, info)
    return size - struct.unpack("Iqq", info)[1]


def _setting(key: str, name: str) -> int:
    for hive in winreg.HKEY_LOCAL_MACHINE, winreg.HKEY_CURRENT_USER:
        with suppress(OSError, ValueError), winreg.OpenKey(hive, key) as opened:
            return int(winreg.QueryValueEx(opened, name)[0])
    return 0
