"""Matrix factorisation with offsets, by stochastic gradient descent."""

import math
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from models.base import BOTH_TASKS, Config, FitError, Run, Tune
from models.data.dataset import Dataset
from models.factors.fold_in import RatingFactors, UserPrior, in_rating_units, precision_of
from models.factors.sgd import Factors, Grid, run_epoch
from models.factors.vectors import ITEM_OFFSET, OFFSET_COLUMNS, USER_OFFSET, pair_products
from models.kernels.arrays import Floats, Ints
from models.kernels.simd import LANES, aligned_zeros

MAX_EPOCHS = 10_000
# Ratings are read in quarters of the scale, so that rates and penalties known from 1-5 stars suit any scale.
_UNITS_PER_SCALE = 4
# Descent covers a distance of `epochs * learning_rate`. These are the usual distance to the lowest validation
# error, the distance without a new low that ends the search, and the end of any search.
_USUAL_DISTANCE, _PATIENCE, _LONGEST_DISTANCE = 0.4, 0.1, 2.0
# Past this width, more factors lower the error by about 0.1% on a million ratings.
_USUAL_WIDTH = 64

Penalty = Annotated[float, Field(ge=0, le=1000)]


@dataclass(frozen=True)
class MF(RatingFactors):
    config: "MFConfig"
    train_rmse: Floats  # by epoch, of the errors met during it
    validation_rmse: Floats  # by epoch; empty without validation rows

    def learning_curve(self) -> dict[str, Floats]:
        curves = {"train": self.train_rmse, "validation": self.validation_rmse}
        return {name: curve for name, curve in curves.items() if len(curve)}


class MFConfig(Config):
    """`mu + b_u + b_i + p_u . q_i`, by stochastic gradient descent (Koren, Bell and Volinsky, 2009)."""

    tasks = BOTH_TASKS
    kind: Literal["mf"] = "mf"
    factors: Annotated[int | None, Field(ge=1, le=1000), Tune(8, 200)] = None
    """The length of `p_u` and `q_i`. `null` is 62, or fewer where memory is short."""
    learning_rate: Annotated[float, Field(gt=0, le=1000), Tune(0.002, 0.03)] = 0.01
    """The size of a step."""
    epochs: Annotated[int | None, Field(ge=1, le=MAX_EPOCHS)] = None
    """Passes over the ratings. `null` stops where the validation error is lowest."""
    regularization: Annotated[Penalty, Tune(0.01, 0.3)] = 0.06
    """The penalty, at each rating, on the squares of its user's and its item's factors and offsets."""
    user_regularization: Penalty | None = None
    """Replaces `regularization` for users."""
    item_regularization: Penalty | None = None
    """Replaces `regularization` for items."""

    def fit(self, data: Dataset, run: Run) -> MF:
        rng = np.random.default_rng(run.seed)
        mean, unit = data.mean_rating, (data.spec.high - data.spec.low) / _UNITS_PER_SCALE or 1.0
        factors = self.factors or _affordable_factors(data, run.memory)
        counts = np.diff(data.ratings.indptr)
        item_counts = np.bincount(data.ratings.indices, minlength=data.n_items)
        users = self._start(counts, factors, ITEM_OFFSET, self.user_regularization, rng)
        items = self._start(item_counts, factors, USER_OFFSET, self.item_regularization, rng)
        grid = Grid.of(data.ratings, data.n_items, rng)
        grid.values[:] = (grid.values - mean) / unit

        held = run.validation if run.validation is not None and len(run.validation.values) else None
        searching = self.epochs is None and held is not None
        most = self.epochs or self._epochs_for(_LONGEST_DISTANCE if searching else _USUAL_DISTANCE)
        train: list[float] = []
        validation: list[float] = []
        for epoch in range(1, most + 1):
            squares = run_epoch(grid, users, items, rng, run.threads)
            train.append(unit * math.sqrt(squares / max(len(grid.values), 1)))
            self._check(train[-1] / unit, epoch)
            if held is not None:
                predicted = mean + unit * pair_products(users.vectors, items.vectors, held.users, held.items)
                errors = data.spec.clip(predicted).astype(np.float64) - held.values
                validation.append(math.sqrt(np.mean(errors**2)))
            if not searching:
                epochs, p, q = epoch, users.vectors, items.vectors
            elif np.argmin(validation) == epoch - 1:
                epochs, p, q = epoch, _copy(users.vectors), _copy(items.vectors)
            elif epoch - epochs >= self._epochs_for(_PATIENCE):
                break
            run.progress(epoch / most)
        # The last steps can overflow with no later error to show it.
        self._check(float(np.max([np.abs(side).max(initial=0) for side in (p, q)])), epochs)

        prior = _prior(p, counts, data.n_items, mean, unit, train[epochs - 1] / unit)
        config = self.model_copy(update={"factors": factors, "epochs": epochs})
        return MF(config, in_rating_units(p, mean, unit), q, prior, np.array(train), np.array(validation))

    def _start(
        self, counts: Ints, factors: int, constant: int, penalty: float | None, rng: np.random.Generator
    ) -> Factors:
        """Factors are drawn with deviation `1 / factors`. A row without ratings stays at 0."""
        used = OFFSET_COLUMNS + factors
        vectors, rates = aligned_zeros(len(counts), used), aligned_zeros(1, used)
        vectors[:, OFFSET_COLUMNS:used] = rng.standard_normal((len(counts), factors), np.float32) / factors
        vectors[counts == 0] = 0
        rates[0, :used] = self.learning_rate
        vectors[:, constant], rates[0, constant] = 1, 0
        return Factors(vectors, rates, float(self.regularization if penalty is None else penalty))

    def _epochs_for(self, distance: float) -> int:
        return round(min(max(distance / self.learning_rate, 3), MAX_EPOCHS / 10))

    def _check(self, size: float, epoch: int) -> None:
        """No sound fit has errors or factors many times the scale."""
        if not size < 25 * _UNITS_PER_SCALE:
            raise FitError(
                f"mf diverged in epoch {epoch}; lower its learning_rate from {self.learning_rate:g}"
            )


def _affordable_factors(data: Dataset, memory: int) -> int:
    # A fit holds up to three float32 copies of the vectors.
    lanes = memory // (3 * 4 * LANES * max(data.n_users + data.n_items, 1))
    return min(max(lanes, 1) * LANES, _USUAL_WIDTH) - OFFSET_COLUMNS


def _copy(vectors: Floats) -> Floats:
    copy = aligned_zeros(*vectors.shape)
    copy[:] = vectors
    return copy


def _prior(users: Floats, counts: Ints, n_items: int, mean: float, unit: float, error: float) -> UserPrior:
    """One prior for all, around the average user."""
    centre = aligned_zeros(1, users.shape[1])
    if counts.any():
        centre[0] = users.mean(axis=0, where=counts[:, None] > 0, dtype=np.float64)
    centre[0, ITEM_OFFSET] = 1
    precision = precision_of(users - centre, counts)
    # A training error understates the noise, and is 0 where a few ratings are learnt by heart.
    trust = np.array([1 / (error**2 + 0.1)], np.float32)
    nothing = np.zeros_like(centre)
    return UserPrior(mean, unit, precision, centre, nothing[:0], nothing, trust, np.ones(n_items, np.float32))
