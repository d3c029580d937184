"""Importing label files into a collection, and exporting its labels as such files."""

import io
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path, PurePosixPath
from zipfile import ZIP_DEFLATED, ZipFile

from blake3 import blake3

from lookalike.categories.label_files import FORMATS, spreadsheet
from lookalike.categories.label_files.records import AnnotatedImage, Record
from lookalike.errors import LookalikeError, UsageError, require_choice, writing_to
from lookalike.images.box import Box
from lookalike.images.files import VIDEO_SUFFIXES, printable, suffix
from lookalike.results import Label
from lookalike.store.catalog import Item
from lookalike.store.labels import LabelStore, StoredLabel, category_name
from lookalike.system import PathLike, absolute
from lookalike.vectors.corpus import Corpus


class Importer:
    """Finds the image that each record of a file names."""

    def __init__(self, store: LabelStore, corpus: Corpus, folder: Path) -> None:
        self._store, self._corpus, self._folder = store, corpus, folder

    def read(self, form: str, source: Path, *, skip_missing: bool) -> tuple[list[StoredLabel], int]:
        """The labels, and how many were skipped."""
        if not os.path.exists(source):
            raise LookalikeError(f"Cannot read {source}: there is no such file or folder.")
        labels: dict[object, tuple[Record, StoredLabel]] = {}
        skipped = 0
        for record in (spreadsheet.read if form == "csv" else FORMATS[form].read)(source):
            try:
                if label := self._label(record):
                    key = label.category.casefold(), *label.key[1:]
                    earlier, same = labels.setdefault(key, (record, label))
                    if same.positive != label.positive:
                        raise UsageError(f"it contradicts {earlier.place}.")
                elif re.search("[\udc80-\udcff]", record.path):
                    raise LookalikeError("the path is not UTF-8; save the file in UTF-8.")
                elif skip_missing:
                    skipped += 1
                else:
                    raise LookalikeError(
                        f"{printable(record.path)} is not an image in this collection. "
                        "To leave out such labels, pass --skip-missing."
                    )
            except LookalikeError as error:
                raise LookalikeError(f"{record.file}, {record.place}: {error}") from None
        if not labels:
            cause = f"none of its {skipped:,} is on an image here" if skipped else "it holds none"
            raise LookalikeError(f"No labels were read from {source}: {cause}.")
        found = [label for _, label in labels.values()]
        return found if form == "csv" else _without_full_boxes(found), skipped

    def _label(self, record: Record) -> StoredLabel | None:
        """The content decides, where a row has it. A picture that is not here stays an orphan."""
        text = record.path.replace("\\", "/")
        spellings = [record.path, *(unicodedata.normalize(form, text) for form in ("NFC", "NFD"))]
        bases = self._folder, record.file.parent, Path()
        paths = [absolute(base / each) for each in dict.fromkeys(spellings) for base in bases]
        is_export = record.digest or record.orphaned
        item = self._corpus.find(Item(record.digest, record.frame)) if record.digest else 0
        at_path = (self._corpus.find(path, record.frame) for path in paths if record.has_suffix)
        view = item or next(filter(None, at_path), 0)
        if view := view or (0 if is_export else self._ending_in(text, record)):
            files = [entry.path for entry in self._corpus.whole.entries_of([view])[view]]
            path = next((path for path in paths if path in files), files[0])
            label = self._store.make(record.category, view, path, record.positive, None)
            if item or (label.pixel_hash == record.pixel_hash if record.digest else not is_export):
                return replace(label, box=record.box_in(*label.size))
        if not is_export:
            return None
        lost = Item(record.digest or blake3(bytes(paths[0])).digest(16), record.frame)
        name, box = category_name(record.category), record.box_in(0, 0)
        return StoredLabel(name, lost, box, record.positive, paths[0], pixel_hash=record.pixel_hash)

    def _ending_in(self, text: str, record: Record) -> int:
        """Data sets name an image by the end of its path, and YOLO leaves out the suffix."""
        wanted = PurePosixPath(unicodedata.normalize("NFC", text))
        folders = _folders(wanted)
        found = {
            path: item
            for item, path in self._by_stem.get(
                wanted.stem if record.has_suffix else wanted.name, []
            )
            if (path.name == wanted.name or not record.has_suffix)
            and _folders(path)[: len(folders)] == folders
        }
        if len(set(found.values())) > 1:  # Then the image that lies beside the file is meant.
            for folder in record.file.parent, self._folder / wanted.parent:
                place = _folders(PurePosixPath(folder.as_posix()) / "name")
                if beside := {p: item for p, item in found.items() if _folders(p) == place}:
                    found = beside
                    break
        if len(set(found.values())) > 1:
            first, second, *_ = map(printable, found)
            raise LookalikeError(
                f"{printable(text)} could be {first} or {second}. "
                "Give the subfolder that these labels are for as FOLDER."
            )
        return next(iter(found.values()), 0)

    @cached_property
    def _by_stem(self) -> dict[str, list[tuple[int, PurePosixPath]]]:
        files = defaultdict(list)
        for item, entry in self._corpus.entries():
            path = PurePosixPath(unicodedata.normalize("NFC", entry.path.as_posix()))
            files[path.stem].append((item, path))
        return files


