"""Numbers as people write them: 1234.5, 1,234.5, 1.234,5 or 1 234,5."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.errors import Invalid
from app.ingest.formats.tables import Batch, Table, as_text, distinct, matches
from app.ingest.known.headers import ORDER_ROLES
from app.ingest.options import ImportOptions
from app.items.attributes import CURRENCY
from models.kernels.arrays import Bools, Floats

# What databases write for a cell without a value.
EMPTY = r"^(|NULL|null|\\N)$"
# What people and programs write among numbers where they have none.
MISSING = r"(?i)^(|null|none|\\N|n/?a|nan|-|\?|#[a-z/0]+[!?]?)$"

_GAPS = " '’\u00a0\u202f"  # noqa: RUF001
_MARKS = {"point": (".", ","), "comma": (",", ".")}


def _pattern(mark: str, thousands: str) -> str:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{thousands}{_GAPS}]\d{{3}})+)"
    return rf"^[-+]?({whole}([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?$"


def _plain(text: pa.Array) -> pa.Array:
    """Full-width digits and the minus sign as ASCII has them."""
    if not pc.all(pc.string_is_ascii(text)).as_py():
        wide = matches(text, r"[\x{ff0b}-\x{ff19}]")
        text = pc.replace_substring(
            pc.if_else(wide, pc.utf8_normalize(text, "NFKC"), text), "\N{MINUS SIGN}", "-"
        )
    return text


def is_number(text: pa.Array) -> Bools:
    return matches(_plain(text), "|".join(_pattern(*marks) for marks in _MARKS.values()))


def without_currency(text: pa.Array, mixed: bool = False) -> pa.Array:
    """`$9.00` and `9.00 EUR` as `9.00`, unless there are several currencies, whose amounts do not compare."""
    marked = pc.extract_regex(text, rf"^-?(?P<before>{CURRENCY})|(?P<after>{CURRENCY})$").drop_null()
    if not mixed and len(pc.binary_join_element_wise(*marked.flatten(), "").unique()) != 1:
        return text
    return pc.replace_substring_regex(
        text, rf"^(-?)(?:{CURRENCY})[ \x{{a0}}]?|[ \x{{a0}}]?(?:{CURRENCY})$", r"\1"
    )


class Numbers:
    """Reads one column. `1,234` means what its other values show; if none does, the user must say."""

    def __init__(self, table: Table, column: int, options: ImportOptions) -> None:
        self._table, self._column, self._given = table, column, options.decimal
        self._seen: set[str] = set()

    def read(
        self,
        batch: Batch,
        role: str,
        bounds: tuple[float, float] = (-np.inf, np.inf),
        rows: Bools | None = None,
        called: str | None = None,
    ) -> Floats:
        """NaN for an empty cell, and outside `rows`. What is no number within `bounds` is rejected."""
        text = as_text(batch.columns[self._column])
        text, cells = distinct(text if rows is None else pc.if_else(rows, text, ""))
        text = pc.utf8_trim_whitespace(text)
        if role in ORDER_ROLES:  # accounts write -3 as (3) or 3-
            text = pc.replace_substring_regex(text, r"^\((.+)\)$|^(.+)-$", r"-\1\2")
        if is_money := role in ("value", "price"):  # in its order's currency, whichever that is
            text = without_currency(text, mixed=True)
        values, (low, high) = self.parse(text), bounds
        bad = ~np.isfinite(values) & ~matches(text, MISSING if is_money else EMPTY)
        batch.reject(bad[cells], f"the {role} is not a number", self._column)
        cause = f"the {role} is outside the {called or 'range'} from {low:,.15g} to {high:,.15g}"
        batch.reject(((values < low) | (values > high))[cells], cause, self._column)
        return values[cells]

    def parse(self, text: pa.Array) -> Floats:
        """NaN for what is not a number."""
        text = _plain(text)
        fits = {name: matches(text, _pattern(*marks)) for name, marks in _MARKS.items()}
        either = fits["point"] & fits["comma"]
        if self._given and not self._table.typed:
            fits = {self._given: fits[self._given]}
        else:
            self._seen.update(name for name in fits if (fits[name] & ~either).any())
            unmeant = "point" if self._mark(text.filter(either)) == "comma" else "comma"
            fits[unmeant] = fits[unmeant] & ~either
        values = np.full(len(text), np.nan)
        for name, chosen in fits.items():
            mark, thousands = _MARKS[name]
            bare = pc.replace_substring_regex(text.filter(chosen), f"[+{thousands}{_GAPS}]", "")
            values[chosen] = pc.replace_substring(bare, mark, ".").cast(pa.float64()).to_numpy()
        return values

    def _mark(self, either: pa.Array) -> str:
        if len(self._seen) == 1:
            return next(iter(self._seen))
        # Semicolons separate fields where the comma is the decimal mark, so there 1.234 is in doubt too.
        doubtful = either.filter(matches(either, "[.,]" if self._table.separator == ";" else ","))
        if len(doubtful):
            raise Invalid(
                f"in {self._table.label(self._column)}, {doubtful[0].as_py()} could have a decimal mark or "
                "a thousands mark. Pass --decimal point or --decimal comma.",
                "decimal",
            )
        return "point"
