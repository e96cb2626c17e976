"""Users' histories as they are now: from the version if they have not changed since, and else from SQL."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from app.configuration import EventRule
from app.db.database import Connection
from app.db.histories import read_log, rows_of
from app.db.serving import Standing, find_standings
from app.serving.live import Live
from app.serving.ranking import NOBODY, Histories
from models.arrays import Ints, frozen, offsets
from models.feedback import Log, Rules, fold
from models.profiles import Profiles

# With no model, a history only says what to leave out.
_PLAIN_RULES = Rules("implicit", 0.0, 1.0, 1.0, 1.0)


def history_of(live: Live, connection: Connection, standing: Standing) -> Histories:
    """One user's. It is the path of most requests, so it does without the bookkeeping of a batch."""
    if not standing.revision:
        return NOBODY
    if live.served is None:
        return folded(live, stored_log(live, connection, [standing.key]), [standing.key])
    version, cache = live.served.version, live.served.histories
    row = int(version.user_keys.searchsorted(standing.key))
    if (
        row < len(version.user_keys)
        and (version.user_keys.item(row), version.user_revisions.item(row)) == standing
    ):
        trained = version.profiles.span(row, row + 1)
        return Histories(trained, trained)
    if (known := cache.get(standing)) is not None:
        return known
    history = folded(live, stored_log(live, connection, [standing.key]), [standing.key])
    return cache.put(standing, history, 2 * sum(array.nbytes for array in history.whole))


def histories_of(live: Live, connection: Connection, users: Sequence[str]) -> Histories:
    """Many users', in order."""
    keys, revisions = np.array(find_standings(connection, users), np.int64).reshape(-1, 2).T
    rows = _trained_rows(live, keys)
    unchanged = np.zeros(len(keys), np.bool_)
    batches = []
    if live.served:
        version = live.served.version
        unchanged = (rows >= 0) & (version.user_revisions[rows] == revisions)
        batches.append(version.profiles.take(rows[unchanged]))
        if unchanged.all():
            return Histories(batches[0], batches[0])
    changed, places = np.unique(keys[~unchanged], return_inverse=True)
    batches.append(folded(live, stored_log(live, connection, changed.tolist()), changed.tolist()).whole)
    order = np.cumsum(unchanged) - 1
    order[~unchanged] = unchanged.sum() + places
    indptr = offsets(np.concatenate([np.diff(batch.indptr) for batch in batches]))
    return Histories.of(_concatenated(indptr, batches).take(order), live.catalogue.n_trained)


def joined(live: Live, singles: Sequence[Histories]) -> Histories:
    """One batch from batches of one."""
    indptr = np.array([0, *accumulate(len(single.whole.items) for single in singles)], np.int64)
    return Histories.of(_concatenated(indptr, [single.whole for single in singles]), live.catalogue.n_trained)


def stored_log(live: Live, connection: Connection, keys: Sequence[int]) -> Log:
    """These users' rows, with items by column."""
    log = read_log(connection, keys, None, event_rules(live))
    columns = live.catalogue.columns(log.items)
    log = log._replace(items=frozen(columns.astype(np.int32)))
    # An item that was created since the request began has no column yet, and so cannot be listed either.
    return log if columns.min(initial=0) >= 0 else log.take(columns >= 0)


def event_rules(live: Live) -> dict[str, EventRule]:
    """The version's, so that a live event is read as training read its events."""
    return live.served.version.events if live.served else live.state.configuration.events


def folded(live: Live, log: Log, keys: Sequence[int]) -> Histories:
    """The histories of the users with these keys, marked for the members to fold in."""
    rules = live.served.hybrid.rules if live.served else _PLAIN_RULES
    whole = fold(log, len(keys), rules, _trained_rows(live, np.array(keys, np.int64)))
    return Histories.of(whole, live.catalogue.n_trained)


def _trained_rows(live: Live, keys: Ints) -> Ints:
    return rows_of(live.served.version.user_keys, keys) if live.served else np.full(len(keys), -1)


def _concatenated(indptr: Ints, batches: Sequence[Profiles]) -> Profiles:
    columns = zip(*(batch[1:] for batch in batches), strict=True)
    return Profiles._make(map(frozen, (indptr, *map(np.concatenate, columns))))
