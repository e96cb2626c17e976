"""The features from which a repeat is predicted: how often, how lately, whether it is due, and of what."""

from typing import NamedTuple, Self

import numpy as np

from models.data import repeats
from models.data.interactions import Interactions
from models.data.profiles import Profiles
from models.data.repeats import DAY, LONG_DAYS, SHORT_DAYS
from models.kernels.arrays import Floats, frozen
from models.kernels.parallel import kernel

# Columns of `features`. After them come the item's own.
COUNT, AGE, SHORT, LONG, GAP, DUE, REPEATED, ORDERS_SINCE, ORDERS, ITEMS, ABSENCE = range(11)
_OF_PAIR = 11
_SALES_HALF_LIVES = (3, SHORT_DAYS, LONG_DAYS)
N_FEATURES = _OF_PAIR + 2 + len(_SALES_HALF_LIVES)
# Imagined buyers who behave like those of all items, for an item that has few.
_PRIOR_BUYERS = 5
_UNDATED_AGE = 1_000.0


class ItemHabits(NamedTuple):
    """How each item was bought, up to one moment."""

    now: float
    gaps: Floats  # the usual days between two purchases by one user
    features: Floats  # logarithms of the share of buyers who came back, of the buyers, and of recent sales

    @classmethod
    def of(cls, users: Profiles, sales: Interactions, n_items: int, now: float) -> Self:
        bought = users.where(users.hits)
        statistics = bought.repeat_statistics()
        earlier, spans = statistics[:, repeats.EARLIER], statistics[:, repeats.SPAN]
        buyers = np.bincount(bought.items, minlength=n_items)

        def mean(values: Floats, counts: Floats) -> Floats:
            usual = (values.sum() + 0.5) / (counts.sum() + 1)
            sums, sizes = (np.bincount(bought.items, each, n_items) for each in (values, counts))
            return np.asarray((sums + _PRIOR_BUYERS * usual) / (sizes + _PRIOR_BUYERS))

        again = (earlier > 0).astype(np.float32)
        columns = [mean(again, np.ones(len(again))), buyers + 1]
        ages = np.nan_to_num((now - sales.times).clip(0) / DAY, nan=_UNDATED_AGE)
        for half_life in _SALES_HALF_LIVES:
            recent = np.bincount(sales.items, np.exp2(-ages / half_life), n_items)
            # Shares, so that a busy season reads like a quiet one.
            columns.append(0.2 + recent * n_items / (recent.sum() + 1))
        gaps = mean(spans / earlier.clip(1), again).astype(np.float32)
        return cls(now, frozen(gaps), frozen(np.log(np.column_stack(columns), dtype=np.float32)))


def features(users: Profiles, items: ItemHabits) -> Floats:
    """A row for each entry."""
    return _features(users, users.repeat_statistics(), items)


@kernel
def _features(users: Profiles, statistics: Floats, items: ItemHabits) -> Floats:
    out = np.empty((len(users.items), N_FEATURES), np.float32)
    for user in range(len(users.row)):
        start, stop = users.indptr[user], users.indptr[user + 1]
        # Only an order that holds some item's latest purchase is still known, which is most of the late ones.
        orders, later, bought, absence, most = 0, np.inf, 0, _UNDATED_AGE, 0.0
        for entry in range(stop - 1, start - 1, -1):
            own, row, item = statistics[entry], out[entry], users.items[entry]
            time = users.times[entry]
            age = _UNDATED_AGE if np.isnan(time) else max((items.now - time) / DAY + own[repeats.IDLE], 0.0)
            if users.hits[entry]:
                bought, absence, most = bought + 1, min(absence, age), max(most, own[repeats.EARLIER])
                if time < later and own[repeats.IDLE] == 0:
                    orders, later = orders + 1, time
            # The user's own rhythm takes over from the item's as their purchases add up.
            gap = (own[repeats.SPAN] + 0.5 * items.gaps[item]) / (own[repeats.EARLIER] + 0.5)
            row[COUNT], row[AGE], row[GAP] = 1 + own[repeats.EARLIER], 1 + age, 1 + gap
            row[SHORT] = 0.05 + (1 + own[repeats.EARLIER_SHORT]) * np.exp2(np.float32(-age / SHORT_DAYS))
            row[LONG] = 0.05 + (1 + own[repeats.EARLIER_LONG]) * np.exp2(np.float32(-age / LONG_DAYS))
            row[DUE], row[REPEATED] = min(0.1 + age / (gap + 1e-3), 1.0), 1 + (own[repeats.EARLIER] > 0)
            row[ORDERS_SINCE] = max(orders, 1)
            for column in range(ORDERS):
                row[column] = np.log(row[column])
            for column in range(_OF_PAIR, N_FEATURES):
                row[column] = items.features[item, column - _OF_PAIR]
        out[start:stop, ORDERS] = np.log(max(orders, most + 1))
        out[start:stop, ITEMS], out[start:stop, ABSENCE] = np.log1p(bought), np.log1p(absence)
    return out
