"""The arrays in derived/ choose the same files as the catalog's SQL does."""

import os
import shutil
from datetime import datetime
from itertools import product

from PIL import Image

from lookalike import Collection
from lookalike.store.columns import Columns
from lookalike.store.filter import Filter

CHOICES = {
    "after": [None, "2015-06", datetime(2019, 12, 31, 23, 59, 59)],
    "before": [None, 2020],
    "camera": [None, "nikon", "É"],
    "type": [None, "photo", "raw", "jpg", "png"],
    "min_size": [None, 50],
}


def test_columns_agree_with_the_catalog_through_changes(tmp_path):
    folder = tmp_path / "photos"
    names = "a/1.JPG", "a/2.x.jpeg", "a/b/3.png", "a-b/4.nef", "b/5", "b/6.jpg", "7.jpg"
    for number, name in enumerate(names):
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        exif = Image.Exif()
        exif[0x010F] = ["NIKON", "Canon", ""][number % 3]
        if number % 2:
            exif.get_ifd(0x8769)[0x9003] = f"{2014 + number}:12:31 23:59:59"
        Image.new("RGB", (60, 30 + 5 * number), 30 * number).save(path, "JPEG", exif=exif)
        os.utime(path, (1.3e9 + number * 6e7,) * 2)
    (folder / "a" / "broken.jpg").write_text("no image")
    shutil.copy(folder / "a" / "1.JPG", folder / "b" / "twin.png")
    collection, sizes = Collection(folder, model="none"), set()
    for change in lambda: None, lambda: os.rename(folder / "7.jpg", folder / "a" / "0.png"):
        change()
        collection.update()
        with (index := collection._index).opened():
            catalog = index.catalog
            scopes = None, *(catalog.settings.scope_of(folder / name) for name in "ab")
            columns = Columns(catalog, index.derived)
            for scope, *values in product(scopes, *CHOICES.values()):
                chosen = Filter.of(scope, **dict(zip(CHOICES, values, strict=True)))
                expected = sorted(catalog.contents(chosen))
                assert sorted(columns.contents(chosen)) == expected, chosen
                sizes.add(len(expected))
        (index.derived / "files-camera.npz").write_bytes(b"damaged")
    assert sizes == set(range(9))
