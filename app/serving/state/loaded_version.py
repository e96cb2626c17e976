"""A version in use, with what a process works out about it once."""

import threading
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar, cast

import numpy as np
from cachetools import LRUCache

from app.db.reads.histories import rows_of
from app.db.reads.serving import UserRevision
from app.versions.store import Version
from models.base import Model, Side, Task
from models.hybrid import Hybrid, Weights
from models.intervals import Intervals
from models.kernels.arrays import Floats
from models.pipeline.query import Users
from models.pipeline.scorers import FixedScores
from models.related.fitted import CONTENT, TASTE

T = TypeVar("T")

_HISTORY_BYTES = 64 * 2**20
# The key, the cache's links and the arrays' own headers.
_OVERHEAD_BYTES = 1_500


def _bytes_of(history: Users) -> int:
    return min(_OVERHEAD_BYTES + 2 * sum(array.nbytes for array in history.whole), _HISTORY_BYTES)


@dataclass(frozen=True)
class LoadedVersion:
    version: Version
    hybrid: Hybrid  # the version's, without the users erased since
    erased: tuple[int, ...] = ()
    seconds: dict[str, float] = field(default_factory=dict)  # to score one user, by model; set by warming up
    histories: LRUCache[UserRevision, Users] = field(
        default_factory=lambda: LRUCache(_HISTORY_BYTES, _bytes_of)
    )
    histories_lock: threading.Lock = field(default_factory=threading.Lock)
    _known: dict[Hashable, Any] = field(default_factory=dict)

    def without(self, keys: Sequence[int]) -> "LoadedVersion":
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
        return self._once(side, lambda: self.hybrid.comparers(side))

    @property
    def likeness_names(self) -> list[str]:
        """What `model` and `weights` may name in a list of similar items."""
        return [*([TASTE] if self.version.related.taste else []), CONTENT, *self.comparers("items")]

    def best_user_comparers(self) -> list[str]:
        """Those of the best kinds for it or, without any, the one that counts most in lists."""
        names, weights = self.comparers("users"), self.hybrid.learned.ranking
        best = [name for name in names if self.hybrid.members[name].config.best_at_comparing_users]
        firsts = self.hybrid.first_of_each_kind(names)
        return best or sorted(firsts, key=lambda name: -weights.get(name, 0.0))[:1]

    @property
    def taste_model(self) -> Model[Any] | None:
        """The member by which diversity compares items. Vectors compare a whole pool at once."""
        return max(
            map(self.hybrid.model, self.comparers("items")),
            key=lambda model: (model.item_tastes() is not None, "rating" not in model.config.tasks),
            default=None,
        )

    @property
    def choice_counts(self) -> Floats:
        """By trained column: the users who had chosen or rated the item or, if more, the orders with it.

        Guests' purchases show only in the orders.
        """
        users, orders = self.version.profiles, self.version.related.counts

        def count() -> Floats:
            by_users = np.bincount(users.items[users.seen | users.hits], minlength=len(orders))
            return np.maximum(by_users.astype(np.float32), orders)

        return self._once("counts", count)

    def fallback(self, model: str | None = None, by_rating: bool = False) -> FixedScores:
        """The scores for someone of whom nothing is known."""
        if model and self.hybrid.model(model).same_for_everyone:
            own = self._fixed(model, by_rating)
            if by_rating or own.scores.any():
                return own
        return self._fixed("bias" if by_rating else self.version.validation.best_impersonal, by_rating)

    def _fixed(self, name: str, by_rating: bool) -> FixedScores:
        return self._once((name, by_rating), lambda: FixedScores.of(self.hybrid, name, by_rating))

    def _once(self, key: Hashable, compute: Callable[[], T]) -> T:
        if key not in self._known:
            self._known[key] = compute()
        return cast(T, self._known[key])
