"""A small trained shop for tests of serving. Users and items of one taste are equal modulo 3."""

import json
from contextlib import contextmanager
from dataclasses import dataclass
from urllib.parse import quote

from fastapi.testclient import TestClient

from app.api.application import create_app
from app.db.writes.catalogue import upsert_items
from app.db.writes.feedback import write_feedback
from app.records import FeedbackRow, Item
from app.service import Service
from tests.support.planted import planted
from tests.support.servers import wait_for
from tests.support.training import configure

GENRES = ("jazz", "rock", "folk")
N_ITEMS = 80
MEMBERS = {
    "bias": {"kind": "bias"},
    "cf": {"kind": "user_knn"},
    "ease": {"kind": "ease"},
    "als": {"kind": "implicit_als", "factors": 4},
}
PINS = {"rating": {"cf": 0.7, "bias": 0.3}, "ranking": {"ease": 0.5, "als": 0.4, "bias": 0.1}}
UNRATED = "unrated"  # a jazz item that nobody has rated


def stock(service, members=MEMBERS, rated=True):
    """Item i costs i, is of brand a or b, and is in stock unless i is a multiple of 5."""
    items = [
        Item(
            item=str(i),
            title=f"{GENRES[i % 3]} album {i}",
            categories=[GENRES[i % 3]],
            attributes={"price": i, "brand": "ab"[i % 2], "in_stock": i % 5 > 0},
        )
        for i in range(N_ITEMS)
    ]
    items.append(Item(item=UNRATED, title="jazz standards", categories=["jazz"]))
    interactions = planted(n_users=150).interactions
    rows = [
        FeedbackRow(user=user, item=item, rating=value if rated else None, timestamp=time)
        for user, item, value, time in zip(*(column.tolist() for column in interactions[:4]), strict=True)
    ]
    configure(service, models=members, evaluation={"split": "random"})
    with service.database.write() as connection:
        upsert_items(connection, items)
        write_feedback(connection, rows)


@dataclass
class Shop:
    """One worker. Its methods insist on success."""

    client: TestClient
    service: Service

    def call(self, method, path, body=None, **params):
        if isinstance(params.get("filter"), dict):
            params["filter"] = json.dumps(params["filter"])
        reply = self.client.request(method, path, json=body, params=params)
        assert reply.is_success, reply.text
        return reply.json() if reply.content else None

    def get(self, path, **params):
        return self.call("GET", path, **params)

    def post(self, path, **body):
        return self.call("POST", path, body)

    def recommend(self, user, **params):
        return self.get(f"/recommend/{quote(str(user))}", **params)

    def listed(self, user, **params):
        return ids(self.recommend(user, **params))

    def rate(self, user, *items, rating=5):
        self.post("/ratings", ratings=[{"user": user, "item": item, "rating": rating} for item in items])


def ids(reply):
    return [entry["item"] for entry in reply["items"]]


def tastes(items):
    return {int(item) % 3 for item in items}


@contextmanager
def open_shop(settings):
    with TestClient(create_app(settings), base_url="http://localhost") as client:
        wait_for(lambda: client.app.state.recommender.ready)
        yield Shop(client, client.app.state.service)
