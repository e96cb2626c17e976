"""The lists of a product page and a cart, through the commands and HTTP, with the default configuration."""

import statistics
from collections import Counter
from itertools import chain
from urllib.parse import quote

import numpy as np
import pandas as pd

from benchmarks.datasets import FOLDER, load, ndcg
from benchmarks.harness import show, timed
from benchmarks.instance import instance
from benchmarks.orders import bestsellers, load_shop, together_questions, trained_shop

ROUNDS = 300


def requests(client):
    """For each kind of list, a function from items to the reply."""
    return {
        "together": lambda item: client.get(f"/together/{quote(item)}"),
        "one-item carts": lambda *items: client.post("/recommend", json={"items": items}),
        "similar items": lambda item: client.get(f"/similar/items/{quote(item)}"),
    }


def lists(request, items):
    return {
        item: [entry["item"] for entry in request(item).raise_for_status().json()["items"]] for item in items
    }


def spread(lists):
    """The share of the lists that hold the commonest item, in percent."""
    return 100 * max(Counter(chain.from_iterable(lists.values())).values()) / len(lists)


def show_spreads(name, client, best):
    for called, request in requests(client).items():
        show(f"{name}: spread of {called}", spread(lists(request, best)), at_most=10, unit="%")


def show_times(name, client, users, items):
    """Medians over requests made in turn. `items` has an entry for each sale, so bestsellers are likelier."""
    rng, ask = np.random.default_rng(0), requests(client)
    seconds = {"plain": [], "/together": [], "a cart of three": [], "/similar/items": []}
    for user, cart in zip(rng.choice(users, ROUNDS), rng.choice(items, (ROUNDS, 3)).tolist(), strict=True):
        seconds["plain"].append(timed(client.get, f"/recommend/{user}")[0])
        seconds["/together"].append(timed(ask["together"], cart[0])[0])
        seconds["a cart of three"].append(timed(ask["one-item carts"], *cart)[0])
        seconds["/similar/items"].append(timed(ask["similar items"], cart[0])[0])
    plain = statistics.median(seconds.pop("plain"))
    for called, each in seconds.items():
        ratio, note = statistics.median(each) / plain, f"a plain list takes {1000 * plain:.2f} ms"
        show(f"{name}: time of {called} over a plain list's", ratio, at_most=1.5, unit="x", note=note)


def measure_shop(name, target):
    shop = load_shop(name)
    questions = together_questions(shop)
    with trained_shop(name) as medley, medley.serve(trainer=False) as server:
        found = lists(requests(server.client)["together"], {item for item, _ in questions})
        quality = ndcg([found[item] for item, _ in questions], dict(enumerate(hits for _, hits in questions)))
        show(f"{name}: bought together, nDCG@10", quality, at_least=target, note=f"{len(questions):,} orders")
        show_spreads(name, server.client, bestsellers(shop, 1000))
        show_times(name, server.client, shop.earlier.user.unique(), shop.earlier.item.to_numpy())


def retail():
    measure_shop("online-retail", 0.180)


def groceries():
    measure_shop("complete-journey", 0.044)


def films():
    """Medley is given no titles and no genres, so the overlap comes from the ratings alone."""
    name = "ml-latest-small"
    rows, catalogue = load(name), pd.read_csv(FOLDER / name / "movies.csv", dtype=str)
    genres = dict(zip(catalogue.movieId, (set(each.split("|")) for each in catalogue.genres), strict=True))
    ids = rows.item_ids.astype(str)
    best = ids[np.argsort(-np.bincount(rows.items), kind="stable")[:1000]].tolist()
    with instance(rows) as medley:
        medley.run("train")
        with medley.serve(trainer=False) as server:
            alike = lists(requests(server.client)["similar items"], best[:200])
            pairs = [(genres[film], genres[other]) for film, others in alike.items() for other in others]
            overlap = statistics.fmean(len(a & b) / len(a | b) for a, b in pairs)
            show(f"{name}: genre overlap of the 200 most rated films' lists", overlap, at_least=0.39)
            show(f"{name}: spread of those lists", spread(alike), at_most=10, unit="%")
            show_spreads(name, server.client, best)
            show_times(name, server.client, rows.user_ids, ids[rows.items])


PARTS = [retail, groceries, films]
