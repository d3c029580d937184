"""The two vector spaces of a corpus: whole images, and windows.

Their statistics come from the whole collection, so a filter changes no score.
"""

from lookalike.arrays import Array, unit
from lookalike.descriptors.cards import Card, safe_id
from lookalike.descriptors.features import LEAVES, Features
from lookalike.descriptors.names import ASPECTS, terms
from lookalike.progress import OnProgress
from lookalike.vectors.added import for_pictures
from lookalike.vectors.corpus import Corpus, per_corpus
from lookalike.vectors.index import AnnConfig, VectorIndex
from lookalike.vectors.scaling import FeatureScaler, whitening
from lookalike.vectors.windows import LEAF_WINDOWS, SQUARES

# The statistics come from this many images, and for windows from this many views.
IMAGE_SAMPLE, WINDOW_SAMPLE = 1024, 256
# The fixed prior counts as this many images, so that a tiny collection cannot distort the space.
PRIOR_IMAGES = 20
# Whitening is damped by this share of the mean variance, and further while there are fewer views
# than the prior's. Less damping finds rare details better, and kinds of object worse.
DAMPING, PRIOR_VIEWS = 0.6, 100
# What FAISS keeps of each vector, at two bits a dimension.
IMAGE_CODES, WINDOW_CODES = 384, 160
# A view is shortlisted by this many of its windows. Fewer make FAISS's index smaller and quicker to
# build, and miss more single leaves.
INDEXED_WINDOWS = 12


@per_corpus
def image_sample(corpus: Corpus) -> Features:
    return corpus.features(corpus.whole.items[:IMAGE_SAMPLE])


@per_corpus
def image_scaler(corpus: Corpus, by: str) -> FeatureScaler:
    """A histogram keeps its prior scale, so that colour has little weight among grey images."""
    selection = corpus.selection(by)
    values = selection.gather(image_sample(corpus.whole))
    return FeatureScaler.fit(
        selection, values, prior=PRIOR_IMAGES, keeps_prior=lambda g: g.is_histogram or g.keeps_scale
    )


@per_corpus
def image_index(corpus: Corpus, by: str) -> VectorIndex:
    if corpus is not corpus.whole:
        return image_index(corpus.whole, by).among(corpus.items)
    scaler, config = (
        image_scaler(corpus, by),
        _ann_config(corpus, "images", by, IMAGE_CODES),
    )
    return VectorIndex(
        corpus.items,
        lambda views: scaler.embed(corpus.features(views)),
        1,
        scaler.dimensions,
        config,
    )


@per_corpus
def leaf_sample(corpus: Corpus) -> Features:
    return corpus.leaves(corpus.whole.views[:WINDOW_SAMPLE])


@per_corpus
def window_scaler(corpus: Corpus, by: str) -> FeatureScaler:
    """Most windows are background, so the space is whitened: what many share counts for little."""
    if corpus is not corpus.whole:
        return window_scaler(corpus.whole, by)
    selection, sample = corpus.selection(by, leaves=True), leaf_sample(corpus)
    if isinstance(model := corpus.describer.model, Card) and by == "all":
        model.warn_of_lacks()
    leaves = selection.gather(LEAF_WINDOWS.features(sample))
    scaler = FeatureScaler.fit(selection, leaves, prior=LEAVES, keeps_prior=lambda _: True)
    windows = unit(scaler.transform(selection.gather(SQUARES.features(sample), normalize=False)))
    return scaler.whitened(whitening(windows, DAMPING + (PRIOR_VIEWS / (len(sample) + 1)) ** 2))


def project_leaves(scaler: FeatureScaler, leaves: Features) -> Array:
    """Shape ``(views, 16, dimensions)``. Any window is a mean of these."""
    return scaler.project(LEAF_WINDOWS.features(leaves)).reshape(-1, LEAVES, scaler.dimensions)


@per_corpus
def window_index(corpus: Corpus, by: str) -> VectorIndex:
    if corpus is not corpus.whole:
        return window_index(corpus.whole, by).among(corpus.views)
    scaler, config = (
        window_scaler(corpus, by),
        _ann_config(corpus, "regions", by, WINDOW_CODES),
    )

    def embed(views: Array) -> Array:
        leaves = project_leaves(scaler, corpus.leaves(views))
        return unit(SQUARES.most_varied(leaves, INDEXED_WINDOWS)).reshape(-1, scaler.dimensions)

    return VectorIndex(corpus.views, embed, INDEXED_WINDOWS, scaler.dimensions, config)


def prepare(corpus: Corpus, progress: OnProgress) -> None:
    """Derive the files that a search needs, so that the next one does not wait for them."""
    if not image_index(corpus, "all").is_exact:
        image_index(corpus, "all").ann(progress).save()
        window_index(corpus, "all").ann(progress).save()
    if corpus.added and not (fused := image_index(for_pictures(corpus, "all"), "all")).is_exact:
        fused.ann(progress).save()


def _ann_config(corpus: Corpus, kind: str, by: str, dimensions: int) -> AnnConfig:
    added = sorted(card.id for card in corpus.describer.added)
    name = by if by in ASPECTS and not added else safe_id("sum", sorted(terms(by)), added)
    return AnnConfig(corpus.derived / f"{kind}-{name}", dimensions, corpus.ann_indexes)
