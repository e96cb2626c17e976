"""Times as people write them, read as Unix seconds. A time without a zone is in UTC."""

import datetime
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.errors import Invalid
from app.ingest.columns.numbers import EMPTY
from app.ingest.formats.tables import Batch, Table, as_mask, as_text, distinct, matches
from app.ingest.options import ImportOptions
from models.kernels.arrays import Floats

CLOCK = r"^\s*\d{1,2}:\d\d(:\d\d(\.\d+)?)?( ?[AaPp][Mm])?\s*$"
_NO_TIME = r"^(0000-00-00|0001-01-01)([ T]00:00:00(Z| \+0000 UTC)?)?$"  # as MySQL and Go write it
_NUMBER = r"^-?\d+(\.\d*)?([eE]\+?\d+)?$"
_YEAR_FIRST = r"^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d{8}T)"
_YEAR_LAST = r"^\s*(?P<first>\d\d?)[-/.](?P<second>\d\d?)[-/.](?:\d{4}|\d\d)(?:\D|$)"
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_MONTH_IN_WORDS = rf"(?i)\b{_MONTH}\b.*\d\d"
_AMAZON = r"^\d\d \d\d?, \d{4}$"
TIME_IN_TEXT = "|".join((_YEAR_FIRST, _YEAR_LAST, _AMAZON, f"({_MONTH_IN_WORDS})"))
# The same, but not where it is a part of a title or a sentence.
DATE = rf"{_YEAR_FIRST}|{_YEAR_LAST}|(?i:^([a-z]+,? )?(\d\d?[ /-]{_MONTH}[ /,-]+|{_MONTH} \d\d?,? )\d\d)"

_ORDERS = {"day-first": "%d{}%m{}{}", "month-first": "%m{}%d{}{}"}
_PLAIN_DATES = ["%Y-%m-%d", "%Y/%m/%d", "%m %d %Y"] + [
    weekday + date.replace("%b", month)
    for date in ("%d %b %Y", "%d-%b-%Y", "%d-%b-%y", "%d %b %y", "%d/%b/%Y", "%b %d %Y")
    for month in ("%b", "%B")
    for weekday in ("", "%a ", "%A ")
]
_CLOCKS = [""] + [
    clock + zone
    for clock in (" %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p", " %I:%M%p")
    for zone in ("", "%z", " %z")
]
_TIDYING = (
    (r",?[\s\x{a0}\x{202f}]+", " "),
    (r"(\d)T(\d)", r"\1 \2"),
    (r" ?(UTC|GMT)$|([-+]\d{4}) [A-Z]{2,5}$", r"\2"),  # a zone's name adds nothing to its offset
    (r"^(\w+ \w+ \d+) (\d+:.*) (\d{4})$", r"\1 \3 \2"),  # C and Ruby put the year last
)
# One column has a few patterns. The search for one is slow, so a column of junk must not go on for ever.
_MOST_SHAPES = 60
_EXCEL_EPOCH_DAYS = 25_569


