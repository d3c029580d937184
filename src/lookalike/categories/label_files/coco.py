"""COCO: one JSON file of images, categories and annotations."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from lookalike.categories.label_files.records import AnnotatedImage, Record, files_in, read_file
from lookalike.errors import LookalikeError


def read(source: Path) -> Iterator[Record]:
    for file in files_in(source, ".json"):
        place = "its lists of images, categories and annotations"
        try:
            data = json.loads(read_file(file))
            images = {str(image["id"]): image for image in data["images"]}
            names = {str(each["id"]): _text(each["name"]) for each in data["categories"]}
            for number, each in enumerate(data["annotations"], 1):
                place = f"annotation {number}"
                image, name = images[str(each["image_id"])], names[str(each["category_id"])]
                size = float(image.get("width") or 0), float(image.get("height") or 0)
                path = _text(image["file_name"])
                yield Record(file, place, path, name, _edges(each), size if all(size) else None)
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            cause = f"{error} is missing" if isinstance(error, KeyError) else error
            raise LookalikeError(f"{file} is not a COCO file. In {place}: {cause}.") from error


def _text(value: object) -> str:
    if not isinstance(value, str | int):
        raise ValueError(f"expected a name; got {json.dumps(value):.80}")
    return str(value)


def _edges(annotation: dict[str, Any]) -> list[float] | None:
    """Of its box, or else of its polygons. With neither it labels the whole image."""
    if box := annotation.get("bbox"):
        x, y, width, height = map(float, box)
        return [x, y, x + width, y + height]
    if not (polygons := annotation.get("segmentation")):
        return None
    if not isinstance(polygons, list):
        raise ValueError("a mask needs a bbox")
    points = [float(value) for polygon in polygons for value in polygon]
    return [min(points[::2]), min(points[1::2]), max(points[::2]), max(points[1::2])]


def write(images: Sequence[AnnotatedImage], names: list[str]) -> dict[str, bytes]:
    ids = {name: number for number, name in enumerate(names, 1)}
    annotations = [
        {"image_id": number, "category_id": ids[name], "bbox": box, "area": box.area, "iscrowd": 0}
        for number, image in enumerate(images, 1)
        for name, box in image.boxes
    ]
    files = [{"file_name": str(e.path), "width": e.width, "height": e.height} for e in images]
    lists: dict[str, list[Any]] = {
        "images": files,
        "categories": [{"name": name} for name in names],
        "annotations": annotations,
    }
    data = {key: [{"id": n, **row} for n, row in enumerate(rows, 1)] for key, rows in lists.items()}
    return {"annotations.json": json.dumps({"info": {}, "licenses": [], **data}).encode()}
