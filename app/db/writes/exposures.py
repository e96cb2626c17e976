"""Who has been shown a list in an experiment, and since when. Users go by id, since most have no key."""

from collections.abc import Mapping

from sqlalchemy import ColumnElement, Connection, delete, insert, select

from app.db.control.experiments import list_experiments
from app.db.core.bulk import look_up, upsert_rows
from app.db.erasures import find_former_users
from app.db.keys import ensure_keys, require_key
from app.db.tables import experiments, exposures, state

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
    """Leaves out whoever has been erased or merged away since their list."""
    first = list(first_exposures(connection, shown).items())
    former = find_former_users(connection, [user for (_, user), _ in first])
    rows = [
        (*key, arm, time)
        for place, (key, (arm, time)) in enumerate(first)
        if all(gone.until < time for gone in former.get(place, ()))
    ]
    if rows:
        names = "experiment", "user_id", "arm", "time"
        upsert_rows(connection, exposures, dict(zip(names, zip(*rows, strict=True), strict=True)))


def require_user(connection: Connection, user: str) -> int:
    """The key of a user to erase or merge. One who has only been shown lists gets a key for that."""
    if connection.execute(select(exposures).where(_of(user)).limit(1)).first():
        return ensure_keys(connection, "user", [user])[user]
    return require_key(connection, "user", user)


def remove_exposures(connection: Connection, user: str) -> None:
    connection.execute(delete(exposures).where(_of(user)))


def merge_exposures(connection: Connection, source: str, target: str) -> None:
    """A target who is already in an experiment keeps their arm. Any other takes the source's place in it.

    Call it after the merge has raised the state's revision, by which workers find the inherited arms.
    """
    found = {
        user: {row.experiment: row for row in connection.execute(select(exposures).where(_of(user)))}
        for user in (source, target)
    }
    revision = connection.scalar(select(state.c.revision))
    for experiment in list_experiments(connection) if found[source] else ():
        theirs = found[source].get(experiment.name)
        if experiment.name not in found[target] and theirs:
            inherited = theirs.arm != experiment.arm_at(experiment.draw(target))
            row = theirs._asdict() | {"user_id": target, "revision": revision if inherited else None}
            connection.execute(insert(exposures).values(row))
    remove_exposures(connection, source)


def inherited_arms(connection: Connection, experiment: str, revision: int) -> list[tuple[str, int]]:
    """The users who got their arm from a merge after that revision of the state, and those arms."""
    chosen = (exposures.c.experiment == experiment) & (exposures.c.revision > revision)
    return [(row.user_id, row.arm) for row in connection.execute(select(exposures).where(chosen))]


def _of(user: str) -> ColumnElement[bool]:
    """One probe for each experiment, in place of an index by user."""
    return exposures.c.experiment.in_(select(experiments.c.name)) & (exposures.c.user_id == user)
