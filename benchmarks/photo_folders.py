"""Folders of large photos, as cameras and phones write them, made from the eight in `camera`."""

import io
from collections.abc import Callable, Iterable
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import pillow_heif
import tifffile
from PIL import Image

from benchmarks.harness import generated, images


def copies(name: str, count: int) -> Path:
    """Copies of a data set's images."""
    return _repeated(f"{name}-{count}", "jpg", count, lambda: map(Path.read_bytes, images(name)))


def phone_jpegs() -> Path:
    """Baseline, of 13 MP and about 3.8 MB, as a phone wrote them."""
    return _repeated("phone-100", "jpg", 100, lambda: map(Path.read_bytes, _from_a_phone()))


def heic_files(count: int, *, previews: bool) -> Path:
    """In tiles of 512 px, as an iPhone's are. Those also have a preview of 320 px."""

    def encoded(path: Path) -> bytes:
        options = {"thumbnails": [320] * previews, "enc_params": {"preset": "ultrafast"}}
        photo = pillow_heif.from_pillow(Image.open(path).resize((4032, 3024)))
        photo.save(file := io.BytesIO(), quality=50, tile_size=512, **options)
        return file.getvalue()

    name = f"heic-{count}{'' if previews else '-bare'}"
    return _repeated(name, "heic", count, lambda: map(encoded, _from_a_phone()[-2:]))


def raw_files(count: int) -> Path:
    """Uncompressed DNG of 26 MB: a Bayer mosaic, and a JPEG preview of 1,616 px."""

    def encoded(path: Path) -> bytes:
        photo = Image.open(path)
        light = (np.arange(256) / 255) ** 2.2 * 4095
        rows, columns = np.ogrid[: photo.height, : photo.width]
        mosaic = light.astype(np.uint16)[np.asarray(photo)[rows, columns, rows % 2 + columns % 2]]
        photo.thumbnail((1616, 1616))
        identity = [(271, "s", 0, "Maker"), (272, "s", 0, "Model"), (50706, "B", 4, (1, 4, 0, 0))]
        pattern = [(33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2)), (50717, "I", 1, 4095)]
        with tifffile.TiffWriter(file := io.BytesIO()) as dng:
            preview = {"compression": "jpeg", "rowsperstrip": photo.height, "subfiletype": 1}
            dng.write(np.asarray(photo), subifds=1, extratags=identity, metadata=None, **preview)
            dng.write(mosaic, photometric="cfa", extratags=pattern, metadata=None)
        return file.getvalue()

    return _repeated(f"raw-{count}", "dng", count, lambda: map(encoded, _from_a_phone()[-2:]))


def _from_a_phone() -> list[Path]:
    return [path for path in images("camera") if path.name.startswith("P81019")]


def _repeated(name: str, ending: str, count: int, files: Callable[[], Iterable[bytes]]) -> Path:
    """Each copy ends in other bytes, which have the form of a HEIC file's padding."""

    def make(folder: Path) -> None:
        for number, data in enumerate(islice(cycle(files()), count)):
            (folder / f"{number}.{ending}").write_bytes(data + b"\0\0\0\x10free%8d" % number)

    return generated(name, make)
