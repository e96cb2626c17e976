"""A cache bounded by bytes, for values whose sizes differ a thousandfold."""

import threading
from collections import OrderedDict
from collections.abc import Hashable
from typing import Generic, TypeVar

V = TypeVar("V")

# The key, the links and the arrays' own headers.
_OVERHEAD_BYTES = 1_500


class Cache(Generic[V]):
    """Drops the least recently used values. Safe from any thread."""

    def __init__(self, max_bytes: int) -> None:
        self._room = max_bytes
        self._values: OrderedDict[Hashable, tuple[V, int]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> V | None:
        with self._lock:
            if key not in self._values:
                return None
            self._values.move_to_end(key)
            return self._values[key][0]

    def put(self, key: Hashable, value: V, size: int) -> V:
        with self._lock:
            if key not in self._values:
                self._values[key] = (value, size + _OVERHEAD_BYTES)
                self._room -= size + _OVERHEAD_BYTES
            while self._room < 0:
                self._room += self._values.popitem(last=False)[1][1]
        return value
