"""CSV and its relatives: which separator a file uses, and its lines as rows of cells."""

import csv
import io
import re
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.errors import Invalid
from app.ingest import limits
from app.ingest.formats.header import SAMPLE_ROWS, HeaderSearch
from app.ingest.formats.rows import Rows, table_of
from app.ingest.formats.tables import Fault, Table, matches
from app.ingest.formats.text import Text, line_too_long

# Where two fit equally well the earlier wins: `1;2;4,5` has a decimal comma, and titles have spaces.
SEPARATORS = ("\t", "::", ";", "|", ",", " ")
_UNUSED = "\x1f"  # a separator that text does not hold
_NUMBERS_BETWEEN_SPACES = re.compile(r" *\d+ +\d+( +-?\d+([.,]\d+)?)+\s*")

csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_CHARACTERS))


def read_delimited(text: Text, search: HeaderSearch) -> Table:
    start = next(text.blocks())[0]
    if start.count("\0") > len(start) // 4:
        raise Invalid("it is not text, or is UTF-16 without a mark: try --encoding utf-16-le.", "encoding")
    lines = io.StringIO(start, newline="").readlines()[:SAMPLE_ROWS]
    separator = search.options.separator or _choose_separator(lines, search)
    table = table_of("delimited text", lambda: _split(text.blocks(), separator), search)
    table.encoding, table.separator = text.encoding, separator
    return table


def _choose_separator(lines: list[str], search: HeaderSearch) -> str:
    if all(_NUMBERS_BETWEEN_SPACES.fullmatch(line) for line in lines if line.strip()):
        return " "
    sample = "".join(lines)

    def merit(separator: str) -> tuple[int, float]:
        rows = next(_split([(sample, 1.0)], separator)).cells.to_pylist()
        recognised, fit = search.merit(rows)
        # Spaces are common inside values, so they separate only where nothing else can.
        return recognised, fit / 2 if separator == " " else fit

    merits = {separator: merit(separator) for separator in SEPARATORS if separator in sample}
    best = max(merits, key=merits.__getitem__, default=",")
    return best if merits.get(best, (0, 0)) > (merit(_UNUSED)[0], 0) else ","


def _split(blocks: Iterable[tuple[str, float]], separator: str) -> Iterator[Rows]:
    line = 1
    blocks = iter(blocks)
    for block, done in blocks:
        # Files with `::` never quote, and a title in them may start with a quotation mark.
        if '"' not in block or separator == "::":
            rows = _split_plain(block, separator, line, done)
            line += len(rows.lines)
        elif regular := _split_regular(block, separator, line, done):
            rows = regular
            line += len(rows.lines)
        else:
            lines = io.StringIO(block, newline="").readlines()
            rows = _split_quoted(lines, blocks, separator, line, done)
            line += len(lines)
        yield rows


def _split_plain(block: str, separator: str, first_line: int, done: float) -> Rows:
    if "\r" in block:
        block = block.replace("\r\n", "\n").replace("\r", "\n")
    lines = pc.split_pattern(pa.array([block.removesuffix("\n")], pa.string()), "\n").flatten()
    if pc.max(pc.utf8_length(lines)).as_py() > limits.LINE_CHARACTERS:
        raise line_too_long()
    if separator == " ":
        cells = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(lines))
    else:
        cells = pc.split_pattern(lines, separator)
    return Rows(cells, np.arange(first_line, first_line + len(lines)), done, [])


def _split_regular(block: str, separator: str, first_line: int, done: float) -> Rows | None:
    """Far faster than the `csv` module, if every quoted cell keeps to the rules and to one line."""
    if separator == " " or not separator.isascii() or _UNUSED in block:
        return None
    data = np.frombuffer(bytearray(block, "utf-8"), np.uint8)
    data[(data == ord(separator)) & ~np.logical_xor.accumulate(data == ord('"'))] = ord(_UNUSED)
    rows = _split_plain(data.tobytes().decode(), _UNUSED, first_line, done)
    is_quoted = pc.match_substring(rows.cells.values, '"')
    quoted = rows.cells.values.filter(is_quoted)
    if not matches(quoted, '^"(?:[^"]|"")*"$').all():
        return None
    bare = pc.replace_substring(pc.utf8_slice_codeunits(quoted, 1, -1), '""', '"')
    cells = pc.replace_with_mask(rows.cells.values, is_quoted, bare)
    return rows._replace(cells=pa.ListArray.from_arrays(rows.cells.offsets, cells))


def _split_quoted(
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
        reader = csv.reader(lines_from(offset), delimiter=separator, skipinitialspace=True, strict=True)
        try:
            for row in reader:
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


def _split_loosely(line: str, separator: str) -> list[str] | None:
    """The cells of a line that breaks CSV's rules for quotes, if it has a plain meaning all the same."""
    if separator in "\t|":
        return line.split(separator)  # programs that write these seldom quote
    tidy = re.sub(rf'" +(?={re.escape(separator)}|$)', '"', line)
    try:
        return next(csv.reader([tidy], delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        return None
