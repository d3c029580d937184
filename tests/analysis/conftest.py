import shutil

import pytest

from lookalike import Collection

CLASSES = "buses", "dinosaurs", "elephants", "flowers", "horses"


@pytest.fixture(scope="session")
def _five_classes(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("classes")
    for name in CLASSES:
        (folder / "images" / name).mkdir(parents=True)
        for path in sorted((data / "wang" / name).iterdir())[2::4]:
            shutil.copyfile(path, folder / "images" / name / path.name)
    collection = Collection(folder / "images", index=folder / "index")
    collection.update()
    collection.duplicates()
    return folder


@pytest.fixture
def classes(_five_classes, tmp_path):
    """25 of Wang's photos in each of five folders, which the test may change."""
    own = shutil.copytree(_five_classes, tmp_path / "own")
    collection = Collection(_five_classes / "images", index=own / "index")
    collection.relocate(own / "images")
    return collection
