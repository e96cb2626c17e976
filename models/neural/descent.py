"""Fits the network by AdamW. A step's two halves run side by side, and are added in a fixed order.

Random numbers go by item and user, not by row and entry. One more entry would otherwise change them all, and
with them four in ten of everybody's best items.
"""

from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from models.base import Run
from models.kernels.arrays import Bools, Floats, Ints, frozen
from models.kernels.parallel import kernel, map_in_threads, serial_blas
from models.kernels.simd import LANES, aligned_zeros, inverse_root, load, spread, store
from models.neural.examples import Batch, Examples
from models.neural.network import Network
from models.neural.pooling import Histories, add_pool_gradient, pool
from models.neural.softmax import Sample, add_softmax_gradient, sampling_chances

# Larger steps would feed more threads, but in so few epochs they learn clearly less.
_HALF_STEP = 256
_SAMPLE_SIZE = 400
_MOMENTUM, _SQUARE_MOMENTUM = 0.9, 0.99
_WARM_UP = 0.02
# By array of the network. An item is in few steps, and so has to move further in each.
_PACES = (5.0, 5.0, 1.0, 1.0, 1.0)
_WEIGHT_DECAYS = (0.1, 0.0, 0.1, 0.0, 0.1)


@dataclass(frozen=True)
class Descent:
    """Changes the network in place."""

    network: Network
    rates: Floats
    histories: Histories
    items: Ints  # by item row
    counts: Floats  # likewise

    def run(self, examples: Examples, epochs: int, learning_rate: float, dropout: float, run: Run) -> None:
        network, rng = self.network, np.random.default_rng([run.seed, 1])
        chances = sampling_chances(self.counts, _SAMPLE_SIZE)
        *halves, means, squares = (Network._make(aligned_zeros(*a.shape) for a in network) for _ in range(4))
        marks = [np.ones(len(array), np.bool_) for array in network]
        touched = marks[0]
        # Drawing dropout anew would take a tenth of the time, so each batch takes a slice of one table.
        table = rng.random((8 * _HALF_STEP, len(network.inner)), np.float32) >= dropout
        kept = table / np.float32(1 - dropout)
        total, done, steps = epochs * len(examples.targets), 0, 0
        with serial_blas():
            for epoch in rng.spawn(epochs):
                batches = examples.batches(_HALF_STEP, epoch)
                for pair in zip_longest(batches, batches):
                    tasks = []
                    for batch, half in zip(filter(None, pair), halves, strict=False):
                        sample = Sample.draw(self.items, chances, epoch)
                        own = kept[epoch.integers(2 * _HALF_STEP) :]
                        tasks.append((batch, sample, own, half, touched))
                    touched[:] = False
                    map_in_threads(lambda task: self.add_gradient(*task), tasks, min(run.threads, len(tasks)))
                    size, steps = sum(len(task[0].targets) for task in tasks), steps + 1
                    rate = learning_rate * min((done + size) / (_WARM_UP * total), 1) * (1 - done / total)
                    unbiased = (1 - _SQUARE_MOMENTUM**steps) ** 0.5 / (1 - _MOMENTUM**steps)
                    for k, (pace, decay) in enumerate(zip(_PACES, _WEIGHT_DECAYS, strict=True)):
                        arrays = network[k], halves[0][k], halves[1][k], means[k], squares[k], marks[k]
                        adam_step(*arrays, rate * pace * unbiased, 1 - rate * pace * decay)
                    done += size
                    if steps % 50 == 0:
                        run.progress(done / total)

    def add_gradient(self, batch: Batch, sample: Sample, kept: Floats, into: Network, touched: Bools) -> None:
        """The gradient of one batch's loss, into arrays of zeros."""
        network, histories, kept = self.network, self.histories, kept[: len(batch.targets)]
        sums, starts = pool(frozen(network.vectors.view()), self.rates, histories, batch.windows)
        seen = network.forward(sums, kept)
        of_users = add_softmax_gradient(network, seen.users, histories, batch, sample, into, touched)
        of_sums = network.backward(seen, kept, of_users, into)
        add_pool_gradient(of_sums, self.rates, histories, batch.windows, starts, into.vectors, touched)


@kernel
def adam_step(
    weights: Floats,
    one_half: Floats,
    other_half: Floats,
    means: Floats,
    squares: Floats,
    marked: Bools,
    rate: float,
    shrink: float,
) -> None:
    """Move the marked rows, and clear both halves of their gradient."""
    for row in range(len(weights)):
        for column in range(0, weights.shape[1] * marked[row], LANES):
            gradient = load(one_half, row, column) + load(other_half, row, column)
            mean = load(means, row, column) * spread(_MOMENTUM) + gradient * spread(1 - _MOMENTUM)
            square = load(squares, row, column) * spread(_SQUARE_MOMENTUM)
            square += gradient * gradient * spread(1 - _SQUARE_MOMENTUM)
            step = mean * inverse_root(square, spread(1e-12)) * spread(rate)
            store(weights, row, column, load(weights, row, column) * spread(shrink) - step)
            store(means, row, column, mean)
            store(squares, row, column, square)
            store(one_half, row, column, spread(0))
            store(other_half, row, column, spread(0))
