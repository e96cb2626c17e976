"""From raw rows to profiles, with one entry for each user and item."""

from typing import NamedTuple

import numpy as np

from models.data.interactions import Interactions
from models.data.interest import LUKEWARM_STRENGTH
from models.data.profiles import Profiles
from models.data.repeats import N_STATISTICS, count_purchases
from models.data.spec import FeedbackSpec
from models.kernels.arrays import Bools, Floats, Ints, frozen, offsets
from models.kernels.parallel import in_chunks, kernel
from models.kernels.sorting import stable_order

# Quantities may be fractions, such as kilos, whose sums are off by rounding.
_NOTHING_LEFT = 1e-4
# A log of more rows than this is spared the memory for statistics of repeats, unless this share are repeats.
_MANY_ROWS, _FEW_REPEATS = 1_000_000, 0.005


class _Reading(NamedTuple):
    """The spec as a kernel takes it. Thresholds have 32 bits, like the values that they judge."""

    values_are_ratings: bool
    values_are_strengths: bool
    keeps_ratings: bool
    liked_from: np.float32
    disliked_below: np.float32
    lowest: float
    highest: float
    hit_weight: np.float32
    most_strength: float

    @classmethod
    def of(cls, spec: FeedbackSpec) -> "_Reading":
        strengths = spec.feedback == "implicit" and spec.implicit_values == "strengths"
        return cls(
            spec.feedback != "recency" and not strengths,
            strengths,
            spec.feedback == "ratings",
            np.float32(spec.liked_from),
            np.float32(spec.disliked_below),
            float(spec.rating_limits[0]),
            float(spec.rating_limits[1]),
            np.float32(spec.hit_weight),
            float(spec.most_strength),
        )


def aggregate(
    interactions: Interactions,
    n_users: int,
    spec: FeedbackSpec,
    trained_rows: Ints | None = None,
    threads: int = 1,
) -> Profiles:
    """Merge each pair's rows into one entry.

    Without `trained_rows` the result is a training set: user u is row u. With them (-1 for a user that the
    model never saw) every profile is marked as changed.
    """
    starts, order = _group(interactions.users, n_users)
    counts = np.empty(n_users, np.int64)
    merged = Interactions._make(np.empty_like(column) for column in interactions)
    hits = np.empty(interactions.size, np.bool_)
    repeats = np.zeros((interactions.size, N_STATISTICS), np.float32)
    outputs = merged, hits, repeats, counts
    in_chunks(_merge, n_users, threads, starts, order, interactions, _Reading.of(spec), *outputs)
    columns = [merged.items, merged.values, merged.times, merged.weights, hits, merged.seen]
    statistics = []
    if again := interactions.size - counts.sum():
        filled = np.arange(interactions.size) < np.repeat(starts[:-1] + counts, np.diff(starts))
        columns = [column[filled] for column in columns]
        if spec.feedback != "recency" and (
            interactions.size < _MANY_ROWS or again > _FEW_REPEATS * interactions.size
        ):
            statistics = [repeats[filled]]
    if spec.feedback == "recency":
        # The time is the target here, so no model may see it.
        times = columns[2]
        scores = 1 + np.searchsorted(spec.recency_edges, times)
        columns[1:3] = (
            np.where(np.isnan(times), np.nan, scores).astype(np.float32),
            np.full_like(times, np.nan),
        )
    rows = np.arange(n_users, dtype=np.int32) if trained_rows is None else np.array(trained_rows, np.int32)
    changed = np.full(n_users, trained_rows is not None)
    return Profiles(*map(frozen, (offsets(counts), *columns, rows, changed, *statistics)))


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
    interactions: Interactions,
    reading: _Reading,
    merged: Interactions,
    hits: Bools,
    repeats: Floats,
    counts: Ints,
) -> None:
    for user in range(first, last):
        start, size = starts[user], starts[user + 1] - starts[user]
        rows = order[start : start + size]
        keys = np.empty(size, np.float64)
        for k in range(size):
            keys[k] = interactions.items[rows[k]]
        by_item = stable_order(keys)

        # `keys` now takes each pair's latest time, and `bounds` where its rows start in `by_item`.
        bounds = np.empty(size + 1, np.int64)
        pairs = 0
        for k in range(size):
            row = rows[by_item[k]]
            if k == 0 or interactions.items[row] != interactions.items[rows[by_item[k - 1]]]:
                bounds[pairs], keys[pairs] = k, -np.inf
                pairs += 1
            if interactions.times[row] > keys[pairs - 1]:
                keys[pairs - 1] = interactions.times[row]
        bounds[pairs] = size
        counts[user] = pairs

        for place, pair in enumerate(stable_order(keys[:pairs])):
            rating, strength, hit, seen, takes_back = np.nan, 0.0, False, False, False
            for k in range(bounds[pair], bounds[pair + 1]):
                row = rows[by_item[k]]
                weight = _weight(interactions.values[row], interactions.weights[row], reading)
                if reading.values_are_ratings and not np.isnan(interactions.values[row]):
                    rating = interactions.values[row]
                strength += weight
                hit |= (interactions.seen[row] | (interactions.weights[row] >= reading.hit_weight)) & (
                    weight > 0
                )
                seen |= interactions.seen[row]
                takes_back |= (weight < 0) | (interactions.quantities[row] < 0)
            stands = True
            if takes_back:
                own = rows[by_item[bounds[pair] : bounds[pair + 1]]]
                strength, hit, seen, stands = _replay(interactions, own, reading)
            if not np.isnan(rating):
                # A rating has the last word: an item that was bought and then given one star is no hit.
                hit = stands and bool(rating >= reading.liked_from)
                if rating < reading.disliked_below:
                    strength = 0.0
                elif not hit and not reading.keeps_ratings:
                    strength = min(strength, LUKEWARM_STRENGTH)
                rating = min(max(rating, reading.lowest), reading.highest)
            entry = start + place
            merged.items[entry] = interactions.items[rows[by_item[bounds[pair]]]]
            merged.times[entry] = keys[pair] if keys[pair] > -np.inf else np.nan
            merged.values[entry] = rating if reading.keeps_ratings else np.nan
            merged.weights[entry] = min(strength, reading.most_strength)
            merged.seen[entry], hits[entry] = seen, hit
            if bounds[pair + 1] - bounds[pair] > 1:
                own = rows[by_item[bounds[pair] : bounds[pair + 1]]]
                count_purchases(
                    interactions, own, reading.values_are_ratings, reading.hit_weight, repeats[entry]
                )


