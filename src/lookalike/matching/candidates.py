"""The shortlist for `locate`: which images are worth aligning with a picture."""

from dataclasses import dataclass

import numpy as np

from lookalike.arrays import Pixels, places_in_group, unit
from lookalike.descriptors.features import Features
from lookalike.search.regions import score_views
from lookalike.vectors.corpus import Corpus
from lookalike.vectors.spaces import image_index, image_scaler, window_scaler
from lookalike.vectors.windows import SQUARES, WHOLE

CANDIDATES = 100


@dataclass(frozen=True)
class Candidate:
    item: int
    similarity: float
    turns: int
    """How many quarter turns made the picture look most like this image."""
    is_crop: bool
    """Whether the image looks like a part of the picture, rather than the other way round."""


def shortlist(versions: list[tuple[Pixels, int]], corpus: Corpus) -> list[Candidate]:
    """For some versions of a picture, each given with its quarter turns. The best come first."""
    project = window_scaler(corpus, "all").project
    described = [
        corpus.describer.features(np.rot90(pixels, turns).copy()) for pixels, turns in versions
    ]
    leaves = Features.join([leaves for _, leaves in described])
    wholes = unit(project(WHOLE.features(leaves)))
    found = score_views(corpus, "all", wholes, CANDIDATES, 2 * CANDIDATES)

    vectors = image_scaler(corpus.whole, "all").embed(
        Features.join([features for features, _ in described])
    )
    views = image_index(corpus, "all").nearest(vectors, CANDIDATES)
    features = WHOLE.features(corpus.leaves(views))
    as_crops = unit(project(features)) @ unit(project(SQUARES.features(leaves))).T
    as_crops = as_crops.reshape(len(views), len(versions), len(SQUARES)).max(axis=2)

    similarity = np.concatenate([found.cosines.max(axis=1), as_crops])
    items = np.concatenate([found.items, views])
    order = np.argsort(-similarity.max(axis=1))
    return [
        Candidate(
            int(items[row]),
            float(similarity[row].max()),
            versions[similarity[row].argmax()][1],
            row >= len(found.items),
        )
        for row in order[places_in_group(items[order]) == 0].tolist()
    ]
