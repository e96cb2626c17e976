"""The item's mean among the users who gave the same scores to a few other items."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field

from models.base import BOTH_TASKS, Config, Model, Run
from models.baselines.normal import model_draws
from models.data.dataset import Dataset
from models.data.profiles import Profiles
from models.kernels.arrays import Bools, Floats, Ints, Sparse, offsets, owners, with_rows
from models.kernels.parallel import kernel
from models.pairwise import predict_grid

_NO_GROUP = -1
# A binary search costs about this many steps of a scan.
_SEARCH_STEPS = 32


@kernel
def _find_groups(levels: Sparse, items: Ints, values: Floats) -> Ints:
    """The group of each item and score."""
    out = np.full(len(items), _NO_GROUP, np.int32)
    for k in range(len(items)):
        start, stop = levels.indptr[items[k]], levels.indptr[items[k] + 1]
        group = start + np.searchsorted(levels.values[start:stop], values[k])
        if group < stop and levels.values[group] == values[k]:
            out[k] = group
    return out


@kernel
def _narrow(group: Ints, users: Ints, reached: Ints, level: int, out: Ints) -> int:
    """Write the `users` who are in the sorted `group` to `out`. `reached` is above `level` for `users`."""
    count = 0
    if len(users) * _SEARCH_STEPS < len(group):
        for user in users:
            out[count] = user
            count += group[min(np.searchsorted(group, user), len(group) - 1)] == user
    else:
        for user in group:
            out[np.uint64(count)] = user
            count += reached[np.uint32(user)] > level
    return count


@kernel
def _group_means(
    levels: Sparse, bounds: Ints, raters: Ints, removed: Bools, paths: Ints, own: Ints, order: Ints
) -> Floats:
    """Follow each path: a target, then groups. Taken in sorted `order`, paths share their first steps."""
    out = np.full(len(order), np.nan, np.float32)
    steps = paths.shape[1]
    # Who is left after each step, how many, and the sum of their ratings of the target.
    left, counts, totals = (
        np.empty((steps, len(removed) + 1), np.int32),
        np.zeros(steps, np.int64),
        np.zeros(steps),
    )
    reached, ratings = np.zeros(len(removed), np.int8), np.empty(len(removed), np.float32)
    last = -1
    for pair in order:
        shared = 0
        while last >= 0 and shared < steps and paths[pair, shared] == paths[last, shared]:
            shared += 1
        last = pair
        if shared < steps:
            for user in left[shared, : counts[shared]]:
                reached[user] = shared
        for step in range(shared, steps):
            chosen, count = paths[pair, step], 0
            if step == 0:
                for group in range(levels.indptr[chosen], levels.indptr[chosen + 1]):
                    for user in raters[bounds[group] : bounds[group + 1]]:
                        left[0, count], ratings[user] = user, levels.values[group]
                        count += not removed[user]
            elif chosen != _NO_GROUP:
                alike = raters[bounds[chosen] : bounds[chosen + 1]]
                count = _narrow(alike, left[step - 1, : counts[step - 1]], reached, step - 1, left[step])
            total = 0.0
            for user in left[step, :count]:
                reached[user] = step + 1
                total += ratings[user]
            counts[step], totals[step] = count, total
        for step in range(steps):
            among = own[pair] >= 0 and reached[own[pair]] > step
            if counts[step] > among:
                out[pair] = (totals[step] - (ratings[own[pair]] if among else 0)) / (counts[step] - among)
    return out


@dataclass(frozen=True)
class GroupMean(Model[Profiles]):
    """A group is the users who gave one item one score. A user's encoding is their ratings."""

    config: "GroupMeanConfig"
    seed: int
    mean: float
    levels: Sparse  # per item, the scores that it was given, ascending: one entry per group
    bounds: Ints  # where each group starts in `raters`
    raters: Ints
    removed: Bools  # per user

    def encode(self, users: Profiles) -> Profiles:
        return users.rated()

    def score(self, users: Profiles, items: Ints | None = None) -> Floats:
        return predict_grid(self, users, users.size, len(self.levels.indptr) - 1, items)

    def predict(self, users: Profiles, who: Ints, items: Ints) -> Floats:
        picked, groups = (column[who] for column in self._picks(users))
        past_target = np.logical_or.accumulate(picked[:, :-1] == items[:, None], axis=1)
        paths = np.column_stack([items, np.where(past_target, groups[:, 1:], groups[:, :-1])]).astype(
            np.int32
        )
        stored = (self.levels, self.bounds, self.raters, self.removed)
        means = _group_means(*stored, paths, users.row[who], np.lexsort(paths.T[::-1]))
        return np.nan_to_num(means, nan=self.mean)

    def without_users(self, rows: Ints) -> Self:
        return replace(self, removed=with_rows(self.removed, rows))

    def _picks(self, users: Profiles) -> tuple[Ints, Ints]:
        """Each user's first `depth + 1` items and their groups: one to spare, in case one is the target."""
        user = owners(users.indptr)
        priority: Floats | Ints
        if self.config.order == "random":
            priority = model_draws(self.seed, 0, users.row[user], users.items)
        else:
            ends = self.levels.indptr
            priority = self.bounds[ends[users.items]] - self.bounds[ends[users.items + 1]]
        entries = np.lexsort((users.items, priority, user))
        place = np.arange(len(user)) - users.indptr[user]
        first = place <= self.config.depth
        entries, cells = entries[first], (user[first], place[first])
        items, groups = np.full((2, users.size, self.config.depth + 1), _NO_GROUP, np.int32)
        items[cells] = users.items[entries]
        groups[cells] = _find_groups(self.levels, users.items[entries], users.values[entries])
        return items, groups


class GroupMeanConfig(Config):
    """The target's mean among users who scored up to `depth` of the user's items as the user did.

    Narrowing stops before no rater of the target is left.
    """

    tasks = BOTH_TASKS
    kind: Literal["group_mean"] = "group_mean"
    depth: Annotated[int, Field(ge=0, le=10)] = 3
    """How many of the user's items narrow the group."""
    order: Literal["popular", "random"] = "popular"
    """Which come first: those with the most ratings, or any."""

    def fit(self, data: Dataset, run: Run) -> GroupMean:
        indptr, users, values = data.ratings_by_item
        items = owners(indptr)
        order = np.lexsort((values, items))
        values = values[order]
        opens = np.ones(len(values), np.bool_)
        opens[1:] = (values[1:] != values[:-1]) | (items[1:] != items[:-1])
        starts = np.flatnonzero(opens)
        levels = Sparse.of(offsets(opens.view(np.uint8))[indptr], items[starts], values[starts])
        bounds, removed = np.append(starts, len(values)), np.zeros(data.n_users, np.bool_)
        return GroupMean(self, run.seed, data.mean_rating, levels, bounds, users[order], removed)
