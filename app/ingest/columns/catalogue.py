"""Checks the rows of an items or users file."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import orjson
from pydantic import ValidationError

from app.ingest.columns.cells import Convert, attribute_reader, category_reader, prose, texts
from app.ingest.columns.ids import cause_of, read_ids
from app.ingest.columns.layout import Layout
from app.ingest.columns.numbers import Numbers
from app.ingest.columns.repeats import Record, disagreement, overlaid, with_variant
from app.ingest.formats.tables import Batch, Table
from app.ingest.options import ImportOptions
from app.items.attributes import BOOLEANS
from app.records import Item, Side, User

RECORDS: dict[Side, type[Item] | type[User]] = {"item": Item, "user": User}

_KEPT_ROWS = 20
_FLAGS = BOOLEANS | {"1": True, "0": False}


class CatalogueRows:
    """The good rows of one or more files, one per id. An empty cell leaves its field as it is."""

    def __init__(self, options: ImportOptions, side: Side) -> None:
        self._options, self.side = options, side
        self.records: dict[str, bytes] = {}  # as JSON, which is a fifth of the size of dictionaries
        self.merged = self.conflicting = 0  # rows, as the summary counts them
        self._latest: dict[str, Record] = {}
        self._in_file: set[str] = set()
        self._conflict = ""

    def check(self, table: Table, layout: Layout) -> Iterator[Batch]:
        """Keep each batch's good rows, and hand it on with its faults."""
        batches = list(table.batches())  # a column's type depends on all of its cells

        def whole(index: int) -> list[Any]:
            return [batch.columns[index] for batch in batches]

        self._in_file, conflicting = set(), self.conflicting
        readers = {
            index: attribute_reader(table, index, name, whole(index), self._options)
            for index, name in layout.attributes.items()
        }
        if (index := layout.fields.get("categories")) is not None:
            readers[index] = category_reader(table, index, whole(index))
        numbers = {
            role: Numbers(table, index, self._options)
            for role, index in layout.fields.items()
            if role in ("importance", "reputation")
        }
        while batches:
            batch = batches.pop(0)
            fields = self._fields(batch, table, layout, readers, numbers)
            attributes = {name: readers[i](batch.columns[i]) for i, name in layout.attributes.items()}
            self._keep(batch, layout, fields, attributes)
            yield batch
        if self.conflicting > conflicting:
            table.notes.append(self._conflict)
        if layout.has_variants and self.merged:
            table.notes.append(
                "A product's variants were joined: stock is summed, and the lowest price stands."
            )

    def latest(self, count: int) -> list[Record]:
        """The first rows of the batch that was checked last."""
        return list(self._latest.values())[:count]

    def _fields(
        self,
        batch: Batch,
        table: Table,
        layout: Layout,
        readers: dict[int, Convert],
        numbers: dict[str, Numbers],
    ) -> dict[str, list[Any]]:
        fields: dict[str, list[Any]] = {}
        for role, index in layout.fields.items():
            if role == self.side:
                ids, cells = read_ids(batch, table, index, role)
                fields[role] = ids.take(cells).to_pylist()
            elif role in numbers:
                values = numbers[role].read(batch, role)
                fields[role] = [None if math.isnan(value) else value for value in values.tolist()]
            elif role == "categories":
                fields[role] = readers[index](batch.columns[index])
            elif role in ("title", "description"):
                fields[role] = prose(batch.columns[index], table)
            else:
                # A cell that cannot be converted stays text, and so is refused with its record.
                convert = _flag if role == "hidden" else _object
                fields[role] = [cell and convert(cell) for cell in texts(batch.columns[index], table)]
        if layout.category_flags:
            flags = zip(*(batch.columns[index].to_pylist() for index in layout.category_flags), strict=True)
            names = layout.category_flags.values()
            fields["categories"] = [
                [n for n, on in zip(names, row, strict=True) if on == "1"] for row in flags
            ]
        return fields

    def _keep(
        self, batch: Batch, layout: Layout, fields: dict[str, list[Any]], attributes: dict[str, list[Any]]
    ) -> None:
        self._latest = {}
        refused: dict[tuple[str, int | None], list[int]] = {}
        for row in np.flatnonzero(batch.good).tolist():
            record = {role: cells[row] for role, cells in fields.items() if cells[row] is not None}
            own = {name: cells[row] for name, cells in attributes.items() if cells[row] is not None}
            if own and isinstance(nested := record.get("attributes", {}), dict):
                record["attributes"] = nested | own
            try:
                RECORDS[self.side].model_validate(record)
            except ValidationError as error:
                role, *inside = error.errors()[0]["loc"]
                column = next((i for i, name in layout.attributes.items() if [name] == inside), None)
                subject = f"attribute {inside[0]!r}" if role == "attributes" and inside else str(role)
                fault = cause_of(error, subject), layout.fields.get(str(role)) if column is None else column
                refused.setdefault(fault, []).append(row)
                continue
            if earlier := self.records.get(id_ := record[self.side]):
                record = self._joined(
                    orjson.loads(earlier), record, layout.has_variants and id_ in self._in_file
                )
            if layout.has_variants:
                self._in_file.add(id_)
            if id_ in self._latest or len(self._latest) < _KEPT_ROWS:
                self._latest[id_] = record
            # orjson leaves spare room after its output, and a copy drops that.
            self.records[id_] = bytes(memoryview(orjson.dumps(record)))
        for (cause, column), rows in refused.items():
            batch.reject(np.isin(np.arange(len(batch.lines)), rows), cause, column)

    def _joined(self, earlier: Record, later: Record, is_variant: bool) -> Record:
        if is_variant:
            self.merged += 1
            return with_variant(earlier, later)
        joined = overlaid(earlier, later)
        if name := disagreement(earlier, later):
            self.conflicting += 1
            example = f"{later[self.side]!r} has several values for {name!r}"
            self._conflict = f"Rows with one id disagree, and the last wins: {example}."
        elif joined != earlier:
            self.merged += 1
        return joined


def _flag(cell: str) -> bool | str:
    return _FLAGS.get(cell.lower(), cell)


def _object(cell: str) -> Record | str:
    try:
        parsed = orjson.loads(cell)
    except orjson.JSONDecodeError:
        return cell
    # Parquet gives every row every key, with null where it has no value.
    return (
        {key: value for key, value in parsed.items() if value is not None} if type(parsed) is dict else cell
    )
