"""From raw rows to profiles, with one entry for each user and item."""

import numpy as np

from models.data.interactions import Interactions
from models.data.profiles import Profiles
from models.data.spec import FeedbackSpec
from models.kernels.arrays import Bools, Ints, frozen, offsets
from models.kernels.parallel import in_chunks, kernel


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
    reading = (spec.feedback == "ratings", spec.feedback == "implicit", np.float32(spec.liked_from))
    in_chunks(
        _merge,
        n_users,
        threads,
        starts,
        order,
        interactions,
        *reading,
        np.float32(spec.hit_weight),
        merged,
        hits,
        counts,
    )
    columns = [merged.items, merged.values, merged.times, merged.weights, hits, merged.seen]
    if counts.sum() < interactions.size:
        filled = np.arange(interactions.size) < np.repeat(starts[:-1] + counts, np.diff(starts))
        columns = [column[filled] for column in columns]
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
    interactions: Interactions,
    values_are_ratings: bool,
    values_are_strengths: bool,
    liked_from: float,
    hit_weight: float,
    merged: Interactions,
    hits: Bools,
    counts: Ints,
) -> None:
    for user in range(first, last):
        start, size = starts[user], starts[user + 1] - starts[user]
        rows = order[start : start + size]
        keys = np.empty(size, np.float64)
        for k in range(size):
            keys[k] = interactions.items[rows[k]]
        by_item = np.argsort(keys, kind="mergesort")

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

        for place, pair in enumerate(np.argsort(keys[:pairs], kind="mergesort")):
            value, strength, hit, seen = np.nan, 0.0, False, False
            for k in range(bounds[pair], bounds[pair + 1]):
                row = rows[by_item[k]]
                weight, counted = (
                    interactions.weights[row],
                    interactions.seen[row] or interactions.weights[row] >= hit_weight,
                )
                if values_are_strengths and not np.isnan(interactions.values[row]):
                    weight = max(interactions.values[row], np.float32(0))
                elif values_are_ratings and not np.isnan(interactions.values[row]):
                    value = interactions.values[row]
                strength += weight
                hit |= counted and weight > 0
                seen |= interactions.seen[row]
            entry = start + place
            merged.items[entry] = interactions.items[rows[by_item[bounds[pair]]]]
            merged.times[entry] = keys[pair] if keys[pair] > -np.inf else np.nan
            merged.values[entry], merged.weights[entry], merged.seen[entry] = value, strength, seen
            # A rating has the last word: an item that was bought and then given one star is no hit.
            hits[entry] = hit if np.isnan(value) else value >= liked_from
