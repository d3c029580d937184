"""Arguments and options that several commands share. Their names are the library's keywords."""

import os
import re
from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from pathlib import Path
from typing import Any

import click

from lookalike.categories.classifier import KERNELS
from lookalike.cli.models import by_names, model_name
from lookalike.cli.opening import Target
from lookalike.cli.output import ListFormat
from lookalike.descriptors.models.builtin import MODELS, NO_MODEL
from lookalike.search.references import Frame, Region
from lookalike.store.filter import Filter
from lookalike.vectors.scaling import ASPECTS

type Command = Callable[..., None]
type Decorator = Callable[[Command], Command]

PATH = click.Path(path_type=Path, readable=False)
POSITIVE = click.IntRange(1)


def image(text: str) -> str | Frame | Region:
    """``IMAGE#FRAME`` is a frame and ``IMAGE@X,Y,W,H`` a region, unless a file has that name."""
    if os.path.exists(text):
        return text
    if parts := re.fullmatch(r"(?s)(.+)@(-?\d{1,9}),(-?\d{1,9}),(-?\d{1,9}),(-?\d{1,9})", text):
        x, y, width, height = map(int, parts.groups()[1:])
        return Region(_frame(parts[1]), (x, y, width, height))
    return _frame(text)


def _frame(text: str) -> str | Frame:
    """After ``#`` comes a number such as 3, or a time such as 1:02.5 or 62.5s."""
    parts = re.fullmatch(r"(?s)(.+)#((?:\d{1,4}:){0,2}\d{1,9}(?:\.\d+)?s?)", text)
    if not parts or os.path.exists(text):
        return text
    if parts[2].isdecimal():
        return Frame(parts[1], int(parts[2]))
    units = reversed(parts[2].removesuffix("s").split(":"))
    return Frame(parts[1], time=round(sum(float(n) * 60**k for k, n in enumerate(units)), 6))


class WithExamples(click.Command):
    """Refuses ``--not bad/*.jpg``, where every file but the first would count as right."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        following = {image(args[at + 2]) for at, word in enumerate(args[:-2]) if word == "--not"}
        rest = super().parse_args(ctx, args)
        right = ctx.params["images"]
        is_only_example = len(right) == 1 and not (ctx.params["category"] or ctx.params.get("text"))
        if following.intersection(right) and not is_only_example:
            ctx.fail("--not takes one image. Repeat it for each, and put the right images first.")
        return rest


def flag(*names: str, text: str) -> Decorator:
    return click.option(*names, is_flag=True, help=text)


def _gathered(name: str, kind: type, *parameters: Decorator) -> Decorator:
    """Give a command these parameters, and pass them to it as one dataclass."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def gathering(**values: Any) -> None:
            own = {f.name: values.pop(f.name) for f in fields(kind) if f.name in values}
            command(**{name: kind(**own)}, **values)

        for parameter in reversed(parameters):
            parameter(gathering)
        return gathering

    return decorate


def filters(command: Command) -> Command:
    """They are checked at once, since the update that comes before their use may take long."""

    def check(_: click.Context, parameter: click.Parameter, value: Any) -> Any:
        Filter.of(None, **{str(parameter.name): value})
        return value

    for name, metavar, text in [
        ("--min-size", "PX", "Only images whose shorter side has this many pixels."),
        ("--type", "TYPE", "Only photo, raw, video, or one extension."),
        ("--camera", "TEXT", "Only images from a camera with this in its make or model."),
        ("--before", "DATE", "Only images taken before this year, month or day."),
        ("--after", "DATE", "Only images taken from the start of 2019, 2019-06 or 2019-06-15."),
    ]:
        kind = POSITIVE if metavar == "PX" else str
        click.option(name, type=kind, metavar=metavar, help=text, callback=check)(command)
    return command


folder = click.argument("folder", type=PATH)
images = click.argument("images", nargs=-1, type=image, metavar="[IMAGE]...")
index = click.option("--index", type=PATH, metavar="DIR", help="Keep the index here.")
model = click.option(
    "--model",
    type=model_name,
    metavar="NAME|FILE.onnx",
    help=f"{', '.join(MODELS)}, {NO_MODEL} or your own. The index remembers it.",
)
no_update = flag("--no-update", text="Use the index as it is.")
json = flag("--json", text="Print one JSON value.")
unlike = click.option(
    "--not",
    "unlike",
    multiple=True,
    type=image,
    metavar="IMAGE",
    help="A wrong example. Repeat --not for each one.",
)
by = click.option(
    "--by",
    type=by_names,
    default="all",
    metavar="NAMES",
    help=f"What similar means: {', '.join(ASPECTS)}, a descriptor, or a sum like color+wavelets.",
)
kernel = click.option("--kernel", type=click.Choice(KERNELS), default="gaussian", help="The SVM's.")
top = click.option("--top", type=POSITIVE, default=20, metavar="N", help="How many hits.")
sheet = click.option("--sheet", type=PATH, metavar="OUT.png", help="Also write a contact sheet.")

target = _gathered("target", Target, index, model, no_update)
"""With `folder`, which comes apart so that it stays the first argument."""
list_format = _gathered(
    "form",
    ListFormat,
    json,
    flag("--paths", text="Print paths alone."),
    flag("-0", "null", text="Print paths alone, each ended by a NUL."),
    flag("--csv", text="Print CSV."),
)
