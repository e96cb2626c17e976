"""The merges against a plain dictionary that takes the same rows one at a time."""

from collections import Counter

import numpy as np
import pytest
from sqlalchemy import select

from app.db.keys import ensure_keys, find_ids
from app.db.reads.stats import read_stats
from app.db.tables import events, ratings, users
from app.db.writes.counts import Counts
from app.db.writes.events import merge_events
from app.db.writes.ratings import merge_ratings
from app.db.writes.removal import delete_feedback, delete_item, erase_user
from app.records import DAY, UNDATED


def keys_for(connection, side, ids):
    keys = ensure_keys(connection, side, ids)
    return np.array([keys[id_] for id_ in ids])


def stored(connection, table):
    rows = connection.execute(select(*table.c[: 5 if table is events else 4])).all()
    user_ids = find_ids(connection, "user", [row[0] for row in rows])
    item_ids = find_ids(connection, "item", [row[1] for row in rows])
    return {(user_ids[user], item_ids[item], *rest) for user, item, *rest in rows}


def revisions(connection):
    return Counter(dict(connection.execute(select(users.c.id, users.c.revision)).all()))


def random_step(connection, random, expected):
    """Changes the database, and returns the rows that it should hold: (user, item, rating or event, time)."""
    size = random.choice([1, 3, 20, 400])
    who, what = ([str(id_) for id_ in random.integers(count, size=size)] for count in (12, 25))
    keys = keys_for(connection, "user", who), keys_for(connection, "item", what)
    times = random.choice([UNDATED, -5, 0, DAY, 3 * DAY + 1], size)
    match random.choice(["ratings", "events", "pair", "user", "item"], p=[0.45, 0.25, 0.1, 0.1, 0.1]):
        case "ratings":
            values = random.choice([-1.5, 0.0, 3.3], size)
            before = {row[:2]: row for row in expected if isinstance(row[2], float)}
            after = dict(before)
            for row in zip(who, what, values.tolist(), times.tolist(), strict=True):
                if row[3] >= after.get(row[:2], row)[3]:
                    after[row[:2]] = row
            counts = Counts.of_outcomes(merge_ratings(connection, *keys, values, times))
            replaced = sum(after[pair] != row for pair, row in before.items())
            assert (counts.added, counts.replaced) == (len(after) - len(before), replaced)
            return expected - set(before.values()) | set(after.values())
        case "events":
            names = random.choice(np.array(["view", 'a "b",\\'], object), size)
            given = Counter(zip(who, what, names, times.tolist(), strict=True))
            new = {(*row, place) for row, count in given.items() for place in range(count)} - expected
            counts = Counts.of_outcomes(merge_events(connection, *keys, names, times, posted=True))
            assert (counts.added, counts.unchanged) == (len(new), size - len(new))
            return expected | new
        case "pair":
            delete_feedback(connection, who[0], what[0])
            return {row for row in expected if row[:2] != (who[0], what[0])}
        case "user":
            erase_user(connection, who[0])
            return {row for row in expected if row[0] != who[0]}
        case "item":
            delete_item(connection, what[0])
            return {row for row in expected if row[1] != what[0]}


@pytest.mark.parametrize("seed", range(2))
def test_rows_counts_revisions_and_statistics_stay_exact(database, seed):
    random, expected = np.random.default_rng(seed), set()
    for _ in range(50):
        with database.write() as connection:
            before, previous = revisions(connection), expected
            expected = random_step(connection, random, expected)
            assert stored(connection, ratings) | stored(connection, events) == expected
            after = revisions(connection)
            assert set(after - before) == {row[0] for row in expected ^ previous} & set(after)

            stats = read_stats(connection)
            counted = {bar.low: bar.count for bar in stats.spread} | stats.events_by_name
            assert counted == Counter(row[2] for row in expected)
            assert stats.ratings + stats.events == len(expected)
            assert stats.undated == sum(row[3] == UNDATED for row in expected)
            days = Counter({str(day.start): day.ratings + day.events for day in stats.activity})
            assert days == Counter(
                str(np.datetime64(row[3], "us"))[:10] for row in expected if row[3] != UNDATED
            )


def test_keys_follow_first_mention_and_are_never_reused(database):
    with database.write() as connection:
        assert ensure_keys(connection, "user", ["z", "a", "z", "m"]) == {"z": 1, "a": 2, "m": 3}
        erase_user(connection, "m")
        assert ensure_keys(connection, "user", ["m", "a"]) == {"m": 4, "a": 2}
