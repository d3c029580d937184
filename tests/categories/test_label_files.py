"""COCO, YOLO and Pascal VOC, against pycocotools and globox."""

import json
import shutil

import globox
import pytest
from pycocotools.coco import COCO

from lookalike import Box, Collection, LookalikeError, Region
from lookalike.categories.label_files import FORMATS
from lookalike.categories.labelling import classes_of
from lookalike.system import WINDOWS

BOXES = [
    ("cat.jpg", "eye", Box(0, 20, 50, 40)),
    ("cat.jpg", "eye", Box(101, 33, 27, 61)),
    ("coffee.jpg", "no", Box(7, 9, 120, 80)),
    # On Windows, globox reads and writes these files in the system's code page.
    ("rocket.jpg", "tete & <nez>" if WINDOWS else "tête & <nez>", Box(30, 1, 15, 90)),
]


@pytest.fixture
def boxed(folder):
    collection = Collection(folder, model="none")
    collection.update()
    for name, category, box in BOXES:
        collection.label(category, Region(folder / name, box))
    return collection


def listed(labels):
    return sorted((label.path.name, label.category, label.box) for label in labels)


def read_by_globox(form, out, folder):
    if form == "coco":
        return globox.AnnotationSet.from_coco(out / "annotations.json")
    if form == "voc":
        return globox.AnnotationSet.from_pascal_voc(out)
    found = globox.AnnotationSet.from_yolo_v5(out / "labels", image_folder=folder)
    return found.map_labels(globox.AnnotationSet.parse_names_file(out / "classes.txt"))


@pytest.mark.parametrize("form", FORMATS)
def test_another_library_reads_what_is_exported(boxed, form, tmp_path):
    boxed.export_labels(format=form).save(tmp_path / "out")
    found = read_by_globox(form, tmp_path / "out", boxed.folder)
    first = form == "voc"  # Its pixels count from 1, and globox leaves the numbers as they are.
    assert (
        sorted(
            (
                image.image_id,
                b.label,
                Box.from_edges(b.xmin - first, b.ymin - first, b.xmax, b.ymax),
            )
            for image in found
            for b in image.boxes
        )
        == BOXES
    )


def test_pycocotools_reads_the_coco_file(boxed, tmp_path):
    boxed.export_labels().save(tmp_path / "out")
    coco = COCO(tmp_path / "out" / "annotations.json")
    eyes = coco.loadAnns(coco.getAnnIds(catIds=coco.getCatIds(catNms=["eye"])))
    assert [(coco.imgs[e["image_id"]]["file_name"], "eye", Box(*e["bbox"])) for e in eyes] == BOXES[
        :2
    ]


@pytest.mark.parametrize("form", FORMATS)
def test_what_another_library_writes_is_read(boxed, form, tmp_path):
    boxed.export_labels().save(tmp_path / "ours")
    theirs, out = read_by_globox("coco", tmp_path / "ours", None), tmp_path / "theirs"
    out.mkdir()
    names = sorted({category for _, category, _ in BOXES})
    if form == "coco":
        theirs.save_coco(out / "instances.json", auto_ids=True)
    elif form == "voc":
        theirs.save_pascal_voc(out)
    else:
        theirs.save_yolo_v5(out, label_to_id={name: n for n, name in enumerate(names)})
        (out / "data.yaml").write_text(f"names: [{', '.join(names)}]", "utf-8")
    assert listed(boxed.label(**{f"from_{form}": out})) == BOXES


