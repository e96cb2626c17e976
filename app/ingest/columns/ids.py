"""Ids and names in a file: tidied, checked once each, and numbered in order of first mention."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import ValidationError

from app.ingest.formats.formula_escape import NO_ID, NULL, ROUNDED, WITH_POINT, unguard
from app.ingest.formats.tables import Batch, Column, Table, as_mask, as_text, as_values, distinct, matches
from models.kernels.arrays import Bools, Ints

NONE = -1  # the code of an empty cell
_NEW = -2


def tidy_text(text: pa.Array, table: Table) -> pa.Array:
    return text if table.typed else unguard(pc.if_else(matches(text, f"^{NULL}$"), "", text))


def read_ids(batch: Batch, table: Table, column: int, role: str) -> tuple[pa.Array, Ints]:
    """The different ids of a column, and which of them each row holds."""
    text, cells = distinct(as_text(batch.columns[column]))
    if table.typed:
        batch.reject(_no_ids(batch.columns[column]), f"the {role} is neither text nor a whole number", column)
    elif not pc.all(pc.ascii_is_decimal(text)).as_py():
        text = pc.if_else(matches(text, f"^ *{NO_ID} *$"), "", text)
        cause = f"a spreadsheet has rounded the {role}'s id; format the column as text and save it again"
        batch.reject(matches(text, rf"^ *{ROUNDED} *$")[cells], cause, column)
        # Only where every id is a whole number: 1.0 beside 1.1 is an id of its own.
        if matches(text, rf"^ *({WITH_POINT}|\d*) *$").all():
            text = pc.replace_substring_regex(text, r"\.0+ *$", "")
    return tidy_text(text, table), cells


def _no_ids(column: Column) -> Bools:
    """Past 2**53 a float is whole only because it was rounded."""
    if not isinstance(column, list) and not (
        pa.types.is_floating(column.type) or pa.types.is_nested(column.type)
    ):
        return np.zeros(len(column), np.bool_)
    fine = (str, int, type(None))
    return np.array(
        [
            type(cell) not in fine and not (type(cell) is float and cell.is_integer() and abs(cell) < 2**53)
            for cell in as_values(column)
        ],
        np.bool_,
    )


def cause_of(error: ValidationError, role: str | None = None) -> str:
    first = error.errors()[0]
    subject = role or str(first["loc"][0])
    if first["type"] == "string_too_short":
        return f"the {subject} is empty"
    message = first["msg"].removeprefix("Value error, ")
    return f"the {subject} is refused: {message[0].lower()}{message[1:]}"


class Vocabulary:
    def __init__(self, check: Callable[[str], str], is_vital: bool = True) -> None:
        """Text that fails the `check` costs its row if it is vital, and otherwise counts as empty."""
        self._check, self._is_vital = check, is_vital
        self._codes: dict[str, int] = {}

    def __len__(self) -> int:
        return len(self._codes)

    def decode(self, codes: Ints) -> list[str | None]:
        texts: list[str | None] = self.texts().take(pa.array(np.array(codes), mask=codes == NONE)).to_pylist()
        return texts

    def texts(self) -> pa.Array:
        return pa.array(list(self._codes), pa.string())

    def code(self, text: str) -> int:
        if text not in self._codes:
            self._codes[self._check(text)] = len(self._codes)
        return self._codes[text]

    def encode(self, batch: Batch, table: Table, column: int, role: str, default: int | None = None) -> Ints:
        """Each row's code, or `default` for an empty cell. Rows whose text is not allowed are rejected."""
        text, cells = read_ids(batch, table, column, role)
        texts = text.to_pylist()
        codes = np.array([self._codes.get(each, _NEW) for each in texts], np.int32)
        if default is not None:
            codes[as_mask(pc.equal(text, ""))] = default
        refused: dict[str, list[int]] = {}
        for place in np.flatnonzero(codes == _NEW).tolist():
            try:
                codes[place] = self.code(texts[place])
            except ValidationError as error:
                codes[place] = NONE
                refused.setdefault(cause_of(error, role), []).append(place)
        for cause, places in refused.items() if self._is_vital else ():
            batch.reject(np.isin(cells, places), cause, column)
        return codes[cells]
