"""Raw rows of feedback, what they mean, and how they fold into profiles."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from models.arrays import Bools, Floats, Ints, frozen, offsets
from models.parallel import in_chunks, kernel
from models.profiles import Profiles

Feedback = Literal["ratings", "implicit", "recency"]

RECENCY_SCORES = 5
# A scale with more steps than this is continuous, and is judged in twentieths.
_MOST_STEPS = 100


class Log(NamedTuple):
    """Rows of feedback in any order: at most one rating per user and item, and any number of events."""

    users: Ints  # int32
    items: Ints  # int32
    values: Floats  # float32: NaN for an event
    times: Floats  # float64: Unix seconds, NaN if undated
    weights: Floats  # float32: the event's weight, 1 for a rating
    seen: Bools  # whether the row takes the item out of the user's lists; true for a rating

    @classmethod
    def of(
        cls,
        users: ArrayLike,
        items: ArrayLike,
        values: ArrayLike = np.nan,
        times: ArrayLike = np.nan,
        weights: ArrayLike = 1.0,
        seen: ArrayLike = True,
    ) -> Self:
        """A log with the standard types. A single value stands for every row."""
        shape = np.shape(users)

        def column(given: ArrayLike, dtype: type) -> np.ndarray:
            array: np.ndarray = np.asarray(given, dtype)
            return frozen(np.ascontiguousarray(array).view() if array.ndim else np.full(shape, array))

        return cls(
            column(users, np.int32),
            column(items, np.int32),
            column(values, np.float32),
            column(times, np.float64),
            column(weights, np.float32),
            column(seen, np.bool_),
        )

    @property
    def size(self) -> int:
        return len(self.users)

    def take(self, rows: Ints | Bools) -> "Log":
        return Log.of(*(column[rows] for column in self))


@dataclass(frozen=True)
class Rules:
    """How rows are read. A version keeps its rules, so that live writes are read as its own rows were."""

    feedback: Feedback
    low: float
    high: float
    step: float
    liked_from: float
    # An event that leaves its item in lists is a hit from this weight: a grocer's purchase, but not a view.
    hit_weight: float = 1.0
    recency_edges: tuple[float, ...] = ()

    @classmethod
    def derive(
        cls,
        log: Log,
        feedback: Feedback | Literal["auto"] = "auto",
        scale: tuple[float, float] | None = None,
        liked_from: float | None = None,
    ) -> Self:
        """Fill in from the training rows whatever is not given."""
        rated = ~np.isnan(log.values)
        if feedback == "auto":
            feedback = "ratings" if rated.any() else "implicit"
        # Where views are all there is, views are the hits.
        hit_weight = 1.0 if log.seen.any() else min(1.0, float(log.weights.max(initial=0.0))) or 1.0
        if feedback == "recency":
            return cls(feedback, 1.0, float(RECENCY_SCORES), 1.0, 1.0, hit_weight, _recency_edges(log))
        levels = np.unique(log.values[rated]) if feedback == "ratings" else np.empty(0, np.float32)
        low, high = scale or ((_as_typed(levels[0]), _as_typed(levels[-1])) if len(levels) else (0.0, 1.0))
        step = _step(levels, low, high)
        if liked_from is None:
            # The top quarter of the scale: 4 on 1-5, 8 on 0-10.
            liked_from = min(high, low + step * float(np.ceil(0.75 * (high - low) / step - 1e-6)))
        return cls(feedback, low, high, step, liked_from, hit_weight)

    def clip(self, predictions: Floats) -> Floats:
        return np.clip(predictions, self.low, self.high)


def _as_typed(value: np.floating) -> float:
    """The decimal that a 32-bit float stands for: 3.3, not 3.299999952."""
    return float(str(value))


def _step(levels: Floats, low: float, high: float) -> float:
    if high <= low:
        return 1.0
    distances = np.append(levels[:: 1 + len(levels) // 1000], high).astype(np.float64) - low
    for steps in range(1, _MOST_STEPS + 1):
        step = (high - low) / steps
        if np.allclose(distances / step, np.round(distances / step), rtol=0, atol=1e-3):
            # Stars go by ones, also where nobody has given a 2 or a 4 yet.
            return 1.0 if step.is_integer() and high - low <= 10 else step
    return (high - low) / 20


def _recency_edges(log: Log) -> tuple[float, ...]:
    """The quintiles of each pair's latest date."""
    plain = Rules("implicit", 0.0, 1.0, 1.0, 1.0)
    latest = fold(log, int(log.users.max(initial=0)) + 1, plain).times
    dated = latest[~np.isnan(latest)]
    shares = np.arange(1, RECENCY_SCORES) / RECENCY_SCORES
    return tuple(np.quantile(dated, shares).tolist()) if len(dated) else ()


