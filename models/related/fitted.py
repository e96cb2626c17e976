"""What a version stores for its lists of similar items, of items bought together, and for carts."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from models.base import Run
from models.content.vectors import Content
from models.data.dataset import Dataset
from models.hybrid import Hybrid
from models.kernels.arrays import Floats, Sparse, frozen, owners
from models.kernels.parallel import serial_blas
from models.kernels.products import dense_row
from models.related.baskets import Baskets, chosen_lines
from models.related.taste import Taste, company
from models.related.together import count_together

# Requests name these beside the hybrid's members.
TOGETHER, TASTE, CONTENT = "together", "taste", "content"

_CONTENT_SHARE = 0.6
# Descriptions get their whole share once the items that they pair are this alike in taste.
_AGREEMENT = 0.12
_PROBES, _NEIGHBORS = 50, 10
# How many of the items that are described like one can stand in for it.
LOOKALIKES = 20
# What goes with an item in this many baskets counts half, since much of it is chance.
_HALF_TRUSTED = 3
# Beside a member that knows who chose an item: one that knows who liked it, and the company that it keeps.
_RATINGS_WEIGHT, _COMPANY_WEIGHT = 1.5, 0.5


@dataclass(frozen=True)
class Related:
    counts: Floats  # float32 per item: the baskets that hold it
    together_weights: dict[str, float]
    similar_weights: dict[str, float]
    together: Sparse | None = None  # row i: what item i adds to the score of each item
    taste: Taste | None = None
    favours_bestsellers: bool = False  # whether similarities are multiplied by `popularity_weights`
    lookalike_score: float = 0.0  # what `together` usually gives an item with the very same description

    @classmethod
    def for_carts(cls, baskets: Baskets, data: Dataset, content: Content, run: Run) -> Self:
        """Only what goes together."""
        counts = np.bincount(baskets.items, minlength=data.n_items).astype(np.float32)
        table = count_together(baskets, data.n_items, data.spec.present, run.threads)
        behind = counts[owners(table.indptr)]
        scores = table.values * behind / (behind + _HALF_TRUSTED)
        # A usual row gets a standard deviation of 1, the unit of the members' scores and so of boosts.
        variance = behind @ np.square(scores) / max(counts.sum() * len(counts), 1)
        table = Sparse.of(table.indptr, table.indices, scores / (np.sqrt(variance) or 1))
        carts = cls(frozen(counts), {TOGETHER: 1.0}, {}, table)
        return replace(carts, lookalike_score=_lookalike_score(carts, table, content))

    @classmethod
    def fit(cls, data: Dataset, hybrid: Hybrid, content: Content, run: Run) -> Self:
        """It adds to the hybrid's members, and needs none of them."""
        baskets = baskets_of(data)
        carts = cls.for_carts(baskets, data, content, run)
        with serial_blas():
            taste = _taste(data, hybrid, baskets, carts.together, run.seed)
        share = _content_share(content, taste, carts.counts)
        behaviour = [TASTE] if taste else hybrid.comparers("items")
        weights = {name: (1 - share) / len(behaviour) for name in behaviour} | {CONTENT: share}
        return replace(carts, similar_weights=weights, taste=taste)

    def count(self, column: int) -> float:
        """0 for an item that is newer than the version."""
        return float(self.counts[column]) if column < len(self.counts) else 0.0

    @cached_property
    def popularity_weights(self) -> Floats:
        """Per item, up to 1: the root of its count.

        A cosine divides by that root. Multiplying it back gives the chance that whoever chose one item chose
        the other.
        """
        return np.asarray(np.sqrt((1 + self.counts) / (1 + self.counts.max())))

    @cached_property
    def tie_breaks(self) -> Floats:
        """Per item, next to nothing: it puts the items that nothing speaks for in order of popularity."""
        return np.asarray(self.popularity_weights * np.float32(1e-5))

    @cached_property
    def reliability(self) -> Floats:
        """Per item, from 0 to 1: how far its row of `together` can stand in for that of an item like it."""
        return np.asarray(np.cbrt(self.counts / (self.counts + 10)))


def baskets_of(data: Dataset) -> Baskets:
    return Baskets.of(chosen_lines(data))


def _lookalike_score(carts: Related, table: Sparse, content: Content) -> float:
    """The slope of the table on squared likeness. People buy several yoghurts at once, but only one tent."""
    n_items, products, squares = len(carts.counts), 0.0, 0.0
    known = np.argsort(-carts.counts, kind="stable")[: min(20 * _PROBES, np.count_nonzero(carts.counts))]
    for row in known[:: 1 + len(known) // (2 * _PROBES)].tolist():
        trust = content.similar(row) * carts.reliability
        trust[row] = 0
        lookalikes = np.argpartition(-trust, min(LOOKALIKES, n_items) - 1)[:LOOKALIKES]
        scores = dense_row(table, row, n_items)
        products += float(scores[lookalikes] @ trust[lookalikes] ** 2)
        squares += float(np.sum(trust[lookalikes] ** 4))
    return products / squares if squares else 0.0


def _taste(data: Dataset, hybrid: Hybrid, baskets: Baskets, table: Sparse | None, seed: int) -> Taste | None:
    """From the first member of each kind that compares items by vectors, and from any orders."""
    rated = len(data.rated.values) / max(len(data.profiles.values), 1)
    sources = []
    for model in map(hybrid.model, hybrid.first_of_each_kind(hybrid.comparers("items"))):
        weight = _RATINGS_WEIGHT * rated**2 if "rating" in model.config.tasks else 1.0
        if weight > 0.01 and (vectors := model.item_tastes()) is not None:
            sources.append((vectors, weight))
    counts = data.item_counts + np.bincount(data.guests.items, minlength=data.n_items)
    if table and len(table.values) and baskets.are_orders:
        sources.append((company(table, counts, seed), _COMPANY_WEIGHT))
    return Taste.fit(sources, counts) if sources and counts.max() > 1 else None


def _content_share(content: Content, taste: Taste | None, counts: Floats) -> float:
    """Less for a catalogue that says little about what an item is, such as one of prices and stock alone."""
    if taste is None:
        return _CONTENT_SHARE
    known = taste.rows[np.argsort(-counts[taste.rows], kind="stable")[: 20 * _PROBES]]
    gains = []
    for row in known[:: 1 + len(known) // _PROBES].tolist():
        others = known[known != row]
        described, alike = content.similar(row)[others], taste.similar(row, len(counts))[others]
        if described.any():
            # Ties all count, or popularity would choose among them.
            nearest = (described > 0) & (described >= np.sort(described)[-_NEIGHBORS:][0])
            gains.append(np.average(alike[nearest], weights=described[nearest] ** 2) - alike.mean())
    return _CONTENT_SHARE * float(np.clip(np.mean(gains) / _AGREEMENT, 0.25, 1)) if gains else _CONTENT_SHARE
