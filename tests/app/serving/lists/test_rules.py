"""Boosts, pins, limits and exploring, alone and together with filters, pages and diversity."""

import json
import random
from collections import Counter

import pytest

from app.serving.state.catalogue import Catalogue
from tests.support.shop import GENRES, N_ITEMS, UNRATED, ids
from tests.support.training import configure, train

CHEAP = {"filter": {"price": {"lt": 20}}, "by": 0.75}
LISTS = {
    "personal": lambda shop, **options: shop.post("/recommend", user="4", **options),
    "visitor": lambda shop, **options: shop.post("/recommend", **options),
    "cart": lambda shop, **options: shop.post("/recommend", items=["3", "6"], **options),
    "batch": lambda shop, **options: shop.post("/recommend/batch", users=["7", "4"], **options)["results"][1],
    "together": lambda shop, **options: shop.get("/together/3", **in_a_query(options)),
    "similar": lambda shop, **options: shop.get("/similar/items/3", **in_a_query(options)),
}


def in_a_query(options):
    objects = ("filter", "boost", "limit_per", "weights")
    return {name: json.dumps(value) if name in objects else value for name, value in options.items()}


def scores(reply):
    return {entry["item"]: entry["score"] for entry in reply["items"]}


def add_unsold(shop):
    """Items n0 to n11, which nobody has chosen."""
    items = [
        {"item": f"n{i}", "title": f"{GENRES[i % 3]} album", "categories": [GENRES[i % 3]]}
        | {"attributes": {"price": i, "brand": "ab"[i % 2], "in_stock": True}}
        for i in range(12)
    ]
    shop.post("/items", items=items)
    return shop


@pytest.fixture
def novel(shop):
    return add_unsold(shop)


@pytest.mark.parametrize("kind", LISTS)
def test_a_boost_adds_to_the_scores_of_matching_items_and_shows_in_their_parts(window, kind):
    before = scores(LISTS[kind](window, n=100))
    reply = LISTS[kind](window, n=100, boost=[CHEAP], explain=True)
    for entry in reply["items"]:
        is_cheap = entry["item"].isdigit() and int(entry["item"]) < 20
        assert entry["score"] == pytest.approx(before[entry["item"]] + 0.75 * is_cheap, abs=1e-4)
        assert sum(entry["parts"].values()) == pytest.approx(entry["score"], abs=1e-4)
        assert [rule.split()[0] for rule in entry.get("rules", ())] == ["boost"] * is_cheap
    assert list(scores(reply).values()) == sorted(scores(reply).values(), reverse=True)


def test_pins_come_first_unless_hidden_filtered_or_seen(shop):
    unseen = [item for item in shop.listed(4, n=100) if item.isdigit()]
    seen = next(str(item) for item in range(N_ITEMS) if str(item) not in unseen)
    hidden, excluded, *pins = unseen[-4:]
    shop.call("PATCH", f"/items/{hidden}", {"hidden": True})
    reply = shop.recommend(4, pin=[seen, hidden, excluded, *pins, pins[0]], exclude=excluded, explain=True)
    assert ids(reply) == [*pins, *unseen[:8]]
    assert [entry.get("rules") for entry in reply["items"][:3]] == [["pin"], ["pin"], None]
    assert shop.listed(4, pin=seen, include_seen=True)[0] == seen
    assert "moved by pin" in shop.recommend(4, pin=pins, why_not=pins[1])["why_not"]["detail"]


def test_a_limit_keeps_the_best_of_each_value_and_why_not_names_it(window):
    whole = window.listed(4, n=100)
    best = [next(item for item in whole if item.isdigit() and int(item) % 2 == brand) for brand in (0, 1)]
    reply = window.post("/recommend", user="4", limit_per={"brand": 1}, why_not=whole[5])
    assert ids(reply) == [item for item in whole if item in best or not item.isdigit()]
    assert reply["why_not"]["status"] == "limited"
    assert "'brand'" in reply["why_not"]["detail"]


