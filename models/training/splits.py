"""Hold-outs: which rows a fit may not see, and what it is then asked."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from models.data.aggregate import aggregate
from models.data.dataset import Dataset, Observations, Pairs
from models.data.interactions import NO_INTERACTIONS, Interactions
from models.data.profiles import Profiles
from models.data.quorum import ordinary_rows
from models.kernels.arrays import Bools, Floats, Ints, Sparse, frozen, offsets, owners
from models.kernels.draws import hashed_draws
from models.training.plan import Plan

Protocol = Literal["random", "time", "latest"]

SHARE = 0.1
MOST_ROWS = 100_000
PAUSE_SECONDS = 1_800  # a longer one ends a visit
# Per half. Every member scores every item for these users, which is the dear part of evaluation.
MOST_RANKED_USERS = 2_500
_MOST_VALIDATED_USERS, _ENOUGH_VALIDATED = 8_000, 2_000
_MOST_SCORES, _FEWEST_RANKED_USERS = 10**9, 500
# With this many users on both sides of a time cut, it is enough. With half as many or fewer, all the other
# users add their latest rows; in between, some do, so that no single user changes the hold-out much.
_ENOUGH_RETURNING = 500
# Streams of random numbers, so that no draw repeats another.
_PAIRS, _SAMPLE, _HALF, _RANKED = range(4)


class HeldOut(NamedTuple):
    """What a fit is judged on."""

    ratings: Pairs
    users: Ints  # those whose lists are judged: each has training rows and a held-out hit
    hits: Sparse  # a row for each of `users`: the items to find
    skipped: Profiles  # likewise, the items left out of the list: seen in training, or held out as ratings
    rows: Interactions  # all that were held out for lists, also of users who are not judged
    listed: Bools  # per item. A hidden item is in no list, and so is no hit either

    def without_lists(self) -> "HeldOut":
        """Only the ratings, which are much cheaper to judge."""
        nobody = self.skipped.span(0, 0)
        return HeldOut(
            self.ratings,
            self.users[:0],
            nobody.matrix(nobody.strengths),
            nobody,
            NO_INTERACTIONS,
            self.listed,
        )

    def found(self, lists: Ints, first: int = 0) -> Bools:
        """Which places hold a hit, in lists padded with -1 for the `users` from `first` on."""
        indptr = self.hits.indptr[first : first + len(lists) + 1]
        hits = (owners(indptr).astype(np.int64) << 32) | self.hits.indices[indptr[0] : indptr[-1]]
        return np.isin((np.arange(len(lists))[:, None] << 32) | lists, hits)


@dataclass(frozen=True)
class Split:
    """The first fit's rows. The halves share no user, so nothing learned on one tells of the other."""

    train: Dataset
    validation: HeldOut
    test: HeldOut
    protocol: Protocol  # of the ranking rows; ratings are held out at random
    seed: int
    # How far the validation rows only continue a sitting of rating, from 0 to 1: see `ranking.py`.
    in_one_sitting: float = 0.0
    # The lists of both halves with the validation ratings, where one half has few users to learn from.
    both: HeldOut | None = None


