"""Seeded ratings of any size with the traits of real ones.

Activity and popularity have long tails. Users choose mostly within a few genres, rate by their taste, and are
active for a limited period. `python -m benchmarks.generator ROWS USERS ITEMS FILE` writes a CSV file.
"""

import sys

import numpy as np

from benchmarks.datasets import Rows

_GENRES, _GENRES_PER_USER, _FACTORS = 40, 3, 12
_START, _SPAN = 1_500_000_000, 5 * 365 * 86_400
_BLOCK = 1_000_000


def generate(n_rows, n_users, n_items, seed=0):
    """Exactly `n_rows` distinct pairs, rated from 1 to 5, in order of user."""
    rng = np.random.default_rng(seed)
    genre_of = rng.integers(_GENRES, size=n_items)
    favourites = rng.integers(_GENRES, size=(n_users, _GENRES_PER_USER))
    popularity = rng.permutation(1 / (np.arange(n_items) + 20.0) ** 1.1)
    users, items = _choose(rng, n_rows, favourites, genre_of, popularity)

    genres = rng.normal(size=(_GENRES, _FACTORS))
    tastes = (genres[favourites].mean(axis=1) + rng.normal(size=(n_users, _FACTORS))).astype(np.float32)
    traits = (0.1 * (genres[genre_of] + rng.normal(size=(n_items, _FACTORS)))).astype(np.float32)
    levels, qualities = rng.normal(3.3, 0.4, n_users), rng.normal(0, 0.4, n_items)
    joined = rng.uniform(0, _SPAN, n_users)
    stay = np.minimum(rng.exponential(_SPAN / 5, n_users), _SPAN - joined)
    values, times = np.empty(n_rows, np.float32), np.empty(n_rows)
    for start in range(0, n_rows, _BLOCK):
        block = slice(start, start + _BLOCK)
        u, i = users[block], items[block]
        liking = levels[u] + qualities[i] + np.einsum("ij,ij->i", tastes[u], traits[i])
        values[block] = np.clip(np.round(rng.normal(liking, 0.7)), 1, 5)
        times[block] = np.floor(_START + joined[u] + stay[u] * rng.random(len(u)))
    return Rows(users, items, values, times, np.arange(1, n_users + 1), np.arange(1, n_items + 1))


def _choose(rng, n_rows, favourites, genre_of, popularity):
    n_users, n_items = len(favourites), len(genre_of)
    activity = rng.lognormal(0, 1.1, n_users)
    # Items lie along a line, genre by genre, each as long as it is popular; a choice is a point on it.
    by_genre = np.argsort(genre_of, kind="stable")
    line = np.append(0, np.cumsum(popularity[by_genre]))
    edges = line[np.searchsorted(genre_of[by_genre], np.arange(_GENRES + 1))]
    pairs = np.empty(0, np.int64)
    while len(pairs) < n_rows:
        wanted = max(int(1.4 * (n_rows - len(pairs))), n_rows // 20)
        users = np.repeat(np.arange(n_users), rng.multinomial(wanted, activity / activity.sum()))
        genre = favourites[users, rng.integers(_GENRES_PER_USER, size=wanted)]
        points = rng.random(wanted)
        within = edges[genre] + points * np.diff(edges)[genre]
        points = np.where(rng.random(wanted) < 0.6, within, points * line[-1])
        items = by_genre[np.minimum(np.searchsorted(line, points, side="right") - 1, n_items - 1)]
        pairs = np.sort(np.append(pairs, users * n_items + items))
        pairs = pairs[np.append(True, pairs[1:] != pairs[:-1])]
    pairs = np.delete(pairs, rng.choice(len(pairs), len(pairs) - n_rows, replace=False))
    return (pairs // n_items).astype(np.int32), (pairs % n_items).astype(np.int32)


if __name__ == "__main__":
    generate(*map(int, sys.argv[1:4])).write(sys.argv[4])
