"""Which rows are one event, however often and in whatever form a file is imported."""

import random
import time
from collections import Counter

import pytest

from app.db.counters import feedback_totals
from app.db.writes.feedback import write_feedback, write_requests
from app.records import FeedbackRow
from tests.support.files import stored

ORDERS = "order,user,item,quantity,value,timestamp\n"
WITHOUT_DETAILS = {"order_column": "none", "quantity_column": "none", "value_column": "none"}


def events(service, *fields):
    return Counter(tuple(row.get(field) for field in fields) for row in stored(service))


def test_orders_in_a_local_time_ahead_of_ours_count_once(service, store):
    ahead = int(time.time()) + 9 * 3600
    orders = "user,item,timestamp\n" + "".join(f"u{n % 7},i{n % 3},{ahead - 600 * n}\n" for n in range(100))
    assert [store(orders).added for _ in range(3)] == [100, 0, 0]
    assert len(stored(service)) == 100


def test_equal_lines_count_by_file(service, store, small_parts):
    def lines(count):
        return "user,item\n" + "ann,tea\n" * count

    assert [store(lines(3)).added, store(lines(3)).added] == [3, 0]
    summary = store(lines(2), lines(9), lines(4))
    assert (summary.added, summary.unchanged, len(stored(service))) == (6, 9, 9)


@pytest.mark.parametrize("first", ["none", "timestamp"])
def test_orders_with_and_without_their_dates_count_once(service, store, first):
    orders = "user,item,timestamp\nann,tea,2024-01-01\nann,tea,2024-02-01\nbob,tea,2024-01-01\n"
    for column in (first, "timestamp", "none", "timestamp"):
        store(orders, time_column=column)
        assert len(stored(service)) == 3
    assert all("timestamp" in row for row in stored(service))


def test_a_dated_line_takes_the_place_of_one_undated_line_and_not_of_another_order(service, store):
    store(ORDERS + "A,ann,tea,2,,\nB,ann,tea,3,,\n")
    summary = store(ORDERS + "A,ann,tea,,,2024-01-01\nC,ann,tea,4,,2024-02-01\n")
    assert (summary.added, summary.replaced) == (1, 1)
    assert events(service, "order", "quantity") == Counter([("A", 2), ("B", 3), ("C", 4)])


@pytest.mark.parametrize("day", ["", "2024-01-01"])
def test_exports_of_only_the_new_orders_keep_their_repeats(service, store, day):
    a, b, c = (f"{order},ann,tea,{quantity},,{day}\n" for order, quantity in ("A1", "B2", "C3"))
    assert [store(ORDERS + lines).added for lines in (a, b, b, c + a, b + c)] == [1, 1, 0, 1, 0]
    assert store(ORDERS + c + b + a).unchanged == 3
    assert store(ORDERS + a + b + c, order_column="none").added == 0
    assert events(service, "order", "quantity") == Counter([("A", 1), ("B", 2), ("C", 3)])


def test_an_undated_line_is_found_again_after_the_one_before_it_got_its_date(service, store):
    store(ORDERS + "A,ann,tea,1,,\nB,ann,tea,1,,\n")
    store(ORDERS + "A,ann,tea,1,,2024-01-01\n")
    assert store(ORDERS + "B,ann,tea,1,,\n").unchanged == 1
    assert events(service, "order") == Counter([("A",), ("B",)])


@pytest.mark.parametrize("posted", [False, True])
def test_each_order_keeps_the_most_lines_that_any_batch_gave_it(service, store, posted):
    rng, most = random.Random(0), Counter()
    for _ in range(6):
        batches = [[(u + rng.choice("ABCD"), u) for u in rng.choices("stuvwxyz", k=12)] for _ in range(3)]
        if posted:
            rows = [
                [FeedbackRow(order=o, user=u, item="tea", timestamp=10**9) for o, u in b] for b in batches
            ]
            with service.database.write() as connection:
                write_requests(connection, rows)
        else:
            store(*(ORDERS + "".join(f"{o},{u},tea,1,,\n" for o, u in batch) for batch in batches))
        for batch in batches:
            most |= Counter(batch)
        assert events(service, "order", "user") == most