def fold(
    log: Log, n_users: int, rules: Rules, trained_rows: Ints | None = None, threads: int = 1
) -> Profiles:
    """Merge each pair's rows into one entry.

    Without `trained_rows` the result is a training set: user u is row u. With them (-1 for a user that the
    model never saw) every profile is marked as changed.
    """
    starts, order = _group(log.users, n_users)
    counts = np.empty(n_users, np.int64)
    merged = Log._make(np.empty_like(column) for column in log)
    hits = np.empty(log.size, np.bool_)
    reading = (rules.feedback == "ratings", rules.feedback == "implicit", np.float32(rules.liked_from))
    in_chunks(
        _merge,
        n_users,
        threads,
        starts,
        order,
        log,
        *reading,
        np.float32(rules.hit_weight),
        merged,
        hits,
        counts,
    )
    columns = [merged.items, merged.values, merged.times, merged.weights, hits, merged.seen]
    if counts.sum() < log.size:
        filled = np.arange(log.size) < np.repeat(starts[:-1] + counts, np.diff(starts))
        columns = [column[filled] for column in columns]
    if rules.feedback == "recency":
        # The time is the target here, so no model may see it.
        times = columns[2]
        scores = 1 + np.searchsorted(rules.recency_edges, times)
        columns[1:3] = (
            np.where(np.isnan(times), np.nan, scores).astype(np.float32),
            np.full_like(times, np.nan),
        )
    rows = np.arange(n_users, dtype=np.int32) if trained_rows is None else np.array(trained_rows, np.int32)
    changed = np.full(n_users, trained_rows is not None)
    return Profiles(*map(frozen, (offsets(counts), *columns, rows, changed)))


@kernel
def _group(users: Ints, n_users: int) -> tuple[Ints, Ints]:
    """A counting sort: where each user's rows start, and the rows in that order."""
    starts = np.zeros(n_users + 1, np.int64)
    for user in users:
        starts[user + 1] += 1
    for user in range(n_users):
        starts[user + 1] += starts[user]
    cursor = starts.copy()
    order = np.empty(len(users), np.int32)
    for row in range(len(users)):
        order[cursor[users[row]]] = row
        cursor[users[row]] += 1
    return starts, order


@kernel
def _merge(
    first: int,
    last: int,
    starts: Ints,
    order: Ints,
    log: Log,
    values_are_ratings: bool,
    values_are_strengths: bool,
    liked_from: float,
    hit_weight: float,
    merged: Log,
    hits: Bools,
    counts: Ints,
) -> None:
    for user in range(first, last):
        start, size = starts[user], starts[user + 1] - starts[user]
        rows = order[start : start + size]
        keys = np.empty(size, np.float64)
        for k in range(size):
            keys[k] = log.items[rows[k]]
        by_item = np.argsort(keys, kind="mergesort")

        # `keys` now takes each pair's latest time, and `bounds` where its rows start in `by_item`.
        bounds = np.empty(size + 1, np.int64)
        pairs = 0
        for k in range(size):
            row = rows[by_item[k]]
            if k == 0 or log.items[row] != log.items[rows[by_item[k - 1]]]:
                bounds[pairs], keys[pairs] = k, -np.inf
                pairs += 1
            if log.times[row] > keys[pairs - 1]:
                keys[pairs - 1] = log.times[row]
        bounds[pairs] = size
        counts[user] = pairs

        for place, pair in enumerate(np.argsort(keys[:pairs], kind="mergesort")):
            value, strength, hit, seen = np.nan, 0.0, False, False
            for k in range(bounds[pair], bounds[pair + 1]):
                row = rows[by_item[k]]
                weight, counted = log.weights[row], log.seen[row] or log.weights[row] >= hit_weight
                if values_are_strengths and not np.isnan(log.values[row]):
                    weight = max(log.values[row], np.float32(0))
                elif values_are_ratings and not np.isnan(log.values[row]):
                    value = log.values[row]
                strength += weight
                hit |= counted and weight > 0
                seen |= log.seen[row]
            entry = start + place
            merged.items[entry] = log.items[rows[by_item[bounds[pair]]]]
            merged.times[entry] = keys[pair] if keys[pair] > -np.inf else np.nan
            merged.values[entry], merged.weights[entry], merged.seen[entry] = value, strength, seen
            # A rating has the last word: an item that was bought and then given one star is no hit.
            hits[entry] = hit if np.isnan(value) else value >= liked_from
