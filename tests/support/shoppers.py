"""A log of orders in which customers restock some items at a steady pace."""

from functools import cache

import numpy as np

from models.data.dataset import Observations
from models.data.interactions import Interactions
from tests.support.planted import DAY, START

N_ITEMS, DAYS, CYCLE = 90, 400, 80


@cache
def shoppers(n_users=300):
    """Each orders every 20 days, from the items of their taste (`user % 3`).

    An order holds a few chance items, the user's own staple (item `user % 9`), and every fourth time their
    refill (item `9 + user % 9`). At first it also holds a second staple, which they tire of.
    """
    rng, rows = np.random.default_rng(0), []
    for user in range(n_users):
        phase, tired = rng.integers(4), rng.uniform(100, 300)
        for order, day in enumerate(np.arange(rng.uniform(0, 20), DAYS, 20)):
            others = (
                18 + user % 3 + 3 * rng.choice((N_ITEMS - 18) // 3, int(rng.random() < 0.5), replace=False)
            )
            items = [user % 9, *others, *([9 + user % 9] if order % 4 == phase else [])]
            items += [(user + 3) % 9] if day < tired else []
            rows += [(user, item, START + day * DAY, order) for item in items]
    users, items, times, orders = zip(*rows, strict=True)
    return Observations(Interactions.of(users, items, times=times, orders=orders), n_users, N_ITEMS)
