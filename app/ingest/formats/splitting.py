"""Blocks of delimited text as rows of cells, each with its line."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from app.ingest import limits
from app.ingest.formats.rows import Rows
from app.ingest.formats.tables import Fault, matches
from app.ingest.formats.text import line_too_long

UNUSED = "\x1f"  # a separator that text does not hold
_ARROW_BLOCK = limits.LINE_CHARACTERS // 2  # Arrow refuses a line that spans more than two

csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_CHARACTERS))


def split(blocks: Iterable[tuple[str, float]], separator: str) -> Iterator[Rows]:
    """Arrow reads a block whose rows are regular, and the slower `csv` module reads the others."""
    if separator == "::":  # both split at one character
        blocks, separator = ((block.replace("::", UNUSED), done) for block, done in blocks), UNUSED
    line, blocks = 1, iter(blocks)
    for block, done in blocks:
        if separator == " " and '"' not in block and ("\t" in block or "  " in block):
            block = "\n".join(" ".join(each.split()) for each in block.splitlines())
        if (cells := _read_regular(block, separator)) is not None:
            yield Rows(cells, np.arange(line, line + len(cells)), done, [])
            line += len(cells)
        else:
            lines = io.StringIO(block, newline="").readlines()
            yield _read_irregular(lines, blocks, separator, line, done)
            line += len(lines)


def _reader(lines: Iterable[str], separator: str) -> Any:
    # Files with `::` never quote, and a title in them may start with a quotation mark.
    quote = None if separator == UNUSED else '"'
    return csv.reader(lines, delimiter=separator, quotechar=quote, skipinitialspace=True, strict=True)


def _read_regular(block: str, separator: str) -> pa.ListArray | None:
    """The cells, if each line is a row of one width. Arrow would drop a stray quote without a word."""
    end = rf"\x{{{ord(separator):x}}}\r\n"
    cell = rf'(?:"(?:[^"\r\n]|"")*"| *(?:[^" {end}][^{end}]*)?)'
    quoted = separator != UNUSED and '"' in block
    if quoted and not matches(pa.array([block]), f"^(?:{cell}[{end}])*{cell}$")[0]:
        return None
    try:
        first = next(_reader(re.split("[\r\n]", block[:_ARROW_BLOCK], maxsplit=1), separator))
        names = list(map(str, range(min(len(first), limits.GRID_COLUMNS) or 1)))
        table = pyarrow.csv.read_csv(
            pa.BufferReader(block.encode()),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=_ARROW_BLOCK),
            pyarrow.csv.ParseOptions(
                delimiter=separator, quote_char=quoted and '"', ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, pa.string())),
        )
    except (ValueError, csv.Error):
        return None
    cells = pa.concat_arrays([chunk for column in table.columns for chunk in column.chunks])
    by_row = np.arange(len(cells), dtype=np.int32).reshape(len(names), -1).T.ravel()
    return pa.ListArray.from_arrays(np.arange(0, len(cells) + 1, len(names)), cells.take(by_row))


def _read_irregular(
    lines: list[str], more: Iterator[tuple[str, float]], separator: str, first_line: int, done: float
) -> Rows:
    """Split `lines`, extending them from `more` if the last row goes on in the next block."""
    if max(map(len, lines)) > limits.LINE_CHARACTERS:
        raise line_too_long()

    def lines_from(index: int) -> Iterator[str]:
        while True:
            if index == len(lines):
                lines.extend(io.StringIO(next(more, ("", 1.0))[0], newline=""))
                if index == len(lines):
                    return
            yield lines[index]
            index += 1

    rows: list[list[str]] = []
    starts: list[int] = []
    faults: list[Fault] = []
    start = 0
    while start < len(lines):
        offset = start
        reader = _reader(lines_from(offset), separator)
        try:
            for row in reader:
                if offset + reader.line_num > start + 1:
                    _refuse_swallowing(lines[start : offset + reader.line_num], separator)
                rows.append(row)
                starts.append(start)
                start = offset + reader.line_num
                if start == len(lines):
                    break
        except csv.Error:
            # Start again on the next line, so that a stray quote never swallows the rows after it.
            line = lines[start].rstrip("\r\n")
            if (cells := _split_loosely(line, separator)) is not None:
                rows.append(cells)
                starts.append(start)
            else:
                cause = 'a quotation mark is not closed, or is not doubled ("") inside quotes'
                faults.append(Fault(first_line + start, cause, line, line.split(separator)))
            start += 1
    cells = pa.array(rows, pa.list_(pa.string()))
    return Rows(cells, first_line + np.array(starts, np.int64), done, faults)


def _refuse_swallowing(lines: list[str], separator: str) -> None:
    """`"Open` in one row and `12"` in a later one make a valid cell, but each of its lines is a whole row."""
    rows = [line.split(separator) for line in lines if line.strip()]
    if len(rows) > 1 and len(set(map(len, rows))) == 1 and len(rows[0]) > 1:
        # Sentences have commas too, so there the lines must also start alike, with an id.
        starts = {re.sub(r"\d+", "0", row[0]) for row in rows}
        if separator in "\t|" or (len(starts) == 1 and "0" in starts.pop()):
            raise csv.Error


def _split_loosely(line: str, separator: str) -> list[str] | None:
    """The cells of a line that breaks CSV's rules for quotes, if it has a plain meaning all the same."""
    if separator in "\t|" and '\\"' not in line:
        return line.split(separator)  # programs that write these seldom quote
    tidy = re.sub(r'\\([\\"])', lambda found: found[1].replace('"', '""'), line)  # as MySQL and Spark escape
    tidy = re.sub(rf'" +(?={re.escape(separator)}|$)', '"', tidy)
    try:
        cells: list[str] = next(_reader([tidy], separator))
    except csv.Error:
        return None
    return cells