@pytest.mark.parametrize("kind", LISTS)
def test_any_rules_hold_together_and_pages_join(novel, kind, monkeypatch):
    monkeypatch.setattr("models.pipeline.stages.POOL", 16)
    rng, ask = random.Random(kind), LISTS[kind]
    for _ in range(12):
        choices = {
            "filter": {"price": {"lt": rng.randrange(10, 90)}},
            "boost": [CHEAP | {"by": rng.uniform(-2, 2)}, {"filter": {"brand": "a"}, "by": 0.3}],
            "pin": [str(item) for item in rng.sample(range(N_ITEMS), rng.randint(1, 2))],
            "limit_per": dict(rng.sample([("brand", 9), ("categories", 4), ("price", 2)], 2)),
            "explore": rng.choice([0.1, 0.35, 1]),
            "diversity": 0.5,
        }
        options = {name: value for name, value in choices.items() if rng.random() < 0.6}
        entries = ask(novel, n=200, fields=["brand", "price", "categories"], **options)["items"]
        whole = [entry["item"] for entry in entries]
        qualifying = ids(ask(novel, n=200, **{name: options[name] for name in options.keys() & {"filter"}}))
        pins = options.get("pin", [])
        assert len(set(whole)) == len(whole)
        assert set(whole) <= {*qualifying, *pins}
        assert [item for item in whole[: len(pins)] if item in pins] == [pin for pin in pins if pin in whole]
        assert set(pins) & set(qualifying) <= set(whole[: len(pins)])
        if "limit_per" not in options:
            assert set(qualifying) <= set(whole)
        for name, most in options.get("limit_per", {}).items():
            counts = Counter(str(entry[name]) for entry in entries if entry[name] is not None)
            assert max(counts.values(), default=0) <= most
        size = rng.randint(3, 11)
        pages = [ids(ask(novel, n=size, offset=start, **options)) for start in range(0, 4 * size, size)]
        assert [item for page in pages for item in page] == whole[: 4 * size]
        if whole:
            item = rng.choice(whole)
            assert ask(novel, why_not=item, **options)["why_not"]["rank"] == whole.index(item) + 1


@pytest.mark.parametrize("trained", [False, True])
def test_exploring_gives_its_share_to_unsold_items_that_suit_the_user(shop, trained):
    configure(shop.service, models=None)
    shop.call("DELETE", "/hybrid/weights")
    if not trained:
        train(shop.service)
    novel = add_unsold(shop)
    if trained:
        train(shop.service)
    shown = Counter()
    for user in range(30):
        entries = novel.recommend(user, explore=0.2, fields="categories", explain=True)["items"]
        explored = [entry for entry in entries if entry.get("rules") == ["explore"]]
        assert len(explored) == 2
        shown.update((entry["item"], entry["categories"] == [GENRES[user % 3]]) for entry in explored)
    assert sum(count for (_, suits), count in shown.items() if suits) >= 54
    assert len({item for item, _ in shown}) >= 9


def test_a_cart_explores_the_unsold_items_that_are_described_like_its_own(novel):
    for item in range(6):
        entries = novel.post("/recommend", items=[item], explore=0.2, fields=["categories"], explain=True)[
            "items"
        ]
        explored = [entry["categories"] for entry in entries if entry.get("rules") == ["explore"]]
        assert explored == [[GENRES[item % 3]]] * 2


def test_what_is_explored_changes_from_day_to_day_and_not_within_one(novel, monkeypatch):
    def at(seconds):
        monkeypatch.setattr("app.serving.lists.lister.time", type("Clock", (), {"time": lambda: seconds}))
        return tuple(novel.listed(4, explore=0.3))

    assert at(10) == at(86_399)
    assert len({at(day * 86_400) for day in range(5)}) > 1


