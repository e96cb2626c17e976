"""A version in use, with what a process works out about it once."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar, cast

import numpy as np

from app.db.histories import rows_of
from app.serving.cache import Cache
from app.serving.ranking import NOBODY, Blend, Fixed, Histories
from app.training.versions import Version
from models.arrays import Floats
from models.base import Side, Task
from models.baselines.popular import SharedScores
from models.hybrid import Blends, Hybrid, Weights
from models.intervals import Intervals

T = TypeVar("T")

_HISTORY_BYTES = 64 * 2**20
# With fewer judged users than this, a lead of `trending` over `popular` is as likely to be chance.
_FEWEST_JUDGED = 100
# These measure how alike two rows are as a whole. A regression such as `ease` gives what one item adds to all
# the others, which ranks a history well and a single item poorly; a model of ratings ignores who chose what.
_BEST_KINDS = {"items": {"item_knn", "implicit_als"}, "users": {"user_knn"}}


@dataclass(frozen=True)
class Served:
    version: Version
    hybrid: Hybrid  # the version's, without the users erased since
    erased: tuple[int, ...] = ()
    seconds: dict[str, float] = field(default_factory=dict)  # to score one user, by model; set by warming up
    histories: Cache[Histories] = field(default_factory=lambda: Cache(_HISTORY_BYTES))
    _known: dict[Hashable, Any] = field(default_factory=dict)

    def without(self, keys: Sequence[int]) -> "Served":
        """With these users too no longer anyone's neighbour."""
        erased = tuple({*self.erased, *keys})
        rows = rows_of(self.version.user_keys, np.array(erased, np.int64))
        whole = self.version.hybrid
        members = {name: model.without_users(rows[rows >= 0]) for name, model in whole.members.items()}
        return replace(self, hybrid=replace(whole, members=members), erased=erased)

    def models(self, task: Task) -> list[str]:
        """The members and baselines that can do the task alone."""
        return self._once(task, lambda: self.hybrid.names(task, with_baselines=True))

    def intervals(self, weights: Weights) -> Intervals:
        return self._once(tuple(weights.items()), lambda: self.version.validation.intervals(weights))

    def comparers(self, side: Side) -> list[str]:
        """The members that can tell how alike two users, or two items, are."""
        members = self.hybrid.members
        return self._once(
            side, lambda: [name for name in members if members[name].similar(side, 0) is not None]
        )

    def best_comparers(self, side: Side) -> list[str]:
        """Those of the best kinds for it or, without any, the one that counts most in lists."""
        names, weights = self.comparers(side), self.hybrid.learned.ranking
        best = [name for name in names if self.hybrid.members[name].config.kind in _BEST_KINDS[side]]
        return best or sorted(names, key=lambda name: -weights.get(name, 0.0))[:1]

    @property
    def hits(self) -> Floats:
        """By trained column: how many users had chosen the item."""
        return cast(SharedScores, self.hybrid.baselines["popular"]).scores

    @property
    def favour(self) -> Floats:
        """By trained column, up to 1: the root of the hits.

        A cosine divides by that root. Multiplying it back gives the chance that whoever chose one item chose
        the other, which is what a product page or a cart asks.
        """
        favour: Floats = self._once("favour", lambda: np.sqrt((1 + self.hits) / (1 + self.hits.max())))
        return favour

    def fallback(self, model: str | None = None, by_rating: bool = False) -> Fixed:
        """The scores for someone of whom nothing is known."""
        return self._once((model, by_rating), lambda: self._fallback(model, by_rating))

    def _fallback(self, model: str | None, by_rating: bool) -> Fixed:
        if model and not isinstance(self.hybrid.model(model), SharedScores):
            return self.fallback(None, by_rating)
        name = model or ("bias" if by_rating else self._best_favourites())
        return Fixed(name, Blend(self.hybrid, {name: 1.0}, by_rating).scores(NOBODY.scored)[0])

    def _best_favourites(self) -> str:
        validation = self.version.validation
        if len(validation.candidates.relevant) < _FEWEST_JUDGED:
            return "popular"
        return max(
            ("popular", "trending"),
            key=lambda name: validation.metrics(Blends({}, {name: 1.0}))["ranking"]["ndcg"],
        )

    def _once(self, key: Hashable, compute: Callable[[], T]) -> T:
        if key not in self._known:
            self._known[key] = compute()
        return cast(T, self._known[key])
