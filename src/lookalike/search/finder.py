"""What the finders of whole images and of regions have in common."""

import copy
from abc import ABC, abstractmethod
from typing import Any, Self

from lookalike.arrays import Array
from lookalike.search.corpus import Corpus
from lookalike.search.shortlist import Shortlister


class Finder(ABC):
    corpus: Corpus
    shortlister: Shortlister

    @abstractmethod
    def __init__(self, corpus: Corpus, by: str) -> None:
        """For a whole collection, and one meaning of "similar"."""

    @staticmethod
    @abstractmethod
    def views_of(corpus: Corpus) -> Array: ...

    @classmethod
    def of(cls, corpus: Corpus, by: str = "all") -> Self:
        """A part of a collection shares the space and the FAISS index of the whole."""

        def make() -> Any:
            if corpus.whole is corpus:
                return cls(corpus, by)
            part = copy.copy(cls.of(corpus.whole, by))
            part.corpus, part.shortlister = corpus, part.shortlister.among(cls.views_of(corpus))
            return part

        return corpus.cached((cls, by), make)
