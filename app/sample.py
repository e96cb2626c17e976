"""The demo's shop: a generated catalogue, and generated customers who order from it and rate some of it."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import product
from typing import NamedTuple

import numpy as np

from app.db.core.database import Database
from app.db.counters import feedback_totals
from app.db.writes.catalogue import upsert_items
from app.db.writes.feedback import write_feedback
from app.records import FeedbackRow, Item
from models.kernels.arrays import Floats

_CUSTOMERS, _GUESTS = 400, 400
_DAYS = 365
# Each category's goods, in pairs that are bought together.
_PAIRS = {
    "outdoors": (("tent", "sleeping bag"), ("camp stove", "gas cartridge"), ("head torch", "batteries")),
    "kitchen": (("grinder", "coffee beans"), ("teapot", "loose tea"), ("chef's knife", "chopping board")),
    "music": (("guitar", "strings"), ("turntable", "speakers"), ("microphone", "boom stand")),
    "garden": (("planter", "compost"), ("bird feeder", "sunflower seeds"), ("hose", "sprinkler")),
    "cycling": (("floor pump", "inner tube"), ("helmet", "gloves"), ("rear rack", "pannier")),
    "stationery": (("fountain pen", "ink"), ("sketchbook", "pencils"), ("desk lamp", "light bulb")),
}
# Goods that run out, and after how many days.
_SUPPLIES = {"coffee beans": 30, "loose tea": 45, "sunflower seeds": 45, "batteries": 60, "ink": 90}
_SUPPLIES |= {"gas cartridge": 90, "strings": 90, "compost": 120, "inner tube": 120}
# A good comes in each of these styles, at about this price. Together they are a family.
_STYLES = {"Basic": 12, "Everyday": 18, "Classic": 28, "Premium": 50, "Deluxe": 90}
_BRANDS = ("alder", "birch", "cedar", "maple")


class _Product(NamedTuple):
    style: str
    category: str
    good: str


# The two of a pair are neighbours: 0 and 1, 2 and 3.
_GOODS = [(category, good) for category, pairs in _PAIRS.items() for pair in pairs for good in pair]
_PRODUCTS = [_Product(style, *good) for style, good in product(_STYLES, _GOODS)]


def store_sample(database: Database) -> None:
    """Fill an empty database. One that has feedback is left as it is."""
    with database.write() as connection:
        if not any(feedback_totals(connection)):
            items, feedback = generate_sample()
            upsert_items(connection, items)
            write_feedback(connection, feedback)


def generate_sample() -> tuple[list[Item], list[FeedbackRow]]:
    rng = np.random.default_rng(0)
    items = [_item(rng, number, each) for number, each in enumerate(_PRODUCTS, 1)]
    return items, list(_feedback(rng, items))


def _item(rng: np.random.Generator, number: int, listed: _Product) -> Item:
    price = _STYLES[listed.style] * rng.lognormal(0, 0.2) / (4 if listed.good in _SUPPLIES else 1)
    return Item(
        item=str(number),
        title=f"{listed.style} {listed.good}",
        description="Generated sample data.",
        categories=[listed.category],
        attributes={
            "family": listed.good,
            "brand": str(rng.choice(_BRANDS)),
            "price": round(price, 2),
            "margin": round(price * rng.uniform(0.15, 0.45), 2),
            "in_stock": bool(rng.random() < 0.9),
        },
    )


def _feedback(rng: np.random.Generator, items: list[Item]) -> Iterator[FeedbackRow]:
    # A taste is a liking for each category and each style. It drives both choosing and rating.
    traits = np.array([[name in each[:2] for name in (*_PAIRS, *_STYLES)] for each in _PRODUCTS])
    spread = np.repeat([1.0, 0.5], [len(_PAIRS), len(_STYLES)])
    likings = rng.normal(0, spread, (_CUSTOMERS + _GUESTS, len(spread))) @ traits.T
    likings += rng.normal(0, 0.4, len(items))
    today = datetime.now(UTC).replace(microsecond=0)
    for person, liking in enumerate(likings):
        user, rated = (str(person + 1) if person < _CUSTOMERS else None), set()
        for number, (age, rows) in enumerate(_orders(rng, liking, 3 + rng.poisson(3) if user else 1), 1):
            at = today - timedelta(minutes=int(age * 24 * 60))
            for row in rows:
                item, quantity = (
                    items[row],
                    int(rng.integers(1, 4)) if _PRODUCTS[row].good in _SUPPLIES else 1,
                )
                value = round(quantity * float((item.attributes or {})["price"]), 2)  # type: ignore[arg-type]
                line = {"order": f"{person + 1}-{number}", "quantity": quantity, "value": value}
                yield FeedbackRow(user=user, item=item.item, event="purchase", timestamp=at, **line)
                if user and row not in rated and age > 3 and rng.random() < 0.6:
                    rated.add(row)
                    stars = float(np.clip(round(rng.normal(2.9 + 0.8 * liking[row], 0.6)), 1, 5))
                    yield FeedbackRow(
                        user=user, item=item.item, rating=stars, timestamp=at + timedelta(days=3)
                    )


def _orders(rng: np.random.Generator, liking: Floats, count: int) -> Iterator[tuple[float, list[int]]]:
    """Each order's age in days, and its products. A customer adds the supplies that have run out."""
    last_bought: dict[int, float] = {}
    for age in sorted(rng.triangular(0, 0, _DAYS, count).tolist(), reverse=True):
        wishes = 1.5 * liking + rng.gumbel(size=len(liking))
        wishes[list(last_bought)] = -np.inf
        rows = np.argsort(-wishes)[: rng.integers(1, 3)].tolist()
        for row in [row for row in rows if rng.random() < 0.6]:
            partners = np.arange(row % len(_GOODS) ^ 1, len(_PRODUCTS), len(_GOODS))
            rows.append(int(partners[wishes[partners].argmax()]))
        due = [
            row for row, then in last_bought.items() if then - age > _SUPPLIES.get(_PRODUCTS[row].good, _DAYS)
        ]
        rows = list(dict.fromkeys(rows + [row for row in due if rng.random() < 0.7]))
        last_bought |= dict.fromkeys(rows, age)
        yield age, rows
