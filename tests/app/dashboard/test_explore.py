import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


def titles(screen, card):
    return screen.card(card).get_by_role("link")


def listed(reply):
    return [entry["title"] for entry in reply["items"]]


def open_choices(screen, card="Recommended"):
    """Open the first entry's choices, and return its title."""
    title = titles(screen, card).first.inner_text()
    screen.press(f"{'Rate' if card == 'Recommended' else 'Change'} {title}", screen.card(card))
    screen.settle()
    return title


def test_a_search_shows_every_match_with_the_exact_title_first(screen, shop):
    films = {"x1": "Supper (1990)", "x2": "Pick Up 77 (2001)", "x3": "Up (2009)", "x4": "77 (2007)"}
    rows = [{"item": item, "title": title, "hidden": True} for item, title in films.items()]
    shop.call("POST", "/items", {"items": rows})
    screen.open("explore?user=")
    expect(screen.text("Choose a user")).to_be_visible()
    expect(screen.card("History")).to_have_count(0)
    for search, expected in (
        ("77", [films["x4"], shop.get("/items/77")["title"], films["x2"]]),
        ("up", [films["x3"], films["x2"], films["x1"]]),
    ):
        screen.page.get_by_label("Item, by title or id").fill(search)
        screen.press("Search")
        expect(titles(screen, "Matches")).to_have_text(expected)
    screen.press(films["x3"], role="link")
    expect(screen.card(films["x3"])).to_contain_text("hidden")


def test_an_items_page_and_a_users_buy_again_list(screen, shop):
    screen.open("explore?item=3")
    expect(screen.card("Basic camp stove")).to_contain_text("outdoors")
    expect(titles(screen, "Alternatives")).to_have_text(listed(shop.get("/similar/items/3")))
    expect(titles(screen, "Goes with it")).to_have_text(listed(shop.get("/together/3")))
    screen.audit()
    screen.open("explore?user=2")
    expect(titles(screen, "Buy again")).to_have_text(listed(shop.get("/recommend/2", only_seen=True)))
    screen.text("Each member of the hybrid alone").click()
    expect(titles(screen, "popular")).to_have_text(listed(shop.get("/recommend/2", model="popular")))
    open_choices(screen)
    screen.audit()


def test_only_a_press_stores_a_rating_and_it_can_be_changed_and_removed(screen, shop, size):
    user = f"rater-{size}"
    shop.call("POST", "/ratings", {"ratings": [{"user": user, "item": "1", "event": "purchase"}]})

    def ratings():
        return [row["rating"] for row in shop.get("/ratings", user=user, kind="rating")["ratings"]]

    screen.open(f"explore?user={user}")
    title = open_choices(screen)
    screen.page.context.set_offline(True)
    screen.press("4")
    expect(screen.card("Recommended").get_by_role("alert")).to_contain_text("Medley cannot be reached")
    screen.page.context.set_offline(False)
    screen.press("4")
    expect(titles(screen, "History").first).to_have_text(title)
    expect(screen.card("Recommended").get_by_role("link", name=title, exact=True)).to_have_count(0)
    for key in ("PageDown", "End", "ArrowDown", "Enter", "Home"):
        screen.page.keyboard.press(key)
    open_choices(screen, "History")
    assert ratings() == [4]
    screen.press("2")
    expect(screen.card("History")).to_contain_text("★ 2")
    open_choices(screen, "History")
    screen.press("Remove")
    screen.confirm("Remove")
    expect(titles(screen, "History")).to_have_count(1)
    assert ratings() == []


def test_a_long_history_shows_its_latest_rows(screen, shop):
    rows = [
        {"user": "long", "item": 1 + n // 7, "event": "view", "timestamp": 1_700_000_000 + n}
        for n in range(1200)
    ]
    shop.call("POST", "/ratings", {"ratings": rows})
    screen.open("explore?user=long")
    expect(titles(screen, "History").first).to_have_text(shop.get("/items/172")["title"])
    screen.press("Show earlier rows")
    expect(titles(screen, "History")).to_have_count(40)


def test_the_choices_follow_the_scale_and_the_events(screens, empty):
    rows = [{"user": "ann", "item": item, "event": "view"} for item in "abc"]
    empty.call("POST", "/ratings", {"ratings": [*rows, {"user": "bob", "item": "a", "rating": 5}]})
    for screen, user in zip(screens, ("cy", "di"), strict=True):
        screen.open(f"explore?user={user}")
        open_choices(screen)
        expect(screen.page.get_by_label("Rating", exact=True)).to_be_editable()
        screen.press("+ view")
        expect(screen.card("History").locator(".badge")).to_have_text("view")
        expect(screen.text("These items have no titles")).to_be_visible()
    empty.call(
        "POST", "/ratings", {"ratings": [{"user": n, "item": "b", "rating": n} for n in range(1, 101)]}
    )
    for screen in screens:
        open_choices(screen, "History")
        screen.page.get_by_label("Rating from 1 to 100").fill("73")
        screen.press("Save")
        expect(screen.card("History")).to_contain_text("★ 73")
