"""CSV and its relatives: which separator a file uses, if it is a table at all."""

import io
import re
from collections.abc import Iterator
from itertools import accumulate, islice

from app.errors import Invalid
from app.ingest.formats.header import SAMPLE_ROWS, HeaderSearch
from app.ingest.formats.rows import table_of
from app.ingest.formats.splitting import UNUSED, split
from app.ingest.formats.tables import Table
from app.ingest.formats.text import Text
from app.ingest.known.sources import SECTION_HEADER, SECTIONS
from app.ingest.limits import not_a_table

# Where two fit equally well the earlier wins: `1;2;4,5` has a decimal comma, and titles have spaces.
SEPARATORS = ("\t", "::", ";", "|", ",", " ")
_NUMBERS_BETWEEN_SPACES = re.compile(r" *\d+ +\d+( +-?\d+([.,]\d+)?)+\s*")
_WORDS = re.compile(r"\W*[^\W\d]+(?:[,;:]? [\w'’-]+){3}")  # noqa: RUF001


def read_delimited(text: Text, search: HeaderSearch) -> Table:
    start = next(text.blocks())[0]
    if start.count("\0") > len(start) // 4:
        encoding = "utf-16-be" if start.startswith("\0") else "utf-16-le"
        raise Invalid(f"it looks like UTF-16 without its mark. Pass --encoding {encoding}.", "encoding")

    def blocks() -> Iterator[tuple[str, float]]:
        return _without_sections(text.blocks()) if SECTIONS.match(start) else text.blocks()

    separator = search.options.separator or _choose_separator(_first_lines(next(blocks())[0]), search)
    table = table_of("delimited text", lambda: split(blocks(), separator), search)
    table.encoding, table.separator = text.encoding, separator
    return table


def _first_lines(block: str) -> list[str]:
    """Those of the first rows. A line break between quotation marks is part of a cell, and ends no row."""
    lines = io.StringIO(block, newline="").readlines()
    marks = accumulate(line.count('"') for line in lines)
    ends = (number for number, so_far in enumerate(marks, 1) if so_far % 2 == 0)
    return lines[: max([SAMPLE_ROWS, *islice(ends, SAMPLE_ROWS)])]


def _without_sections(blocks: Iterator[tuple[str, float]]) -> Iterator[tuple[str, float]]:
    """Each row gets the id that stands above it, and keeps its line."""
    above = ""
    for block, done in blocks:
        lines = block.splitlines()
        for number, line in enumerate(lines):
            if line.endswith(":"):
                lines[number], above = "" if above else SECTION_HEADER, line[:-1]
            elif line:
                lines[number] = f"{above},{line}"
        yield "\n".join(lines) + "\n", done


def _choose_separator(lines: list[str], search: HeaderSearch) -> str:
    if all(_NUMBERS_BETWEEN_SPACES.fullmatch(line) for line in lines if line.strip()):
        return " "
    sample = "".join(lines)

    def merit(separator: str) -> tuple[int, float]:
        rows = next(split([(sample, 1.0)], separator)).cells.to_pylist()
        recognised, fit = search.merit(rows, by_spaces=separator == " ")
        # Spaces are common inside values, so they separate only where nothing else can.
        return recognised, fit / 2 if separator == " " else fit

    merits = {separator: merit(separator) for separator in SEPARATORS if separator in sample}
    best = max(merits, key=merits.__getitem__, default=",")
    recognised, fit = merits.get(best, (0, 0.0))
    alone = merit(UNUSED)[0]
    if not alone and not (recognised and fit >= 0.5) and _is_prose(lines, fit):
        raise not_a_table("it reads like running text")
    return best if (recognised, fit) > (alone, 0) else ","


def _is_prose(lines: list[str], fit: float) -> bool:
    """Most of it starts with a run of words, and either ends like sentences or does not line up."""
    worded = [line.strip() for line in lines if _WORDS.match(line)]
    ended = sum(line.endswith((".", "!", "?")) for line in worded)
    return 2 * sum(map(len, worded)) > sum(map(len, lines)) and (fit < 0.8 or 2 * ended > len(worded))