def test_a_line_without_an_order_is_one_of_any_order(service, store):
    def orders(*names):
        return ORDERS + "".join(f"{name},ann,tea,1,,\n" for name in names)

    assert store(orders("", "A"), orders("B"), orders("")).added == 2
    assert store(orders("B", "", "C")).added == 1
    assert events(service, "order") == Counter([("A",), ("B",), ("C",)])


def test_posted_events_neither_replace_undated_lines_nor_hide_them(service, store):
    store("user,item\nann,tea\n")
    with service.database.write() as connection:
        write_feedback(connection, [FeedbackRow(user="ann", item="tea", timestamp=10**9)])
    assert store("user,item\nann,tea\nann,tea\n").added == 1
    assert len(stored(service)) == 3


@pytest.mark.parametrize("name", ["interaction", "purchase"])
@pytest.mark.parametrize("time_column", ["timestamp", "none"])
def test_lines_that_were_stored_bare_are_filled_in(service, store, small_parts, name, time_column):
    rng = random.Random(0)
    lines = [
        (f"o{user}-{day}", f"u{user}", f"i{rng.randrange(3)}", rng.choice([1, 1, 12, 0, -1]), day)
        for user in range(5)
        for day in rng.choices(range(1, 4), k=12)
    ]
    orders = ORDERS + "".join(f"{o},{u},{i},{q},{2.5 * q},2024-01-0{day}\n" for o, u, i, q, day in lines)
    store(orders, event=name, time_column=time_column, **WITHOUT_DETAILS)
    assert [(each.replaced, each.unchanged) for each in (store(orders), store(orders))] == [(60, 0), (0, 60)]
    assert events(service, "order", "item", "event", "quantity", "value") == Counter(
        (o, i, "return" if q < 0 else "purchase", abs(q), 2.5 * q) for o, _, i, q, _ in lines
    )
    with service.database.read() as connection:
        assert feedback_totals(connection) == (0, 60)


def test_a_later_return_leaves_its_purchase_in_place(service, store):
    store("user,item,timestamp\n7,mug,2024-01-01\n", event="purchase")
    assert store(ORDERS + "C1,7,mug,-1,,2024-01-05\n").added == 1
    assert events(service, "event") == Counter([("purchase",), ("return",)])


def test_guests_lines_are_told_apart_by_their_order(service, store, small_parts):
    orders = ORDERS + "".join(f"o{n // 2},,tea,1,2,2024-01-01\n" for n in range(20)) + "p,ann,tea,1,2,\n"
    assert store(orders, time_column="none").added == 21
    assert [store(orders).replaced, store(orders).unchanged] == [20, 21]
    assert stored(service, "users") == [{"user": "ann"}]
    assert events(service, "user") == {(None,): 20, ("ann",): 1}


def test_the_summary_tells_stored_rows_from_those_that_lost(service, store):
    def counts(summary):
        return summary.added, summary.unchanged, summary.conflicting, summary.outdated

    ratings = "user,item,rating,timestamp\n"
    assert counts(store(ratings + "a,x,1,2024-01-01\na,x,5,2024-01-02\na,x,5,2024-01-02\n")) == (1, 1, 1, 0)
    assert counts(store(ratings + "a,x,2,2023-01-01\n")) == (0, 0, 0, 1)
    edges = "source,target,weight\na,b,1\na,b,2\na,b,2\n"
    assert [counts(store(edges, kind="trust")) for _ in range(2)] == [(1, 1, 1, 0), (0, 2, 1, 0)]
    files = (f"{ORDERS}A,ann,tea,{quantity},,2024-01-01\n" for quantity in (1, "", 2))
    assert counts(store(*files)) == (1, 1, 1, 0)
