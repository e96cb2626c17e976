"""Who has been shown a list in an experiment, and since when. Users go by id, since most have no key."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, delete, insert, select

from app.db.control.experiments import read_experiment
from app.db.control.state import advance
from app.db.core.bulk import look_up, upsert_rows
from app.db.erasures import find_former_users
from app.db.keys import ensure_keys, find_ids, require_key
from app.db.tables import experiments, exposures

# By experiment and user: the arm, and the time of the list in Unix microseconds.
Exposures = Mapping[tuple[str, str], tuple[int, int]]


def first_exposures(connection: Connection, shown: Exposures) -> Exposures:
    """Those that come before any that is stored. The arm of a stored row stays."""
    keys = list(shown)
    wanted = {"experiment": [name for name, _ in keys], "user_id": [user for _, user in keys]}
    first = dict(shown)
    for place, arm, time in look_up(connection, exposures, wanted, "arm", "time") if keys else ():
        _, shown_at = first.pop(keys[place])
        if shown_at < time:
            first[keys[place]] = arm, shown_at
    return first


def add_exposures(connection: Connection, shown: Exposures) -> None:
    """Since a list, another worker may have erased its user, or merged them into someone else."""
    first = first_exposures(connection, shown)
    former = find_former_users(connection, [user for _, user in first])
    rows, merged = [], []
    for place, ((experiment, user), (arm, time)) in enumerate(first.items()):
        gone = next((each for each in former.get(place, ()) if each.until >= time), None)
        if gone is None:
            rows.append((experiment, user, arm, time))
        elif gone.merged_into:
            merged.append((experiment, gone.merged_into, arm, time))
    if rows:
        names = "experiment", "user_id", "arm", "time"
        upsert_rows(connection, exposures, dict(zip(names, zip(*rows, strict=True), strict=True)))
    for experiment, key, arm, time in merged:
        _inherit(connection, experiment, find_ids(connection, "user", [key])[key], arm, time)


def exposures_of(connection: Connection, user: str) -> Sequence[Row[Any]]:
    """The earliest first."""
    return connection.execute(select(exposures).where(_of(user)).order_by(exposures.c.time)).all()


def require_user(connection: Connection, user: str) -> int:
    """The key of a user to erase or merge. One who has only been shown lists gets a key for that."""
    if exposures_of(connection, user):
        return ensure_keys(connection, "user", [user])[user]
    return require_key(connection, "user", user)


def remove_exposures(connection: Connection, user: str) -> None:
    connection.execute(delete(exposures).where(_of(user)))


def merge_exposures(connection: Connection, source: str, target: str) -> None:
    for row in exposures_of(connection, source):
        _inherit(connection, row.experiment, target, row.arm, row.time)
    remove_exposures(connection, source)


def inherited_arms(connection: Connection, experiment: str, revision: int) -> list[tuple[str, int]]:
    """The users who got their arm from a merge after that revision of the state, and those arms."""
    # Given the experiment too, SQLite would pass over the index and read every one of its users.
    rows = connection.execute(select(exposures).where(exposures.c.revision > revision))
    return [(row.user_id, row.arm) for row in rows if row.experiment == experiment]


def _inherit(connection: Connection, name: str, target: str, arm: int, time: int) -> None:
    """A target who is already in the experiment keeps their arm. Any other takes the source's place in it."""
    if any(row.experiment == name for row in exposures_of(connection, target)):
        return
    experiment = read_experiment(connection, name)
    # Workers learn of an arm that the id would not give by the state's revision.
    revision = None if arm == experiment.arm_at(experiment.draw(target)) else advance(connection)
    row = {"experiment": name, "user_id": target, "arm": arm, "time": time, "revision": revision}
    connection.execute(insert(exposures).values(row))


def _of(user: str) -> ColumnElement[bool]:
    """One probe for each experiment, in place of an index by user."""
    return exposures.c.experiment.in_(select(experiments.c.name)) & (exposures.c.user_id == user)
