"""The table of commands, and how each one ends."""

import errno
import os
import sys
import warnings
from typing import Any

import click

from lookalike import __version__
from lookalike.cli import analysis, categories, duplicates, indexes, searches, wildcards
from lookalike.cli.output import note
from lookalike.errors import LookalikeError, UsageError, explaining_os_errors
from lookalike.system import WINDOWS

FAILURE, WRONG_USAGE, INTERRUPTED = 1, 2, 130
COMMANDS = (
    indexes.index,
    searches.search,
    searches.locate,
    duplicates.duplicates,
    duplicates.dedupe,
    analysis.clusters,
    analysis.sample,
    analysis.audit,
    categories.label,
    categories.labels,
    categories.train,
    categories.spot_check,
    categories.classify,
    categories.evaluate,
    indexes.serve,
    indexes.status,
    indexes.relocate,
)


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def main(self, *args: Any, **options: Any) -> Any:
        try:
            with explaining_os_errors():
                return super().main(*args, **options)
        except (LookalikeError, MemoryError) as error:
            note(
                f"Error: {error}" if isinstance(error, LookalikeError) else "Error: out of memory."
            )
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # What could not be written is given up.
            sys.exit(WRONG_USAGE if isinstance(error, UsageError) else FAILURE)

    def invoke(self, ctx: click.Context) -> None:
        if not sys.stdout:
            raise LookalikeError("The output is closed.")
        try:
            with warnings.catch_warnings():
                warnings.showwarning = lambda message, *_, **__: note(f"Warning: {message}")
                super().invoke(ctx)
            sys.stdout.flush()
        except KeyboardInterrupt:
            ctx.exit(INTERRUPTED)
        except OSError as error:
            if WINDOWS and error.errno == errno.EINVAL and not error.filename:
                # That is its word for a pipe whose reader has left, after which Click ends quietly.
                raise BrokenPipeError(errno.EPIPE, error.strerror) from error
            raise


@click.group(
    cls=Commands,
    commands=COMMANDS,
    context_settings={"max_content_width": 100, "show_default": True},
)
@click.version_option(__version__, message="%(prog)s %(version)s")
def app() -> None:
    """Find images by what they look like.

    Every command takes a FOLDER of images, or a subfolder of an indexed one. Wherever an IMAGE
    goes, IMAGE@X,Y,W,H names a region of it.
    """


if WINDOWS:
    wildcards.expand_in(COMMANDS)
