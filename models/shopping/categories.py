"""Kinds that read which categories, brands and other labels a user keeps to."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain
from typing import Literal

import numpy as np

from models.base import RANKING, Config, Model, Run
from models.data.dataset import Dataset
from models.data.features import Label, band_edges, labels
from models.data.interest import interest
from models.data.metadata import Attributes
from models.data.profiles import Profiles
from models.kernels.arrays import Floats, Ints, Sparse, offsets, owners
from models.kernels.products import sparse_product, weighted_sums

# Added to a user's count of a label and to the count that chance would give, so that one item shows little.
_DAMPING = 2.0


@dataclass(frozen=True)
class Labelled(Model[Sparse]):
    """A user's encoding is their interest in each label, so a changed user costs no more."""

    labels: Sparse  # items by labels
    postings: Sparse  # labels by items: what a user's weight on the label adds to each

    def encode(self, users: Profiles) -> Sparse:
        return sparse_product(users.matrix(interest(users)), self.labels, len(self.postings.indptr) - 1)

    def score(self, users: Sparse, items: Ints | None = None) -> Floats:
        return weighted_sums(users, self.postings, len(self.labels.indptr) - 1, items)


@dataclass(frozen=True)
class Affinity(Labelled):
    chances: Floats  # by label: its share of all entries

    def encode(self, users: Profiles) -> Sparse:
        counts, n_labels = super().encode(users), len(self.chances)
        ratios = np.full((users.size, n_labels), _DAMPING, np.float32)
        ratios[owners(counts.indptr), counts.indices] += counts.values
        sizes = np.bincount(owners(users.indptr), interest(users), users.size).astype(np.float32)
        ratios /= np.outer(sizes, self.chances) + _DAMPING
        columns = np.tile(np.arange(n_labels, dtype=np.int32), users.size)
        return Sparse.of(np.arange(users.size + 1) * n_labels, columns, np.log(ratios).ravel())


class AffinityConfig(Config):
    """`sum ln((n + 2) / (e + 2))` over an item's categories and attributes, where the user has n items with
    that label and chance would give e.
    """

    tasks = RANKING
    kind: Literal["affinity"] = "affinity"

    def fit(self, data: Dataset, run: Run) -> Affinity:
        own, postings, sizes = _index(data, data.metadata.item_attributes)
        return Affinity(self, own, postings, (sizes / (data.item_counts.sum() + 1)).astype(np.float32))


class PopularInCategoryConfig(Config):
    """The user's interest in an item's category, times the item's share of that category's users."""

    tasks = RANKING
    kind: Literal["popular_in_category"] = "popular_in_category"

    def fit(self, data: Dataset, run: Run) -> Labelled:
        own, postings, sizes = _index(data, {})
        shares = data.item_counts[postings.indices] / (sizes[owners(postings.indptr)] + 1)
        return Labelled(self, own, Sparse.of(postings.indptr, postings.indices, shares))


def _index(data: Dataset, attributes: Mapping[int, Attributes]) -> tuple[Sparse, Sparse, Floats]:
    """Items by labels, labels by items, and each label's entries. A label of one item tells nothing."""
    categories, edges = data.metadata.item_categories, band_edges(attributes)
    items_of: dict[Label, list[int]] = defaultdict(list)
    for item in sorted({*categories, *attributes}):
        for label in dict.fromkeys(labels(categories.get(item, ()), attributes.get(item, {}), edges)):
            items_of[label].append(item)
    shared = [items for items in items_of.values() if len(items) > 1]
    items = np.fromiter(chain.from_iterable(shared), np.int32)
    postings = Sparse.of(offsets(np.fromiter(map(len, shared), np.int64)), items, np.ones(len(items)))
    sizes = np.bincount(owners(postings.indptr), data.item_counts[items], len(shared))
    return postings.transposed(data.n_items), postings, sizes.astype(np.float64)
