"""A collection's categories, kept in step with its labels."""

import os
import threading
from contextlib import suppress
from pathlib import Path

from lookalike.categories.classifier import Classifier
from lookalike.categories.trained import Categories, signature
from lookalike.errors import LookalikeError
from lookalike.search.examples import Example, stored_example
from lookalike.store.labels import LabelStore, StoredLabel
from lookalike.vectors.corpus import Corpus

# A search by category uses at most this many of its right labels, and as many wrong ones.
MOST_EXAMPLES = 100


class CategoryStore:
    def __init__(self, labels: LabelStore, file: Path) -> None:
        self.labels, self._file, self._lock = labels, file, threading.Lock()
        self._latest: tuple[tuple[object, ...], Categories] | None = None

    def usable_labels(self, corpus: Corpus) -> list[StoredLabel]:
        return [label for label in self.labels.all() if corpus.whole.has(label.view)]

    def train(self, corpus: Corpus, *, kernel: str, by: str) -> Categories:
        """Train, and remember the result along with its kernel and descriptors."""
        categories = Categories.train(self.usable_labels(corpus), corpus, kernel=kernel, by=by)
        if os.access(self._file.parent, os.W_OK):
            categories.save(self._file)
        return categories

    def current(self, corpus: Corpus, by: str | None = None) -> Categories:
        """The categories as `train` last made them, trained again if the labels have changed."""
        with self._lock:
            inputs = self.labels.state(), corpus.state, by
            if self._latest is None or self._latest[0] != (inputs, self._saved_at()):
                categories = self._load_or_train(corpus, by)
                self._latest = (inputs, self._saved_at()), categories
            return self._latest[1]

    def _saved_at(self) -> int | None:
        return self._file.stat().st_mtime_ns if self._file.exists() else None

    def _load_or_train(self, corpus: Corpus, by: str | None) -> Categories:
        saved = None
        with suppress(LookalikeError):
            saved = Categories.load(self._file)
        last = saved.classifiers[0] if saved else None
        kernel, usual = (last.kernel.name, last.by) if last else ("gaussian", "all")
        labels = self.usable_labels(corpus)
        if by and by != usual:
            return Categories.train(labels, corpus, kernel=kernel, by=by)
        if saved and saved.source == signature(labels, corpus):
            return saved
        return self.train(corpus, kernel=kernel, by=usual)

    def for_retrieval(self, corpus: Corpus, by: str) -> Classifier:
        classifier = self.current(corpus, None if by == "all" else by).classifiers[0]
        if classifier.regions or len(classifier.names) < 2:
            raise LookalikeError(
                "--method svm classifies the query, so it needs two or more categories of whole "
                "images. For a single category, use --category."
            )
        return classifier

    def examples(self, name: str, corpus: Corpus) -> tuple[list[Example], list[Example]]:
        """A category's right examples, and its wrong ones, filled up with other categories'."""
        name, labels = (
            self.labels.existing(name),
            sorted(self.usable_labels(corpus), key=lambda label: label.item),
        )
        right = [label for label in labels if label.category == name and label.positive]
        if not right:
            raise LookalikeError(f"{name!r} has no right examples in this collection.")
        members, has_boxes = {label.view for label in right}, any(label.box for label in right)
        overlapping = {
            label.category for label in labels if label.positive and label.view in members
        }
        wrong = [label for label in labels if label.category == name and not label.positive]
        wrong += [
            label
            for label in labels
            if label.positive and label.category not in overlapping and bool(label.box) == has_boxes
        ]
        like, unlike = (
            [stored_example(label.view, label.box, corpus) for label in side[:MOST_EXAMPLES]]
            for side in (right, wrong)
        )
        return like, unlike
