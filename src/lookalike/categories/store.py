"""A collection's categories, kept in step with its labels and its images."""

import json
import threading
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from numbers import Real
from pathlib import Path

import numpy as np
from blake3 import blake3

from lookalike.arrays import Array
from lookalike.categories import quality, spot_check
from lookalike.categories.classifier import KERNELS, Classifier
from lookalike.categories.classify import category_scores, classify
from lookalike.categories.evidence import Evidence, gather_evidence
from lookalike.categories.fitting import Category, fit_category, places
from lookalike.categories.spot_check import Stratum
from lookalike.categories.trained import Categories
from lookalike.descriptors.describer import Describer
from lookalike.descriptors.names import terms
from lookalike.errors import LookalikeError, UsageError, require_choice, require_count
from lookalike.progress import OnProgress, reported
from lookalike.results import Memberships, Quality
from lookalike.search.query import Ranking
from lookalike.store.labels import LabelStore, StoredLabel
from lookalike.system import is_writable, make_folder, replacing
from lookalike.vectors.added import with_named
from lookalike.vectors.corpus import Corpus, per_corpus

# Raise it whenever the same labels would give another model, so that no stored one is used.
EDITION = 1
# With fewer marks, a stratum of a large collection would get none.
LEAST_CHECKED = 20


@dataclass(frozen=True)
class SpotCheck:
    source: str
    """The signature of the model that it measures."""
    strata: list[Stratum]

    @property
    def items(self) -> list[int]:
        return [item for stratum in self.strata for item in stratum.drawn]


@dataclass(frozen=True)
class Settings:
    """What `train` was last told, and each category's latest spot check."""

    by: str = "all"
    kernel: str = "gaussian"
    checks: dict[str, SpotCheck] = field(default_factory=dict)


