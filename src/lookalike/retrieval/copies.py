"""Finding pairs of images of which one is a copy or a crop of the other.

Vectors only propose pairs, and use no statistics of the collection. The thumbnails decide.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache

import cv2
import numpy as np

from lookalike.arrays import Array, places_in_group, unit
from lookalike.descriptors.description import LEAVES
from lookalike.images import sketch
from lookalike.images.picture import fitted_size, resize, to_grey
from lookalike.images.thumbnails import from_jpeg
from lookalike.machine import default_workers
from lookalike.retrieval import alignment
from lookalike.retrieval.proposals import Subject, by_sliding
from lookalike.search.blocks import choose_blocks, fixed_scaling, gather
from lookalike.search.corpus import Corpus
from lookalike.search.pairs import near_pairs
from lookalike.search.windows import LEAF_WINDOWS, RECTANGLES

CHUNK = 4096

FREQUENCIES = 8
COPY_NEIGHBOURS, COPY_SIGNATURE, COPY_SKETCH = 8, 0.85, 0.9
# Copies are compared at up to this many pixels: enough to tell two pages of text apart.
COPY_AREA = 288 * 216
# Their detail must agree this well overall and in each of 4x4 parts, and their colours differ by
# at most this many levels. Two frames of a burst must fail, and a JPEG of quality 30 must pass.
COPY_AGREEMENT, COPY_PART_AGREEMENT, COLOUR_GAP = 0.9, 0.7, 8

# A picture's crop is looked for among this many neighbours, of which the likeliest few are aligned.
CROP_NEIGHBOURS, CROP_TRIES, CROP_LIKENESS = 24, 2, 0.75
CROP_AGREEMENT, CROP_INSIDE = 0.85, 0.97
# A crop covers at least this share of its source. Halving it doubles the time.
SMALLEST_CROP = 0.09
PROJECTED = 192


class Pool:
    """The different contents of one or two corpora, by row."""

    def __init__(self, corpora: list[Corpus]) -> None:
        self.corpora = corpora
        self._origins = np.concatenate([np.full(len(c), n) for n, c in enumerate(corpora)])
        self._contents = np.concatenate([corpus.contents for corpus in corpora])
        self._row_of = np.arange(len(self._contents))
        if len(corpora) > 1:
            first: dict[bytes, int] = {}
            digests = (
                c.catalog.fingerprint(content)[0]
                for c in corpora
                for content in c.contents.tolist()
            )
            self._row_of = np.array(
                [first.setdefault(d, row) for row, d in enumerate(digests)], int
            )
        self.rows = np.unique(self._row_of)
        models = {corpus.describer for corpus in corpora}
        self.neural_width = models.pop().neural_width if len(models) == 1 else 0

    def rows_of(self, number: int) -> dict[int, int]:
        """From one corpus's contents to rows."""
        own = self._origins == number
        return dict(zip(self._contents[own].tolist(), self._row_of[own].tolist(), strict=True))

    def collect(self, rows: Array, read: Callable[[Corpus, Array], Array]) -> Array:
        """``read(corpus, contents)`` for these rows, a chunk at a time."""
        result = None
        for number, corpus in enumerate(self.corpora):
            places = np.flatnonzero(self._origins[rows] == number)
            for start in range(0, max(1, len(places)), CHUNK):
                chunk = places[start : start + CHUNK]
                values = read(corpus, self._contents[rows[chunk]])
                if result is None:
                    result = np.empty((len(rows), *values.shape[1:]), values.dtype)
                result[chunk] = values
        assert result is not None
        return result

    def subject(self, row: int) -> Subject | None:
        jpeg = self.corpora[self._origins[row]].catalog.thumbnail(self._contents[row])
        return Subject(from_jpeg(jpeg)) if jpeg else None


def copy_candidates(pool: Pool) -> Array:
    """Pairs of rows whose sketches match in some orientation."""
    planes = pool.collect(
        pool.rows, lambda corpus, contents: sketch.as_planes(corpus.catalog.sketches(contents))
    )
    signatures = np.concatenate(
        [_signatures(planes[s : s + CHUNK]) for s in range(0, len(planes) + 1, CHUNK)]
    )
    first, second = near_pairs(signatures, COPY_NEIGHBOURS, COPY_SIGNATURE)
    codes = np.unique(
        np.minimum(first, second).astype(np.int64) * len(planes) + np.maximum(first, second)
    )
    pairs = np.stack(np.divmod(codes, max(1, len(planes))), axis=1)
    alike = [
        _likeness(planes[pairs[s : s + CHUNK, 0]], planes[pairs[s : s + CHUNK, 1]]).max(axis=0)
        > COPY_SKETCH
        for s in range(0, len(pairs) + 1, CHUNK)
    ]
    return pool.rows[pairs[np.concatenate(alike)]]


def _signatures(planes: Array) -> Array:
    """Sizes of the low DCT terms, which no mirror changes, paired so that no quarter turn does."""
    steps = np.arange(FREQUENCIES)
    basis = np.cos(np.pi * np.outer(steps, np.arange(sketch.SIDE) + 0.5) / sketch.SIDE)
    # Photos are strongest at low frequencies; weighting evens that out.
    sizes = np.abs(basis @ planes @ basis.T) * np.hypot(steps, steps[:, None])
    across, down = np.triu_indices(FREQUENCIES)
    first, second = sizes[:, across, down], sizes[:, down, across]
    values = np.hstack([np.maximum(first, second), np.minimum(first, second)[:, across != down]])
    return unit(values - values.mean(axis=1, keepdims=True))


