"""A vector for a new or changed user: one ridge solve under a prior that the trained users teach."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from models.data.profiles import Profiles
from models.factors.matrices import scatter_of
from models.factors.systems import CHUNK, PINNED, add_prior, gather_evidence, solve
from models.factors.vectors import ITEM_OFFSET, OFFSET_COLUMNS, USER_OFFSET, VectorModel
from models.kernels.arrays import Floats, Ints, Sparse, frozen
from models.kernels.parallel import kernel
from models.kernels.simd import LANES, aligned_zeros, load, spread, store

# A history's pull on the prior is its items' sum over `count ** HISTORY_POWER`.
HISTORY_POWER = 0.4
# Fitted vectors are shrunk towards the prior, so they spread less than true ones, most of all with few
# ratings. So users count by their ratings up to this many, and their covariance is widened.
_WELL_KNOWN, _WIDENING = 50, 2.0
# The share of the mean variance that every direction gets, also one that no trained user has taken.
_RIDGE = 0.2
# With next to no users to learn from, an offset is damped as by five ratings.
_OFFSET_VARIANCE = 0.2


class UserPrior(NamedTuple):
    """What is expected of a user before their ratings are read, for ratings taken as `(r - mean) / unit`."""

    mean: float
    unit: float
    precision: Floats  # columns by columns
    centre: Floats  # one row
    item_pulls: Floats  # items by columns, or no rows: how having met an item moves the centre
    count_pull: Floats  # one row: the same for `log(1 + count)`
    user_precisions: Floats  # the last is for unknown users, and may be the only one
    item_precisions: Floats  # a rating's noise has the precision of its user times that of its item


def precision_of(deviations: Floats, counts: Ints) -> Floats:
    """The prior's precision, from trained users' deviations from their means and their rating counts."""
    weights = np.minimum(counts, _WELL_KNOWN).astype(np.float32)
    scatter = _WIDENING * scatter_of(deviations, np.sqrt(weights))
    scatter[USER_OFFSET, USER_OFFSET] += _WELL_KNOWN * _OFFSET_VARIANCE
    scatter[ITEM_OFFSET] = scatter[:, ITEM_OFFSET] = 0
    scatter += _RIDGE * np.trace(scatter) / len(scatter) * np.eye(len(scatter))
    precision = aligned_zeros(len(scatter), len(scatter))
    precision[:] = np.linalg.inv(scatter / (weights.sum() + _WELL_KNOWN))
    precision[ITEM_OFFSET, ITEM_OFFSET] = PINNED
    return precision


def in_rating_units(users: Floats, mean: float, unit: float) -> Floats:
    """Rescale users' vectors in place, so that their products with the items' are ratings."""
    users *= unit
    users[:, USER_OFFSET] += mean
    return users


@dataclass(frozen=True)
class RatingFactors(VectorModel):
    """Vectors with offsets and a padded width. The users' are in rating units, the items' in the prior's."""

    offset_columns: ClassVar[int] = OFFSET_COLUMNS

    prior: UserPrior

    def __post_init__(self) -> None:
        super().__post_init__()
        for field in self.prior:
            if isinstance(field, np.ndarray):
                frozen(field)

    def fold_in(self, users: Profiles) -> Floats:
        return self.fold_in_having_met(users, users)

    def fold_in_having_met(self, users: Profiles, met: Profiles) -> Floats:
        """From the ratings of `users`, under the prior of users who have met the items of `met`."""
        ratings, contacts = users.matrix(users.values), met.matrix(met.values)
        vectors = _fold_in(ratings, contacts, users.row, self.item_vectors, self.prior)
        return in_rating_units(vectors, self.prior.mean, self.prior.unit)


@kernel
def _fold_in(rated: Sparse, met: Sparse, rows: Ints, vectors: Floats, prior: UserPrior) -> Floats:
    indptr, items, values = rated
    width = vectors.shape[1]
    out = np.empty((len(rows), width), np.float32)
    matrix, scratch = np.empty((width, width), np.float32), np.empty((2, CHUNK), np.float32)
    step, no_gap = np.empty((1, width), np.float32), np.zeros((1, width), np.float32)
    for user in range(len(rows)):
        start, count = indptr[user], indptr[user + 1] - indptr[user]
        history, guess = items[start : start + count], out[user : user + 1]
        ratings = np.empty(count, np.float32)
        for k in range(count):
            ratings[k] = (values[start + k] - prior.mean) / prior.unit
        _expect(guess, prior, met.indices[met.indptr[user] : met.indptr[user + 1]])
        gather_evidence(matrix, step, guess, vectors, prior.item_precisions, history, ratings, scratch)
        trust = prior.user_precisions[min(rows[user], len(prior.user_precisions) - 1)]
        add_prior(matrix, step, np.float64(trust), prior.precision, no_gap)
        solve(matrix, step, width)
        for column in range(width):
            guess[0, column] += step[0, column]
    return out


@kernel
def _expect(out: Floats, prior: UserPrior, history: Ints) -> None:
    """The prior's mean for a user who has met these items."""
    for column in range(0, out.shape[1], LANES):
        pull = spread(0)
        if len(prior.item_pulls):
            for item in history:
                pull += load(prior.item_pulls, item, column)
        pull = pull * spread(max(len(history), 1) ** -HISTORY_POWER)
        pull += spread(np.log1p(len(history))) * load(prior.count_pull, 0, column)
        store(out, 0, column, load(prior.centre, 0, column) + pull)
