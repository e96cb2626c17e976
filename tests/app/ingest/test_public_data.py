"""The public data sets, as they are published, have the counts that their authors give."""

import pytest

from app.ingest.options import ImportOptions
from app.ingest.reading import Reader
from benchmarks.datasets import FOLDER


@pytest.mark.parametrize(
    ("name", "kind", "rows", "users", "items"),
    [
        ("ml-100k/u.data", "ratings", 100_000, 943, 1682),
        ("ml-100k/u.item", "items", 1682, 0, 1682),
        ("ml-100k/u.user", "users", 943, 943, 0),
        ("ml-1m/movies.dat", "items", 3883, 0, 3883),
        ("ml-1m/users.dat", "users", 6040, 6040, 0),
        ("ml-latest-small/ratings.csv", "ratings", 100_836, 610, 9724),
        ("ml-latest-small/movies.csv", "items", 9742, 0, 9742),
        ("filmtrust/ratings.txt", "ratings", 35_497, 1508, 2071),
        ("online-retail/orders.csv.gz", "ratings", 541_909, 4372, 4070),
        ("complete-journey/transactions.csv.gz", "ratings", 379_373, 617, 41_230),
        ("complete-journey/products.csv.gz", "items", 41_218, 0, 41_218),
    ],
)
def test_counts(name, kind, rows, users, items):
    if not (FOLDER / name).exists():
        pytest.skip(f"{name} is not in MEDLEY_DATASETS")
    reader = Reader(kind, ImportOptions())
    list(reader.read(FOLDER / name))
    reader.finish()
    assert (reader.summary.rows, reader.summary.users, reader.summary.items) == (rows, users, items)
