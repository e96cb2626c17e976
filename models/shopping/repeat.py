"""Which of the items that a user has had they will choose again."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

import numpy as np

from models.base import RANKING, Config, Model, Run
from models.data.aggregate import aggregate
from models.data.clock import CALENDAR, Clock
from models.data.dataset import Dataset
from models.data.interactions import Interactions
from models.data.profiles import Profiles
from models.data.quorum import ordinary_rows, quorum
from models.data.repeats import EARLIER
from models.kernels.arrays import Bools, Floats, Ints, frozen, owners
from models.kernels.draws import hashed_draws
from models.kernels.parallel import serial_blas
from models.shopping import habits
from models.shopping.classifier import Classifier
from models.shopping.habits import ItemHabits, features

# It learns from the newest rows, in this many periods that each hold this share of them.
_PERIODS, _PERIOD_SHARE = 7, 0.08
# A sample of the users with about this many rows is plenty.
_MOST_ROWS = 1_500_000
# In deviations from the average item that users have had. Items that a user has not had come below it.
_LOWEST = -3.0
_LEAST_REPEATED_SHARE = 0.01
_PRIOR = {habits.COUNT: 0.7, habits.LONG: 0.6, habits.DUE: 0.5}


@dataclass(frozen=True)
class Repeat(Model[Profiles]):
    """A profile is its own encoding, so a changed user costs no more than a trained one."""

    scales_itself = True

    items: ItemHabits
    classifier: Classifier
    mean: float
    deviation: float
    unbought: Floats  # by item: a score under `_LOWEST`, in order of popularity
    clock: Clock = CALENDAR

    def encode(self, users: Profiles) -> Profiles:
        return _kept_as_hits(self.clock.shifted(users))

    def score(self, users: Profiles, items: Ints | None = None) -> Floats:
        scores = self.unbought[None].repeat(users.size, axis=0)
        chances = (self.classifier(features(users, self.items)) - self.mean) / self.deviation
        # What was disliked or returned comes last of all, and what was only looked at is like any other.
        own = np.where(users.hits, np.logaddexp(4 * chances, 4 * _LOWEST) / 4, _LOWEST - 1)
        had = users.hits | users.seen
        scores.put(users.cells(len(self.unbought))[had], own[had])
        return scores if items is None else scores[:, items]


class RepeatConfig(Config):
    """The log-odds that a user chooses an item again: from how often and how lately they did, whether it is
    due, how often its other buyers come back, and how it sells now. It learns from the data's own past.
    """

    tasks = RANKING
    finds_new = False
    kind: Literal["repeat"] = "repeat"

    def fit(self, data: Dataset, run: Run) -> Repeat:
        rows = data.interactions
        if rows.size > _MOST_ROWS:
            rows = rows.take(hashed_draws(rows.users, rows.users, run.seed) < _MOST_ROWS / rows.size)
        rows = rows.take(ordinary_rows(rows.users))
        clock = Clock.of(rows.times[_is_purchase(data, rows)], data.spec.present)
        rows, guests = (each._replace(times=frozen(clock(each.times))) for each in (rows, data.guests))
        data = replace(data, guests=guests)
        users = _kept_as_hits(aggregate(rows, data.n_users, data.spec, threads=run.threads))
        prior = np.array([_PRIOR.get(column, 0) for column in range(habits.N_FEATURES)], np.float32)
        items = ItemHabits.of(users, _sales(data, rows, np.inf), data.n_items, data.spec.present)
        with serial_blas():
            classifier = Classifier.fit(*_examples(data, rows, run), prior, run.seed)
            odds = classifier(features(users, items)[users.hits])
        mean, deviation = (float(odds.mean()), max(float(odds.std()), 0.5)) if len(odds) else (0.0, 1.0)
        unbought = _LOWEST - 0.5 / np.log2(2 + data.item_counts)
        return Repeat(self, items, classifier, mean, deviation, frozen(unbought.astype(np.float32)), clock)


def has_repeats(users: Profiles) -> bool:
    """Whether enough users choose items again for there to be something to learn."""
    if not users.repeats.size:
        return False
    again = users.hits & (users.repeats[:, EARLIER] > 0)
    enough_users = len(np.unique(owners(users.indptr)[again])) >= quorum(users.size)
    return bool(enough_users and again.sum() >= _LEAST_REPEATED_SHARE * users.hits.sum())


def _kept_as_hits(users: Profiles) -> Profiles:
    """What was bought and given a middling rating is no hit, but may well be bought again."""
    return users._replace(hits=frozen(users.hits | (users.seen & (users.strengths > 0))))


def _examples(data: Dataset, rows: Interactions, run: Run) -> tuple[Floats, Bools, Floats]:
    """For each period, what its active users had had before, and whether they chose it again."""
    found = [(np.empty((0, habits.N_FEATURES), np.float32), np.empty(0, np.bool_), np.empty(0, np.float32))]
    times = rows.times[~np.isnan(rows.times)]
    shares = 1 - _PERIOD_SHARE * np.arange(_PERIODS + 1)
    edges: list[float] = np.quantile(times, shares, method="lower").tolist() if len(times) else []
    for end, start in pairwise(edges):
        earlier = rows.take(~(rows.times > start))
        during = rows.take((rows.times > start) & (rows.times <= end) & _is_purchase(data, rows))
        users = _kept_as_hits(aggregate(earlier, data.n_users, data.spec, threads=run.threads))
        items = ItemHabits.of(users, _sales(data, earlier, start), data.n_items, start)
        active = np.unique(during.users)
        users = users.take(active)
        chosen = np.searchsorted(active, during.users) * data.n_items + during.items
        # A user with many items has many cases, but only one list.
        weights = np.diff(users.indptr)[owners(users.indptr)].astype(np.float32) ** -0.5
        columns = features(users, items), np.isin(users.cells(data.n_items), chosen), weights
        found.append((columns[0][users.hits], columns[1][users.hits], columns[2][users.hits]))
    cases, labels, weights = (np.concatenate(column) for column in zip(*found, strict=True))
    return cases, labels, weights


def _is_purchase(data: Dataset, rows: Interactions) -> Bools:
    firm = (rows.seen | (rows.weights >= data.spec.hit_weight)) & (rows.weights > 0) & (rows.quantities > 0)
    return firm & np.isnan(rows.values) if data.spec.feedback == "ratings" else firm


def _sales(data: Dataset, rows: Interactions, until: float) -> Interactions:
    """The purchases among these rows, and guests' up to a time."""
    guests = data.guests.take(~(data.guests.times > until))
    return Interactions.of(
        *map(np.concatenate, zip(rows.take(_is_purchase(data, rows)), guests, strict=True))
    )
