"""Small data with a known structure, for tests of models."""

from functools import cache

import numpy as np

from models.data.dataset import Observations
from models.data.interactions import Interactions
from models.data.metadata import Metadata
from models.training.plan import Plan

START = 1_700_000_000
DAY = 86_400


@cache
def planted(n_users=300, n_items=80, per_user=25, *, seed=0, rated=True, dated=True):
    """Users of three tastes (`user % 3`), who favour the items of their own (`item % 3`)."""
    rng = np.random.default_rng(seed)
    own = np.arange(n_users)[:, None] % 3 == np.arange(n_items) % 3
    appeal = 1.5 * own + rng.normal(0, 0.5, n_items) + rng.gumbel(size=own.shape)
    items = np.argsort(-appeal)[:, :per_user].ravel()
    users = np.repeat(np.arange(n_users), per_user)
    offsets = rng.normal(0, 0.3, n_users)[users] + rng.normal(0, 0.3, n_items)[items]
    values = np.clip(np.round(2.2 + 2 * own[users, items] + offsets + rng.normal(0, 0.4, len(users))), 1, 5)
    times = START + rng.integers(0, 300 * DAY, len(users))
    return Observations(
        Interactions.of(users, items, values if rated else np.nan, times if dated else np.nan),
        n_users,
        n_items,
    )


def described(observations):
    """With a text for each item: a word for its taste, and two that say nothing."""
    texts = {item: f"taste{item % 3} size{item % 7} model{item}" for item in range(observations.n_items)}
    return observations._replace(metadata=Metadata(item_texts=texts))


def dataset(observations, **plan):
    return observations.dataset(Plan(**plan))


def from_rows(rows, n_users=None, n_items=None):
    """Observations from `(user, item[, value[, time]])` tuples."""
    interactions = Interactions.of(*zip(*rows, strict=True)) if rows else Interactions.of([], [])
    return Observations(
        interactions,
        n_users or int(interactions.users.max(initial=-1)) + 1,
        n_items or int(interactions.items.max(initial=-1)) + 1,
    )