class CategoryStore:
    def __init__(self, labels: LabelStore, folder: Path) -> None:
        self.labels, self._folder, self._lock = labels, folder, threading.RLock()
        self._evidence: tuple[object, dict[str, Evidence]] = None, {}
        self._loaded: dict[Path, Categories] = {}

    def evidence(self, corpus: Corpus) -> dict[str, Evidence]:
        """By category. A spot check holds its marks out for as long as it fits the model."""
        with self._lock:
            settings = self.settings()
            if self._evidence[0] != (inputs := (self.labels.state(), corpus.state, settings)):
                drawn = {name: frozenset(check.items) for name, check in settings.checks.items()}
                found = gather_evidence(self._usable(corpus), drawn, len(corpus.whole))
                for name, check in settings.checks.items():
                    if name in found and check.source != _source(found[name], corpus, settings.by):
                        others = {other: items for other, items in drawn.items() if other != name}
                        labels = [label for each in found.values() for label in each.labels]
                        found[name] = gather_evidence(labels, others, len(corpus.whole))[name]
                self._evidence = inputs, found
            return self._evidence[1]

    def evidence_for(self, name: str, corpus: Corpus) -> Evidence:
        name = self.labels.existing(name)
        return self.evidence(corpus).get(name) or Evidence(name, [])

    def category(self, evidence: Evidence, corpus: Corpus, by: str = "all") -> Category:
        """Learnt again only if something that it depends on has changed."""
        if evidence.need:
            raise LookalikeError(evidence.need)
        corpus = with_named(corpus, by := self.aspect(by))
        file = corpus.derived / "categories" / blake3(f"{by} {evidence.name}".encode()).hexdigest(8)
        with self._lock:
            source = _source(evidence, corpus, by)
            if not (saved := self._load(file, source)):
                saved = Categories.of(corpus, source, models=[fit_category(evidence, corpus, by)])
                self._keep(saved, file)
        return replace(saved.models[0], quality=self._quality(evidence, saved.models[0].quality))

    def classify(
        self,
        corpus: Corpus,
        *,
        using: Path | None,
        only: str | None,
        min_score: float,
        progress: OnProgress,
    ) -> Memberships:
        """By this collection's categories and labels, or by an exported file alone."""
        if not isinstance(min_score, Real) or not 0 <= min_score <= 1:
            raise UsageError(f"min_score must be a number from 0 to 1; got {min_score!r}.")
        if using:
            taught = Categories.load(using)
        else:
            corpus = with_named(corpus, self.settings().by)
            ready = self._ready(corpus, only)
            learnt = reported(ready, "Learning categories", len(ready), progress)
            taught = Categories.of(corpus, "", models=[self.category(e, corpus) for e in learnt])
        evidence = {} if using else self.evidence(corpus)
        found = classify(
            taught, corpus, evidence=evidence, only=only, min_score=min_score, progress=progress
        )
        needs = [each.need for each in evidence.values() if each.need and only is None]
        return Memberships(found, corpus.miniature, needs)

    def qualities(self, corpus: Corpus) -> list[Quality]:
        """Only a category whose labels could measure it has to be learnt for this."""
        return [
            self.category(each, corpus).quality
            if each.is_exhaustive and not each.need
            else self._quality(each, quality.unmeasured(each))
            for each in self._all(corpus)
        ]

    def train(
        self, corpus: Corpus, *, kernel: str | None, by: str, export: Path | None
    ) -> list[Quality]:
        """With a ``kernel``, the paper's SVM takes the place of the models of whole images."""
        (corpus := with_named(corpus, by)).selection(by)
        if kernel is not None:
            require_choice("kernel", kernel, KERNELS)
        with self._lock:
            self._save(replace(self.settings(), by=by, kernel=kernel or "gaussian"))
            ready = self._ready(corpus, None)
            by_svm = [each for each in ready if kernel and not (each.has_boxes or each.need)]
            models = [self.category(each, corpus) for each in ready if each not in by_svm]
            svm = [self._svm(corpus, by)] if by_svm else []
        trained = Categories.of(corpus, "", models=models, classifiers=svm)
        if export:
            trained.export(export)
        figures = {each.category: each for each in trained.qualities}
        return [figures.get(each.name) or quality.unmeasured(each) for each in self._all(corpus)]

    def for_retrieval(self, corpus: Corpus, by: str) -> Classifier:
        if sum(not (each.need or each.has_boxes) for each in self._all(corpus)) < 2:
            raise LookalikeError(
                "--method svm classifies the query, so it needs two or more categories of whole "
                "images, with two right examples each. For a single category, use --category."
            )
        return self._svm(corpus, self.aspect(by))

    def spot_check(
        self, name: str, corpus: Corpus, *, count: int, seed: int | None, again: bool
    ) -> Ranking:
        """The images of the category's spot check that have no label yet, in no order."""
        require_count("count", count, LEAST_CHECKED)
        require_count("seed", 0 if seed is None else seed, 0)
        corpus = corpus.whole
        with self._lock:
            name, settings = self.labels.existing(name), self.settings()
            if is_new := again or not self.evidence_for(name, corpus).held_out:
                checks = {other: each for other, each in settings.checks.items() if other != name}
                self._save(settings := replace(settings, checks=checks))
            evidence = self.evidence_for(name, corpus)
            scores = category_scores(self.category(evidence, corpus), corpus)
            if is_new:
                strata = _draw(evidence, scores, corpus, count, seed)
                settings.checks[name] = SpotCheck(_source(evidence, corpus, settings.by), strata)
                self._save(settings)
        left = [item for item in settings.checks[name].items if item not in evidence.verdicts]
        items = corpus.in_order(np.array(left, int))
        return Ranking(items, scores[places(corpus)[items]])

    def aspect(self, by: str) -> str:
        """The default of ``by`` stands for the one that `train` was last given."""
        return self.settings().by if by == "all" else by

    def settings(self) -> Settings:
        """An index of format 1 has them in its trained SVM."""
        with suppress(OSError, ValueError, KeyError, TypeError):
            saved = json.loads((self._folder / "categories.json").read_bytes())
            checks = {
                name: SpotCheck(check["source"], [Stratum(**each) for each in check["strata"]])
                for name, check in saved["checks"].items()
            }
            return Settings(saved["by"], saved["kernel"], checks)
        if (old := self._load(self._folder / "categories.npz")) and old.classifiers:
            return Settings(old.classifiers[0].by, old.classifiers[0].kernel.name)
        return Settings()

    def _save(self, settings: Settings) -> None:
        if settings != self.settings():
            with replacing(self._folder / "categories.json") as scratch:
                scratch.write_text(json.dumps(asdict(settings)), "utf-8")

    def _all(self, corpus: Corpus) -> list[Evidence]:
        if not (found := self.evidence(corpus)):
            raise LookalikeError(
                "There are no labels on images in this collection. Add some with: "
                "lookalike label FOLDER CATEGORY IMAGE..., or lookalike label FOLDER --from-folders"
            )
        return list(found.values())

    def _ready(self, corpus: Corpus, only: str | None) -> list[Evidence]:
        """That category, or those with enough labels. If none has, the first will say why."""
        every = self._all(corpus) if only is None else [self.evidence_for(only, corpus)]
        return [each for each in every if not each.need] or every

    def _usable(self, corpus: Corpus) -> list[StoredLabel]:
        return [label for label in self.labels.all() if corpus.whole.has(label.view)]

    def _quality(self, evidence: Evidence, learnt: Quality) -> Quality:
        if evidence.held_out and (check := self.settings().checks.get(evidence.name)):
            return quality.spot_checked(evidence, check.strata)
        return learnt

    def _svm(self, corpus: Corpus, by: str) -> Classifier:
        kernel, corpus = self.settings().kernel, with_named(corpus, by)
        own = [each for each in self._all(corpus) if not (each.need or each.has_boxes)]
        source = repr([(e.name, _source(e, corpus, by), kernel) for e in own])
        file, source = (
            corpus.derived / "categories" / f"svm-{by}",
            blake3(source.encode()).hexdigest(),
        )
        with self._lock:
            if not (saved := self._load(file, source)):
                from lookalike.categories.training import train  # It imports scikit-learn.

                classifier = train(own, corpus, kernel=kernel, by=by)
                self._keep(saved := Categories.of(corpus, source, classifiers=[classifier]), file)
        return saved.classifiers[0]

    def _load(self, file: Path, source: str | None = None) -> Categories | None:
        for from_disk in False, True:
            if from_disk:
                with suppress(LookalikeError):
                    self._loaded[file] = Categories.load(file)
            if (saved := self._loaded.get(file)) and source in (None, saved.source):
                return saved
        return None

    def _keep(self, categories: Categories, file: Path) -> None:
        self._loaded[file] = categories
        if is_writable(self._folder):
            make_folder(file.parent)
            categories.save(file)


def _draw(
    evidence: Evidence, scores: Array, corpus: Corpus, count: int, seed: int | None
) -> list[Stratum]:
    is_open = ~np.isin(corpus.items, [label.view for label in evidence.labels])
    if not len(items := corpus.items[is_open]):
        raise LookalikeError(f"Every image has a label for {evidence.name!r}: none can be drawn.")
    strata = spot_check.draw(scores[is_open], count, np.random.default_rng(seed))
    return [replace(stratum, drawn=items[stratum.drawn].tolist()) for stratum in strata]


def _source(evidence: Evidence, corpus: Corpus, by: str) -> str:
    return evidence.signature(EDITION, by, _fingerprint(corpus.whole, by))


@per_corpus
def _fingerprint(corpus: Corpus, by: str) -> object:
    """Changes with the pictures and their descriptions, and not when a file is renamed."""
    views = blake3(corpus.views.tobytes()).hexdigest(16)
    added = [card.id for card in corpus.added if card.name in terms(by)]
    return views, corpus.derived.name, Describer(corpus.describer.model).ids + added, corpus.tile
