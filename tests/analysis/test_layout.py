from collections import Counter

import pytest

from lookalike.analysis.layout import Layout


@pytest.mark.parametrize(
    ("folders", "classes", "splits"),
    [
        ("cat dog dog/old .", "cat dog dog -", "- - - -"),
        ("data/images/cat data/images/dog", "cat dog", "- -"),
        ("train/cat train/dog test/cat test/dog", "cat dog cat dog", "train train test test"),
        ("train/cat train/dog held/cat", "cat dog cat", "train train held"),
        ("train/cat train/dog test", "cat dog -", "train train test"),
        ("cat/train cat/val dog/train dog/val", "cat cat dog dog", "train val train val"),
        ("train test", "- -", "train test"),
        ("train/images valid/images", "- -", "train valid"),
        ("images/train2017 images/val2017", "- -", "train2017 val2017"),
        ("train bus car", "train bus car", "- - -"),
        ("bullet_train test_tube a b c", "bullet_train test_tube a b c", "- - - - -"),
        ("0 1 007 n01440764 001.ak47", "0 1 007 n01440764 001.ak47", "- - - - -"),
        ("001_cat 002_dog", "001_cat 002_dog", "- -"),
        (
            "2019 2020-06 20210615 2019_Rome DCIM 100APPLE 101_FUJI",
            "- - - - - - -",
            "- - - - - - -",
        ),
        ("1999 2000 2001 17 5000 301 302 303", "1999 2000 2001 17 5000 301 302 303", "- " * 8),
        ("audi_a4_2012 bmw_m3_2012 fiat_500", "audi_a4_2012 bmw_m3_2012 fiat_500", "- - -"),
    ],
)
def test_folders_give_classes_and_splits(folders, classes, splits):
    paths = [("/", "set", *(p for p in each.split("/") if p != ".")) for each in folders.split()]
    layout = Layout.of(Counter(paths))
    assert [layout.classes.get(path, "-") for path in paths] == classes.split()
    assert [layout.splits.get(path, "-") for path in paths] == splits.split()
