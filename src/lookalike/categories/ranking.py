"""Searching by a category, with the model that `classify` uses."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from lookalike.arrays import Array, best, sigmoid, unit
from lookalike.categories.classify import detect
from lookalike.categories.detector import Detector
from lookalike.categories.evidence import Evidence
from lookalike.categories.fitting import Category, fit_category, image_vectors
from lookalike.categories.linear import STEEPNESS, LinearModel
from lookalike.categories.store import CategoryStore
from lookalike.errors import LookalikeError
from lookalike.search import methods
from lookalike.search.examples import Example, stored_example
from lookalike.search.query import Query, Ranking
from lookalike.search.scorers import TEXT_GAIN
from lookalike.search.widening import completed, searchable_by
from lookalike.store.labels import StoredLabel
from lookalike.vectors.added import with_named
from lookalike.vectors.corpus import Corpus
from lookalike.vectors.spaces import IMAGE_SAMPLE, image_index, window_index

# The detector judges this many views at least, which the index of windows proposes.
SHORTLIST = 400
# Words move the decision value, whose margin is 1, as much as they move feedback's.
TEXT_WEIGHT = 2 * TEXT_GAIN


class CategorySearch:
    """The query's own examples count as further labels, for this search alone."""

    def __init__(self, store: CategoryStore, name: str, query: Query, corpus: Corpus) -> None:
        if query.method == "auto":
            query = replace(query, by=store.aspect(query.by))
        # Adding words changes no category, so its examples are compared without them as well.
        query, corpus = replace(query, may_use_words=False), with_named(corpus, query.by)
        self._store, self._query, self._corpus = store, query, corpus
        self._saved = store.evidence_for(name, corpus)
        self._evidence = _with_examples(self._saved, query, corpus)
        if not any(self._evidence.verdicts.values()) and not query.like:
            raise LookalikeError(f"{self._saved.name!r} has no right examples in this collection.")

    def rank(self) -> Ranking:
        """Right labels come first, with the score 1, and images labelled wrong are left out."""
        query, corpus, evidence = self._query, self._corpus, self._evidence
        if not self._uses_model:
            return methods.rank(self._as_examples(), corpus)
        methods.check(replace(query, like=[stored_example(evidence.right[0], None, corpus)]))
        if evidence is self._saved and all(e.item for e in query.like + query.unlike):
            category = self._store.category(evidence, corpus, query.by)
        else:
            like, unlike = (
                [completed(e, corpus) for e in side if not e.item]
                for side in (query.like, query.unlike)
            )
            outside = methods.example_vectors(Query(like, unlike, by=query.by), corpus)[:2]
            category = fit_category(evidence, corpus, query.by, outside)
        if isinstance(category.model, Detector):
            return self._by_boxes(category, category.model)
        return self._by_images(category, category.model)

    def suggest(self) -> Ranking:
        """The unlabelled images whose labels would help most."""
        if not self._uses_model:
            query = self._as_examples()
            return methods.suggest(
                query, methods.rank(query, self._corpus), query.top, self._corpus
            )
        ranking, labelled = self.rank(), [label.view for label in self._evidence.labels]
        ranking = ranking[~np.isin(ranking.items, labelled)]
        marked = image_index(self._corpus.whole, self._query.by).vectors(np.unique(labelled))
        return methods.most_uncertain(
            ranking, marked, self._query.top, self._corpus, self._query.by
        )

    @property
    def _uses_model(self) -> bool:
        """Otherwise the labels serve as examples: for other methods, or while they are too few."""
        query, evidence = self._query, self._evidence
        if query.method != "auto" or evidence.need or not len(self._corpus):
            return False
        if evidence.has_boxes:
            return query.text is None and all(each.item for each in query.like + query.unlike)
        return not query.wants_regions

    def _as_examples(self) -> Query:
        like, unlike = (
            [
                stored_example(label.view, label.box, self._corpus)
                for label in self._saved.labels
                if label.positive == side
            ]
            for side in (True, False)
        )
        query = self._query
        return replace(query, like=query.like + like, unlike=query.unlike + unlike)

    def _by_images(self, category: Category, model: LinearModel) -> Ranking:
        corpus, verdicts, text = self._corpus, self._evidence.verdicts, self._query.text
        index, weights, bias = image_index(corpus, category.by), model.weights, model.bias
        if index.is_exact:
            items, vectors = index.scanned
        else:  # The sample reaches the boundary of a class that is larger than the shortlist.
            count = max(methods.RESCORED, 2 * self._query.top) + len(verdicts)
            items = np.union1d(
                index.nearest(unit(weights)[None], count), corpus.items[:IMAGE_SAMPLE]
            )
            vectors = index.vectors(items)
        decisions = vectors @ weights + bias
        if text is not None:
            items, decisions = self._with_text(text, items, category, model)
        ranked = Ranking(items, sigmoid(STEEPNESS * decisions))[best(decisions, len(items))]
        ranked = ranked[~np.isin(ranked.items, list(verdicts))]
        first = np.array([item for item, is_right in verdicts.items() if is_right])
        first = first[corpus.has(first)]
        return Ranking(
            np.append(first, ranked.items), np.append(np.ones(len(first)), ranked.scores)
        )

    def _with_text(
        self, text: str, items: Array, category: Category, model: LinearModel
    ) -> tuple[Array, Array]:
        """Those of the items that have words, with the words' own best, and their decision values.

        The words count relative to the right images, which keep their scores on average.
        """
        corpus, by = searchable_by(text, self._corpus), self._query.by
        words, index = methods.text_vector(text, corpus, by), image_index(corpus, by)
        if not index.is_exact:
            items = np.union1d(items, index.nearest(words[None], methods.RESCORED, every_list=True))
        items, right = items[corpus.has(items)], self._evidence.right
        fit, right = index.vectors(items) @ words, right[corpus.whole.has(right)]
        usual = (index.vectors(right) @ words).mean() if len(right) else fit.max()
        decisions = image_vectors(self._corpus, category.by, items) @ model.weights + model.bias
        return items, decisions + TEXT_WEIGHT * (fit - usual)

    def _by_boxes(self, category: Category, model: Detector) -> Ranking:
        corpus, views = self._corpus, self._corpus.views
        count = max(SHORTLIST, 2 * self._query.top) + len(self._evidence.labels)
        if len(views) > 2 * count:
            views = window_index(corpus, category.by).nearest(model.direction[None], count)
        findings = detect(category, views, corpus, 0, most=2)  # The best may be labelled wrong.
        findings.overrule(self._evidence, corpus)
        rows = np.array(list(findings.instances), int)
        boxes: Array = np.array([findings.instances[row][0][1] for row in rows]).reshape(-1, 4)
        order = best(findings.scores[rows], len(rows))
        return Ranking(corpus.items[rows], findings.scores[rows], boxes)[order]


def _with_examples(evidence: Evidence, query: Query, corpus: Corpus) -> Evidence:
    """The same evidence if the indexed examples say nothing new."""

    def label(example: Example, positive: bool) -> StoredLabel:
        (item,) = corpus.identities(np.array([example.item]))
        facts = example.box, positive, Path(), example.size
        return StoredLabel(evidence.name, item, *facts, view=example.item)

    labels = {each.key: each for each in evidence.labels}
    new = [
        label(e, side)
        for side, own in ((True, query.like), (False, query.unlike))
        for e in own
        if e.item
    ]
    if all(each.key in labels and labels[each.key].positive == each.positive for each in new):
        return evidence
    return replace(evidence, labels=[*(labels | {each.key: each for each in new}).values()])
