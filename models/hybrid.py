"""The two weighted sums over the members. Clipping and standardising happen here and nowhere else."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from models.arrays import Floats, Ints, frozen
from models.base import Model, Task
from models.feedback import Rules
from models.parallel import kernel
from models.profiles import Profiles

Weights = Mapping[str, float]

# The cells of one users-by-items array of scores: 8 MB, which stays in the processor's cache.
_BATCH_CELLS = 2**21


class Blends(NamedTuple):
    """Weights by member name. Each blend sums to 1, or is empty when no member can do its task."""

    rating: dict[str, float]
    ranking: dict[str, float]


@dataclass(frozen=True)
class Hybrid:
    """Fitted members, the baselines that every version has, and the learned weights.

    Every method takes the weights to use, so pins, previews and one model alone (`{name: 1}`) are one path.
    """

    members: dict[str, Model[Any]]
    baselines: dict[str, Model[Any]]
    rules: Rules
    n_items: int
    learned: Blends

    def model(self, name: str) -> Model[Any]:
        """A member or, failing that, a baseline."""
        return self.members.get(name) or self.baselines[name]

    def names(self, task: Task, *, with_baselines: bool = False) -> list[str]:
        """The models that can do the task. Nothing predicts ratings from implicit feedback."""
        if task == "rating" and self.rules.feedback == "implicit":
            return []
        names = {**self.members, **self.baselines} if with_baselines else self.members
        return [name for name in names if task in self.model(name).config.tasks]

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
                name: weight * self.rules.clip(model.predict(model.encode(users), who, items))
                for name, model, weight in self._weighted(weights)
            }
        parts = self.rating_parts(users, who[known], items[known], weights)
        bias: Any = self.baselines["bias"]
        usual = self.rules.clip(bias.mean + bias.encode(users)[who])
        for name, of_known in parts.items():
            parts[name] = weights[name] * usual
            parts[name][known] = of_known
        return parts

    def predict(self, users: Profiles, who: Ints, items: Ints, weights: Weights) -> Floats:
        """The rating blend for pairs."""
        parts = self.rating_parts(users, who, items, weights)
        return self.rules.clip(sum(parts.values(), np.zeros(len(who), np.float32)))

    def rating_scores(self, users: Profiles, weights: Weights) -> Floats:
        """The rating blend of unclipped predictions, users by items, to order a list by."""
        total = np.zeros((users.size, self.n_items), np.float32)
        for _, model, weight in self._weighted(weights):
            total += weight * model.predict_all(model.encode(users))
        return total

    def ranking_scores(self, users: Profiles, weights: Weights) -> Floats:
        """The ranking blend, users by items."""
        total = np.zeros((users.size, self.n_items), np.float32)
        for _, model, weight in self._weighted(weights):
            add_standardised(model.score(model.encode(users)), weight, total)
        return total

    def _weighted(self, weights: Weights) -> list[tuple[str, Model[Any], float]]:
        return [(name, self.model(name), float(weight)) for name, weight in weights.items() if weight > 0]


@kernel
def add_standardised(scores: Floats, weight: float, total: Floats) -> None:
    """Add `weight * (score - mean) / deviation` to `total`, user by user; nothing where the deviation is 0.

    The moments are over all items, before any filter, so that filters and pages never change a score.
    """
    count = scores.shape[1]
    for user in range(len(scores) if count else 0):
        row, out = scores[user], total[user]
        origin, first, second = row[0], 0.0, 0.0
        for item in range(count):
            distance = np.float64(row[item] - origin)
            first += distance
            second += distance * distance
        variance = second / count - (first / count) ** 2
        mean = np.float32(origin + first / count)
        # A spread within rounding error is no spread.
        if variance > max(1e-14 * mean * mean, 1e-60):
            scale = np.float32(weight / np.sqrt(variance))
            for item in range(count):
                out[item] += (row[item] - mean) * scale
