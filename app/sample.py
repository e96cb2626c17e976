"""The demo's shop: a generated catalogue, and generated customers who rate it."""

from datetime import UTC, datetime, timedelta
from itertools import product

import numpy as np

from app.db.core.database import Database
from app.db.counters import feedback_totals
from app.db.writes.catalogue import upsert_items
from app.db.writes.feedback import write_feedback
from app.records import FeedbackRow, Item

_USERS = 600
_DAYS = 365
_GOODS = {
    "outdoors": ("tent", "backpack", "head torch", "camp stove", "sleeping bag"),
    "kitchen": ("chef's knife", "frying pan", "kettle", "coffee grinder", "chopping board"),
    "music": ("headphones", "turntable", "speaker", "guitar strap", "metronome"),
    "garden": ("trowel", "watering can", "planter", "bird feeder", "hose"),
    "cycling": ("helmet", "bike light", "pannier", "floor pump", "saddle"),
    "stationery": ("notebook", "fountain pen", "desk lamp", "sketchbook", "planner"),
}
# Each style's typical price.
_STYLES = {"Everyday": 12, "Compact": 18, "Classic": 28, "Rugged": 40, "Lightweight": 55, "Deluxe": 90}
_BRANDS = ("alder", "birch", "cedar", "maple")


def store_sample(database: Database) -> None:
    """Fill an empty database. One that has feedback is left as it is."""
    with database.write() as connection:
        if not any(feedback_totals(connection)):
            items, rows = _generate(np.random.default_rng(0))
            upsert_items(connection, items)
            write_feedback(connection, rows)


def _generate(rng: np.random.Generator) -> tuple[list[Item], list[FeedbackRow]]:
    goods = [(category, good) for category, names in _GOODS.items() for good in names]
    listed = list(product(_STYLES, goods))
    items = [
        Item(
            item=str(number),
            title=f"{style} {good}",
            description="Generated sample data.",
            categories=[category],
            attributes={
                "price": round(_STYLES[style] * rng.lognormal(0, 0.3), 2),
                "brand": str(rng.choice(_BRANDS)),
                "in_stock": bool(rng.random() < 0.9),
            },
        )
        for number, (style, (category, good)) in enumerate(listed, 1)
    ]

    # A customer's taste is a liking for each category and each style; it drives both choosing and rating.
    traits = np.array(
        [[name in (style, category) for name in (*_GOODS, *_STYLES)] for style, (category, _) in listed]
    )
    tastes = rng.normal(0, np.repeat([1.0, 0.5], [len(_GOODS), len(_STYLES)]), (_USERS, traits.shape[1]))
    liking = tastes @ traits.T + rng.normal(0, 0.5, len(items))
    choices = np.argsort(-(1.5 * liking + rng.gumbel(size=liking.shape)))
    stars = np.clip(np.round(rng.normal(2.6 + 0.8 * liking, 0.6)), 1, 5)
    today = datetime.now(UTC).replace(microsecond=0)
    rows = [
        FeedbackRow(
            user=str(user + 1),
            item=str(item + 1),
            rating=float(stars[user, item]),
            timestamp=today - timedelta(minutes=int(rng.triangular(0, 0, _DAYS * 24 * 60))),
        )
        for user in range(_USERS)
        for item in choices[user, : min(5 + int(rng.lognormal(2.8, 0.6)), len(items) // 2)]
    ]
    return items, rows
