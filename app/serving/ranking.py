"""Histories to ranked columns. Nothing here touches SQL, so it can be sent to a cluster."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from app.serving.replies import Reason
from models.arrays import Bools, Floats, Ints, frozen
from models.hybrid import Hybrid, Weights
from models.profiles import Profiles
from models.top import top_items


class Histories(NamedTuple):
    """A batch of users, with items by column."""

    scored: Profiles  # what the members read: only items that the version knows
    whole: Profiles  # what lists leave out

    @classmethod
    def of(cls, whole: Profiles, n_trained: int) -> "Histories":
        return cls(whole.where(whole.items < n_trained), whole)

    @property
    def size(self) -> int:
        return self.whole.size

    def one(self, user: int) -> "Histories":
        return Histories(self.scored.span(user, user + 1), self.whole.span(user, user + 1))

    def is_empty(self, user: int) -> bool:
        """Whether the members have nothing of this user's to read."""
        return bool(self.scored.indptr[user] == self.scored.indptr[user + 1])

    def why_not_personal(self, user: int) -> Reason:
        has_none = self.is_empty(user) and self.whole.indptr[user] == self.whole.indptr[user + 1]
        return "unknown user" if has_none else "no evidence"


def _nobody() -> Histories:
    per_entry = (np.int32, np.float32, np.float64, np.float32, np.bool_, np.bool_)
    arrays = np.zeros(2, np.int64), *(np.empty(0, dtype) for dtype in per_entry)
    empty = Profiles(*map(frozen, (*arrays, np.array([-1], np.int32), np.array([True]))))
    return Histories(empty, empty)


# One user with no history. It is spelt out because `fold` would compile its kernels on import.
NOBODY = _nobody()


@dataclass(frozen=True)
class Blend:
    """Scores that depend on the user."""

    hybrid: Hybrid
    weights: Weights
    by_rating: bool = False

    def scores(self, users: Profiles) -> Floats:
        score = self.hybrid.rating_scores if self.by_rating else self.hybrid.ranking_scores
        return score(users, self.weights)

    def scores_of(self, columns: Ints, users: Profiles) -> Floats:
        """Users by these columns, never holding all the scores of many users at once."""
        batches = self.hybrid.batches(users.size)
        return np.concatenate([self.scores(users.span(*batch))[:, columns] for batch in batches])

    def parts(self, user: Profiles, columns: Ints) -> dict[str, Floats]:
        """Each member's share of one user's scores."""
        shares = ((name, weight) for name, weight in self.weights.items() if weight > 0)
        return {
            name: replace(self, weights={name: weight}).scores(user)[0, columns] for name, weight in shares
        }


@dataclass(frozen=True, kw_only=True)
class CartBlend(Blend):
    """What each member sees above its average, times the item's favour."""

    favour: Floats

    def scores(self, users: Profiles) -> Floats:
        total = np.zeros((users.size, self.hybrid.n_items), np.float32)
        for name, weight in self.weights.items():
            # The floor is above 0 so that unrelated items follow in order of favour.
            total += np.maximum(self.hybrid.ranking_scores(users, {name: weight}), weight / 100)
        return total * self.favour


class Fixed(NamedTuple):
    """Scores that are the same for everyone."""

    name: str
    scores: Floats

    def shares(self) -> Floats:
        """The scores, scaled to run from 0 to 1."""
        shares: Floats = (self.scores - self.scores.min()) / (np.ptp(self.scores) or 1)
        return shares


class Ranked(NamedTuple):
    """Users by places, best first."""

    columns: Ints  # -1 where too few items qualify
    scores: Floats
    personal: list[bool]  # per user


@dataclass(frozen=True)
class Ranker:
    blend: Blend | None
    fallback: Fixed
    allowed: Bools  # by column
    include_seen: bool

    def rank(self, users: Histories, depth: int) -> Ranked:
        scores, personal = self.score(users.scored)
        columns = self.top(scores, users, depth)
        return Ranked(columns, scores[np.arange(len(scores))[:, None], columns], personal)

    def top(self, scores: Floats, users: Histories, depth: int) -> Ints:
        skipped = None if self.include_seen else users.whole
        return top_items(scores, min(depth, len(self.allowed)), skipped, self.allowed)

    def score(self, users: Profiles) -> tuple[Floats, list[bool]]:
        """Users by all columns, and whose scores are their own."""
        if self.blend is None or not len(users.items):
            return self._widened(self.fallback.scores[None].repeat(users.size, axis=0)), [False] * users.size
        scores = self.blend.scores(users)
        personal: list[bool] = (users.indptr[1:] > users.indptr[:-1]).tolist()
        for user, first in enumerate(scores[:, 0].tolist()):
            # Where no member tells items apart, the order would be that of their keys.
            if not personal[user] or (first == 0 and not scores[user].any()):
                scores[user], personal[user] = self.fallback.scores, False
        return self._widened(scores), personal

    def _widened(self, scores: Floats) -> Floats:
        """Items newer than the scores come last, by tying with the lowest."""
        known = scores.shape[1]
        if known == len(self.allowed):
            return scores
        wide = np.empty((len(scores), len(self.allowed)), np.float32)
        wide[:, :known] = scores
        wide[:, known:] = scores.min(axis=1, keepdims=True) if known else 0
        return wide
