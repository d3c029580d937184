"""``search --each``: the answers to many queries."""

from typing import Any

from lookalike.cli.output import ListFormat, note, place, progress_bar
from lookalike.collection import Collection
from lookalike.images.files import printable
from lookalike.results import Answer, Hit
from lookalike.search.references import Image


def show_each(
    collection: Collection, form: ListFormat, each: tuple[Image, ...], options: dict[str, Any]
) -> None:
    with progress_bar() as progress:
        answers = collection.search(each=each, progress=progress, **options)
    for failure in answers.failed:
        note(f"Cannot read {printable(failure.path)}: {printable(failure.reason)}")
    if not answers:
        note("No images to search for.")
    if not form.is_plain:
        form.show(answers, Answer, place)
        return
    for answer in answers:
        print(printable(answer.query))
        form.show(answer.hits, Hit, lambda row: f"  {row['score']:.3f}  {place(row)}")
