"""Parquet, JSON and JSON Lines."""

import ast
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import IO, Any

import numpy as np
import orjson
import pyarrow as pa

from app.errors import Invalid
from app.ingest import limits
from app.ingest.formats.tables import Batch, Fault, Table, check_width
from app.ingest.formats.text import Text, line_too_long
from app.ingest.formats.unpacking import too_large

_BATCH_ROWS = 100_000

# Numbered JSON values, a part of the file at a time, with the share that has been read.
Parts = Iterator[tuple[list[tuple[int, Any]], float]]


def read_parquet(file: IO[bytes]) -> Table:
    from pyarrow.parquet import ParquetFile

    def damaged(error: Exception) -> Invalid:
        return Invalid(f"the Parquet file is damaged ({str(error).strip()}).")

    try:
        parquet = ParquetFile(file)
    except (pa.ArrowException, OSError) as error:
        raise damaged(error) from error
    metadata = parquet.metadata
    if sum(metadata.row_group(i).total_byte_size for i in range(metadata.num_row_groups)) > limits.FILE_BYTES:
        raise too_large(limits.FILE_BYTES)
    names = [name for name in parquet.schema_arrow.names if not name.startswith("__index_level_")]
    check_width(len(names), limits.COLUMNS)

    def batches() -> Iterator[Batch]:
        read = 0
        try:
            for part in parquet.iter_batches(_BATCH_ROWS, columns=names):
                lines = np.arange(read, read + len(part)) + 1
                read += len(part)
                yield Batch(list(map(_readable, part.columns)), lines, read / metadata.num_rows)
        except (pa.ArrowException, OSError) as error:
            raise damaged(error) from error

    return Table("Parquet", names, batches, typed=True, unit="row")


def _readable(column: pa.Array) -> pa.Array:
    """Bytes as text: UTF-8 if they are that, else a UUID or hexadecimal digits."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if isinstance(column, pa.ExtensionArray):
        column = column.storage
    is_uuid = column.type == pa.binary(16)
    if not (is_uuid or "binary" in str(column.type).partition("<")[0]):
        return column
    if not is_uuid:
        with suppress(pa.ArrowInvalid):
            return column.cast(pa.string())
    cells = column.to_pylist()
    return pa.array(
        [c if c is None else str(uuid.UUID(bytes=c)) if len(c) == 16 else c.hex() for c in cells], pa.string()
    )


def read_json(text: Text) -> Table:
    """One object a line, a list of objects, or an object that holds such a list, as the API's bodies do."""
    lines = text.read(2 * limits.LINE_CHARACTERS).lstrip().split("\n", 2)
    several = len(lines) > 1 and all(type(_parse(line)) is dict for line in lines[:2])
    if several or (
        any(map(_is_record, lines[:2])) and lines[0].startswith("{") and len(lines[0].strip()) > 1
    ):
        return _table_of_records("JSON Lines", "line", lambda: _json_lines(text), text)
    if text.size > limits.WHOLE_FILE_BYTES:
        raise too_large(limits.WHOLE_FILE_BYTES, "Save it as JSON Lines.")
    try:
        document = orjson.loads(text.read())
    except orjson.JSONDecodeError as error:
        raise Invalid(f"line {error.lineno} is not valid JSON: {error.msg}.") from error
    if isinstance(document, dict):
        lists = _lists_of_objects(document)
        if len(lists) > 1 or (not lists and all(isinstance(value, dict) for value in document.values())):
            raise Invalid('it should be a list of objects, one a row: [{"user": ..., "item": ...}, ...].')
        document = lists[0] if lists else [document]

    if not document:
        return Table("JSON", [], lambda: iter(()), typed=True)

    def parts() -> Parts:
        numbered = enumerate(document, 1)
        while part := list(islice(numbered, _BATCH_ROWS)):
            yield part, part[-1][0] / len(document)

    return _table_of_records("JSON", "record", parts, text)


def _lists_of_objects(document: dict[str, Any]) -> list[list[Any]]:
    if list(document.values()) == [[]]:
        return [[]]
    return [
        value
        for value in document.values()
        if value and isinstance(value, list) and isinstance(value[0], dict)
    ]


def _parse(line: str) -> Any:
    try:
        return orjson.loads(line)
    except orjson.JSONDecodeError:
        if line.startswith("{'"):  # as Python prints it, and some public data sets have it
            with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
                return orjson.loads(orjson.dumps(ast.literal_eval(line)))
        return line


def _is_record(line: str) -> bool:
    return isinstance(value := _parse(line), dict) and not _lists_of_objects(value)


def _json_lines(text: Text) -> Parts:
    first = 1
    for block, done in text.blocks():
        lines = block.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n").split("\n")
        if max(map(len, lines)) > limits.LINE_CHARACTERS:
            raise line_too_long()
        yield [(number, _parse(line)) for number, line in enumerate(lines, first) if line.strip()], done
        first += len(lines)


def _table_of_records(file_format: str, unit: str, parts: Callable[[], Parts], text: Text) -> Table:
    # A key may first appear on the last line, so all are read before any is given a meaning.
    keys: dict[str, None] = {}
    for part, _ in parts():
        keys.update(dict.fromkeys(chain.from_iterable(record for _, record in part if type(record) is dict)))
        check_width(len(keys), limits.COLUMNS)
    if not keys:
        raise Invalid('it holds no objects such as {"user": ..., "item": ...}.')

    def batches() -> Iterator[Batch]:
        for part, done in parts():
            records = [record for _, record in part if type(record) is dict]
            lines = np.array([number for number, record in part if type(record) is dict], np.int64)
            faults = [
                Fault(number, "the row is not a valid JSON object", str(other), [str(other)])
                for number, other in part
                if type(other) is not dict
            ]
            yield Batch([[record.get(key) for record in records] for key in keys], lines, done, faults)

    return Table(file_format, list(keys), batches, typed=True, unit=unit, encoding=text.encoding)
