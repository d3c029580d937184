"""The examples in the docs run, and the reference matches the program."""

import inspect
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from lookalike import Collection
from lookalike.cli.app import app

CHECKOUT = Path(__file__).resolve().parents[1]
PAGES = [*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/*.md")]


def text_of(page):
    return (CHECKOUT / "docs" / page).read_text("utf-8")


@pytest.mark.parametrize(
    ("page", "language", "runner"),
    [
        ("guide.md", "sh", ["sh", "-ec"]),
        ("categories.md", "sh", ["sh", "-ec"]),
        ("duplicates.md", "sh", ["sh", "-ec"]),
        ("explore.md", "sh", ["sh", "-ec"]),
        ("explore.md", "python", [sys.executable, "-c"]),
        ("models.md", "sh", ["sh", "-ec"]),
        ("models.md", "python", [sys.executable, "-c"]),
        ("python.md", "python", [sys.executable, "-c"]),
    ],
)
def test_examples_run(samples, tmp_path, page, language, runner):
    if language == "sh" and os.name == "nt":
        pytest.skip("needs sh")
    shutil.copytree(samples, tmp_path / "photos")
    programs = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = {**os.environ, "PATH": programs}
    blocks = re.findall(rf"(?s)```{language}\n(.*?)```", text_of(page))
    assert blocks
    for block in blocks:
        done = subprocess.run(
            [*runner, block], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, block + done.stderr
        assert done.stdout


def test_the_command_reference_lists_every_option():
    page = text_of("commands.md")
    shared = set(
        re.findall(r"`(--?[\w-]+)", page.partition("| Shared option")[2].partition("\n\n")[0])
    )
    for name, command in app.commands.items():
        listed = set(re.findall(r"`(--[\w-]+)", re.search(rf"(?m)^\| `{name} .*", page)[0]))
        real = {
            flag for p in command.params for flag in p.opts + p.secondary_opts if flag[0] == "-"
        }
        assert listed == real - shared, name


def test_the_python_reference_lists_every_method():
    listed = set(re.findall(r"`(\w+)\((.*?)\)`", text_of("python.md")))
    for name, method in inspect.getmembers(Collection, inspect.isfunction):
        if not name.startswith("_"):
            names = ", ".join(list(inspect.signature(method).parameters)[1:])
            assert (name, re.sub("(options|filters)", r"**\1", names)) in listed


def test_the_names_in_the_architecture_are_in_the_source():
    source = "".join(path.read_text("utf-8") for path in CHECKOUT.glob("src/**/*.py"))
    walks = text_of("architecture.md").partition("## One file")[2].partition("## Decisions")[0]
    names = re.findall(r"`(?:\w+\.)?(\w+)(?<!jpg)`", walks)
    assert len(names) > 20
    assert [n for n in names if not re.search(rf"(def|class) {n}\b|\n{n} = ", source)] == []


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), (page, target)


def test_the_paper_is_reproduced(data, tmp_path):
    script = CHECKOUT / "examples" / "reproduce_paper.py"
    output = subprocess.check_output([sys.executable, script, data / "wang", tmp_path], text=True)
    assert re.findall(r"Claim (\w+) (?:HELD|FAILED)", output) == ["1", "2a", "2b", "3", "4"]
    assert len(list(tmp_path.glob("figure-?.png"))) == 5
