"""Labels in other programs' files: a table of formats, each with a reader and a writer."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from lookalike.categories.label_files import coco, voc, yolo
from lookalike.categories.label_files.records import AnnotatedImage, Record


@dataclass(frozen=True)
class Format:
    read: Callable[[Path], Iterator[Record]]
    write: Callable[[Sequence[AnnotatedImage], list[str]], dict[str, bytes]]
    """From images and the names of their categories, to files by relative path."""


FORMATS = {
    "coco": Format(coco.read, coco.write),
    "yolo": Format(yolo.read, yolo.write),
    "voc": Format(voc.read, voc.write),
}
