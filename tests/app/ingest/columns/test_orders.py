"""Order exports, as they are."""

from datetime import UTC, datetime

import pytest

from app.errors import Invalid
from app.ingest.reading import read_feedback

DAY = datetime(2024, 1, 31, tzinfo=UTC)
RETAIL = """InvoiceNo,StockCode,Quantity,InvoiceDate,UnitPrice,CustomerID
10,mug,3,2024-01-31,0.1,7.0
11,mug,1,2024-01-31,£2.50,
C12,mug,-1,2024-01-31,0.1,7.0
13,pen,0,2024-01-31,1,8.0
"""


def of(rows, *names):
    return [tuple(row.get(name) for name in names) for row in rows]


def test_lines_are_purchases_and_returns_with_their_money(check):
    summary = check(RETAIL)
    assert of(summary.files[0].first_rows, "user", "order", "event", "quantity", "value") == [
        ("7", "10", "purchase", 3, 0.3),
        (None, "11", "purchase", 1, 2.5),
        ("7", "C12", "return", 1, -0.1),
        ("8", "13", "purchase", 0, 0),
    ]
    counts = summary.users, summary.orders, summary.guests, summary.returns, summary.zero_quantity
    assert counts == (2, 4, 1, 1, 1)
    assert [(each.name, each.rows) for each in summary.event_names] == [("purchase", 2), ("return", 1)]
    assert "undoes a purchase" in summary.event_names[1].counts_as


def test_lines_as_a_table(saved):
    table = read_feedback(saved(RETAIL), guests=True)[["user", "order", "event", "quantity"]]
    assert table.astype(object).fillna("-").to_numpy().tolist() == [
        ["7", "10", "purchase", 3],
        ["-", "11", "purchase", 1],
        ["7", "C12", "return", 1],
    ]
    assert len(read_feedback(saved(RETAIL))) == 2


def test_an_attribution_that_cannot_be_stored_does_not_cost_the_row(read):
    rows = read(f"user,item,attribution\n1,2,abc\n1,3,{'x' * 2000}")
    assert of(rows, "item", "attribution") == [("2", "abc"), ("3", None)]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("basket_id,household_id,sku,qty,sales_value,unit_price\n1,7,a,2,5,3\n1,7,b,1,4,4", [5, 4]),
        ("order,user,sku,qty,price,total\n1,7,a,2,3,10\n1,7,b,1,4,10", [6, 4]),
        ("order,user,sku,qty,total\n1,7,a,2,6\n1,7,b,1,4", [6, 4]),
        ("order,user,sku,qty,total\n1,7,a,2,10\n1,7,b,1,10", [None, None]),
        ("order;user;sku;qty;price\n1;7;a;2;1.234,50 €\n1;7;b;1;n/a", [2469, None]),
        ("order,user,sku,qty,price\n1,7,a,(2),$3\n1,7,b,1-,4", [-6, -4]),
        ("user,sku,event,price\n7,a,view,3\n7,b,view,4", [None, None]),
    ],
)
def test_the_value_is_the_lines_own(read, content, expected):
    assert [row.get("value") for row in read(content)] == expected


def test_the_event_of_a_line_may_be_named(read):
    assert read("user,item,quantity\n1,2,3", event="rent")[0]["event"] == "rent"
    assert of(read("user,item,event,order\n1,2,view,\n1,2,,5"), "event") == [("view",), ("purchase",)]
    assert read("user,item\n1,2")[0]["event"] == "interaction"


@pytest.mark.parametrize("nobody", ["", "NULL", "\\N", "nan", "Guest"])
def test_a_line_without_a_user_is_a_guests(read, nobody):
    assert of(read(f"order,user,item\n1,7,a\n2,{nobody},a\n"), "user") == [("7",), (None,)]


@pytest.mark.parametrize(
    "content", ["customer_id,sku\nNULL,A\nNULL,B", "order,user,item\n,,a", "order,user,item,rating\n1,,a,5"]
)
def test_only_an_event_of_an_order_needs_no_user(read, content):
    with pytest.raises(Invalid, match="line 2: the user is empty"):
        read(content)


def test_an_orders_first_line_speaks_for_the_others(check, small_blocks):
    content = "order,user,date,item\n1,7,2024-01-31,a\n" + "1,,,b\n" * 80 + "2,,,a\n"
    summary = check(content)
    assert of(summary.files[0].first_rows, "user", "timestamp") == [("7", DAY)] * 5
    assert (summary.guests, summary.undated) == (1, 1)


def test_baskets_need_no_user_unless_a_column_could_name_one(check):
    assert check("order_id,product_id,add_to_cart_order,reordered\n1,5,1,0\n1,6,2,0\n2,5,1,1").guests == 3
    content = "order_id,product_id,bill_to\n1,5,ann\n1,6,ann\n2,5,bob"
    with pytest.raises(Invalid, match="--user-column none"):
        check(content)
    assert check(content, user_column="none").guests == 3
    assert check(content, user_column="bill_to").users == 2


def test_a_place_in_a_sequence_is_no_order(read):
    assert read("user,item,order\n1,a,1\n1,b,2\n2,a,1\n2,c,2")[0] == {
        "user": "1",
        "item": "a",
        "event": "interaction",
    }


@pytest.mark.parametrize("cell", ["2024-01-31", "31/01/2024", "Jan 31, 2024"])
def test_the_only_column_of_dates_is_the_time_whatever_its_name(read, cell):
    assert read(f'order,user,item,Gekauft,Shipped\n1,2,3,"{cell}",2024-02-02')[0]["timestamp"] == DAY
    assert read(f'order,user,item,Placed\n1,2,3,"{cell}"')[0]["timestamp"] == DAY
    assert "timestamp" not in read("user,item,film_name\n1,2,May (2002)")[0]
    with pytest.raises(Invalid, match=r"'Begun' or 'Ended'\. Choose with --time-column"):
        read(f'user,item,Begun,Ended\n1,2,"{cell}","{cell}"')
