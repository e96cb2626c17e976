"""Each row's nearest rows, as a sparse table that is built a block at a time."""

from collections.abc import Callable

import numpy as np

from models.arrays import Floats, Ints, Sparse, frozen, offsets, owners
from models.base import ignore_progress
from models.neighbors.selection import keep_lowest, key_of, position_of
from models.neighbors.similarity import Index, compare, room_for
from models.parallel import in_chunks, kernel

# The entries of one block of the table, before the short rows are closed up.
_BLOCK_ENTRIES = 2**22
# A column of length n costs n * n steps. MovieLens takes about 500 steps an entry; this allows four times that.
_STEPS_PER_ENTRY = 2_000
_STEPS_ALWAYS_ALLOWED = 4 * 10**9


@kernel
def _nearest(
    start: int,
    stop: int,
    first: int,
    rows: Sparse,
    index: Index,
    favour: Floats,
    found: Ints,
    weights: Floats,
    counts: Ints,
) -> None:
    room = room_for(index)
    members, similarities, closeness = room.rows, room.similarities, room.closeness
    keys = np.empty(len(members), np.int64)
    for place in range(start, stop):
        row, candidates = first + place, 0
        for k in range(compare(index, rows, row, room)):
            keys[np.uint64(candidates)] = key_of(closeness[k] * favour[np.uint32(members[k])], k)
            candidates += (similarities[k] > 0) & (members[k] != row)
        counts[place] = keep_lowest(keys, candidates, found.shape[1])
        chosen = keys[: counts[place]]
        chosen.sort()
        for k in range(len(chosen)):
            match = position_of(chosen[k])
            found[place, k], weights[place, k] = members[match], similarities[match] * favour[members[match]]


def nearest(
    rows: Sparse,
    index: Index,
    keep: int,
    threads: int = 1,
    favour: Floats | None = None,
    progress: Callable[[float], None] = ignore_progress,
) -> Sparse:
    """For each of the indexed `rows`, the `keep` closest others with a similarity above 0, closest first.

    `favour` multiplies the similarities to each row before the choice.
    """
    n = len(index.sizes)
    keep = max(1, min(keep, n - 1))
    favour = frozen(np.ones(n, np.float32) if favour is None else favour.astype(np.float32))
    index = index._replace(columns=_affordable(index.columns))
    counts = np.empty(n, np.int64)
    block = max(1, min(n, _BLOCK_ENTRIES // keep))
    found, weights = np.empty((block, keep), np.int32), np.empty((block, keep), np.float32)
    all_found, all_weights = [found[:0, 0]], [weights[:0, 0]]
    for first in range(0, n, block):
        lengths = counts[first : first + block]
        in_chunks(_nearest, len(lengths), threads, first, rows, index, favour, found, weights, lengths)
        filled = np.arange(keep) < lengths[:, None]
        all_found.append(found[: len(lengths)][filled])
        all_weights.append(weights[: len(lengths)][filled])
        progress((first + len(lengths)) / n)
    return Sparse.of(offsets(counts), np.concatenate(all_found), np.concatenate(all_weights))


def _affordable(columns: Sparse) -> Sparse:
    """Thin out the longest columns evenly, where they would make the work quadratic.

    They are a crawler that saw every item or a category of half the catalogue, and say the least about a pair.
    """
    lengths = np.diff(columns.indptr)
    budget = max(_STEPS_ALWAYS_ALLOWED, _STEPS_PER_ENTRY * len(columns.indices))
    longest = cap = int(lengths.max(initial=0))
    while (lengths * np.minimum(lengths, cap)).sum() > budget:
        cap //= 2
    if cap == longest:
        return columns
    column = owners(columns.indptr)
    kept = (np.arange(len(column)) + column) % -(-lengths // cap)[column] == 0
    return Sparse.of(
        offsets(kept.view(np.uint8))[columns.indptr], columns.indices[kept], columns.values[kept]
    )
