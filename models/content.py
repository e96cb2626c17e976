"""Items as TF-IDF vectors of their title, description, categories and attributes."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from models.data.features import band_edges, labels
from models.data.metadata import Metadata
from models.kernels.arrays import Floats, Sparse
from models.kernels.products import one_row, weighted_sums

# Kana and Han are written without spaces, so each character is a term.
_UNSPACED = r"\u3040-\u30ff\u3400-\u9fff"
# `\w` leaves out the vowel signs of Indic scripts and Thai, which would cut their words apart.
_WORD = re.compile(rf"[{_UNSPACED}]|(?:[^\W{_UNSPACED}]|[\u0900-\u0963\u0966-\u0e4e])+")


@dataclass(frozen=True)
class Content:
    """Unit vectors of `(1 + ln tf) (1 + ln((1 + n) / (1 + df)))`, over the n described items."""

    vectors: Sparse  # items by terms
    postings: Sparse  # terms by items

    @classmethod
    def fit(cls, metadata: Metadata, n_items: int) -> Self:
        """An item that nothing describes has an empty vector."""
        edges = band_edges(metadata.item_attributes)
        known = sorted({*metadata.item_texts, *metadata.item_categories, *metadata.item_attributes})
        described = [item for item in known if any(_terms(metadata, item, edges))]
        ends = np.zeros(n_items + 1, np.int64)
        if not described:
            nothing = Sparse.of(ends, np.empty(0, np.int32), np.empty(0))
            return cls(nothing, nothing._replace(indptr=nothing.indptr[:1]))

        from sklearn.feature_extraction.text import TfidfVectorizer

        matrix = TfidfVectorizer(
            analyzer=lambda item: _terms(metadata, item, edges), sublinear_tf=True, dtype=np.float32
        ).fit_transform(described)
        ends[np.array(described) + 1] = matrix.indptr[1:]
        vectors = Sparse.of(np.maximum.accumulate(ends), matrix.indices, matrix.data)
        return cls(vectors, vectors.transposed(matrix.shape[1]))

    def similar(self, row: int) -> Floats:
        """The cosine of every item with this one: 0 where they share no term."""
        n_items = len(self.vectors.indptr) - 1
        return weighted_sums(one_row(self.vectors, row), self.postings, n_items).ravel()


def _terms(metadata: Metadata, item: int, edges: Mapping[str, list[float]]) -> Iterator[str]:
    """Words hold no `=`, so a category or an attribute never meets a word of the same spelling."""
    for name, value in labels(
        metadata.item_categories.get(item, ()), metadata.item_attributes.get(item, {}), edges
    ):
        yield f"{name}={value}"
    yield from _WORD.findall(unicodedata.normalize("NFKC", metadata.item_texts.get(item, "")).casefold())
