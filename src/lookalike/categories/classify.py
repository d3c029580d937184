"""Applying trained categories to a corpus."""

import numpy as np

from lookalike.arrays import Array, chunks
from lookalike.categories.classifier import Classifier
from lookalike.categories.trained import Categories
from lookalike.images.box import Box
from lookalike.progress import OnProgress, Progress
from lookalike.results import Entry, Membership
from lookalike.store.labels import existing_name
from lookalike.vectors.corpus import Corpus
from lookalike.vectors.windows import RECTANGLES

CHUNK_ROWS = 4096
FITS = 0.5


def classify(
    categories: Categories, corpus: Corpus, only: str | None, progress: OnProgress
) -> list[Membership]:
    """For each file in order of path, the categories that fit, each by its best frame.

    With ``only``, that category's members, the surest first.
    """
    categories.check_fits(corpus)
    names = [quality.category for quality in categories.qualities]
    only = None if only is None else existing_name(only, names)
    tables, boxes = [], list[Array | None]()
    for classifier in categories.classifiers:
        if classifier.regions:
            table, places = _best_windows(classifier, corpus, progress)
            boxes += list(places.swapaxes(0, 1))
        else:
            parts = chunks(corpus.items, CHUNK_ROWS)
            table = np.concatenate([classifier.scores(corpus.features(part)) for part in parts])
            boxes += [None] * len(classifier.names)
        tables.append(table)
    scores, row_of = np.hstack(tables).astype(float).round(4), _rows(corpus)
    found = []
    for frames in corpus.frames_by_file():
        best: dict[int, tuple[float, int, Entry]] = {}
        for item, entry in frames:
            for column, score in enumerate(scores[row_of[item]].tolist()):
                if column not in best or score > best[column][0]:
                    best[column] = score, item, entry
        ranked = sorted(best.items(), key=lambda each: -each[1][0])
        for column, (score, item, entry) in ranked:
            if score >= FITS:
                box = None if (own := boxes[column]) is None else Box(*own[row_of[item]].tolist())
                found.append(Membership.of(entry, score, box, names[column]))
        if (top := ranked[0][1])[0] < FITS:
            found.append(Membership.of(top[2], top[0]))
    if only:
        return sorted((row for row in found if row.category == only), key=lambda row: -row.score)
    return found


def _rows(corpus: Corpus) -> Array:
    """By item, its place in the corpus."""
    rows = np.zeros(corpus.items.max(initial=0) + 1, np.int32)
    rows[corpus.items] = np.arange(len(corpus))
    return rows


def _best_windows(
    classifier: Classifier, corpus: Corpus, progress: OnProgress
) -> tuple[Array, Array]:
    """Shapes ``(items, categories)`` and ``(items, categories, 4)``."""
    count, step, row_of = len(classifier.names), CHUNK_ROWS // len(RECTANGLES), _rows(corpus)
    scores = np.zeros((len(corpus), count), np.float32)
    boxes = np.zeros((len(corpus), count, 4), np.int64)
    for start in range(0, len(corpus.views), step):
        progress(Progress("Classifying regions", start, len(corpus.views)))
        views = corpus.views[start : start + step]
        found = classifier.scores(RECTANGLES.features(corpus.leaves(views))).reshape(
            len(views), -1, count
        )
        windows = RECTANGLES.boxes(corpus.boxes(views)).reshape(len(views), -1, 4)
        for row, own, places in zip(row_of[corpus.items_of(views)], found, windows, strict=True):
            better = own.max(axis=0) > scores[row]
            scores[row, better] = own.max(axis=0)[better]
            boxes[row, better] = places[own.argmax(axis=0)[better]]
    return scores, boxes
