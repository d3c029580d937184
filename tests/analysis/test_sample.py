import shutil

import pytest
from PIL import Image, ImageOps

from lookalike import LookalikeError
from lookalike.analysis import sample


def test_rare_classes_are_picked_early(classes):
    for name in "buses", "flowers", "horses":
        for path in sorted((classes.folder / name).iterdir())[2:]:
            path.unlink()
    classes.update()
    picks = classes.sample(7)
    shares = {hit.path.parent.name: hit.score for hit in picks}
    assert len(shares) == 5
    assert shares["buses"] < 0.06
    assert sum(hit.score for hit in picks) == pytest.approx(1, abs=0.01)
    assert [hit.path for hit in classes.sample(3)] == [hit.path for hit in picks[:3]]


def test_no_picture_is_picked_twice(classes):
    part = classes.within(classes.folder / "buses")
    for path in sorted(part.folder.iterdir())[:4]:
        image = Image.open(path)
        shutil.copy(path, path.with_stem(f"{path.stem}-same"))
        image.reduce(2).save(path.with_stem(f"{path.stem}-small"))
        image.rotate(90, expand=True).save(path.with_stem(f"{path.stem}-turned"))
        ImageOps.crop(image, 35).save(path.with_stem(f"{path.stem}-cropped"))
    classes.update()
    for count in 20, 25, 100:
        pictures = [hit.path.stem.split("-")[0] for hit in part.sample(count)]
        assert len(pictures) == len(set(pictures)) == min(count, 25)


def test_a_collection_larger_than_the_pool_is_picked_in_rounds(classes, monkeypatch):
    monkeypatch.setattr(sample, "POOL", 40)
    picks = [hit.path for hit in classes.sample(200)]
    assert len(set(picks)) == len(picks) == 125
    assert len({path.parent for path in picks[:8]}) == 5


@pytest.mark.parametrize("count", [0, -1, 2.5, "3", None])
def test_a_bad_count_is_refused(classes, count):
    with pytest.raises(LookalikeError, match="count"):
        classes.sample(count)