def test_a_requests_weights_work_as_a_pin_does(shop):
    asked = shop.recommend(4, weights='{"ease": 3, "als": 1}')
    assert shop.listed(4, weights='{"ease": 2}') == shop.listed(4, model="ease")
    shop.call("PUT", "/hybrid/weights", {"ranking": {"ease": 3, "als": 1}})
    assert scores(asked) == pytest.approx(scores(shop.recommend(4)))


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"pin": ["nothing"]}, "'nothing'"),
        ({"limit_per": {"famly": 1}}, "'famly'"),
        ({"limit_per": {"brand": 0}}, "limit_per.brand"),
        ({"boost": [{"filter": {"margn": 1}, "by": 1}]}, "'margn'"),
        ({"weights": {"eese": 1}}, "'eese'"),
        ({"weights": {"ease": 0}}, "above 0"),
        ({"weights": {"ease": 1}, "model": "ease"}, "either"),
        ({"scenario": "nowhere"}, "'nowhere'"),
    ],
)
@pytest.mark.parametrize("path", ["/recommend/4", "/similar/items/3"])
def test_what_is_unknown_is_refused_by_name(window, path, options, named):
    reply = window.client.get(path, params=in_a_query(options))
    assert reply.status_code == 422
    assert named in reply.json()["detail"]


def test_only_seen_lists_what_was_bought_and_kept(shop):
    configure(shop.service, events={"grocery": {"seen": False}})
    train(shop.service)
    events = {
        "1": ["purchase"],
        "2": ["grocery"],
        "3": ["view"],
        "4": ["purchase", "refund"],
        "5": ["dislike"],
    }
    shop.post("/ratings", ratings=[{"user": "new", "item": i, "event": e} for i in events for e in events[i]])
    reply = shop.recommend("new", only_seen=True, pin=["3", "2"], why_not="4")
    assert (ids(reply), reply["why_not"]["status"]) == (["2", "1"], "unseen")


def test_what_guests_buy_is_not_explored(novel):
    lines = [{"order": f"{i}-{n}", "item": f"n{i}", "event": "purchase"} for i in range(6) for n in range(5)]
    novel.post("/ratings", ratings=lines)
    train(novel.service)
    entries = novel.recommend(4, explore=1, explain=True, n=20)["items"]
    explored = {entry["item"] for entry in entries if entry.get("rules") == ["explore"]}
    assert explored == {UNRATED, *(f"n{i}" for i in range(6, 12))}


def test_rules_on_an_empty_catalogue_give_an_empty_list(empty_shop):
    assert empty_shop.post("/recommend", explore=1, limit_per={"categories": 1})["items"] == []


@pytest.mark.parametrize("value", [int, str])
def test_a_deep_page_under_a_limit_takes_few_passes_over_the_catalogue(empty_shop, monkeypatch, value):
    empty_shop.post(
        "/items", items=[{"item": i, "attributes": {"family": value(i // 10)}} for i in range(3000)]
    )
    passes, marked = [], Catalogue.marked
    monkeypatch.setattr(Catalogue, "marked", lambda *given: passes.append(1) or marked(*given))
    reply = empty_shop.post("/recommend", limit_per={"family": 1}, offset=295)
    assert ids(reply) == [str(i) for i in range(2950, 3000, 10)]
    assert 1 <= len(passes) <= 3


def test_why_not_does_not_walk_a_whole_catalogue_under_a_limit(empty_shop, monkeypatch):
    monkeypatch.setattr("models.pipeline.trace._DEEPEST_LIMITED", 1000)
    empty_shop.post("/items", items=[{"item": i, "attributes": {"family": i}} for i in range(1200)])
    far, listed = (
        empty_shop.post("/recommend", limit_per={"family": 1}, why_not="1105", offset=offset)["why_not"]
        for offset in (0, 1100)
    )
    assert (far["status"], "rank" in far, "first 1,000" in far["detail"]) == ("ranked", False, True)
    assert (listed["status"], listed["rank"]) == ("listed", 1106)
