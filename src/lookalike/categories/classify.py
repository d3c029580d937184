"""Applying trained categories to a corpus."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from lookalike.arrays import Array, chunks
from lookalike.categories.classifier import Classifier
from lookalike.categories.detector import SAME_IOU, Detector, merge_proposals
from lookalike.categories.evidence import Evidence
from lookalike.categories.fitting import Category, places
from lookalike.categories.linear import LinearModel
from lookalike.categories.trained import Categories
from lookalike.images.box import Box
from lookalike.progress import OnProgress, Progress, ignore
from lookalike.results import Membership
from lookalike.vectors.added import with_named
from lookalike.vectors.corpus import Corpus
from lookalike.vectors.spaces import project_leaves
from lookalike.vectors.windows import RECTANGLES

CHUNK_ROWS, CHUNK_VIEWS = 4096, 256
FITS, EXCLUDED = 0.5, -1
# Proposals down to this score vote on a box, though they are no instances themselves.
VOTING = 0.125
# The score 1 is for the user's own boxes.
BELOW_LABELS = 0.9999


@dataclass(frozen=True)
class Findings:
    """What one category makes of a corpus."""

    name: str
    scores: Array
    """Each item's best, in the corpus's order."""
    instances: dict[int, list[tuple[float, Box]]] = field(default_factory=dict)
    """By place in that order, the surest first."""

    def overrule(self, evidence: Evidence, corpus: Corpus) -> None:
        """The user's own labels decide their images and boxes."""
        for label in sorted(evidence.labels, key=lambda label: (bool(label.box), label.positive)):
            if not corpus.has(label.view):
                continue
            row = int(places(corpus)[label.view])
            found = self.instances.pop(row, [])
            if label.box and evidence.has_boxes:
                kept = [e for e in found if e[0] == 1 or e[1].iou(label.box) < SAME_IOU]
                found = [(1.0, label.box)] * label.positive + kept
                if found or evidence.verdicts.get(label.view) is not True:
                    self.scores[row] = max((score for score, _ in found), default=EXCLUDED)
            elif label.positive or not label.box:
                self.scores[row], found = (1, found) if label.positive else (EXCLUDED, [])
            if found:
                self.instances[row] = found


def classify(
    categories: Categories,
    corpus: Corpus,
    *,
    evidence: Mapping[str, Evidence],
    only: str | None,
    min_score: float,
    progress: OnProgress,
) -> list[Membership]:
    """For each file in order of path, the categories that fit, each by its best frame.

    With ``only``, that category's members, the surest first.
    """
    if only is not None:
        only = (categories := categories.only(only)).name(only)
    corpus = categories.fitted(corpus)
    findings = [e for e in find(categories, corpus, min_score, progress) if only in (None, e.name)]
    for each in findings:
        if each.name in evidence:
            each.overrule(evidence[each.name], corpus)
    scores = np.column_stack([each.scores for each in findings]).astype(float).round(4)
    fitting = defaultdict(list)
    for row, column in np.argwhere(scores >= min_score).tolist():
        fitting[row].append((scores.item(row, column), column))
    highest, row_of, found = scores.max(axis=1).clip(0).tolist(), places(corpus).tolist(), []
    for frames in corpus.frames_by_file():
        if len(frames) == 1 and (row := row_of[frames[0][0]]) not in fitting:  # Most files.
            found += [] if only else [Membership.of(frames[0][1], highest[row])]
            continue
        rows = {row_of[item]: entry for item, entry in frames}
        own = sorted((-score, c, row) for row in rows for score, c in fitting.get(row, ()))
        seen = set()
        for negated, column, row in own:
            if column not in seen:
                seen.add(column)
                instances: Sequence[tuple[float, Box | None]]
                instances = findings[column].instances.get(row) or [(-negated, None)]
                name = findings[column].name
                found += [Membership.of(rows[row], score, box, name) for score, box in instances]
        if not own and only is None:
            row = max(rows, key=highest.__getitem__)
            found.append(Membership.of(rows[row], highest[row]))
    return sorted(found, key=lambda row: -row.score) if only else found


