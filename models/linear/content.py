"""The kind that scores items by their content: each user's choices, regressed on the items' terms."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from models.base import RANKING, Config, Model, Run, Tune
from models.content.vectors import Content
from models.data.dataset import Dataset
from models.data.interest import interest
from models.data.profiles import Profiles
from models.data.recent import recent_weights
from models.kernels.arrays import Bools, Floats, Ints, Sparse, offsets
from models.kernels.products import row_products, sparse_product, weighted_sums
from models.linear.inverse import BLOCK, regularised_inverse
from models.neighbors.item_weights import Recent

# The regression is exact among this many of the commonest terms. A rarer one is taken to stand alone.
_JOINT_TERMS = 2_048
# More items than this tell little more about which terms go together.
_MOST_ITEMS = 100_000
# Keeping more of a term's row of the inverse costs time and gains nothing.
_KEPT = 16


class ContentConfig(Config):
    """A user's weights on terms are `x T (T'T + diag(lam))^-1`, and an item scores its vector times them.

    x holds the user's interests, T the TF-IDF vectors of the items that have feedback, and
    `lam_j = regularization + dropout * (T'T)_jj`.
    """

    tasks = RANKING
    reads_content = True
    view_parameters = frozenset({"recent", "regressed", "length_bonus"})
    kind: Literal["content"] = "content"
    regularization: Annotated[float, Field(ge=0.01, le=1e9), Tune(0.3, 30)] = 1.5
    """The ridge penalty that all terms share."""
    dropout: Annotated[float, Field(ge=0, le=100), Tune(0, 1, log=False)] = 0.05
    """The penalty that grows with how common a term is."""
    length_bonus: Annotated[float, Field(ge=0, le=0.5), Tune(0, 0.3, log=False)] = 0.125
    """An item with n terms counts `n ** length_bonus`, since unit vectors favour the barely described."""
    regressed: bool = True
    """If false, a user's weights are `x T`: an item then scores its summed cosines with the user's items."""
    recent: Recent = None

    def fit(self, data: Dataset, run: Run) -> "ContentRidge":
        content = Content.fit(data.metadata, data.n_items)
        chosen = data.item_counts > 0
        chosen[data.guests.items] = True
        return ContentRidge(self, content, self._inverse(content, np.flatnonzero(chosen), run), chosen)

    def _inverse(self, content: Content, items: Ints, run: Run) -> Sparse:
        """Terms by terms, with the largest entries of each row."""
        vectors = content.vectors.to_scipy(content.n_terms)[items]
        squares = np.bincount(vectors.indices, vectors.data**2, content.n_terms)
        penalties = self.regularization + self.dropout * squares
        counts = np.bincount(vectors.indices, minlength=content.n_terms)
        joint = np.argsort(-counts, kind="stable")[: min(_JOINT_TERMS, np.count_nonzero(counts > 1))]
        kept = max(min(_KEPT, len(joint)), 1)
        lengths = np.ones(content.n_terms, np.int64)
        lengths[joint] = kept
        indptr = offsets(lengths)
        terms = np.repeat(np.arange(content.n_terms), lengths)
        values = np.repeat(1 / (squares + penalties), lengths)
        if len(joint):
            # With `Z = T lam^-1/2`, the inverse is `lam^-1/2 (I + Z'Z)^-1 lam^-1/2`.
            step, scales = -(-len(items) // _MOST_ITEMS), penalties[joint] ** -0.5
            z = vectors[::step][:, joint].multiply(scales * step**0.5)
            inverse = regularised_inverse(Sparse.from_scipy(z.T), z.shape[0], _JOINT_TERMS, run.threads)
            whole = np.vstack([inverse.block(start) for start in range(0, len(joint), BLOCK)])
            np.fill_diagonal(whole, inverse.diagonal)
            whole *= np.outer(scales, scales)
            largest = np.argpartition(np.abs(whole), -kept)[:, -kept:]
            entries = indptr[joint, None] + np.arange(kept)
            terms[entries], values[entries] = joint[largest], np.take_along_axis(whole, largest, axis=1)
        return Sparse.of(indptr, terms, values)


@dataclass(frozen=True)
class ContentRidge(Model[Sparse]):
    """A user's encoding is their weights on terms. It is worked out from the history, changed or not."""

    config: ContentConfig
    content: Content
    inverse: Sparse
    chosen: Bools  # by item: whether it had any feedback

    def encode(self, users: Profiles) -> Sparse:
        values, n_terms = interest(users), self.content.n_terms
        if self.config.recent:
            values *= recent_weights(users, self.config.recent)
        sums = sparse_product(users.matrix(values), self.content.vectors, n_terms)
        return sparse_product(sums, self.inverse, n_terms) if self.config.regressed else sums

    def score(self, users: Sparse, items: Ints | None = None) -> Floats:
        content = self.content
        # Going by term is quicker for each entry, but passes over all the items.
        if items is not None and 4 * len(items) < content.n_items:
            scores = row_products(users, content.vectors, content.n_terms, items)
            scores *= self._bonuses[items]
            return scores
        scores = weighted_sums(users, content.postings, content.n_items)
        scores *= self._bonuses
        return scores if items is None else scores.take(items, axis=1)

    def score_content(self, users: Sparse, vectors: Sparse) -> Floats:
        return row_products(users, vectors, self.content.n_terms) * self._bonuses_of(vectors)

    def item_evidence(self) -> tuple[Bools, Bools]:
        return self.chosen, np.diff(self.content.vectors.indptr) > 0

    @cached_property
    def _bonuses(self) -> Floats:
        return self._bonuses_of(self.content.vectors)

    def _bonuses_of(self, vectors: Sparse) -> Floats:
        return np.diff(vectors.indptr).astype(np.float32) ** self.config.length_bonus
