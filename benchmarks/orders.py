"""The two public order logs, each cut on a day, and what is asked about the days after it."""

from contextlib import contextmanager
from functools import cache
from typing import NamedTuple

import pandas as pd

from benchmarks.datasets import FOLDER
from benchmarks.instance import instance

# The export, the day of the cut, and the export's names for order, user, item, quantity and time.
SHOPS = {
    "online-retail": ("orders.csv.gz", "2011-11-12", "InvoiceNo CustomerID StockCode Quantity InvoiceDate"),
    "complete-journey": (
        "transactions.csv.gz",
        "2017-12-04",
        "basket_id household_id product_id quantity transaction_timestamp",
    ),
}


class Shop(NamedTuple):
    """`earlier` and `later` are customers' purchases: `order`, `user`, `item`, `quantity` and `time`."""

    export: pd.DataFrame  # every line before the cut, as the file has it
    catalogue: pd.DataFrame
    earlier: pd.DataFrame
    later: pd.DataFrame  # only of the customers who have an earlier purchase


@cache
def load_shop(name):
    file, cut, columns = SHOPS[name]
    export = pd.read_csv(FOLDER / name / file, dtype=str)
    lines = export[columns.split()].set_axis(["order", "user", "item", "quantity", "time"], axis=1)
    lines = lines.assign(
        user=lines.user.str.removesuffix(".0"),
        quantity=lines.quantity.astype(float),
        time=pd.to_datetime(lines.time),
    )
    before, bought = lines.time < cut, lines.user.notna() & (lines.quantity > 0)
    earlier, later = lines[bought & before], lines[bought & ~before]
    if name == "online-retail":
        # It has no catalogue of its own. Stock corrections have notes in place of the product's name.
        sold = export[export.UnitPrice.astype(float) > 0]
        catalogue = sold[["StockCode", "Description"]].dropna().drop_duplicates("StockCode", keep="last")
        catalogue = catalogue.set_axis(["item", "title"], axis=1)
    else:
        catalogue = pd.read_csv(FOLDER / name / "products.csv.gz", dtype=str)
    return Shop(export[before], catalogue, earlier, later[later.user.isin(earlier.user)])


@contextmanager
def trained_shop(name):
    """A Medley with the default configuration that has imported the export and the catalogue, and trained."""
    shop = load_shop(name)
    with instance() as medley:
        for kind, table in (("items", shop.catalogue), ("ratings", shop.export)):
            table.to_csv(medley.folder / f"{kind}.csv", index=False)
            medley.run("import", kind, medley.folder / f"{kind}.csv")
        medley.run("train")
        yield medley


def bestsellers(shop, count):
    """The items with the most earlier purchases."""
    return shop.earlier.item.value_counts().index[:count].tolist()


def together_questions(shop):
    """For each later order, the item in its middle, and its other items apart from the 50 bestsellers."""
    known, best = shop.later[shop.later.item.isin(shop.earlier.item)], set(bestsellers(shop, 50))
    orders = known.drop_duplicates(["order", "item"]).groupby("order", sort=False).item.agg(list)
    questions = [(items[len(items) // 2], set(items) - best - {items[len(items) // 2]}) for items in orders]
    return [(item, hits) for item, hits in questions if hits]
