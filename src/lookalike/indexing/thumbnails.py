"""A worker's part in adding a descriptor: describing one stored thumbnail."""

from lookalike.images.box import Box
from lookalike.images.miniatures import from_jpeg
from lookalike.store.tasks import Outcome, Task, View

DAMAGED = "its thumbnail is damaged"


def describe_thumbnail(task: Task) -> Outcome:
    assert task.describer
    try:
        pixels = from_jpeg(task.thumbnail)
    except ValueError:
        return Outcome(task.id, failure=DAMAGED)
    described = [each.describe(pixels) for each in task.describer.descriptors]
    return Outcome(task.id, views=[View(0, 0, Box(0, 0, *pixels.shape[1::-1]), described)])
