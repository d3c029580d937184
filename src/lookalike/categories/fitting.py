"""Learning one category from its evidence and the unlabelled collection."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from lookalike.arrays import Array, unit
from lookalike.categories import quality
from lookalike.categories.detector import Detector, TrainingView, fit_detector
from lookalike.categories.evidence import Evidence
from lookalike.categories.linear import (
    FARTHER,
    NEAREST,
    THINNING,
    LinearModel,
    cross_validate,
    fit_linear,
    graph_nodes,
)
from lookalike.descriptors.features import Features
from lookalike.images.box import Box
from lookalike.results import Quality
from lookalike.store.labels import StoredLabel
from lookalike.vectors.corpus import Corpus, per_corpus
from lookalike.vectors.scaling import FeatureScaler
from lookalike.vectors.spaces import (
    image_index,
    image_sample,
    image_scaler,
    project_leaves,
    window_scaler,
)
from lookalike.vectors.windows import overlaps

# Two categories overlap if most labels of one have a label of the other among this many nearest.
NEIGHBOURS, MOSTLY, COMPARED_LABELS = 5, 0.6, 100
# A sample of up to this many images is read whole. In a larger one FAISS finds the nearest.
SCANNED_SAMPLE = 30_000

# How sure it is that a leaf shows no instance: outside the boxes of an image that has some, in an
# image of a rival category, and in an arbitrary one. The last is for each boxed image, to a limit.
UNBOXED, RIVAL, ARBITRARY, MOST_ARBITRARY = 1.0, 0.5, 0.002, 0.02
RIVAL_VIEWS, ARBITRARY_VIEWS, EMPTY_TILES = 300, 128, 8
# A view teaches a box if it holds this share of it, and the box this share of the view's side.
VISIBLE, LEAST_SIDE = 0.5, 1 / 12


@dataclass(frozen=True, eq=False)
class Category:
    """It holds its own scaling, so it judges alike in any collection."""

    quality: Quality
    by: str
    scaler: FeatureScaler
    model: LinearModel | Detector

    @property
    def name(self) -> str:
        return self.quality.category


def fit_category(
    evidence: Evidence, corpus: Corpus, by: str, outside: tuple[Array, Array] | None = None
) -> Category:
    """``outside`` holds the vectors of right and wrong examples that are not in the collection."""
    corpus = corpus.whole
    right = image_vectors(corpus, by, evidence.right)
    rivals = [
        items
        for items in evidence.rivals
        if evidence.is_exhaustive
        or not _overlap(right, image_vectors(corpus, by, items[:COMPARED_LABELS]))
    ]
    others = np.concatenate([evidence.wrong, *rivals])
    others = corpus.in_order(np.setdiff1d(others, evidence.right))
    if evidence.has_boxes:
        scaler = window_scaler(corpus, by)
        detector = fit_detector(list(_training_views(evidence, others, corpus, scaler)))
        return Category(quality.unmeasured(evidence), by, scaler, detector)

    wrong, unrelated = image_vectors(corpus, by, others), _unrelated(corpus, by)
    if outside:
        right, wrong = np.concatenate([right, outside[0]]), np.concatenate([wrong, outside[1]])
    if evidence.is_exhaustive and min(len(right), len(wrong)) >= quality.LEAST_TO_MEASURE:
        model, *accepted = cross_validate(right, wrong, unrelated)
        figures = quality.cross_validated(evidence, *accepted)
    else:
        labelled = np.append(evidence.right, others)
        samples = _unlabelled_samples(unit(right.mean(axis=0)), labelled, corpus, by)
        model, figures = fit_linear(right, wrong, unrelated, samples), quality.unmeasured(evidence)
    return Category(figures, by, image_scaler(corpus, by), model)


def image_vectors(corpus: Corpus, by: str, items: Array) -> Array:
    index = image_index(corpus.whole, by)
    return index.scanned[1][places(corpus.whole)[items]] if index.is_exact else index.vectors(items)


@per_corpus
def places(corpus: Corpus) -> Array:
    """By item, its place among the corpus's items."""
    table = np.zeros(corpus.items.max(initial=0) + 1, np.int32)
    table[corpus.items] = np.arange(len(corpus))
    return table


def _overlap(first: Array, second: Array) -> bool:
    """Whether two categories' labels lie among each other, as with synonyms or a subset."""
    count = min(len(first), len(second))
    vectors = np.concatenate([first[:count], second[:count]])
    nearest = np.argsort(-(vectors @ vectors.T))[:, 1 : NEIGHBOURS + 1] < count
    return bool(max((~nearest[:count]).any(1).mean(), nearest[count:].any(1).mean()) > MOSTLY)


