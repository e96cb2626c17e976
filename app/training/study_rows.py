"""The rows of a study's files, read as an import would have stored them and a snapshot would read them."""

from pathlib import Path
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from app.events import EventRules
from app.ingest.options import ImportOptions
from app.ingest.reading import read_feedback
from models.data.dataset import Observations
from models.data.interactions import Interactions

if TYPE_CHECKING:
    import pandas as pd


def read_study_rows(sources: list[tuple[Path, ImportOptions]], rules: EventRules) -> "pd.DataFrame":
    """The train file's rows, then the test file's, which are marked `tested`."""
    import pandas as pd
    from pandas.api.types import union_categoricals

    files = [read_feedback(path, options, guests=True) for path, options in sources]
    rows = pd.concat([file[["rating", "timestamp", "quantity"]] for file in files], ignore_index=True)
    for name in ("user", "item", "event", "order"):
        rows[name] = union_categoricals([file[name] for file in files])
    rows["tested"] = rows.index >= len(files[0])
    is_event = rows["rating"].isna()
    rows["quantity"] = rows["quantity"].where(is_event, 1.0)
    # A pair has one rating, the latest. Every line of a file that is an event counts.
    by_time = rows[~is_event].sort_values("timestamp", kind="stable", na_position="first")
    rows = rows.drop(by_time.index[by_time.duplicated(["user", "item", "tested"], keep="last")])
    silent = [name for name in rows["event"].cat.categories if not rules.meaning(name).sign]
    # Nobody's list can be judged on a guest's line.
    rows = rows[~rows["event"].isin(silent) & ~(rows["tested"] & rows["user"].isna())]
    if len(files) == 1:
        return rows.assign(repeats_training=False)
    identity = rows[["user", "item", "event", "tested"]].assign(time=rows["timestamp"].where(is_event))
    place = identity.groupby(list(identity), dropna=False, observed=True).cumcount()
    return rows.assign(
        repeats_training=identity.assign(tested=False, place=place).duplicated() & rows["tested"]
    )


def observations_of(rows: "pd.DataFrame", rules: EventRules) -> tuple[Observations, list[str], list[str]]:
    """The rows as arrays, in their order, and the ids of the users and of the items."""
    (users, user_ids), (items, item_ids) = (rows[side].factorize() for side in ("user", "item"))

    def interactions(part: "pd.DataFrame", owners: ArrayLike) -> Interactions:
        events = part["event"].cat
        columns = part["column"], part["rating"], part["timestamp"], part["quantity"].to_numpy()
        return rules.interactions(
            owners, *columns, part["order"].cat.codes, list(events.categories), events.codes.to_numpy()
        )

    numbered = rows.assign(row=users, column=items)
    known, guests = numbered[users >= 0], numbered[users < 0]
    observations = Observations(
        interactions(known, known["row"]),
        len(user_ids),
        len(item_ids),
        guests=interactions(guests, guests["order"].factorize()[0]),
    )
    return observations, list(user_ids), list(item_ids)
