"""Which of an import's rows may still be stored, and for whom. Deletes and erasures win over imports."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from app.db.control.imports import Accepted
from app.db.core.database import Connection
from app.db.counters import Column
from app.db.erasures import digests, find_former_users
from app.db.keys import find_ids, find_keys
from app.db.overrides import Subject, overrides_since
from app.db.writes.counts import ERASED, OVERTAKEN
from app.records import UNDATED, Side

# In place of a key, which is positive, a row that is left out has its outcome, negated.
_ERASED, GONE = -ERASED, -OVERTAKEN


class Ids(NamedTuple):
    """A column of ids."""

    distinct: list[str]
    codes: Column

    @classmethod
    def of(cls, column: pa.DictionaryArray) -> "Ids":
        return cls(column.dictionary.to_pylist(), np.asarray(column.indices))


class Admission:
    """Good for one transaction."""

    def __init__(self, connection: Connection, accepted: Accepted) -> None:
        self._connection, self._restore_erased = connection, accepted.restore_erased
        self._overrides = overrides_since(connection, accepted.started)

    def keys(self, side: Side, ids: Ids, times: Column | int = UNDATED) -> Column:
        """The key that each row is stored under. A merged user's earlier rows go to the user they became."""
        found = find_keys(self._connection, side, ids.distinct)
        keys = np.array([found.get(id_, GONE) for id_ in ids.distinct], np.int64)[ids.codes]
        rulings = self._rulings(side, ids, times)
        return np.where(rulings, rulings, keys)

    def may_create(self, side: Side, ids: list[str], times: Column | int = UNDATED) -> Column:
        """Whether a row of that time may create or change each of these distinct ids."""
        return np.logical_not(self._rulings(side, Ids(ids, np.arange(len(ids))), times))

    def overridden(self, subject: Subject, firsts: Ids, seconds: Ids, users: Column | None = None) -> Column:
        """Whether each pair was deleted or reweighted meanwhile. `users` are the keys of the `firsts`."""
        found = np.zeros(len(firsts.codes), np.bool_)
        if not (pairs := self._overrides[subject]):
            return found
        names = [firsts]
        if users is not None:  # after a merge, the pair may have been deleted under the other id
            keys, codes = np.unique(users, return_inverse=True)
            present = find_ids(self._connection, "user", keys)
            names.append(Ids([present.get(key, "") for key in keys.tolist()], codes))
        others = self._digests(seconds)
        for ones in map(self._digests, names):
            for row in np.flatnonzero(np.isin(ones, [pair[0] for pair in pairs])).tolist():
                found[row] |= (int(ones[row]), int(others[row])) in pairs
        return found

    def _rulings(self, side: Side, ids: Ids, times: Column | int) -> Column:
        """For each row another user's key, or why it is left out, or 0 if it stays with its own id."""
        rulings = np.zeros(len(ids.codes), np.int64)
        former = find_former_users(self._connection, ids.distinct) if side == "user" else {}
        # An id can have had several users. A row belongs to the earliest who had it until the row's time.
        for turn in reversed(range(max(map(len, former.values()), default=0))):
            until, fate = np.full(len(ids.distinct), UNDATED - 1), np.zeros(len(ids.distinct), np.int64)
            for place, users in former.items():
                if turn < len(users):
                    until[place] = users[turn].until
                    fate[place] = users[turn].merged_into or (0 if self._restore_erased else _ERASED)
            rulings = np.where(times <= until[ids.codes], fate[ids.codes], rulings)
        if deleted := self._overrides[side]:
            hit = np.isin(self._digests(ids), [digest for digest, _ in deleted])
            rulings[hit] = _ERASED if side == "user" else GONE
        return rulings

    def _digests(self, ids: Ids) -> Column:
        return np.array(digests(self._connection, ids.distinct), np.int64).take(ids.codes)
