"""The few hundred items for each held-out user on which ranking weights are learned and judged."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

import numpy as np

from models.data.interactions import Interactions
from models.data.profiles import Profiles
from models.hybrid import Hybrid
from models.kernels.arrays import Bools, Floats, Ints, frozen, offsets, owners
from models.kernels.parallel import map_in_threads
from models.pipeline.scorers import had_cells
from models.pipeline.top import top_items
from models.training.splits import PAUSE_SECONDS, HeldOut


class Candidates(NamedTuple):
    """For each judged user, some items in item order. A user with no hit among theirs has none."""

    indptr: Ints
    scores: Floats  # rows by candidates
    hits: Bools  # per candidate
    relevant: Ints  # per user: all held-out hits, also those that are no candidates
    had: Ints = frozen(np.empty(0, np.int64))  # the places of the candidates that their user has had
    hit_weights: Floats | None = None  # per candidate, while weights are learned: see `_by_visit`

    def where(self, keep: Bools) -> "Candidates":
        """The same users with only these candidates."""
        who = owners(self.indptr)
        keep = keep & np.isin(who, who[keep & self.hits])
        places = np.cumsum(keep) - 1
        return Candidates(
            offsets(keep.view(np.uint8))[self.indptr],
            self.scores.compress(keep, axis=1),
            self.hits[keep],
            self.relevant,
            frozen(places[self.had[keep[self.had]]]),
            None if self.hit_weights is None else self.hit_weights[keep],
        )

    def best(self, scores: Floats, count: int) -> Ints:
        """The places of each user's best candidates by these scores, padded with -1."""
        who = owners(self.indptr)
        table = np.full((len(self.relevant), np.diff(self.indptr).max(initial=1)), -np.inf, np.float32)
        table[who, np.arange(len(who)) - self.indptr[who]] = scores
        best = top_items(table, count)
        return np.where(best >= 0, best + self.indptr[:-1, None], -1)

    def among_best(self, scores: Floats, count: int) -> "Candidates":
        return self.where(np.isin(np.arange(len(scores)), self.best(scores, count)))

    @property
    def is_had(self) -> Bools:
        return np.isin(np.arange(len(self.hits)), self.had)


# For a batch of users and what their lists leave out, and the models' own scores: each user's candidates,
# padded with -1, and the tables of users by items to take their rows of scores from.
Choose = Callable[[Profiles, Profiles, Mapping[str, Floats]], tuple[Ints, Iterable[Floats]]]


def collect(
    hybrid: Hybrid,
    names: list[str],
    histories: Profiles,
    held: HeldOut,
    by_time: bool,
    choose: Choose,
    threads: int,
) -> Candidates:
    """Score every item for the users of a hold-out, who must be at least one, and keep the candidates."""
    users = histories.take(held.users)

    def of_batch(batch: tuple[int, int]) -> tuple[Ints, Ints, Floats, Bools, Bools]:
        profiles = users.span(*batch)
        known = {name: hybrid.model(name).score_profiles(profiles) for name in names}
        items, tables = choose(profiles, held.skipped.span(*batch), known)
        items = np.sort(items)
        items[:, 1:][items[:, 1:] == items[:, :-1]] = -1
        hits = held.found(items, batch[0])
        listed = (items >= 0) & held.listed[items] & hits.any(axis=1, keepdims=True)
        cells = np.nonzero(listed)[0] * hybrid.n_items + items[listed]
        had = np.isin(cells, had_cells(profiles, hybrid.n_items))
        scores = np.stack([table.take(cells if len(table) > 1 else items[listed]) for table in tables])
        return listed.sum(axis=1), items[listed], scores, hits[listed], had

    parts = map_in_threads(of_batch, hybrid.batches(users.size), threads)
    counts, items, scores, hits, had = (
        np.concatenate(column, axis=-1) for column in zip(*parts, strict=True)
    )
    columns = offsets(counts), scores, hits, np.diff(held.hits.indptr), np.flatnonzero(had)
    hit_weights = hits.astype(np.float32)
    if by_time:
        hit_weights[hits] = _by_visit(held.rows, held.users.repeat(counts)[hits], items[hits])
    return Candidates._make(map(frozen, (*columns, hit_weights)))


def _by_visit(rows: Interactions, users: Ints, items: Ints) -> Floats:
    """For these held-out pairs: 1 if the user chose the item on their next visit, and 1/n on their nth.

    A list is for the next visit. By a later one, it will have been made again from a longer history.
    """
    rows = rows.take(np.lexsort((rows.times, rows.users)))
    visits = np.cumsum(np.diff(rows.times, prepend=0) > PAUSE_SECONDS, dtype=np.int64)
    visits -= visits[np.searchsorted(rows.users, rows.users)]
    pairs, firsts = np.unique((rows.users.astype(np.int64) << 32) | rows.items, return_index=True)
    return 1 / (1 + visits[firsts[np.searchsorted(pairs, (users.astype(np.int64) << 32) | items)]])


def no_candidates(rows: int) -> Candidates:
    nothing = np.empty(0, np.int64)
    return Candidates(offsets(nothing), np.empty((rows, 0), np.float32), np.empty(0, np.bool_), nothing)
