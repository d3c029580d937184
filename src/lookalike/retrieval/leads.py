"""The shortlist for `locate`: which images are worth aligning with a picture."""

from dataclasses import dataclass

import numpy as np

from lookalike.arrays import Pixels, places_in_group
from lookalike.descriptors.description import Features
from lookalike.search.corpus import Corpus
from lookalike.search.images import ImageFinder
from lookalike.search.regions import RegionFinder
from lookalike.search.windows import SQUARES, WHOLE

LEADS = 100


@dataclass(frozen=True)
class Lead:
    content: int
    likeness: float
    turns: int
    """How many quarter turns made the picture look most like this image."""
    is_crop: bool
    """Whether the image looks like a part of the picture, rather than the other way round."""


def shortlist(versions: list[tuple[Pixels, int]], corpus: Corpus) -> list[Lead]:
    """Leads for some versions of a picture, each given with its quarter turns. The likest first."""
    regions, images = RegionFinder.of(corpus), ImageFinder.of(corpus)
    described = [
        corpus.describer.features(np.rot90(pixels, turns).copy()) for pixels, turns in versions
    ]
    leaves = Features.join([leaves for _, leaves in described])
    wholes = regions.space.embed(WHOLE.features(leaves))
    found = regions.near(wholes, LEADS, 2 * LEADS)

    vectors = images.space.embed(Features.join([features for features, _ in described]))
    views = images.shortlister.nearest(vectors, LEADS)
    features, _ = corpus.windows(views, WHOLE)
    as_crops = regions.space.embed(features) @ regions.space.embed(SQUARES.features(leaves)).T
    as_crops = as_crops.reshape(len(views), len(versions), len(SQUARES)).max(axis=2)

    likeness = np.concatenate([found.cosines.max(axis=1), as_crops])
    contents = np.concatenate([found.contents, corpus.contents_of(views)])
    order = np.argsort(-likeness.max(axis=1))
    return [
        Lead(
            int(contents[row]),
            float(likeness[row].max()),
            versions[likeness[row].argmax()][1],
            row >= len(found.contents),
        )
        for row in order[places_in_group(contents[order]) == 0].tolist()
    ]