def split(observations: Observations, plan: Plan, threads: int = 1) -> Split:
    """Hold out rows for both tasks. Which rows depends on the seed, ids and times, never on a value."""
    interactions, seed = observations.interactions, plan.evaluation.seed
    # Past the limit on rows, fewer users give their usual share, so that their lists still have hits to find.
    sampled = user_draws(observations.n_users, seed, _SAMPLE) < MOST_ROWS / max(SHARE * interactions.size, 1)
    protocol: Protocol = "random"
    if _goes_by_time(interactions, plan):
        protocol, for_ranking = _later_rows(interactions, plan, sampled)
        # Half the usual share, as these come on top and every row held out costs the first fit accuracy.
        for_rating = (
            ~for_ranking
            & ~np.isnan(interactions.values)
            & (pair_draws(interactions, seed) < _rating_share(interactions))
        )
    else:
        for_rating = for_ranking = sampled[interactions.users] & (pair_draws(interactions, seed) < SHARE)
    train = observations.dataset(plan, ~(for_rating | for_ranking), threads)
    validating = (user_draws(observations.n_users, seed, _HALF) < 0.5)[interactions.users]
    ranked = int(np.clip(_MOST_SCORES // max(train.n_items, 1), _FEWEST_RANKED_USERS, MOST_RANKED_USERS))
    # Weights learn from every further user, so a small catalogue affords them more.
    taught = int(np.clip(_MOST_SCORES // 10 // max(train.n_items, 1), ranked, _MOST_VALIDATED_USERS))
    validation, test = (
        held_out(
            train, interactions.take(for_rating & half), interactions.take(for_ranking & half), seed, most
        )
        for half, most in ((validating, taught), (~validating, ranked))
    )
    chosen_by_us = protocol == "latest" and plan.evaluation.split == "auto"
    in_one_sitting, both = _in_one_sitting(train, validation) * chosen_by_us, None
    if len(validation.users) < min(_ENOUGH_VALIDATED, taught):
        both = held_out(train, interactions.take(for_rating), interactions.take(for_ranking), seed, taught)
        both = both._replace(ratings=validation.ratings)
    return Split(train, validation, test, protocol, seed, in_one_sitting, both)


def _in_one_sitting(train: Dataset, held: HeldOut) -> float:
    """The share of judged users whose first held-out row is a rating made just after their training rows."""
    rated = held.rows.take(~np.isnan(held.rows.values))
    firsts = np.full(train.n_users, np.inf)
    np.fmin.at(firsts, rated.users, rated.times)
    lasts = train.profiles.times[train.profiles.indptr[held.users + 1] - 1]
    return np.count_nonzero(firsts[held.users] - lasts <= PAUSE_SECONDS) / max(len(held.users), 1)


def _rating_share(interactions: Interactions) -> float:
    return min(SHARE / 2, MOST_ROWS / max(int(np.count_nonzero(~np.isnan(interactions.values))), 1))


def _goes_by_time(interactions: Interactions, plan: Plan) -> bool:
    # With recency the time is the target, so it cannot also choose the rows.
    if plan.feedback == "recency" or plan.evaluation.split == "random":
        return False
    times = interactions.times[ordinary_rows(interactions.users)]
    if 2 * np.isnan(times).sum() >= len(times):
        return False
    # Rows that nearly all bear the time of their import have no order.
    earlier, later = np.nanquantile(times[:: 1 + len(times) // MOST_ROWS], [0.05, 0.95])
    return plan.evaluation.split != "auto" or bool(earlier < later)


def _later_rows(interactions: Interactions, plan: Plan, sampled: Bools) -> tuple[Protocol, Bools]:
    """The rows that lists are judged on, and the protocol that gave most of them."""
    asked, seed = plan.evaluation.split, plan.evaluation.seed
    if asked == "latest":
        return "latest", latest_rows(interactions, SHARE, seed, sampled)
    late = after_cut(interactions, min(SHARE, MOST_ROWS / interactions.size))
    before, after = (
        np.bincount(interactions.users[rows], minlength=len(sampled)) > 0 for rows in (~late, late)
    )
    returning = np.count_nonzero(before & after)
    if asked == "time" or returning >= _ENOUGH_RETURNING:
        return "time", late
    others = (
        sampled
        & ~after
        & (user_draws(len(sampled), seed + 1, _SAMPLE) < 2 - 2 * returning / _ENOUGH_RETURNING)
    )
    protocol: Protocol = "time" if returning > np.count_nonzero(others & before) else "latest"
    return protocol, late | latest_rows(interactions, SHARE, seed, others)


def pair_draws(interactions: Interactions, seed: int) -> Floats:
    """A uniform number per row, the same for all rows of a pair. Folds are ranges of it."""
    return hashed_draws(interactions.users, interactions.items, 4 * seed + _PAIRS)


def user_draws(n_users: int, seed: int, stream: int) -> Floats:
    """A uniform number per user."""
    users = frozen(np.arange(n_users, dtype=np.int32))
    return hashed_draws(users, users, 4 * seed + stream)


def after_cut(interactions: Interactions, share: float) -> Bools:
    """The newest dated rows, up to this share of them. Rows of one moment stay together."""
    # A bot's rows would otherwise be the whole hold-out.
    dated = interactions.times[~np.isnan(interactions.times) & ordinary_rows(interactions.users)]
    if not len(dated):
        return np.zeros(interactions.size, np.bool_)
    return np.greater(
        interactions.times, np.quantile(dated, 1 - share, method="higher", overwrite_input=True)
    )


def latest_rows(interactions: Interactions, share: float, seed: int, users: Bools | None = None) -> Bools:
    """This share of each user's dated rows, the newest, and never all of them.

    Ties go at random, but an order is never cut in two.
    """
    dated = ~np.isnan(interactions.times)
    rows = np.flatnonzero(dated if users is None else dated & users[interactions.users])
    part = interactions.take(rows)
    rows = rows[np.lexsort((pair_draws(part, seed), -part.times, part.users))]
    counts = np.bincount(part.users)
    # Rounded at random, so that short histories take part in proportion.
    quotas = np.minimum(np.floor(share * counts + user_draws(len(counts), seed, _PAIRS)), counts - 1)
    newest = np.arange(len(rows)) < np.repeat(offsets(counts)[:-1] + quotas, counts)
    if (numbered := interactions.orders[rows] >= 0).any():
        orders = (interactions.users[rows].astype(np.int64) << 32) | interactions.orders[rows]
        oldest = orders[offsets(counts)[1:][counts > 0] - 1]
        newest[numbered] = np.isin(orders[numbered], np.setdiff1d(orders[newest & numbered], oldest))
    chosen = np.zeros(interactions.size, np.bool_)
    chosen[rows] = newest
    return chosen


def held_out(
    train: Dataset,
    for_rating: Interactions,
    for_ranking: Interactions,
    seed: int,
    most_users: int | None = MOST_RANKED_USERS,
    again: bool = False,
    new: bool = False,
) -> HeldOut:
    """Turn held-out rows into questions. Pass the same rows twice when one hold-out serves both tasks.

    With `again`, the hits are the items that a user had had and chose once more; with `new` as well, all
    that they chose.
    """
    for_ranking = for_ranking.take(train.listed[for_ranking.items])
    withheld, later = (aggregate(rows, train.n_users, train.spec) for rows in (for_rating, for_ranking))
    rated = withheld.rated()
    ratings = Pairs(frozen(owners(rated.indptr)), rated.items, rated.values)

    users = np.flatnonzero((np.diff(later.indptr) > 0) & (np.diff(train.profiles.indptr) > 0))
    past, withheld, later = (profiles.take(users) for profiles in (train.profiles, withheld, later))
    if again and new:
        hits = np.sort(_cells(later, later.hits))
    elif again:
        hits = np.intersect1d(_cells(later, later.hits), _cells(past, past.seen | past.hits))
    else:
        hits = np.setdiff1d(_cells(later, later.hits), _cells(past, past.seen))
    skipped = np.union1d(
        _cells(past, past.seen), np.setdiff1d(_cells(withheld, withheld.seen), _cells(later, slice(None)))
    )
    judged = np.unique(hits >> 32)
    judged = np.sort(judged[np.argsort(user_draws(train.n_users, seed, _RANKED)[users[judged]])][:most_users])
    to_find, to_skip = (
        aggregate(Interactions.of(cells >> 32, cells & 0xFFFFFFFF), len(users), train.spec).take(judged)
        for cells in (hits, skipped)
    )
    return HeldOut(
        ratings, users[judged], to_find.matrix(to_find.strengths), to_skip, for_ranking, train.listed
    )


def _cells(profiles: Profiles, entries: Bools | slice) -> Ints:
    """Entries as sortable numbers: the user in the high bits, the item in the low."""
    return (owners(profiles.indptr)[entries].astype(np.int64) << 32) | profiles.items[entries]
