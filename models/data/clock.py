"""Time with the log's gaps closed up, for the models that read ages.

An old export is often followed by a few live rows. By the calendar all of the export is then long past, and
those few rows would decide what is trending and what is due.
"""

from typing import NamedTuple, Self

import numpy as np

from models.data.profiles import Profiles
from models.data.repeats import DAY, EARLIER, EARLIER_LONG, EARLIER_SHORT, IDLE, LONG_DAYS, SHORT_DAYS, SPAN
from models.kernels.arrays import Floats, frozen

# Time passes at most this many times as fast as it usually does for as many hits, give or take a few.
_FASTEST, _SLACK_HITS = 2, 10
# A gap of up to this length counts in full towards the usual pace, however short the rest of the log is.
_USUAL_GAP = 30 * DAY
_KNOTS, _MOST_SAMPLED = 1_000, 100_000


class Clock(NamedTuple):
    """Moves earlier times towards the present, by the length of the gaps in between.

    No hits are known after the present, so from a day later on it runs ever more slowly.
    """

    times: Floats  # ascending, up to the present
    shifts: Floats  # seconds

    @classmethod
    def of(cls, hit_times: Floats, present: float, longest_gap: float = np.inf) -> Self:
        """A gap counts only as far as hits have followed it, and never for more than `longest_gap`."""
        ages = np.sort((present - sample(hit_times[~np.isnan(hit_times)])).clip(0))
        # The oldest hundredth is left out, as one absurd date would stretch the usual pace.
        places = np.linspace(0, 0.99 * (len(ages) - 1), _KNOTS if len(ages) else 0)
        knots = np.unique(np.append(0.0, ages[np.ceil(places).astype(np.int64)]))
        gaps = np.diff(knots, prepend=0)
        rest = knots[-1] - gaps.max()
        pace = (rest + min(gaps.max(), max(rest, _USUAL_GAP))) / max(len(ages), 1)
        closed = np.minimum(gaps, longest_gap).cumsum()
        allowed = DAY + _FASTEST * pace * (ages.searchsorted(knots) + _SLACK_HITS)
        closed -= np.maximum.accumulate((closed - allowed).clip(0))
        return cls(frozen(present - knots[::-1]), frozen((knots - closed)[::-1].copy()))

    def __call__(self, times: Floats) -> Floats:
        late = np.maximum(times - self.times[-1] - DAY, 0)
        return np.asarray(
            times + np.interp(times, self.times, self.shifts) - late + DAY * np.log1p(late / DAY)
        )

    def shifted(self, users: Profiles) -> Profiles:
        """These histories, with their times and the days between them as this clock tells them."""
        if not (self.shifts.any() or (users.times > self.times[-1] + DAY).any()):
            return users
        latest, statistics = self(users.times), users.repeats.copy()
        if statistics.size:
            first, last = self(users.first_times()), self(users.times - DAY * statistics[:, IDLE])
            statistics[:, [SPAN, IDLE]] = np.nan_to_num(
                np.column_stack([last - first, latest - last]) / DAY
            ).clip(0)
            # The single purchases are not kept, so what the gaps took from these sums is estimated.
            for column, half_life in ((EARLIER_SHORT, SHORT_DAYS), (EARLIER_LONG, LONG_DAYS)):
                lost = _if_regular(statistics, half_life) - _if_regular(users.repeats, half_life)
                statistics[:, column] = (statistics[:, column] + lost).clip(0, statistics[:, EARLIER])
        return users._replace(times=frozen(latest), repeats=frozen(statistics))


def _if_regular(statistics: Floats, half_life: float) -> Floats:
    """The decayed count of each entry's earlier purchases, had they come at even intervals."""
    count = statistics[:, EARLIER]
    decay = (np.log(0.5) * statistics[:, SPAN] / (half_life * count.clip(1))).clip(max=-1e-6)
    return np.asarray(np.exp(decay) * np.expm1(count * decay) / np.expm1(decay))


def sample(values: Floats) -> Floats:
    return values[:: 1 + len(values) // _MOST_SAMPLED]


CALENDAR = Clock.of(np.empty(0), np.inf)
