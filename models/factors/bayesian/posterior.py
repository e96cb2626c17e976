"""Running the sampler, and averaging what it draws."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from models.base import Run
from models.factors.bayesian.average import Average
from models.factors.bayesian.gibbs import Side
from models.factors.bayesian.sizes import Sizes
from models.kernels.arrays import Floats

# The first sweeps are left out, and the rest are averaged in windows too short for the vectors to turn.
_BURN_IN, _WINDOWS = 0.15, 8
# Factors commonly explain a third of the variance.
_FIRST_PRECISION = 1.5
# Ratings that are all equal would otherwise drive the noise to 0.
_LEAST_NOISE = 1e-3


class Posterior(NamedTuple):
    """For standardised ratings."""

    users: Floats
    items: Floats
    user_precisions: Floats  # with one more, for an unknown user
    item_precisions: Floats


def sample(users: Side, items: Side, sizes: Sizes, run: Run) -> Posterior:
    sides, count, precision = (users, items), len(users.ratings.values), _FIRST_PRECISION
    average = Average(users.counts, items.counts, sizes.rank, sizes.served_rank)
    noises = [np.zeros(len(side.counts), np.float32) for side in sides]
    first = int(_BURN_IN * sizes.sweeps)
    edges = np.unique(np.linspace(first, sizes.sweeps, _WINDOWS + 1, dtype=int)).tolist()
    for start, stop in pairwise([0, *edges]):
        for side in sides:
            side.state.expected.fill(0)
        for sweep in range(start, stop):
            squares = users.sweep(items, precision, sweep, run.threads)
            if sweep:
                precision = (count + 1) / (squares + 1 + _LEAST_NOISE * count)
            items.sweep(users, precision, sweep, run.threads)
            run.progress(sweep / sizes.sweeps)
        if stop > first:
            average.add(
                *(np.divide(side.state.expected, stop - start, out=side.state.expected) for side in sides)
            )
            for noise, side in zip(noises, sides, strict=True):
                noise += 1 / side.state.precisions / (len(edges) - 1)
    user_precisions = (precision / np.append(noises[0], 1)).astype(np.float32)
    return Posterior(*average.vectors(), user_precisions, 1 / noises[1])
