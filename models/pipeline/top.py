"""The one routine that cuts scores into lists, for serving, weight learning and reports alike."""

from typing import Any

import numpy as np

from models.data.profiles import Profiles
from models.kernels.arrays import Bools, Floats, Ints, frozen
from models.kernels.parallel import kernel

# Items are screened in blocks that the compiler vectorises; once the heap is full few blocks hold an entrant.
_BLOCK = 64
_NO_ENTRIES: tuple[Ints, Bools] = (frozen(np.empty(0, np.int32)), frozen(np.empty(0, np.bool_)))


def top_items(scores: Floats, n: int, skipped: Profiles | None = None, allowed: Bools | None = None) -> Ints:
    """The columns of each row's `n` highest scores, best first, as int32 users by `n`, padded with -1.

    Ties go to the lower column. Left out are the `seen` entries of each user in `skipped`, the columns that
    are not `allowed`, and scores of NaN or minus infinity. `scores` is not changed.
    """
    users, columns = scores.shape
    if skipped is None:
        indptr: Ints = frozen(np.zeros(users + 1, np.int64))
        items, seen = _NO_ENTRIES
    else:
        indptr, items, seen = skipped.indptr, skipped.items, skipped.seen
    open_columns = np.ones(columns, np.bool_) if allowed is None else allowed.copy()
    chosen = np.empty((users, n), np.int32)
    if n:
        _select(np.ascontiguousarray(scores, np.float32), indptr, items, seen, open_columns, chosen)
    return chosen


@kernel
def _select(scores: Floats, indptr: Ints, items: Ints, seen: Bools, is_open: Bools, chosen: Ints) -> None:
    for user in range(len(scores)):
        closed = np.empty(indptr[user + 1] - indptr[user], np.int32)
        count = 0
        for entry in range(indptr[user], indptr[user + 1]):
            if seen[entry] and items[entry] < len(is_open) and is_open[items[entry]]:
                is_open[items[entry]] = False
                closed[count] = items[entry]
                count += 1
        _select_row(scores[user], is_open, chosen[user])
        for k in range(count):
            is_open[closed[k]] = True


@kernel
def _select_row(scores: Floats, is_open: Bools, heap: Ints) -> None:
    """Keep the best so far in a heap with the worst on top, then sort the heap in place."""
    size, bar = 0, np.float32(-np.inf)
    for start in range(0, len(scores), _BLOCK):
        stop = min(start + _BLOCK, len(scores))
        if stop - start == _BLOCK:
            entrant = False
            for k in range(_BLOCK):
                at = np.uint64(start + k)  # unsigned, or the check for negative indices stops vectorising
                entrant |= (scores[at] > bar) & is_open[at]
            if not entrant:
                continue
        for column in range(start, stop):
            if scores[column] > bar and is_open[column]:
                if size < len(heap):
                    heap[size] = column
                    size += 1
                    if size < len(heap):
                        continue
                    _heapify(scores, heap, size)
                else:
                    _sink(scores, heap, size, np.int64(0), np.int32(column))
                bar = scores[heap[0]]
    if size < len(heap):
        _heapify(scores, heap, size)
    for place in range(size, len(heap)):
        heap[place] = -1
    for last in range(size - 1, 0, -1):
        displaced, heap[last] = heap[last], heap[0]
        _sink(scores, heap, last, np.int64(0), displaced)


@kernel
def _heapify(scores: Floats, heap: Ints, size: int) -> None:
    for place in range(size // 2 - 1, -1, -1):
        _sink(scores, heap, size, place, heap[place])


@kernel
def _sink(scores: Floats, heap: Ints, size: int, place: Any, column: Any) -> None:
    """Put `column` at `place`, or below it for as long as a child is worse."""
    while 2 * place + 1 < size:
        child = 2 * place + 1
        if child + 1 < size and _worse(scores, heap[child + 1], heap[child]):
            child += 1
        if not _worse(scores, heap[child], column):
            break
        heap[place] = heap[child]
        place = child
    heap[place] = column


@kernel
def _worse(scores: Floats, a: int, b: int) -> bool:
    return bool(scores[a] < scores[b] or (scores[a] == scores[b] and a > b))
