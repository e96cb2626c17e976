"""What an import reports."""

from typing import Any

from pydantic import BaseModel, ConfigDict

from app.ingest.options import Kind


class _Reply(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True, json_schema_serialization_defaults_required=True)


class FileColumn(_Reply):
    number: int
    """From 1, as the column options take it."""
    name: str
    """Empty where the file has no header."""
    field: str | None = None
    """What it was read as: a field such as `user`, or `attribute`. Null if it was not read."""
    examples: list[str]
    """Its first cells, as they stand in the file."""


class FileReading(_Reply):
    """How one file was read."""

    file: str
    format: str | None = None
    encoding: str | None = None
    separator: str | None = None
    header_line: int | None = None
    columns: list[FileColumn] = []
    first_rows: list[dict[str, Any]] = []
    """As they are stored."""
    notes: list[str] = []


class SkippedRows(_Reply):
    reason: str
    rows: int
    first: str
    """Where the first of them is."""


class EventCount(_Reply):
    name: str
    rows: int
    counts_as: str
    """What such an event means under the present configuration."""


class ImportSummary(_Reply):
    kind: Kind
    dry_run: bool = False
    files: list[FileReading] = []
    rows: int = 0
    """All: those added, replaced, unchanged, merged, conflicting, outdated, erased and skipped."""
    ratings: int = 0
    events: int = 0
    event_names: list[EventCount] = []
    """The commonest first."""
    undated: int = 0
    orders: int = 0
    guests: int = 0
    """Lines of an order that name no user."""
    returns: int = 0
    """Lines with a negative quantity."""
    zero_quantity: int = 0
    """Lines with a quantity of 0, which are no purchase."""
    users: int = 0
    """How many different ones the good rows name."""
    items: int = 0
    added: int = 0
    replaced: int = 0
    unchanged: int = 0
    """Already stored, or an exact repeat of another row."""
    merged: int = 0
    """Rows that add to an earlier row of the same item or user, such as a product's variants."""
    conflicting: int = 0
    """Rows that disagree with another row of this import, which won."""
    outdated: int = 0
    """Ratings for which a later one is stored."""
    erased: int = 0
    """Rows of erased users, which were left out."""
    skipped: int = 0
    reasons: list[SkippedRows] = []
    rejects: str | None = None
    """Where the skipped rows are, as CSV: a file, or a path of this API."""


class ImportPreview(_Reply):
    kind: Kind
    """What the file was read as."""
    reading: FileReading
    problem: str | None = None
    """Why the import would be refused, as far as the start of the file shows."""
    option: str | None = None
    """The query parameter that settles the problem, if one does."""
