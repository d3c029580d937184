"""Running queries as `search` would, and scoring them."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from itertools import product
from pathlib import Path

import numpy as np

from lookalike.arrays import Array
from lookalike.categories.classifier import Classifier
from lookalike.categories.evidence import gather_evidence
from lookalike.errors import UsageError, require_count
from lookalike.evaluation import metrics
from lookalike.evaluation.ground_truth import GroundTruth
from lookalike.evaluation.results import FIGURES, Evaluation, Result
from lookalike.progress import OnProgress, reported
from lookalike.search import tree_search
from lookalike.search.examples import stored_example
from lookalike.search.methods import check_choices, rank, suggest
from lookalike.search.query import Query
from lookalike.store.labels import StoredLabel
from lookalike.vectors.added import with_named
from lookalike.vectors.corpus import Corpus

# Every query ranks the whole collection, so a large one is queried with a sample.
MOST_QUERIES = 2000
TIMED_QUERIES, FEEDBACK_QUERIES = 30, 60
ROUNDS, MARKS = 3, 10


@dataclass(frozen=True)
class Trial:
    """One method on one split: the images that are searched, and what was learnt from the rest."""

    truth: GroundTruth
    corpus: Corpus
    queries: Array
    method: str
    by: str
    classifier: Callable[[], Classifier]

    @cached_property
    def class_of(self) -> Array:
        """By item."""
        table = np.full(self.truth.items.max() + 1, -1)
        table[self.truth.items] = self.truth.classes
        return table

    def query(self, item: int, top: int) -> Query:
        return Query(
            [stored_example(item, None, self.corpus)],
            by=self.by,
            method=self.method,
            top=top,
            classes=self.classifier,
        )

    def measure(self, item: int) -> tuple[list[float], Array, int]:
        """One query's `FIGURES`, its precision curve, and the class that it was given."""
        query = self.query(item, len(self.corpus))
        ranked = rank(query, self.corpus).items
        classes = self.class_of[ranked[ranked != item]]
        relevant = classes == self.class_of[item]
        given = classes[0]
        if self.method == "svm":
            given = self.classifier().decide(query.like[0].features).argmax()
        figures = [
            metrics.average_precision(relevant),
            metrics.precision_at(relevant, 20),
            metrics.precision_at(relevant, 50),
            metrics.recall_at(relevant, 50),
            metrics.precision_at(np.append(True, relevant), 50),
            float(given == self.class_of[item]),
        ]
        return figures, metrics.precision_curve(relevant), int(given)

    def cost(self) -> tuple[float, float | None]:
        """Seconds for a query's best 50, and the share of comparisons that the QUIP-tree saves."""
        queries = [self.query(item, 50) for item in self.queries[:TIMED_QUERIES].tolist()]
        start = time.perf_counter()
        for query in queries:
            rank(query, self.corpus)
        seconds = (time.perf_counter() - start) / len(queries)
        if self.method != "quiptree":
            return seconds, None
        answers = (tree_search.answer(query, self.corpus)[0] for query in queries)
        return seconds, float(np.mean([answer.saved for answer in answers]))

    def feedback(self, item: int, asked_from: Array) -> list[float]:
        """Average precision before and after each round of marks.

        Every method asks from the same items, and is scored on all the others. ``auto`` is shown
        the images that it asks about, and ``nearest`` (Rocchio) its best hits.
        """
        query, precisions = self.query(item, len(self.corpus)), []
        for number in range(ROUNDS + 1):
            ranking = rank(query, self.corpus)
            may_ask = np.isin(ranking.items, asked_from)
            relevant = self.class_of[ranking.items[~may_ask]] == self.class_of[item]
            precisions.append(metrics.average_precision(relevant))
            if number == ROUNDS:
                break
            marked = [example.item for example in query.like + query.unlike]
            asked = ranking[may_ask & ~np.isin(ranking.items, marked)]
            if self.method == "auto":
                asked = suggest(query, asked, MARKS, self.corpus)
            for other in asked.items[:MARKS].tolist():
                side = query.like if self.class_of[other] == self.class_of[item] else query.unlike
                side.append(stored_example(other, None, self.corpus))
        return precisions


