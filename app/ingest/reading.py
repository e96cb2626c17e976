"""From files to checked rows. Nothing here touches the database."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING

import numpy as np

from app.errors import Invalid, MedleyError, TooLarge
from app.ingest import limits
from app.ingest.columns.catalogue import CatalogueRows
from app.ingest.columns.grid import melt
from app.ingest.columns.ids import Vocabulary
from app.ingest.columns.layout import Layout, LayoutSearch, unnamed_column
from app.ingest.columns.pairs import PairRows, Pairs
from app.ingest.columns.rejects import Rejects
from app.ingest.formats.delimited import read_delimited
from app.ingest.formats.header import HeaderSearch
from app.ingest.formats.structured import read_json, read_parquet
from app.ingest.formats.tables import Batch, Fault, Table, as_text, matches
from app.ingest.formats.text import Text
from app.ingest.formats.unpacking import STANDARD_INPUT, open_file
from app.ingest.formats.workbook import read_workbook
from app.ingest.options import ImportOptions, Kind
from app.ingest.summary import FileColumn, FileReading, ImportSummary, SkippedRows
from app.records import SECOND, now
from models.kernels.arrays import Ints

if TYPE_CHECKING:
    import pandas as pd

SHOWN_ROWS = 5
# JSON from the start, or (and then it is refused as such) after a line that does not belong.
_JSON_START = re.compile(r'\s*(\{\s*["}]|\[\s*[]{["])|.*\n\s*\[?\s*\{\s*"[^"]+"\s*:')


class Reader:
    """Gathers the good rows of some files in `rows`, and says in `summary` how they were read."""

    def __init__(
        self,
        kind: Kind,
        options: ImportOptions,
        scale: tuple[float, float] | None = None,
        rejects: IO[bytes] | None = None,
    ) -> None:
        for option in ("grid", "event"):
            if kind != "ratings" and getattr(options, option):
                raise Invalid(f"--{option} applies only to ratings.", option)
        self.kind, self.options = kind, options
        self.summary = ImportSummary(kind=kind, dry_run=options.dry_run)
        self.rows: PairRows | CatalogueRows
        if kind in ("items", "users"):
            self.rows = CatalogueRows(options, "item" if kind == "items" else "user")
        else:
            self.rows = PairRows(options, kind != "ratings", scale)
        self._rejects = Rejects(rejects) if rejects else None

    def read(self, path: Path, name: str | None = None) -> Iterator[float]:
        """Check a file a batch at a time, giving the share that is done after each."""
        reading = FileReading(file=name or ("standard input" if path == STANDARD_INPUT else str(path)))
        self.summary.files.append(reading)
        rows_before, skipped_before = self.summary.rows, self.summary.skipped
        with _naming(reading.file), self._open(path) as table:
            layout = self._describe(table, reading)
            for batch in self.rows.check(table, layout):
                for column in layout.blank:
                    if matches(batch.columns[column], r"\S").any():
                        raise unnamed_column(column, self.kind)
                reading.first_rows = reading.first_rows or self.rows.latest(SHOWN_ROWS)
                self.summary.rows += int(batch.good.sum()) + len(batch.faults)
                if self.summary.rows > limits.ROWS:
                    raise TooLarge(f"it takes the import past the limit of {limits.ROWS:,} rows. Split it.")
                if batch.faults:
                    names = [name or layout.use_of(index) or "" for index, name in enumerate(table.names)]
                    self._skip(sorted(batch.faults), table, names, reading.file)
                yield batch.done
            if self.summary.rows - rows_before == self.summary.skipped - skipped_before:
                reason = self.summary.reasons[-1]
                raise Invalid(f"every row is bad. At {reason.first}, {reason.reason}.")

    def finish(self) -> None:
        """Count what the good rows hold."""
        summary, rows = self.summary, self.rows
        if isinstance(rows, CatalogueRows):
            setattr(summary, self.kind, len(rows.records))
        elif self.kind != "ratings":
            setattr(summary, "users" if self.kind == "trust" else "items", len(rows.used("first", "second")))
        else:
            summary.users, summary.items = len(rows.used("first")), len(rows.used("second"))
            summary.events = sum(int(np.isnan(piece.values).sum()) for piece in rows.pieces)
            summary.undated = sum(int(np.isnan(piece.times).sum()) for piece in rows.pieces)
            summary.ratings = summary.rows - summary.skipped - summary.events
            if ahead := sum(int((piece.times > now() / SECOND).sum()) for piece in rows.pieces):
                note = f"Times in the next day became the present: {ahead:,}. Those without a zone are UTC."
                summary.files[-1].notes.append(note)

    @contextmanager
    def _open(self, path: Path) -> Iterator[Table]:
        search = HeaderSearch(self.kind, self.options)
        with open_file(path, self.kind, self.options.sheet) as (file, container):
            if container == "parquet":
                table = read_parquet(file)
            elif container == "excel":
                table = read_workbook(file, search)
            else:
                text = Text(file, self.options.encoding)
                if not (start := text.read(1000)):
                    raise Invalid("it is empty.")
                table = read_json(text) if _JSON_START.match(start) else read_delimited(text, search)
            yield melt(table) if self.options.grid else table

    def _describe(self, table: Table, reading: FileReading) -> Layout:
        reading.format, reading.encoding, reading.separator = table.format, table.encoding, table.separator
        reading.header_line, reading.notes = table.header_line, table.notes
        first = next((batch for batch in table.batches() if len(batch.lines) or batch.faults), None)
        if first is None:
            raise Invalid("it has a header but no rows.")
        search = LayoutSearch(table, first, self.kind, self.options)
        try:
            search.run()
        finally:
            reading.columns = [
                FileColumn(
                    number=i + 1, name=name, field=search.layout.use_of(i), examples=_examples(first, i)
                )
                for i, name in enumerate(table.names)
            ]
        return search.layout

    def _skip(self, faults: list[Fault], table: Table, names: list[str], file: str) -> None:
        if not self.options.skip_bad_rows:
            line, cause, value, _ = faults[0]
            shown = f" ({value[:80]!r})" if value.strip() else ""
            advice = "Nothing was stored. Mend it, or pass --skip-bad-rows to store the other rows."
            raise Invalid(f"{table.unit} {line}: {cause}{shown}. {advice}", "skip_bad_rows")
        reasons = {each.reason: each for each in self.summary.reasons}
        for fault in faults:
            if fault.cause not in reasons:
                first = f"{file}, {table.unit} {fault.line}"
                reasons[fault.cause] = SkippedRows(reason=fault.cause, rows=0, first=first)
            reasons[fault.cause].rows += 1
        self.summary.reasons = list(reasons.values())
        self.summary.skipped += len(faults)
        if self._rejects:
            self._rejects.add(faults, names, f"{file}, {table.unit}")


def read_feedback(path: Path | str, options: ImportOptions | None = None) -> "pd.DataFrame":
    """A file's good rows in its order, repeats included.

    `user`, `item` and `event` are categorical. `rating` is NaN for an event, `event` is NaN for a rating, and
    `timestamp` is Unix seconds or NaN.
    """
    import pandas as pd

    reader = Reader("ratings", options or ImportOptions())
    for _ in reader.read(Path(path)):
        pass
    rows = reader.rows
    assert isinstance(rows, PairRows)
    pairs = Pairs.join(rows.pieces)

    def named(codes: Ints, vocabulary: Vocabulary) -> "pd.Categorical":
        return pd.Categorical.from_codes(codes, vocabulary.texts().to_pandas()).remove_unused_categories()

    return pd.DataFrame(
        {
            "user": named(pairs.first, rows.firsts),
            "item": named(pairs.second, rows.seconds),
            "rating": pairs.values,
            "timestamp": pairs.times,
            "event": named(np.where(np.isnan(pairs.values), pairs.events, -1), rows.events),
        }
    )


def _examples(batch: Batch, column: int) -> list[str]:
    return [cell[:200] for cell in as_text(batch.columns[column][:SHOWN_ROWS]).to_pylist()]


@contextmanager
def _naming(file: str) -> Iterator[None]:
    try:
        yield
    except MedleyError as error:
        raise type(error)(f"{file}: {error}", error.field) from error
