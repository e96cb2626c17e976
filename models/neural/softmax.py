"""The gradient of the network's loss: a softmax over the chosen item and a sample of the others."""

from typing import NamedTuple, Self

import numpy as np

from models.kernels.arrays import Bools, Floats, Ints
from models.kernels.draws import hashed_draws, new_salt
from models.kernels.parallel import kernel
from models.kernels.simd import LANES, load, store
from models.neural.examples import Batch
from models.neural.network import Network
from models.neural.pooling import Histories

# float32 overflows at exp(88).
_LARGEST_LOGIT = 60


class Sample(NamedTuple):
    """Items to tell the chosen one from. Each stands for `1 / chance` items, so the sum is unbiased."""

    rows: Ints
    chances: Floats

    @classmethod
    def draw(cls, items: Ints, chances: Floats, rng: np.random.Generator) -> Self:
        rows = np.flatnonzero(hashed_draws(items, items, new_salt(rng)) < chances)
        return cls(rows, chances[rows])


def sampling_chances(counts: Floats, size: int) -> Floats:
    """Each item's chance to be in a sample of about this size. Popular items hold most of a softmax."""
    chances = counts**0.75
    # What the cap at 1 takes from the most popular goes to the others.
    for _ in range(10):
        chances = np.minimum(chances * (size / chances.sum()), 1)
    return chances.astype(np.float32)


def add_softmax_gradient(
    network: Network,
    users: Floats,
    histories: Histories,
    batch: Batch,
    sample: Sample,
    gradient: Network,
    touched: Bools,
) -> Floats:
    """Add the gradient of the items' vectors and biases, and return that of the users' vectors."""
    chosen, biases = histories.rows[batch.targets].astype(np.int64), network.biases[0]
    others, own = network.vectors[sample.rows], network.vectors[chosen]
    # Each sampled item's odds against the chosen one.
    odds = users @ others.T
    odds += biases[sample.rows] - np.log(sample.chances)
    odds -= (np.vecdot(users, own) + biases[chosen])[:, None]
    np.exp(np.minimum(odds, _LARGEST_LOGIT, out=odds), out=odds)
    columns = np.full(len(network.vectors), -1, np.int32)
    columns[sample.rows] = np.arange(len(sample.rows))
    _clear_known(odds, columns, histories.rows, batch.windows.indptr, batch.known_from, batch.known_to)

    against = odds.sum(axis=1, keepdims=True)
    scales = histories.weights[batch.targets, None] / (1 + against)
    of_chosen = -against * scales
    _add_rows(gradient.vectors, sample.rows, odds.T @ (users * scales), touched)
    _add_rows(gradient.vectors, chosen, users * of_chosen, touched)
    gradient.biases[0, sample.rows] += scales[:, 0] @ odds
    np.add.at(gradient.biases[0], chosen, of_chosen[:, 0])
    of_users: Floats = (odds @ others) * scales + own * of_chosen
    return of_users


@kernel
def _clear_known(odds: Floats, columns: Ints, rows: Ints, indptr: Ints, starts: Ints, stops: Ints) -> None:
    """Lists leave out what a user has had, so the network need not spend itself on learning to."""
    for window in range(len(starts)):
        first = indptr[window]
        last = indptr[window + 1]
        for entry in range(starts[window], stops[last - 1]):
            while stops[first] <= entry:
                first += 1
            column = columns[rows[entry]]
            if column >= 0:
                for example in range(first, last):
                    odds[example, column] = 0


@kernel
def _add_rows(matrix: Floats, rows: Ints, added: Floats, touched: Bools) -> None:
    for k in range(len(rows)):
        touched[rows[k]] = True
        for column in range(0, matrix.shape[1], LANES):
            store(matrix, rows[k], column, load(matrix, rows[k], column) + load(added, k, column))
