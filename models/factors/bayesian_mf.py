"""Matrix factorisation by Gibbs sampling, which sets its own regularisation."""

from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import Field

from models.arrays import Bools, Floats, Sparse
from models.base import BOTH_TASKS, Config, Run, Tune
from models.base import Side as SideName
from models.dataset import Dataset
from models.factors.average import Average
from models.factors.columns import build_features
from models.factors.fold_in import RatingFactors, UserPrior, in_rating_units, precision_of
from models.factors.gibbs import Side
from models.factors.sizes import Sizes, choose_sizes
from models.factors.vectors import ITEM_OFFSET, OFFSET_COLUMNS, USER_OFFSET
from models.parallel import serial_blas

# Users differ much in how erratic their ratings are, and items a little: the priors are worth this many ratings.
_USER_STEADINESS, _ITEM_STEADINESS = 10.0, 30.0
# The first sweeps are left out, and the rest are averaged in windows too short for the vectors to turn.
_BURN_IN, _WINDOWS = 0.15, 8
# Ratings that are all equal would otherwise drive the noise to 0.
_LEAST_NOISE = 1e-3


@dataclass(frozen=True)
class BayesianMF(RatingFactors):
    config: "BayesianMFConfig"
    rated_users: Bools
    rated_items: Bools

    def similar(self, side: SideName, row: int) -> Floats:
        # A row without ratings has a vector too, but only the one expected of any row like it.
        rated = self.rated_users if side == "users" else self.rated_items
        return super().similar(side, row) * (rated & rated[row])  # type: ignore[no-any-return]


class BayesianMFConfig(Config):
    """The posterior mean of `b_u + b_i + p_u . q_i`, with a noise level per user and per item.

    Each vector's prior comes from who met what, and from times, categories, attributes, trust and links.
    """

    tasks = BOTH_TASKS
    kind: Literal["bayesian_mf"] = "bayesian_mf"
    rank: Annotated[int | None, Field(ge=1, le=254), Tune(6, 62)] = None
    """The length of `p_u` and `q_i` in each sample. `null` grows with the ratings, from 14 to 62."""
    sweeps: Annotated[int | None, Field(ge=1, le=10_000)] = None
    """Samples to draw. More are slower and never worse. `null` is 100, or fewer for very large data."""
    features: Annotated[int | None, Field(ge=0, le=1024), Tune(16, 256)] = None
    """The most columns for who met what, and again for labels. 0 uses ratings alone. `null` is up to 128."""

    def fit(self, data: Dataset, run: Run) -> BayesianMF:
        sizes = choose_sizes(data, run.memory, self.rank, self.sweeps, self.features)
        rng = np.random.default_rng(run.seed)
        mean, unit = data.mean_rating, _deviation(data)
        with serial_blas():
            user_columns, item_columns, projection = build_features(data, sizes.features, rng, run.threads)
            size = OFFSET_COLUMNS + sizes.rank
            by_user, by_item = (
                _standardised(rows, mean, unit) for rows in (data.ratings, data.ratings_by_item)
            )
            users = Side(by_user, user_columns, size, ITEM_OFFSET, _USER_STEADINESS, rng)
            items = Side(by_item, item_columns, size, USER_OFFSET, _ITEM_STEADINESS, rng)
            posterior = _sample(users, items, sizes, run.part(0.1, 1))
            prior = _user_prior(users, posterior, projection, mean, unit)
        config = self.model_copy(update=sizes._asdict())
        user_vectors = in_rating_units(posterior.users, mean, unit)
        return BayesianMF(config, user_vectors, posterior.items, prior, users.counts > 0, items.counts > 0)


class _Posterior(NamedTuple):
    users: Floats
    items: Floats
    user_precisions: Floats  # with one more, for an unknown user
    item_precisions: Floats


def _deviation(data: Dataset) -> float:
    values = data.ratings.values
    return (float(values.std(dtype=np.float64)) if len(values) else 0.0) or 1.0


def _standardised(ratings: Sparse, mean: float, unit: float) -> Sparse:
    return Sparse.of(ratings.indptr, ratings.indices, (ratings.values - mean) / unit)


def _sample(users: Side, items: Side, sizes: Sizes, run: Run) -> _Posterior:
    count, precision = len(users.ratings.values), 1.5
    average = Average(users.counts, items.counts, sizes.rank, sizes.served_rank)
    first = int(_BURN_IN * sizes.sweeps)
    edges = np.unique(np.linspace(first, sizes.sweeps, _WINDOWS + 1).round().astype(int)).tolist()
    noises = [np.zeros(len(side.counts), np.float32) for side in (users, items)]
    start = 0
    for stop in edges:
        for sweep in range(start, stop):
            squares = users.sweep(items, precision, sweep, run.threads)
            if sweep:
                precision = (count + 1) / (squares + 1 + _LEAST_NOISE * count)
            items.sweep(users, precision, sweep, run.threads)
            run.progress(sweep / sizes.sweeps)
        expected = [side.state.expected for side in (users, items)]
        if stop > first:
            average.add(*(np.divide(total, stop - start, out=total) for total in expected))
            for noise, side in zip(noises, (users, items), strict=True):
                noise += 1 / side.state.precisions / (len(edges) - 1)
        for total in expected:
            total.fill(0)
        start = stop
    user_precisions = (precision / np.append(noises[0], 1)).astype(np.float32)
    return _Posterior(*average.vectors(), user_precisions, 1 / noises[1])


def _user_prior(
    users: Side, posterior: _Posterior, projection: Floats, mean: float, unit: float
) -> UserPrior:
    """Regress the served vectors on the features, and part the result into what a history gives and the rest."""
    columns, rated = users.columns, users.counts > 0
    weights = users.prior.solve(columns.values.T @ (posterior.users * rated[:, None])).astype(np.float32)
    weights[:, ITEM_OFFSET] = np.arange(len(weights)) == 0
    precision = precision_of(posterior.users - columns.values @ weights, users.counts)

    history, rest = slice(1, 2 + projection.shape[1]), slice(2 + projection.shape[1], None)
    pulls = weights[history] * columns.scales[history, None]
    centres = weights[:1] - columns.centres[history] @ pulls
    if len(weights[rest]):
        centres = np.vstack([centres + columns.values[:, rest] @ weights[rest], centres])
    noise = posterior.user_precisions, posterior.item_precisions
    return UserPrior(mean, unit, precision, centres, projection @ pulls[1:], pulls[:1], *noise)
