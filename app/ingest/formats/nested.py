"""Orders and analytics events that hold their lines in a list, read as one row per line."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from app.ingest import limits
from app.ingest.formats.tables import Batch, Table, as_values, check_width
from app.ingest.known.headers import NESTED_LINES, simplify


def unnest(table: Table) -> Table:
    """A line's fields become columns. So do those of other objects, as `customer.id`."""
    column = next((i for i, name in enumerate(table.names) if simplify(name) in NESTED_LINES), None)
    if not table.typed or column is None:
        return table

    def rows(batch: Batch) -> Iterator[tuple[int, dict[str, Any]]]:
        for line, cells in zip(
            batch.lines.tolist(), zip(*map(as_values, batch.columns), strict=True), strict=True
        ):
            shared = _flat(dict(zip(table.names, cells, strict=True)))
            if "id" in shared:
                shared["order_id"] = shared.pop("id")
            for own in cells[column] if isinstance(cells[column], list) and cells[column] else [{}]:
                yield line, shared | (_flat(own) if isinstance(own, dict) else {"item": own})

    names: dict[str, None] = {}
    for batch in table.batches():
        names.update((name, None) for _, row in rows(batch) for name in row)
        check_width(len(names), limits.COLUMNS)

    def batches() -> Iterator[Batch]:
        for batch in table.batches():
            found = list(rows(batch))
            lines = np.array([line for line, _ in found], np.int64)
            yield Batch(
                [[row.get(name) for _, row in found] for name in names], lines, batch.done, batch.faults
            )

    return replace(table, names=list(names), batches=batches)


def _flat(record: dict[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in record.items():
        inner = (
            {f"{name}.{key}": each for key, each in value.items()} if type(value) is dict else {name: value}
        )
        flat |= {key: each for key, each in inner.items() if not isinstance(each, list | dict | None)}
    return flat