@kernel
def _weight(value: float, weight: float, reading: _Reading) -> float:
    return max(float(value), 0.0) if reading.values_are_strengths and not np.isnan(value) else float(weight)


@kernel
def _replay(interactions: Interactions, rows: Ints, reading: _Reading) -> tuple[float, bool, bool, bool]:
    """Go in order of time through one pair's rows, some of which take others back.

    Gives the strength, whether it is a hit, whether it is seen, and whether its rating, if any, still stands.
    """
    weights, times = np.empty(len(rows)), np.empty(len(rows))
    heaviest = 0.0
    for k, row in enumerate(rows):
        weights[k] = _weight(interactions.values[row], interactions.weights[row], reading)
        times[k] = interactions.times[row]
        if np.isnan(interactions.values[row]):
            heaviest = max(heaviest, weights[k])
    # What takes back comes last within a moment, and last of all if it is undated.
    against = (weights < 0) | (interactions.quantities[rows] < 0)
    for k in range(len(rows)):
        if np.isnan(times[k]):
            times[k] = np.inf if against[k] else -np.inf
    order = np.concatenate((np.flatnonzero(~against), np.flatnonzero(against)))

    # Browsing is summed apart, so that emptying a cart cannot cancel a purchase.
    firm = light = rated = held = 0.0
    hit = seen = disliked = False
    for k in order[stable_order(times[order])]:
        row, weight = rows[k], weights[k]
        if interactions.quantities[row] < 0:
            held += interactions.quantities[row]
            if held > _NOTHING_LEFT:
                continue
            firm = light = held = 0.0
            hit = False
        elif weight < 0 and interactions.seen[row]:
            firm = light = rated = 0.0
            hit, disliked = False, True
        elif not np.isnan(interactions.values[row]):
            rated, disliked = weight, False
        elif interactions.seen[row] or abs(weight) >= 1:
            firm = max(firm + weight, 0.0)
            disliked &= weight <= 0
        elif not disliked:
            light = max(light + weight, 0.0)
            hit = light > 0 and (hit or weight >= reading.hit_weight)
        # The heaviest events are the purchases: the views and carts before them bring no goods.
        if weight == heaviest and np.isnan(interactions.values[row]) and interactions.quantities[row] > 0:
            held += interactions.quantities[row]
        seen |= interactions.seen[row]
    return firm + light + rated, hit or firm + rated > 0, seen, rated > 0
