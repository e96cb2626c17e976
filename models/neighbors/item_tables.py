"""Building an item model's two tables from the parts that its parameters name."""

from collections.abc import Callable
from functools import cached_property
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from models.base import Config, FitError, Run, Tune, ignore_progress
from models.content import Content
from models.data.dataset import Dataset
from models.data.interest import interests
from models.data.profiles import Profiles
from models.kernels.arrays import Floats, Sparse, owners
from models.neighbors import centrality
from models.neighbors.centering import Baseline, Centering, centered
from models.neighbors.item_weights import Recent, weights_per_item
from models.neighbors.learned import learn_weights
from models.neighbors.nearest import nearest
from models.neighbors.similarity import Index, Measure

# More neighbours than this no longer improve a prediction.
_MOST_KEPT = 300
# A list needs only the head of each row, and every stored weight costs each request time.
_MOST_FOR_LISTS = 100
# An index and a value, held twice while the blocks are joined.
_BYTES_PER_WEIGHT = 16


class ItemKnnParameters(Config):
    similarity: Literal["cosine", "pearson", "jaccard", "sis", "content", "learned"] = "cosine"
    """`content` compares titles, descriptions, categories and attributes; `learned` fits the weights."""
    neighbors: Annotated[int, Field(ge=0, le=10**9), Tune(5, 100)] = 25
    """How many of the user's items make a prediction. 0 means all."""
    kept: Annotated[int | None, Field(ge=1, le=10**9)] = None
    """How many neighbours are stored per item."""
    shrinkage: Annotated[float, Field(ge=0)] = 0.0
    """Multiplies a similarity by `n / (n + shrinkage)`, n being the number of shared users."""
    centering: Centering = "bias"
    """The baseline b."""
    aggregate: Literal["weighted", "mean"] = "weighted"
    """`mean` counts every chosen neighbour alike."""
    damping: Annotated[float, Field(ge=0), Tune(0.01, 2)] = 0.2
    """Keeps a few weak neighbours from moving a prediction far. 0 gives the textbook formula."""
    regularization: Annotated[float, Field(gt=0), Tune(10, 1000)] = 200.0
    """The ridge penalty of `learned` weights."""
    user_weight: Literal["none", "trust"] = "none"
    """`trust` weighs users by their `reputation`, or else by PageRank over the trust rows."""
    item_weight: Literal["none", "pagerank", "hits", "importance"] = "none"
    """Makes lists favour items with a high PageRank or HITS score over the links, or a high `importance`.

    Without links, the two scores are taken over the similarities.
    """
    importance_power: Annotated[float, Field(ge=0, le=4)] = 0.25
    """A ranking score is multiplied by the item's weight to this power."""
    activity_discount: Annotated[float, Field(ge=0, le=2), Tune(0, 1.5, log=False)] = 1.0
    """For lists, a user with n items counts `n ** -activity_discount` in a similarity."""
    popularity_power: Annotated[float | None, Field(ge=-1, le=1), Tune(-0.1, 0.4, log=False)] = None
    """For lists, a similarity is multiplied by the item's popularity to this power."""
    normalize: bool = True
    """For lists, each of the user's items has one vote, which its neighbours share by similarity."""
    recent: Recent = None


