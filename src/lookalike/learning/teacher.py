"""A collection's categories, kept in step with its labels."""

import threading
from contextlib import suppress

from lookalike.errors import LookalikeError
from lookalike.learning import category_file
from lookalike.learning.categories import Categories, signature
from lookalike.learning.classifier import Classifier
from lookalike.search.corpus import Corpus
from lookalike.search.examples import stored_example
from lookalike.search.query import Example
from lookalike.store.index import Index
from lookalike.store.labels import Label

# A search by category uses at most this many of its right labels, and as many wrong ones.
MOST_EXAMPLES = 100


class Teacher:
    def __init__(self, index: Index) -> None:
        self._index = index
        self._file = index.folder / "categories.npz"
        self._lock = threading.Lock()
        self._latest: tuple[tuple[object, ...], Categories] | None = None

    def usable_labels(self, corpus: Corpus) -> list[Label]:
        return corpus.whole.described(self._index.labels.all(corpus.catalog))

    def train(self, corpus: Corpus, *, kernel: str, by: str) -> Categories:
        """Train, and remember the result along with its kernel and descriptors."""
        categories = Categories.train(self.usable_labels(corpus), corpus, kernel=kernel, by=by)
        self._file.unlink(missing_ok=True)
        category_file.save(categories, self._file)
        return categories

    def current(self, corpus: Corpus, by: str | None = None) -> Categories:
        """The categories as `train` last made them, trained again if the labels have changed."""
        with self._lock:
            inputs = self._index.labels.state(), corpus.file.generation, by
            if self._latest is None or self._latest[0] != (inputs, self._saved_at()):
                categories = self._load_or_train(corpus, by)
                self._latest = (inputs, self._saved_at()), categories
            return self._latest[1]

    def _saved_at(self) -> int | None:
        return self._file.stat().st_mtime_ns if self._file.exists() else None

    def _load_or_train(self, corpus: Corpus, by: str | None) -> Categories:
        saved = None
        with suppress(LookalikeError):
            saved = category_file.load(self._file)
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

    def examples(self, category: str, corpus: Corpus) -> tuple[list[Example], list[Example]]:
        """A category's right examples, and its wrong ones, filled up with other categories'."""
        labels = sorted(self.usable_labels(corpus), key=lambda label: label.digest)
        right = [label for label in labels if label.category == category and label.positive]
        if not right:
            raise LookalikeError(f"{category!r} has no right examples in this collection.")
        members = {label.id for label in right}
        overlapping = {label.category for label in labels if label.positive and label.id in members}
        wrong = [label for label in labels if label.category == category and not label.positive]
        has_boxes = any(label.box for label in right)
        wrong += [
            label
            for label in labels
            if label.positive and label.category not in overlapping and bool(label.box) == has_boxes
        ]
        entries = corpus.catalog.entries_of({label.id or 0 for label in labels}, None)
        like, unlike = (
            [
                stored_example(entries[label.id or 0][0], label.box, corpus)
                for label in side[:MOST_EXAMPLES]
            ]
            for side in (right, wrong)
        )
        return like, unlike
