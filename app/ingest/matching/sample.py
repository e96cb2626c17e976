"""The first rows of a table, by which its columns are judged."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.ingest.columns.numbers import MISSING, is_number
from app.ingest.formats.tables import Batch, as_text, distinct, matches

_ROWS = 1000


class Sample:
    def __init__(self, first: Batch) -> None:
        self._cells = [pc.utf8_trim_whitespace(as_text(cells[:_ROWS])) for cells in first.columns]
        self.empty = [not matches(as_text(cells), r"\S").any() for cells in first.columns]

    def filled(self, column: int) -> pa.Array:
        return self._cells[column].filter(~matches(self._cells[column], MISSING))

    def holds(self, column: int, pattern: str) -> bool:
        """Whether most cells match: a few bad rows do not change what a column is."""
        return bool(2 * matches(self.filled(column), pattern).sum() > len(self.filled(column)))

    def holds_numbers(self, column: int) -> bool:
        return bool(2 * is_number(self.filled(column)).sum() > len(self.filled(column)))

    def values(self, column: int) -> int:
        """How many different ones it has."""
        return len(self.filled(column).unique())

    def variation(self, column: int, within: int) -> float | None:
        """Of the values of `within` that repeat, the share with several in `column`, or else None."""
        rows = ~matches(self._cells[within], MISSING)
        keys, values = (distinct(self._cells[each].filter(rows))[1] for each in (within, column))
        repeated = np.bincount(keys) > 1
        if not repeated.any():
            return None
        filled = ~matches(self._cells[column].filter(rows), MISSING)
        pairs = np.unique(np.stack([keys, values])[:, filled], axis=1)
        return float((np.bincount(pairs[0], minlength=len(repeated))[repeated] > 1).mean())
