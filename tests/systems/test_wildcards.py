"""The expansion that the command line switches on for Windows."""

import copy
from pathlib import Path

import click
import pytest

from lookalike.cli import wildcards
from lookalike.cli.app import app


@pytest.fixture
def parse(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "a1.jpg", "a[1].jpg", "b.jpg", ".b.jpg", "c.png":
        Path(name).touch()

    def parameters(name, *words):
        command = copy.copy(app.commands[name])
        command.params = [copy.copy(parameter) for parameter in command.params]
        wildcards.expand_in([command])
        return command.make_context(name, [".", *words]).params

    return parameters


def test_images_are_expanded_and_words_are_not(parse):
    given = parse("search", "*.jpg", "--not", "?.png", "--text", "*.png", "--category", "*")
    assert (given["images"], given["unlike"]) == (("a1.jpg", "a[1].jpg", "b.jpg"), ("c.png",))
    assert (given["text"], given["category"]) == ("*.png", "*")
    assert parse("index", "--exclude", "*.png")["exclude"] == ("*.png",)


@pytest.mark.parametrize(
    ("typed", "meant"), [("a[1].jpg", "a[1].jpg"), ("a[1]*", "a[1].jpg"), ("*.gif", "*.gif")]
)
def test_brackets_are_letters_and_what_fits_nothing_stays(parse, typed, meant):
    assert parse("locate", typed)["image"] == meant


def test_one_image_must_be_one_file(parse):
    with pytest.raises(click.BadParameter, match="fits 3 names"):
        parse("locate", "*.jpg")
