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


class ImportSummary(_Reply):
    kind: Kind
    dry_run: bool = False
    files: list[FileReading] = []
    rows: int = 0
    """All that were read: added, replaced, unchanged and skipped."""
    ratings: int = 0
    events: int = 0
    undated: int = 0
    users: int = 0
    """How many different ones the good rows name."""
    items: int = 0
    added: int = 0
    replaced: int = 0
    unchanged: int = 0
    """Already stored, repeated in the file, or older than what is stored."""
    skipped: int = 0
    reasons: list[SkippedRows] = []
    rejects: str | None = None
    """Where the skipped rows are, as CSV: a file, or a path of this API."""


class ImportPreview(_Reply):
    reading: FileReading
    problem: str | None = None
    """Why the import would be refused, as far as the start of the file shows."""
    option: str | None = None
    """The query parameter that settles the problem, if one does."""
