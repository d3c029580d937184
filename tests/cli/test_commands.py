import csv
import io
import os
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest
from PIL import Image

from tests.systems.kit import allowed, not_on_windows


def test_search_builds_the_index_and_keeps_stdout_for_results(lookalike, folder):
    (folder / "broken.jpg").write_text("no")
    done = lookalike("search", folder, folder / "cat.jpg", "--top", 2)
    assert done.stdout.splitlines()[0] == f"1.000  {folder / 'cat.jpg'}"
    assert len(done.stdout.splitlines()) == 2
    assert "4 added" in done.stderr
    assert "broken.jpg" in done.stderr


def test_json_values_have_the_documented_shape(lookalike, folder):
    assert lookalike.json("status", folder)["images"] == 0
    shutil.copy(folder / "cat.jpg", folder / "tom.jpg")
    assert lookalike.json("index", ".", cwd=folder) == {
        **dict.fromkeys(["changed", "moved", "removed", "offline", "unchanged"], 0),
        "added": 5,
        "failed": [],
        "skipped": {},
    }
    assert lookalike.json("locate", ".", "coffee.jpg@10,20,200,100", cwd=folder) == [
        {
            "path": str(folder / "coffee.jpg"),
            "score": 1,
            "box": [10, 20, 200, 100],
            "offline": False,
        }
        | dict.fromkeys(["frame", "time", "taken"])
    ]
    (group,) = lookalike.json("duplicates", folder)
    assert (group["kind"], group["paths"]) == (
        "identical",
        [str(folder / "cat.jpg"), str(folder / "tom.jpg")],
    )
    assert [file["offline"] for file in group["files"]] == [False, False]
    (folder / "tom.jpg").unlink()
    status = lookalike.json("status", folder)
    assert [status[key] for key in ("images", "offline", "failed", "model")] == [
        5,
        0,
        0,
        "dinov2-small",
    ]


def test_any_name_passes_through_every_output(lookalike, folder, tmp_path):
    names = [*map(allowed, ["new\nline %s.jpg", "caf\udce9.jpg", 'a,"b".jpg', "[red]\x1b.jpg"])]
    for path, name in zip(sorted(folder.iterdir()), names, strict=True):
        path.rename(folder / name)
    search, expected = (
        ("search", folder, folder / names[1], "--model", "none"),
        {str(folder / n) for n in names},
    )
    assert {hit["path"] for hit in lookalike.json(*search)} == expected
    assert set(lookalike(*search, "--paths", "-0").stdout.split("\0")[:-1]) == expected
    assert {
        row["path"] for row in csv.DictReader(io.StringIO(lookalike(*search, "--csv").stdout))
    } == expected
    plain = lookalike(*search, "--sheet", tmp_path / "sheet.png").stdout
    assert len(plain.splitlines()) == 4
    assert "\x1b" not in plain


def test_a_file_named_like_a_region_is_a_file(lookalike, folder, tmp_path):
    query = shutil.copy(folder / "cat.jpg", tmp_path / "cat.jpg@1,2,3,4")
    assert lookalike.json("search", folder, query, "--model", "none")[0]["box"] is None


def test_a_sheet_replaces_a_sheet_and_never_a_photo(lookalike, folder, tmp_path):
    search = "search", folder, f"{folder}/cat.jpg@50,50,200,150", "--model", "none", "--sheet"
    for _ in range(2):
        lookalike(*search, tmp_path / "sheet.png")
    assert (255, 45, 120) in {
        colour for _, colour in Image.open(tmp_path / "sheet.png").getcolors(10**6)
    }
    before = (folder / "rocket.jpg").read_bytes()
    lookalike(*search, folder / "rocket.jpg", code=2)
    assert (folder / "rocket.jpg").read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["search", "."], 2, "give an example"),
        (["label", ".", "cat.jpg", "coffee.jpg"], 2, "Name the category"),
        (["label", ".", "cat.jpg@0,0,9,9", "coffee.jpg"], 2, "Name the category"),
        (["duplicates", ".", "--against", "."], 2, "the folder itself"),
        (["search", ".", "cat.jpg", "--by", "smell"], 2, "is not one of 'all'"),
        (["search", ".", "cat.jpg", "--json", "--csv"], 2, "Choose one"),
        (["index", ".", "--model", "huge"], 2, "is not one of 'dinov2-small'"),
        (["search", "nowhere", "cat.jpg"], 1, "is not a folder"),
        (["search", ".", "cat.jpg", "--no-update"], 1, "no index yet"),
        (["search", ".", "dog.jpg", "--model", "none"], 1, "Cannot read dog.jpg"),
    ],
)
def test_mistakes_get_a_sentence_and_an_exit_code(lookalike, folder, arguments, code, message):
    done = lookalike(*arguments, cwd=folder, code=code)
    assert message in done.stderr
    assert done.stdout == ""


