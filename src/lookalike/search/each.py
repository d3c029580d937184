"""Many queries in one run, each on its own."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from lookalike.errors import UnreadableImageError, UsageError
from lookalike.images.files import claims_to_be_image
from lookalike.images.picture import as_clock
from lookalike.images.walk import Walk
from lookalike.progress import OnProgress
from lookalike.results import Answer, Answers, Failure, Hits
from lookalike.search.references import Image, Reference
from lookalike.system import absolute
from lookalike.vectors.corpus import Corpus
from lookalike.vectors.threads import on_all_cores

# A thread answers this many queries with one connection to the catalog.
BATCH = 25


def search_each(
    given: list[Image], search: Callable[[Image], Hits], corpus: Corpus, progress: OnProgress
) -> Answers:
    """``search`` for each image, and for each in a folder. One of those may be unreadable."""
    if not given:
        raise UsageError("--each takes images or folders to search for.")
    queries = [
        (image, _name(image, number), image is not own)
        for number, own in enumerate(given)
        for image in _expanded(own)
    ]

    def answer(image: Image, name: str, is_found: bool) -> Answer | Failure:
        try:
            return Answer(name, search(image))
        except UnreadableImageError as error:
            if not is_found:
                raise
            return Failure(Path(name), str(error.__cause__ or error))

    def answer_all(some: list[tuple[Image, str, bool]]) -> list[Answer | Failure]:
        with corpus.reading():
            return [answer(*query) for query in some]

    # The first query is alone, so that what all of them need is loaded once.
    results = [answer(*query) for query in queries[:1]]
    batches = [queries[start : start + BATCH] for start in range(1, len(queries), BATCH)]
    with corpus.keeping_entries():
        for some in on_all_cores("Searching", answer_all, batches, progress, BATCH):
            results += some
    failed = [r for r in results if isinstance(r, Failure) and claims_to_be_image(r.path.name)]
    return Answers((r for r in results if isinstance(r, Answer)), failed)


def _expanded(image: Image) -> Iterator[Image]:
    if isinstance(image, str | os.PathLike) and os.path.isdir(folder := absolute(image)):
        yield from sorted(folder / path for path, *_ in Walk(folder).files())
    else:
        yield image


def _name(image: Image, number: int) -> str:
    """Its path as an IMAGE is written, or for pixels and bytes its place among those given."""
    reference = Reference.to(image)
    name = str(number)
    if isinstance(reference.source, str | os.PathLike):
        name = os.path.normpath(absolute(reference.source))
    if reference.time is not None or reference.frame is not None:
        name += f"#{reference.frame if reference.time is None else as_clock(reference.time)}"
    return f"{name}@{reference.box}" if reference.box else name
