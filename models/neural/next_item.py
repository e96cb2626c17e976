"""The kind that learns which item a history leads to."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from models.base import RANKING, Config, FitError, Model, Run, Tune
from models.data.dataset import Dataset
from models.data.profiles import Profiles
from models.kernels.arrays import Floats, Ints, frozen
from models.kernels.dots import all_dots
from models.neural.descent import Descent
from models.neural.examples import Examples
from models.neural.network import Network
from models.neural.pooling import Histories, Windows, pool

# In moments: the last one, the last few, the visit, and the user's taste.
_HALF_LIVES = (0.3, 2.0, 10.0, 50.0)
# These bound the time of a fit, whatever the size of the data.
_MOST_EXAMPLES = 2_000_000
_MOST_PASSED = 4_000_000
_EPOCHS = 4


@dataclass(frozen=True)
class NextItem(Model[Floats]):
    """A user's encoding is computed from their latest entries, so a changed user costs no more."""

    network: Network
    rates: Floats  # the share of each sum that outlasts a moment
    rows: Ints  # int32, by item: its row of the network. All the items that it left out share the last

    def encode(self, users: Profiles) -> Floats:
        each = frozen(np.arange(users.size + 1))
        windows = Windows(users.indptr[:-1], each, users.indptr[1:])
        sums, _ = pool(self.network.vectors, self.rates, Histories.of(users, self.rows), windows)
        return self.network.forward(sums).users

    def score(self, users: Floats, items: Ints | None = None) -> Floats:
        vectors, biases = self.network.vectors, self.network.biases[0]
        if items is not None:
            rows = self.rows[items]
            return users.dot(vectors[rows].T) + biases[rows]  # type: ignore[no-any-return]
        scores = all_dots(users, vectors)
        scores += biases[: len(vectors)]
        return scores.take(self.rows, axis=1)


class NextItemConfig(Config):
    """A small network reads the latest items, and gives each item's log-odds of being the next new one.

    Undated entries are read as the oldest, and are never predicted.
    """

    tasks = RANKING
    kind: Literal["next_item"] = "next_item"
    factors: Annotated[int, Field(ge=16, le=512, multiple_of=16)] = 64
    """The length of an item's vector."""
    epochs: Annotated[int | None, Field(ge=1, le=1000)] = None
    """Passes over the entries."""
    learning_rate: Annotated[float, Field(gt=0, le=0.1), Tune(0.001, 0.01)] = 0.003
    """The size of the first steps. It falls evenly to 0."""
    dropout: Annotated[float, Field(ge=0, le=0.9), Tune(0, 0.5, log=False)] = 0.15
    """The share of inputs that training leaves out, against overfitting."""
    items: Annotated[int, Field(ge=1, le=10**6)] = 30_000
    """How many of the most chosen items it covers at most. The others all get one low score."""

    def fit(self, data: Dataset, run: Run) -> NextItem:
        covered = np.argsort(-data.item_counts, kind="stable")[: self.items]
        covered = covered[data.item_counts[covered] > 0]
        rows = np.full(data.n_items, len(covered), np.int32)
        rows[covered] = np.arange(len(covered))
        histories = Histories.of(data.profiles, rows)
        weights = frozen(histories.weights * (histories.rows < len(covered)))
        histories = histories._replace(weights=weights)
        examples = Examples.of(data.profiles.indptr, histories, weights > 0, _MOST_EXAMPLES)
        epochs = self.epochs or min(_EPOCHS, _MOST_PASSED // max(len(examples.targets), 1))

        items = frozen(np.append(covered, -1).astype(np.int32))
        counts = np.append(data.item_counts[covered], 0).astype(np.float32)
        rates = frozen(0.5 ** (1 / np.array(_HALF_LIVES, np.float32)))
        network = Network.initial(items, counts, self.factors, len(rates), np.random.default_rng(run.seed))
        if len(examples.targets):
            Descent(network, rates, histories, items, counts).run(
                examples, epochs, self.learning_rate, self.dropout, run
            )
        else:
            network.vectors[:] = 0
        if not all(np.isfinite(array).all() for array in network):
            raise FitError("next_item diverged; lower its learning_rate")
        network.vectors[-1], network.biases[0, len(covered)] = 0, network.biases[0, : len(counts)].min()
        config = self.model_copy(update={"epochs": epochs})
        return NextItem(config, Network._make(map(frozen, network)), rates, rows)
