"""The commands that look after an index: index, serve, status and relocate."""

import sys
from pathlib import Path
from typing import Any

import click
from click import option

from lookalike.cli import options as o
from lookalike.cli.models import input_size, stated_model
from lookalike.cli.opening import Target, name_failures, name_skipped, summary
from lookalike.cli.output import note, print_json, progress_bar
from lookalike.collection import Collection
from lookalike.descriptors.models.builtin import WORDS
from lookalike.images.files import printable
from lookalike.indexing.device import DEVICES
from lookalike.results import Report
from lookalike.store.roots import is_relocated
from lookalike.system import absolute, canonical


@click.command()
@o.folder
@option("--add", multiple=True, type=o.PATH, metavar="FOLDER", help="Join it to the collection.")
@option("--tile", type=int, metavar="PX", help="Also describe tiles of this size; 0 for none.")
@option("--exclude", multiple=True, metavar="GLOB", help="Leave out what matches; '' for nothing.")
@option("--words/--no-words", default=None, help=f"Add search by words ({WORDS.megabytes} MB).")
@option(
    "--descriptor",
    "descriptors",
    multiple=True,
    metavar="NAME",
    help="Add a package's; '' for none.",
)
@option("--workers", type=o.POSITIVE, metavar="N", help="Without it, one for each core.")
@option("--device", type=click.Choice(DEVICES), default="auto", help="Where the model runs.")
@o.flag("--watch", text="Keep running, and follow changes.")
@o.flag("--forget-offline", text="Drop the images that are offline.")
@option("--cluster", metavar="ADDRESS", help="Describe on this Dask scheduler's workers.")
@o.index
@o.model
@option("--input-size", type=input_size, metavar="PX|WxH", help="What FILE.onnx takes.")
@option("--normalize", metavar="NAME|MEAN/STD", help="For FILE.onnx; at first imagenet.")
@o.json
def index(
    folder: Path, index: Path | None, model: str | None, watch: bool, json: bool, **options: Any
) -> None:
    """Build or refresh the index of a folder."""

    def show(report: Report) -> None:
        if json:
            print_json(report)
        else:
            print(summary(report))
        sys.stdout.flush()
        name_failures(report)
        name_skipped(report)

    chosen = stated_model(model, options.pop("input_size"), options.pop("normalize"))
    collection = Collection(folder, index=index, model=chosen)
    options["descriptors"] = options["descriptors"] or None
    options["exclude"] = options["exclude"] or None
    with progress_bar() as progress:
        report = collection.update(**options, wait=True, progress=progress)
    show(report)
    if options["words"]:
        status = collection.status()
        note(
            f"Words can find {status.images - status.awaiting_words:,} of {status.images:,} images."
        )
    if watch:
        note("Watching for changes. Press Ctrl-C to stop.")
        kept = {name: options[name] for name in ("workers", "device", "cluster")}
        for news in collection.watch(**kept):
            if news.has_changes or (news.offline, news.failed) != (report.offline, report.failed):
                show(report := news)


@click.command()
@o.folder
@option("--host", default="127.0.0.1", metavar="H", help="The address to listen on.")
@option("--port", type=click.IntRange(0, 65535), metavar="P", help="Without it, 8765 if free.")
@option("--browser/--no-browser", default=True, help="Open the page in the browser.")
@o.target
def serve(target: Target, **options: Any) -> None:
    """Search in a web page, which indexes in the background."""
    from lookalike.web.server import serve

    serve(target.as_it_is(), update=not target.no_update, announce=note, **options)


@click.command()
@o.folder
@o.index
@option("--no-update", is_flag=True, expose_value=False, hidden=True)
@o.json
def status(folder: Path, index: Path | None, json: bool) -> None:
    """Say what the index holds. It never scans the folder."""
    values = Collection(folder, index=index).status().as_json()
    if json:
        print_json(values)
        return
    for name, value in {**values, "model": values["model"] or "(not indexed yet)"}.items():
        text = ", ".join(value) if isinstance(value, list | tuple) else str(value)
        print(f"{name:15}{printable(text)}".rstrip())


@click.command()
@click.argument("old_folder", type=o.PATH)
@click.argument("new_folder", type=o.PATH)
@o.index
@o.json
def relocate(old_folder: Path, new_folder: Path, index: Path | None, json: bool) -> None:
    """Follow a moved folder, keeping its descriptions and labels."""
    is_done = is_relocated(old_folder, absolute(new_folder), index and canonical(index))
    collection = Collection(new_folder if is_done else old_folder, index=index)
    collection.relocate(new_folder)
    note(f"The collection is now at {printable(collection.folder)}.")
    if json:
        print_json(collection.status())
