"""Which of the added descriptors, such as words, a piece of work uses.

A `Corpus` leaves them out until it is asked, so that adding one changes no category or duplicate.
"""

import numpy as np

from lookalike.descriptors.cards import WORDS_CARD
from lookalike.descriptors.names import terms
from lookalike.errors import IncompleteError
from lookalike.vectors.corpus import Corpus


def with_named(corpus: Corpus, by: str) -> Corpus:
    """With those that ``by`` names, which every item must have."""
    for card in corpus.added:
        if card.name in terms(by) and card not in corpus.describer.added:
            if len(having := corpus.whole.adding(card)) < len(corpus.whole):
                raise IncompleteError(
                    f"--by {card} cannot be used while {shortfall(corpus.whole, having)} lack it. "
                    "Run lookalike index FOLDER to finish them."
                )
            corpus = corpus.adding(card)
    return corpus


def for_pictures(corpus: Corpus, by: str) -> Corpus:
    """With words as well, once every item has them: scores with and without do not compare."""
    corpus = with_named(corpus, by)
    if not {"all", "subject"} & terms(by) or not _can_add_words(corpus):
        return corpus
    is_complete = len(corpus.whole.adding(WORDS_CARD)) == len(corpus.whole)
    return corpus.adding(WORDS_CARD) if is_complete else corpus


def for_text(corpus: Corpus) -> Corpus:
    """The items that have words so far."""
    return corpus.adding(WORDS_CARD) if _can_add_words(corpus) else corpus


def shortfall(corpus: Corpus, having: Corpus) -> str:
    """Such as "7 of 12 images". A video counts once."""
    lacking, every = (
        len(np.unique(corpus.contents_of(items)))
        for items in (corpus.items[~having.has(corpus.items)], corpus.items)
    )
    return f"{lacking:,} of {every:,} images"


def _can_add_words(corpus: Corpus) -> bool:
    return WORDS_CARD in corpus.added and WORDS_CARD not in corpus.describer.added
