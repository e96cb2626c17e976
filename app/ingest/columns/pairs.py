"""Checks rows that join two ids: feedback, trust and links. They are kept as arrays, at 28 bytes a row."""

import time
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from pydantic import TypeAdapter, ValidationError

from app.errors import Invalid
from app.ingest.columns.ids import Vocabulary, cause_of
from app.ingest.columns.layout import Layout
from app.ingest.columns.numbers import Numbers
from app.ingest.columns.times import Times
from app.ingest.formats.tables import Batch, Table
from app.ingest.options import ImportOptions
from app.records import DEFAULT_EVENT, EARLIEST, MAX_AHEAD, MAX_WEIGHT, SECOND, Name, check_id, from_micros
from models.data.spec import MAX_RATING
from models.kernels.arrays import Floats, Ints


class Pairs(NamedTuple):
    first: Ints  # the user or the source, as a code
    second: Ints  # the item or the target
    values: Floats  # the rating (NaN for an event) or the weight
    times: Floats  # Unix seconds, NaN if undated
    events: Ints

    def take(self, rows: Any) -> "Pairs":
        return Pairs(*(column[rows] for column in self))

    @classmethod
    def join(cls, pieces: list["Pairs"]) -> "Pairs":
        return cls(*map(np.concatenate, zip(*pieces, strict=True)))


class PairRows:
    """The good rows of one or more files."""

    def __init__(self, options: ImportOptions, is_graph: bool, scale: tuple[float, float] | None) -> None:
        self._options, self._is_graph, self._scale = options, is_graph, scale
        self.pieces: list[Pairs] = []
        self.firsts = Vocabulary(check_id)
        self.seconds = self.firsts if is_graph else Vocabulary(check_id)
        self.events = Vocabulary(TypeAdapter[str](Name).validate_python)
        self._event = DEFAULT_EVENT if options.event is None else options.event
        try:
            self.events.code(self._event)
        except ValidationError as error:
            raise Invalid(f"--event: {cause_of(error, 'name')}.", "event") from None

    def check(self, table: Table, layout: Layout) -> Iterator[Batch]:
        """Keep each batch's good rows, and hand it on with its faults."""
        first, second, value = (
            ("source", "target", "weight") if self._is_graph else ("user", "item", "rating")
        )
        fields = layout.fields
        numbers = Numbers(table, fields[value], self._options) if value in fields else None
        clock = (
            Times(table, fields["timestamp"], layout.clock, self._options) if "timestamp" in fields else None
        )
        for batch in table.batches():
            size = len(batch.lines)
            firsts = self.firsts.encode(batch, table, fields[first], first)
            seconds = self.seconds.encode(batch, table, fields[second], second)
            values = times = np.broadcast_to(np.nan, size)
            events: Ints = np.broadcast_to(np.int32(0), size)
            if numbers:
                values = numbers.read(batch, value)
                self._check_range(batch, values, fields[value])
            if self._is_graph:
                values = np.nan_to_num(values, nan=1.0)
            if clock:
                times = clock.read(batch)
                outside = (times > time.time() + MAX_AHEAD / SECOND) | (times < EARLIEST / SECOND)
                batch.reject(
                    outside, "the time is over a day ahead, or before the year 1", fields["timestamp"]
                )
            if "event" in fields:
                events = self.events.encode(batch, table, fields["event"], "event", self._event)
            piece = Pairs(firsts, seconds, values, times, events)
            self.pieces.append(piece if batch.good.all() else piece.take(batch.good))
            yield batch

    def _check_range(self, batch: Batch, values: Floats, column: int) -> None:
        if self._is_graph:
            low, high, what = 0.0, MAX_WEIGHT, "the weight is outside the range"
        elif self._scale:
            low, high, what = *self._scale, "the rating is outside the configured rating_scale"
        else:
            low, high, what = -MAX_RATING, MAX_RATING, "the rating is outside the range"
        batch.reject((values < low) | (values > high), f"{what} from {low:,.15g} to {high:,.15g}", column)

    def used(self, *columns: str) -> Ints:
        """The codes that good rows have in these columns, which share a vocabulary."""
        seen = np.zeros(len((self.firsts if "first" in columns else self.seconds).texts()), np.bool_)
        for piece in self.pieces:
            for column in columns:
                seen[getattr(piece, column)] = True
        return np.flatnonzero(seen)

    def latest(self, count: int) -> list[dict[str, Any]]:
        """The first rows of the batch that was checked last, as the API would write them."""
        piece = self.pieces[-1].take(slice(count))
        firsts = self.firsts.texts().take(piece.first).to_pylist()
        seconds = self.seconds.texts().take(piece.second).to_pylist()
        events = self.events.texts().take(np.array(piece.events)).to_pylist()
        rows: list[dict[str, Any]] = []
        for first, second, value, moment, event in zip(
            firsts, seconds, piece.values.tolist(), piece.times.tolist(), events, strict=True
        ):
            if self._is_graph:
                rows.append({"source": first, "target": second, "weight": value})
                continue
            rating = {"event": event} if np.isnan(value) else {"rating": value}
            date = {} if np.isnan(moment) else {"timestamp": from_micros(round(moment * SECOND))}
            rows.append({"user": first, "item": second} | rating | date)
        return rows
