"""Giving a query, and the corpus that it ranks, the added descriptors that it uses."""

import warnings
from dataclasses import replace

import numpy as np

from lookalike.descriptors.describer import Describer, check_text
from lookalike.errors import IncompleteError, LookalikeWarning
from lookalike.search.examples import Example
from lookalike.search.query import Query
from lookalike.vectors.added import for_pictures, for_text, shortfall, with_named
from lookalike.vectors.corpus import Corpus

FUSING_METHODS = ("auto", "nearest")


def widened(query: Query, corpus: Corpus) -> tuple[Query, Corpus]:
    if query.text is not None:
        corpus = searchable_by(query.text, with_named(corpus, query.by))
    elif query.may_use_words and query.method in FUSING_METHODS and not query.wants_regions:
        corpus = for_pictures(corpus, query.by)
    else:
        corpus = with_named(corpus, query.by)
    like, unlike = ([completed(e, corpus) for e in side] for side in (query.like, query.unlike))
    return replace(query, like=like, unlike=unlike), corpus


def searchable_by(text: str, corpus: Corpus) -> Corpus:
    """The items that have words. It warns if those are not all."""
    ready = for_text(corpus)
    check_text(text, ready.describer.reads_text)
    if len(ready) < len(corpus):
        advice = "lookalike index FOLDER adds them, unless it is running already."
        if not len(ready):
            raise IncompleteError(f"None of these images has words yet. {advice}")
        extent = f"{shortfall(corpus, ready)} have no words yet, and were not searched."
        warnings.warn(f"{extent} {advice}", LookalikeWarning, stacklevel=2)
    return ready


def completed(example: Example, corpus: Corpus) -> Example:
    """With the features of the descriptors that have been added to this corpus."""
    cards = tuple(c for c in corpus.describer.added if c.id not in example.features.arrays)
    if not cards or not example.thumbnail:
        return example
    if corpus.whole.has(example.item):
        return replace(example, features=corpus.features(np.array([example.item])))
    added = Describer(None, cards).features(example.thumbnail())[0]
    return replace(example, features=example.features | added)
