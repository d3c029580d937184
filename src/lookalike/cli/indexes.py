"""The commands that look after an index: index, serve, status and relocate."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from lookalike.cli import options as o
from lookalike.cli import updating
from lookalike.cli.output import note, print_json
from lookalike.images.names import printable

if TYPE_CHECKING:
    from lookalike.indexing.update import Report


def index(
    folder: o.Folder,
    add: Annotated[
        list[Path] | None, Option(metavar="FOLDER", help="Join this folder to the collection.")
    ] = None,
    model: o.Model = None,
    tile: Annotated[
        int | None, Option(metavar="PX", help="Also describe tiles of this size; 0 for none.")
    ] = None,
    exclude: Annotated[
        list[str] | None,
        Option(metavar="GLOB", help="Leave out matching names or paths; '' for none."),
    ] = None,
    workers: Annotated[
        int | None, Option(min=1, metavar="N", help="Default: one for each core.")
    ] = None,
    watch: Annotated[bool, Option("--watch", help="Keep running, and follow changes.")] = False,
    forget_offline: Annotated[
        bool, Option("--forget-offline", help="Drop the images that are offline.")
    ] = False,
    cluster: Annotated[
        str | None, Option(metavar="ADDRESS", help="Describe on this Dask scheduler's workers.")
    ] = None,
    index: o.IndexFolder = None,
    json: o.Json = False,
) -> None:
    """Build or refresh the index of a folder."""
    from lookalike.collection import Collection

    collection = Collection(folder, index=index, model=model)
    choices: dict[str, Any] = {
        "tile": tile,
        "exclude": exclude,
        "workers": workers,
        "cluster": cluster,
    }

    def show(report: "Report") -> None:
        if json:
            print_json(report.as_json())
        else:
            print(updating.summary(report))
        sys.stdout.flush()
        updating.name_failures(report)

    with updating.progress_bar() as progress:
        report = collection.update(
            **choices, add=add or (), forget_offline=forget_offline, progress=progress
        )
    show(report)
    if watch:
        note("Watching for changes. Press Ctrl-C to stop.")
        for news in collection.watch(**choices):
            if news.has_changes or (news.offline, news.failed) != (report.offline, report.failed):
                show(report := news)


def serve(
    folder: o.Folder,
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[
        int | None, Option(min=0, max=65535, help="Default: 8765, or any free port.")
    ] = None,
    browser: Annotated[bool, Option(help="Open the page in the browser.")] = True,
    model: o.Model = None,
    index: o.IndexFolder = None,
    no_update: o.NoUpdate = False,
) -> None:
    """Search in a web page, while the folder is indexed in the background."""
    from lookalike.collection import Collection
    from lookalike.web.server import serve

    collection = Collection(folder, index=index, model=model)
    serve(collection, host=host, port=port, browser=browser, update=not no_update, announce=note)


def status(
    folder: o.Folder,
    index: o.IndexFolder = None,
    json: o.Json = False,
    no_update: o.NoUpdate = False,
) -> None:
    """Say what the index holds. It never scans the folder."""
    values = updating.open_collection(folder, index, no_update=True).status().as_json()
    if json:
        return print_json(values)
    for name, value in {**values, "model": values["model"] or "(not indexed yet)"}.items():
        text = ", ".join(value) if isinstance(value, list | tuple) else str(value)
        print(f"{name:11}{printable(text)}".rstrip())
    return None


def relocate(
    old_folder: Annotated[Path, Argument(help="Where the images were.", readable=False)],
    new_folder: Annotated[Path, Argument(help="Where they are now.")],
    index: o.IndexFolder = None,
    json: o.Json = False,
) -> None:
    """Follow a folder that has been moved, keeping its descriptions and labels."""
    collection = updating.open_collection(old_folder, index, no_update=True)
    collection.relocate(new_folder)
    note(f"The collection is now at {printable(collection.folder)}.")
    if json:
        print_json(collection.status().as_json())
