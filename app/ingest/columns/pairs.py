"""Checks rows that join two ids: feedback, trust and links. They are kept as arrays."""

import time
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from pydantic import TypeAdapter, ValidationError

from app.errors import Invalid
from app.ingest.columns.filling import fits, is_empty
from app.ingest.columns.ids import NONE, Vocabulary, cause_of
from app.ingest.columns.layout import Layout
from app.ingest.columns.numbers import Numbers
from app.ingest.columns.times import Times
from app.ingest.formats.tables import Batch, Table, as_text, matches
from app.ingest.known.headers import CANCELLATION_DATES, RATING_EVENT, VOID_STATUS, simplify
from app.ingest.options import ImportOptions
from app.records import (
    DEFAULT_EVENT,
    EARLIEST,
    MAX_AHEAD,
    MAX_QUANTITY,
    MAX_VALUE,
    MAX_WEIGHT,
    PURCHASE_EVENT,
    RETURN_EVENT,
    SECOND,
    Attribution,
    Name,
    check_id,
    from_micros,
)
from models.data.spec import MAX_RATING
from models.kernels.arrays import Bools, Floats, Ints


class Pairs(NamedTuple):
    """A column that the file lacks is one value, broadcast, and so takes no memory."""

    first: Ints  # the user or the source, as a code; NONE for a guest
    second: Ints  # the item or the target
    values: Floats  # the rating (NaN for an event) or the weight
    times: Floats  # Unix seconds, NaN if undated
    events: Ints
    orders: Ints  # NONE if not given
    quantities: Floats  # NaN if not given, and negative for a return
    amounts: Floats  # the line's money, or NaN
    attributions: Ints  # NONE if not given
    files: Ints  # which of the import's files

    def take(self, rows: Any) -> "Pairs":
        first = self.first[rows]
        others = (
            np.broadcast_to(column[0], len(first)) if _is_constant(column) else column[rows]
            for column in self[1:]
        )
        return Pairs(first, *others)

    @classmethod
    def join(cls, pieces: list["Pairs"]) -> "Pairs":
        return cls(*map(_joined, zip(*pieces, strict=True)))


def _is_constant(column: Any) -> bool:
    return len(column) > 1 and column.strides == (0,)


def _joined(parts: tuple[Any, ...]) -> Any:
    filled = [part for part in parts if len(part)]
    if all(map(_is_constant, filled)) and len({part[0].tobytes() for part in filled}) == 1:
        return np.broadcast_to(filled[0][0], sum(map(len, filled)))
    return np.concatenate(parts)


def _is_void(batch: Batch, table: Table, column: int) -> Bools:
    is_date = simplify(table.names[column]) in CANCELLATION_DATES
    return fits(as_text(batch.columns[column]), rf"{VOID_STATUS}|[1-9]" if is_date else VOID_STATUS)


