"""What the models share whose score is the dot product of a user's vector and an item's."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from models.base import Model, Side
from models.data.profiles import Profiles
from models.kernels.arrays import Floats, Ints, frozen
from models.kernels.dots import all_dots
from models.kernels.parallel import kernel, on_all_cores

# A model with offsets stores a user as [offset, 1, taste...] and an item as [1, offset, taste...].
USER_OFFSET, ITEM_OFFSET, OFFSET_COLUMNS = 0, 1, 2
# From this many users, copying the chosen items' vectors for BLAS costs less than it saves.
_BATCH = 4
# Reading this many numbers takes one core about a millisecond, and waking another a tenth of that.
_LONG_PASS = 2**23


@dataclass(frozen=True)
class VectorModel(Model[Floats]):
    """A user's encoding is their vector. A kind fits the vectors and says how to fold a history in."""

    # Leading columns that say nothing of taste, and so are left out of similarities.
    offset_columns: ClassVar[int] = 0

    user_vectors: Floats  # float32, users by columns
    item_vectors: Floats  # float32, items by columns

    @abstractmethod
    def fold_in(self, users: Profiles) -> Floats:
        """The float32 vectors of these histories, the items' vectors staying as they are."""

    def encode(self, users: Profiles) -> Floats:
        changed = np.count_nonzero(users.changed)
        if not changed:
            return self.user_vectors.take(users.row, axis=0)
        if changed == users.size:
            return self.fold_in(users)
        vectors = np.empty((users.size, self.item_vectors.shape[1]), np.float32)
        vectors[~users.changed] = self.user_vectors[users.row[~users.changed]]
        vectors[users.changed] = self.fold_in(users.take(np.flatnonzero(users.changed)))
        return vectors

    def score(self, users: Floats, items: Ints | None = None) -> Floats:
        if items is None and len(users) == 1 and self.item_vectors.size >= _LONG_PASS:
            vectors, scores = self.item_vectors, np.empty((1, len(self.item_vectors)), np.float32)
            on_all_cores(lambda part: np.dot(vectors[part], users[0], out=scores[0, part]), len(vectors))
            return scores
        if items is None:
            return all_dots(users, self.item_vectors)
        if len(users) >= _BATCH:
            return users @ self.item_vectors.take(items, axis=0).T
        who = np.arange(len(users), dtype=np.int32).repeat(len(items))
        chosen = items if len(users) == 1 else np.tile(items, len(users))
        return self.products(users, who, chosen).reshape(len(users), len(items))

    def predict(self, users: Floats, who: Ints, items: Ints) -> Floats:
        return self.products(users, who, items)

    def products(self, users: Floats, who: Ints, items: Ints) -> Floats:
        return pair_products(users, self.item_vectors, who, items)

    def similar(self, side: Side, row: int) -> Floats:
        """Cosines. A row without evidence has a taste of zeros, and so is like no other."""
        vectors = self.user_vectors if side == "users" else self.item_vectors
        return _cosines(vectors, int(row), self.offset_columns)

    def item_tastes(self) -> Floats:
        return self.item_vectors[:, self.offset_columns :]


def pair_products(users: Floats, items: Floats, user_rows: Ints, item_rows: Ints) -> Floats:
    """`users[user_rows[k]] . items[item_rows[k]]`."""
    # Read-only views of one type, so that one compiled kernel serves every caller.
    rows = [frozen(np.ascontiguousarray(given, np.int32).view()) for given in (user_rows, item_rows)]
    return _pair_products(frozen(users.view()), frozen(items.view()), rows[0], rows[1])


@kernel
def _pair_products(users: Floats, items: Floats, user_rows: Ints, item_rows: Ints) -> Floats:
    out = np.empty(len(user_rows), np.float32)
    for pair in range(len(out)):
        user, item = user_rows[pair], item_rows[pair]
        product = np.float32(0)
        for column in range(items.shape[1]):
            product += users[user, column] * items[item, column]
        out[pair] = product
    return out


@kernel
def _cosines(vectors: Floats, row: int, skipped: int) -> Floats:
    own = vectors[row, skipped:]
    own_square = 0.0
    for value in own:
        own_square += value * value
    out = np.zeros(len(vectors), np.float32)
    for other in range(len(vectors)):
        taste = vectors[other, skipped:]
        product = square = np.float32(0)
        for column in range(len(own)):
            product += own[column] * taste[column]
            square += taste[column] * taste[column]
        if own_square * square > 0:
            out[other] = min(1.0, max(-1.0, product / np.sqrt(own_square * square)))
    return out
