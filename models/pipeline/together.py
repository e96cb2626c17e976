"""Scores for what goes with the items of a cart. An item's own page is a cart of one."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from models.data.profiles import Profiles
from models.hybrid import Hybrid, Weights
from models.kernels.arrays import Floats, Sparse, owners
from models.kernels.products import weighted_sums
from models.pipeline.scorers import PlainSum, RankingBlend
from models.pipeline.top import top_items
from models.related.fitted import LOOKALIKES, TOGETHER, Related

# An item in fewer baskets than this also draws on the baskets of the items that are described like it.
_FEW_BASKETS = 30
# That costs a pass over the catalogue, and the latest few items say what a cart is about.
DESCRIBED = 10
# For an item in no basket, its lookalikes' mean row counts this many times, and half that at so many baskets.
_BORROWED, _HALF_BORROWED = 15.0, 5.0
# The nearest lookalikes are listed too, with this many times the score that a well-known item gives its own.
# More of them would leave no room for complements.
_NEAREST, _NEAREST_WEIGHT = 5, 1.5


@dataclass(frozen=True)
class CartBlend(PlainSum):
    """The sum of what goes with each item. A member adds what it scores above its average."""

    related: Related
    borrowed: Mapping[int, Floats]  # by column of the cart: what goes with the items that are like it

    @classmethod
    def of(
        cls,
        hybrid: Hybrid,
        related: Related,
        cart: Sequence[int],
        described: Callable[[int], Floats],
        weights: Weights | None = None,
    ) -> Self:
        """For this cart, whose items may be newer than the version. `described` compares descriptions."""
        weights, borrowed = weights or related.together_weights, {}
        if related.together and weights.get(TOGETHER):
            rare = [column for column in cart if related.count(column) < _FEW_BASKETS]
            for column in rare[-DESCRIBED:]:
                if (scores := _borrow(related, related.together, column, described(column))) is not None:
                    borrowed[column] = scores
        return cls(hybrid, weights, related, borrowed)

    def has_evidence(self, cart: Sequence[int]) -> bool:
        """Whether anything is known to go with one of these items, or with items like them."""
        sold, table = [column for column in cart if self.related.count(column)], self.related.together
        if table and self.weights.keys() == {TOGETHER}:
            sold = [column for column in sold if table.indptr[column] < table.indptr[column + 1]]
        return bool(sold or self.borrowed)

    def add(self, name: str, weight: float, users: Profiles, total: Floats) -> None:
        known = users.where(users.items < self.hybrid.n_items)
        if name != TOGETHER or self.related.together is None:
            # The floor is above 0 so that unrelated items follow in order of popularity.
            above = np.maximum(RankingBlend(self.hybrid, {name: weight}).scores(known), weight / 100)
            total += above * self.related.popularity_weights
            return
        own = weighted_sums(known.matrix(known.strengths), self.related.together, self.hybrid.n_items)
        own += self.related.tie_breaks
        if self.borrowed:
            for user, column in zip(owners(users.indptr).tolist(), users.items.tolist(), strict=True):
                if column in self.borrowed:
                    own[user] += self.borrowed[column]
        total += own if weight == 1 else weight * own


def _borrow(related: Related, table: Sparse, column: int, described: Floats) -> Floats | None:
    """For an item that is seldom bought: what goes with the items that are described like it, and those
    items, as far as lookalikes are bought together in this shop. None if that is nothing.
    """
    n_items = len(related.counts)
    trust = described[:n_items] * related.reliability
    trust[column : column + 1] = 0
    [lookalikes] = top_items(trust[None], min(LOOKALIKES, n_items))
    # The square leaves little to items that share only a word or a brand.
    weights = trust[lookalikes] ** 2 / (1 + related.count(column) / _HALF_BORROWED)
    if not weights[0]:
        return None
    rows = Sparse.of(np.array([0, len(lookalikes)]), lookalikes, weights * (_BORROWED / LOOKALIKES))
    scores = weighted_sums(rows, table, n_items).ravel()
    scores[lookalikes[:_NEAREST]] += _NEAREST_WEIGHT * related.lookalike_score * weights[:_NEAREST]
    return scores if scores.max() > 0 else None
