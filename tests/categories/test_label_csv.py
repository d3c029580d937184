import pytest
from PIL import Image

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
        ("path,label,x,y,w,h\ncat/0.jpg,a,.5,.4,.6,.7", "utf-8", "a corner or the centre"),
        (
            "path,label,x,y,w,h\ncat/0.jpg,a,.5,.4,.6,.7\ncat/1.jpg,a,5,5,9,9",
            "utf-8",
            "than a pixel",
        ),
        (
            "path,label,xmin,ymin,xmax,ymax\ncat/0.jpg,a,50,9,20,60",
            "utf-8",
            "row 2: the box is empty",
        ),
        ('path,label,bbox\ncat/0.jpg,a,"[1, 2, 30, 40]"', "utf-8", "seems to hold boxes"),
        ("path,label,xmin,ymin\ncat/0.jpg,a,1,2", "utf-8", "seems to hold boxes"),
        (
            'path,label\ncat/0.jpg,"a\ncat/1.jpg,a\ncat/2.jpg,a',
            "utf-8",
            "row 2: a quote is left open",
        ),
        (
            'path,label,note\ncat/0.jpg,a,"5 cm\ncat/1.jpg,a,\n',
            "utf-8",
            "row 2: a quote is left open",
        ),
        ('path,label,note\ncat/0.jpg,a,"5 cm\ncat/1.jpg,a', "utf-8", "row 2: a quote is left open"),
        ('path,label,positive\ncat/0.jpg,"a,no\n', "utf-8", "row 2: a quote is left open"),
        (CLEAN, "cp1252", "row 2: the category is not UTF-8"),
        ("path,label\ncafé.jpg,a", "cp1252", "row 2: the path is not UTF-8"),
        ("path\tlabel\ncat/0.jpg\ta", "utf-16", "UTF-16"),
        (CLEAN, "utf-16", "UTF-8"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_saved(photos, tmp_path, text, encoding, message):
    with pytest.raises(LookalikeError, match=message):
        read(photos, tmp_path, text, encoding)
    assert photos.labels() == []


@pytest.mark.parametrize(
    ("headings", "cells"),
    [
        ("x,y,w,h", "10,20,50,40"),
        ("left,top,width,height", "10.2,19.875,50.0,40"),
        ("width,height,xmin,ymin,xmax,ymax", "451,300,10,20,60,60"),
        ("x1,y1,x2,y2", '"10,0","20,125",6e1,60'),
        ("x_center,y_center,w,h", "35,40,50,40"),
        ("bbox_x,bbox_y,bbox_width,bbox_height,width,height", "10,20,50,40,451,300"),
    ],
)
def test_a_box_reads_the_same_in_every_layout(photos, tmp_path, headings, cells):
    text = f"filename,class,{headings}\ncat/0.jpg,a,{cells}\n"
    assert read(photos, tmp_path, text) == [("cat", "a", True, Box(10, 20, 50, 40))]


def test_corners_may_be_shares_of_the_image(photos, tmp_path):
    width, height = Image.open(photos.folder / "cat/0.jpg").size
    ((*_, box),) = read(photos, tmp_path, "path,label,XMin,XMax,YMin,YMax\ncat/0.jpg,a,0,.5,.25,1")
    assert box == pytest.approx((0, height / 4, width / 2, 3 * height / 4), abs=1)


def test_a_note_may_have_several_lines(photos, tmp_path):
    text = 'path,label,note\ncat/0.jpg,a,"asleep,\nor nearly, I think"\ncat/1.jpg,a,\n'
    assert len(read(photos, tmp_path, text)) == 2


def test_rows_outside_the_collection_can_be_skipped_and_are_counted(photos, tmp_path, lookalike):
    (tmp_path / "l.csv").write_text(CLEAN + "dog/0.jpg,a\ncat/99.jpg,a\n", "utf-8")
    line = (
        "label",
        photos.folder,
        "--index",
        photos.status().index,
        "--from-csv",
        tmp_path / "l.csv",
    )
    assert "--skip-missing" in lookalike(*line, code=1).stderr
    assert "Skipped 2 labels" in lookalike(*line, "--skip-missing").stderr
    assert len(photos.labels()) == 2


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
