"""Items as TF-IDF vectors of their title, description, categories and attributes."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from models.content.terms import Description, Edges, count_terms
from models.data.features import band_edges
from models.data.metadata import Metadata
from models.kernels.arrays import Floats, Ints, Sparse, frozen, gather, offsets, owners
from models.kernels.products import one_row, row_products, weighted_sums


class Vocabulary(NamedTuple):
    """The terms of the n described items that training saw, in order of code."""

    codes: Ints  # int64
    weights: Floats  # float32: `1 + ln((1 + n) / (1 + df))`
    edges: Edges

    def vectorise(self, descriptions: Iterable[Description]) -> Sparse:
        """Vectors like the trained items'. An unknown term adds to the length as the rarest do."""
        return self.weighted(*count_terms(descriptions, self.edges))

    def weighted(self, counts: Sparse, codes: Ints) -> Sparse:
        places = np.minimum(self.codes.searchsorted(codes), len(self.codes) - 1).astype(np.int32)
        known = self.codes[places] == codes
        values = np.where(known, self.weights[places], self.weights.max())[counts.indices]
        values *= 1 + np.log(counts.values)
        items = owners(counts.indptr)
        values /= np.sqrt(np.bincount(items, values * values), dtype=np.float32)[items]
        kept = known[counts.indices]
        return Sparse.of(offsets(kept)[counts.indptr], places[counts.indices[kept]], values[kept])


class ItemVectors(NamedTuple):
    """The vectors of some items, by column of the catalogue."""

    columns: Ints = frozen(np.empty(0, np.int64))  # distinct
    vectors: Sparse = Sparse.of(np.zeros(1, np.int64), np.empty(0, np.int32), np.empty(0))

    def take(self, rows: Ints) -> "ItemVectors":
        indptr, entries = gather(self.vectors.indptr, rows)
        vectors = Sparse.of(indptr, self.vectors.indices[entries], self.vectors.values[entries])
        return ItemVectors(self.columns[rows], vectors)

    def updated(self, newer: "ItemVectors") -> "ItemVectors":
        """The items of both, each as the newer has it."""
        replaced = np.isin(self.columns, newer.columns)
        kept = self.take(np.flatnonzero(~replaced)) if replaced.any() else self
        old, new = kept.vectors, newer.vectors
        vectors = Sparse.of(
            np.append(old.indptr, new.indptr[1:] + old.indptr[-1]),
            np.append(old.indices, new.indices),
            np.append(old.values, new.values),
        )
        return ItemVectors(np.append(kept.columns, newer.columns), vectors)


@dataclass(frozen=True)
class Content:
    """Unit vectors of `1 + ln tf` times the term's weight. That of an undescribed item is empty."""

    vectors: Sparse  # items by terms
    postings: Sparse  # terms by items
    vocabulary: Vocabulary | None = None  # without it, newer items cannot be compared with these

    @classmethod
    def fit(cls, metadata: Metadata, n_items: int) -> "Content":
        """Every fit of a training run asks for the same, and gets the same."""
        key = "content", n_items
        if key not in metadata.derived:
            metadata.derived[key] = cls._of(metadata, n_items)
        content: Content = metadata.derived[key]
        return content

    @classmethod
    def _of(cls, metadata: Metadata, n_items: int) -> Self:
        texts, categories, attributes = (
            metadata.item_texts,
            metadata.item_categories,
            metadata.item_attributes,
        )
        edges = band_edges(attributes)
        descriptions = (
            Description(texts.get(item, ""), categories.get(item, ()), attributes.get(item, {}))
            for item in range(n_items if texts or categories or attributes else 0)
        )
        counts, codes = count_terms(descriptions, edges)
        if not len(codes):
            nothing = counts._replace(indptr=frozen(np.zeros(n_items + 1, np.int64)))
            return cls(nothing, ItemVectors().vectors)
        order, described = np.argsort(codes), np.count_nonzero(np.diff(counts.indptr))
        weights = 1 + np.log((1 + described) / (1 + np.bincount(counts.indices)[order]))
        vocabulary = Vocabulary(frozen(codes[order]), frozen(weights.astype(np.float32)), edges)
        vectors = vocabulary.weighted(counts, codes)
        return cls(vectors, vectors.transposed(len(codes)), vocabulary)

    @property
    def n_items(self) -> int:
        return len(self.vectors.indptr) - 1

    @property
    def n_terms(self) -> int:
        return len(self.postings.indptr) - 1

    def similar(self, column: int, changed: ItemVectors | None = None) -> Floats:
        """The cosine of every item with this one: 0 where they share no term.

        `changed` has the items that are newer, or are described anew. The result reaches the last of them.
        """
        if changed is None or not len(changed.columns):
            return weighted_sums(one_row(self.vectors, column), self.postings, self.n_items).ravel()
        rows = np.flatnonzero(changed.columns == column)
        vector = one_row(changed.vectors, rows[0]) if len(rows) else one_row(self.vectors, column)
        cosines = weighted_sums(vector, self.postings, max(self.n_items, changed.columns.max() + 1)).ravel()
        cosines[changed.columns] = row_products(vector, changed.vectors, self.n_terms)[0]
        return cosines
