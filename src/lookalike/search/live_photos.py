"""Telling the two halves of a Live Photo: a photo, and a short video of that moment beside it."""

from datetime import datetime

import numpy as np

from lookalike.images.miniatures import correlations
from lookalike.results import Entry
from lookalike.vectors.corpus import Corpus

# The video lasts about three seconds, at up to 60 frames a second.
MOST_SECONDS, MOST_FRAMES = 5, 240
# Cameras reuse names, so the two must also have one time, or tiny images that correlate this well.
LEAST_CORRELATION = 0.7


def photo_of(item: int, entry: Entry, corpus: Corpus) -> Entry | None:
    """The photo to which this frame's video belongs, if the corpus has it."""
    if entry.time is None or not (namesakes := corpus.namesakes(entry.path)):
        return None
    frames = corpus.frames_of(item)
    (metadata,) = corpus.metadata(np.array([item]))
    if metadata.frames > MOST_FRAMES or (frames[-1].time or 0) > MOST_SECONDS:
        return None
    for photo, other in namesakes:
        planes = corpus.tiny_images(np.array([photo, *(each.item for each in frames)]))
        is_alike = correlations(planes[:1], planes[1:]).max() > LEAST_CORRELATION
        if other.time is None and (is_alike or _are_simultaneous(entry.taken, other.taken)):
            return other
    return None


def _are_simultaneous(first: str | None, second: str | None) -> bool:
    if not first or not second:
        return False
    gap = datetime.fromisoformat(first) - datetime.fromisoformat(second)
    return abs(gap.total_seconds()) <= MOST_SECONDS
