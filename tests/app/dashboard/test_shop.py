"""Scenarios, results and experiments."""

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


def add_scenario(shop, name, **options):
    shop.call("PATCH", "/config", {"scenarios": shop.get("/config")["scenarios"] | {name: options}})


def add_condition(group, attribute, comparison, value, button="+ Add a condition"):
    group.get_by_role("button", name=button).click()
    group.get_by_label("Attribute").last.fill(attribute)
    group.get_by_label("Comparison").last.select_option(label=comparison)
    group.get_by_label("Value").last.fill(value)


def group(screen, name):
    return screen.page.get_by_role("group", name=name)


def test_a_new_scenario_is_previewed_as_it_will_be_served(screen, shop, size):
    page, name = screen.page, f"new-{size}"
    screen.open("scenarios?new=1&user=5")
    page.get_by_label("Name").fill(name)
    page.get_by_label("Length").fill("4")
    add_condition(group(screen, "Filter"), "colour", "is at most", "40")
    expect(screen.card("Preview").get_by_role("alert")).to_contain_text("colour")
    group(screen, "Filter").get_by_label("Attribute").fill("price")
    add_condition(group(screen, "Boosts"), "brand", "is any of", "alder, birch", "+ Add a boost")
    screen.press("+ Add a limit")
    page.get_by_label("Limited attribute").fill("family")
    page.get_by_label("Pin", exact=True).fill("basic teapot")
    screen.press("+ Basic teapot")
    options = {
        "n": 4,
        "filter": {"price": {"lte": 40}},
        "boost": [{"filter": {"brand": ["alder", "birch"]}, "by": 0.5}],
        "limit_per": {"family": 1},
        "pin": ["9"],
    }
    served = shop.call("POST", "/recommend", {"user": "5", **options})["items"]
    expect(screen.card("Preview").get_by_role("link")).to_have_text([entry["title"] for entry in served])
    assert name not in shop.get("/config")["scenarios"]
    screen.audit()
    add_scenario(shop, f"meanwhile-{size}")
    screen.press("Save")
    expect(screen.card(f"Rules of {name}").locator(".badge")).to_have_text("saved")
    scenarios = shop.get("/config")["scenarios"]
    assert (scenarios[name], scenarios[f"meanwhile-{size}"]) == (options, {})


def test_an_edit_keeps_what_it_did_not_touch_and_a_scenario_can_be_deleted(screen, shop, size):
    name = f"old-{size}"
    untouched = {"fields": ["price"], "weights": {"ease": 1}, "filter": {"brand": {"ne": ["a, b", "007"]}}}
    add_scenario(shop, name, n=3, explore=0.5, **untouched)
    screen.open(f"scenarios?name={name}")
    add_scenario(shop, name, n=6, explore=0.5, **untouched)
    expect(screen.page.get_by_label("Length")).to_have_value("6")
    screen.page.get_by_label("Explore").fill("0")
    add_condition(group(screen, "Filter"), "in_stock", "is", "true")
    screen.press("Save")
    expect(screen.text("saved", exact=True)).to_be_visible()
    untouched["filter"]["in_stock"] = True
    assert shop.get("/config")["scenarios"][name] == {"n": 6, **untouched}
    screen.press("Delete")
    screen.confirm("Delete")
    expect(screen.page.get_by_role("link", name=name)).to_have_count(0)
    assert name not in shop.get("/config")["scenarios"]


def test_results_show_clicks_and_money_as_they_come(screen, shop, size):
    name = f"paid-{size}"
    add_scenario(shop, name)
    screen.open("results")
    screen.page.get_by_label("Scenario").select_option(name)
    expect(screen.text("No event has come back")).to_be_visible()
    row = {"user": name, "attribution": shop.get("/recommend/1", scenario=name)["attribution"]}
    rows = [{"item": "1", "event": "click"}, {"item": "2", "event": "click"}]
    rows.append({"item": "2", "event": "purchase", "value": 24.5})
    shop.call("POST", "/ratings", {"ratings": [row | each for each in rows]})
    cells = screen.card("By scenario").get_by_role("row", name=name).get_by_role("cell")
    expect(cells).to_have_text(["24.50", "1", "2", "1", "2,450.00"])
    bars = (
        screen.card("Value")
        .locator("canvas")
        .evaluate("(each) => Chart.getChart(each).data.datasets[0].data")
    )
    assert (len(bars), sum(bars)) == (30, 24.5)
    screen.audit()


def test_an_experiment_is_started_read_and_stopped(screen, shop, size):
    page, name = screen.page, f"trial-{size}"
    add_scenario(shop, name, n=2, pin=["7"])
    screen.open("experiments")
    screen.press("New experiment", role="link")
    page.get_by_label("Name", exact=True).fill(name)
    page.get_by_label("Scenario").select_option(name)
    page.get_by_label("Model").select_option("popular")
    screen.press("Remove Basic grinder")
    screen.audit()
    screen.press("Start")
    card = screen.card(name)
    expect(card).to_contain_text("too little data")

    users = [f"visitor-{size}-{number}" for number in range(400)]
    lists = shop.call("POST", "/recommend/batch", {"users": users, "scenario": name})["results"]
    every = {"control": 10, "b": 2}
    buyers = [each["user"] for n, each in enumerate(lists) if n % every[each["experiment"]["arm"]] == 0]
    shop.call(
        "POST", "/ratings", {"ratings": [{"user": u, "item": "1", "event": "purchase"} for u in buyers]}
    )
    expect(card).to_contain_text("b is clearly best")
    control, arm, difference = (bar.bounding_box() for bar in card.locator(".bar").all())
    assert control["x"] + control["width"] < arm["x"] + arm["width"] / 2
    assert card.locator(".zero").bounding_box()["x"] < difference["x"]
    screen.audit()

    screen.press("Stop and keep b", card)
    screen.confirm("Keep b")
    expect(card).to_contain_text("b was kept")
    assert shop.get("/config")["scenarios"][name] == {"n": 2, "pin": [], "model": "popular"}


def test_arms_take_names_and_shares(screen, shop, size):
    page, name = screen.page, f"shares-{size}"
    add_scenario(shop, name)
    screen.open("experiments?new=1")
    page.get_by_label("Name", exact=True).fill(name)
    page.get_by_label("Scenario").select_option(name)
    page.get_by_label("Share of users").fill("10")
    screen.press("+ Add an arm")
    page.get_by_label("Length").fill("3")
    for arm, refusal in (("b", "Two arms are called b"), ("3", "a name with a letter")):
        page.get_by_label("Arm's name").fill(arm)
        screen.press("Start")
        expect(page.get_by_role("alert")).to_contain_text(refusal)
    page.get_by_label("Arm's name").fill("short")
    screen.press("Start")
    expect(screen.card(name)).to_contain_text("running")
    arms = shop.get(f"/experiments/{name}")["arms"]
    assert [(arm, each["share"], each["options"]) for arm, each in arms.items()] == [
        ("control", 0.45, {}),
        ("b", 0.1, {}),
        ("short", 0.45, {"n": 3}),
    ]


def test_looking_at_lists_does_not_count_as_serving_them(screen, shop):
    before = shop.get("/results")["total"]["lists"]
    for address in ("explore?user=2", "hybrid", "explore?item=3", "scenarios?new=1"):
        screen.open(address)
        expect(screen.page.locator(".ranked").last).to_be_visible()
    assert shop.get("/results")["total"]["lists"] == before
