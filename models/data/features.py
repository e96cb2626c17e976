"""Dense columns from what is known about users or items apart from their ratings.

Columns come in groups, one per source, so that a model can learn how much each source matters.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from models.data.metadata import Attributes
from models.kernels.arrays import Bools, Floats, Ints

# Two prices are seldom equal, so a number counts by the tenth of its attribute's values that it falls in.
_BANDS = 10
# A label on fewer rated rows than this, such as a serial number, can teach nothing about other rows.
_LEAST_ROWS = 3
_WAVES = 4

Label = tuple[str, str]  # an attribute's name, or "" for a category; and the value


def band_edges(attributes: Mapping[int, Attributes]) -> dict[str, list[float]]:
    """Where each numeric attribute is cut. With few distinct values, each is a band of its own."""
    numbers = defaultdict(set)
    for values in attributes.values():
        for name, value in values.items():
            if isinstance(value, int | float) and not isinstance(value, bool):
                numbers[name].add(value)
    ordered = {name: sorted(values) for name, values in numbers.items()}
    return {name: values[:: -(-len(values) // _BANDS)] for name, values in ordered.items()}


def labels(
    categories: Sequence[str], attributes: Attributes, edges: Mapping[str, list[float]]
) -> Iterator[Label]:
    """One row's categories and attributes, with each number replaced by its band."""
    for category in categories:
        yield "", category.casefold()
    for name, value in attributes.items():
        if isinstance(value, str | bool):
            yield name, str(value).casefold()
        elif isinstance(value, int | float):
            yield name, f"#{bisect_right(edges.get(name, []), value)}"
        else:
            yield from ((name, part.casefold()) for part in value)


def label_columns(
    categories: Mapping[int, Sequence[str]], attributes: Mapping[int, Attributes], rated: Bools, most: int
) -> list[Bools]:
    """Which rows have each of the `most` labels that best divide the rated rows, grouped by attribute."""
    edges = band_edges(attributes)
    rows_of = defaultdict(list)
    for row in sorted({*categories, *attributes}):
        for label in set(labels(categories.get(row, ()), attributes.get(row, {}), edges)):
            rows_of[label].append(row)
    n_rated = int(rated.sum())
    having = {label: int(rated[rows].sum()) for label, rows in rows_of.items() if len(rows) >= _LEAST_ROWS}
    minority = {label: min(count, n_rated - count) for label, count in having.items()}
    groups = defaultdict(list)
    for label in sorted(minority, key=lambda label: (-minority[label], label))[:most]:
        if minority[label] >= _LEAST_ROWS:
            column = np.zeros(len(rated), np.bool_)
            column[rows_of[label]] = True
            groups[label[0]].append(column)
    return [np.column_stack(columns) for columns in groups.values()]


def period_columns(owners: Ints, times: Floats, n_rows: int) -> Floats:
    """Slow waves over the order of the rows' mean times: alike within a period, and 0 if undated."""
    dated = ~np.isnan(times)
    counts = np.bincount(owners, dated, n_rows)
    means = np.bincount(owners, np.where(dated, times, 0), n_rows)[counts > 0] / counts[counts > 0]
    places = np.searchsorted(np.sort(means), means) / max(len(means), 1)
    waves = np.arange(1, _WAVES + 1)
    columns = np.zeros((n_rows, _WAVES), np.float32)
    columns[counts > 0] = np.cos(np.pi * np.outer(places, waves)) / waves
    return columns
