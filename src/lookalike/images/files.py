"""Files: what their names say, opening them, and telling one from another."""

import os
import re
import stat
import sys
from importlib.util import find_spec
from typing import BinaryIO, NamedTuple

from blake3 import blake3

from lookalike.errors import UnreadableImageError
from lookalike.system import PathLike, any_length

if sys.platform == "win32":
    from lookalike import windows

RAW_SUFFIXES = frozenset(
    "3fr arw cr2 cr3 crw dcr dng erf iiq kdc mef mos mrw nef nrw orf pef "
    "raf rw2 rwl sr2 srf srw".split()
)
IMAGE_SUFFIXES = RAW_SUFFIXES | frozenset(
    "apng avif avifs bmp dcm dicom gif heic heif hif ima j2k jfif jp2 jpe jpeg jpg jxl mpo "
    "pbm pgm png pnm ppm psd tif tiff webp".split()
)
VIDEO_SUFFIXES = frozenset("3gp avi m2ts m4v mkv mov mp4 mpeg mpg mts webm wmv".split())
SUFFIXES = IMAGE_SUFFIXES | VIDEO_SUFFIXES
# What downloads are called: a.jpg?w=640, b.jpg_large, or the name of the script that served them.
DOWNLOAD = re.compile(
    rf"(?i)\.(({'|'.join(sorted(SUFFIXES))})[?&_:;@!%~ -]|(php|aspx?|ashx|jsp|cgi)($|\?))"
)
# Folders in which photo libraries keep previews: Apple Photos, iPhoto, Lightroom and Capture One.
PREVIEWS = re.compile(
    r"(?i)(\.(photos?library|aplibrary)/(?!(originals|masters)/)[^/]+|\.lrdata"
    r"|(\.cocatalog|/CaptureOne)/Cache)/$"
)
# What marks a placeholder: Windows's offline and recall attributes, and macOS's dataless flag.
IN_CLOUD_ATTRIBUTES, IN_CLOUD_FLAGS = 0x1000 | 0x40000 | 0x400000, 0x40000000
# Thumbnail caches and bins that operating systems and NAS boxes leave among the user's files.
SYSTEM_FOLDERS = frozenset(
    {"@eadir", "@recycle", "#recycle", "#snapshot", "$recycle.bin", "recycler", "recycled"}
    | {"system volume information", "lost+found", "__macosx"}
)
# SQLite's integers end in the year 2262.
LAST_NANOSECOND = 2**63 - 1
EXTRA_MODULES = ("rawpy", "pydicom", "pylibjpeg", "pillow_jxl", "imagecodecs", "tifffile", "av")


def suffix(name: str) -> str:
    return os.path.splitext(name)[1][1:].lower()


def is_skipped(name: str) -> bool:
    return name.startswith(".") or name.lower() in SYSTEM_FOLDERS


def claims_to_be_image(name: str) -> bool:
    return suffix(name) in SUFFIXES


def may_be_image(name: str) -> bool:
    """Also true without a suffix, or with a number for one, as scanners name DICOM files."""
    ending = suffix(name)
    return ending in SUFFIXES or not ending or ending.isdigit() or bool(DOWNLOAD.search(name))


def installed_extras() -> str:
    """Changes when an extra is installed, which is the cue to try failed files again."""
    return ",".join(module for module in EXTRA_MODULES if find_spec(module))


def printable(path: PathLike) -> str:
    """A path as one line of valid text, with other bytes and control characters escaped."""
    text = os.fsencode(path).decode("utf-8", "backslashreplace")
    return "".join(c if c >= " " and not "\x7f" <= c <= "\x9f" else ascii(c)[1:-1] for c in text)


class Stamp(NamedTuple):
    """What the file system says about a file. While it holds, the contents are taken to hold."""

    size: int
    modified: int
    changed: int

    @classmethod
    def of(cls, status: os.stat_result, path: PathLike, changed: int | None = None) -> Stamp:
        """The change time catches edits that restore the modification time.

        On Windows ``status`` lacks it, so it is ``changed`` or is asked for by the path.
        """
        modified = status.st_mtime_ns
        if abs(modified) > LAST_NANOSECOND:
            modified = LAST_NANOSECOND if modified > 0 else -LAST_NANOSECOND
        if sys.platform == "win32":
            changed = windows.change_time(any_length(path)) if changed is None else changed
        else:
            changed = status.st_ctime_ns
        return cls(status.st_size, modified, changed)

    @classmethod
    def at(cls, path: PathLike) -> Stamp:
        return cls.of(os.stat(any_length(path)), path)


def listed_change_times(folder: str) -> dict[str, int]:
    """What `Stamp.of` takes as ``changed``, by name."""
    if sys.platform == "win32":
        return windows.change_times(any_length(folder))
    return {}


def is_in_cloud(status: os.stat_result) -> bool:
    """Opening such a file would download it."""
    attributes, flags = getattr(status, "st_file_attributes", 0), getattr(status, "st_flags", 0)
    return bool(attributes & IN_CLOUD_ATTRIBUTES or flags & IN_CLOUD_FLAGS)


def open_file(path: PathLike) -> BinaryIO:
    """Open a regular file. A pipe or a device could block for ever."""
    if is_in_cloud(status := os.stat(path := any_length(path))):
        raise UnreadableImageError("it is in the cloud, and not on this machine")
    if not stat.S_ISREG(status.st_mode):
        raise UnreadableImageError("it is not a regular file")
    return open(path, "rb")


def digest_of(file: BinaryIO) -> bytes:
    file.seek(0)
    hasher = blake3()
    while chunk := file.read(1 << 18):
        hasher.update(chunk)
    return hasher.digest(16)
