"""A whole experiment over HTTP, with simulated customers: two arms, a verdict, and the winner kept.

The shop shows its bestsellers on the home page, and asks whether personal lists would sell more. The example
starts a server of its own in a temporary folder.
"""

import random

from server import call, finish, own_server

CATEGORIES = ("tea", "tools", "toys", "books", "plants", "music")
PRICES = {f"{category}-{number}": 5 + 3 * number for category in CATEGORIES for number in range(20)}
CUSTOMERS, VISITS_A_DAY = 4_000, 250

rng = random.Random(0)


def suits(customer, item):
    """Each customer cares for one category."""
    return item.startswith(CATEGORIES[customer % len(CATEGORIES)])


def purchase(customer, item, **fields):
    return {"user": customer, "item": item, "event": "purchase", "value": PRICES[item], **fields}


def open_shop(medley):
    items = [{"item": item, "attributes": {"price": price}} for item, price in PRICES.items()]
    call(medley, "POST", "/items", json={"items": items})
    for customers in (range(0, CUSTOMERS, 2), range(1, CUSTOMERS, 2)):
        past = [
            purchase(customer, item)
            for customer in customers
            for item in rng.sample([item for item in PRICES if suits(customer, item)], 3)
        ]
        call(medley, "POST", "/ratings", json={"ratings": past})
    finish(medley, call(medley, "POST", "/train"))
    call(medley, "PATCH", "/config", json={"scenarios": {"home": {"n": 4, "model": "popular"}}})


def visit(medley, customer):
    """The customer sees the home page, and may buy an item from it."""
    reply = call(medley, "GET", f"/recommend/{customer}", params={"scenario": "home"})
    for item in (entry["item"] for entry in reply["items"]):
        if rng.random() < (0.06 if suits(customer, item) else 0.015):
            row = purchase(customer, item, attribution=reply["attribution"])
            call(medley, "POST", "/ratings", json={"ratings": [row]})
            return


def main():
    with own_server() as medley:
        open_shop(medley)
        arms = {"bestsellers": {}, "personal": {"model": None}}
        experiment = {"name": "personal-home", "scenario": "home", "goal": "purchase", "arms": arms}
        call(medley, "POST", "/experiments", json=experiment)

        # The intervals allow a look every day, and stopping as soon as there is a verdict.
        for day, first in enumerate(range(0, CUSTOMERS, VISITS_A_DAY), 1):
            for customer in range(first, first + VISITS_A_DAY):
                visit(medley, customer)
            result = call(medley, "GET", "/experiments/personal-home")
            print(f"Day {day}: {result['conclusion']}")
            if result["verdict"] != "undecided":
                break

        keep = None if result["verdict"] == "undecided" else result["verdict"]
        call(medley, "POST", "/experiments/personal-home/stop", json={"keep": keep})
        print("The scenario is now", call(medley, "GET", "/config")["scenarios"]["home"])
        total = call(medley, "GET", "/results", params={"scenario": "home"})["total"]
        lists, purchases = total["lists"], total["events"]["purchase"]
        print(f"{lists:,} lists led to {purchases:,} purchases, worth {total['value']:,.0f}.")


if __name__ == "__main__":
    main()
