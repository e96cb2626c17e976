"""Where a table starts among the first rows of a sheet or a text file, and whether it has a header."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from app.errors import Invalid
from app.ingest.known.headers import ROLES, known_names, simplify
from app.ingest.limits import not_a_table
from app.ingest.options import ImportOptions, Kind

SAMPLE_ROWS = 100

_NUMBER_OR_DATE = re.compile(r"[-+]?[.,]?\d[\d.,:/ TZ+-]*([eE][-+]?\d+)?")

Row = list[str]


class Start(NamedTuple):
    row: int  # of the header, or else of the first row of data
    named: bool
    width: int


@dataclass(frozen=True)
class HeaderSearch:
    kind: Kind
    options: ImportOptions

    def find(self, rows: list[Row]) -> Start:
        rows = _stripped(rows)
        if not any(map(any, rows)):
            raise not_a_table("it is empty")
        if self.options.header is not False and (known := self._known_header(rows)) is not None:
            return Start(known, True, len(rows[known]))
        width = _usual_width(rows)
        first = _first_full_row(rows, width)
        named = self.options.header
        if named is None:
            named = self.options.grid or _looks_like_header(rows[first], rows[first + 1 :])
        if named:
            return Start(first, True, len(rows[first]))
        # Without a header to mark the start, only a lone phrase is passed over as a title.
        is_title = [width > 1 and sum(map(bool, row)) <= 1 and not _numbers(row) for row in rows[:first]]
        return Start([*is_title, False].index(False), False, width)

    def merit(self, rows: list[Row], by_spaces: bool = False) -> tuple[int, float]:
        """How well a split explains a file: the names it finds, then the share of rows that line up."""
        rows = _stripped(rows)
        if not any(map(any, rows)):
            return 0, 0.0
        if (known := self._known_header(rows)) is not None:
            share = _fitting_share(rows, known)
            recognised = self._recognised(rows[known]) if share >= 0.5 or len(rows[known]) > 1 else 0
            # The words of a sentence, or of names between commas, are no header.
            if by_spaces and (share < 0.5 or re.search("[,;|]", "".join(rows[known]))):
                return 0, 0.0
            return recognised, share * (len(rows[known]) > 1)
        width = _usual_width(rows)
        filled = [row for row in rows if any(row)]
        return 0, (width > 1) * sum(len(row) == width for row in filled) / len(filled)

    def _recognised(self, row: Row) -> int:
        # A word that stands alone, such as "Ratings", is a title unless it names a column of ids.
        known = known_names(self.kind, ids_only=filled_width(row) == 1)
        return sum(name in known or name in self._chosen_names for name in set(map(simplify, row)))

    @cached_property
    def _chosen_names(self) -> set[str]:
        chosen = (self.options.column(role) or "" for role in ROLES[self.kind])
        return {simplify(name) for name in chosen if not name.isdigit()} - {"", "none"}

    def _known_header(self, rows: list[Row]) -> int | None:
        """The row with the most names that we know. One name alone could be a value, so it needs support."""
        if self.options.grid:
            return None
        first = _first_full_row(rows, _usual_width(rows))
        merits = {
            index: (_fitting_share(rows, index) >= 0.5, count)
            for index, row in enumerate(rows)
            if (count := self._recognised(row)) > 1
            or (count and index <= first + 1 and _is_heading(rows, index, self._recognised(row[:1]) > 0))
        }
        return max(merits, key=merits.__getitem__, default=None)


def filled_width(row: Row) -> int:
    """The number of cells up to the last that holds something."""
    return max((index + 1 for index, cell in enumerate(row) if cell.strip()), default=0)


def _stripped(rows: list[Row]) -> list[Row]:
    return [[cell.strip() for cell in row] for row in rows]


def _numbers(row: Row) -> int:
    return sum(bool(_NUMBER_OR_DATE.fullmatch(cell)) for cell in row)


def _is_heading(rows: list[Row], index: int, starts_with_name: bool) -> bool:
    """Words only or a known name first, with no data above, and not a mere note among the titles."""
    above = [row for row in rows[:index] if any(row)]
    if _numbers(rows[index]) and not starts_with_name:
        return False
    if any(len(row) == len(rows[index]) and all(row) for row in above):
        return False
    below = [row for row in rows[index + 1 :] if any(row)]
    return not below or not above or 2 * filled_width(rows[index]) > filled_width(below[-1])


def _usual_width(rows: list[Row]) -> int:
    # From the end, so that in a tie the data outvotes the title.
    return Counter(len(row) for row in reversed(rows) if any(row)).most_common(1)[0][0]


def _first_full_row(rows: list[Row], width: int) -> int:
    """The first row that is about as full as the table, unlike the titles and notes above it."""
    widths = sorted(filled_width(row) for row in rows if any(row))
    usual = widths[(len(widths) - 1) // 2]
    full = (i for i, row in enumerate(rows) if len(row) >= width and filled_width(row) >= min(usual, 3))
    return next(full, 0)


def _fitting_share(rows: list[Row], header: int) -> float:
    least, most = filled_width(rows[header]), len(rows[header])
    below = [row for row in rows[header + 1 :] if any(row)]
    return sum(len(row) >= least and not any(row[most:]) for row in below) / len(below) if below else 1.0


def _looks_like_header(first: Row, below: list[Row]) -> bool:
    """Judge a first row in which no name is known."""
    if _numbers(first):
        return False
    columns = [
        (name, cells)
        for index, name in enumerate(first)
        if name and (cells := [row[index] for row in below if index < len(row) and row[index]])
    ]
    if any(_numbers(cells) == len(cells) for _, cells in columns):
        return True
    if any(name in cells for name, cells in columns):
        return False
    if any(re.search(r"\d", name) for name in first):
        return False
    if any(all(re.search(r"\d", cell) for cell in cells) for _, cells in columns):
        return True
    shown = ", ".join(first[:6])[:200]
    raise Invalid(f"its first row ({shown}) could be names or data. Pass --header or --no-header.", "header")
