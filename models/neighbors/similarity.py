"""How alike two sparse rows are. The rows may be users, items or texts.

One row is compared with all others by walking the columns that it has, so the cost follows the overlaps, and
rows that share nothing have similarity 0.
"""

import math
from typing import Literal, NamedTuple, Self

import numpy as np

from models.kernels.arrays import Floats, Ints, Sparse, frozen
from models.kernels.parallel import kernel

Measure = Literal["cosine", "pearson", "jaccard", "sis", "sis_liked"]
_COSINE, _PEARSON, _JACCARD, _SIS, _SIS_LIKED = range(5)
_CODES = {"cosine": _COSINE, "pearson": _PEARSON, "jaccard": _JACCARD, "sis": _SIS, "sis_liked": _SIS_LIKED}

# The weighted sums over the columns that two rows x and y share: of xy, x, y, xx, yy and 1.
_XY, _X, _Y, _XX, _YY, _N = range(6)
# From this many expected counter-examples on, the normal curve stands in for the Poisson sum.
_NORMAL_FROM = 20.0
# A variance below this share of the sum of squares is rounding error.
_NO_VARIANCE = 1e-10


class Index(NamedTuple):
    """Rows, arranged for comparing any row with all of them."""

    measure: int
    shrinkage: float
    columns: Sparse  # the rows that have each column
    column_weights: Floats  # how much each column counts
    total_weight: float
    sizes: Floats  # per row: its length for cosine, else the weight of its columns

    @classmethod
    def of(
        cls,
        columns: Sparse,
        n_rows: int,
        measure: Measure,
        shrinkage: float = 0,
        weights: Floats | None = None,
    ) -> Self:
        """Index `n_rows` rows, given by column. For `sis_liked`, a value above 0 means liked."""
        weights = np.ones(len(columns.indptr) - 1, np.float32) if weights is None else weights
        weights = frozen(weights.astype(np.float32))
        sizes = frozen(_sizes(columns, weights, n_rows, measure == "cosine"))
        total = float(weights[np.diff(columns.indptr) > 0].sum(dtype=np.float64))
        return cls(_CODES[measure], float(shrinkage), columns, weights, total, sizes)

    @property
    def plain_cosine(self) -> bool:
        return self.measure == _COSINE and self.shrinkage == 0


class Matches(NamedTuple):
    """Room for one comparison. The first three arrays take the result, side by side."""

    rows: Ints
    similarities: Floats
    closeness: Floats  # what neighbours are chosen by: the similarity, or -q for sis, which saturates
    products: Floats  # per row: the shared weight, or all that a plain cosine needs. 0 between comparisons
    moments: Floats  # rows by the further sums that the measure needs, likewise


@kernel
def _sizes(columns: Sparse, weights: Floats, n_rows: int, lengths: bool) -> Floats:
    sums = np.zeros(n_rows)
    for column in range(len(weights)):
        for k in range(columns.indptr[column], columns.indptr[column + 1]):
            sums[columns.indices[k]] += weights[column] * (columns.values[k] ** 2 if lengths else 1.0)
    sizes = np.empty(n_rows, np.float32)
    for row in range(n_rows):
        sizes[row] = math.sqrt(sums[row]) if lengths else sums[row]
    return sizes


@kernel
def room_for(index: Index) -> Matches:
    n = len(index.sizes)
    sums = (
        6
        if index.measure in (_PEARSON, _SIS_LIKED)
        else int(index.measure == _COSINE and index.shrinkage > 0)
    )
    return Matches(
        np.empty(n + 1, np.int32),
        np.empty(n, np.float32),
        np.empty(n, np.float32),
        np.zeros(n, np.float32),
        np.zeros((n, sums)),
    )


@kernel
def implication(counter_examples: float, expected: float) -> tuple[float, float]:
    """Gras's intensity `1 - PoissonCDF(k; lam)` and `-q = (lam - k) / sqrt(lam)`; both 0 if `lam` is."""
    if expected < 1e-6:
        return 0.0, 0.0
    surprise = (expected - counter_examples) / math.sqrt(expected)
    if expected >= _NORMAL_FROM:
        return 0.5 * math.erfc(-surprise / math.sqrt(2.0)), surprise
    term = total = math.exp(-expected)
    for count in range(1, int(min(counter_examples + 0.5, 5 * _NORMAL_FROM)) + 1):
        term *= expected / count
        total += term
    return max(1.0 - total, 0.0), surprise


@kernel
def _correlation(moments: Floats, row: int) -> float:
    n, x, y = moments[row, _N], moments[row, _X], moments[row, _Y]
    xx, yy = moments[row, _XX], moments[row, _YY]
    spread_x, spread_y = xx - x * x / n, yy - y * y / n
    if spread_x <= _NO_VARIANCE * xx or spread_y <= _NO_VARIANCE * yy:
        return 0.0
    return float((moments[row, _XY] - x * y / n) / math.sqrt(spread_x * spread_y))


