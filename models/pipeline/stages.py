"""The stages of a list: eligible, score, select, page."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Literal, NamedTuple

import numpy as np

from models.data.profiles import Profiles
from models.kernels.arrays import Bools, Floats, Ints
from models.pipeline.diversity import Likeness, diversify
from models.pipeline.query import Query, Restriction, Users
from models.pipeline.scorers import FixedScores, Scorer
from models.pipeline.top import top_items

# Diversity reorders each run of this many ranks within itself. A pool that followed the page's size would
# make the order depend on the page, and pages would not join.
POOL = 100

# For a pool of columns, the measures of how alike they are.
Compare = Callable[[list[int]], Sequence[Likeness]]


class Ranked(NamedTuple):
    """Users by places, best first."""

    columns: Ints  # -1 where too few items qualify
    scores: Floats
    personal: list[bool]  # per user: whether the scorer had anything to say


class Page(NamedTuple):
    """One user's list."""

    columns: list[int]
    scores: list[float]
    personal: bool


class Trace(NamedTuple):
    """What the stages did to one item."""

    status: Literal["listed", "ranked", "seen", "hidden", "filtered", "excluded"]
    detail: str
    rank: int | None = None  # from 1
    score: float | None = None


@dataclass(frozen=True)
class Pipeline:
    """A query, resolved to arrays. It holds no ids and reads no database, so it can be sent to a cluster."""

    query: Query
    scorer: Scorer | None
    fallback: FixedScores  # for the users of whom the scorer has nothing to say
    restrictions: Sequence[Restriction] = ()

    @cached_property
    def allowed(self) -> Bools:
        """By column: the items that every restriction lets through."""
        masks = [restriction.allowed for restriction in self.restrictions]
        return reduce(np.logical_and, masks) if masks else np.ones(len(self.fallback.scores), np.bool_)

    def rank(self, users: Users) -> Ranked:
        """Score and select: the best eligible items, as many as the page is drawn from."""
        scores, personal = self._score(users.scored)
        return self._select(scores, personal, users, self.query.offset + self.query.n)

    def pages(self, ranked: Ranked, compare: Compare) -> list[Page]:
        """Cut each user's page from their ranking."""
        start = self.query.offset
        return self._cut(ranked, compare, start, start + self.query.n)

    def parts(self, user: Profiles, page: Page) -> list[dict[str, float]]:
        """For each item of one user's page, the shares that add up to its score."""
        scorer = self.scorer if page.personal else None
        n_scored = scorer.hybrid.n_items if scorer else len(self.fallback.scores)
        shares = scorer.parts(user, np.minimum(page.columns, n_scored - 1)) if scorer else {}
        return [
            {name: float(each[place]) for name, each in shares.items()} or {self.fallback.name: score}
            if column < n_scored
            else {"new item": score}
            for place, (column, score) in enumerate(zip(page.columns, page.scores, strict=True))
        ]

    def trace(self, user: Users, column: int, compare: Compare) -> Trace:
        """The first stage that keeps an item out of one user's list or, if none does, its rank."""
        refusal = next((each for each in self.restrictions if not each.allowed[column]), None)
        seen = user.whole.items[user.whole.seen]
        if not self.query.include_seen and column in seen and not (refusal and refusal.status == "hidden"):
            return Trace("seen", "The user has rated it or acted on it. include_seen keeps such items.")
        if refusal:
            return Trace(refusal.status, refusal.detail)
        scores, personal = self._score(user.scored)
        ranked = self._select(scores, personal, user, len(self.allowed))
        [place] = np.flatnonzero(ranked.columns[0] == column).tolist()
        start = place - place % POOL
        place = start + self._cut(ranked, compare, start, start + POOL)[0].columns.index(column)
        return Trace(
            "listed" if 0 <= place - self.query.offset < self.query.n else "ranked",
            f"It ranks {place + 1:,} of the {np.count_nonzero(ranked.columns >= 0):,} items that qualify.",
            place + 1,
            float(scores[0, column]),
        )

    def _score(self, users: Profiles) -> tuple[Floats, list[bool]]:
        """Users by all columns, and whose scores are their own."""
        if self.scorer is None or not len(users.items):
            return self._widened(self.fallback.scores[None].repeat(users.size, axis=0)), [False] * users.size
        scores = self.scorer.scores(users)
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

    def _select(self, scores: Floats, personal: list[bool], users: Users, depth: int) -> Ranked:
        depth = -(-depth // POOL) * POOL if self.query.diversity else depth
        skipped = None if self.query.include_seen else users.whole
        columns = top_items(scores, min(depth, len(self.allowed)), skipped, self.allowed)
        return Ranked(columns, scores[np.arange(len(scores))[:, None], columns], personal)

    def _cut(self, ranked: Ranked, compare: Compare, start: int, stop: int) -> list[Page]:
        first = start - start % POOL if self.query.diversity else start
        last = -(-stop // POOL) * POOL if self.query.diversity else stop
        pages = []
        rows = ranked.columns[:, first:last].tolist(), ranked.scores[:, first:last].tolist(), ranked.personal
        for columns, scores, personal in zip(*rows, strict=True):
            if columns and columns[-1] < 0:
                del scores[columns.index(-1) :], columns[columns.index(-1) :]
            if self.query.diversity:
                places = self._diversified(columns, scores, compare, stop - first)[start - first :]
                columns, scores = [columns[place] for place in places], [scores[place] for place in places]
            pages.append(Page(columns, scores, personal))
        return pages

    def _diversified(
        self, columns: list[int], scores: list[float], compare: Compare, count: int
    ) -> list[int]:
        """The first `count` places of a ranking that begins where a pool does."""
        places = []
        for start in range(0, min(count, len(columns)), POOL):
            pool = slice(start, start + POOL)
            picks = diversify(
                np.array(scores[pool]), compare(columns[pool]), self.query.diversity, count - start
            )
            places += [start + pick for pick in picks]
        return places
