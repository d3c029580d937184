"""The command line. It parses, calls the library and prints."""

import gc
import io
import os
import sys
import warnings

import typer

from lookalike.cli import categories, indexes, searches
from lookalike.errors import LookalikeError, UsageError

app = typer.Typer(
    help="Find images by what they look like.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    indexes.index,
    searches.search,
    searches.locate,
    searches.duplicates,
    categories.label,
    categories.labels,
    categories.train,
    categories.classify,
    categories.evaluate,
    indexes.serve,
    indexes.status,
    indexes.relocate,
):
    app.command()(command)


def main() -> None:
    # Otherwise idle BLAS threads spin for a tenth of a second, on cores that the workers need.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
    gc.set_threshold(100_000)  # Imports make many objects and no garbage.
    warnings.filterwarnings("ignore", module="PIL")  # Remarks on metadata that we do not use.
    if isinstance(sys.stdout, io.TextIOWrapper):  # So that any file's name passes through a pipe.
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    try:
        app(prog_name="lookalike")
    except LookalikeError as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(2 if isinstance(error, UsageError) else 1)
    finally:
        gc.freeze()  # Spares the interpreter a last pass over every object.
