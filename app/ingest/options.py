"""What a user can say about a file, by command or as query parameters."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from app.errors import MedleyError

Kind = Literal["ratings", "items", "users", "trust", "links"]
ExportFormat = Literal["csv", "jsonl", "parquet"]

_SEPARATORS_IN_WORDS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "bar": "|"}


def _option(value: str, description: str) -> Any:
    """`value` says in a word what the option takes."""
    return Field(None, title=value, description=description)


def _column(what: str) -> Any:
    return _option("Column", f"{what}: a name, a number from 1, or `none`.")


class ImportOptions(BaseModel):
    """Whatever is left out is read from the file."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    user_column: str | None = _column("The users' ids")
    item_column: str | None = _column("The items' ids")
    rating_column: str | None = _column("The ratings")
    time_column: str | None = _column("The times")
    event_column: str | None = _column("The events' names")
    order_column: str | None = _column("The orders' ids")
    quantity_column: str | None = _column("The quantities")
    value_column: str | None = _column("Each line's money")
    price_column: str | None = _column("The price of one unit, where the line's money is not given")
    status_column: str | None = _column("The orders' statuses, by which cancelled ones are no purchases")
    attribution_column: str | None = _column("The attribution of the list that led to the row")
    title_column: str | None = _column("The items' titles")
    description_column: str | None = _column("The items' descriptions")
    categories_column: str | None = _column("The items' categories")
    source_column: str | None = _column("Where trust or a link starts")
    target_column: str | None = _column("Where it ends")
    weight_column: str | None = _column("Its weight")
    event: str | None = _option("Name", "The event for rows without a rating or a name, such as `view`.")
    date_format: str | None = _option(
        "Format", "`day-first`, `month-first`, `unix`, `excel`, or a pattern such as `%d/%m/%Y`."
    )
    decimal: Literal["point", "comma"] | None = _option("Mark", "The decimal mark: `point` or `comma`.")
    encoding: str | None = _option("Name", "Such as `utf-8`, `cp1251` or `shift_jis`.")
    separator: str | None = _option("Text", "One character, `::`, `tab` or `space`.")
    header: bool | None = Field(None, description="Whether the table starts with a row of names.")
    sheet: str | None = _option("Name", "The sheet of a workbook, or the file of a zip archive.")
    grid: bool = Field(False, description="The table has a row per user and a column per item.")
    skip_bad_rows: bool = Field(False, description="Store the good rows, and write the others to a file.")
    restore_erased: bool = Field(
        False, description="Also store the rows of erased users that are not dated after their erasure."
    )
    dry_run: bool = Field(False, description="Check the file and show how it was read; store nothing.")

    def column(self, role: str) -> str | None:
        """The column that the user chose for a field, if any."""
        chosen: str | None = getattr(self, column_option(role), None)
        return chosen

    @field_validator("encoding")
    @classmethod
    def _is_text_encoding(cls, name: str | None) -> str | None:
        try:
            io.TextIOWrapper(io.BytesIO(), name or "utf-8")
        except (LookupError, ValueError):
            raise ValueError("is not a known encoding; try utf-8, utf-16 or cp1252") from None
        return name

    @field_validator("date_format")
    @classmethod
    def _is_date_format(cls, given: str | None) -> str | None:
        if given is None or given in ("day-first", "month-first", "unix", "excel"):
            return given
        # A pattern is sound if a date survives being written and read with it.
        with suppress(ValueError, re.error):
            if datetime.strptime(datetime(2001, 2, 3, tzinfo=UTC).strftime(given), given).year == 2001:
                return given
        raise ValueError("must be day-first, month-first, unix, excel, or a pattern such as %d/%m/%Y")

    @field_validator("separator")
    @classmethod
    def _is_separator(cls, given: str | None) -> str | None:
        if given is None or given == "::":
            return given
        separator = _SEPARATORS_IN_WORDS.get(given, given)
        if len(separator) != 1 or separator in '"\r\n':
            raise ValueError("must be one character, '::', 'tab' or 'space'")
        return separator


def column_option(role: str) -> str:
    return "time_column" if role == "timestamp" else f"{role}_column"


def flag(option: str) -> str:
    return "--" + option.replace("_", "-")


def as_parameters(message: str) -> str:
    """Messages name options as the command's flags. This is the same message for a request's parameters."""

    def parameter(found: re.Match[str]) -> str:
        name = found["name"].replace("-", "_")
        if name not in ImportOptions.model_fields:
            return found[0]
        if not ImportOptions.model_fields[name].title:  # a switch
            return f"{name}={'false' if found['no'] else 'true'}{found['value'] or ''}"
        return name + (found["value"] or "").replace(" ", "=")

    values = r"\d+|none|point|comma|day-first|month-first|unix|excel|utf-[\w-]+|cp\d+"
    return re.sub(rf"(?<= )--(?P<no>no-)?(?P<name>[a-z-]+)(?P<value> (?:{values})\b)?", parameter, message)


@contextmanager
def naming_parameters() -> Iterator[None]:
    try:
        yield
    except MedleyError as error:
        raise type(error)(as_parameters(str(error)), error.field) from error
