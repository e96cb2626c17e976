"""Filters as masks over the catalogue."""

import operator
from collections.abc import Iterable, Sequence
from contextlib import suppress
from difflib import get_close_matches
from functools import partial

import numpy as np

from app.errors import Invalid
from app.filters import Comparison, Condition, Value
from app.item_table import Facts
from app.serving.state.catalogue import Catalogue
from models.kernels.arrays import Bools

_BOUNDS = ("lt", operator.lt), ("lte", operator.le), ("gt", operator.gt), ("gte", operator.ge)


def matching(catalogue: Catalogue, name: str, condition: Condition) -> Bools:
    """By column: the items whose attribute meets the condition. A list of texts does if any text does."""
    if not isinstance(condition, Comparison):
        values = condition if isinstance(condition, list) else [condition]
        return catalogue.marked(partial(_mark_equal, name, values))
    if any(getattr(condition, bound) is not None for bound, _ in _BOUNDS):
        mask = catalogue.marked(partial(_mark_within, name, condition))
    else:
        mask = np.ones(catalogue.width, np.bool_)
    return mask if condition.ne is None else mask & ~matching(catalogue, name, condition.ne)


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
    found = facts.about(name)
    within = np.ones(len(found.keys), np.bool_)
    for bound, holds in _BOUNDS:
        if (limit := getattr(comparison, bound)) is not None:
            within &= holds(found.numbers, limit)
    by_key[found.keys] = within


def _mark_equal(name: str, values: Sequence[Value], facts: Facts, by_key: Bools) -> None:
    spellings = [spelling for value in values for spelling in _spellings(value)]
    if numbers := [value for value in spellings if not isinstance(value, str | bool)]:
        found = facts.about(name)
        by_key[found.keys] = np.isin(found.numbers, np.array(numbers, np.float64))
    for value in spellings:
        if isinstance(value, str | bool):
            by_key[facts.about(name, value).keys] = True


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