class Times:
    """Reads one column, or a column of dates with the `clock` column beside it."""

    def __init__(self, table: Table, column: int, clock: int | None, options: ImportOptions) -> None:
        self._table, self._column, self._clock, self._format = table, column, clock, options.date_format
        self._numbers_checked = self._format in ("unix", "excel")

    def read(self, batch: Batch) -> Floats:
        """NaN for an empty cell. Rows with anything else that is not a time are rejected."""
        text = as_text(batch.columns[self._column])
        if self._clock is not None:
            text = pc.binary_join_element_wise(text, as_text(batch.columns[self._clock]), " ")
        if pc.all(pc.ascii_is_decimal(text)).as_py() and "%" not in (self._format or ""):
            seconds = self._from_numbers(text.cast(pa.float64()).to_numpy())
            bad = np.isnan(seconds)
        else:
            text, cells = distinct(pc.utf8_trim_whitespace(text))
            text = pc.if_else(matches(text, _NO_TIME), "", text)
            seconds = self._from_text(text)
            seconds, bad = seconds[cells], (np.isnan(seconds) & ~matches(text, EMPTY))[cells]
        batch.reject(
            bad, "the time is not in a known form (a pattern can be given with --date-format)", self._column
        )
        return seconds

    def _from_text(self, text: pa.Array) -> Floats:
        if self._format and "%" in self._format:
            return _parse(text, self._format)
        seconds = np.full(len(text), np.nan)
        if (numeric := matches(text, _NUMBER)).any():
            seconds[numeric] = self._from_numbers(text.filter(numeric).cast(pa.float64()).to_numpy())
        if (iso := matches(text, _YEAR_FIRST)).any():
            seconds[iso] = _parse(text.filter(iso), "ISO8601")
        if (rest := np.isnan(seconds) & matches(text, TIME_IN_TEXT)).any():
            seconds[rest] = self._from_patterns(text.filter(rest))
        return seconds

    def _from_numbers(self, numbers: Floats) -> Floats:
        if self._format == "excel":
            return np.round((numbers - _EXCEL_EPOCH_DAYS) * 86_400)
        low, high = numbers.min(), numbers.max()
        if self._format != "unix":
            for digits, pattern in ((0, "%Y%m%d"), (6, "%Y%m%d%H%M%S")):
                if low >= 1900_01_01 * 10**digits and high <= 2100_01_01 * 10**digits:
                    return _parse(pa.array(numbers.astype(np.int64)).cast(pa.string()), pattern)
        if not self._numbers_checked and low >= 20_000 and high <= 60_000:  # as days, from 1954 to 2064
            raise Invalid(
                f"in {self._table.label(self._column)}, {low:g} could be a spreadsheet's day number or "
                "Unix seconds. Pass --date-format excel or --date-format unix.",
                "date_format",
            )
        self._numbers_checked = True
        if high < 1e11:
            return numbers
        # As seconds, 1e11 is past the year 5000; as milliseconds it is 1973. So on for finer units.
        return numbers / 1000.0 ** np.searchsorted([1e11, 1e14, 1e17], numbers, "right")

    def _from_patterns(self, text: pa.Array) -> Floats:
        dates = _PLAIN_DATES
        if matches(text, _YEAR_LAST).any():
            order = _ORDERS[self._order]
            dates = [order.format(mark, mark, year) for mark in "/.-" for year in ("%Y", "%y")] + dates
        for old, new in _TIDYING:
            text = pc.replace_substring_regex(text, old, new)
        seconds = np.full(len(text), np.nan)
        untried = np.ones(len(text), np.bool_)
        for _ in range(_MOST_SHAPES):
            if not untried.any():
                break
            first = int(untried.argmax())
            if pattern := _pattern_of(text[first].as_py(), dates):
                seconds[untried] = _parse(text.filter(untried), pattern)
                untried &= np.isnan(seconds)
            untried &= ~as_mask(pc.equal(text, text[first]))
        return seconds

    @cached_property
    def _order(self) -> str:
        """Whether 02/03 starts with the day. The first number above 12 tells, wherever in the file it is."""
        if self._format in _ORDERS:
            return self._format
        doubtful = None
        for batch in self._table.batches():
            text = as_text(batch.columns[self._column]).unique()
            text = text.filter(matches(text, _YEAR_LAST))
            first, second = (
                part.cast(pa.int8()).to_numpy() for part in pc.extract_regex(text, _YEAR_LAST).flatten()
            )
            days, months = (first > 12) & (second <= 12), (second > 12) & (first <= 12)
            if days.any() and months.any():
                examples = f"{text[days.argmax()].as_py()} and {text[months.argmax()].as_py()}"
                raise self._ask_for_order(f"{examples} put the day in different places")
            if days.any() or months.any():
                return "day-first" if days.any() else "month-first"
            if doubtful is None and (differ := (first != second) & (first <= 12)).any():
                doubtful = text[differ.argmax()].as_py()
        if doubtful:
            raise self._ask_for_order(f"{doubtful} could start with the day or with the month")
        return "day-first"

    def _ask_for_order(self, doubt: str) -> Invalid:
        advice = "Pass --date-format day-first or --date-format month-first."
        return Invalid(f"in {self._table.label(self._column)}, {doubt}. {advice}", "date_format")


def _pattern_of(example: str, dates: list[str]) -> str | None:
    def fits(text: str, pattern: str) -> bool:
        try:
            datetime.datetime.strptime(text, pattern)
        except ValueError:
            return False
        return True

    words = example.split(" ")
    split = next((index for index, word in enumerate(words) if ":" in word), len(words))
    day, rest = " ".join(words[:split]), "".join(" " + word for word in words[split:])
    date = next((date for date in dates if fits(day, date)), None)
    clock = next((clock for clock in _CLOCKS if fits(rest, clock)), None)
    return None if date is None or clock is None else date + clock


def _parse(text: pa.Array, pattern: str) -> Floats:
    import pandas as pd

    times = pd.to_datetime(text.to_pandas(), format=pattern, utc=True, errors="coerce", cache=False)
    microseconds = times.dt.tz_localize(None).to_numpy().astype("datetime64[us]")
    # pandas reads the words "now" and "today" under any pattern.
    read = ~np.isnat(microseconds) & matches(text, r"\d")
    return np.where(read, microseconds.astype(np.int64) / 1e6, np.nan)
