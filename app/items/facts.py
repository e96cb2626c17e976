"""An inverted index of the items' attributes, by what they say and by what that plainly means."""

from array import array
from collections.abc import Iterable
from functools import lru_cache
from hashlib import blake2b
from typing import Any, NamedTuple

import numpy as np
import orjson

from app.items.attributes import LIST_ATTRIBUTE, amount_in, flag_in, listed_in
from models.kernels.arrays import Floats, Ints

# These go before a name. No name holds a control character.
_MEANING, _TYPE = "\x01", "\x02"
_TYPES = ("booleans", "numbers", "text")
_LONGEST_LABEL = 255  # longer text is prose, which no filter spells loosely
_LONGEST_AMOUNT = 25
_NO_ITEM = 0  # the key of a fact about the whole table


class Facts(NamedTuple):
    """Sorted by code.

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
        code = code_of(name, value)
        return self.take(slice(self.codes.searchsorted(code), self.codes.searchsorted(code, "right")))

    def meaning(self, name: str, value: str | bool | None = None) -> "Facts":
        """The same for texts that mean it: `9.00 EUR` is a number, `yes` is true, and `Mug` is `mug`."""
        return self.about(_MEANING + name, value)

    def types(self, name: str) -> frozenset[str]:
        return frozenset(each for each in _TYPES if len(self.about(_TYPE + name, each).keys))

    @property
    def has_meanings(self) -> bool:
        return bool(len(self.about(_TYPE).keys))


class FactList:
    """Gathers facts an item at a time."""

    def __init__(self) -> None:
        self._codes, self._numbers, self._keys, self._ends = array("q"), array("d"), array("q"), array("q")
        self._types: set[tuple[str, str]] = set()
        # Most values come again and again. True and 1 are equal to Python, hence `typed`.
        self._facts_of = lru_cache(2**16, typed=True)(self._facts)
        self._is_list = lru_cache(None)(LIST_ATTRIBUTE.search)
        self._number_code = lru_cache(None)(self._note_number)

    def add(self, key: int, id_code: int, attributes: Iterable[tuple[str, Any]]) -> None:
        codes, numbers = self._codes, self._numbers
        codes.append(id_code)
        numbers.append(0)
        for name, given in attributes:
            for value in given if isinstance(given, list) else (given,):
                if isinstance(value, str | bool):
                    for code, number in self._facts_of(name, value):
                        codes.append(code)
                        numbers.append(number)
                else:
                    codes.append(self._number_code(name))
                    numbers.append(value)
        self._keys.append(key)
        self._ends.append(len(codes))

    def index(self) -> Facts:
        general = [code_of(_TYPE, None), *(code_of(_TYPE + name, each) for name, each in self._types)]
        keys = np.repeat(self._keys, np.diff(np.asarray(self._ends), prepend=0))
        return Facts(
            np.append(self._codes, general),
            np.append(keys, np.full(len(general), _NO_ITEM)),
            np.append(self._numbers, np.zeros(len(general))),
        ).sorted()

    def _note_number(self, name: str) -> int:
        self._types.add((name, "numbers"))
        return code_of(name, None)

    def _facts(self, name: str, value: str | bool) -> list[tuple[int, float]]:
        self._types.add((name, "text" if isinstance(value, str) else "booleans"))
        facts: list[tuple[int, float]] = [(code_of(name, value), 0)]
        if isinstance(value, bool):
            return facts
        if self._is_list(name) and (parts := listed_in(value)) != [value]:
            return facts + [fact for part in parts for fact in self._facts_of(name, part)]
        if len(value) > _LONGEST_LABEL:
            return facts
        if (folded := value.strip().casefold()) != value:
            facts.append((code_of(_MEANING + name, folded), 0))
        if len(value) > _LONGEST_AMOUNT:
            return facts
        if (amount := amount_in(value)) is not None:
            self._types.add((name, "numbers"))
            facts.append((code_of(_MEANING + name, None), amount))
        if (flag := flag_in(value)) is not None:
            self._types.add((name, "booleans"))
            facts.append((code_of(_MEANING + name, flag), 0))
        return facts


def code_of(name: str, value: str | bool | None) -> int:
    digest = blake2b(orjson.dumps((name, value)), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)
