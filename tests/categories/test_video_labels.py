import numpy as np

from lookalike import Collection, Frame
from lookalike.categories.label_files import spreadsheet
from tests.video_kit import write


def test_a_label_on_a_videos_first_frame_is_not_exported_as_an_image(folder):
    write(folder / "film.mp4", [np.full((64, 64, 3), 200, np.uint8)] * 3)
    (collection := Collection(folder, model="none")).update()
    collection.label("seen", [Frame(folder / "film.mp4", 0), folder / "cat.jpg"])
    export = collection.export_labels()
    assert (export.written, export.left_out) == (1, 1)


def test_a_csv_keeps_the_frame_of_a_long_video(tmp_path):
    (file := tmp_path / "labels.csv").write_text(
        "category,path,frame,content\nseen,film.mp4,123456,\n"
    )
    assert [record.frame for record in spreadsheet.read(file)] == [123456]
