"""A model that is a Python object: workers decode and do the rest, and this process embeds.

So the object is never pickled. It may hold a GPU or a lock, or be defined in a notebook.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from lookalike.descriptors.cards import Card
from lookalike.descriptors.describer import description
from lookalike.descriptors.outside import Outside
from lookalike.store.tasks import Outcome, Task

if TYPE_CHECKING:
    from lookalike.indexing.update import Executor

# More suits a GPU better, and takes more of its memory.
BATCH = 16


class InProcess:
    """Wraps another executor, whose workers send back pixels in place of the model's vectors."""

    def __init__(self, executor: Executor, card: Card) -> None:
        self._executor, self._card = executor, card

    def run(self, tasks: Iterable[Task]) -> Iterator[Outcome | None]:
        waiting: list[Outcome] = []
        for outcome in self._executor.run(map(self._deferred, tasks)):
            waiting += [outcome] if outcome else []
            if not outcome or sum(max(1, len(each.views)) for each in waiting) >= BATCH:
                self._embed(waiting)
                yield from waiting
                waiting = []
                yield None
        self._embed(waiting)
        yield from waiting

    def close(self) -> None:
        self._executor.close()

    def _deferred(self, task: Task) -> Task:
        if not task.describer or task.describer.model != self._card:
            return task
        return replace(task, describer=replace(task.describer, defers=True))

    def _embed(self, outcomes: list[Outcome]) -> None:
        places = [
            (view.descriptions, number)
            for outcome in outcomes
            for view in outcome.views
            for number, each in enumerate(view.descriptions)
            if each.descriptor == self._card.id
        ]
        for start in range(0, len(places), BATCH):
            some = places[start : start + BATCH]
            outputs = Outside(self._card).embed([found[number].vector for found, number in some])
            for (found, number), output in zip(some, outputs, strict=True):
                found[number] = description(self._card, output)
