"""Items in a few flat arrays, so that workers can map a million of them and filter them in one pass."""

from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import orjson

from app.items.facts import FactList, Facts, code_of
from models.kernels.arrays import Bools, Ints, offsets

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
        facts = FactList()
        names: set[str] = set()
        for row in rows:
            categories, attributes = row.categories or [], row.attributes or {}
            keys.append(row.key)
            hidden.append(row.hidden)
            records += orjson.dumps((row.id, row.title, categories, attributes))
            starts.append(len(records))
            names.update(attributes)
            facts.add(row.key, code_of(_ID, row.id), ((CATEGORIES, categories), *attributes.items()))
        return cls(
            np.asarray(keys),
            np.asarray(hidden, np.bool_),
            np.asarray(starts),
            np.frombuffer(records, np.uint8),
            facts.index(),
            frozenset(names),
        )

    @cached_property
    def full_facts(self) -> Facts:
        """A version of format 1 indexed each value only as it is written, so its index is made again."""
        if self.facts.has_meanings:
            return self.facts
        facts = FactList()
        for key, piece in zip(self.keys.tolist(), self._pieces(np.arange(len(self.keys))), strict=True):
            id_, _, categories, attributes = orjson.loads(piece)
            facts.add(key, code_of(_ID, id_), ((CATEGORIES, categories), *attributes.items()))
        return facts.index()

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
    return np.array([code_of(_ID, item) for item in ids], np.int64)
