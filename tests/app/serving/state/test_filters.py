"""A filter means what it plainly says, whatever type the attribute was stored with."""

import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from app.errors import Invalid
from app.filters import Comparison
from app.items.facts import code_of
from app.items.table import ItemTable
from app.serving.state.catalogue import Catalogue
from app.serving.state.filters import check_filter, matching


def catalogue_of(name, values, format_1):
    rows = [
        SimpleNamespace(key=key, id=str(key), hidden=False, title=None, categories=[], attributes={name: v})
        for key, v in enumerate(values, 1)
    ]
    table = ItemTable.of(rows)
    if format_1:
        written = [code_of(name, v if isinstance(v, str | bool) else None) for v in values]
        table = replace(table, facts=table.facts.take(np.isin(table.facts.codes, written)))
    return Catalogue(table, 0)


@pytest.mark.parametrize("format_1", [False, True])
@pytest.mark.parametrize(
    ("name", "values", "condition", "expected"),
    [
        ("price", ["9.00 EUR", "100.00 EUR", 20, "ask"], Comparison(lte=50), [0, 2]),
        ("price", ["$1,234.50", "1.234,50 €", "4,5", "1.234"], Comparison(gt=1234, lt=1235), [0, 1]),
        ("price", ["9.00 EUR", 9, 10], 9, [0, 1]),
        ("price", [9, 10], "9.00", [0]),
        ("zip", ["007", "7", 7], 7, [1, 2]),
        ("in_stock", [1, 0, "1", "0", True, "Yes", "out of stock"], True, [0, 2, 4, 5]),
        ("in_stock", [1, 0, False, "no"], Comparison(ne=False), [0]),
        ("in_stock", [True, False], 1, [0]),
        ("in_stock", [True, False, 1], "true", [0, 2]),
        ("tags", ["red, big", "red", "dark red", "big|red"], "red", [0, 1, 3]),
        ("author", ["Lee, Ann", "Lee"], "Lee", [1]),
        ("brand", ["alder", "ALDER", "birch"], "Alder", [0, 1]),
        ("size", ["m", "M"], "M", [1]),
    ],
)
def test_a_condition_means_what_it_says(name, values, condition, expected, format_1):
    catalogue = catalogue_of(name, values, format_1)
    check_filter(catalogue, {name: condition}, "filter")
    assert np.flatnonzero(matching(catalogue, name, condition)).tolist() == expected


@pytest.mark.parametrize(
    ("values", "condition", "held"),
    [
        (["500 g", "2024-01-31"], Comparison(lte=50), "text"),
        ([True], Comparison(gt=0), "booleans"),
        (["red"], True, "text"),
        ([9], ["cheap"], "numbers"),
        ([True], 7, "booleans"),
    ],
)
def test_a_condition_that_no_value_of_that_type_can_meet_is_refused(values, condition, held):
    with pytest.raises(Invalid, match=f"filter: the attribute 'x' holds {held}, so"):
        check_filter(catalogue_of("x", values, False), {"x": condition}, "filter")


def test_a_wrong_type_is_refused_in_a_request_and_as_the_default_filter(empty_shop):
    client, wrong = empty_shop.client, {"weight": {"lte": 50}}
    assert client.patch("/config", json={"default_filter": wrong}).is_success
    empty_shop.post("/items", items=[{"item": "a", "attributes": {"weight": "light"}}])
    assert client.get("/recommend").json()["field"] == "default_filter"
    assert client.patch("/config", json={"default_filter": None}).is_success
    assert "holds text" in client.patch("/config", json={"default_filter": wrong}).json()["detail"]
    assert "holds text" in client.get("/recommend", params={"filter": json.dumps(wrong)}).json()["detail"]


def test_a_default_filter_that_waits_for_a_catalogue_says_so_and_empties_no_list_in_silence(empty_shop):
    client = empty_shop.client
    assert client.patch(
        "/config", json={"default_filter": {"in_stock": True, "brand": {"ne": "x"}}}
    ).is_success
    assert client.get("/recommend").json()["items"] == []
    empty_shop.post("/ratings", ratings=[{"user": "u", "item": "a"}])
    assert "default_filter: no item has the attribute 'in_stock'" in client.get("/recommend").json()["detail"]
    for in_stock, listed in ((False, []), (True, ["a"])):
        empty_shop.post("/items", items=[{"item": "a", "attributes": {"in_stock": in_stock}}])
        assert [entry["item"] for entry in client.get("/recommend").json()["items"]] == listed


def test_commas_and_case_in_exclude_and_category(window):
    first, second, *rest = window.listed(0, n=5)
    assert window.listed(0, n=3, exclude=f"{first}, {second}") == rest
    assert window.listed(0, category="Rock") == window.listed(0, category="rock") != []
    assert window.listed(0, category="rock,Folk") == window.listed(0, category=["rock", "folk"])


def test_a_category_that_no_item_has_is_named(window):
    for path in ("/recommend/0", "/similar/items/4"):
        assert window.get(path, category=["Rock", "polka"])["unknown_categories"] == ["polka"]
        assert "unknown_categories" not in window.get(path, category="rock")
