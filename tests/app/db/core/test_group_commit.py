from contextlib import closing, contextmanager
from functools import partial

import pytest

from app.db.core.group_commit import GroupCommit
from app.db.keys import find_keys
from app.db.writes.feedback import write_feedback
from app.errors import Invalid, Unavailable
from app.records import FeedbackRow


def rate(user, connection):
    counts = write_feedback(connection, [FeedbackRow(user=user, item="a", rating=3)])
    if user == "bad":
        raise Invalid("Refused after writing.")
    return counts.ratings.added


def submit_together(database, transaction, users):
    # While the lock is held here, they all queue up.
    with closing(GroupCommit(transaction)) as group, database.write():
        return [group.submit(partial(rate, user)) for user in users]


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    monkeypatch.setattr("app.db.core.group_commit._GATHER_SECONDS", 60)


def test_writes_share_a_commit_and_a_failure_takes_only_its_own_rows(database):
    commits = []

    @contextmanager
    def counted():
        with database.write() as connection:
            yield connection
        commits.append(1)

    first, bad, repeat, last = submit_together(database, counted, ["ann", "bad", "ann", "bob"])
    assert (first.result(), repeat.result(), last.result(), len(commits)) == (1, 0, 1, 1)
    assert isinstance(bad.exception(), Invalid)
    with database.read() as connection:
        assert find_keys(connection, "user", ["ann", "bad", "bob"]) == {"ann": 1, "bob": 2}


def test_nothing_is_acknowledged_if_the_commit_fails(database):
    @contextmanager
    def failing():
        with database.write() as connection:
            yield connection
            raise Unavailable("The disk is full.")

    outcomes = submit_together(database, failing, ["ann", "bob"])
    assert [type(outcome.exception()) for outcome in outcomes] == [Unavailable] * 2
