"""What the network learns from: each entry of a history, given the moments before its own."""

from collections.abc import Iterator
from itertools import pairwise
from math import ceil
from typing import NamedTuple, Self

import numpy as np

from models.kernels.arrays import Bools, Ints, frozen, gather, owners
from models.kernels.draws import hashed_draws, new_salt
from models.neural.pooling import Histories, Windows

# Neighbours in a history share their pooling. Longer runs would make a batch less varied, and learn less.
_WINDOW = 8
# How far from an example its user's other entries are kept out of its softmax.
_REACH = 1_000


class Batch(NamedTuple):
    windows: Windows  # a place for each example
    targets: Ints  # the entry to predict
    # The entries from the window's `known_from` up to the example's `known_to` are not wrong answers: they
    # were chosen before it, or with it.
    known_from: Ints
    known_to: Ints


class Examples(NamedTuple):
    """By example, in the order of the entries. All but `users` are int64 positions among the entries."""

    targets: Ints
    firsts: Ints  # of the user
    starts: Ints  # of the target's moment
    stops: Ints
    users: Ints

    @classmethod
    def of(cls, indptr: Ints, histories: Histories, wanted: Bools, most: int) -> Self:
        """The wanted entries that have an earlier moment. If they are too many, each user's latest."""
        times, users = histories.times, owners(indptr)
        opens = np.ones(len(times), np.bool_)
        opens[1:] = (users[1:] != users[:-1]) | ((times[1:] != times[:-1]) & ~np.isnan(times[1:]))
        starts = np.maximum.accumulate(np.arange(len(times), dtype=np.int32) * opens)
        targets = np.flatnonzero(wanted & (starts > indptr.astype(np.int32)[users]))
        if len(targets) > most:
            ages = (indptr[1:][users[targets]] - targets).astype(np.int32)
            targets = np.sort(targets[np.argpartition(ages, most)[:most]])
        own, users = starts[targets], frozen(users[targets])
        return cls(targets, indptr[users], own.astype(np.int64), starts.searchsorted(own, "right"), users)

    def batches(self, size: int, rng: np.random.Generator) -> Iterator[Batch]:
        """One epoch: windows in a random order, in batches of about this many examples.

        A window's batch depends on its user and place alone, so one more entry changes few batches.
        """
        salt = new_salt(rng)
        shifts = (_WINDOW * hashed_draws(self.users, self.users, salt)).astype(np.int32)
        runs = ((self.targets - self.firsts).astype(np.int32) + shifts) // _WINDOW
        edges = np.flatnonzero(
            np.diff(runs, prepend=-1, append=-1) | np.diff(self.firsts, prepend=-1, append=-1)
        )
        draws = hashed_draws(frozen(self.users[edges[:-1]]), frozen(runs[edges[:-1]]), salt + 1)
        shuffled = draws.argsort()
        indptr, order = gather(edges, shuffled)
        cuts = np.unique(draws[shuffled].searchsorted(np.linspace(0, 1, ceil(len(order) / size) + 1)))
        for start, stop in pairwise(cuts.tolist()):
            targets, firsts, starts, stops = (
                column[order[indptr[start] : indptr[stop]]] for column in self[:4]
            )
            bounds = indptr[start : stop + 1] - indptr[start]
            firsts = firsts[bounds[:-1]]
            yield Batch(
                Windows(frozen(firsts), frozen(bounds), frozen(starts)),
                targets,
                np.maximum(firsts, targets[bounds[:-1]] - _REACH),
                np.minimum(stops, targets + _REACH),
            )
