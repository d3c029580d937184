"""The one path from a query to a ranked list, for search, feedback, evaluation and the page."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from lookalike.arrays import Array, best
from lookalike.descriptors.description import Features
from lookalike.errors import UsageError, require_positive
from lookalike.learning.scorers import (
    Feedback,
    RefinedSimilarity,
    RefinedWords,
    Similarity,
    worth_asking,
)
from lookalike.retrieval.regions import rank_regions
from lookalike.search.corpus import Corpus
from lookalike.search.hits import Ranking
from lookalike.search.images import ImageFinder
from lookalike.search.query import Query, Scorer, check_choices

if TYPE_CHECKING:
    from lookalike.learning.classifier import Classifier

# In SVM retrieval, the say of similarity to the query against membership of its category.
SIMILARITY_SHARE = 0.3
# A copy of the query leads there too, however unsure its category is.
SAME_PICTURE = 0.99


def rank(query: Query, corpus: Corpus, classifier: "Callable[[], Classifier]") -> Ranking:
    """At least ``query.top`` images if there are so many, with the positive examples first.

    ``classifier`` is called only by the method ``svm``.
    """
    _check(query)
    if query.method == "quiptree" and len(corpus):
        from lookalike.retrieval.tree_search import rank_by_quiptree

        ranking = rank_by_quiptree(query, corpus)
    elif query.method == "svm":
        ranking = _rank_by_membership(query, corpus, classifier())
    elif query.wants_regions:
        ranking = rank_regions(query, corpus)
    else:
        ranking = _rank_by_scorer(query, corpus)
    return _with_examples_first(ranking, query, corpus)


def suggest(query: Query, ranking: Ranking, count: int) -> Ranking:
    """The images of a ranking that the user has not marked, and whose marks would help most."""
    marked = [example.content or 0 for example in query.like + query.unlike]
    unmarked = ranking[~np.isin(ranking.contents, marked)]
    has_boundary = _trains_svm(query) and bool(query.unlike) and not query.wants_regions
    return unmarked[worth_asking(unmarked.scores, count, has_boundary=has_boundary)]


def _check(query: Query) -> None:
    check_choices(query.by, query.method)
    require_positive("top", query.top)
    if not query.like and query.text is None:
        raise UsageError("Give an example image, --text or --category to search for.")
    if query.text is not None and (query.wants_regions or query.by not in ("all", "subject")):
        raise UsageError(
            "--text describes a whole image's subject, so takes no region and no other --by."
        )
    if query.method in ("svm", "quiptree") and (query.unlike or query.text is not None):
        raise UsageError(
            f"--method {query.method} takes neither --not nor --text; use --method auto."
        )
    if query.method == "svm" and query.wants_regions:
        raise UsageError("--method svm takes whole images; use --method auto for regions.")
    if query.method == "quiptree" and len(query.like) > 1:
        raise UsageError("--method quiptree takes one example; use --method auto for several.")


def _trains_svm(query: Query) -> bool:
    return query.method == "auto" and bool(query.like) and len(query.like + query.unlike) > 1


def _scorer(query: Query, source: ImageFinder) -> Scorer:
    like, unlike = source.vectors_of(query.like), source.vectors_of(query.unlike)
    text = None if query.text is None else source.space.embed_text(query.text)
    if _trains_svm(query):
        return Feedback(like, unlike, text, source.background)
    if query.method == "auto" and text is None:
        return RefinedSimilarity(like, unlike, text)
    if query.method == "auto" and not query.like:
        return RefinedWords(like, unlike, text)
    return Similarity(like, unlike, text)


def _rank_by_scorer(query: Query, corpus: Corpus) -> Ranking:
    source = ImageFinder.of(corpus, query.by)
    scorer = _scorer(query, source)
    found = source.near(scorer.directions, query.top + len(query.unlike))
    scores = scorer.score(found.vectors)
    return Ranking(found.contents, scores)[best(scores, len(scores))]


def _rank_by_membership(query: Query, corpus: Corpus, classifier: "Classifier") -> Ranking:
    """Classify the query, and rank by membership of its category, the most similar leading."""
    from lookalike.learning.membership import over_images

    examples = Features.join([example.features for example in query.like])
    category = classifier.memberships(examples).mean(axis=0).argmax()
    source = ImageFinder.of(corpus, query.by)
    scorer = Similarity(source.vectors_of(query.like), source.vectors_of([]), None)
    found = source.near(scorer.directions, query.top)

    def memberships() -> Array:
        return over_images(classifier.memberships, corpus, corpus.images_of(found.contents))

    is_whole = source.shortlister.is_exact
    membership = corpus.cached(classifier, memberships) if is_whole else memberships()
    similarity = scorer.score(found.vectors)
    scores = (1 - SIMILARITY_SHARE) * membership[:, category]
    scores += SIMILARITY_SHARE * similarity.clip(0)
    scores = np.where(similarity > SAME_PICTURE, np.maximum(scores, similarity), scores)
    return Ranking(found.contents, scores)[best(scores, len(scores))]


def _with_examples_first(ranking: Ranking, query: Query, corpus: Corpus) -> Ranking:
    """Put indexed positive examples on top with the score 1, and drop whole negative ones."""
    leaders = {
        example.content: example.box or (0, 0, *example.size)
        for example in query.like
        if example.content and not query.pattern and corpus.images_of(np.array(example.content))
    }
    dropped = [example.content or 0 for example in query.unlike if not example.box]
    rest = ranking[~np.isin(ranking.contents, [*leaders, *dropped])]
    boxes = np.array([*leaders.values()], np.int64).reshape(-1, 4)
    return Ranking(
        np.concatenate([np.array([*leaders], np.int64), rest.contents]),
        np.concatenate([np.ones(len(leaders)), rest.scores.clip(-1, 1)]),
        None if rest.boxes is None else np.concatenate([boxes, rest.boxes]),
    )
