"""Rows of feedback as baskets: the items that somebody chose at once."""

from typing import NamedTuple, Self

import numpy as np

from models.data.dataset import Dataset
from models.data.interactions import Interactions
from models.data.profiles import Profiles
from models.data.spec import FeedbackSpec
from models.kernels.arrays import Bools, Floats, Ints, frozen, offsets, owners
from models.kernels.draws import hashed_draws

# Past this many lines only a sample of the users is read, which bounds the time and memory of the sorts.
_MOST_LINES = 8_000_000


class Baskets(NamedTuple):
    """Compressed rows of distinct items. A user's baskets are consecutive, oldest first.

    A basket is an order or, of a user's rows that have none, those of one moment. Their undated rows are one
    basket. Its items are shuffled, so that any stretch of them is a fair sample.
    """

    indptr: Ints  # int64
    items: Ints  # int32
    users: Ints  # int32 per basket
    times: Floats  # float64 per basket, NaN if undated
    ordered: Bools  # per basket: it is an order or a moment's events, and not a sitting of ratings

    @classmethod
    def of(cls, lines: Interactions) -> Self:
        _, moments = np.unique(np.nan_to_num(lines.times, nan=-np.inf), return_inverse=True)
        labels = np.where(lines.orders >= 0, lines.orders.astype(np.int64) + lines.size, moments)
        keys, baskets = np.unique((lines.users.astype(np.int64) << 32) | labels, return_inverse=True)
        sample = np.empty(len(keys), np.int64)
        sample[baskets] = np.arange(lines.size)
        if lines.orders.max(initial=-1) >= 0:
            by_time = np.argsort((keys >> 32 << 32) | moments[sample], kind="stable")
            sample, baskets = sample[by_time], np.argsort(by_time)[baskets]
        users, times = lines.users[sample], lines.times[sample]
        ordered = (lines.orders[sample] >= 0) | (np.isnan(lines.values[sample]) & ~np.isnan(times))

        # The item is mixed into the draw's place, so that equal keys mean equal items.
        draws = hashed_draws(frozen(baskets.astype(np.int32)), lines.items, 0)
        item_bits = int(lines.items.max(initial=0)).bit_length()
        draw_bits = min(24, 63 - item_bits - len(keys).bit_length())
        cells = (
            ((baskets << draw_bits) | (draws * 2**draw_bits).astype(np.int64)) << item_bits
        ) | lines.items
        cells.sort()
        cells = cells[np.diff(cells, prepend=-1) > 0]
        indptr = offsets(np.bincount(cells >> (draw_bits + item_bits), minlength=len(keys)))
        items = (cells & (2**item_bits - 1)).astype(np.int32)
        return cls._make(map(frozen, (indptr, items, users, times, ordered)))

    @property
    def are_orders(self) -> bool:
        """Whether most lines were bought with some other item."""
        sizes = np.diff(self.indptr)
        return bool(2 * sizes[self.ordered & (sizes > 1)].sum() > len(self.items))


def chosen_lines(data: Dataset) -> Interactions:
    """The rows by which users and guests chose an item, less the items then returned or disliked."""
    lines = _kept(data.interactions, data.profiles, data.spec)
    if data.guests.size:
        # Each guest's order stands as a user of its own.
        guests = _kept(data.guests, data.guest_profiles, data.spec)
        guests = guests._replace(users=guests.users + data.n_users, orders=np.zeros(guests.size, np.int32))
        lines = Interactions.of(*map(np.concatenate, zip(lines, guests, strict=True)))
    return lines


def _kept(rows: Interactions, profiles: Profiles, spec: FeedbackSpec) -> Interactions:
    unwanted = profiles.strengths <= 0
    kept = is_choice(rows, spec)
    events = np.flatnonzero(kept & np.isnan(rows.values))
    if len(events) and unwanted.any():
        pairs = (owners(profiles.indptr)[unwanted].astype(np.int64) << 32) | profiles.items[unwanted]
        cells = (rows.users[events].astype(np.int64) << 32) | rows.items[events]
        kept[events[np.isin(cells, pairs)]] = False
    if (count := np.count_nonzero(kept)) > _MOST_LINES:
        kept &= hashed_draws(rows.users, rows.users, 0) < _MOST_LINES / count
    return rows.take(kept)


def is_choice(rows: Interactions, spec: FeedbackSpec) -> Bools:
    """A purchase or a rating that is not low. Views do not count: what is viewed together is alternatives."""
    chosen = (rows.weights > 0) & (rows.quantities > 0) & (rows.seen | (rows.weights >= spec.hit_weight))
    if spec.feedback == "implicit" and spec.implicit_values == "strengths":
        return chosen & ~(rows.values <= 0)
    return chosen & ~(rows.values < np.float32(spec.disliked_below))
