"""Users' histories as they are now: from the version if they have not changed since, and else from SQL."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from app.db.core.database import Connection
from app.db.core.statement import Statement
from app.db.reads.histories import rows_of, select_interactions
from app.db.reads.serving import UserRevision, find_revisions
from app.events import EventRules
from app.serving.replies import Reason
from app.serving.state.serving_state import ServingState
from models.data.aggregate import aggregate
from models.data.interactions import Interactions
from models.data.profiles import Profiles
from models.data.spec import FeedbackSpec
from models.kernels.arrays import Ints, frozen
from models.pipeline.query import NOBODY, Users

# One user's. A number is their row in the version, since a batch takes all its rows out at once.
History = Users | int

# With no model, a history only says what to leave out.
_PLAIN_SPEC = FeedbackSpec("implicit", 0.0, 1.0, 1.0, 1.0)


def history_of(live: ServingState, connection: Connection, user_revision: UserRevision) -> Users:
    """One user's, without the bookkeeping of a batch."""
    if (known := known_history(live, user_revision)) is not None:
        return joined(live, [known])
    return remember(live, user_revision, _read(live, connection, [user_revision.key]))


def known_history(live: ServingState, user_revision: UserRevision) -> History | None:
    """None if it has to be read from SQL."""
    if not user_revision.revision:
        return NOBODY
    if (loaded := live.loaded) is None:
        return None
    keys, revisions = loaded.version.user_keys, loaded.version.user_revisions
    row = int(keys.searchsorted(user_revision.key))
    if row < len(keys) and (keys.item(row), revisions.item(row)) == user_revision:
        return row
    with loaded.histories_lock:
        return loaded.histories.get(user_revision)


def joined(live: ServingState, histories: Sequence[History]) -> Users:
    """As one batch, in order."""
    first = histories[0]
    if len(histories) == 1 and isinstance(first, Users):
        return first
    if all(isinstance(each, int) for each in histories):
        trained = _trained(live, histories)
        return Users(trained, trained)
    wholes = [each.whole if isinstance(each, Users) else _trained(live, [each]) for each in histories]
    return Users.of(Profiles.concatenate(wholes), live.catalogue.n_trained)


def _trained(live: ServingState, rows: Sequence[Any]) -> Profiles:
    assert live.loaded is not None
    profiles = live.loaded.version.profiles
    return profiles.take(np.array(rows)) if len(rows) > 1 else profiles.span(rows[0], rows[0] + 1)


def remember(live: ServingState, user_revision: UserRevision, history: Users) -> Users:
    """Keep a history that was read after this revision was."""
    if loaded := live.loaded:
        with loaded.histories_lock:
            loaded.histories[user_revision] = history
    return history


def histories_of(live: ServingState, connection: Connection, users: Sequence[str]) -> Users:
    """Many users', in order."""
    keys, revisions = np.array(find_revisions(connection, users), np.int64).reshape(-1, 2).T
    rows = _trained_rows(live, keys)
    unchanged = np.zeros(len(keys), np.bool_)
    batches = []
    if live.loaded:
        version = live.loaded.version
        unchanged = (rows >= 0) & (version.user_revisions[rows] == revisions)
        batches.append(version.profiles.take(rows[unchanged]))
        if unchanged.all():
            return Users(batches[0], batches[0])
    changed, places = np.unique(keys[~unchanged], return_inverse=True)
    batches.append(_read(live, connection, changed.tolist()).whole)
    order = np.cumsum(unchanged) - 1
    order[~unchanged] = unchanged.sum() + places
    return Users.of(Profiles.concatenate(batches).take(order), live.catalogue.n_trained)


def stored_interactions(live: ServingState, connection: Connection, keys: Sequence[int]) -> Interactions:
    return select_stored(live, connection.dialect.name, keys).run(connection)


def select_stored(live: ServingState, dialect: str, keys: Sequence[int]) -> Statement[Interactions]:
    """These users' rows, with items by column."""
    by_key = select_interactions(dialect, keys, None, event_rules(live))

    def by_column(rows: list[Any]) -> Interactions:
        interactions = by_key.parse(rows)
        columns = live.catalogue.columns(interactions.items)
        interactions = interactions._replace(items=frozen(columns.astype(np.int32)))
        # An item that was created since the request began has no column yet, and so cannot be listed either.
        return interactions if columns.min(initial=0) >= 0 else interactions.take(columns >= 0)

    return by_key._replace(parse=by_column)


def event_rules(live: ServingState) -> EventRules:
    """The version's, so that a live event is read as training read its events."""
    return live.loaded.version.events if live.loaded else live.state.configuration.event_rules


def aggregated(live: ServingState, interactions: Interactions, keys: Sequence[int]) -> Users:
    """The histories of the users with these keys, marked for the members to fold in."""
    spec = live.loaded.hybrid.spec if live.loaded else _PLAIN_SPEC
    whole = aggregate(interactions, len(keys), spec, _trained_rows(live, np.array(keys, np.int64)))
    return Users.of(whole, live.catalogue.n_trained)


def _trained_rows(live: ServingState, keys: Ints) -> Ints:
    return rows_of(live.loaded.version.user_keys, keys) if live.loaded else np.full(len(keys), -1)


def _read(live: ServingState, connection: Connection, keys: Sequence[int]) -> Users:
    return aggregated(live, stored_interactions(live, connection, keys), keys)


def why_not_personal(users: Users, user: int) -> Reason:
    has_none = all(profiles.indptr[user] == profiles.indptr[user + 1] for profiles in users)
    return "unknown user" if has_none else "no evidence"
