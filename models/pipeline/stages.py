"""The stages of a list: eligible, score, adjust, select, page."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial, reduce
from typing import NamedTuple

import numpy as np

from models.data.profiles import Profiles
from models.kernels.arrays import Bools, Floats, Ints, frozen, owners
from models.pipeline.diversity import diversify
from models.pipeline.new_items import NewItems
from models.pipeline.query import NOBODY, Query, Restriction, Users
from models.pipeline.rules import Arrangement, Items, Placement, Rules
from models.pipeline.scorers import FixedScores, RankingBlend, RatingBlend, Scorer
from models.pipeline.top import top_items

# Diversity reorders each run of this many ranks within itself. A pool that followed the page's size would
# make the order depend on the page, and pages would not join.
POOL = 100
_NO_CELLS: Ints = frozen(np.empty(0, np.int64))


class Ranked(NamedTuple):
    """Users by places, best first."""

    columns: Ints  # -1 where too few items qualify
    scores: Floats
    personal: list[bool]  # per user: whether the scorer had anything to say
    table: Floats | None  # users by all columns, where the rules may have to look deeper


class Page(NamedTuple):
    """One user's list."""

    columns: list[int]
    scores: list[float]
    personal: bool
    arrangement: Arrangement | None = None

    def placement(self, column: int) -> Placement | None:
        """The rule that gave an item its place, if its score did not."""
        return self.arrangement.placed.get(column) if self.arrangement else None


