"""From files to checked rows. Nothing here touches the database."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING

import numpy as np
import pyarrow as pa

from app.configuration import Configuration
from app.errors import Invalid, MedleyError, TooLarge
from app.ingest import limits
from app.ingest.columns.catalogue import CatalogueRows
from app.ingest.columns.filling import filled
from app.ingest.columns.grid import melt
from app.ingest.columns.ids import NONE, Vocabulary
from app.ingest.columns.layout import Layout
from app.ingest.columns.pairs import PairRows, Pairs
from app.ingest.columns.rejects import Rejects
from app.ingest.counting import count_feedback
from app.ingest.formats.opening import open_table
from app.ingest.formats.tables import Batch, Table, as_text, matches
from app.ingest.formats.unpacking import STANDARD_INPUT
from app.ingest.matching.by_position import unnamed_column
from app.ingest.matching.columns import Columns, StoredItems
from app.ingest.matching.search import find_layout
from app.ingest.options import ImportOptions, Kind
from app.ingest.summary import FileColumn, FileReading, ImportSummary, SkippedRows
from models.kernels.arrays import Ints

if TYPE_CHECKING:
    import pandas as pd

SHOWN_ROWS = 5


class Reader:
    """Gathers the good rows of some files in `rows`, and says in `summary` how they were read."""

    def __init__(
        self,
        kind: Kind,
        options: ImportOptions,
        configuration: Configuration | None = None,
        rejects: IO[bytes] | None = None,
        stored_items: StoredItems = dict,
    ) -> None:
        for option in ("grid", "event"):
            if kind != "ratings" and getattr(options, option):
                raise Invalid(f"the option --{option} applies only to ratings.", option)
        self.kind, self.options, self._stored_items = kind, options, stored_items
        self._configuration = configuration or Configuration()
        self.summary = ImportSummary(kind=kind, dry_run=options.dry_run)
        self.rows: PairRows | CatalogueRows
        if kind in ("items", "users"):
            self.rows = CatalogueRows(options, "item" if kind == "items" else "user")
        else:
            self.rows = PairRows(options, kind != "ratings", self._configuration.rating_scale)
        self._rejects = Rejects(rejects) if rejects else None

    def read(self, path: Path, name: str | None = None) -> Iterator[float]:
        """Check a file a batch at a time, giving the share that is done after each."""
        reading = FileReading(file=name or ("standard input" if path == STANDARD_INPUT else str(path)))
        self.summary.files.append(reading)
        rows_before, skipped_before = self.summary.rows, self.summary.skipped
        with _naming(reading.file), open_table(path, self.kind, self.options) as opened:
            table = melt(opened, self.options) if self.options.grid else opened
            if (layout := self._describe(table, reading)) is None:
                return
            for batch in self.rows.check(filled(table, layout), layout):
                for column in layout.blank:
                    if matches(batch.columns[column], r"\S").any():
                        raise unnamed_column(column, self.kind)
                reading.first_rows = reading.first_rows or self.rows.latest(SHOWN_ROWS)
                self.summary.rows += int(batch.good.sum())
                self._skip(batch, table, layout, reading.file)
                if self.summary.rows > limits.ROWS:
                    raise TooLarge(f"it takes the import past the limit of {limits.ROWS:,} rows. Split it.")
                yield batch.done
            if self.summary.rows - rows_before == self.summary.skipped - skipped_before:
                reason = self.summary.reasons[-1]
                raise Invalid(f"every row is bad. At {reason.first}, {reason.reason}.")

    def finish(self) -> None:
        """Count what the good rows hold."""
        summary, rows = self.summary, self.rows
        if isinstance(rows, CatalogueRows):
            setattr(summary, self.kind, len(rows.records))
            summary.merged, summary.conflicting = rows.merged, rows.conflicting
        elif self.kind != "ratings":
            setattr(summary, "users" if self.kind == "trust" else "items", len(rows.used("first", "second")))
        else:
            count_feedback(rows, summary, self._configuration.event_rules)

    def _describe(self, table: Table, reading: FileReading) -> Layout | None:
        """None if the table has no rows."""
        reading.format, reading.encoding, reading.separator = table.format, table.encoding, table.separator
        reading.header_line, reading.notes = table.header_line, table.notes
        first = next((batch for batch in table.batches() if len(batch.lines) or batch.faults), None)
        if first is None and not table.names:
            return None
        no_rows = Batch([pa.array([], pa.string())] * len(table.names), np.empty(0, np.int64), 1.0)
        search = Columns(table, first or no_rows, self.kind, self.options, self._stored_items)
        try:
            find_layout(search)
        finally:
            reading.columns = [
                FileColumn(
                    number=i + 1,
                    name=name,
                    field=search.layout.use_of(i),
                    examples=_examples(first or no_rows, i),
                )
                for i, name in enumerate(table.names)
            ]
        return search.layout if first else None

    def _skip(self, batch: Batch, table: Table, layout: Layout, file: str) -> None:
        faults, place = sorted(batch.faults), f"{file}, {table.unit}"
        if faults and not self.options.skip_bad_rows:
            line, cause, value, _ = faults[0]
            shown = f" ({value[:80]!r})" if value.strip() else ""
            problem = f"{table.unit} {line}: {cause}{shown}. Nothing was stored."
            # Then the file is likely misread, and so are the rows that passed.
            if 2 * len(faults) > self.summary.rows + len(faults) or (line == 1 and not any(table.names)):
                raise Invalid(f"{problem} Check that the columns are read as they are meant.")
            raise Invalid(
                f"{problem} Mend it, or pass --skip-bad-rows to store the other rows.", "skip_bad_rows"
            )
        reasons = {each.reason: each for each in self.summary.reasons}
        counted = [(fault.cause, fault.line, 1) for fault in faults]
        for cause, line, rows in counted + [(why, lines[0], len(lines)) for why, lines in batch.passed_over]:
            if cause not in reasons:
                reasons[cause] = SkippedRows(reason=cause, rows=0, first=f"{place} {line}")
            reasons[cause].rows += rows
            self.summary.rows += rows
            self.summary.skipped += rows
        self.summary.reasons = list(reasons.values())
        if faults and self._rejects:
            names = [name or layout.use_of(index) or "" for index, name in enumerate(table.names)]
            self._rejects.add(faults, names, place)


def read_feedback(
    path: Path | str, options: ImportOptions | None = None, guests: bool = False
) -> "pd.DataFrame":
    """A file's good rows in its order, repeats included, without those whose quantity is 0.

    `user`, `item`, `event` and `order` are categorical. `rating` is NaN for an event, `event` is NaN for a
    rating, and `timestamp` is Unix seconds or NaN. With `guests`, their lines are there too, with no `user`.
    """
    import pandas as pd

    reader = Reader("ratings", options or ImportOptions())
    for _ in reader.read(Path(path)):
        pass
    rows = reader.rows
    assert isinstance(rows, PairRows)
    if not rows.pieces:
        raise Invalid(f"{path}: it has no rows.")
    pairs = Pairs.join(rows.pieces)
    pairs = pairs.take((guests | (pairs.first != NONE)) & (pairs.quantities != 0))

    def named(codes: Ints, vocabulary: Vocabulary) -> "pd.Categorical":
        return pd.Categorical.from_codes(codes, vocabulary.texts().to_pandas()).remove_unused_categories()

    return pd.DataFrame(
        {
            "user": named(pairs.first, rows.firsts),
            "item": named(pairs.second, rows.seconds),
            "rating": pairs.values,
            "timestamp": pairs.times,
            "event": named(rows.event_codes(pairs), rows.events),
            "order": named(pairs.orders, rows.orders),
            "quantity": np.abs(np.nan_to_num(pairs.quantities, nan=1.0)),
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
