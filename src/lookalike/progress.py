"""How long work tells its caller how far it has come."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

WAITING, LISTING, DESCRIBING = "Waiting for another update", "Listing", "Describing"
DOWNLOADING, ADDING_WORDS = "Downloading the model (MB)", "Adding words"


@dataclass(frozen=True)
class Progress:
    """The count starts again with each stage. ``total`` is None while it is unknown."""

    stage: str
    done: int
    total: int | None


type OnProgress = Callable[[Progress], None]


def ignore(_: Progress) -> None:
    pass


def reported[T](
    items: Iterable[T], stage: str, total: int | None, progress: OnProgress, every: int = 1
) -> Iterator[T]:
    for done, item in enumerate(items):
        if done % every == 0:
            progress(Progress(stage, done, total))
        yield item
