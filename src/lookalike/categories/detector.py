"""The model of a category taught with boxes: an anchor-free detector on the stored leaves.

As in FCOS (Tian et al., 2019), every leaf predicts whether it lies on an instance, and that
instance's box. The boxes are regressed, so they are not tied to the grid. Both heads are kernel
ridge regressions on landmarks (the Nyström method), so no image is decoded or described again.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from lookalike.arrays import Array, chunks, unit
from lookalike.descriptors.features import GRID, LEAVES
from lookalike.vectors.scaling import gaussian_kernel

# A leaf is described with its four neighbours, each in so many principal components and with this
# weight. More weight places large boxes better, and needs more labels.
CONTEXT_COMPONENTS, CONTEXT_WEIGHT = 48, 0.3
# There are so many landmarks for each leaf on an instance, within limits. Time grows with them.
LANDMARKS_PER_LEAF, LANDMARKS = 4, (200, 1000)
# More of any follows the labels more closely, or for a ridge less closely.
GAMMA, SCORE_RIDGE, BOX_RIDGE = 0.5, 0.1, 0.2
# A leaf learns an instance's box if it holds this much of it, relative to the leaf that holds most.
ON_INSTANCE = 0.25
# The thresholds among which held-out images choose.
THRESHOLDS = np.linspace(0.15, 0.5, 15)
FOLDS, CHUNK = 4, 4096
# Proposals that overlap by the first IoU are averaged, and by the second are one instance.
VOTING_IOU, SAME_IOU = 0.5, 0.2
# A box with this share of its area in a better one, or the reverse, is the same instance too.
# So is one whose centre lies in a better one.
SAME_COVER = 0.5

_STEPS = np.arange(GRID) / GRID
_CORNERS = np.column_stack([np.tile(_STEPS, GRID), np.repeat(_STEPS, GRID)])
_CELLS = np.hstack([_CORNERS, _CORNERS + 1 / GRID])
_CENTRES = _CORNERS + 0.5 / GRID


@dataclass(frozen=True)
class TrainingView:
    """Boxes here are rows of left, top, right and bottom, as shares of the view."""

    leaves: Array
    """Shape ``(16, values)``, scaled and centred."""
    right: Array
    wrong: Array
    weight: float
    """How sure it is that a leaf outside every box shows no instance, from 0 to 1."""
    image: int
    """Views of one image are held out together."""


@dataclass(frozen=True, eq=False)
class Detector:
    axes: Array
    landmarks: Array
    weights: Array
    """Shape ``(landmarks, 5)``: the score, the centre's offset, and the logarithms of the size."""
    usual_box: Array
    threshold: Array

    @property
    def direction(self) -> Array:
        """Among windows, the one in which scores rise fastest."""
        return unit(self.weights[:, 0] @ self.landmarks[:, : len(self.axes)])

    def propose(self, leaves: Array) -> tuple[Array, Array]:
        """Each leaf's score, shape ``(views, 16)``, and its box. Instances reach the score 0.5."""
        outputs = _kernel(_in_context(leaves, self.axes), self.landmarks) @ self.weights
        outputs = outputs.reshape(len(leaves), LEAVES, 5)
        shapes = outputs[..., 1:] + self.usual_box
        centres, halves = _CENTRES + shapes[..., :2], np.exp(shapes[..., 2:]) / 2
        edges = np.concatenate([centres - halves, centres + halves], axis=2).clip(0, 1)
        odds = (outputs[..., 0].clip(0) / self.threshold) ** 3
        return odds / (1 + odds), edges


