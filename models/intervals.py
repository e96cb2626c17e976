"""90% intervals around predicted ratings, calibrated on held-out errors (split conformal prediction)."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from models.data.profiles import Profiles
from models.data.spec import FeedbackSpec
from models.kernels.arrays import Floats, Ints, frozen
from models.kernels.parallel import kernel

COVERAGE = 0.9
# With fewer errors than this the terms cannot be told apart, and every interval has one width.
_FEWEST_FOR_TERMS = 200
_TERMS = 4


def uncertainty(users: Profiles, who: Ints, items: Ints, item_uncertainty: Floats) -> Floats:
    """Pairs by what widens an interval: 1, few ratings by the user, their spread, few of the item."""
    terms = np.ones((len(who), _TERMS))
    terms[:, 1:3] = _user_uncertainty(users.indptr, users.values)[who]
    terms[:, 3] = item_uncertainty[items]
    return terms


def item_uncertainty(rating_counts: Ints) -> Floats:
    """A term per item, and a last one for item -1, which training never saw."""
    return frozen(np.asarray(1 / np.sqrt(1 + np.append(rating_counts, 0)), np.float32))


@kernel
def _user_uncertainty(indptr: Ints, values: Floats) -> Floats:
    terms = np.empty((len(indptr) - 1, 2))
    for user in range(len(terms)):
        count, total, squares = 0, 0.0, 0.0
        for value in values[indptr[user] : indptr[user + 1]]:
            if not np.isnan(value):
                count += 1
                total += value
                squares += np.float64(value) ** 2
        terms[user, 0] = 1 / np.sqrt(1 + count)
        terms[user, 1] = np.sqrt(max(squares - total * total / max(count, 1), 0.0) / (count + 1))
    return terms


@dataclass(frozen=True)
class Intervals:
    """The half-width is a non-negative mix of `uncertainty`, stretched to cover 90% of held-out errors."""

    mix: Floats
    item_uncertainty: Floats
    spec: FeedbackSpec

    @classmethod
    def calibrate(cls, errors: Floats, terms: Floats, item_uncertainty: Floats, spec: FeedbackSpec) -> Self:
        """From the absolute errors of held-out pairs and their `uncertainty`."""
        mix = np.eye(_TERMS)[0]
        rank = int(np.ceil(COVERAGE * (len(errors) + 1)))
        if rank > len(errors):
            # Too few errors to promise anything narrower than the scale.
            return cls(mix * (spec.high - spec.low), item_uncertainty, spec)
        if len(errors) >= _FEWEST_FOR_TERMS and errors.any():
            # A floor under the constant keeps every width positive.
            mix = _non_negative_fit(terms, errors) + 0.05 * errors.mean() * mix
        stretch = np.partition(errors / (terms @ mix), rank - 1)[rank - 1]
        return cls(mix * stretch, item_uncertainty, spec)

    def around(self, predicted: Floats, users: Profiles, who: Ints, items: Ints) -> tuple[Floats, Floats]:
        """The low and high ends for these pairs, within the scale."""
        reach = uncertainty(users, who, items, self.item_uncertainty) @ self.mix
        return self.spec.clip(predicted - reach), self.spec.clip(predicted + reach)


def _non_negative_fit(terms: Floats, target: Floats) -> Floats:
    """Least squares, dropping the most negative term until none is left. Serving does not load scipy."""
    kept = np.ones(terms.shape[1], np.bool_)
    while True:
        mix = np.zeros(len(kept))
        mix[kept] = np.linalg.lstsq(terms[:, kept], target)[0]
        if mix.min() >= 0:
            return mix
        kept[mix.argmin()] = False
