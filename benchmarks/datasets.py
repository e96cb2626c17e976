"""The public data sets and their hold-outs, read apart from Medley so that both sides get the same rows."""

import os
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

FOLDER = Path(os.environ.get("MEDLEY_DATASETS", Path(__file__).resolve().parents[2] / "shared" / "data"))

# The file, its separator, and whether it has a header. `::` is read as two colons with empty fields between.
FILES = {
    "ml-100k": ("ml-100k/u.data", "\t", False),
    "ml-1m": ("ml-1m/ratings.dat.gz", ":", False),
    "ml-1m-dated": ("ml-1m/ratings-dated.dat.gz", ":", False),
    "ml-latest-small": ("ml-latest-small/ratings.csv", ",", True),
    "movietweetings": ("movietweetings/ratings.dat", ":", False),
    "filmtrust": ("filmtrust/ratings.txt", " ", False),
    "epinions": ("epinions/ratings.txt.gz", " ", False),
    "citeulike-a": ("citeulike-a/libraries.csv", ",", True),
    "jester": ("jester/ratings.csv.gz", ",", True),
}


class Rows(NamedTuple):
    """Feedback with users and items numbered from 0. The id arrays give the numbers in the file."""

    users: np.ndarray
    items: np.ndarray
    values: np.ndarray  # NaN without a rating
    times: np.ndarray  # Unix seconds, NaN without a time
    user_ids: np.ndarray
    item_ids: np.ndarray

    @property
    def shape(self):
        return len(self.user_ids), len(self.item_ids)

    def take(self, rows):
        return Rows(*(column[rows] for column in self[:4]), self.user_ids, self.item_ids)

    def cut(self, held):
        """The training rows and the held-out rows."""
        return self.take(~held), self.take(held)

    def observations(self):
        from models.data.dataset import Observations
        from models.data.interactions import Interactions

        return Observations(Interactions.of(*self[:4]), *self.shape)

    def dataset(self, **plan):
        from models.kernels.parallel import available_threads
        from models.training.plan import Plan

        return self.observations().dataset(Plan(**plan), threads=available_threads())

    def write(self, path):
        """Save as CSV for `medley import ratings`."""
        import pyarrow as pa
        import pyarrow.csv

        columns = {"user": self.user_ids[self.users], "item": self.item_ids[self.items]}
        for name, column in (("rating", self.values), ("timestamp", self.times)):
            if not np.isnan(column).all():
                cells = pa.array(column, from_pandas=True)
                columns[name] = cells.cast(pa.int64()) if name == "timestamp" else cells
        pyarrow.csv.write_csv(pa.table(columns), path)
        return path


@cache
def load(name):
    """A data set with one row per pair: the last value, in the first one's place."""
    path, separator, headed = FILES[name]
    table = pd.read_csv(FOLDER / path, sep=separator, header=None, skiprows=int(headed)).dropna(
        axis=1, how="all"
    )
    table.columns = ["user", "item", "value", "time"][: table.shape[1]]
    table = table.reindex(columns=["user", "item", "value", "time"])
    table = table.groupby(["user", "item"], sort=False, as_index=False).last()
    (user_ids, users), (item_ids, items) = (
        np.unique(table[side], return_inverse=True) for side in ("user", "item")
    )
    columns = users.astype(np.int32), items.astype(np.int32), table["value"].to_numpy(np.float32)
    return Rows(*columns, table["time"].to_numpy(np.float64), user_ids, item_ids)


def from_the_end(rows):
    """For each row, how many of its user's come after it in time. A fixed hash breaks ties."""
    ties = (rows.user_ids[rows.users] * 7919 + rows.item_ids[rows.items]) * 104729 % 1009
    order, counts = np.lexsort((ties, rows.times, rows.users)), np.bincount(rows.users)
    later = np.empty(len(order), np.int64)
    later[order] = np.repeat(np.cumsum(counts), counts) - 1 - np.arange(len(order))
    return later


def next_item_hold_out(rows):
    """Events a day apart, to one last day: all but users' last two, the last but one, and the last."""
    later = from_the_end(rows)
    rows = rows._replace(values=rows.values * np.nan, times=1_700_000_000 - later * 86_400.0)
    return rows.take(later > 1), rows.take(later == 1), rows.take(later == 0)


def hold_out(name, how):
    """Training and held-out rows: every `tenth` or `fifth`, the last 10% in `time`, or users' `latest` 20%.

    `u1` to `u5` are the published folds of ml-100k, which are its consecutive fifths.
    """
    rows = load(name)
    place = np.arange(len(rows.users))
    if how in ("tenth", "fifth"):
        every = 10 if how == "tenth" else 5
        return rows.cut(place % every == every - 1)
    if how == "time":
        return rows.cut(np.argsort(np.argsort(rows.times, kind="stable")) >= int(0.9 * len(place)))
    if how == "latest":
        return rows.cut(from_the_end(rows) < np.bincount(rows.users)[rows.users] // 5)
    return rows.cut(place * 5 // len(place) == int(how[1]) - 1)


def rmse(predicted, rows):
    return float(np.sqrt(np.mean((np.asarray(predicted, np.float64) - rows.values) ** 2)))


def hits_by_user(train, test, liked_from=None):
    """The held-out hits of each user who has training rows."""
    hits = test if liked_from is None else test.take(test.values >= liked_from)
    hits = hits.take(np.isin(hits.users, train.users))
    return pd.Series(hits.items).groupby(hits.users).agg(set).to_dict()


def ndcg(lists, hits, k=10):
    """The mean nDCG@k of `lists[user]` over the users of `hits`."""
    discounts = 1 / np.log2(np.arange(2, k + 2))
    gains = (
        sum(discount for discount, item in zip(discounts, lists[user], strict=False) if item in wanted)
        / discounts[: len(wanted)].sum()
        for user, wanted in hits.items()
    )
    return float(np.mean(list(gains)))