@pytest.mark.parametrize("form", FORMATS)
def test_labels_in_subfolders_come_back_as_they_went(photos, form, tmp_path, lookalike):
    """Every subfolder has a 0.jpg."""
    photos.label("cat", photos.folder / "cat/0.jpg", unlike=photos.folder / "brick/0.jpg")
    photos.label("coin", Region(photos.folder / "coins/0.jpg", (0, 5, 40, 41)))
    right, where = [e for e in photos.labels() if e.positive], ("--index", photos.status().index)
    line = "labels", photos.folder, *where, "--export", tmp_path / "out", "--format", form
    assert "Left out 1 that" in lookalike(*line).stderr
    assert "not an empty folder" in lookalike(*line, code=2).stderr
    photos.remove_labels("cat")
    photos.remove_labels("coin")
    lookalike("label", photos.folder, *where, f"--from-{form}", tmp_path / "out")
    assert photos.labels() == right


def test_a_yolo_data_set_with_splits_polygons_and_predictions(samples, tmp_path):
    lines = {"train": "1 .25 .25 .75 .25 .5 .75\n", "val": "\ufeff0 .5 .5 .5 .5 0.9\r\n\r\n"}
    for (split, line), kind in zip(lines.items(), ("cat", "coins"), strict=True):
        for part in "images", "labels":
            (tmp_path / "set" / part / split).mkdir(parents=True)
        shutil.copy(samples / kind / "0.jpg", tmp_path / "set/images" / split / "a.b.jpg")
        (tmp_path / "set/labels" / split / "a.b.txt").write_text(line, "utf-8")
    (tmp_path / "set/data.yaml").write_text("names:\n  0: coin\n  1: ear\n")
    (tmp_path / "set/train.txt").write_text("images/train/a.b.jpg\n")
    collection = Collection(tmp_path / "set", model="none")
    collection.update()
    labels = collection.label(from_yolo=tmp_path / "set/data.yaml")
    assert [(e.path.parent.name, e.category) for e in labels] == [("train", "ear"), ("val", "coin")]
    for e in labels:
        assert e.box == pytest.approx(
            [n * s for s in (0.25, 0.5) for n in (e.width, e.height)], abs=1
        )


def coco(**image):
    annotation = {"image_id": 1, "category_id": 1, "bbox": [10, 10, 20, 20]}
    lists = {"images": [{"id": 1, **image}], "categories": [{"id": 1, "name": "a"}]}
    return json.dumps({**lists, "annotations": [annotation]})


@pytest.mark.parametrize(
    ("form", "name", "text", "message"),
    [
        ("coco", "a.json", coco(file_name="0.jpg"), r"0\.jpg could be .* or "),
        ("coco", "a.json", coco(file_name="cat/0.jpg", width=10, height=900), "10x900"),
        ("coco", "a.json", coco(), "annotation 1: 'file_name' is missing"),
        ("coco", "a.json", "[1, 2", "not a COCO file"),
        ("yolo", "0.txt", "0 10 20 30 40", "line 1: expected .* shares from 0 to 1"),
        ("yolo", "0.txt", "3 .5 .5 .1 .1", "no class 3"),
        ("voc", "a.xml", "<annotation><object><name>a</name></object></annotation>", "xmin> is"),
        ("voc", "a.xml", "<annotation>", "not a Pascal VOC file"),
        ("voc", "a.txt", "", "No labels were read"),
    ],
)
def test_a_bad_file_is_named_and_nothing_is_saved(photos, tmp_path, form, name, text, message):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/classes.txt").write_text("a\n")
    (tmp_path / "in" / name).write_text(text)
    with pytest.raises(LookalikeError, match=message):
        photos.label(**{f"from_{form}": tmp_path / "in"})
    assert photos.labels() == []


@pytest.mark.parametrize(
    ("folders", "classes"),
    [
        ("train/a train/b test/a test/b", "a b a b"),
        ("seg_train/a seg_train/b seg_pred test", "a b - -"),
        ("Training/a Training/b holdout/a", "a b a"),
        ("train/steam train/diesel car/old bus", "train train car bus"),
        ("train test", "train test"),
    ],
)
def test_splits_are_told_from_classes(folders, classes):
    parts = [tuple(folder.split("/")) for folder in folders.split()]
    found = classes_of(set(parts))
    assert [found.get(each, "-") for each in parts] == classes.split()
