"""A shop's products, customers and orders fit together with no option, whichever is imported first."""

import json

import pytest

from app.ingest.exporting import export

PRODUCTS = """Handle,Title,Option1 Value,Variant SKU,Variant Price,Image Src
mug,Mug,Small,M-1,9,a.jpg
mug,,Large,007,12,
mug,,,,,b.jpg
lamp,Lamp,Default Title,,30,
pen,Pen,Default Title,42,2,
"""
HEADER = "Name,Email,Financial Status,Created at,Lineitem quantity,Lineitem name,Lineitem price,Lineitem sku,"
ORDERS = f"""{HEADER}Cancelled at
#1,a@example.org,paid,2024-01-31 10:04:00 -0500,2,Mug - Small,9,M-1,
#1,a@example.org,,2024-01-31 10:04:00 -0500,1,Lamp,30,,
#2,b@example.org,partially_refunded,2024-02-01 10:04:00 -0500,1,Mug - Large,12,'007,
#2,b@example.org,,2024-02-01 10:04:00 -0500,1,Pen,2,42,
"""


@pytest.fixture
def stored(service):
    def rows(kind):
        return list(map(json.loads, b"".join(export(service.database, kind, "jsonl", None)).splitlines()))

    return rows


@pytest.mark.parametrize(
    ("first", "titles"),
    [
        ("items", {"mug": "Mug", "lamp": "Lamp", "pen": "Pen"}),
        ("ratings", {"M-1": "Mug", "007": "Mug", "Lamp": "Lamp", "42": "Pen"}),
    ],
)
def test_every_line_is_of_a_described_item(store, stored, first, titles):
    files = {"items": PRODUCTS, "ratings": ORDERS}
    for kind in sorted(files, key=first.__ne__):
        store(files[kind], kind=kind)
    for kind, content in files.items():
        again = store(content, kind=kind)
        assert again.added == again.replaced == 0
    assert {item["item"]: item.get("title") for item in stored("items")} == titles
    assert {row["item"] for row in stored("ratings")} == set(titles)


def test_a_variant_without_a_sku_is_found_by_its_products_title(store, stored):
    store(PRODUCTS + "pen-2,Pen,Red,,2,\n", kind="items")
    store(
        f"{HEADER}\n" + "".join(f"#1,a,paid,,1,{name},9,,\n" for name in ("Mug - A - B", "Pen - Red", "Tip"))
    )
    assert {row["item"] for row in stored("ratings")} == {"mug", "Pen - Red", "Tip"}


def test_woocommerces_orders_find_products_by_sku(store, stored):
    store("ID,SKU,Name,Regular price\n4,M-1,Mug,9\n", kind="items")
    store("Order Number,Email (Billing),SKU,Quantity\n51,a@example.org,M-1,2\n")
    assert [row["item"] for row in stored("ratings")] == ["4"]


def test_customers_go_by_email_as_in_the_orders(read):
    [user] = read("Customer ID,Email,Accepts Email Marketing\n'6543,a@example.org,yes\n", "users")
    assert user["user"] == "a@example.org"


@pytest.mark.parametrize(
    ("old", "new"), [("paid", "refunded"), ("paid", "voided"), ("M-1,", "M-1, 2 Feb 2024")]
)
def test_a_cancelled_order_is_no_purchase_though_it_was_stored_as_one(store, stored, old, new):
    store(ORDERS)
    summary = store(ORDERS.replace(old, new))
    assert (summary.zero_quantity, summary.added, summary.replaced) == (2, 0, 2)
    lines = sorted((row["order"], row["quantity"], row["value"]) for row in stored("ratings"))
    assert lines == [("#1", 0, 0), ("#1", 0, 0), ("#2", 1, 2), ("#2", 1, 12)]
    assert store(ORDERS.replace(old, new), status_column="none").zero_quantity == 0


def test_a_status_spares_returns_and_whatever_is_no_order(read):
    assert read("user,item,quantity,status\na,b,-1,refunded\n")[0]["event"] == "return"
    assert read("user,item,rating,status\na,b,4,cancelled\n") == [{"user": "a", "item": "b", "rating": 4}]