def category_scores(category: Category, corpus: Corpus) -> Array:
    """Each item's, whatever its label."""
    corpus = with_named(corpus, category.by)
    return next(find(Categories.of(corpus, "", models=[category]), corpus, FITS, ignore)).scores


def find(
    categories: Categories, corpus: Corpus, least: float, progress: OnProgress
) -> Iterator[Findings]:
    """Instances are listed down to the score ``least``."""
    # Categories that were learnt in an untiled index know nothing of tiles.
    views = corpus.views if categories.tile else corpus.items
    by_scaler = defaultdict(list)
    for each in categories.models:
        if isinstance(each.model, LinearModel):
            by_scaler[each.by, each.scaler.mean.tobytes()].append((each, each.model))
        else:
            yield detect(each, views, corpus, least, progress)
    for group in by_scaler.values():
        weights = np.column_stack([model.weights for _, model in group])
        joined = LinearModel(weights, np.array([model.bias for _, model in group]))
        scaler, parts = group[0][0].scaler, chunks(corpus.items, CHUNK_ROWS)
        table = np.concatenate([joined.score(scaler.embed(corpus.features(p))) for p in parts])
        yield from map(Findings, (each.name for each, _ in group), table.T, strict=True)
    for classifier in categories.classifiers:
        if classifier.regions:
            yield from _best_windows(classifier, views, corpus, progress)
        else:
            parts = chunks(corpus.items, CHUNK_ROWS)
            table = np.concatenate([classifier.scores(corpus.features(part)) for part in parts])
            yield from map(Findings, classifier.names, table.T, strict=True)


def detect(
    category: Category,
    views: Array,
    corpus: Corpus,
    least: float,
    progress: OnProgress = ignore,
    most: int | None = None,
) -> Findings:
    """The instances in these views. An image's proposals are merged into at ``most`` so many."""
    assert isinstance(category.model, Detector)
    findings = Findings(category.name, np.zeros(len(corpus), np.float32))
    proposals = defaultdict(list)
    for start in range(0, len(views), CHUNK_VIEWS):
        progress(Progress(f"Finding {category.name}", start, len(views)))
        some = views[start : start + CHUNK_VIEWS]
        scores, edges = category.model.propose(project_leaves(category.scaler, corpus.leaves(some)))
        frames, rows = corpus.boxes(some)[:, None], places(corpus)[corpus.items_of(some)]
        edges = np.tile(frames[..., :2], 2) + edges * np.tile(frames[..., 2:], 2)
        np.maximum.at(findings.scores, rows, scores.max(axis=1))
        for view in np.flatnonzero(scores.max(axis=1) >= least):
            voting = scores[view] >= min(least, VOTING)
            proposals[int(rows[view])].append((scores[view, voting], edges[view, voting]))
    for row, parts in proposals.items():
        scores, edges = map(np.concatenate, zip(*parts, strict=True))
        merged = islice(merge_proposals(scores, edges, least), most)
        findings.instances[row] = [
            (min(round(s, 4), BELOW_LABELS), Box.from_edges(*e.tolist())) for s, e in merged
        ]
    return findings


def _best_windows(
    classifier: Classifier, views: Array, corpus: Corpus, progress: OnProgress
) -> list[Findings]:
    """A file of format 1 holds an SVM on windows, which gives one box for each image."""
    findings = [Findings(name, np.zeros(len(corpus), np.float32)) for name in classifier.names]
    step = CHUNK_ROWS // len(RECTANGLES)
    for start in range(0, len(views), step):
        progress(Progress("Classifying regions", start, len(views)))
        some = views[start : start + step]
        table = classifier.scores(RECTANGLES.features(corpus.leaves(some)))
        windows = RECTANGLES.boxes(corpus.boxes(some)).reshape(len(some), -1, 4)
        rows = places(corpus)[corpus.items_of(some)].tolist()
        for each, column in zip(findings, table.T, strict=True):
            for row, scores, boxes in zip(
                rows, column.reshape(len(some), -1), windows, strict=True
            ):
                if (score := float(scores.max())) > each.scores[row]:
                    each.scores[row] = score
                    each.instances[row] = [(round(score, 4), Box(*boxes[scores.argmax()].tolist()))]
    return findings
