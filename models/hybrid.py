"""The fitted members and their weights, and the blend of predicted ratings."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from models.base import Model, Side, Task
from models.data.profiles import Profiles
from models.data.spec import FeedbackSpec
from models.kernels.arrays import Floats, Ints, frozen

Weights = Mapping[str, float]

# The cells of one users-by-items array of scores: 8 MB, which stays in the processor's cache.
_BATCH_CELLS = 2**21


@dataclass(frozen=True)
class Calibration:
    """What the ranking blend learns besides its shares. Empty, it is their plain weighted sum."""

    damping: dict[str, float] = field(default_factory=dict)  # by member, from 0 to 1: see `pipeline/terms.py`
    # For the items that a user has had, in place of the learned shares and on their scale.
    had_weights: dict[str, float] = field(default_factory=dict)
    had_offset: float = 0.0


class Blends(NamedTuple):
    """Weights by member name. Each blend sums to 1, or is empty when no member can do its task."""

    rating: dict[str, float]
    ranking: dict[str, float]
    calibration: Calibration = Calibration()

    def by_task(self) -> dict[Task, dict[str, float]]:
        return {"rating": self.rating, "ranking": self.ranking}

    def among(self, names: Collection[str]) -> "Blends":
        """Without the other members, which must have no weight."""

        def kept(by_member: dict[str, float]) -> dict[str, float]:
            return {name: value for name, value in by_member.items() if name in names}

        own = self.calibration
        calibration = Calibration(kept(own.damping), kept(own.had_weights), own.had_offset)
        return Blends(kept(self.rating), kept(self.ranking), calibration)


UNWEIGHTED = Blends({}, {})


@dataclass(frozen=True)
class Hybrid:
    """Fitted members, the baselines that every version has, and the learned weights.

    Every method takes the weights to use, so pins, previews and one model alone (`{name: 1}`) are one path.
    """

    members: dict[str, Model[Any]]
    baselines: dict[str, Model[Any]]
    spec: FeedbackSpec
    n_items: int
    learned: Blends
    # By name, the ranking terms of the models that are the same for everyone, once they are worked out.
    shared_terms: dict[str, Floats] = field(default_factory=dict, init=False, repr=False, compare=False)

    def model(self, name: str) -> Model[Any]:
        """A member or, failing that, a baseline."""
        return self.members.get(name) or self.baselines[name]

    def names(self, task: Task, *, with_baselines: bool = False) -> list[str]:
        """The models that can do the task. Nothing predicts ratings from implicit feedback."""
        if task == "rating" and self.spec.feedback == "implicit":
            return []
        names = {**self.members, **self.baselines} if with_baselines else self.members
        return [name for name in names if task in self.model(name).config.tasks]

    def comparers(self, side: Side) -> list[str]:
        """The members that can tell how alike two users, or two items, are."""
        return [name for name, model in self.members.items() if model.similar(side, 0) is not None]

    def first_of_each_kind(self, names: list[str]) -> list[str]:
        kinds = [self.members[name].config.kind for name in names]
        return [name for place, name in enumerate(names) if kinds[place] not in kinds[:place]]

    def batches(self, count: int) -> Iterator[tuple[int, int]]:
        """Ranges of users few enough to score every item for."""
        size = max(8, _BATCH_CELLS // max(self.n_items, 1))
        return ((start, min(start + size, count)) for start in range(0, count, size))

    def rating_parts(self, users: Profiles, who: Ints, items: Ints, weights: Weights) -> dict[str, Floats]:
        """Weight times the clipped prediction, for pairs. Item -1 is one that training never saw."""
        who, items = frozen(np.array(who, np.int32)), frozen(np.array(items, np.int32))
        known = items >= 0
        if known.all():
            return {
                name: weight * self.spec.clip(model.predict(model.encode(users), who, items))
                for name, model, weight in self._weighted(weights)
            }
        parts = self.rating_parts(users, who[known], items[known], weights)
        bias: Any = self.baselines["bias"]
        usual = self.spec.clip(bias.mean + bias.encode(users)[who])
        for name, of_known in parts.items():
            parts[name] = weights[name] * usual
            parts[name][known] = of_known
        return parts

    def predict(self, users: Profiles, who: Ints, items: Ints, weights: Weights) -> Floats:
        """The rating blend for pairs."""
        parts = self.rating_parts(users, who, items, weights)
        return self.spec.clip(sum(parts.values(), np.zeros(len(who), np.float32)))

    def _weighted(self, weights: Weights) -> list[tuple[str, Model[Any], float]]:
        return [(name, self.model(name), float(weight)) for name, weight in weights.items() if weight > 0]
