import csv
import io

import pytest

from lookalike import LookalikeError, Region


@pytest.mark.parametrize(
    "options", [{}, {"method": "nearest", "by": "color", "min_score": 0.5}, {"min_size": 300}]
)
def test_each_answer_is_that_of_its_own_search(photos, options):
    paths = sorted(photos.folder.glob("*/*.jpg"))
    answers = photos.search(each=photos.folder, top=7, **options)
    assert [answer.query for answer in answers] == list(map(str, paths))
    for answer, path in zip(answers, paths, strict=True):
        alone = photos.search(path, top=7, **options)
        assert [hit.path for hit in answer.hits] == [hit.path for hit in alone]
        assert [h.score for h in answer.hits] == pytest.approx([h.score for h in alone], abs=2e-4)


def test_any_example_is_a_query(photos):
    cat = photos.folder / "cat" / "0.jpg"
    answers = photos.search(each=[Region(cat, (10, 20, 200, 150)), cat.read_bytes() + b"\0"], top=2)
    assert [answer.query for answer in answers] == [f"{cat}@10,20,200,150", "1"]
    assert answers[0].hits[0].box
    assert answers[1].hits[0].path == cat


def test_an_unreadable_file_stops_the_run_only_if_it_is_named(photos, folder, lookalike):
    (folder / "broken.jpg").write_text("no")
    (folder / "notes.txt").write_text("no")
    asked = "search", photos.folder, "--index", photos.status().index, "--top", 2, "--each"
    done = lookalike(*asked, folder, "--csv")
    rows = list(csv.DictReader(io.StringIO(done.stdout)))
    assert [row["query"] for row in rows[::2]] == [
        str(folder / f"{name}.jpg") for name in ("astronaut", "cat", "coffee", "rocket")
    ]
    assert "broken.jpg" in done.stderr
    assert "notes.txt" not in done.stderr
    assert "broken.jpg" in lookalike(*asked, folder, folder / "broken.jpg", code=1).stderr
    (answer,) = lookalike.json(*asked, folder / "cat.jpg")
    assert answer == photos.search(each=folder / "cat.jpg", top=2)[0].as_json()
    assert list(answer) == ["query", "hits"]
    lookalike(*asked, code=2)


def test_each_takes_no_other_examples(photos, folder):
    for options in {"each": []}, {"each": folder, "images": folder / "cat.jpg"}:
        with pytest.raises(LookalikeError, match="each"):
            photos.search(**options)