class PairRows:
    """The good rows of one or more files."""

    def __init__(self, options: ImportOptions, is_graph: bool, scale: tuple[float, float] | None) -> None:
        self._options, self._is_graph, self._scale = options, is_graph, scale
        self.pieces: list[Pairs] = []
        self.firsts = Vocabulary(check_id)
        self.seconds = self.firsts if is_graph else Vocabulary(check_id)
        self.events = Vocabulary(TypeAdapter[str](Name).validate_python)
        self.orders = Vocabulary(check_id)
        self.attributions = Vocabulary(TypeAdapter[str](Attribution).validate_python, is_vital=False)
        self._files = 0
        try:
            self.events.code(DEFAULT_EVENT if options.event is None else options.event)
        except ValidationError as error:
            raise Invalid(f"the --event option is wrong: {cause_of(error, 'name')}.", "event") from None

    def check(self, table: Table, layout: Layout) -> Iterator[Batch]:
        """Keep each batch's good rows, and hand it on with its faults."""
        fields, options = layout.fields, self._options
        numbers = {role: Numbers(table, column, options) for role, column in fields.items()}
        clock = Times(table, fields["timestamp"], layout.clock, options) if "timestamp" in fields else None
        self._files += 1
        for batch in table.batches():
            size = len(batch.lines)
            no_code, no_number = np.broadcast_to(np.int32(NONE), size), np.broadcast_to(np.nan, size)
            piece = Pairs(
                *(no_code, no_code, no_number, no_number, no_code, no_code, no_number, no_number, no_code),
                files=np.broadcast_to(np.int32(self._files - 1), size),
            )
            read = self._edges if self._is_graph else self._feedback
            piece = read(piece, batch, table, layout, numbers)
            if clock:
                times = clock.read(batch)
                outside = (times > time.time() + MAX_AHEAD / SECOND) | (times < EARLIEST / SECOND)
                batch.reject(
                    outside, "the time is over a day ahead, or before the year 1", fields["timestamp"]
                )
                piece = piece._replace(times=times)
            self.pieces.append(piece if batch.good.all() else piece.take(batch.good))
            yield batch

    def _edges(
        self, piece: Pairs, batch: Batch, table: Table, layout: Layout, numbers: dict[str, Numbers]
    ) -> Pairs:
        first, second = (self.firsts.encode(batch, table, layout.fields[e], e) for e in ("source", "target"))
        weights = (
            numbers["weight"].read(batch, "weight", (0, MAX_WEIGHT)) if "weight" in numbers else piece.values
        )
        return piece._replace(first=first, second=second, values=np.nan_to_num(weights, nan=1.0))

    def _feedback(
        self, piece: Pairs, batch: Batch, table: Table, layout: Layout, numbers: dict[str, Numbers]
    ) -> Pairs:
        fields = layout.fields

        def coded(role: str, vocabulary: Vocabulary, default: int | None = NONE) -> Ints:
            if role not in fields:
                return np.broadcast_to(np.int32(NONE if default is None else default), len(batch.lines))
            return vocabulary.encode(batch, table, fields[role], role, default)

        def number(role: str, limit: float, rows: Bools | None = None) -> Floats:
            if role not in fields:
                return piece.values
            return numbers[role].read(batch, role, (-limit, limit), rows)

        if layout.has_other_events:
            batch.pass_over(is_empty(batch, fields["item"]), "the event is about no item")
        users, items = coded("user", self.firsts), coded("item", self.seconds, None)
        is_order = "order" in fields or "quantity" in fields
        unnamed = self._options.event or (PURCHASE_EVENT if is_order else DEFAULT_EVENT)
        events, orders = coded("event", self.events, self.events.code(unnamed)), coded("order", self.orders)
        rated = matches(self.events.texts(), RATING_EVENT)[events] if layout.rates_by_event else None
        ratings = piece.values
        if "rating" in fields:
            bounds, called = self._scale or (-MAX_RATING, MAX_RATING), "configured rating_scale"
            ratings = numbers["rating"].read(batch, "rating", bounds, rated, called=self._scale and called)
        if (nobody := users == NONE).any():
            batch.reject(
                nobody & ((orders == NONE) | ~np.isnan(ratings)), "the user is empty", fields.get("user")
            )
        quantities = number("quantity", MAX_QUANTITY)
        amounts = number("value", MAX_VALUE, None if rated is None else ~rated)
        if "price" in fields and "value" not in fields:
            # Rounded, so that 3 at 0.1 make 0.3.
            amounts = np.round(number("price", MAX_VALUE) * np.nan_to_num(quantities, nan=1.0), 6) + 0.0
            batch.reject(np.abs(amounts) > MAX_VALUE, "the line's value is too large", fields["price"])
        if "status" in fields:
            # Not left out: an earlier import may have stored the line as a purchase, and this corrects it.
            void = _is_void(batch, table, fields["status"]) & ~(quantities < 0)
            quantities, amounts = np.where(void, 0.0, quantities), amounts * ~void
        attributions = coded("attribution", self.attributions)
        return Pairs(
            users, items, ratings, piece.times, events, orders, quantities, amounts, attributions, piece.files
        )

    def used(self, *columns: str) -> Ints:
        """The codes that good rows have in these columns, which share a vocabulary."""
        vocabulary = {"second": self.seconds, "orders": self.orders}.get(columns[0], self.firsts)
        seen = np.zeros(len(vocabulary) + 1, np.bool_)  # the last place is NONE's
        for piece in self.pieces:
            for column in columns:
                seen[getattr(piece, column)] = True
        return np.flatnonzero(seen[:-1])

    def event_codes(self, piece: Pairs) -> Ints:
        """Each row's event as it is stored, or NONE for a rating."""
        events = np.where(piece.quantities < 0, self.events.code(RETURN_EVENT), piece.events)
        return np.where(np.isnan(piece.values), events, NONE)

    def latest(self, count: int) -> list[dict[str, Any]]:
        """The first rows of the batch that was checked last, as the API would write them."""
        piece = self.pieces[-1].take(slice(count))

        def given(numbers: Floats) -> list[float | None]:
            return [None if np.isnan(number) else number for number in numbers.tolist()]

        first, second = self.firsts.decode(piece.first), self.seconds.decode(piece.second)
        columns: dict[str, list[Any]] = {"source": first, "target": second, "weight": given(piece.values)}
        if not self._is_graph:
            columns = {
                "user": first,
                "item": second,
                "rating": given(piece.values),
                "event": self.events.decode(self.event_codes(piece)),
                "timestamp": [t if t is None else from_micros(round(t * SECOND)) for t in given(piece.times)],
                "order": self.orders.decode(piece.orders),
                "quantity": given(np.abs(piece.quantities)),
                "value": given(piece.amounts),
                "attribution": self.attributions.decode(piece.attributions),
            }
        rows = zip(*columns.values(), strict=True)
        return [{k: v for k, v in zip(columns, row, strict=True) if v is not None} for row in rows]
