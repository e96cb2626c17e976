from collections import Counter

import pytest
from sqlalchemy import select

from app.db.tables import exposures
from tests.app.cli.test_installation import run
from tests.support.databases import settings_for
from tests.support.shop import ids, open_shop

ARMS = {"control": {}, "b": {"pin": ["c"], "n": 1}}


def start(shop, name="first", **changes):
    return shop.call("POST", "/experiments", {"name": name, "scenario": "home", "arms": ARMS} | changes)


def arms_of(shop, users, scenario="home"):
    replies = shop.post("/recommend/batch", users=list(map(str, users)), scenario=scenario)["results"]
    assert [reply["user"] for reply in replies] == list(map(str, users))
    return {reply["user"]: reply["experiment"]["arm"] for reply in replies}


def buy(shop, users, **fields):
    shop.post(
        "/ratings", ratings=[{"user": user, "item": "a", "event": "purchase"} | fields for user in users]
    )


def figures(shop, field, name="first"):
    return {arm: each[field] for arm, each in shop.get(f"/experiments/{name}")["arms"].items()}


def test_a_users_arm_is_fixed_alike_everywhere_and_decides_their_list(shop, settings):
    assert start(shop)["status"] == "running"
    arms = arms_of(shop, range(20))
    assert set(arms.values()) == set(ARMS)
    with open_shop(settings) as other:
        for user, arm in arms.items():
            for reply in (
                other.recommend(user, scenario="home"),
                shop.post("/recommend", user=user, scenario="home"),
                shop.get("/together/a", user=user, scenario="home"),
            ):
                assert reply["experiment"] == {"name": "first", "arm": arm}
                assert (ids(reply) == ["c"]) == (arm == "b")
    for reply in (
        shop.get("/recommend", scenario="home"),
        shop.recommend(1),
        shop.recommend(1, scenario="cart"),
    ):
        assert "experiment" not in reply
    assert figures(shop, "users") == Counter(arms.values())


def test_a_preview_shows_the_users_arm_and_counts_nowhere(shop):
    start(shop)
    asked = {"scenario": "home", "preview": True}
    previews = [
        shop.recommend("x", **asked),
        shop.post("/recommend", user="x", **asked),
        shop.post("/recommend/batch", users=["x"], **asked)["results"][0],
        shop.get("/together/a", user="x", **asked),
    ]
    shop.get("/similar/items/a", preview=True)
    shop.get("/recommend", **asked)
    assert (shop.get("/results")["total"]["lists"], sum(figures(shop, "users").values())) == (0, 0)
    served = shop.recommend("x", scenario="home")
    assert [reply["experiment"] for reply in previews] == [served["experiment"]] * 4
    assert (shop.get("/results")["total"]["lists"], sum(figures(shop, "users").values())) == (1, 1)


def test_arms_follow_their_shares_and_are_independent_between_experiments(shop):
    start(shop, arms={"control": {}, "b": {"share": 0.2}})
    start(shop, "second", scenario="cart")
    both = Counter(
        zip(*(arms_of(shop, range(2000), name).values() for name in ("home", "cart")), strict=True)
    )
    for (first, _), count in both.items():
        assert count == pytest.approx(200 if first == "b" else 800, abs=110)
    assert figures(shop, "share") == {"control": 0.8, "b": 0.2}


def test_every_goal_event_after_a_users_first_list_counts_and_none_before(shop):
    start(shop)
    buy(shop, ["early", "never shown"], value=100)
    arms = arms_of(shop, ["early", "twice", "looker"])
    buy(shop, ["twice"], value=3)
    arms_of(shop, ["twice"])
    buy(shop, ["twice"], event="Purchase", value=4)
    buy(shop, ["looker"], event="view", value=50)
    assert sum(figures(shop, "conversions").values()) == 1
    assert Counter(figures(shop, "value")) == Counter({arms["twice"]: 7})
    stopped = shop.post("/experiments/first/stop")
    buy(shop, ["looker"], value=9)
    assert "experiment" not in shop.recommend("late", scenario="home")
    assert shop.get("/experiments")["experiments"] == [stopped]
    assert (stopped["status"], stopped["verdict"]) == ("stopped", "undecided")
    assert "too little data" in stopped["conclusion"]


