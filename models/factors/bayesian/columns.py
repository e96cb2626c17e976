"""The features on which `bayesian_mf` regresses each user's and each item's vector."""

from typing import NamedTuple, Self

import numpy as np

from models.data.dataset import Dataset
from models.data.features import label_columns, period_columns
from models.data.interest import rated_or_wanted
from models.factors.bayesian.embedding import COUNT_POWER, count_scales, embed
from models.factors.fold_in import HISTORY_POWER
from models.kernels.arrays import Bools, Floats, Ints, Sparse, owners

# The first few directions of who-met-what say far more about taste than the rest, so each range is a group.
_RANGES = (4, 16)
_GRAPH_COLUMNS = 16


class Columns(NamedTuple):
    """Rows by features. Over the rated rows, each group is centred and has a total variance of 1.

    Column 0 is 1, column 1 comes from `log(1 + count)`, and the embedding of the row's history follows.
    """

    values: Floats
    groups: Ints  # by column
    centres: Floats  # by column: `values = (raw - centres) * scales`
    scales: Floats

    @classmethod
    def of(cls, groups: list[Floats | Bools], rated: Bools) -> Self:
        groups = [np.ones((len(rated), 1), np.float32), *(group for group in groups if group.shape[1])]
        values = np.concatenate(groups, axis=1, dtype=np.float32)
        numbers = np.repeat(np.arange(len(groups)), [group.shape[1] for group in groups])
        shares = (rated / max(rated.sum(), 1)).astype(np.float32)
        centres = shares @ values
        centres[0] = 0
        values -= centres
        variances = np.bincount(numbers, np.einsum("r,rc,rc->c", shares, values, values))[numbers]
        sizes = np.bincount(numbers, centres**2)[numbers]
        # A group that varies by rounding alone is switched off rather than blown up.
        scales = (np.where(variances > 1e-6 * sizes, variances, np.inf) ** -0.5).astype(np.float32)
        scales[0] = 1
        values *= scales
        return cls(values, numbers, centres, scales)


class Features(NamedTuple):
    users: Columns
    items: Columns
    projection: (
        Floats  # items by directions: a history's embedding is their sum over `count ** HISTORY_POWER`
    )


def build_features(data: Dataset, size: int, rng: np.random.Generator, threads: int) -> Features:
    """Up to `size` columns for the history, as many for labels, and a few for times and graphs."""
    profiles, known = rated_or_wanted(data.profiles), data.metadata
    by_user, by_item = data.ratings, data.ratings_by_item
    rated_users, rated_items = np.diff(by_user.indptr) > 0, np.diff(by_item.indptr) > 0
    if len(profiles.items) > len(by_user.indices):
        # What a user viewed or bought tells of their taste as much as what they chose to rate.
        by_user = profiles.matrix(profiles.strengths)
        by_item = by_user.transposed(data.n_items)

    histories, projection, strengths = embed(by_user, by_item, max(size, 1), rng, threads)
    histories, projection, strengths = histories[:, :size], projection[:, :size], strengths[:size]
    users = _history_groups(by_user, histories)
    items = _history_groups(by_item, projection * strengths)
    projection *= count_scales(by_item, COUNT_POWER)[:, None]

    if size:
        users += label_columns({}, known.user_attributes, rated_users, size)
        items += label_columns(known.item_categories, known.item_attributes, rated_items, size)
        users += _graph_groups(known.trust, data.ratings, data.mean_rating, rng, threads)
        items += _graph_groups(known.links, data.ratings_by_item, data.mean_rating, rng, threads)
    if size and data.dated:
        users.append(period_columns(owners(profiles.indptr), profiles.times, data.n_users))
        items.append(period_columns(profiles.items, profiles.times, data.n_items))
    return Features(Columns.of(users, rated_users), Columns.of(items, rated_items), projection)


def _history_groups(contacts: Sparse, embedding: Floats) -> list[Floats | Bools]:
    embedding *= count_scales(contacts, HISTORY_POWER - COUNT_POWER)[:, None]
    return [np.log1p(np.diff(contacts.indptr))[:, None], *np.split(embedding, _RANGES, axis=1)]


def _graph_groups(
    graph: Sparse | None, ratings: Sparse, mean: float, rng: np.random.Generator, threads: int
) -> list[Floats]:
    """Each row's circle in the graph, its numbers of links, and how high its neighbours' ratings are."""
    if graph is None:
        return []
    counts = np.diff(ratings.indptr)
    edges = (graph.to_scipy(len(counts)).copy() > 0).astype(np.float32)
    either = edges + edges.T
    both_ways = Sparse.from_scipy(either)
    levels = np.bincount(owners(ratings.indptr), ratings.values - mean, len(counts)) / (counts + 5)
    levels /= np.abs(levels).max(initial=0) or 1
    return [
        embed(both_ways, both_ways, _GRAPH_COLUMNS, rng, threads).rows,
        np.log1p(np.column_stack([edges.sum(axis=0), edges.sum(axis=1)])),
        (either @ levels / (either.sum(axis=1) + 1))[:, None],
    ]
