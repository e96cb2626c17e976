"""Items in a few flat arrays, so that workers can map a million of them and filter them in one pass."""

from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from hashlib import blake2b
from typing import Any, NamedTuple, Self

import numpy as np
import orjson

from models.kernels.arrays import Bools, Floats, Ints, offsets

# A filter names an item's categories as if they were an attribute.
CATEGORIES = "categories"
# No attribute has an empty name.
_ID = ""


class Record(NamedTuple):
    """What a list may show of an item."""

    id: str
    title: str | None
    categories: list[str]
    attributes: dict[str, Any]


class Facts(NamedTuple):
    """An inverted index, sorted by code.

    Text and booleans are coded by a 64-bit hash of the name and the value, which needs no vocabulary. Numbers
    are coded by the name alone, and carry their value.
    """

    codes: Ints  # int64
    keys: Ints  # int64: the item
    numbers: Floats  # float64

    def take(self, entries: Any) -> "Facts":
        return Facts(self.codes[entries], self.keys[entries], self.numbers[entries])

    def sorted(self) -> "Facts":
        return self.take(np.argsort(self.codes, kind="stable"))

    def about(self, name: str, value: str | bool | None = None) -> "Facts":
        """The items that have this text or boolean under the name or, without one, any number."""
        code = _code(name, value)
        return self.take(slice(self.codes.searchsorted(code), self.codes.searchsorted(code, "right")))


@dataclass(frozen=True)
class ItemTable:
    """Some items as they stood at one moment, in order of key."""

    keys: Ints  # int64
    hidden: Bools
    starts: Ints  # where each item's record starts in `records`
    records: Ints  # uint8: JSON
    facts: Facts
    names: frozenset[str]  # of the attributes

    @classmethod
    def of(cls, rows: Iterable[Any]) -> Self:
        """From rows with `key`, `id`, `hidden`, `title`, `categories` and `attributes`, in order of key."""
        keys, hidden, starts, records = array("q"), array("b"), array("q", [0]), bytearray()
        codes, counts, numbers = array("q"), array("q"), array("d")
        names: set[str] = set()
        known_code = lru_cache(2**16)(_code)
        for row in rows:
            categories, attributes = row.categories or [], row.attributes or {}
            keys.append(row.key)
            hidden.append(row.hidden)
            records += orjson.dumps((row.id, row.title, categories, attributes))
            starts.append(len(records))
            names.update(attributes)
            first = len(codes)
            codes.append(_code(_ID, row.id))
            numbers.append(0)
            for name, given in ((CATEGORIES, categories), *attributes.items()):
                for value in given if isinstance(given, list) else (given,):
                    is_number = not isinstance(value, str | bool)
                    codes.append(known_code(name, None if is_number else value))
                    numbers.append(value if is_number else 0)
            counts.append(len(codes) - first)
        facts = Facts(np.asarray(codes), np.repeat(keys, counts), np.asarray(numbers))
        return cls(
            np.asarray(keys),
            np.asarray(hidden, np.bool_),
            np.asarray(starts),
            np.frombuffer(records, np.uint8),
            facts.sorted(),
            frozenset(names),
        )

    def record(self, key: int) -> Record | None:
        row = self.keys.searchsorted(key)
        if row == len(self.keys) or self.keys[row] != key:
            return None
        return Record(*orjson.loads(self.records.data[self.starts[row] : self.starts[row + 1]]))

    def find(self, codes: Ints) -> Ints:
        """The key of each id, given by `id_codes`, or 0. Of two items that have had one id, the later."""
        if not len(self.keys):
            return np.zeros(len(codes), np.int64)
        at = self.facts.codes.searchsorted(codes, "right") - 1
        return np.where(self.facts.codes[at] == codes, self.facts.keys[at], 0)

    def updated(self, newer: "ItemTable") -> "ItemTable":
        """The items of both tables, each as the newer has it."""
        kept = np.flatnonzero(~np.isin(self.keys, newer.keys))
        keys = np.concatenate([self.keys[kept], newer.keys])
        order = np.argsort(keys, kind="stable")
        pieces = self._pieces(kept) + newer._pieces(np.arange(len(newer.keys)))
        facts: Iterable[Any] = zip(
            self.facts.take(~np.isin(self.facts.keys, newer.keys)), newer.facts, strict=True
        )
        return ItemTable(
            keys[order],
            np.concatenate([self.hidden[kept], newer.hidden])[order],
            offsets(np.fromiter(map(len, pieces), np.int64)[order]),
            np.frombuffer(b"".join([pieces[row] for row in order.tolist()]), np.uint8),
            Facts._make(map(np.concatenate, facts)).sorted(),
            self.names | newer.names,
        )

    def _pieces(self, rows: Ints) -> list[bytes]:
        whole, bounds = self.records.tobytes(), (self.starts[rows].tolist(), self.starts[rows + 1].tolist())
        return [whole[start:stop] for start, stop in zip(*bounds, strict=True)]


def id_codes(ids: Sequence[str]) -> Ints:
    return np.array([_code(_ID, item) for item in ids], np.int64)


def _code(name: str, value: str | bool | None) -> int:
    digest = blake2b(orjson.dumps((name, value)), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)
