"""Store a small index in the current format. Run it once for each new format version:

python -m tests.store.make_fixture
"""

import sqlite3
import tempfile
import zipfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from examples import sample_collection
from lookalike import Collection, Region
from lookalike.store import migrations
from lookalike.store.index import Index
from lookalike.store.settings import Root


def make(scratch):
    photos, index = scratch / "photos", scratch / "index"
    sample_collection.make(photos)
    for path in photos.glob("*/*"):
        if path.parent.name not in ("cat", "coffee") or int(path.stem) > 2:
            path.unlink()
    (photos / "empty.jpg").touch()
    collection = Collection(photos, index=index)
    collection.update()
    collection.label(from_folders=True)
    boxes = (100, 80, 120, 90), (270, 90, 100, 90)
    collection.label("eye", [Region(photos / "cat/0.jpg", box) for box in boxes])
    collection.train(export=index / "exported.npz")
    stored = Index(index)
    stored.remember(replace(stored.saved(), roots=(Root(1, Path("/photos")),)))
    labels = stored.labels.all()
    stored.labels.change(
        add=[replace(e, path="/photos" / e.path.relative_to(photos)) for e in labels]
    )
    for path in index.glob("*.sqlite"):
        with closing(sqlite3.connect(path)) as database:
            database.execute("VACUUM")
    target = Path(__file__).with_name("fixtures") / f"format-{len(migrations.CATALOG)}.zip"
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
        for path in *index.glob("*.sqlite"), index / "roots.json", index / "exported.npz":
            archive.write(path, path.name)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        make(Path(folder).resolve())