class ItemTables:
    """Ratings are predicted from how alike items are rated, and lists come from who chose them."""

    def __init__(self, config: ItemKnnParameters, data: Dataset, run: Run) -> None:
        self.config, self.data, self.run = config, data, run
        self.kept = _kept(config, data, run)
        trust = centrality.reputation(data) if config.user_weight == "trust" else None
        self.user_weights = np.ones(data.n_users, np.float32) if trust is None else trust
        self.baseline = Baseline.fit(data, run, config.centering, trust)

    @cached_property
    def popularity_power(self) -> float:
        """With n users an item, a cosine is noise to about `1 / sqrt(n)`, and popularity the better guide."""
        if self.config.popularity_power is not None:
            return self.config.popularity_power
        counts, users = self.data.item_counts, self.data.profiles
        if not self.user_weights.all():
            counts = np.bincount(users.items[self.user_weights[owners(users.indptr)] > 0])
        return round(0.35 / float(np.median(counts[counts > 0])) ** 0.5, 3) if counts.any() else 0.0

    def rating(self) -> Sparse:
        """Row i holds the items that predict i, closest first."""
        data, similarity = self.data, self.config.similarity
        if not len(data.ratings.values):
            return data.ratings_by_item
        if similarity == "content":
            return self._by_content
        levels, offsets = self.baseline.bias.item_levels, self.baseline.offsets(data.rated)
        by_user, by_item = (
            centered(data.ratings, offsets, levels),
            centered(data.ratings_by_item, levels, offsets),
        )
        measure: Measure = "cosine" if similarity == "learned" else similarity
        index = Index.of(by_user, data.n_items, measure, self.config.shrinkage, self.user_weights)
        table = nearest(by_item, index, self.kept, self.run.threads, progress=self._half(0))
        return (
            self._learned(by_item, table, min(self.config.neighbors or self.kept, self.kept))
            if similarity == "learned"
            else table
        )

    def ranking(self) -> tuple[Sparse, Floats]:
        """Row j holds the items that j leads to; and what each row is multiplied by."""
        config, n_items = self.config, self.data.n_items
        table = self._by_content if config.similarity == "content" else self._by_interest()
        shares: Floats = np.ones(n_items, np.float32)
        if config.normalize and config.similarity != "learned":
            shares = vote_shares(table)
        if config.item_weight != "none":
            boosts = self._item_weights(table) ** config.importance_power
            # Only the ratios matter, and a huge importance must not overflow.
            boosts /= boosts.max(initial=1.0)
            table = Sparse.of(table.indptr, table.indices, table.values * boosts[table.indices])
        return table, shares

    def _by_interest(self) -> Sparse:
        config, n_items = self.config, self.data.n_items
        # Interest has next to no variance, so there is nothing to correlate.
        measure: Measure = config.similarity if config.similarity in ("jaccard", "sis") else "cosine"
        table = related_items(
            self.data.profiles,
            n_items,
            min(self.kept, _MOST_FOR_LISTS),
            self.run.threads,
            measure=measure,
            shrinkage=config.shrinkage,
            user_weights=self.user_weights,
            activity_discount=config.activity_discount,
            popularity_power=self.popularity_power,
            progress=self._half(1),
        )
        if config.similarity != "learned":
            return table
        by_item = interests(self.data.profiles).transposed(n_items)
        return self._learned(by_item, table).transposed(n_items)

    @cached_property
    def _by_content(self) -> Sparse:
        content = Content.fit(self.data.metadata, self.data.n_items)
        index = Index.of(content.postings, self.data.n_items, "cosine")
        return nearest(content.vectors, index, self.kept, self.run.threads, progress=self.run.progress)

    def _learned(self, by_item: Sparse, table: Sparse, neighbors: int = 0) -> Sparse:
        # In units of the mean square, so that one penalty suits any scale.
        weights = self.user_weights[by_item.indices]
        unit = float(np.average(np.square(by_item.values), weights=weights)) if weights.any() else 0.0
        penalty = self.config.regularization * (unit or 1.0)
        return learn_weights(by_item, table, self.user_weights, penalty, self.run.threads, neighbors)

    def _item_weights(self, similarities: Sparse) -> Floats:
        if self.config.item_weight == "importance":
            return centrality.importance(self.data).astype(np.float64)
        links = self.data.metadata.links
        graph = links if links is not None and len(links.indices) else similarities
        return (
            centrality.pagerank(graph)
            if self.config.item_weight == "pagerank"
            else centrality.authority(graph)
        )

    def _half(self, which: int) -> Callable[[float], None]:
        return lambda share: self.run.progress((which + share) / 2)


def _kept(config: ItemKnnParameters, data: Dataset, run: Run) -> int:
    rows = max(1, data.n_items if config.similarity == "content" else int(np.count_nonzero(data.item_counts)))
    affordable = max(1, run.memory // (rows * _BYTES_PER_WEIGHT))
    if config.kept is None:
        return min(affordable, weights_per_item(rows, _MOST_KEPT))
    if min(config.kept, rows) > affordable:
        raise FitError(
            f"item_knn has memory for {affordable} neighbours for each of {rows} items: lower `kept`"
        )
    return config.kept


def related_items(
    users: Profiles,
    n_items: int,
    keep: int,
    threads: int,
    *,
    measure: Measure = "cosine",
    shrinkage: float = 0.0,
    user_weights: Floats | None = None,
    activity_discount: float = 1.0,
    popularity_power: float = 0.075,
    progress: Callable[[float], None] = ignore_progress,
) -> Sparse:
    """Items by items: row j holds the `keep` items that j's users most show interest in too, closest first.

    With the defaults and `vote_shares` this is close to the random walk RP3beta (Paudel et al., 2016).
    """
    by_user = interests(users)
    counts = np.diff(by_user.indptr)
    weights = np.ones(users.size) if user_weights is None else user_weights
    discounts = np.maximum(counts, 1.0) ** -activity_discount
    # Overlaps keep their scale, which shrinkage and sis read as counts.
    mass = counts @ (weights * discounts)
    index = Index.of(
        by_user, n_items, measure, shrinkage, weights * discounts * (counts @ weights) / (mass or 1)
    )
    popularity = index.sizes ** (2.0 if measure == "cosine" else 1.0)
    popularity_weights = np.power(
        popularity, popularity_power, out=np.zeros_like(popularity), where=popularity > 0
    )
    popularity_weights /= popularity_weights.max(initial=0) or 1
    return nearest(by_user.transposed(n_items), index, keep, threads, popularity_weights, progress)


def vote_shares(table: Sparse) -> Floats:
    """One over the sum of each row, 0 for an empty one."""
    sums = np.bincount(owners(table.indptr), table.values, len(table.indptr) - 1)
    return np.divide(1, sums, out=np.zeros(len(sums)), where=sums > 1e-30).astype(np.float32)
