"""What checked feedback holds, for the summary."""

from collections import Counter

import numpy as np

from app.events import EventRules
from app.ingest.columns.ids import NONE
from app.ingest.columns.pairs import PairRows
from app.ingest.summary import EventCount, ImportSummary

_NAMED_EVENTS = 50


def count_feedback(rows: PairRows, summary: ImportSummary, rules: EventRules) -> None:
    summary.users, summary.items = len(rows.used("first")), len(rows.used("second"))
    summary.orders = len(rows.orders) and len(rows.used("orders"))
    events: Counter[int] = Counter()
    for piece in rows.pieces:
        summary.undated += int(np.isnan(piece.times).sum())
        if (is_event := np.isnan(piece.values)).any():
            summary.guests += int((piece.first == NONE).sum())
            summary.returns += int((piece.quantities[is_event] < 0).sum())
            summary.zero_quantity += int((piece.quantities[is_event] == 0).sum())
            codes = rows.event_codes(piece)[is_event & (piece.quantities != 0)]
            events += Counter(dict(enumerate(np.bincount(codes).tolist())))
    names = rows.events.texts().to_pylist()
    summary.event_names = [
        EventCount(name=names[code], rows=n, counts_as=rules.describe(names[code]))
        for code, n in events.most_common(_NAMED_EVENTS)
    ]
    summary.events = events.total() + summary.zero_quantity
    summary.ratings = summary.rows - summary.skipped - summary.events
