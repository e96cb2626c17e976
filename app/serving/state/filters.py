"""Filters as masks over the catalogue."""

import operator
from collections.abc import Iterable, Sequence
from contextlib import suppress
from difflib import get_close_matches
from functools import partial

import numpy as np

from app.errors import Invalid
from app.filters import Comparison, Condition, Filter, Value, check_types
from app.items.attributes import amount_in, flag_in, listed_in
from app.items.facts import Facts
from app.items.table import CATEGORIES
from app.serving.state.catalogue import Catalogue
from models.kernels.arrays import Bools, Ints

_BOUNDS = ("lt", operator.lt), ("lte", operator.le), ("gt", operator.gt), ("gte", operator.ge)


def matching(catalogue: Catalogue, name: str, condition: Condition) -> Bools:
    """By column: the items whose attribute meets the condition. A list of texts does if any text does."""
    if not isinstance(condition, Comparison):
        values = condition if isinstance(condition, list) else [condition]
        return catalogue.marked(partial(_mark_equal, name, values, _unmatched(catalogue, name, values)))
    if any(getattr(condition, bound) is not None for bound, _ in _BOUNDS):
        mask = catalogue.marked(partial(_mark_within, name, condition))
    else:
        mask = np.ones(catalogue.width, np.bool_)
    return mask if condition.ne is None else mask & ~matching(catalogue, name, condition.ne)


def named_items(catalogue: Catalogue, ids: Sequence[str]) -> Ints:
    """The columns of these items, or -1. `a,b` names two, unless an item is called that."""
    columns = catalogue.find(ids)
    joined = [ids[place] for place in np.flatnonzero(columns < 0).tolist() if "," in ids[place]]
    parts = [part.strip() for each in joined for part in each.split(",")]
    return np.concatenate([columns, catalogue.find(parts)]) if parts else columns


def check_filter(catalogue: Catalogue, conditions: Filter, field: str) -> None:
    for name, condition in conditions.items():
        check_types(name, condition, catalogue.types(name), field)


def check_names(catalogue: Catalogue, names: Iterable[str], field: str, also: Sequence[str] = ()) -> None:
    """A misspelt attribute would otherwise give an empty list without a word."""
    for name in names:
        if name not in catalogue.names and name not in also:
            known = sorted([*catalogue.names, *also])
            nearest = ", ".join(get_close_matches(name, known, n=10, cutoff=0))
            raise Invalid(
                f"{field}: no item has the attribute {name!r}. Known names include: {nearest}.", field
            )


def _mark_within(name: str, comparison: Comparison, facts: Facts, by_key: Bools) -> None:
    for found in (facts.about(name), facts.meaning(name)):
        within = np.ones(len(found.keys), np.bool_)
        for bound, holds in _BOUNDS:
            if (limit := getattr(comparison, bound)) is not None:
                within &= holds(found.numbers, limit)
        by_key[found.keys[within]] = True


def _unmatched(catalogue: Catalogue, name: str, values: Sequence[Value]) -> list[str]:
    """The texts that no item has as they are written."""
    return [value for value in values if isinstance(value, str) and not catalogue.has(name, value)]


def _mark_equal(name: str, values: Sequence[Value], loose: list[str], facts: Facts, by_key: Bools) -> None:
    """The `loose` texts match in any case, and as the number, boolean or categories that they spell."""
    if name == CATEGORIES:
        loose = [*loose, *(part for text in loose for part in listed_in(text))]
    spellings = [spelling for value in values for spelling in _spellings(value)]
    numbers = [value for value in spellings if not isinstance(value, str | bool)]
    numbers += [amount for text in loose if (amount := amount_in(text)) is not None]
    flags = {value for value in values if isinstance(value, bool)}
    flags |= {flag for text in loose if not text.isdigit() and (flag := flag_in(text)) is not None}
    stored = facts.about(name)
    found = [stored.keys[np.isin(stored.numbers, np.array(numbers, np.float64))]] if numbers else []
    if given := [value for value in values if not isinstance(value, str | bool)]:
        written = facts.meaning(name)
        found.append(written.keys[np.isin(written.numbers, np.array(given, np.float64))])
    found += [stored.keys[(stored.numbers > 0) == flag] for flag in flags]
    found += [facts.about(name, value).keys for value in spellings if isinstance(value, str)]
    meanings: set[str | bool] = {*flags, *(bool(n) for n in numbers if n in (0, 1))}
    for meant in meanings | {text.strip().casefold() for text in loose}:
        found += [facts.about(name, meant).keys, facts.meaning(name, meant).keys]
    for keys in found:
        by_key[keys] = True


def _spellings(value: Value) -> list[Value]:
    """As with ids, 42 and "42" are one value: a size column is numbers in one file and text in the next."""
    if isinstance(value, bool):
        return [value]
    if not isinstance(value, str):
        return [value, _plain(value)]
    with suppress(ValueError):
        if _plain(float(value)) == value:
            return [value, float(value)]
    return [value]


def _plain(number: float) -> str:
    return repr(float(number)).removesuffix(".0")
