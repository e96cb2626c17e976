"""Matrix factorisation by Gibbs sampling, which sets its own regularisation."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from models.base import BOTH_TASKS, Config, Run, Tune
from models.base import Side as SideName
from models.data.dataset import Dataset
from models.data.interest import rated_or_wanted, wanted
from models.data.profiles import Profiles
from models.factors.bayesian.columns import build_features
from models.factors.bayesian.gibbs import Side
from models.factors.bayesian.posterior import Posterior, sample
from models.factors.bayesian.sizes import Sizes, choose_sizes
from models.factors.fold_in import RatingFactors, UserPrior, in_rating_units, precision_of
from models.factors.vectors import ITEM_OFFSET, OFFSET_COLUMNS, USER_OFFSET
from models.kernels.arrays import Bools, Floats, Ints, Sparse, frozen
from models.kernels.parallel import in_chunks, kernel, serial_blas

# Users differ much in how erratic their ratings are, and items little. The priors are worth so many ratings.
_USER_STEADINESS, _ITEM_STEADINESS = 10.0, 30.0
# The prior of a user's vector weighs about as much as this many ratings.
_PRIOR_RATINGS = 10


@dataclass(frozen=True)
class BayesianMF(RatingFactors):
    config: "BayesianMFConfig"
    rated_users: Bools
    rated_items: Bools
    # What folding a trained user in misses of their vector: attributes, trust, doubt about rare items.
    # With it, one more rating moves a list by that rating alone.
    corrections: Floats
    trained_counts: Ints  # the lengths of the trained histories
    # Rating an item at all hints at a taste for its kind. That sharpens predictions, but in a list it would
    # let a low rating draw in more of the same, so these vectors are without the hint from low ratings.
    list_vectors: Floats

    def fold_in(self, users: Profiles, for_lists: bool = False) -> Floats:
        users = rated_or_wanted(users)
        met = wanted(users) if for_lists else users
        if len(met.items) < len(users.items):
            users = self._cap_low_ratings(users, met)
        vectors = self.fold_in_having_met(users, met)
        _correct(vectors, met.indptr, users.row, self.corrections, self.trained_counts)
        return vectors

    def _cap_low_ratings(self, users: Profiles, others: Profiles) -> Profiles:
        """Two stars where the other entries lead one to expect one star would lift the items like it."""
        low = np.flatnonzero(users.strengths == 0)
        vectors, values = self.fold_in_having_met(others, others), users.values.copy()
        expected = self.products(vectors, users.indptr.searchsorted(low, "right") - 1, users.items[low])
        values[low] = np.minimum(values[low], expected)
        return users._replace(values=frozen(values))

    def score_profiles(self, users: Profiles) -> Floats:
        if users.changed.all():
            return self.score(self.fold_in(users, for_lists=True))
        vectors = self.list_vectors.take(users.row, axis=0)
        if users.changed.any():
            vectors[users.changed] = self.fold_in(users.take(np.flatnonzero(users.changed)), for_lists=True)
        return self.score(vectors)

    def similar(self, side: SideName, row: int) -> Floats:
        # A row without ratings has a vector too, but only the one expected of any row like it.
        rated = self.rated_users if side == "users" else self.rated_items
        return super().similar(side, row) * (rated & rated[row])  # type: ignore[no-any-return]


class BayesianMFConfig(Config):
    """The posterior mean of `b_u + b_i + p_u . q_i`, with a noise level per user and per item.

    Each vector's prior comes from who chose what, and from times, categories, attributes, trust and links.
    """

    tasks = BOTH_TASKS
    kind: Literal["bayesian_mf"] = "bayesian_mf"
    rank: Annotated[int | None, Field(ge=1, le=254), Tune(6, 62)] = None
    """The length of `p_u` and `q_i` in each sample. `null` grows with the ratings, from 14 to 62."""
    sweeps: Annotated[int | None, Field(ge=1, le=10_000)] = None
    """Samples to draw. More take longer and do not overfit. `null` is 100, or down to 50 for large data."""
    features: Annotated[int | None, Field(ge=0, le=1024), Tune(16, 256)] = None
    """How many features the prior takes from who chose what, and as many from categories and attributes.

    0 uses the ratings alone. `null` is 16 to 128, by the number of ratings per user and item.
    """

    def fit(self, data: Dataset, run: Run) -> BayesianMF:
        sizes = choose_sizes(data, run.memory, self.rank, self.sweeps, self.features)
        with serial_blas():
            plain = _fit_vectors(self.model_copy(update=sizes._asdict()), sizes, data, run)
        corrections, list_vectors = plain.user_vectors.copy(), np.empty_like(plain.user_vectors)
        histories = rated_or_wanted(data.profiles)
        # The model gets read-only views of the two arrays, which are then filled.
        model = BayesianMF(
            **vars(plain),
            rated_users=np.diff(data.ratings.indptr) > 0,
            rated_items=np.diff(data.ratings_by_item.indptr) > 0,
            corrections=corrections.view(),
            trained_counts=np.diff(histories.indptr),
            list_vectors=list_vectors.view(),
        )

        def fold_in_trained(start: int, stop: int) -> None:
            users = histories.span(start, stop)
            corrections[start:stop] -= plain.fold_in(users)
            list_vectors[start:stop] = model.fold_in(users, for_lists=True)

        in_chunks(fold_in_trained, data.n_users, run.threads)
        return model


def _fit_vectors(config: Config, sizes: Sizes, data: Dataset, run: Run) -> RatingFactors:
    rng = np.random.default_rng(run.seed)
    mean, unit, size = data.mean_rating, _deviation(data), OFFSET_COLUMNS + sizes.rank
    features = build_features(data, sizes.features, rng, run.threads)
    by_user, by_item = (_standardised(rows, mean, unit) for rows in (data.ratings, data.ratings_by_item))
    users = Side(by_user, features.users, size, ITEM_OFFSET, _USER_STEADINESS, rng)
    items = Side(by_item, features.items, size, USER_OFFSET, _ITEM_STEADINESS, rng)
    posterior = sample(users, items, sizes, run.part(0.1, 1))
    prior = _user_prior(users, posterior, features.projection, mean, unit)
    return RatingFactors(config, in_rating_units(posterior.users, mean, unit), posterior.items, prior)


def _deviation(data: Dataset) -> float:
    values = data.ratings.values
    return (float(values.std(dtype=np.float64)) if len(values) else 0.0) or 1.0


def _standardised(ratings: Sparse, mean: float, unit: float) -> Sparse:
    return Sparse.of(ratings.indptr, ratings.indices, (ratings.values - mean) / unit)


def _user_prior(users: Side, posterior: Posterior, projection: Floats, mean: float, unit: float) -> UserPrior:
    """Regress the served vectors on the features, and keep the part that a history alone gives."""
    columns, rated = users.columns, users.counts > 0
    weights = users.prior.solve(columns.values.T @ (posterior.users * rated[:, None])).astype(np.float32)
    weights[:, ITEM_OFFSET] = np.arange(len(weights)) == 0
    precision = precision_of(posterior.users - columns.values @ weights, users.counts)
    history = slice(1, 2 + projection.shape[1])
    pulls = weights[history] * columns.scales[history, None]
    centre = weights[:1] - columns.centres[history] @ pulls
    noise = posterior.user_precisions, posterior.item_precisions
    return UserPrior(mean, unit, precision, centre, projection @ pulls[1:], pulls[:1], *noise)


@kernel
def _correct(vectors: Floats, indptr: Ints, rows: Ints, corrections: Floats, trained_counts: Ints) -> None:
    """Add the corrections, which fade as a history shrinks or grows away from the trained one."""
    for user in range(len(rows)):
        if rows[user] < 0:
            continue
        now, then = indptr[user + 1] - indptr[user], trained_counts[rows[user]]
        share = now / then if now < then else (then + _PRIOR_RATINGS) / (now + _PRIOR_RATINGS)
        for column in range(vectors.shape[1]):
            vectors[user, column] += share * corrections[rows[user], column]
