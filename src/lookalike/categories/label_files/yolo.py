"""YOLO: a text file for each image, with a class number and a box in shares on each line."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from lookalike.categories.label_files.records import (
    AnnotatedImage,
    Record,
    files_in,
    one_each,
    read_file,
)
from lookalike.errors import LookalikeError

NAME_FILES = ("*.yaml", "*.yml", "classes.txt", "*.names")
# Text files that data sets keep beside their labels.
OTHER_FILES = ("classes", "readme", "license", "train", "val", "valid", "test")
# Tools round, and let boxes cross the image's edge a little.
LARGEST_SHARE = 1.1


def read(source: Path) -> Iterator[Record]:
    """``source`` is the data set's folder, its folder of labels, or its file of names."""
    folder = source if source.is_dir() else source.parent
    names, has_keypoints = _names(source)
    for file in files_in(folder, ".txt"):
        if file.name.lower().split(".")[0] in OTHER_FILES and not _starts_with_box(file):
            continue
        parts = file.relative_to(folder).with_suffix("").parts
        path = "/".join(part for part in parts[:-1] if part != "labels") + f"/{parts[-1]}"
        for number, line in enumerate(_text(file).splitlines(), 1):
            try:
                if fields := line.split():
                    name, edges = names[float(fields[0])], _edges(fields[1:], has_keypoints)
                    place, stem = f"line {number}", path.lstrip("/")
                    yield Record(file, place, stem, name, edges, (1, 1), has_suffix=False)
            except KeyError:
                cause = f"there is no class {fields[0]} among the {len(names)} names"
                raise LookalikeError(f"{file}, line {number}: {cause}.") from None
            except ValueError:
                raise LookalikeError(
                    f"{file}, line {number}: expected a class number, and then a centre, width "
                    f"and height, or a polygon, in shares from 0 to 1; got {line!r:.80}."
                ) from None


def _edges(fields: list[str], has_keypoints: bool) -> list[float]:
    values = [float(field) for field in fields]
    if has_keypoints or len(values) <= 5:  # A fifth value is a prediction's confidence.
        values = values[:4]
    if len(values) % 2 or not all(abs(value) <= LARGEST_SHARE for value in values):
        raise ValueError
    if len(values) > 4:
        return [min(values[::2]), min(values[1::2]), max(values[::2]), max(values[1::2])]
    x, y, width, height = values
    return [x - width / 2, y - height / 2, x + width / 2, y + height / 2]


def _names(source: Path) -> tuple[dict[float, str], bool]:
    """The classes by number, and whether keypoints follow each box."""
    import yaml

    folders = (source, source.parent, source.parent.parent)
    found = (file for each in folders for name in NAME_FILES for file in sorted(each.glob(name)))
    for file in found if source.is_dir() else [source]:
        if file.suffix not in (".yaml", ".yml"):
            lines = enumerate(_text(file).splitlines())
            return {number: line for number, line in lines if line.strip()}, False
        try:  # This loader leaves every value as text, so that a class may be called "no".
            data: Any = yaml.load(read_file(file), yaml.BaseLoader)
            if isinstance(data, dict) and isinstance(names := data.get("names"), list | dict):
                pairs = names.items() if isinstance(names, dict) else enumerate(names)
                return {float(number): str(name) for number, name in pairs}, "kpt_shape" in data
        except (yaml.YAMLError, ValueError) as error:
            raise LookalikeError(f"Cannot read the names in {file}: {error}") from error
    raise LookalikeError(f"{source} has no data.yaml or classes.txt with the classes' names.")


def _text(file: Path) -> str:
    try:
        return read_file(file).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise LookalikeError(f"{file} is not UTF-8. Save it in that encoding.") from None


def _starts_with_box(file: Path) -> bool:
    fields = read_file(file).split()[:5]
    return len(fields) == 5 and b"".join(fields).replace(b".", b"").isdigit()


def write(images: Sequence[AnnotatedImage], names: list[str]) -> dict[str, bytes]:
    numbers = {name: number for number, name in enumerate(names)}
    quoted = (f"  {n}: {json.dumps(name, ensure_ascii=False)}" for name, n in numbers.items())
    files = {"classes.txt": names, "data.yaml": ["train: images", "val: images", "names:", *quoted]}
    for path, image in one_each(images, ".txt").items():
        files[f"labels/{path}"] = [
            f"{numbers[name]} {(x + w / 2) / image.width:.6f} {(y + h / 2) / image.height:.6f} "
            f"{w / image.width:.6f} {h / image.height:.6f}"
            for name, (x, y, w, h) in image.boxes
        ]
    return {path: "".join(f"{line}\n" for line in lines).encode() for path, lines in files.items()}
