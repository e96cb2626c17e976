import asyncio
from contextlib import closing, contextmanager

from app.db.core.group_commit import GroupCommit
from app.db.counters import feedback_totals
from app.db.keys import find_keys
from app.db.writes.feedback import write_requests
from app.errors import Invalid, Unavailable
from app.records import FeedbackRow


def write(connection, requests):
    counts = write_requests(connection, requests)
    if any(rows[0].user == "bad" for rows in requests):
        raise Invalid("Refused after writing.")
    return counts


def submit_together(transaction, users, **fields):
    async def submit():
        with closing(GroupCommit(transaction)) as group:
            writes = [group.submit(write, [FeedbackRow(user=user, item="a", **fields)]) for user in users]
            return await asyncio.gather(*writes, return_exceptions=True)

    return asyncio.run(submit())


def test_writes_share_a_commit_and_equal_events_without_a_time_all_count(database):
    commits = []

    @contextmanager
    def counted():
        with database.write() as connection:
            yield connection
        commits.append(1)

    results = submit_together(counted, ["ann"] * 20)
    assert ([counts.events.added for counts in results], len(commits)) == ([1] * 20, 1)
    with database.read() as connection:
        assert feedback_totals(connection) == (0, 20)


def test_a_retry_in_the_same_group_is_the_same_event(database):
    results = submit_together(database.write, ["ann", "ann", "bob"], timestamp=10**9)
    assert sorted((each.events.added, each.events.unchanged) for each in results) == [(0, 1), (1, 0), (1, 0)]


def test_a_failure_takes_only_its_own_rows(database):
    first, bad, again, last = submit_together(database.write, ["ann", "bad", "ann", "bob"], rating=3)
    assert (first.ratings.added, again.ratings.replaced, last.ratings.added) == (1, 1, 1)
    assert isinstance(bad, Invalid)
    with database.read() as connection:
        assert find_keys(connection, "user", ["ann", "bad", "bob"]) == {"ann": 1, "bob": 2}


def test_nothing_is_acknowledged_if_the_commit_fails(database):
    @contextmanager
    def failing():
        with database.write() as connection:
            yield connection
            raise Unavailable("The disk is full.")

    assert [type(outcome) for outcome in submit_together(failing, ["ann", "bob"])] == [Unavailable] * 2