@per_corpus
def _unrelated(corpus: Corpus, by: str) -> Array:
    """The mean vector of images whose embeddings are random. Without a model, the origin."""
    scaler, sample = image_scaler(corpus, by), image_sample(corpus)
    random, arrays = np.random.default_rng(0), sample[np.arange(256) % len(sample)].arrays
    neural = {span.descriptor for span in scaler.selection if span.group.is_neural}
    arrays |= {name: random.standard_normal(arrays[name].shape) for name in sorted(neural)}
    return scaler.embed(Features(arrays)).mean(axis=0) * bool(neural)


def _unlabelled_samples(
    direction: Array, labelled: Array, corpus: Corpus, by: str
) -> Iterator[Array]:
    """The graph's nodes, from ever thinner random samples of the unlabelled images."""
    index, sample = image_index(corpus, by), corpus.items[~np.isin(corpus.items, labelled)]
    while len(sample):
        if index.is_exact or len(sample) <= SCANNED_SAMPLE:
            vectors = image_vectors(corpus, by, sample)
        else:
            wanted = (NEAREST + len(labelled)) * (len(corpus) // len(sample))
            near = index.nearest(direction[None], wanted)
            near = near[np.isin(near, sample, kind="table")][:NEAREST]
            vectors = index.vectors(np.union1d(near, sample[:FARTHER]))
        yield vectors[graph_nodes(vectors @ direction)]
        sample = sample[: len(sample) // THINNING * (len(sample) > NEAREST + FARTHER)]


def _training_views(
    evidence: Evidence, others: Array, corpus: Corpus, scaler: FeatureScaler
) -> Iterator[TrainingView]:
    """The views of the labelled images, and some of the rivals' and of arbitrary ones."""
    by_item = defaultdict(list)
    for label in sorted(evidence.training, key=lambda label: label.key):
        by_item[label.view].append(label)
    for number, labels in enumerate(by_item.values()):
        yield from _labelled_views(labels, number, corpus, scaler)

    unlabelled = corpus.views[~np.isin(corpus.items_of(corpus.views), list(by_item))]
    of_rivals = unlabelled[np.isin(corpus.items_of(unlabelled), others)][:RIVAL_VIEWS]
    arbitrary = min(ARBITRARY * len(evidence.right), MOST_ARBITRARY)
    number, none = len(by_item), np.zeros((0, 4))
    for views, weight in (of_rivals, RIVAL), (unlabelled[:ARBITRARY_VIEWS], arbitrary):
        for leaves in project_leaves(scaler, corpus.leaves(views)):
            yield TrainingView(leaves, none, none, weight, number := number + 1)


def _labelled_views(
    labels: list[StoredLabel], number: int, corpus: Corpus, scaler: FeatureScaler
) -> Iterator[TrainingView]:
    """One image's views that show a box well, and some that show none."""
    boxed = [label for label in labels if label.box]
    is_right = np.array([label.positive for label in boxed], bool)
    whole = next((label.positive for label in labels if not label.box), None)
    weight = UNBOXED if is_right.any() else 1 if whole is False else 0 if whole else MOST_ARBITRARY

    views = corpus.views_under(labels[0].view, Box(0, 0, *labels[0].size))
    frames = corpus.boxes(views)
    boxes = np.array([label.box for label in boxed], float).reshape(-1, 4)
    origin, size = frames[:, None, :2], frames[:, None, 2:]
    start, end = (boxes[:, :2] - origin) / size, (boxes[:, :2] + boxes[:, 2:] - origin) / size
    edges = np.concatenate([start, end], axis=2).clip(0, 1)
    visible = (edges[..., 2:] - edges[..., :2]).prod(axis=2) / (end - start).prod(axis=2)
    is_large = (end - start).max(axis=2, initial=0) >= LEAST_SIDE
    teaches = (visible >= VISIBLE) & is_large
    for column, label in enumerate(boxed):  # Every box is taught, by the view that fits it best.
        assert label.box
        teaches[overlaps(frames, label.box).argmax(), column] = True
    is_empty = ~(teaches | ((visible > 0) & is_large)).any(axis=1)
    empty = np.flatnonzero(is_empty) if weight else np.zeros(0, int)
    empty = empty[:: 1 + len(empty) // (EMPTY_TILES + 1)]
    rows = np.union1d(np.flatnonzero(teaches.any(axis=1)), empty)
    for row, leaves in zip(rows, project_leaves(scaler, corpus.leaves(views[rows])), strict=True):
        right, wrong = (edges[row, teaches[row] & side] for side in (is_right, ~is_right))
        yield TrainingView(leaves, right, wrong, weight, number)
