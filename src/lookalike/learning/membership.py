"""Applying trained categories to a corpus."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from lookalike.arrays import Array, chunks
from lookalike.descriptors.description import Features
from lookalike.images.box import Box
from lookalike.learning.categories import Categories
from lookalike.learning.classifier import Classifier
from lookalike.progress import OnProgress, Progress
from lookalike.search.corpus import Corpus
from lookalike.search.windows import RECTANGLES
from lookalike.store.labels import existing_name
from lookalike.store.records import Entry, Scope

CHUNK_ROWS = 4096
FITS = 0.5


@dataclass(frozen=True, slots=True)
class Membership:
    """An image and a category that fits it, or None with the best score if none does."""

    path: Path
    category: str | None
    score: float
    box: Box | None
    entry: Entry = field(repr=False)

    def as_json(self) -> dict[str, Any]:
        return {
            "path": str(self.path),
            "category": self.category,
            "score": self.score,
            "box": self.box,
        }


def classify(
    categories: Categories, corpus: Corpus, scope: Scope | None, progress: OnProgress
) -> list[Membership]:
    """For each file in order of path, the categories that fit, the best first."""
    categories.check_fits(corpus)
    tables: list[Array] = []
    columns: list[tuple[str, Array | None]] = []
    for classifier in categories.classifiers:
        if classifier.regions:
            table, places = _best_windows(classifier, corpus, progress)
            columns += zip(classifier.names, places.swapaxes(0, 1), strict=True)
        else:
            table = over_images(classifier.scores, corpus, corpus.images)
            columns += [(name, None) for name in classifier.names]
        tables.append(table)
    scores = np.hstack(tables).astype(float).round(4)
    row_of = {content: row for row, content in enumerate(corpus.contents.tolist())}
    found = []
    for entry in corpus.catalog.entries(scope):
        if (row := row_of.get(entry.id)) is None:
            continue
        own = scores[row].tolist()
        fitting = sorted((-score, column) for column, score in enumerate(own) if score >= FITS)
        for _, column in fitting:
            name, boxes = columns[column]
            box = None if boxes is None else Box(*boxes[row].tolist())
            found.append(Membership(entry.path, name, own[column], box, entry))
        if not fitting:
            found.append(Membership(entry.path, None, max(own), None, entry))
    return found


def members(
    name: str, categories: Categories, corpus: Corpus, scope: Scope | None, progress: OnProgress
) -> list[Membership]:
    """One category's, the surest first."""
    name = existing_name(name, [quality.category for quality in categories.qualities])
    rows = classify(categories, corpus, scope, progress)
    return sorted((row for row in rows if row.category == name), key=lambda row: -row.score)


def over_images(judge: Callable[[Features], Array], corpus: Corpus, views: Array) -> Array:
    """``judge`` applied to the views' features, a chunk at a time."""
    return np.concatenate([judge(corpus.file.read(some)) for some in chunks(views, CHUNK_ROWS)])


def _best_windows(
    classifier: Classifier, corpus: Corpus, progress: OnProgress
) -> tuple[Array, Array]:
    count, step = len(classifier.names), CHUNK_ROWS // len(RECTANGLES)
    scores = np.zeros((len(corpus), count), np.float32)
    boxes = np.zeros((len(corpus), count, 4), np.int64)
    row_of = {content: row for row, content in enumerate(corpus.contents.tolist())}
    for start in range(0, len(corpus.views), step):
        progress(Progress("Classifying regions", start, len(corpus.views)))
        views = corpus.views[start : start + step]
        features, window_boxes = corpus.windows(views)
        found = classifier.scores(features).reshape(len(views), len(RECTANGLES), count)
        for number, content in enumerate(corpus.contents_of(views).tolist()):
            row, windows = row_of[content], found[number].argmax(axis=0)
            better = found[number].max(axis=0) > scores[row]
            scores[row, better] = found[number].max(axis=0)[better]
            boxes[row, better] = window_boxes[number * len(RECTANGLES) + windows[better]]
    return scores, boxes
