"""Scores for every item. The ranking blend is written here and nowhere else."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from models.data.profiles import Profiles
from models.hybrid import Blends, Hybrid, Weights
from models.kernels.arrays import Floats, Ints, frozen
from models.kernels.parallel import kernel
from models.pipeline.query import NOBODY
from models.pipeline.terms import term

# The name under which `parts` shows the offset. No member can have it.
HAD_OFFSET = "had before"
_NO_CELLS: Ints = frozen(np.empty(0, np.int64))


@dataclass(frozen=True)
class Scorer(ABC):
    """A weighted sum over members, of scores that depend on the user."""

    hybrid: Hybrid
    weights: Weights

    @abstractmethod
    def scores(self, users: Profiles) -> Floats:
        """Users by the model's items."""

    def scores_of(self, columns: Ints, users: Profiles) -> Floats:
        """Users by these columns, never holding all the scores of many users at once."""
        batches = self.hybrid.batches(users.size)
        return np.concatenate([self.scores(users.span(*batch))[:, columns] for batch in batches])

    def parts(self, user: Profiles, columns: Ints) -> dict[str, Floats]:
        """Each member's share of one user's scores."""
        alone = {name: replace(self, weights={name: w}) for name, w in self.weights.items() if w > 0}
        return {name: scorer.scores(user)[0, columns] for name, scorer in alone.items()}


class Mix(NamedTuple):
    """The sum that the ranking blend makes of its members' terms."""

    weights: Weights
    had_weights: Weights  # for the items that a user has had
    had_offset: float

    @classmethod
    def of(cls, learned: Blends, weights: Weights) -> "Mix":
        """Shares other than the learned ones hold for every item. One model alone has no offset either."""
        calibration = learned.calibration
        if calibration.had_weights and _are_equal(weights, learned.ranking):
            return cls(weights, calibration.had_weights, calibration.had_offset)
        return cls(weights, weights, calibration.had_offset if len(weights) > 1 else 0.0)

    @property
    def is_plain(self) -> bool:
        """Whether it makes no difference what a user has had."""
        return self.had_weights is self.weights and not self.had_offset

    def only(self, name: str) -> "Mix":
        return Mix({name: self.weights[name]}, {name: self.had_weights.get(name, 0.0)}, 0.0)

    def total(self, term_of: Callable[[str], Floats | None], shape: tuple[int, int], had: Ints) -> Floats:
        """Users by items. `had` holds places in the flattened result, and None is a term of zeros."""
        total = np.zeros(shape, np.float32)
        for name, weight in self.weights.items():
            had_weight = self.had_weights.get(name, 0.0) if len(had) else 0.0
            if (weight > 0 or had_weight > 0) and (values := term_of(name)) is not None:
                _add(frozen(values.view()), float(weight), float(had_weight), had, total)
                del values  # the next member then reuses its memory
        if len(had):
            total.ravel()[had] += self.had_offset
        return total


@dataclass(frozen=True)
class RankingBlend(Scorer):
    """Each member's scores, in standard deviations from the user's average item."""

    # Members' own scores for the batch to come, from a caller that makes several lists for the same users.
    known: Mapping[str, Floats] = field(default_factory=dict)
    skips_seen: bool = False  # spares the work for seen items, whose scores are then of no use

    def scores(self, users: Profiles) -> Floats:
        return self._total(Mix.of(self.hybrid.learned, self.weights), users)

    def parts(self, user: Profiles, columns: Ints) -> dict[str, Floats]:
        mix = Mix.of(self.hybrid.learned, self.weights)
        mixes = {name: mix.only(name) for name in self.weights} | {HAD_OFFSET: Mix({}, {}, mix.had_offset)}
        parts = {name: self._total(each, user)[0, columns] for name, each in mixes.items()}
        return {name: part for name, part in parts.items() if self.weights.get(name) or part.any()}

    def _total(self, mix: Mix, users: Profiles) -> Floats:
        n_items = self.hybrid.n_items
        had = _NO_CELLS if mix.is_plain else had_cells(users, n_items, self.skips_seen)
        return mix.total(partial(self._term, users), (users.size, n_items), had)

    def _term(self, users: Profiles, name: str) -> Floats | None:
        hybrid, model = self.hybrid, self.hybrid.model(name)
        if (shared := hybrid.shared_terms.get(name)) is not None or model.says_nothing(users):
            return shared
        damping = hybrid.learned.calibration.damping.get(name, 0.0)
        if model.same_for_everyone:
            return hybrid.shared_terms.setdefault(
                name, term(model, model.score_profiles(NOBODY.scored), damping)
            )
        if name in self.known:
            return term(model, self.known[name], damping)
        return term(model, model.score_profiles(users), damping, overwrite=True)


@dataclass(frozen=True)
class PlainSum(Scorer):
    """A scorer that treats all items alike, and so only has to say what each member adds."""

    @abstractmethod
    def add(self, name: str, weight: float, users: Profiles, total: Floats) -> None:
        """Add one member's part to `total`."""

    def scores(self, users: Profiles) -> Floats:
        total = np.zeros((users.size, self.hybrid.n_items), np.float32)
        for name, weight in self.weights.items():
            if weight > 0:
                self.add(name, float(weight), users, total)
        return total


@dataclass(frozen=True)
class RatingBlend(PlainSum):
    """Predicted ratings, unclipped so that the best do not tie."""

    def add(self, name: str, weight: float, users: Profiles, total: Floats) -> None:
        model = self.hybrid.model(name)
        total += weight * model.predict_all(model.encode(users))


class FixedScores(NamedTuple):
    """Scores that are the same for everyone, under the name that `explain` shows."""

    name: str
    scores: Floats  # minus infinity keeps an item out of the list

    @classmethod
    def of(cls, hybrid: Hybrid, name: str, by_rating: bool = False) -> "FixedScores":
        """What one model gives a user with no history."""
        blend = RatingBlend if by_rating else RankingBlend
        return cls(name, blend(hybrid, {name: 1.0}).scores(NOBODY.scored)[0])

    def shares(self) -> Floats:
        """The scores, scaled to run from 0 to 1."""
        shares: Floats = (self.scores - self.scores.min()) / (np.ptp(self.scores) or 1)
        return shares


def had_cells(users: Profiles, n_items: int, skips_seen: bool = False) -> Ints:
    """Where the items that these users have had stand in a flattened table of users by items."""
    had = users.hits & ~users.seen if skips_seen else users.hits | users.seen
    return frozen(users.cells(n_items)[had]) if had.any() else _NO_CELLS


def _are_equal(weights: Weights, others: Weights) -> bool:
    names = {*weights, *others} if weights is not others else ()
    return all(abs(weights.get(name, 0.0) - others.get(name, 0.0)) < 1e-9 for name in names)


@kernel
def _add(term: Floats, weight: float, had_weight: float, had: Ints, total: Floats) -> None:
    """A term of one row holds for all users."""
    shared, factor = len(term) < len(total), np.float32(weight)
    for user in range(len(total) if weight else 0):
        row, out = term[0 if shared else user], total[user]
        for item in range(len(out)):
            out[item] += factor * row[item]
    for cell in had:
        user, item = divmod(cell, total.shape[1])
        total[user, item] += (had_weight - weight) * term[0 if shared else user, item]
