"""Matrix factorisation of who chose what, every unchosen item counting as a weak no."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from models.base import RANKING, Config, FitError, Run, Tune
from models.data.dataset import Dataset
from models.data.interest import interests
from models.data.profiles import Profiles
from models.factors.implicit_als_kernels import Loss, improve_rows
from models.factors.vectors import VectorModel
from models.kernels.arrays import Floats, Sparse, frozen
from models.kernels.parallel import in_chunks, map_in_threads
from models.kernels.simd import aligned_zeros

# Each epoch starts from the last one's vectors and needs few steps; a fold-in starts from nothing.
_STEPS, _FOLD_IN_STEPS = 2, 6
_TURNED_AT_ONCE = 4096


@dataclass(frozen=True)
class ImplicitAls(VectorModel):
    loss: Loss
    spectrum: Floats  # the diagonal of the item vectors' Gram matrix, which is all of it

    def fold_in(self, users: Profiles) -> Floats:
        vectors = np.zeros((users.size, len(self.spectrum)), np.float32)
        rows = interests(users)
        improve_rows(
            0, users.size, rows, self.item_vectors, self.spectrum, self.loss, _FOLD_IN_STEPS, vectors
        )
        return vectors


class ImplicitAlsConfig(Config):
    """Minimises `sum c_ui (t_ui - x_u . y_i)^2` over all pairs (Hu, Koren and Volinsky, 2008).

    The ridge penalty of a vector grows with its row's total confidence (Rendle et al., 2022).
    """

    tasks = RANKING
    kind: Literal["implicit_als"] = "implicit_als"
    factors: Annotated[int | None, Field(ge=1, le=1024), Tune(16, 256)] = None
    """The length of each vector."""
    confidence: Annotated[float | None, Field(ge=0, le=1e4), Tune(0.5, 100)] = None
    """How much more than 1 a chosen item counts."""
    regularization: Annotated[float | None, Field(ge=1e-3, le=1e9), Tune(1, 300)] = None
    """The ridge penalty."""
    epochs: Annotated[int, Field(ge=1, le=1000)] = 6
    """How many times each side is solved."""

    def fit(self, data: Dataset, run: Run) -> ImplicitAls:
        by_user = interests(data.profiles)
        by_item = by_user.transposed(data.n_items)
        factors, loss = self._choose(by_user, by_item, run.memory)
        users, items = aligned_zeros(data.n_users, factors), aligned_zeros(data.n_items, factors)
        chosen = np.flatnonzero(np.diff(by_item.indptr))
        items[chosen, :factors] = np.random.default_rng(run.seed).standard_normal(
            (len(chosen), factors), np.float32
        )
        items *= 0.1

        def solve(rows: Sparse, vectors: Floats, others: Floats) -> Floats:
            spectrum = _turn(others, vectors, run.threads)
            system = rows, frozen(others.view()), spectrum, loss
            in_chunks(improve_rows, len(vectors), run.threads, *system, _STEPS, vectors)
            return spectrum

        for epoch in range(self.epochs):
            solve(by_user, users, items)
            solve(by_item, items, users)
            run.progress((epoch + 1) / (self.epochs + 1))
        spectrum = solve(by_user, users, items)
        config = self.model_copy(update={"factors": factors, **loss._asdict()})
        return ImplicitAls(config, users, items, loss, spectrum)

    def _choose(self, by_user: Sparse, by_item: Sparse, memory: int) -> tuple[int, Loss]:
        # The length of the row, and of the column, that a typical entry stands in.
        entries = max(len(by_user.indices), 1)
        share = float(np.minimum(by_user.values, 1).mean()) if len(by_user.values) else 1.0
        row, column = (
            max(share * (np.diff(side.indptr) ** 2).sum() / entries, 1.0) for side in (by_user, by_item)
        )
        # The emptier the table is around its entries, the less an empty cell means no.
        density = row * column / (share * entries)
        confidence = min(0.4 / density, 50.0) if self.confidence is None else self.confidence
        # The penalty cuts off singular values, and those of pure chance reach sqrt(row) + sqrt(column).
        regularization = (row**0.5 + column**0.5) * ((1 + confidence) / 3) ** 0.6
        # A request reads every item's vector, so a big catalogue gets short ones.
        vectors = len(by_user.indptr) + len(by_item.indptr)
        factors = self.factors or (64 if len(by_item.indptr) <= 250_000 and 1024 * vectors <= memory else 32)
        if 4 * factors * vectors > memory:
            raise FitError(f"implicit_als with {factors} factors does not fit in memory; give it fewer")
        return factors, Loss(
            round(float(confidence), 2), self.regularization or round(float(regularization), 2)
        )


def _turn(fixed: Floats, moving: Floats, threads: int) -> Floats:
    """Rotate both sides, which changes no score, until the fixed one's Gram matrix is diagonal."""

    def blocks(*sides: Floats) -> list[Floats]:
        return [
            side[at : at + _TURNED_AT_ONCE] for side in sides for at in range(0, len(side), _TURNED_AT_ONCE)
        ]

    grams = map_in_threads(lambda block: block.T @ block, blocks(fixed), threads)
    gram = sum(grams, np.zeros((fixed.shape[1],) * 2, np.float32))
    spectrum, axes = map_in_threads(np.linalg.eigh, [gram], threads)[0]
    map_in_threads(lambda block: np.copyto(block, block @ axes), blocks(fixed, moving), threads)
    return frozen(np.asarray(spectrum.clip(0), np.float32))
