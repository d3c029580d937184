import pytest

from lookalike import Box, LookalikeError, Region
from lookalike.results import to_csv

CLEAN = "path,category\ncat/0.jpg,chaté\ncoins/1.jpg,money\n"


def read(photos, tmp_path, text, encoding="utf-8"):
    (tmp_path / "labels.csv").write_bytes(text.encode(encoding))
    labels = photos.label(from_csv=tmp_path / "labels.csv")
    return [(label.path.parent.name, label.category, label.positive, label.box) for label in labels]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace("\n", "\r\n"),
        CLEAN.replace(",", "\t"),
        "\ufeff" + CLEAN,
        "My labels, spring;;\n\n" + CLEAN.replace("\n", "\n,\n\n"),
        CLEAN.replace("path,category", " File Name , LABEL").replace("/", "\\"),
        'Category,notes,Path\n"chaté","a, b",cat/0.jpg\nmoney,,coins/1.jpg',
    ],
)
def test_a_spreadsheets_file_reads_like_a_clean_one(photos, tmp_path, text):
    assert read(photos, tmp_path, text) == [
        ("cat", "chaté", True, None),
        ("coins", "money", True, None),
    ]


@pytest.mark.parametrize(
    ("text", "encoding", "message"),
    [
        (CLEAN + "cat/99.jpg,a", "utf-8", "row 4: cat/99.jpg is not an image"),
        (CLEAN + "cat/1.jpg,", "utf-8", "row 4: the category is empty"),
        (CLEAN + "cat/1.jpg,a,b", "utf-8", "row 4: it has more cells"),
        ("path,label,positive\ncat/0.jpg,a,maybe", "utf-8", "row 2: positive is 'maybe'"),
        (
            "path,label,positive\ncat/0.jpg,a,1\ncat/0.jpg,a,0",
            "utf-8",
            "row 3: it contradicts row 2",
        ),
        ("path,label,x,y,w,h\ncat/0.jpg,a,1.234,2,3,4", "utf-8", "row 2: x, y, width and height"),
        (CLEAN, "cp1252", "row 2: the category is not UTF-8"),
        (CLEAN, "utf-16", "UTF-8"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_saved(photos, tmp_path, text, encoding, message):
    with pytest.raises(LookalikeError, match=message):
        read(photos, tmp_path, text, encoding)
    assert photos.labels() == []


@pytest.mark.parametrize("name", ["=1+1", "@home", "'=quoted", 'a,"b";c'])
def test_exported_labels_stay_text_and_read_back(photos, tmp_path, name):
    photos.label(
        name,
        Region(photos.folder / "cat/0.jpg", (1, 2, 30, 40)),
        unlike=photos.folder / "coins/0.jpg",
    )
    text = to_csv(
        [label.as_json() for label in photos.labels()], ["path", "category", "positive", "box"]
    )
    assert ",=" not in text
    assert ",@" not in text
    photos.remove_labels(name)
    assert read(photos, tmp_path, text) == [
        ("cat", name, True, Box(1, 2, 30, 40)),
        ("coins", name, False, None),
    ]