def fit_detector(views: Sequence[TrainingView]) -> Detector:
    leaves = np.stack([view.leaves for view in views])
    some = unit(leaves[:: 1 + len(leaves) // 256]).reshape(-1, leaves.shape[2])
    axes = np.linalg.eigh(some.T @ some)[1][:, -CONTEXT_COMPONENTS:]
    targets, shapes, weights = map(np.concatenate, zip(*map(_targets, views), strict=True))
    rows, on_instance = _in_context(leaves, axes), targets > ON_INSTANCE

    # Weighted sampling without replacement, in which instances have as much weight as the rest.
    chances = np.where(on_instance, weights.sum() / on_instance.sum(), weights)
    keys = np.random.default_rng(0).exponential(size=len(rows)) / chances.clip(1e-9)
    landmarks = rows[
        np.argsort(keys)[: np.clip(LANDMARKS_PER_LEAF * on_instance.sum(), *LANDMARKS)]
    ]
    gram = _kernel(landmarks, landmarks).astype(float) + 1e-3 * np.eye(len(landmarks))
    kernel = np.concatenate([_kernel(part, landmarks) for part in chunks(rows, CHUNK)])

    def moments(chosen: Array, values: Array, sureness: Array) -> tuple[Array, Array]:
        products, sums = np.zeros_like(gram), np.zeros((len(gram), values.shape[1]))
        for some in chunks(np.flatnonzero(chosen), CHUNK):
            roots = np.sqrt(sureness[some, None], dtype=float)
            scaled = kernel[some] * roots
            products += scaled.T @ scaled
            sums += scaled.T @ (values[some] * roots)
        return products, sums

    images = np.array([view.image for view in views])
    has_instance = np.isin(images, [view.image for view in views if len(view.right)])
    folds = np.zeros(len(views), int)
    for side in has_instance, ~has_instance:
        folds[side] = np.unique(images[side], return_inverse=True)[1] % FOLDS
    folds = folds.repeat(LEAVES)
    parts = [moments(folds == fold, targets[:, None], weights) for fold in range(FOLDS)]
    system, wanted = SCORE_RIDGE * gram + sum(a for a, _ in parts), sum(b for _, b in parts)
    held_out = np.zeros(len(rows))
    for fold, (a, b) in enumerate(parts):
        held_out[folds == fold] = (
            kernel[folds == fold] @ np.linalg.solve(system - a, wanted - b)[:, 0]
        )
    threshold = _best_threshold(
        held_out[targets == 1], held_out[targets == 0], weights[targets == 0]
    )

    usual = shapes[on_instance].mean(axis=0)
    products, offsets = moments(on_instance, shapes - usual, targets**2)
    heads = np.linalg.solve(system, wanted), np.linalg.solve(products + BOX_RIDGE * gram, offsets)
    return Detector(axes, landmarks, np.hstack(heads).astype(np.float32), usual, threshold)


def merge_proposals(scores: Array, edges: Array, least: float) -> Iterator[tuple[float, Array]]:
    """One image's instances, the surest first, by box voting and non-maximum suppression."""
    boxes, areas = np.zeros((0, 4)), _areas(edges)
    for row in np.argsort(-scores, kind="stable")[: np.count_nonzero(scores >= least)]:
        shared = _shared(edges[row], edges)
        votes = (scores + 1e-6) * (shared >= VOTING_IOU * (areas + areas[row] - shared))
        box = votes @ edges / votes.sum()
        shared, own, others = _shared(box, boxes), _areas(box), _areas(boxes)
        limit = np.minimum(SAME_IOU * (own + others - shared), SAME_COVER * np.minimum(own, others))
        centre = (box[:2] + box[2:]) / 2
        holds_centre = ((boxes[:, :2] < centre) & (centre < boxes[:, 2:])).all(axis=1)
        if (shared < limit).all() and not holds_centre.any():
            boxes = np.vstack([boxes, box])
            yield float(scores[row]), box


def _best_threshold(peaks: Array, background: Array, weights: Array) -> Array:
    """The one with the best F1, between instances' central leaves and leaves outside all boxes."""
    found = (peaks >= THRESHOLDS[:, None]).sum(axis=1)
    false = (background >= THRESHOLDS[:, None]) @ weights**0.5
    f1 = found / (found + false + len(peaks))
    # With too few images for any instance to be found from the others, the lowest one serves.
    return np.array(np.median(THRESHOLDS[f1 >= 0.97 * f1.max()]) if f1.any() else THRESHOLDS[0])


def _targets(view: TrainingView) -> tuple[Array, Array, Array]:
    """For each leaf: how much it is on an instance, that instance's box, and its weight."""
    right, wrong = (_shared(boxes[:, None], _CELLS) for boxes in (view.right, view.wrong))
    right, wrong = (each / each.max(axis=1, keepdims=True).clip(1e-12) for each in (right, wrong))
    targets, shapes = right.max(axis=0, initial=0), np.zeros((LEAVES, 4))
    if len(right):
        start, end = np.hsplit(view.right[right.argmax(axis=0)], 2)
        shapes = np.hstack([(start + end) / 2 - _CENTRES, np.log(end - start)])
    is_marked = np.maximum(targets, wrong.max(axis=0, initial=0)) > ON_INSTANCE
    return targets, shapes, np.where(is_marked, 1, view.weight)


def _in_context(leaves: Array, axes: Array) -> Array:
    """A unit vector for each leaf, with the leaves above, below, left and right of it."""
    grid = unit(leaves).reshape(len(leaves), GRID, GRID, leaves.shape[2])
    around = np.pad(CONTEXT_WEIGHT * grid @ axes, ((0, 0), (1, 1), (1, 1), (0, 0)), mode="edge")
    sides = around[:, :-2, 1:-1], around[:, 2:, 1:-1], around[:, 1:-1, :-2], around[:, 1:-1, 2:]
    joined = np.concatenate([grid, *sides], axis=3)
    return unit(joined.reshape(-1, joined.shape[3]))


def _kernel(first: Array, second: Array) -> Array:
    return gaussian_kernel(first, second, GAMMA)


def _shared(first: Array, second: Array) -> Array:
    start = np.maximum(first[..., :2], second[..., :2])
    return (np.minimum(first[..., 2:], second[..., 2:]) - start).clip(0).prod(axis=-1)


def _areas(edges: Array) -> Array:
    return (edges[..., 2:] - edges[..., :2]).prod(axis=-1)