def _likeness(first: Array, second: Array) -> Array:
    """Shape ``(8, pairs)``: the sketches' correlation, with the first in each orientation."""
    a, b = (
        unit((p - p.mean(axis=(1, 2), keepdims=True)).reshape(-1, sketch.SIDE**2))
        for p in (first, second)
    )
    turned = sketch.orientations(a.T.reshape(sketch.SIDE, sketch.SIDE, len(a)))
    return np.array(
        [np.einsum("in,ni->n", t.reshape(sketch.SIDE**2, -1), b) for t in turned]
    ).reshape(8, len(a))


def find_copies(pool: Pool) -> Iterator[tuple[int, int]]:
    def is_copy(pair: tuple[int, int]) -> bool:
        first, second = map(pool.subject, pair)
        return bool(first and second and _same_picture(first, second))

    return _confirmed(copy_candidates(pool), is_copy)


def _same_picture(first: Subject, second: Subject) -> bool:
    planes = (sketch.as_planes(sketch.sketch(subject.pixels)) for subject in (first, second))
    likeness = _likeness(*planes)[:, 0]
    for orientation in np.flatnonzero(likeness > likeness.max() - 0.02):
        turned = np.ascontiguousarray(sketch.orientations(first.pixels)[orientation])
        size = fitted_size(
            min(turned.shape[1], second.width), min(turned.shape[0], second.height), COPY_AREA
        )
        a, b = resize(turned, *size), resize(second.pixels, *size)
        if _same_colours(a, b) and _same_detail(*(alignment.detail(to_grey(p)) for p in (a, b))):
            return True
    return False


def _same_colours(first: Array, second: Array) -> bool:
    gaps = cv2.absdiff(resize(first, 8, 8), resize(second, 8, 8))
    return bool(gaps.mean() <= COLOUR_GAP and gaps.max() <= 4 * COLOUR_GAP)


def _same_detail(first: Array, second: Array) -> bool:
    if alignment.agreement_of(first, second) < COPY_AGREEMENT:
        return False
    gap, power = (resize(plane, 4, 4) for plane in ((first - second) ** 2, first**2 + second**2))
    return bool((1 - gap / (power + power.mean() / 4 + 1)).min() >= COPY_PART_AGREEMENT)


def crop_candidates(pool: Pool, rows: Array) -> Array:
    """Pairs of rows that look alike as wholes."""
    blocks = choose_blocks("all", pool.neural_width, regions=False)
    typical, gain = fixed_scaling(blocks)
    dimensions = min(len(gain), PROJECTED)
    projection = np.linalg.qr(np.random.default_rng(0).normal(size=(len(gain), dimensions)))[0]

    def read(corpus: Corpus, contents: Array) -> Array:
        values = (gather(corpus.file.read(corpus.images_of(contents)), blocks) - typical) * gain
        return unit(values @ projection.astype(np.float32))

    first, second = near_pairs(pool.collect(rows, read), CROP_NEIGHBOURS, 0.2)
    return rows[np.stack([first, second], axis=1)]


def find_crops(pool: Pool, standing_for: dict[int, int]) -> Iterator[tuple[int, int]]:
    """Pairs of a crop and its source. One row stands for each set of copies."""
    rows = np.array([row for row in pool.rows.tolist() if standing_for.get(row, row) == row], int)
    pairs = crop_candidates(pool, rows)
    step = 8 * CROP_NEIGHBOURS
    likeness = np.concatenate(
        [_window_likeness(pool, pairs[s : s + step]) for s in range(0, len(pairs) + 1, step)]
    )
    order = np.argsort(-likeness)
    order = order[
        (places_in_group(pairs[order, 0]) < CROP_TRIES) & (likeness[order] > CROP_LIKENESS)
    ]
    subject = lru_cache(maxsize=256)(pool.subject)

    def is_crop(pair: tuple[int, int]) -> bool:
        part, scene = map(subject, pair)
        match = (
            part
            and scene
            and alignment.align(part, scene, by_sliding(part, scene, [0], SMALLEST_CROP))
        )
        if (
            not (part and scene and match)
            or match.agreement < CROP_AGREEMENT
            or match.part_inside < CROP_INSIDE
        ):
            return False
        laid, seen, _ = alignment.overlay(part.pixels, scene.pixels, match.placement, match.box)
        return (
            not match.is_smooth
            and match.box.area < 0.97 * scene.box.area
            and _same_colours(laid, seen)
        )

    return _confirmed(pairs[np.sort(order)], is_crop)


def _window_likeness(pool: Pool, pairs: Array) -> Array:
    """How like the first of each pair is to the likest window of the second."""
    blocks = choose_blocks("all", pool.neural_width, regions=True)
    typical, gain = fixed_scaling(blocks)

    def read(corpus: Corpus, contents: Array) -> Array:
        leaves = corpus.leaves(corpus.images_of(contents))[0]
        values = (gather(LEAF_WINDOWS.features(leaves), blocks) - typical) * gain
        return values.reshape(len(contents), LEAVES, len(gain))

    rows, places = np.unique(pairs, return_inverse=True)
    leaves, (parts, scenes) = pool.collect(rows, read), places.reshape(-1, 2).T
    # A window is a sum of leaves, so its products follow from theirs.
    products = np.einsum("nld,nd->nl", leaves[scenes], unit(leaves.mean(axis=1))[parts])
    return (products @ RECTANGLES.pooling.T / RECTANGLES.lengths(leaves)[scenes]).max(axis=1)


def _confirmed(pairs: Array, test: Callable[[tuple[int, int]], bool]) -> Iterator[tuple[int, int]]:
    with ThreadPoolExecutor(default_workers()) as threads:
        for start in range(0, len(pairs), 256):
            batch = [(first, second) for first, second in pairs[start : start + 256].tolist()]
            yield from (
                pair for pair, holds in zip(batch, threads.map(test, batch), strict=True) if holds
            )