@pytest.mark.parametrize(("metric", "best"), [("conversion", "b"), ("value", "control")])
def test_a_clear_winner_is_named_and_can_be_kept(shop, metric, best):
    start(shop, metric=metric)
    arms = arms_of(shop, range(1200))
    buy(shop, [user for user, arm in arms.items() if arm == "b" and int(user) % 2], value=1)
    buy(shop, [user for user, arm in arms.items() if arm == "control" and int(user) % 5 == 0], value=20)
    reply = shop.post("/experiments/first/stop", keep="b")
    assert (reply["verdict"], reply["kept"]) == (best, "b")
    assert reply["conclusion"].startswith(f"{best} is clearly best")
    low, high = reply["arms"]["b"]["conversion_interval"]
    assert low < reply["arms"]["b"]["conversion"] < high
    assert shop.get("/config")["scenarios"]["home"] == {"n": 1, "pin": ["c"]}
    assert {tuple(shop.listed(user, scenario="home")) for user in range(8)} == {("c",)}
    start(shop, "next")


def test_arms_of_the_wrong_size_are_flagged_and_have_no_verdict(shop):
    start(shop)
    running = shop.client.app.state.recommender.refresh().experiments["home"]
    users = [str(user) for user in range(1500) if running.arm_of(str(user)) or user % 3 == 0]
    buy(shop, [user for user, arm in arms_of(shop, users).items() if arm == "b"])
    reply = shop.get("/experiments/first")
    assert (reply["verdict"], reply["arms"]["b"]["size_as_planned"]) == ("undecided", False)
    assert "not as planned" in reply["conclusion"]


def test_a_visitor_who_logs_in_brings_their_arm_unless_the_account_has_one(shop, settings):
    start(shop)
    visits = arms_of(shop, [f"visit-{n}" for n in range(24)])
    accounts = arms_of(shop, range(12))
    buy(shop, list(visits)[::2])
    with open_shop(settings) as other:
        for number, visit in enumerate(visits):
            shop.post("/users/merge", source=visit, target=str(number))
        assert sum(figures(shop, "users").values()) == 24
        assert sum(figures(shop, "conversions").values()) == 12
        expected = {str(n): arm for n, arm in enumerate(visits.values())} | accounts
        assert arms_of(other, range(24)) == arms_of(shop, range(24)) == expected
    with open_shop(settings) as restarted:
        assert arms_of(restarted, range(24)) == expected
    assert figures(shop, "users") == Counter(expected.values())


def test_an_erased_user_leaves_the_experiment_also_if_another_worker_has_just_served_them(
    shop, settings, monkeypatch
):
    monkeypatch.setattr("app.serving.runtime.recommender._COUNT_SECONDS", 1e9)
    start(shop)
    arms_of(shop, ["buyer", "only looked", "stays"])
    buy(shop, ["buyer", "late"])
    with open_shop(settings) as other:
        arms_of(other, ["late"])
        for user in ("buyer", "only looked", "late"):
            shop.call("DELETE", f"/users/{user}")
    with shop.service.database.read() as connection:
        assert connection.scalars(select(exposures.c.user_id)).all() == ["stays"]


@pytest.mark.parametrize(
    ("changes", "status", "named"),
    [
        ({"scenario": "nowhere"}, 422, "'nowhere'"),
        ({"arms": {"a": {}}}, 422, "arms"),
        ({"arms": {"a": {}, "b": {"pin": ["nothing"]}}}, 422, "'nothing'"),
        ({"arms": {"a": {}, "b": {"model": "eese"}}}, 422, "'eese'"),
        ({"arms": {"a": {}, "b": {"share": 1}}}, 422, "share"),
        ({"arms": {"a": {}, "undecided": {}}}, 422, "'undecided'"),
        ({"name": "first"}, 409, "'first'"),
        ({"scenario": "home"}, 409, "Stop it first"),
    ],
)
def test_a_faulty_experiment_is_refused(shop, changes, status, named):
    start(shop)
    reply = shop.client.post(
        "/experiments", json={"name": "second", "scenario": "cart", "arms": ARMS} | changes
    )
    assert (reply.status_code, named in reply.json()["detail"]) == (status, True)
    assert len(shop.get("/experiments")["experiments"]) == 1


