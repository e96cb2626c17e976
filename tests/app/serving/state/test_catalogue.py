"""The catalogue and its filters, against a dictionary of items."""

import operator
import random
from types import SimpleNamespace

import pytest

from app.filters import Comparison
from app.items.table import ItemTable
from app.serving.state.catalogue import Catalogue
from app.serving.state.filters import matching

VALUES = [0, 1, 9, 100, 2.5, True, False, "a", "b", ["a", "b"], [], None]


def has(value, wanted):
    owned = value if isinstance(value, list) else [value]
    return any(own == wanted and isinstance(own, bool) == isinstance(wanted, bool) for own in owned)


CONDITIONS = [
    *((wanted, lambda value, wanted=wanted: has(value, wanted)) for wanted in ("a", 2.5)),
    (1, lambda value: value == 1),
    (True, lambda value: value in (True, 9, 100, 2.5)),
    (False, lambda value: value == 0),
    (["b", 9], lambda value: has(value, "b") or has(value, 9)),
    (Comparison(lte=50), lambda value: type(value) in (int, float) and value <= 50),
    (Comparison(gt=0, ne=9), lambda value: type(value) in (int, float) and value > 0 and value != 9),
    (Comparison(ne="a"), lambda value: not has(value, "a")),
]


def table(items):
    return ItemTable.of(sorted(items, key=operator.attrgetter("key")))


@pytest.mark.parametrize("seed", range(15))
def test_any_run_of_changes_gives_the_items_as_they_are(seed):
    rng, items, keys = random.Random(seed), {}, iter(range(1, 10_000))
    ids = [f"item {number}" for number in range(25)]

    def change():
        changed, deleted = {}, []
        for name in rng.choices(ids, k=rng.choice([1, 1, 4, 20])):
            if name in items and rng.random() < 0.3:
                deleted.append(items.pop(name).key)
                changed.pop(name, None)
                continue
            key, value = items[name].key if name in items else next(keys), rng.choice(VALUES)
            fields = {"hidden": rng.random() < 0.2, "title": str(rng.random()), "categories": None}
            attributes = None if value is None else {"x": value}
            items[name] = changed[name] = SimpleNamespace(key=key, id=name, attributes=attributes, **fields)
        return table(changed.values()), deleted

    for _ in range(seed % 4):
        change()
    catalogue = Catalogue(table(items.values()), 0)
    for revision in range(15):
        catalogue = catalogue.updated(*change(), revision)
        columns = dict(zip(ids, catalogue.find(ids).tolist(), strict=True))
        assert {name for name in ids if columns[name] >= 0} == items.keys()
        assert set(catalogue.listed.nonzero()[0]) == {
            columns[name] for name in items if not items[name].hidden
        }
        masks = [matching(catalogue, "x", condition) for condition, _ in CONDITIONS]
        for name, item in items.items():
            assert catalogue.record(columns[name]) == (name, item.title, [], item.attributes or {})
            value = (item.attributes or {}).get("x")
            assert [mask[columns[name]] for mask in masks] == [holds(value) for _, holds in CONDITIONS]
        assert len(catalogue.changes) <= 5