@dataclass(frozen=True)
class Pipeline:
    """A query, resolved to arrays. It holds no ids and reads no database, so it can be sent to a cluster."""

    query: Query
    scorer: Scorer | None
    fallback: FixedScores  # for the users of whom the scorer has nothing to say
    restrictions: Sequence[Restriction] = ()
    rules: Rules = field(default_factory=Rules)
    new_items: NewItems | None = None

    @cached_property
    def allowed(self) -> Bools:
        """By column: the items that every restriction lets through."""
        masks = [restriction.allowed for restriction in self.restrictions]
        return reduce(np.logical_and, masks) if masks else np.ones(len(self.fallback.scores), np.bool_)

    def eligible(self, users: Users, user: int) -> Bools:
        """By column, in a new array: the items that qualify for one user."""
        if self.query.seen == "include":
            return self.allowed.copy()
        is_only = self.query.seen == "only"
        passes = np.full(len(self.allowed), not is_only)
        passes[users.one(user).kept.items if is_only else users.seen(user)] = is_only
        passes &= self.allowed
        return passes

    def demoted(self, users: Users) -> Ints:
        """Cells of users by columns. A list that keeps what its user rejected puts that last."""
        if self.query.seen != "include" or isinstance(self.scorer, RatingBlend):
            return _NO_CELLS
        return users.rejected.cells(len(self.allowed))

    def rank(self, users: Users) -> Ranked:
        """Score, adjust and select: the best eligible items, as many as the page is drawn from."""
        demoted = self.demoted(users)
        scores, personal = self._score(users.scored, demoted)
        if len(demoted):
            scores.put(demoted, scores.min(axis=1)[demoted // scores.shape[1]] - 1)
        if self.rules.boosts:
            scores += self.rules.added
        # Limits usually pass over a few, and looking deeper costs more than a longer first look.
        depth = min(self._depth * (2 if self.rules.limits else 1), len(self.allowed))
        if self.query.seen == "only":
            kept = users.kept
            cells = owners(kept.indptr), kept.items
            scores, of_kept = np.full_like(scores, -np.inf), scores[cells]
            scores[cells] = of_kept
        columns = top_items(scores, depth, users.whole if self.query.seen == "skip" else None, self.allowed)
        best = scores[np.arange(len(scores))[:, None], columns]
        return Ranked(columns, best, personal, scores if self.rules.rearrange else None)

    def pages(self, users: Users, ranked: Ranked, items: Items, seeds: Sequence[int] = ()) -> list[Page]:
        """Each user's page. `seeds` has a number for each user, which fixes what is explored."""
        start, stop = self.query.offset, self.query.offset + self.query.n
        pages = []
        rows = zip(ranked.columns.tolist(), ranked.scores.tolist(), ranked.personal, strict=True)
        for user, (columns, scores, personal) in enumerate(rows):
            if is_all := bool(not columns or columns[-1] < 0):
                count = columns.index(-1) if columns else 0
                columns, scores = columns[:count], scores[:count]
            page = Page(columns, scores, personal)
            if ranked.table is not None:
                row, seed = ranked.table[user], seeds[user] if seeds else 0
                arranged = Arrangement(self.rules, items, row, partial(self.eligible, users, user), seed)
                arranged.fill(self._pins(users, user), columns, is_all, self._depth)
                # A pinned item may have no score at all, as in a list of similar items.
                scores = [score if score > -np.inf else 0.0 for score in row[arranged.columns].tolist()]
                page = Page(arranged.columns, scores, personal, arranged)
            if self.query.diversity:
                self._diversify(page, items, start, stop)
            pages.append(Page(page.columns[start:stop], page.scores[start:stop], personal, page.arrangement))
        return pages

    def widened(self, scores: Floats) -> Floats:
        """Items newer than the scores come last, by tying with the lowest."""
        known = scores.shape[1]
        if known == len(self.allowed):
            return scores
        wide = np.empty((len(scores), len(self.allowed)), np.float32)
        wide[:, :known] = scores
        wide[:, known:] = scores.min(axis=1, keepdims=True) if known else 0
        return wide

    @cached_property
    def _depth(self) -> int:
        stop = self.query.offset + self.query.n
        return -(-stop // POOL) * POOL if self.query.diversity else stop

    def _score(self, users: Profiles, demoted: Ints) -> tuple[Floats, list[bool]]:
        """Users by all columns, and whose scores are their own."""
        if self.scorer is None or not len(users.items):
            return self.widened(self.fallback.scores[None].repeat(users.size, axis=0)), [False] * users.size
        scorer, new, content = self.scorer, self.new_items, None
        if new and isinstance(scorer, RankingBlend) and scorer.weights.get(new.name) and not scorer.known:
            content = new.model.score_profiles(users)  # once, for the blend and for the new items
            scorer = replace(scorer, known={new.name: content})
        scores = self.widened(scorer.scores(users))
        # That a user has had these says nothing of the others.
        scores.put(demoted, 0)
        personal = [self._is_personal(users, user, row) for user, row in enumerate(scores)]
        if new:
            new.place(users, scores, content)
        if not all(personal):
            scores[np.logical_not(personal)] = self.widened(self.fallback.scores[None])
        return scores, personal

    def _is_personal(self, users: Profiles, user: int, scores: Floats) -> bool:
        """Whether the user's history made a difference to their row of scores."""
        start, stop = users.indptr[user : user + 2].tolist()
        # Where no member tells items apart, the order would be that of their keys.
        if start == stop or (scores[0] == 0 and not scores.any()):
            return False
        if not isinstance(self.scorer, RankingBlend) or users.strengths[start:stop].max() > 0:
            return True
        # They have only turned items down, which may leave them the scores of someone with no history.
        anyones, own = replace(self.scorer, known={}).scores(NOBODY.scored)[0], users.items[start:stop]
        anyones[own] = scores[own]
        return not np.allclose(scores[: len(anyones)], anyones, atol=1e-4)

    def _pins(self, users: Users, user: int) -> list[int]:
        if not self.rules.pins:
            return []
        if self.query.seen == "skip":  # the usual case, which needs no mask of all items
            seen = users.seen(user)
            return [column for column in self.rules.pins if self.allowed[column] and column not in seen]
        eligible = self.eligible(users, user)
        return [column for column in self.rules.pins if eligible[column]]

    def _diversify(self, page: Page, items: Items, start: int, stop: int) -> None:
        """Reorder the pools that hold the places from `start` to `stop`. Placed items keep their places."""
        columns, scores = page.columns, page.scores
        for first in range(start - start % POOL, min(stop, len(columns)), POOL):
            places = [
                p for p in range(first, min(first + POOL, len(columns))) if not page.placement(columns[p])
            ]
            pool, pool_scores = [columns[p] for p in places], [scores[p] for p in places]
            wanted = sum(place < stop for place in places)
            picks = diversify(np.array(pool_scores), items.likenesses(pool), self.query.diversity, wanted)
            for place, pick in zip(places, picks, strict=False):
                columns[place], scores[place] = pool[pick], pool_scores[pick]
