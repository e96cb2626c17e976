"""The file of skipped rows. Once they are mended it can be imported as it is."""

from typing import IO

from app.ingest.csv_writer import csv_rows
from app.ingest.formats.tables import Fault

REJECT_COLUMNS = ("rejected_at", "rejected_because")


class Rejects:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._header: list[str] | None = None

    def add(self, faults: list[Fault], names: list[str], place: str) -> None:
        """`place` says what the faults' numbers count, such as `a.csv, line`."""
        rows = [[f"{place} {fault.line}", fault.cause, *fault.cells] for fault in faults]
        if names != self._header:
            self._header = names
            rows.insert(0, [*REJECT_COLUMNS, *names])
        self._file.write(csv_rows(rows))
