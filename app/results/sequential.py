"""Intervals that hold however often they are looked at: confidence sequences, by a normal mixture.

See Robbins (1970), and Waudby-Smith et al. (2021) for why they hold for large samples that are not normal.
"""

from collections.abc import Sequence
from math import log, sqrt
from typing import NamedTuple

ALPHA = 0.05
# The intervals are narrowest, relative to ordinary ones, at about ten times this many users.
_PRIOR_USERS = 400
# With fewer, a mean is too far from normal for the intervals to hold.
FEWEST_USERS, FEWEST_CONVERSIONS = 100, 20
# Uneven arms are a sign of a fault, and so an alarm that should hardly ever be false.
_SIZE_ALPHA = 0.001

Interval = tuple[float, float]


class Sample(NamedTuple):
    """One number for each user of an arm."""

    users: int
    nonzero: int
    total: float
    squares: float

    @property
    def mean(self) -> float:
        return self.total / max(self.users, 1)

    @property
    def variance(self) -> float:
        return max(self.squares - self.total * self.mean, 0.0) / max(self.users - 1, 1)


def mean_interval(sample: Sample) -> Interval | None:
    if sample.users < FEWEST_USERS or sample.nonzero < FEWEST_CONVERSIONS // 2:
        return None
    reach = _boundary(sample.users, ALPHA) * sqrt(sample.variance / sample.users)
    return sample.mean - reach, sample.mean + reach


def difference_interval(first: Sample, second: Sample, arms: int = 2) -> Interval | None:
    """For the first mean less the second. It holds together with those against the other arms."""
    if min(first.users, second.users) < FEWEST_USERS or first.nonzero + second.nonzero < FEWEST_CONVERSIONS:
        return None
    both = Sample(*(a + b for a, b in zip(first, second, strict=True)))  # type: ignore[arg-type]
    # An arm that has had no large order yet understates its spread, so the pooled one is the least.
    variance = max(
        first.variance / first.users + second.variance / second.users,
        both.variance * (1 / first.users + 1 / second.users),
    )
    reach = _boundary(both.users, ALPHA / (arms - 1)) * sqrt(variance)
    return first.mean - second.mean - reach, first.mean - second.mean + reach


def winner(samples: Sequence[Sample]) -> int | None:
    """The arm whose mean is clearly above every other's."""
    best = max(range(len(samples)), key=lambda arm: samples[arm].mean)
    others = [*samples[:best], *samples[best + 1 :]]
    leads = (difference_interval(samples[best], other, len(samples)) for other in others)
    return best if all(lead and lead[0] > 0 for lead in leads) else None


def is_planned_size(users: int, everyone: int, share: float, arms: int) -> bool:
    """Whether chance can explain how far an arm is from its share."""
    if everyone * min(share, 1 - share) < FEWEST_CONVERSIONS:
        return True
    deviation = sqrt(everyone * share * (1 - share))
    return abs(users - everyone * share) <= _boundary(everyone, _SIZE_ALPHA / arms) * deviation


def _boundary(users: int, alpha: float) -> float:
    """In standard errors: about 3 at best, where a single look would take 2."""
    return sqrt((1 + _PRIOR_USERS / users) * log((1 + users / _PRIOR_USERS) / alpha**2))