def _folders(path: PurePosixPath) -> list[str]:
    """The innermost first, without those by which data sets keep images and labels apart."""
    apart = "images", "labels", "jpegimages", "annotations"
    return [name for name in reversed(path.parts[:-1]) if name.lower() not in apart]


def _without_full_boxes(labels: list[StoredLabel]) -> list[StoredLabel]:
    """These formats hold only boxes. A category whose boxes all fill their images is of images."""
    boxed = {e.category for e in labels if e.box not in (None, Box(0, 0, *e.size))}
    return [each if each.category in boxed else replace(each, box=None) for each in labels]


@dataclass(frozen=True)
class Export:
    files: dict[str, bytes]
    """By relative path."""
    written: int
    left_out: int
    """Wrong labels, orphans, and those on videos or later frames: these formats hold none."""

    @classmethod
    def of(cls, labels: Sequence[Label], form: str, folder: Path) -> Export:
        """Paths are relative to ``folder``, or to the folder that holds it and the other roots."""
        require_choice("format", form, FORMATS)
        stills = (e for e in labels if not e.frame and suffix(e.path.name) not in VIDEO_SUFFIXES)
        if not (kept := [e for e in stills if e.positive and not e.orphaned]):
            raise LookalikeError("There are no right labels on images here to export.")
        base = _common_folder([folder, *(e.path for e in kept)])
        images: dict[PurePosixPath, AnnotatedImage] = {}
        for label in sorted(kept, key=lambda label: label.path):
            path = PurePosixPath(label.path.relative_to(base).as_posix())
            image = images.setdefault(path, AnnotatedImage(path, label.width, label.height, []))
            image.boxes.append((label.category, label.box or Box(0, 0, label.width, label.height)))
        files = FORMATS[form].write([*images.values()], sorted({e.category for e in kept}))
        return cls(files, len(kept), len(labels) - len(kept))

    def save(self, folder: PathLike) -> None:
        """Only into a new or empty folder, where no earlier labels are lost or mixed in."""
        folder = absolute(folder)
        if os.path.exists(folder) and not (folder.is_dir() and not os.listdir(folder)):
            raise UsageError(f"{folder} exists and is not an empty folder. Choose another name.")
        with writing_to(folder):
            for name, data in self.files.items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(data)

    def as_zip(self) -> bytes:
        with ZipFile(data := io.BytesIO(), "w", ZIP_DEFLATED) as archive:
            for name, content in self.files.items():
                archive.writestr(printable(name), content)
        return data.getvalue()


def _common_folder(paths: Iterable[Path]) -> str:
    try:
        return os.path.commonpath(list(paths))
    except ValueError:
        raise UsageError("These labels are on several drives. Export each folder's.") from None