def test_a_running_experiment_keeps_its_scenario(shop):
    start(shop)
    assert shop.client.patch("/config", json={"scenarios": {}}).status_code == 409
    assert shop.client.post("/experiments/first/stop", json={"keep": "c"}).status_code == 422
    assert shop.client.post("/experiments/second/stop").status_code == 404
    assert shop.get("/experiments/first")["status"] == "running"


def test_a_visitor_whom_another_worker_has_just_served_still_brings_their_arm(shop, settings, monkeypatch):
    monkeypatch.setattr("app.serving.runtime.recommender._COUNT_SECONDS", 1e9)
    start(shop)
    with open_shop(settings) as other:
        visits = arms_of(other, [f"visit-{n}" for n in range(16)])
        buy(shop, visits)
        for number, visit in enumerate(visits):
            shop.post("/users/merge", source=visit, target=str(number))
    assert figures(shop, "conversions") == figures(shop, "users")
    assert Counter(figures(shop, "users")) == Counter(visits.values())
    assert list(arms_of(shop, range(16)).values()) == list(visits.values())


def test_a_users_record_shows_their_experiments_also_if_nothing_else_is_stored(shop):
    start(shop)
    buy(shop, ["buyer"])
    for user, arm in arms_of(shop, ["buyer", "only looked"]).items():
        [entry] = shop.get(f"/users/{user}")["experiments"]
        assert (entry["name"], entry["arm"], bool(entry["since"])) == ("first", arm, True)
        shop.call("DELETE", f"/users/{user}")
        assert shop.client.get(f"/users/{user}").status_code == 404


def test_an_export_of_the_installation_carries_arms_and_results(shop, settings, tmp_path):
    start(shop)
    visits = arms_of(shop, [f"visit-{n}" for n in range(16)])
    buy(shop, visits, value=2, attribution=shop.get("/recommend", scenario="home")["attribution"])
    for number, visit in enumerate(visits):
        shop.post("/users/merge", source=visit, target=str(number))
    assert shop.get("/results")["total"] == {"lists": 17, "events": {"purchase": 16}, "value": 32}
    copy = settings_for(tmp_path / "copy")
    run(copy, "import", "all", "-", text=run(settings, "export", "all").stdout_bytes)
    with open_shop(copy) as moved:
        assert all(moved.get(path) == shop.get(path) for path in ("/results", "/experiments"))
        assert list(arms_of(moved, range(16)).values()) == list(visits.values())


def test_the_goal_may_be_a_rating(shop):
    start(shop, goal="rating")
    shop.rate("before", "a")
    arms_of(shop, ["before", "after", "buyer"])
    shop.rate("after", "a", "b")
    buy(shop, ["buyer"])
    assert sum(figures(shop, "conversions").values()) == 1


def test_no_value_is_too_small_or_too_large_to_judge(shop):
    start(shop, metric="value")
    arms_of(shop, ["tiny", "huge"])
    buy(shop, ["tiny"], value=1e-200)
    buy(shop, ["huge"], value=1e15)
    assert sum(figures(shop, "value").values()) == 1e15


def test_an_arms_n_counts_towards_the_limit_of_a_batch(shop):
    start(shop, arms={"control": {}, "b": {"n": 1000}})
    reply = shop.client.post("/recommend/batch", json={"users": list(range(300)), "scenario": "home"})
    assert (reply.status_code, reply.json()["field"]) == (422, "users")
    assert sum(figures(shop, "users").values()) == 0
