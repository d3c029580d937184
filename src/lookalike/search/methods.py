"""The table of ranking methods, through which search, feedback and evaluation all go."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from lookalike.arrays import Array, best, chunks
from lookalike.descriptors.features import Features
from lookalike.descriptors.names import check_by
from lookalike.errors import UsageError, require_choice, require_count
from lookalike.search.feedback import CANDIDATES, Feedback, diverse_sample, uncertainty
from lookalike.search.query import Classes, Query, Ranking
from lookalike.search.regions import rank_regions
from lookalike.search.scorers import QueryExpansion, Reranking, Similarity
from lookalike.search.tree_search import rank_by_quiptree
from lookalike.search.widening import widened
from lookalike.vectors.corpus import Corpus, per_corpus
from lookalike.vectors.spaces import image_index, image_sample, image_scaler

# FAISS proposes this many images at least, and their exact vectors decide: time against recall.
RESCORED = 800
# Feedback takes this many arbitrary images as faint negatives.
BACKGROUND = 200
# In SVM retrieval, the weight of similarity to the query against membership of its category.
SIMILARITY_SHARE = 0.3
# A copy of the query leads there too, however unsure its category is.
SAME_PICTURE = 0.99
CHUNK = 4096


@dataclass(frozen=True)
class Method:
    """How it ranks whole images, and how regions, if it can."""

    images: Callable[[Query, Corpus], Ranking]
    regions: Callable[[Query, Corpus], Ranking] | None
    takes_feedback: bool = True
    """Wrong examples, words and vectors."""
    takes_several: bool = True


def rank(query: Query, corpus: Corpus) -> Ranking:
    """At least ``query.top`` items if there are so many, with the right examples first."""
    ranker = check(query)
    if not len(corpus):
        return Ranking(corpus.items, np.zeros(0))
    return _with_examples_first(ranker(*widened(query, corpus)), query, corpus)


def suggest(query: Query, ranking: Ranking, count: int, corpus: Corpus) -> Ranking:
    """The items of a ranking that the user has not marked, and whose marks would help most."""
    query, corpus = widened(query, corpus)
    ranking = ranking[corpus.has(ranking.items)]
    unmarked = ranking[~np.isin(ranking.items, [each.item for each in query.like + query.unlike])]
    marked = np.concatenate(example_vectors(query, corpus)[:2])
    has_boundary = bool(query.like and query.unlike) and not query.wants_regions
    return most_uncertain(unmarked, marked, count, corpus, query.by, has_boundary=has_boundary)


def most_uncertain(
    ranking: Ranking,
    marked: Array,
    count: int,
    corpus: Corpus,
    by: str,
    *,
    has_boundary: bool = True,
) -> Ranking:
    """Uncertainty sampling, spread over images unlike each other and the ``marked`` vectors."""
    weights = uncertainty(ranking.scores, has_boundary=has_boundary)
    rows = best(weights, max(CANDIDATES, count))
    vectors = image_index(corpus.whole, by).vectors(ranking.items[rows])
    return ranking[rows[diverse_sample(weights[rows], vectors, marked, count)]]


def check_choices(by: str, method: str) -> None:
    check_by(by)
    require_choice("method", method, METHODS)


def check(query: Query) -> Callable[[Query, Corpus], Ranking]:
    """Refuse a query that its method cannot answer. Returns the function that answers it."""
    check_choices(query.by, query.method)
    require_count("top", query.top)
    method, has_text = METHODS[query.method], query.text is not None
    if not query.like and not has_text:
        raise UsageError("Give an example image, --text or --category to search for.")
    if has_text and query.wants_regions:
        raise UsageError("--text describes a whole image's subject, so takes no region.")
    if not method.takes_feedback and (query.unlike or has_text):
        raise UsageError(
            f"--method {query.method} takes neither --not nor --text; use --method auto."
        )
    has_vector = any(each.vector is not None for each in query.like + query.unlike)
    if has_vector and (query.wants_regions or not method.takes_feedback):
        raise UsageError("A vector stands for a whole image, and takes --method auto or nearest.")
    if not method.takes_several and len(query.like) > 1:
        raise UsageError(
            f"--method {query.method} takes one example; use --method auto for several."
        )
    if ranker := method.regions if query.wants_regions else method.images:
        return ranker
    raise UsageError(f"--method {query.method} takes whole images; use --method auto for regions.")


def example_vectors(query: Query, corpus: Corpus) -> tuple[Array, Array, Array | None]:
    """The vectors of the right examples, the wrong ones and the words."""
    scaler, none = image_scaler(corpus.whole, query.by), image_sample(corpus.whole)[:0]
    examples = query.like + query.unlike
    is_image = np.array([each.vector is None for each in examples], bool)
    vectors = np.empty((len(examples), scaler.dimensions), np.float32)
    features = [each.features for each in examples if each.vector is None]
    vectors[is_image] = scaler.embed(Features.join([none, *features]))
    for row, example in enumerate(examples):
        if example.vector is not None:
            vectors[row] = scaler.embed_vector(example.vector)
    text = None if query.text is None else text_vector(query.text, corpus, query.by)
    return vectors[: len(query.like)], vectors[len(query.like) :], text


def text_vector(text: str, corpus: Corpus, by: str) -> Array:
    vector = image_scaler(corpus.whole, by).embed_text(corpus.describer.embed_text(text))
    if not vector.any():
        raise UsageError(f"--by {by} leaves out the model that reads --text. Use --by {by}+words.")
    return vector


def _candidates(directions: Array, query: Query, corpus: Corpus) -> tuple[Array, Array]:
    """Items among which are the nearest to these directions, and their vectors."""
    if (index := image_index(corpus, query.by)).is_exact:
        return index.scanned
    count = max(RESCORED, 2 * (query.top + len(query.unlike)))
    if count >= len(index.views) // 4:
        return index.views, index.vectors(index.views)
    is_far = query.text is not None or any(each.vector is not None for each in query.like)
    items = index.nearest(directions, count, every_list=is_far)
    return items, index.vectors(items)


def _by_scorer(scorer: Similarity | Feedback, query: Query, corpus: Corpus) -> Ranking:
    items, vectors = _candidates(scorer.directions, query, corpus)
    scores = scorer.score(vectors)
    return Ranking(items, scores)[best(scores, len(scores))]


def _nearest(query: Query, corpus: Corpus) -> Ranking:
    return _by_scorer(Similarity(*example_vectors(query, corpus)), query, corpus)


def _auto(query: Query, corpus: Corpus) -> Ranking:
    like, unlike, text = example_vectors(query, corpus)
    if len(like) and len(like) + len(unlike) > 1:
        background = image_scaler(corpus.whole, query.by).embed(
            image_sample(corpus.whole)[:BACKGROUND]
        )
        return _by_scorer(Feedback(like, unlike, text, background), query, corpus)
    scorer = Reranking if text is None else Similarity if len(like) else QueryExpansion
    return _by_scorer(scorer(like, unlike, text), query, corpus)


def _svm(query: Query, corpus: Corpus) -> Ranking:
    """Classify the query, and rank by membership of its category, the most similar leading."""
    assert query.classes
    classes, scorer = query.classes(), Similarity(*example_vectors(query, corpus))
    category = (
        classes.memberships(Features.join([e.features for e in query.like])).mean(axis=0).argmax()
    )
    items, vectors = _candidates(scorer.directions, query, corpus)
    is_all = items is corpus.items
    memberships = (
        per_corpus(_memberships)(corpus, classes)
        if is_all
        else _memberships(corpus, classes, items)
    )
    similarity = scorer.score(vectors)
    scores = (1 - SIMILARITY_SHARE) * memberships[:, category] + SIMILARITY_SHARE * similarity.clip(
        0
    )
    scores = np.where(similarity > SAME_PICTURE, np.maximum(scores, similarity), scores)
    return Ranking(items, scores)[best(scores, len(scores))]


def _memberships(corpus: Corpus, classes: Classes, items: Array | None = None) -> Array:
    parts = chunks(corpus.items if items is None else items, CHUNK)
    return np.concatenate([classes.memberships(corpus.features(part)) for part in parts])


def _with_examples_first(ranking: Ranking, query: Query, corpus: Corpus) -> Ranking:
    """Put indexed right examples on top with the score 1, and drop whole wrong ones."""
    leaders = {
        example.item: example.box or (0, 0, *example.size)
        for example in query.like
        if not query.pattern and corpus.has(example.item)
    }
    dropped = [example.item for example in query.unlike if not example.box]
    rest = ranking[~np.isin(ranking.items, [*leaders, *dropped])]
    boxes = np.array([*leaders.values()], np.int64).reshape(-1, 4)
    return Ranking(
        np.concatenate([np.array([*leaders], np.int64), rest.items]),
        np.concatenate([np.ones(len(leaders)), rest.scores.clip(-1, 1)]),
        None if rest.boxes is None else np.concatenate([boxes, rest.boxes]),
    )


METHODS = {
    "auto": Method(_auto, rank_regions),
    "nearest": Method(_nearest, rank_regions),
    "svm": Method(_svm, None, takes_feedback=False),
    "quiptree": Method(
        rank_by_quiptree, rank_by_quiptree, takes_feedback=False, takes_several=False
    ),
}
