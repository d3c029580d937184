"""Expanding ``*.jpg`` on Windows, whose shells leave that to the program.

A program cannot tell there which words were quoted. So only parameters that name files are
expanded, and an ``--exclude``, a ``--text`` or a category stays as it was typed.
"""

import glob
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

from lookalike.cli.options import image
from lookalike.images.walk import is_passed_over


def expand_in(commands: Iterable[click.Command]) -> None:
    for parameter in (each for command in commands for each in command.params):
        if isinstance(parameter.type, click.Path) or getattr(parameter.type, "func", None) is image:
            parameter.callback = _expand


def _expand(_: click.Context, parameter: click.Parameter, value: Any) -> Any:
    if parameter.multiple or parameter.nargs == -1:
        return tuple(match for each in value for match in _matches(each))
    match, *others = _matches(value)
    if others:
        raise click.BadParameter(f"{value} fits {1 + len(others):,} names. Give one.")
    return match


def _matches(value: Any) -> list[Any]:
    """Only ``*`` and ``?`` are wildcards, as in cmd. What fits nothing stays as it is."""
    if not isinstance(value, str | Path) or not {"*", "?"} & set(str(value)):
        return [value]
    found = glob.glob(os.path.expanduser(value).replace("[", "[[]"), recursive=True)
    shown = (each for each in found if not is_passed_over(Path(each).parent, [Path(each).name]))
    return [type(value)(each) for each in sorted(shown)] or [value]
