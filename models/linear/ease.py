"""EASE: every item regressed on all the others, in closed form."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from models.base import RANKING, Config, Run, Tune
from models.data.dataset import Dataset
from models.data.interest import interests
from models.kernels.arrays import Floats, Ints, Sparse, offsets, owners
from models.kernels.parallel import map_in_threads
from models.linear.inverse import BLOCK, regularised_inverse
from models.neighbors.item_tables import related_items
from models.neighbors.item_weights import ItemWeights, Recent, weights_per_item

# Inverting is cubic. This many steps an entry keep it near the time of the other members.
_STEPS_PER_ENTRY = 2_000_000
# With few users the cost is entries times items instead, in slower steps.
_SPARSE_STEPS = 2 * 10**10
_TAIL_NEIGHBORS = 50
# A list costs the length of the history times the weights kept, and a long history needs fewer of each item.
_PRODUCTS_PER_LIST = 15_000


class EaseConfig(Config):
    """`B_ij = -P_ij / P_jj` with `P = (X'X + diag(lam))^-1` and a zero diagonal (Steck, 2019).

    X holds each entry's interest, and `lam_j = regularization + dropout * (X'X)_jj` (Steck, 2020).
    """

    tasks = RANKING
    view_parameters = frozenset({"recent"})
    kind: Literal["ease"] = "ease"
    regularization: Annotated[float | None, Field(ge=1e-3, le=1e9), Tune(5, 2000)] = None
    """The ridge penalty that all items share."""
    dropout: Annotated[float, Field(ge=0, le=100), Tune(0, 3, log=False)] = 1.0
    """The penalty that grows with an item's popularity."""
    activity_discount: Annotated[float, Field(ge=0, le=2), Tune(0, 1, log=False)] = 0.4
    """A user with n items counts `n ** -activity_discount`."""
    items: Annotated[int | None, Field(ge=1, le=10**9)] = None
    """How many of the most chosen items the regression covers at most. Neighbours cover the rest."""
    kept: Annotated[int | None, Field(ge=1, le=10_000)] = None
    """How many of an item's largest weights are stored. A request's cost grows with it."""
    recent: Recent = None

    def fit(self, data: Dataset, run: Run) -> ItemWeights:
        rows = interests(data.profiles)
        counts = np.bincount(rows.indices, minlength=data.n_items)
        chosen, lengths = int(np.count_nonzero(counts)), np.diff(rows.indptr)
        lengths = lengths[lengths > 0]
        # The largest matrix to invert takes a quarter of the memory.
        side = max(1, int(min(np.sqrt(run.memory / 16), np.cbrt(_STEPS_PER_ENTRY * len(rows.indices)))))
        affordable = side if len(lengths) > side else max(side, _SPARSE_STEPS // max(len(rows.indices), 1))
        wanted = np.clip(_PRODUCTS_PER_LIST * len(lengths) // max(len(rows.indices), 1), 100, 300)
        config = self.model_copy(
            update={
                # Chance overlaps, which the penalty has to outweigh, grow with the root of the entries.
                "regularization": self.regularization or round(1 + 0.2 * len(rows.indices) ** 0.5, 1),
                "items": min(self.items or affordable, affordable, max(data.n_items, 1)),
                "kept": self.kept or weights_per_item(chosen, int(wanted)),
            }
        )
        head = np.sort(np.argsort(-counts, kind="stable")[: min(chosen, config.items or 0)]).astype(np.int32)
        weights = config._regress(rows, head, data.n_items, side, run)
        if len(head) < chosen:
            weights = _with_tail(weights, head, data, min(_TAIL_NEIGHBORS, config.kept or 1), run)
        return ItemWeights(config, weights)

    def _regress(self, rows: Sparse, head: Ints, n_items: int, side: int, run: Run) -> Sparse:
        """With `Z = X lam^-1/2` and `Q = (I + Z'Z)^-1`, `B_ij = -Q_ij sqrt(lam_j / lam_i) / Q_jj`."""
        if not len(head):
            return Sparse.of(np.zeros(n_items + 1, np.int64), head, np.empty(0))
        lengths = np.diff(rows.indptr)
        lengths = lengths[lengths > 0]
        discounts = (lengths / lengths.mean()) ** (-self.activity_discount / 2)
        x = Sparse.of(
            offsets(lengths), rows.indices, rows.values * np.repeat(discounts.astype(np.float32), lengths)
        )
        z = x.to_scipy(n_items).tocsc()[:, head].T
        roots = np.sqrt(self.regularization + self.dropout * z.power(2).sum(axis=1)).astype(np.float32)
        z.data /= np.repeat(roots, np.diff(z.indptr))
        inverse = regularised_inverse(Sparse.from_scipy(z), len(lengths), side, run.threads)
        run.progress(0.7)
        target_scales = -roots / inverse.diagonal

        def largest(start: int) -> tuple[Ints, Ints, Floats]:
            block = inverse.block(start)
            block *= target_scales
            np.fill_diagonal(block[:, start:], 0)
            dropped = max(len(head) - (self.kept or 1), 0)
            targets = np.sort(np.argpartition(np.abs(block), dropped)[:, dropped:])
            weights = np.take_along_axis(block, targets, axis=1) / roots[start : start + BLOCK, None]
            return np.count_nonzero(weights, axis=1), head[targets[weights != 0]], weights[weights != 0]

        parts = map_in_threads(largest, range(0, len(head), BLOCK), run.threads)
        kept, targets, weights = (np.concatenate(column) for column in zip(*parts, strict=True))
        counts = np.zeros(n_items, np.int64)
        counts[head] = kept
        return Sparse.of(offsets(counts), targets, weights)


def _with_tail(weights: Sparse, head: Ints, data: Dataset, keep: int, run: Run) -> Sparse:
    """Add neighbours for the pairs outside the regression, scaled to match it on the pairs inside."""
    related = related_items(data.profiles, data.n_items, keep, run.threads)
    in_head = np.isin(np.arange(data.n_items), head)
    inside = in_head[owners(related.indptr)] & in_head[related.indices]

    def part(entries: Any) -> Any:
        matrix = related._replace(values=related.values * entries).to_scipy(data.n_items).copy()
        matrix.eliminate_zeros()
        return matrix

    regressed, shared = weights.to_scipy(data.n_items), part(inside)
    fit, size = regressed.multiply(shared).sum(), shared.power(2).sum()
    return Sparse.from_scipy(regressed + (fit / size if fit > 0 else 1.0) * part(~inside))