def evaluate(
    corpus: Corpus,
    known: list[StoredLabel],
    *,
    methods: Sequence[str],
    by: Sequence[str],
    kernel: str,
    splits: int,
    seed: int,
    feedback: bool,
    report: Path | None,
    progress: OnProgress,
) -> Evaluation:
    """With ``svm`` among the methods, all are scored on the same held-out halves."""
    require_count("splits", splits)
    require_count("seed", seed, 0)
    if not methods or not by:
        raise UsageError("Give at least one method, and one value of by.")
    for aspect, method in product(by, methods):
        check_choices(aspect, method)
        with_named(corpus, aspect).selection(aspect)
    truth = GroundTruth.of([label for label in known if corpus.has(label.view)])
    masks = [none := np.zeros(len(truth.items), bool)]
    if "svm" in methods:
        truth = truth.splittable(corpus)
        masks, none = truth.splits(splits, seed), np.zeros(len(truth.items), bool)

    def trial(training: Array, method: str, aspect: str) -> Trial:
        labels = [label for label, chosen in zip(truth.labels, training, strict=True) if chosen]
        named = with_named(corpus, aspect)
        classifier = cache(partial(_train_svm, labels, named, kernel, aspect))
        held_out = truth.items[~training]
        queries = np.random.default_rng(seed).permutation(held_out)[:MOST_QUERIES]
        return Trial(
            truth, with_named(corpus.only(held_out), aspect), queries, method, aspect, classifier
        )

    evaluation = Evaluation()
    evaluation.left_out = truth.left_out
    for aspect in dict.fromkeys(by):
        for method in dict.fromkeys(methods):
            result = _summarise(truth, (trial(mask, method, aspect) for mask in masks), progress)
            if feedback and method in ("auto", "nearest"):
                every, half = trial(none, method, aspect), truth.items[truth.splits(1, seed)[0]]
                queries = every.queries[np.isin(every.queries, half)][:FEEDBACK_QUERIES]
                rounds = [every.feedback(item, half) for item in queries.tolist()]
                result = replace(result, ap_by_round=np.mean(rounds, axis=0).tolist())
            evaluation[f"{method}/{aspect}" if len(set(by)) > 1 else method] = result
    if report:
        from lookalike.evaluation.report import write_report  # It imports matplotlib.

        write_report(evaluation, report)
    return evaluation


def _train_svm(labels: list[StoredLabel], corpus: Corpus, kernel: str, by: str) -> Classifier:
    from lookalike.categories.training import train  # It imports scikit-learn.

    evidence = gather_evidence(labels, {}, len(corpus.whole))
    return train(list(evidence.values()), corpus, kernel=kernel, by=by)


def _summarise(truth: GroundTruth, trials: Iterable[Trial], progress: OnProgress) -> Result:
    true, costs = [], []
    figures: list[Array] = []
    curves: list[Array] = []
    given: list[int] = []
    for trial in trials:
        stage = f"Measuring {trial.method}, split {len(figures) + 1}"
        queries = reported(trial.queries.tolist(), stage, len(trial.queries), progress)
        rows, split_curves, classes = zip(*map(trial.measure, queries), strict=True)
        figures.append(np.array(rows))
        curves += split_curves
        given += classes
        true += trial.class_of[trial.queries].tolist()
        costs.append(trial.cost())
    by_split = np.array([rows.mean(axis=0) for rows in figures])
    every, of_class = np.concatenate(figures), np.array(true)
    confusion = np.zeros((len(truth.names),) * 2, int)
    np.add.at(confusion, (true, given), 1)
    seconds, saved = zip(*costs, strict=True)

    def named(values: Array) -> dict[str, float]:
        return dict(zip(FIGURES, values.tolist(), strict=True))

    return Result(
        **named(by_split.mean(axis=0)),  # type: ignore[arg-type]
        spread=named(by_split.std(axis=0)),
        queries=len(every),
        splits=len(figures),
        seconds_per_query=float(np.mean(seconds)),
        per_class={
            name: named(every[of_class == c].mean(axis=0)) if c in true else {}
            for c, name in enumerate(truth.names)
        },
        confusion=confusion.tolist(),
        precision_by_recall=np.mean(curves, axis=0).tolist(),
        comparisons_saved=None if saved[0] is None else float(np.mean(saved)),
    )
