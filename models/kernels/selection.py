"""Choosing the closest few of many, with ties going to the lower position.

A candidate is one 64-bit key: its closeness above, its position below. Keys are then distinct, and compare
without branches, which are what makes a heap slow here.
"""

import numpy as np

from models.kernels.arrays import Ints
from models.kernels.parallel import kernel

_LOW_BITS = 0xFFFFFFFF
# Insertion is the quickest way to sort this many.
_RUN = 16


@kernel
def key_of(closeness: float, position: int) -> int:
    """A key that is lower the closer the candidate is."""
    bits = np.int64(np.float32(closeness).view(np.int32))
    # The bits of floats order as integers do, but for running backwards below zero.
    ordered = bits ^ ((bits >> 31) & 0x7FFFFFFF)
    return (~ordered << 32) | position  # type: ignore[return-value]


@kernel
def position_of(key: int) -> int:
    return key & _LOW_BITS


@kernel
def keep_lowest(keys: Ints, count: int, keep: int) -> int:
    """Move the `keep` lowest of the first `count` keys to the front, in no order. Returns their number."""
    low, high = 0, count
    while low < keep < high:
        last = high - 1
        first, middle = low + (high - low) // 4, (low + high) // 2
        if (keys[first] < keys[middle]) != (keys[first] < keys[last]):
            keys[first], keys[last] = keys[last], keys[first]
        elif (keys[middle] < keys[first]) != (keys[middle] < keys[last]):
            keys[middle], keys[last] = keys[last], keys[middle]
        pivot, split = keys[last], low
        for k in range(np.uint64(low), np.uint64(last)):
            key = keys[k]
            keys[k] = keys[np.uint64(split)]
            keys[np.uint64(split)] = key
            split += key < pivot
        keys[last], keys[split] = keys[split], pivot
        if split < keep:
            low = split + 1
        else:
            high = split
    return min(count, keep)


@kernel
def sort_keys(keys: Ints, count: int) -> None:
    """Sort the first `count` keys, by halving down to short runs."""
    width = _RUN
    while width < count:
        width *= 2
    while width > _RUN:
        for start in range(0, count, width):
            keep_lowest(keys[start:], min(width, count - start), width // 2)
        width //= 2
    for k in range(1, count):
        key, place = keys[k], k
        while place > 0 and keys[place - 1] > key:
            keys[place] = keys[place - 1]
            place -= 1
        keys[place] = key
