"""Pascal VOC: an XML file for each image. Pixels count from 1, and a box includes its last one."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any
from xml.etree import ElementTree

from lookalike.categories.label_files.records import (
    AnnotatedImage,
    Record,
    files_in,
    one_each,
    read_file,
)
from lookalike.errors import LookalikeError

CORNERS = ("xmin", "ymin", "xmax", "ymax")


def read(source: Path) -> Iterator[Record]:
    records = [record for file in files_in(source, ".xml") for record in _read_one(file)]
    # Some tools count from 0, which shows where a box touches the image's edge.
    first = all(min(record.edges[:2]) >= 1 for record in records if record.edges)
    for record in records:
        left, top, right, bottom = record.edges or ()
        yield replace(record, edges=(left - first, top - first, right, bottom))


def _read_one(file: Path) -> Iterator[Record]:
    place = "its first lines"
    try:
        root = ElementTree.fromstring(read_file(file))
        if root.tag != "annotation":
            raise ValueError("<annotation> is missing")
        size = [float(root.findtext(f"size/{side}") or 0) for side in ("width", "height")]
        name, folder = ((root.findtext(tag) or "").strip() for tag in ("filename", "folder"))
        path = name or file.stem
        # Other tools put anything in <folder>. It counts only if the file itself lies in it.
        if folder and file.parent.as_posix().endswith(f"/{folder}") and "/" not in path:
            path = f"{folder}/{path}"
        for number, each in enumerate(root.findall("object"), 1):
            place = f"object {number}"
            category, *corners = (
                _required(each, tag) for tag in ("name", *(f"bndbox/{c}" for c in CORNERS))
            )
            edges, known = [float(value) for value in corners], size if all(size) else None
            has_suffix = bool(name and PurePosixPath(name).suffix)
            yield Record(file, place, path, category, edges, known, has_suffix=has_suffix)
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise LookalikeError(f"{file} is not a Pascal VOC file. In {place}: {error}.") from error


def _required(element: ElementTree.Element, tag: str) -> str:
    if not (text := (element.findtext(tag) or "").strip()):
        raise ValueError(f"<{tag}> is missing")
    return text


def write(images: Sequence[AnnotatedImage], names: list[str]) -> dict[str, bytes]:
    files = {}
    for path, image in one_each(images, ".xml").items():
        if not str(image.path).isprintable():
            raise LookalikeError(f"XML cannot hold the name {str(image.path)!r}. Export as COCO.")
        root = ElementTree.Element("annotation")
        folder = image.path.parent if image.path.parent.name else ""
        size = {"width": image.width, "height": image.height, "depth": 3}
        _append(root, {"folder": folder, "filename": image.path.name, "size": size})
        for name, (x, y, width, height) in image.boxes:
            box = dict(zip(CORNERS, (x + 1, y + 1, x + width, y + height), strict=True))
            facts = {"name": name, "pose": "Unspecified", "truncated": 0, "difficult": 0}
            _append(root, {"object": {**facts, "bndbox": box}})
        ElementTree.indent(root)
        files[path] = ElementTree.tostring(root, "utf-8")
    return files


def _append(parent: ElementTree.Element, children: dict[str, Any]) -> None:
    for tag, value in children.items():
        child = ElementTree.SubElement(parent, tag)
        if isinstance(value, dict):
            _append(child, value)
        else:
            child.text = str(value)