def test_a_search_with_feedback_imports_nothing_heavy(lookalike, photos):
    environment = {**os.environ, "PYTHONPROFILEIMPORTTIME": "1"}
    query = Path(photos.status().index).parent / "query.png"
    Image.new("RGB", (9, 9)).save(query)
    examples = query, "--not", photos.folder / "cat" / "0.jpg"
    index = "--index", photos.status().index
    done = lookalike("search", photos.folder, *examples, *index, env=environment)
    imported = {line.rsplit("|", 1)[-1].strip() for line in done.stderr.splitlines()}
    assert "onnxruntime" in imported
    assert not imported & {"sklearn", "faiss", "matplotlib", "fastapi", "huggingface_hub", "onnx"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["search", ".", "dog.jpg"], "Cannot read dog.jpg"),
        (["locate", ".", "dog.jpg"], "Cannot read dog.jpg"),
        (["label", ".", "pets", "dog.jpg"], "Cannot read dog.jpg"),
        (["search", ".", "--text", "a dog"], "--model siglip2-base"),
    ],
)
def test_a_hopeless_query_is_refused_before_indexing(lookalike, folder, arguments, message):
    assert message in lookalike(*arguments, cwd=folder, code=1).stderr
    assert lookalike.json("status", folder)["images"] == 0


def test_a_glob_after_not_is_refused_rather_than_read_as_right_examples(lookalike, folder):
    for start in ["search", ".", "rocket.jpg"], ["label", ".", "space"]:
        done = lookalike(*start, "--not", "cat.jpg", "coffee.jpg@0,0,50,50", cwd=folder, code=2)
        assert "--not takes one image" in done.stderr
    hits = lookalike.json("search", ".", "--not", "cat.jpg", "coffee.jpg", cwd=folder)
    assert hits[0]["path"] == str(folder / "coffee.jpg")
    assert lookalike.json("labels", folder) == []


def test_suggest_asks_about_images_that_have_no_label_yet(lookalike, photos):
    where = photos.folder, "--index", photos.status().index
    right, wrong = (str(photos.folder / name / "0.jpg") for name in ("grass", "gravel"))
    assert "1 right, 1 wrong" in lookalike("label", *where, "lawn", right, "--not", wrong).stderr
    asked = lookalike("search", *where, "--category", "lawn", "--suggest", "--top", 5, "--paths")
    assert asked.stdout.split() == [str(h.path) for h in photos.suggest(category="lawn", top=5)]
    assert not {right, wrong} & set(asked.stdout.split())
    lookalike("search", *where, right, "--suggest", "--method", "svm", code=2)


@not_on_windows("a pseudo-terminal")
def test_a_terminal_sees_progress_and_a_pipe_only_the_result(lookalike, samples, tmp_path):
    screen, terminal = os.openpty()
    line = [*lookalike.line, "index", samples, "--index", tmp_path, "--workers", "1"]
    environment, shown = {**os.environ, "TERM": "xterm"}, b""
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=terminal, env=environment) as run:
        os.close(terminal)
        with open(screen, "rb", 0) as display, suppress(OSError):
            while chunk := display.read(4096):
                shown += chunk
        assert run.stdout.read() == b"96 added\n"
    assert b"Describing" in shown
