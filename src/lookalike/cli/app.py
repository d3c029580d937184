"""The table of commands, and how each one ends."""

import click

from lookalike import __version__
from lookalike.cli import categories, evaluation, indexes, searches
from lookalike.cli.output import note
from lookalike.errors import LookalikeError, UsageError

FAILURE, WRONG_USAGE, INTERRUPTED = 1, 2, 130
COMMANDS = (
    indexes.index,
    searches.search,
    searches.locate,
    searches.duplicates,
    categories.label,
    categories.labels,
    categories.train,
    categories.classify,
    evaluation.evaluate,
    indexes.serve,
    indexes.status,
    indexes.relocate,
)


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> None:
        try:
            super().invoke(ctx)
        except LookalikeError as error:
            note(f"Error: {error}")
            ctx.exit(WRONG_USAGE if isinstance(error, UsageError) else FAILURE)
        except KeyboardInterrupt:
            ctx.exit(INTERRUPTED)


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
