"""Each row's nearest rows, as a sparse table that is built a block at a time."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from models.base import ignore_progress
from models.kernels.arrays import Floats, Ints, Sparse, frozen, offsets, owners
from models.kernels.parallel import in_chunks, kernel
from models.kernels.selection import keep_lowest, key_of, position_of, sort_keys
from models.kernels.simd import LANES
from models.neighbors.similarity import Index, compare, room_for
from models.neighbors.tiles import Tile, fill, tiles_pay

# The entries of one block of the table, before the short rows are closed up.
_BLOCK_ENTRIES = 2**22
# A column of length n costs n * n steps. MovieLens takes about 500 steps an entry; this is four times that.
_STEPS_PER_ENTRY = 2_000
_STEPS_ALWAYS_ALLOWED = 4 * 10**9


class _Block(NamedTuple):
    first: int
    found: Ints  # rows by neighbours
    weights: Floats
    counts: Ints


@kernel
def _choose(
    row: int,
    members: Ints,
    similarities: Floats,
    closeness: Floats,
    popularity_weights: Floats,
    floor: float,
    keys: Ints,
    block: _Block,
) -> float:
    """Write the closest of a row's matches into the block, and return a likely floor for the next row's.

    Matches under the floor are passed over, unless that leaves too few. So it changes only the time taken.
    """
    keep, place = block.found.shape[1], row - block.first
    for least in (np.float32(floor if len(members) > 2 * keep else -np.inf), np.float32(-np.inf)):
        passed = candidates = 0
        for k in range(len(members)):
            keys[np.uint64(passed)] = k
            passed += closeness[k] * popularity_weights[np.uint32(members[k])] >= least
        for survivor in range(passed):
            k = keys[survivor]
            keys[np.uint64(candidates)] = key_of(closeness[k] * popularity_weights[np.uint32(members[k])], k)
            candidates += (similarities[k] > 0) & (members[k] != row)
        if candidates >= keep or passed == len(members):
            break
    block.counts[place] = keep_lowest(keys, candidates, keep)
    sort_keys(keys, block.counts[place])
    for k in range(block.counts[place]):
        match = position_of(keys[k])
        block.found[place, k] = members[match]
        block.weights[place, k] = similarities[match] * popularity_weights[members[match]]
        floor = 0.75 * closeness[match] * popularity_weights[members[match]]
    return floor


@kernel
def _row_by_row(
    chosen: Ints, rows: Sparse, index: Index, popularity_weights: Floats, keys: Ints, block: _Block
) -> None:
    room, floor = room_for(index), 0.0
    for row in chosen:
        n = compare(index, rows, row, room)
        floor = _choose(
            row,
            room.rows[:n],
            room.similarities[:n],
            room.closeness[:n],
            popularity_weights,
            floor,
            keys,
            block,
        )


@kernel
def _tile_by_tile(
    chosen: Ints,
    rows: Sparse,
    index: Index,
    popularity_weights: Floats,
    keys: Ints,
    block: _Block,
    tile: Tile,
) -> None:
    floor = 0.0
    for place in range(len(chosen)):
        if place % LANES == 0:
            fill(tile, index, rows, chosen[place : place + LANES])
        cosines = tile.cosines[place % LANES]
        floor = _choose(chosen[place], tile.rows, cosines, cosines, popularity_weights, floor, keys, block)


def nearest(
    rows: Sparse,
    index: Index,
    keep: int,
    threads: int = 1,
    popularity_weights: Floats | None = None,
    progress: Callable[[float], None] = ignore_progress,
) -> Sparse:
    """For each of the indexed `rows`, the `keep` closest others with a similarity above 0, closest first.

    `popularity_weights` multiplies the similarities to each row before the choice.
    """
    n = len(index.sizes)
    keep = max(1, min(keep, n - 1))
    popularity_weights = frozen(
        np.ones(n, np.float32) if popularity_weights is None else popularity_weights.astype(np.float32)
    )
    index = index._replace(columns=_affordable(index.columns))
    tiled = tiles_pay(index)

    def work(start: int, stop: int, order: Ints, block: _Block) -> None:
        task = (order[start:stop], rows, index, popularity_weights, np.empty(n + 1, np.int64), block)
        if tiled:
            _tile_by_tile(*task, Tile.of(n, len(index.column_weights)))
        else:
            _row_by_row(*task)

    counts = np.empty(n, np.int64)
    size = max(1, min(n, _BLOCK_ENTRIES // keep))
    found, weights = np.empty((size, keep), np.int32), np.empty((size, keep), np.float32)
    all_found, all_weights = [found[:0, 0]], [weights[:0, 0]]
    for first in range(0, n, size):
        block = _Block(first, found, weights, counts[first : first + size])
        lengths = np.diff(rows.indptr[first : first + size + 1])
        order = first + (np.argsort(-lengths) if tiled else np.arange(len(lengths)))
        in_chunks(work, len(order), threads, order, block)
        filled = np.arange(keep) < block.counts[:, None]
        all_found.append(found[: len(filled)][filled])
        all_weights.append(weights[: len(filled)][filled])
        progress((first + len(filled)) / n)
    return Sparse.of(offsets(counts), np.concatenate(all_found), np.concatenate(all_weights))


def _affordable(columns: Sparse) -> Sparse:
    """Thin out the longest columns evenly, where they would make the work quadratic.

    They are a crawler that saw every item or a category of half the catalogue, and say least about a pair.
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