@kernel
def _accumulate(index: Index, features: Ints, values: Floats, room: Matches) -> int:
    """Fill the sums, and list the rows that have any."""
    indptr, members, others = index.columns
    products, moments, found = room.products, room.moments, room.rows
    steps = 0
    for entry in range(len(features)):
        column, x = features[entry], values[entry]
        weight = index.column_weights[column]
        # Unsigned positions spare the test for a negative index.
        start, stop = np.uint64(indptr[column]), np.uint64(indptr[column + 1])
        steps += indptr[column + 1] - indptr[column]
        if moments.shape[1] > 1:
            liked = index.measure == _SIS_LIKED
            a = np.float64(x > 0) if liked else np.float64(x)
            for k in range(start, stop):
                row = np.uint32(members[k])
                b = np.float64(others[k] > 0) if liked else np.float64(others[k])
                products[row] += weight
                moments[row, _N] += weight
                moments[row, _XY] += weight * a * b
                moments[row, _X] += weight * a
                moments[row, _Y] += weight * b
                moments[row, _XX] += weight * a * a
                moments[row, _YY] += weight * b * b
        elif moments.shape[1] == 1:
            crossed = moments.ravel()
            for k in range(start, stop):
                products[np.uint32(members[k])] += weight
                crossed[np.uint32(members[k])] += weight * x * others[k]
        elif index.measure == _COSINE:
            scale = weight * x
            for k in range(start, stop):
                products[np.uint32(members[k])] += scale * others[k]
        else:
            for k in range(start, stop):
                products[np.uint32(members[k])] += weight

    # The sums move to `similarities`. Whichever is shorter finds them: all rows, or the same walk again.
    count = 0
    if 2 * steps > len(products):
        for member in range(len(products)):
            found[np.uint64(count)], room.similarities[np.uint64(count)] = member, products[member]
            count += products[member] != 0
        products.fill(0)
    else:
        for column in features:
            for member in members[indptr[column] : indptr[column + 1]]:
                if products[member] != 0:
                    found[count], room.similarities[count], products[member] = member, products[member], 0
                    count += 1
    return count


@kernel
def compare(index: Index, rows: Sparse, row: int, room: Matches) -> int:
    """Compare one of `rows` with every indexed row. Returns how many matches `room` now holds.

    With w the column weights, n the weight of the shared columns, and A and B the columns of either row:

    - cosine: `sum w x y / (|x| |y|)`, missing as 0
    - pearson: the correlation over the shared columns, 0 without variance
    - jaccard: `n / (|A| + |B| - n)`
    - sis: the intensity of "in A, so in B", with `k = |A| - n` and `lam = |A| (N - |B|) / N`
    - sis_liked: the same for "liked by x, so liked by y", within the shared columns

    Each is multiplied by `n / (n + shrinkage)`.
    """
    features = rows.indices[rows.indptr[row] : rows.indptr[row + 1]]
    values = rows.values[rows.indptr[row] : rows.indptr[row + 1]]
    count = _accumulate(index, features, values, room)
    size = 0.0
    for entry in range(len(features)):
        size += index.column_weights[features[entry]] * (
            values[entry] ** 2 if index.measure == _COSINE else 1
        )
    found, similarities, closeness, _, moments = room
    sizes = index.sizes

    if index.measure == _COSINE and index.shrinkage == 0:
        length = np.float32(math.sqrt(size))
        for k in range(count):
            lengths = length * sizes[np.uint32(found[k])]
            closeness[k] = similarities[k] = similarities[k] / lengths if lengths > 0 else 0
        return count

    for k in range(count):
        other, shared = found[k], np.float64(similarities[k])
        if index.measure == _JACCARD:
            similarity = close = shared / (size + sizes[other] - shared)
        elif index.measure == _SIS:
            similarity, close = implication(size - shared, size * (1 - sizes[other] / index.total_weight))
        elif index.measure == _COSINE:
            lengths = math.sqrt(size) * sizes[other]
            similarity = close = moments[other, _XY] / lengths if lengths > 0 else 0.0
        elif index.measure == _SIS_LIKED:
            liked = moments[other, _X]
            similarity, close = implication(
                liked - moments[other, _XY], liked * (1 - moments[other, _Y] / shared)
            )
        else:
            similarity = close = _correlation(moments, other)
        for moment in range(moments.shape[1]):
            moments[other, moment] = 0
        trust = shared / (shared + index.shrinkage)
        similarities[k], closeness[k] = similarity * trust, close * trust
    return count
