"""Turning what the user points at into an example, from the index where it knows the image."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from lookalike.arrays import Array, Pixels
from lookalike.descriptors.features import LEAVES, Features
from lookalike.images.box import Box
from lookalike.images.miniatures import from_jpeg, to_jpeg
from lookalike.search.given_vector import is_vector, read_vector
from lookalike.search.references import Image, Reference, Region
from lookalike.vectors.corpus import Corpus
from lookalike.vectors.windows import RECTANGLES, WHOLE, overlaps

# A stored window stands for a region if they overlap this much. Otherwise the region is described
# afresh, which fits the box better and takes a decode and a network pass.
GOOD_OVERLAP = 0.3
# A fresh region is described with this much of its surroundings, relative to its own size, because
# the stored windows that it will be compared with were described with theirs.
CONTEXT = 0.5


@dataclass(frozen=True)
class Example:
    """An image or a region of one, described."""

    features: Features
    """One row, of the whole image."""
    leaves: Callable[[], Features]
    size: tuple[int, int]
    item: int = 0
    """0 if the image is not in the index."""
    box: Box | None = None
    region: Features | None = None
    cells: int = LEAVES
    """How many leaves the region covers."""
    thumbnail: Callable[[], Pixels] | None = None
    """What added descriptors describe."""
    vector: Array | None = None
    """What the user gave in place of an image. Then it has no features."""

    @property
    def window(self) -> Features:
        """One row, of the region, or of the whole image seen as a region."""
        return self.region or WHOLE.features(self.leaves())


def example_of(image: Image, corpus: Corpus) -> Example:
    if is_vector(image):
        return Example(Features({}), partial(Features, {}), (0, 0), vector=read_vector(image))
    reference = Reference.to(image)
    if corpus.whole.has(item := reference.exact_item(corpus)):
        return stored_example(item, reference.box, corpus)
    picture = reference.picture(corpus)
    features, leaves = corpus.describer.features(picture.pixels)
    whole = Example(features, lambda: leaves, (picture.width, picture.height))
    whole = replace(whole, thumbnail=lambda: from_jpeg(to_jpeg(picture.pixels)))
    if not reference.box:
        return whole
    return _narrowed(whole, reference, leaves, np.array([picture.box]), corpus)


def stored_example(item: int, box: Box | None, corpus: Corpus) -> Example:
    view = np.array([item])
    size = tuple(corpus.boxes(view)[0, 2:].tolist())
    whole = Example(corpus.features(view), partial(corpus.leaves, view), size, item)
    entries = partial(corpus.whole.entries_of, view)
    whole = replace(whole, thumbnail=lambda: corpus.miniature(entries()[item][0]).pixels)
    if not box:
        return whole
    views, (entry, *_) = (
        corpus.views_under(item, box.inside(*size)),
        corpus.whole.entries_of(view)[item],
    )
    return _narrowed(
        whole, Reference.to(Region(entry, box)), corpus.leaves(views), corpus.boxes(views), corpus
    )


def _narrowed(
    whole: Example, reference: Reference, leaves: Features, views: Array, corpus: Corpus
) -> Example:
    """The example for a box: the window of these views that fits it, or else a fresh one."""
    assert reference.box
    box = reference.box.inside(*whole.size)
    fit = overlaps(RECTANGLES.boxes(views), box)
    cells = int(RECTANGLES.sizes[fit.argmax() % len(RECTANGLES)])
    if fit.max() < GOOD_OVERLAP:
        around = box.widened(CONTEXT).inside(*whole.size)
        leaves = corpus.describer.features(reference.crop(corpus, around).reduced().pixels)[1]
        fit = overlaps(RECTANGLES.boxes(np.array([around])), box)
    view, window = divmod(int(fit.argmax()), len(RECTANGLES))
    return replace(
        whole, region=RECTANGLES.features(leaves[[view]])[[window]], box=box, cells=cells
    )
