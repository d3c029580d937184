"""What a file's name says about whether to read it."""

import os
from importlib.util import find_spec

RAW_SUFFIXES = frozenset(
    "3fr arw cr2 cr3 crw dcr dng erf iiq kdc mef mos mrw nef nrw orf pef "
    "raf rw2 rwl sr2 srf srw".split()
)
IMAGE_SUFFIXES = RAW_SUFFIXES | frozenset(
    "apng avif avifs bmp dcm dicom gif heic heif hif ima j2k jfif jp2 jpe jpeg jpg jxl mpo "
    "pbm pgm png pnm ppm psd tif tiff webp".split()
)
# Thumbnail caches and bins that operating systems and NAS boxes leave among the user's files.
SYSTEM_FOLDERS = frozenset(
    {"@eadir", "@recycle", "#recycle", "#snapshot", "$recycle.bin", "recycler", "recycled"}
    | {"system volume information", "lost+found", "__macosx"}
)
EXTRA_MODULES = ("rawpy", "pydicom", "pylibjpeg", "pillow_jxl", "imagecodecs", "tifffile")


def suffix(name: str) -> str:
    return os.path.splitext(name)[1][1:].lower()


def is_skipped(name: str) -> bool:
    return name.startswith(".") or name.lower() in SYSTEM_FOLDERS


def claims_to_be_image(name: str) -> bool:
    return suffix(name) in IMAGE_SUFFIXES


def may_be_image(name: str) -> bool:
    """Also true without a suffix, or with a number for one, as scanners name DICOM files."""
    ending = suffix(name)
    return ending in IMAGE_SUFFIXES or not ending or ending.isdigit()


def installed_extras() -> str:
    """Changes when an extra is installed, which is the cue to try failed files again."""
    return ",".join(module for module in EXTRA_MODULES if find_spec(module))


def printable(path: "str | os.PathLike[str]") -> str:
    """A path as one line of valid text, with other bytes and control characters escaped."""
    text = os.fsencode(path).decode("utf-8", "backslashreplace")
    return "".join(c if c >= " " and not "\x7f" <= c <= "\x9f" else ascii(c)[1:-1] for c in text)
